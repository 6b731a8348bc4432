"""From a recording to its states."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import stats
from sklearn.preprocessing import scale

from eegprint.analysis.quantiles import quantile
from eegprint.analysis.states import features as steps
from eegprint.analysis.states.agreement import agreement
from eegprint.analysis.states.bands import BandPower
from eegprint.analysis.states.clustering import cluster
from eegprint.analysis.states.naming import name_states
from eegprint.core.api import public
from eegprint.core.channels import listing, pick_channels
from eegprint.core.errors import InputError
from eegprint.offline.companions.states.found import NO_SIGNAL
from eegprint.offline.companions.states.result import StateResult
from eegprint.offline.preprocess.continuous import as_recording, electrodes, load, reading_notes
from eegprint.stream.files import Reading

RATE = 250.0
FEWEST_WINDOWS, MOST_MISSING = 4, 0.1
STILL_G, DB_PER_G = 0.02, 20.0
_ACCELEROMETER = re.compile(r"acc(el[a-z]*)?[\W_]*([xyz]|(channel )?\d)", re.IGNORECASE)


@public
def states(
    source: "Any",
    sfreq: float | None = None,
    *,
    names: str | Sequence[str] = (),
    channels: str | Sequence[str] = (),
    k: int | None = None,
    features: str = "log",
    mains: int | None = None,
    window: float = 1.0,
    labels: str | None = None,
    seed: int = 0,
    reading: Reading | None = None,
) -> StateResult:
    """Divides a recording into states, by k-means on the spectrum of each window.

    Parameters
    ----------
    source : path, mne.io.Raw or ndarray
        A continuous recording. An array is channels by samples.
    sfreq : float, optional
        The rate of an array, or of a table without times, in Hz.
    names : sequence of str
        The names of an array's channels.
    channels : str or sequence of str
        The channels to use. By default they are all the EEG.
    k : int, optional
        The number of states. By default it is found from the data.
    features : {"log", "paper"}
        "log" adds band powers and works in dB. "paper" is the published set, standardised.
    mains : {50, 60}, optional
        Its frequency in Hz. By default it is found from the data.
    window : float
        The length of a window, from 0.5 to 60 seconds.
    labels : str, optional
        A channel of known states to compare with. By default it is one named "class".
    seed : int
        The seed of k-means.
    reading : eegprint.stream.files.Reading
        How to read a recording. It is simpler to give the result of `open_recording` as `source`.

    Returns
    -------
    StateResult
        The state of each window, with `to_dict()` and `save(folder)`.
    """
    if features not in ("log", "paper"):
        raise InputError(f"--features must be log or paper, not '{features}'.")
    if mains not in (None, 50, 60):
        raise InputError(f"--mains must be 50 or 60 Hz, not {mains}.")
    if not 0.5 <= window <= 60:
        raise InputError(f"--window must last 0.5 to 60 s, not {window:g}.")
    recording = as_recording(source, reading, sfreq, names)
    acquisition, notes = recording.acquisition, reading_notes(recording)
    known = pick_channels(
        labels or [one for one in acquisition.names if one.casefold() == "class"], acquisition.names
    )
    eeg = pick_channels(channels, acquisition.names) or [
        n for n in electrodes(acquisition, "eeg") if n not in known
    ]
    if not eeg:
        raise InputError("The recording has no EEG channel. Name one with --channels.")
    axes = [n for n, name in enumerate(acquisition.names) if _ACCELEROMETER.fullmatch(name)]
    traces = load(recording, eeg, RATE, unfiltered=[*axes, *known])
    rate = traces.acquisition.sfreq
    length = round(window * rate)
    if traces.data.shape[1] < FEWEST_WINDOWS * length:
        raise InputError(
            f"{traces.seconds:.3g} s are too few: states need {FEWEST_WINDOWS} windows of {window:g} s."
        )

    data, motion = traces.data[: len(eeg)], traces.data[len(eeg) : len(eeg) + len(axes)]
    mains = mains or steps.find_mains(data, rate)
    power, summaries = _clean_and_measure(data, rate, length, mains)
    working, usable = ~np.isnan(power).all(axis=(0, 2)), ~np.isnan(power).all(axis=(1, 2))
    if usable.sum() < FEWEST_WINDOWS:
        raise InputError("The channels are flat or empty nearly throughout, so they have no states.")
    chosen = np.array(traces.acquisition.names[: len(eeg)])
    if not working.all():
        notes.append(f"Left out for being flat or empty: {listing(chosen[~working])}.")
    power, summaries = power[:, working], summaries[:, working]
    posture, shake = steps.acceleration(motion, length)

    table = (_published if features == "paper" else _logarithmic)(power, summaries, posture, shake)
    clustering = cluster(table[usable], k, seed)
    found = np.full(len(power), NO_SIGNAL)
    found[usable] = clustering.labels
    if clustering.k == 1 and k is None:
        notes.append("The windows form no groups, so there is one state. --k forces more.")
    elif clustering.k > 1 and not clustering.fits[clustering.k].distinct:
        notes.append("The states are poorly separated: they may be slices of one continuum.")

    truth = agreed = None
    if known:
        truth = stats.mode(steps.windows(traces.data[-1], length), axis=1, nan_policy="omit").mode
        both = usable & ~np.isnan(truth)
        try:
            agreed = agreement(found[both], truth[both])
        except InputError as error:
            if labels:
                raise
            notes.append(f"The states were not compared with {acquisition.names[known[0]]}. {error}")
    return StateResult(
        states=found,
        names=name_states(clustering.labels, power[usable], shake[usable].max(axis=1, initial=0)),
        window=length / rate,
        clustering=clustering,
        features=features,
        mains=mains,
        channels=tuple(chosen[working].tolist()),
        cleaned=data if working.all() else data[working],
        sfreq=rate,
        band_power=power,
        summaries=summaries,
        shake=shake,
        labels=truth,
        agreement=agreed,
        simulated=acquisition.simulated,
        warnings=tuple(notes),
    )


def _clean_and_measure(
    data: np.ndarray, sfreq: float, length: int, mains: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Cleans `data` in place. Band powers and summaries are windows by channels by features."""
    band_power, power, summaries = BandPower(sfreq, length), [], []
    for row in data:
        raw = steps.windows(row, length)
        varies = np.fmax.reduce(raw, axis=1) > np.fmin.reduce(raw, axis=1)
        usable = varies & (np.isnan(raw).mean(axis=1) <= MOST_MISSING)
        row[:] = steps.clean(row, sfreq, mains)
        pieces = np.where(usable[:, None], steps.windows(row, length), np.nan).astype(float)
        power.append(band_power(pieces))
        summaries.append(steps.summaries(pieces, sfreq))
    return np.stack(power, axis=1), np.stack(summaries, axis=1)


def _published(
    power: np.ndarray, summaries: np.ndarray, posture: np.ndarray, shake: np.ndarray
) -> np.ndarray:
    return scale(_centred(np.hstack([summaries.reshape(len(power), -1), posture, shake])))


def _logarithmic(
    power: np.ndarray, summaries: np.ndarray, posture: np.ndarray, shake: np.ndarray
) -> np.ndarray:
    """All in dB, so that artefacts do not dwarf the rest, and unscaled, so that noise is not inflated.

    The peak frequency is left out, since it leaps about unless a rhythm is strong.
    """
    spectral = np.dstack([power, np.log10(summaries[..., 1:]) * [20, 20, 10]]).reshape(len(power), -1)
    motion = np.hstack([DB_PER_G * posture, 20 * np.log10(1 + shake / STILL_G)])
    return _centred(np.hstack([spectral, np.sqrt(power.shape[1]) * motion]))


def _centred(table: np.ndarray) -> np.ndarray:
    """A feature that is missing from a window gets its usual value."""
    return np.nan_to_num(table - quantile(table, 0.5))
