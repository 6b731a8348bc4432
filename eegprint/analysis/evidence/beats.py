"""The beats of one look, on all its channels, and what is left of them under a null model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eegprint.analysis.evidence import features, mains
from eegprint.analysis.evidence.features import ratio, squared_lengths

SAMPLE = 200
"""Chosen: so many epochs show the scale and the bandwidth of a recording."""
WAVE_BELOW_HZ, WAVE_COLUMNS = 45.0, 2048
"""Chosen: waves are sought up to this frequency, and higher only while channels times cosines are so few."""
ROUNDING = 1e-5
"""Derived: residuals that are this share of the data are the rounding errors of 32-bit numbers."""


@dataclass(frozen=True, eq=False)
class Beats:
    """Cosine coefficients shaped (channels, epochs, cosines), in a unit near their usual size."""

    values: np.ndarray
    valid: np.ndarray
    """(channels, epochs). The values are 0 where it is false."""
    n_times: int
    sfreq: float
    unit: float
    offsets: np.ndarray
    """Each channel's usual level, which was taken out."""
    hums: tuple[int, ...]
    """The mains frequencies that the beats may hold. Residuals are without them."""

    @classmethod
    def of(cls, spectra: Sequence[np.ndarray] | np.ndarray, valid: np.ndarray, sfreq: float) -> "Beats":
        """From `features.spectrum` of each beat, shaped (channels, times), and (epochs, channels)."""
        sample = np.stack(list(spectra[:SAMPLE]), axis=1)
        sample[~valid[:SAMPLE].T] = 0
        offset = np.median(sample[..., 0].astype(float), axis=1)
        sample[..., 0] -= offset[:, None] * valid[:SAMPLE].T
        lengths, shares = np.zeros(sample.shape[:2]), np.zeros(sample.shape[2])
        for channel, own in zip(sample, lengths, strict=True):
            squares = np.square(channel, dtype=float)
            own[:] = squares.sum(axis=1)
            shares += ratio(1, own) @ squares
        filled = np.flatnonzero(shares > features.EMPTY_BELOW * np.quantile(shares, 0.9))
        unit = np.sqrt(np.median(lengths[lengths > 0])) if lengths.any() else 1.0
        n_cosines = max(2, filled.max(initial=0) + 1)
        values = _scaled(np.stack([one[:, :n_cosines] for one in spectra], axis=1), valid, unit, offset)
        hums = mains.possible_hums(shares, features.frequencies(len(shares), sfreq))
        return cls(values, np.ascontiguousarray(valid.T), len(shares), sfreq, unit, offset, hums)

    def only(self, rows: list[int]) -> "Beats":
        return replace(self, values=self.values[rows], valid=self.valid[rows], offsets=self.offsets[rows])

    def later(self, beat: np.ndarray, valid: np.ndarray) -> np.ndarray:
        """One more beat, (channels, times), in the form of `values`."""
        spectra = features.spectrum(beat[:, None])[..., : self.values.shape[-1]]
        return _scaled(spectra, valid[None], self.unit, self.offsets)

    @property
    def n_wave(self) -> int:
        """How many of the cosines describe the waveform. The rest count towards the powers alone."""
        slow = int(2 * WAVE_BELOW_HZ * self.n_times / self.sfreq) + 1
        return min(self.values.shape[-1], features.MAX_COSINES, max(slow, WAVE_COLUMNS // len(self.values)))

    def means(self, rows: np.ndarray) -> np.ndarray:
        """Of each channel's usable epochs among these."""
        return self.values[:, rows].sum(axis=1) / self.valid[:, rows].sum(axis=1)[:, None].clip(1)

    def stratum_means(self, strata: np.ndarray) -> np.ndarray:
        """For each epoch, the mean of its stratum."""
        numbers, strata = np.unique(strata, return_inverse=True)
        means = np.stack([self.means(np.flatnonzero(strata == n)) for n in range(len(numbers))], axis=1)
        return means.astype(np.float32).take(strata, axis=1)

    def less_means(self, strata: np.ndarray) -> np.ndarray:
        """Each epoch less the mean of its stratum."""
        fit = self.stratum_means(strata)
        return self._above_rounding(self.without_mains(np.subtract(self.values, fit, out=fit)))

    def less_terms(self, strata: np.ndarray, terms: np.ndarray) -> np.ndarray:
        """Each epoch less its fit by its stratum's mean and by orthonormal terms, centred in the strata."""
        residuals, terms = self.less_means(strata), terms.astype(np.float32)
        fits = terms.T @ residuals
        for channel in np.flatnonzero(~self.valid.all(axis=1)):
            usable = self.valid[channel]
            own = features.centred(terms[usable], strata[usable]) if usable.any() else terms[usable]
            fit = np.linalg.lstsq(own, residuals[channel, usable], rcond=1e-4)[0]
            residuals[channel, usable] -= own @ fit
            fits[channel] = 0
        residuals -= terms @ fits
        return self._above_rounding(residuals)

    def without_mains(self, cosines: np.ndarray) -> np.ndarray:
        return mains.without_hums(cosines, self.hums, self.n_times, self.sfreq)

    @cached_property
    def _floor(self) -> np.ndarray:
        return ROUNDING**2 * np.quantile(squared_lengths(self.values), 0.9, axis=1, keepdims=True)

    def _above_rounding(self, residuals: np.ndarray) -> np.ndarray:
        residuals[~self.valid | (squared_lengths(residuals) <= self._floor)] = 0
        return residuals


def _scaled(values: np.ndarray, valid: np.ndarray, unit: float, offsets: np.ndarray) -> np.ndarray:
    """It works in place, on (channels, epochs, cosines)."""
    values /= values.dtype.type(unit)
    values[..., 0] -= offsets[:, None] / unit
    values[~valid.T] = 0
    # No artefact may overflow, and each is shortened further before it counts.
    return np.ascontiguousarray(values.clip(-1e7, 1e7, out=values), np.float32)
