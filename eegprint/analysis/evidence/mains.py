"""Epochs that were cut elsewhere may still hold the mains, which can keep time with the stimuli's cycle."""

import numpy as np

from eegprint.analysis.evidence import features

MAINS_HZ = (50, 60)
LEAST_SHARE = 0.5
"""Chosen: where the variance has fallen to this share over the last 10 Hz, a filter has taken the hum."""
FIT_ABOVE_HZ = 35.0
"""Chosen: slower EEG is far larger than a hum, and must not enter its fit."""


def possible_hums(variances: np.ndarray, frequencies: np.ndarray) -> tuple[int, ...]:
    """The mains frequencies that no filter has removed, given the variance of each cosine."""
    return tuple(
        hum
        for hum in MAINS_HZ
        if np.interp(hum, frequencies, variances) > LEAST_SHARE * np.interp(hum - 10, frequencies, variances)
    )


def without_hums(cosines: np.ndarray, hums: tuple[int, ...], n_times: int, sfreq: float) -> np.ndarray:
    """Each row less its fit by those of the hums that its cosines reach."""
    frequencies = features.frequencies(n_times, sfreq)[: cosines.shape[-1]]
    times, fast = (np.arange(n_times) - n_times / 2) / sfreq, frequencies > FIT_ABOVE_HZ
    angles = 2 * np.pi * np.outer([hum for hum in hums if hum < frequencies[-1]], times)
    waves = np.vstack([np.sin(angles), np.cos(angles)])
    waves = np.vstack([waves, waves * times])  # for mains that is a little off its nominal frequency
    if not 0 < len(waves) < fast.sum():
        return cosines
    shapes = features.spectrum(waves)[:, : len(frequencies)].astype(np.float32)
    return cosines - cosines @ np.linalg.pinv(shapes * fast) @ shapes
