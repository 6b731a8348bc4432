"""Epochs that were cut elsewhere, as records."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from eegprint.core.errors import InputError
from eegprint.core.records import PUBLISHED_INTERVAL, Acquisition, ChannelKind, Record, Trial
from eegprint.core.settings import LONGEST_BEAT
from eegprint.core.symbols import LETTERS
from eegprint.stream.epoching import epoch_file
from eegprint.stream.epoching.tempo import OVERLAPPED, SHORTEST_INTERVAL, room, shortest
from eegprint.stream.events.history import is_pause
from eegprint.stream.events.labels import plain

if TYPE_CHECKING:
    import mne

FEWEST_NEIGHBOURS = 5


def from_arrays(
    epochs: Any,
    symbols: Any,
    sfreq: float = 250.0,
    *,
    names: Sequence[str] | None = None,
    selection: Any = None,
    breaks: Sequence[int] = (),
    tmin: float = 0.0,
    highpass: float = 0.0,
    lowpass: float = 0.0,
    condition: str = "",
    simulated: bool = False,
) -> Iterator[Record]:
    """Epochs shaped (n, times) or (n, channels, times), and the symbol of every stimulus.

    `selection` gives each epoch's stimulus, if some have none. `breaks` are the stimuli that start a new run.
    """
    data = _as_epochs(epochs)
    if names is None:
        names = ["EEG"] if data.shape[1] == 1 else [f"EEG{n + 1}" for n in range(data.shape[1])]
    if not len(names) == len(set(names)) == data.shape[1]:
        raise InputError(f"Give one name for each of the {data.shape[1]} channels, all different.")
    if not (sfreq and 0 < sfreq < np.inf):
        raise InputError("The sampling rate must be a positive number of Hz.")
    kind: ChannelKind = "eeg"
    names = tuple(map(str, names))
    yield Acquisition(
        names, (kind,) * len(names), sfreq, simulated, highpass=highpass, lowpass=lowpass, epoch_start=tmin
    )
    yield from _trials(data, as_labels(symbols), selection, breaks, condition)


def from_epochs(
    epochs: "mne.BaseEpochs", symbols: Any = None, breaks: Sequence[int] = (), selection: Any = None
) -> Iterator[Record]:
    """Without `symbols`, the labels are the epochs' own, and a removed epoch ends the history."""
    data = epochs.get_data(verbose="error")  # first, because it may drop epochs
    acquisition, labels = acquisition_of(epochs), None if symbols is None else as_labels(symbols)
    if stored := epoch_file.header(epochs):
        _check_unchanged([one[0] for one in stored["stimuli"]], labels, breaks, selection)
        yield from epoch_file.records(epochs, data, acquisition, stored)
        return
    places = _places(epochs, labels) if selection is None else _checked(selection, len(data), labels)
    onsets = epochs.events[:, 0] / float(np.ravel(epochs._raw_sfreq)[0])  # events keep the recording's rate
    steps = np.diff(places)
    intervals = np.diff(onsets) / np.maximum(steps, 1)
    # MNE logs stimuli that were sliced away as it logs other events, so only true neighbours set the pace.
    neighbours = (np.diff(epochs.selection) == 1) & (steps == 1)
    usual = intervals[neighbours] if neighbours.sum() >= FEWEST_NEIGHBOURS else intervals
    paused = is_pause(intervals, usual) if len(intervals) else np.zeros(0, bool)
    if labels is not None:
        trials = _trials(data, labels, places, [*np.ravel(breaks), *places[1:][paused]])
    else:
        names = {code: name for name, code in epochs.event_id.items()}
        starts = np.flatnonzero(paused | (steps != 1) | np.isin(places[1:], breaks)) + 1
        trials = _trials(data, [names[code] for code in epochs.events[:, 2]], None, list(starts))
    # Events that are merely counted, or laid end to end, are made up.
    is_made_up = len(usual) == 0 or (np.diff(epochs.events[:, 0]) == len(epochs.times)).all()
    if is_made_up or np.median(usual) < SHORTEST_INTERVAL or (intervals <= 0).any() or (steps < 1).any():
        yield acquisition
        yield from trials
    else:
        yield from timed(acquisition, list(trials), onsets, usual)


def acquisition_of(epochs: "mne.BaseEpochs") -> Acquisition:
    """EEG is analysed. Without any, MNE's other data channels are, or else those of no type at all."""
    import mne

    info, types = epochs.info, epochs.get_channel_types()
    others = mne.pick_types(info, True, csd=True, seeg=True, ecog=True, dbs=True, fnirs=True, ref_meg=False)
    analysed = {"eeg"} if "eeg" in types else {types[n] for n in others} or {"misc"}
    return Acquisition(
        names=tuple(epochs.ch_names),
        kinds=tuple("eeg" if kind in analysed else "eog" if kind == "eog" else "misc" for kind in types),
        sfreq=float(info["sfreq"]),
        bads=tuple(info["bads"]),
        highpass=float(info["highpass"]),
        lowpass=float(info["lowpass"]) if info["lowpass"] < info["sfreq"] / 2 else 0.0,
        epoch_start=float(epochs.tmin),
    )


def timed(
    acquisition: Acquisition, trials: list[Trial], onsets: np.ndarray, intervals: np.ndarray
) -> Iterator[Record]:
    """The records of trials whose epochs have these onsets, in a rhythm of these intervals, in seconds."""
    interval = shortest(intervals.tolist()) or SHORTEST_INTERVAL
    yield replace(acquisition, interval=interval)
    places, every = [n for n, trial in enumerate(trials) if trial.data is not None], np.arange(len(trials))
    beyond_ends = every - np.clip(every, places[0], places[-1])
    times = np.interp(every, places, onsets) + beyond_ends * np.median(intervals)
    for trial, time, following in zip(trials, times.tolist(), [*times[1:], np.inf], strict=True):
        if trial.data is not None:
            end = (acquisition.epoch_start or 0) + (trial.data.shape[1] - 1) / acquisition.sfreq
            if following - time <= min(end, room(interval), LONGEST_BEAT):
                trial = replace(trial, data=None, reason=OVERLAPPED)
        yield replace(trial, time=time)


def _check_unchanged(stored: list[int], labels: list[str] | None, breaks: Any, selection: Any) -> None:
    differs = labels is not None and (
        len(labels) != len(stored)
        or any(
            plain(label) not in (str(own), LETTERS[own]) for label, own in zip(labels, stored, strict=True)
        )
    )
    for name, is_given in {
        "symbols": differs,
        "breaks": len(breaks),
        "selection": selection is not None,
    }.items():
        if is_given:
            raise InputError(
                f"These epochs store every stimulus with its history, so `{name}` cannot change them. "
                "Leave it out, or give the epochs' `get_data()`."
            )


def _places(epochs: "mne.BaseEpochs", labels: list[str] | None) -> np.ndarray:
    """Of the epochs among the stimuli. Events that were never meant to be epoched are not stimuli."""
    # An EpochsArray's log can stop at its last epoch.
    if labels is not None and len(labels) >= len(epochs.drop_log):
        return np.asarray(epochs.selection)
    meant = np.cumsum([log != ("IGNORED",) for log in epochs.drop_log])
    if labels is not None and len(labels) != meant[-1]:
        raise InputError(
            f"The epochs were cut from {meant[-1]} stimuli, and there are {len(labels)} symbols. "
            "Give the symbol of every stimulus, also of those whose epochs were dropped."
        )
    return meant[epochs.selection] - 1


def _checked(selection: Any, n_epochs: int, labels: list[str] | None) -> np.ndarray:
    places = np.ravel(selection)
    places = np.flatnonzero(places) if places.dtype == bool else places
    if labels is None:
        raise InputError("With `selection`, give the symbol of every stimulus too.")
    if not len(set(places)) == len(places) == n_epochs or not set(places) <= set(range(len(labels))):
        raise InputError(
            f"Each of the {n_epochs} epochs needs its own place among the {len(labels)} stimuli."
        )
    return places


def _trials(
    data: np.ndarray, labels: list[str], selection: Any, breaks: Sequence[int], condition: str = ""
) -> Iterator[Trial]:
    if selection is None and len(data) != len(labels):
        raise InputError(
            f"There are {len(data)} epochs and {len(labels)} symbols. Give the symbol of every stimulus and, "
            "if epochs were dropped, `selection`: the place of each epoch among the stimuli."
        )
    places = np.arange(len(data)) if selection is None else _checked(selection, len(data), labels)
    rows = {place: row for row, place in enumerate(places.tolist())}
    if not set(np.ravel(breaks)) <= set(range(len(labels) + 1)):
        raise InputError(f"Give `breaks` as places among the {len(labels)} stimuli, counted from 0.")
    runs = np.isin(np.arange(len(labels)), breaks).cumsum()
    for n, label in enumerate(labels):
        yield Trial(
            n * PUBLISHED_INTERVAL, label, data[rows[n]] if n in rows else None, condition, str(runs[n])
        )


def _as_epochs(epochs: Any) -> np.ndarray:
    try:
        data = np.asarray(epochs, dtype=float)
    except (TypeError, ValueError):
        raise InputError("The epochs must be numbers, and all of one length.") from None
    if data.ndim not in (2, 3) or data.shape[-1] < 2:
        raise InputError(f"Shape the epochs as (n, times) or (n, channels, times), not {data.shape}.")
    return data[:, None] if data.ndim == 2 else data


def as_labels(symbols: Any) -> list[str]:
    if not np.iterable(symbols) or (sequence := np.squeeze(list(symbols))).ndim > 1:
        raise InputError("Give the symbols as one sequence, such as the last column of MNE's events.")
    return [str(symbol) for symbol in sequence.ravel()]
