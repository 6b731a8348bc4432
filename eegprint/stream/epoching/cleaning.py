"""Reference, artefact rejection and choice of channels, one epoch at a time."""

from collections import Counter, deque
from collections.abc import Iterable, Sequence

import numpy as np

from eegprint.core.channels import electrode
from eegprint.core.errors import InputError
from eegprint.core.records import Acquisition, Dropped, Epoch, Outcome, Stimulus
from eegprint.core.settings import Settings

FLAT_BELOW = 1e-8
AVERAGE_FROM = 8
"""With fewer channels, an average reference would take away much of each one's own signal."""
RECENT_EPOCHS = 10
MAX_CHANNELS = 1024


class Cleaner:
    """Turns epochs of a recording's channels into epochs of the analysed ones.

    An artefact drops the epoch for all. A channel that is flat, missing or bad most of the time is left out
    of that epoch and its reference instead, so that it does not stop the others.
    """

    def __init__(self, acquisition: Acquisition, settings: Settings) -> None:
        self.settings = settings
        eeg = [acquisition.names[n] for n in acquisition.picks("eeg")]
        if not 0 < len(eeg) <= MAX_CHANNELS:
            raise InputError(
                f"The recording has {len(eeg)} EEG channels, and 1 to {MAX_CHANNELS:,} can be analysed. "
                f"Its channels are {_listed(acquisition.names)}."
            )
        excluded = {_find(name, acquisition.names) for name in settings.bads} & set(eeg)
        self.bads = excluded | (set(acquisition.bads) & set(eeg))
        chosen = settings.channels or (() if settings.regions else eeg)
        members = {_find(name, acquisition.names): [_find(name, acquisition.names)] for name in chosen}
        for name, region in settings.regions.items():
            if not region or name in members:
                raise InputError(
                    f"The region '{name}' needs channels, and a name that no chosen channel has."
                )
            members[name] = [_find(one, acquisition.names) for one in region]
        self.names = self.analysed = self.pooled = tuple(members)

        mode = settings.reference
        if mode == "auto":
            mode = (
                "average" if len(set(eeg) - self.bads) >= AVERAGE_FROM and not acquisition.derived else "none"
            )
        self._average = mode == "average"
        reference = [_find(name, acquisition.names) for name in mode] if isinstance(mode, tuple) else []
        self.reference = " + ".join(reference) or str(mode)

        self.inputs = list(
            dict.fromkeys([*eeg, *reference, *(one for group in members.values() for one in group)])
        )
        self._members = np.array([np.isin(self.inputs, group) for group in members.values()])
        self._in_reference = np.isin(self.inputs, eeg if self._average else reference)
        self._excluded = np.isin(self.inputs, list(excluded))
        self.mark(acquisition.bads)
        self._recent: deque[np.ndarray] = deque(maxlen=RECENT_EPOCHS)
        self._faults: dict[str, Counter[str]] = {name: Counter() for name in self.names}

    def mark(self, bads: Sequence[str]) -> None:
        """Names the current run's own bad channels. They arrive as missing, and may be good in the next."""
        self._marked = np.isin(self.inputs, list(bads))

    def clean(self, stimulus: Stimulus, data: np.ndarray, beat: np.ndarray) -> Outcome:
        """For epochs of raw EEG. Every decision rests on the beat alone, so none depends on history."""
        missing = ~np.isfinite(beat).all(axis=1)
        data, beat = (np.where(missing[:, None], 0, np.nan_to_num(form)) for form in (data, beat))
        flat = ~missing & (np.ptp(beat, axis=1) < FLAT_BELOW)
        live = ~(missing | flat | self._excluded)

        # The median stands in for the reference here, because one wild channel cannot move it.
        donors = live & self._in_reference
        common = np.median(beat[donors], axis=0) if donors.any() else 0
        large = live & (np.ptp(beat - common, axis=1) > self.settings.reject_uv * 1e-6)
        chronic = 2 * np.sum(self._recent, axis=0) > len(self._recent)
        self._recent.append(large)

        good = live & ~large
        donors &= good
        if donors.sum() > self._average:
            data, beat = data - data[donors].mean(axis=0), beat - beat[donors].mean(axis=0)
        elif self._in_reference.any():
            good[:] = False
        faults = self._absences(missing) | {"flat": flat, "noisy": large}
        epoch = self._select(stimulus, data.astype(np.float32), beat.astype(np.float32), good, faults)

        watched = self._members.any(axis=0)
        if (large & ~chronic & watched).sum() > watched.sum() // 32:
            return Dropped(stimulus, "artefact")
        if not epoch.valid.any():
            causes = {
                "artefact": large & watched,
                "missing samples": missing & watched,
                "flat": flat & watched,
            }
            return Dropped(
                stimulus, next((cause for cause, hit in causes.items() if hit.any()), "bad channels")
            )
        return epoch

    def accept(self, stimulus: Stimulus, data: np.ndarray, beat: np.ndarray) -> Outcome:
        """For epochs that were cleaned elsewhere."""
        missing = ~np.isfinite(data).all(axis=1)
        if missing.any():
            data, beat = (np.where(missing[:, None], 0, form) for form in (data, beat))
        good = ~(missing | self._excluded)
        if self.settings.reference != "auto" and (donors := good & self._in_reference).any():
            data, beat = data - data[donors].mean(axis=0), beat - beat[donors].mean(axis=0)
        epoch = self._select(stimulus, data, beat, good, self._absences(missing))
        return epoch if epoch.valid.any() else Dropped(stimulus, "missing samples")

    def fault(self, name: str) -> str:
        """The commonest reason why this channel was left out of epochs."""
        return max(self._faults[name], key=self._faults[name].__getitem__, default="without a reference")

    def _absences(self, missing: np.ndarray) -> dict[str, np.ndarray]:
        marked = self._excluded | (missing & self._marked)
        return {"marked as bad": marked, "missing": missing & ~marked}

    def _select(
        self,
        stimulus: Stimulus,
        data: np.ndarray,
        beat: np.ndarray,
        good: np.ndarray,
        faults: dict[str, np.ndarray],
    ) -> Epoch:
        usable = self._members & good
        valid = usable.any(axis=1)
        for row in np.flatnonzero(~valid):
            self._faults[self.names[row]].update(
                name for name, hit in faults.items() if (hit & self._members[row]).any()
            )
        members = np.where(valid[:, None], usable, self._members)
        weights = (members / members.sum(axis=1, keepdims=True)).astype(data.dtype)
        pooled = weights @ data
        return Epoch(stimulus, pooled, pooled if beat is data else weights @ beat, valid)


def respell(names: Sequence[str], known: Sequence[str]) -> list[str]:
    """Each name as it is spelled in `known`, where just one of those stands for the same electrode."""
    spelled = list(names)
    for key in (str.casefold, electrode):
        ours, theirs = Counter(map(key, spelled)), Counter(map(key, known))
        twins = {key(name): name for name in known if ours[key(name)] == theirs[key(name)] == 1}
        spelled = [twins.get(key(name), name) for name in spelled]
    return spelled


def _find(name: str, names: tuple[str, ...]) -> str:
    if (own := respell([name], names)[0]) not in names:
        raise InputError(f"There is no channel '{name}'. Choose from {_listed(names)}.")
    return own


def _listed(names: Iterable[str]) -> str:
    names = list(names)
    return ", ".join(names[:80]) + (" and more" if len(names) > 80 else "")
