"""One participant's beats over all conditions, and the views of them in which a response stands out."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eegprint.analysis.evidence.beats import Beats
from eegprint.analysis.evidence.features import bump_shapes, capped, cosines, ratio, whitener
from eegprint.analysis.evidence.spatial import equalise, principal_components

HIGHEST_HZ = 30.0
"""Chosen: the published low-pass, above which evoked responses hold little."""
WILD, LONGEST = 3.0, 1.3
"""Chosen: caps on an epoch's length in medians, before and after a fit, so that no artefact can dominate."""
SMOOTH_SHAPES = 10
"""Chosen: so many directions in time hold nearly all of every bump."""
MOST_COMPONENTS = 32
"""Chosen: a scalp pattern is smooth, and each further component adds noise to its estimate."""
NOISE_SAMPLE = 20_000
"""Chosen: rows enough to learn the noise's spectrum."""


@dataclass(frozen=True, eq=False)
class Responses:
    places: np.ndarray
    """Of each beat's stimulus in the sequence, rising."""
    beats: np.ndarray
    """(n, channels, times), in volts."""
    valid: np.ndarray
    """(n, channels)"""
    names: tuple[str, ...]
    times: np.ndarray

    def where(self, kept: np.ndarray) -> "Responses":
        """`kept` is true or false for each stimulus of the sequence."""
        rows = kept[self.places]
        if rows.all():
            return self
        return replace(self, places=self.places[rows], beats=self.beats[rows], valid=self.valid[rows])

    @cached_property
    def usable(self) -> np.ndarray:
        """The channels that vary, and are valid in at least half of the epochs."""
        varies = np.ptp(self.beats, axis=0).max(axis=1) > 0
        return np.flatnonzero(varies & (self.valid.mean(axis=0) >= 0.5))

    @cached_property
    def _slow(self) -> Beats:
        """The usable channels, as if they had been resampled to hold `HIGHEST_HZ` and no more."""
        to_cosines = self._to_cosines.astype(self.beats.dtype)
        spectra = np.tensordot(self.beats, to_cosines, 1)[:, self.usable]
        rate = to_cosines.shape[1] / len(self.times) / np.diff(self.times).mean()
        return Beats.of(spectra, self.valid[:, self.usable], rate)

    @cached_property
    def _to_cosines(self) -> np.ndarray:
        highest = int(2 * HIGHEST_HZ * np.ptp(self.times)) + 2
        return cosines(np.eye(len(self.times)))[:, :highest]

    def coefficients(self, groups: np.ndarray) -> np.ndarray:
        """(n, usable channels, cosines). Holes get their group's mean, and wild epochs are drawn to it."""
        deviations = _capped_whole(self._slow.less_means(groups).swapaxes(0, 1), WILD)
        deviations += self._slow.stratum_means(groups).swapaxes(0, 1)
        return deviations

    def noise(self, residuals: np.ndarray) -> "NoiseShape":
        """From `coefficients` less a fit."""
        to_cosines = self._to_cosines[:, : residuals.shape[2]]
        return NoiseShape(residuals, self.valid[:, self.usable], self.times, to_cosines)


class NoiseShape:
    """The noise of the beats, as one spectrum in time and one covariance over the scalp."""

    def __init__(
        self, residuals: np.ndarray, valid: np.ndarray, times: np.ndarray, to_cosines: np.ndarray
    ) -> None:
        residuals, step = residuals * valid[..., None], valid.size // NOISE_SAMPLE + 1
        sample = residuals[::step].swapaxes(0, 1).copy()
        self._scale = equalise(sample, valid[::step].T)[:, None]
        self._to_white = whitener(sample.reshape(-1, sample.shape[2]))
        self._samples_to_white = to_cosines @ self._to_white
        self.white = _capped_whole(self.whitened(residuals), LONGEST)
        """The residuals, (n, channels, directions in time), white in time and of one size on each channel."""
        self.bumps = self.matched(bump_shapes(times))
        """(bumps, directions in time): the filter that is matched to a wave of each width and latency."""
        self.smooth = np.linalg.svd(self.bumps, full_matrices=False)[2][:SMOOTH_SHAPES]
        """(shapes, directions in time), orthonormal: where any smooth wave is best seen."""

    def matched(self, shapes: np.ndarray) -> np.ndarray:
        """The filter of unit length that best sees each of these waves in `white`."""
        filters = shapes @ self._samples_to_white
        return ratio(filters, np.linalg.norm(filters, axis=1, keepdims=True)).astype(np.float32)

    def height_filter(self, shape: np.ndarray) -> np.ndarray:
        """The weights of a beat's samples that measure the height of this wave with the least noise."""
        seen = shape @ self._samples_to_white
        return ratio(self._samples_to_white @ seen, seen @ seen)

    def whitened(self, coefficients: np.ndarray) -> np.ndarray:
        return np.tensordot(coefficients * self._scale, self._to_white, 1)

    @cached_property
    def unmixing(self) -> np.ndarray:
        """(components, channels): it makes the noise of smooth waves white over the scalp too."""
        values = np.tensordot(self.white, self.smooth.T, 1)
        covariance = np.tensordot(values, values, ((0, 2), (0, 2))).astype(float) / values[:, 0].size
        return principal_components(covariance, MOST_COMPONENTS)[1]

    def components(self, white: np.ndarray) -> np.ndarray:
        """(..., components, shapes), in which the noise is independent and of unit size."""
        return self.unmixing @ np.tensordot(white, self.smooth.T, 1)

    def even_components(self) -> np.ndarray:
        """Those of the residuals, less the excess of sources with a spectrum of their own, such as alpha."""
        components = self.components(self.white)
        flat = components.reshape(len(components), -1)
        variances, axes = np.linalg.eigh(flat.T @ flat / len(flat))
        loud = variances > (1 + np.sqrt(flat.shape[1] / len(flat))) ** 2  # Marchenko and Pastur's edge
        excess = (flat @ axes[:, loud]) * (1 - variances[loud] ** -0.5) @ axes[:, loud].T
        return components - excess.reshape(components.shape)


def _capped_whole(epochs: np.ndarray, limit: float) -> np.ndarray:
    """`capped`, with all of an epoch's channels together."""
    return capped(epochs.reshape(len(epochs), -1), limit).reshape(epochs.shape)
