"""Reference, artefact rejection and choice of channels, one epoch at a time."""

from collections import Counter, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from eegprint.core.channels import find_channel, listing
from eegprint.core.errors import InputError
from eegprint.core.records import Acquisition
from eegprint.core.settings import Settings
from eegprint.stream.epoching.quality import AVERAGE_FROM, Faults, faults_in, lasting

RECENT_EPOCHS = 10
MAX_CHANNELS = 1024


@dataclass(frozen=True, eq=False)
class Cleaning:
    """What is done to one epoch. It turns any of its forms from the cleaner's `inputs` into its `names`."""

    reason: str
    """Why the epoch must be dropped, if it must."""
    valid: np.ndarray
    missing: np.ndarray
    donors: np.ndarray
    """The inputs whose mean is the reference."""
    regions: np.ndarray
    """For each region, the weight of each input."""

    def __call__(self, form: np.ndarray) -> np.ndarray:
        if self.missing.any():
            form = form.copy()
            form[self.missing] = 0
        if self.donors.any():
            form = form - form[self.donors].mean(axis=0)
        electrodes = form[: len(self.valid) - len(self.regions)]
        if not len(self.regions):
            return electrodes
        return np.concatenate([electrodes, self.regions.astype(form.dtype) @ form])


class Cleaner:
    """Decides how each epoch of a recording's channels becomes an epoch of the analysis.

    An artefact drops the epoch for all. A channel that is flat, missing or noisy most of the time is left out
    of that epoch and its reference instead, so that it does not stop the others. Epochs that were cut
    elsewhere count as cleaned, unless a reference or a limit is asked for.
    """

    def __init__(self, acquisition: Acquisition, settings: Settings) -> None:
        eeg = [acquisition.names[n] for n in acquisition.picks("eeg")]
        if not 0 < len(eeg) <= MAX_CHANNELS:
            raise InputError(
                f"The recording has {len(eeg)} EEG channels, and 1 to {MAX_CHANNELS:,} can be analysed. "
                f"Its channels are {listing(acquisition.names, 80)}."
            )

        def found(names: Iterable[str]) -> list[str]:
            return list(dict.fromkeys(find_channel(name, acquisition.names) for name in names))

        excluded = set(found(settings.bads)) & set(eeg)
        self.bads = excluded | (set(acquisition.bads) & set(eeg))
        chosen = found(name for name in settings.channels if name not in settings.regions)
        regions = {name: found(members) for name, members in settings.regions.items()}
        named = list(dict.fromkeys([*chosen, *(one for members in regions.values() for one in members)]))
        electrodes = list(dict.fromkeys([*eeg, *named]))
        for name, members in regions.items():
            if not members or name in electrodes:
                raise InputError(f"The region '{name}' needs channels, and a name that no channel has.")
        self.names = (*electrodes, *regions)
        """The rows of an epoch: the whole head, then the regions."""
        self.analysed = (*(chosen if settings.channels else eeg), *regions)
        """The rows that get a verdict."""
        self.regions = regions
        self.pooled = tuple(named or eeg)
        """The electrodes that are tested together."""

        self._is_raw = acquisition.epoch_start is None
        is_limited = self._is_raw or "reject_uv" in settings.model_fields_set
        self.limit = settings.reject_uv * 1e-6 if is_limited else np.inf
        mode = settings.reference
        if mode == "auto":
            has_enough = len(set(eeg) - self.bads) >= AVERAGE_FROM
            mode = "average" if has_enough and self._is_raw and not acquisition.derived else "none"
        reference = found(mode) if isinstance(mode, tuple) else []
        self.reference = " + ".join(reference) or str(mode)
        self._fewest_donors = 2 if mode == "average" else 1

        self.inputs = list(dict.fromkeys([*electrodes, *reference]))
        """The recording's channels that are read."""
        members_of = {name: [name] for name in electrodes} | regions
        inputs = np.array(self.inputs)
        self._members = np.array([np.isin(inputs, members) for members in members_of.values()])
        self._regions = self._members[len(electrodes) :]
        self._analysed = np.isin(self.names, self.analysed)
        self._watched = self._members[self._analysed].any(axis=0)
        self._in_reference = np.isin(inputs, eeg if mode == "average" else reference)
        self._excluded = np.isin(inputs, list(excluded))
        self._faults: dict[str, Counter[str]] = {name: Counter() for name in self.names}
        self.open(acquisition.bads)

    def open(self, bads: Sequence[str]) -> None:
        """Starts a run, whose own bad channels arrive as missing and may be good in the next."""
        self._marked = np.isin(self.inputs, list(bads))
        self._recent: deque[Faults] = deque(maxlen=RECENT_EPOCHS)

    def decide(self, window: np.ndarray) -> Cleaning:
        """For raw EEG the window is the beat alone, so that no decision depends on history."""
        faults = faults_in(window, self.limit, self._in_reference & ~self._excluded)
        flat = faults.flat & self._is_raw
        is_noisy = self._lastingly_noisy(faults)
        noisy = (faults.large | (faults.noisy & is_noisy)) & ~self._excluded
        good = ~(faults.missing | flat | noisy | self._excluded)
        donors = good & self._in_reference
        if donors.sum() < self._fewest_donors and self._in_reference.any():
            good[:] = donors[:] = False

        usable = self._regions & good
        valid = np.concatenate([good[: len(self.names) - len(usable)], usable.any(axis=1)])
        marked = self._excluded | (faults.missing & self._marked)
        causes = {"marked as bad": marked, "missing": faults.missing & ~marked, "flat": flat, "noisy": noisy}
        for row in np.flatnonzero(~valid):
            members = self._members[row]
            self._faults[self.names[row]].update(name for name, hit in causes.items() if hit[members].any())

        reason = ""
        if (noisy & ~is_noisy & self._watched).sum() > self._watched.sum() // 32:
            reason = "artefact"
        elif not valid[self._analysed].any():
            reasons = {"artefact": noisy, "missing samples": faults.missing, "flat": flat}
            reason = next((name for name, hit in reasons.items() if hit[self._watched].any()), "bad channels")
        members = np.where(usable.any(axis=1, keepdims=True), usable, self._regions)
        return Cleaning(reason, valid, faults.missing, donors, members / members.sum(axis=1, keepdims=True))

    def fault(self, name: str) -> str:
        """The commonest reason why this channel was left out of epochs."""
        return max(self._faults[name], key=self._faults[name].__getitem__, default="without a reference")

    def _lastingly_noisy(self, latest: Faults) -> np.ndarray:
        """By the epochs before this one."""
        is_needed = self._recent and latest.noisy.any()
        is_noisy = lasting(self._recent)["noisy"] if is_needed else np.zeros_like(latest.noisy)
        self._recent.append(latest)
        return is_noisy
