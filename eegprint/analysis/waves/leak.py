"""How much of a difference wave may be its neighbours' responses, spread by a filter that we did not see."""

from functools import lru_cache

import numpy as np
from scipy import fft

from eegprint.analysis.evidence import features
from eegprint.analysis.evidence.leak import NEIGHBOURS, leak_maps
from eegprint.analysis.waves.describe import from_onset
from eegprint.core.waves import Leak

SLOWER_THAN = 20.0
"""Hz. Chosen: a high-pass spreads nothing of a response's faster parts."""
BY_CHANCE = 3.0
"""Chosen: noise seldom has so many times its mean energy, and so weak a response leaks next to nothing."""


class Neighbours:
    """The mean responses to the stimuli around each epoch.

    `places` are those of the epochs among the `symbols` of all stimuli.
    """

    def __init__(self, data: np.ndarray, valid: np.ndarray, symbols: np.ndarray, places: np.ndarray) -> None:
        members = features.indicators(symbols[places]).T * valid.T[:, None]
        self._counts = members.sum(axis=2).clip(1)
        means = members.astype(data.dtype) @ data.transpose(1, 0, 2) / self._counts[..., None]
        self._means = means - means.mean(axis=1, keepdims=True)
        reach = max(NEIGHBOURS)
        near = np.pad(symbols, reach, constant_values=-1)[places[:, None] + reach - np.array(NEIGHBOURS)]
        self._near = (near[:, :, None] == np.unique(symbols[places])).astype(float)

    def summed(self, weights: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`Leak.sources` for a weighted sum of the epochs, and their variance as a share of one epoch's."""
        by_symbol = np.tensordot(weights, self._near, 1)
        return by_symbol @ self._means[rows], (1 / self._counts[rows]) @ by_symbol.T**2


def by_filter(leak: Leak, variance: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The leak under each filter that the data allow, (filters, channels, times).

    Sources count as far as they stand out from their `variance`, which is (channels, neighbours).
    """
    energy = np.mean(leak.sources**2, axis=2)
    sources = leak.sources * (1 - BY_CHANCE * variance / energy.clip(1e-100)).clip(0)[..., None]
    sfreq = round(1 / float(np.diff(times).mean()), 6)
    maps = _maps(len(times), sfreq, leak.cutoff, leak.has_level)
    cosines = features.spectrum(sources)[..., : maps.shape[1] // len(NEIGHBOURS)]
    return cosines.reshape(len(cosines), -1).astype(np.float32) @ maps


@lru_cache(maxsize=4)
def _maps(n_times: int, sfreq: float, cutoff: float, has_level: bool) -> np.ndarray:
    n_cosines = min(n_times, int(2 * SLOWER_THAN * n_times / sfreq) + 2)
    to_wave = fft.idct(np.eye(n_cosines, n_times), norm="ortho")
    if not has_level:
        to_wave = from_onset(to_wave, np.arange(n_times) / sfreq)
    maps = leak_maps(n_times, n_cosines, sfreq, cutoff) @ to_wave
    return maps.reshape(len(maps), -1, n_times).astype(np.float32)
