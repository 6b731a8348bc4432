"""What a filter that was applied before we read the data may have spread from one beat into others.

The leak is a linear image of the differences between the responses. Those are measured and passed through
every filter that the data allow, and the few waveforms that could then pass for history are left out of
the tests. Where the responses are alike, nothing is left out.
"""

from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy import fft

from eegprint.analysis.evidence import features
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
BELOW_ALPHA_HZ, WEAKENED = 7.0, 0.6
"""A cosine with under this share of the largest variance below alpha has been through a high-pass. Tuned by
benchmarks/calibration.py, where a cutoff of 2 Hz leaves the slowest 0.4 to 0.5, and one of 1 Hz all."""
TRIED_SHARES, FINER_SHARES = (1, 0.5, 0.2), (1, 0.8, 0.65, 0.5, 0.2)
"""The cutoffs that are tried, as shares of the highest. A filter above the usual one rings within a beat, so
it must be matched more closely. Tuned by benchmarks/calibration.py."""
UNDOING_RIDGE = 0.01
"""Chosen: undoing a filter magnifies a measured response, and its noise, at most five times."""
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


def evident_cutoff(beats: Beats, pooled: np.ndarray, strings: np.ndarray) -> float:
    """The high-pass that the noise itself shows, or 0. Unfiltered EEG is largest in its slowest cosine."""
    frequencies = features.frequencies(beats.n_times, beats.sfreq)[: beats.values.shape[-1]]
    frequencies = frequencies[frequencies <= BELOW_ALPHA_HZ]
    if len(frequencies) < 3:
        return 0.0
    slow = replace(beats, values=beats.values[..., : len(frequencies)]).only(pooled.tolist())
    variances = np.sum(features.capped(slow.less_means(strings)[..., 1:], 2.0) ** 2, axis=1)
    usual = features.ratio(variances, variances.max(axis=1, keepdims=True)).sum(axis=0)
    n_weakened = np.argmax(usual >= WEAKENED * usual.max())
    return float(frequencies[1 + n_weakened]) if n_weakened else 0.0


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
        if cutoff > USUAL_CUTOFF:
            # Such a filter takes more than the level, so the response is worked back from what it left.
            own = basis @ kernel[delays] @ basis[1:].T
            undone = np.linalg.solve(own @ own.T + UNDOING_RIDGE * np.eye(n_cosines), own).T
            maps.append(np.vstack([np.zeros(n_cosines), undone]) @ basis @ spread)
    return np.array(maps)


def _gains(frequencies: np.ndarray, cutoff: float) -> list[np.ndarray]:
    """Butterworth high-passes up to the cutoff, run forward only and run both ways."""
    gains = []
    for share in TRIED_SHARES if cutoff <= USUAL_CUTOFF else FINER_SHARES:
        s = 1j * frequencies / (share * cutoff)
        for order in (1, 2, 4):
            poles = np.exp(1j * np.pi * (2 * np.arange(order) + order + 1) / (2 * order))
            forward = np.prod(s[:, None] / (s[:, None] - poles), axis=1)
            gains += [forward, np.abs(forward) ** 2]
    return gains
