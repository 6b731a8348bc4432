"""What a filter that was applied before we read the data may have spread from one beat into others.

The leak is a linear image of the differences between the responses. Those are measured and passed through
every filter that the data allow, and the few waveforms that could then pass for history are left out of
the tests. Where the responses are alike, nothing is left out.
"""

from functools import lru_cache

import numpy as np
from scipy import fft

from eegprint.analysis.evidence.beats import Beats
from eegprint.analysis.evidence.spatial import Components

USUAL_CUTOFF, UNSEEN_CUTOFF = 1.0, 0.1
"""Chosen, in Hz: the highest high-pass that is assumed, and the highest that a recording's drift can hide."""
NEIGHBOURS = (-3, -2, -1, 1, 2, 3)
"""Chosen: the beats from which a leak is followed. More distant ones add the same slow curves."""
TOLERATED = 3.0
"""The squared z-score that the worst filter may leave. Tuned by benchmarks/calibration.py."""
ABOVE_NOISE = 1.3
"""A response counts once it is so many times the strongest in noise. Tuned by benchmarks/calibration.py."""
HALF_STRETCH = 24
"""Chosen: the halves of the data take turns after so many epochs, which few noises outlast."""
MOST_LEFT_OUT = 10
"""Chosen: by then a leak is below what 32-bit samples hold."""
DRIFT_BEATS = 16
"""Chosen: drift is measured over about seven seconds, which no usual high-pass lets through."""


def highest_cutoff(levels: np.ndarray, coverage: float, stated: float) -> float:
    """The highest high-pass that the data may have been through.

    `levels` is the mean raw sample of each beat, (epochs, channels), and the beats fill `coverage` of the
    time. High-passed levels cancel from beat to beat, the better the fewer gaps there are between beats.
    """
    if len(levels) < 4 * DRIFT_BEATS:
        return max(stated, USUAL_CUTOFF)
    levels = np.nan_to_num(levels)
    stretches = levels[: len(levels) // DRIFT_BEATS * DRIFT_BEATS].reshape(-1, DRIFT_BEATS, levels.shape[1])
    slow = DRIFT_BEATS * np.median(np.diff(stretches.mean(axis=1), axis=0) ** 2, axis=0)
    quick = np.median(np.diff(levels, axis=0) ** 2, axis=0)
    # White noise makes the two equal.
    drifts = np.sum(slow * coverage**2 > 0.5 * quick) > np.count_nonzero(quick) / 2
    return max(stated, UNSEEN_CUTOFF if drifts else USUAL_CUTOFF)


def leak_waveforms(
    beats: Beats, pooled: np.ndarray, components: Components, groups: np.ndarray, cutoff: float
) -> np.ndarray:
    """As cosines, shaped (waveforms, cosines), given the responses to each group of epochs."""
    responses = _responses(beats, pooled, components, groups)
    if not len(responses):
        return responses
    maps = leak_maps(beats.n_times, beats.n_wave, beats.sfreq, cutoff)
    leaks = beats.without_mains(responses @ maps).reshape(len(maps), -1, beats.n_wave)
    white = leaks @ components.in_time
    every = white.reshape(-1, beats.n_wave)
    strength, directions = (one[..., ::-1] for one in np.linalg.eigh(every.T @ every))
    each = np.sum((white @ directions) ** 2, axis=1)
    left = np.cumsum(each[:, ::-1], axis=1)[:, ::-1].max(axis=0)
    n = min(int(np.sum(left > TOLERATED)), MOST_LEFT_OUT, beats.n_wave // 2)
    return (every @ directions[:, :n] / strength[:n]).T @ leaks.reshape(every.shape)


def _responses(beats: Beats, pooled: np.ndarray, components: Components, groups: np.ndarray) -> np.ndarray:
    """The waveforms in which the groups differ by more than noise, each as long as its z-score.

    The noise is the difference between two halves of the data. An artefact is in one half only.
    """
    halves = np.arange(len(groups)) // HALF_STRETCH % 2
    one, other = (_differences(beats, pooled, components, groups, halves == half) for half in (0, 1))
    if not len(one):
        return one
    both, noise = (one + other) / np.sqrt(2), (one - other) / np.sqrt(2)
    left, strength, _ = np.linalg.svd(both @ components.in_time, full_matrices=False)
    by_chance = np.linalg.norm(noise @ components.in_time, 2)
    real = strength > ABOVE_NOISE * by_chance
    return (left[:, real] * np.sqrt(1 - (by_chance / strength[real]) ** 2)).T @ both


def _differences(
    beats: Beats, pooled: np.ndarray, components: Components, groups: np.ndarray, chosen: np.ndarray
) -> np.ndarray:
    """Each group's mean less the mean of all, as z-scores: (components times groups, cosines)."""
    members = [np.flatnonzero(chosen & (groups == group)) for group in np.unique(groups)]
    counts = np.array([len(rows) for rows in members])
    means = np.stack([beats.means(rows)[pooled, : beats.n_wave] for rows in members], axis=1)
    seen = np.stack([beats.valid[np.ix_(pooled, rows)].any(axis=1) for rows in members], axis=1)
    means = beats.without_mains(means)
    means -= (counts @ means / max(1, counts.sum()))[:, None]
    return (components(means, seen | (counts == 0)) * np.sqrt(counts)[:, None]).reshape(-1, beats.n_wave)


@lru_cache(maxsize=4)
def leak_maps(n_times: int, n_cosines: int, sfreq: float, cutoff: float) -> np.ndarray:
    """From a response's cosines to its leak's, shaped (cases, neighbours, cosines, cosines)."""
    basis = fft.idct(np.eye(n_cosines, n_times), norm="ortho")
    # A filter or the beat's own centring took the response's level, so it is read from either end.
    edge = max(1, n_times // 20)
    restored = [basis - end.mean(axis=1, keepdims=True) for end in (basis[:, :edge], basis[:, -edge:])]
    delays = np.arange(n_times) - np.arange(n_times)[:, None]
    interval = round(1.1 * n_times)
    maps = []
    for gain in _gains(fft.rfftfreq(64 * interval, 1 / sfreq), cutoff):
        kernel = fft.irfft(gain)
        spread = np.array([kernel[delays + neighbour * interval] @ basis.T for neighbour in NEIGHBOURS])
        maps += [response @ spread for response in restored]
    return np.array(maps)


def _gains(frequencies: np.ndarray, cutoff: float) -> list[np.ndarray]:
    """Butterworth high-passes up to the cutoff, run forward only and run both ways."""
    gains = []
    for share in (1, 0.5, 0.2):
        s = 1j * frequencies / (share * cutoff)
        for order in (1, 2, 4):
            poles = np.exp(1j * np.pi * (2 * np.arange(order) + order + 1) / (2 * order))
            forward = np.prod(s[:, None] / (s[:, None] - poles), axis=1)
            gains += [forward, np.abs(forward) ** 2]
    return gains
