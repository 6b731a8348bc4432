"""One participant's beats over all conditions, and the views of them in which a response stands out."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eegprint.analysis.evidence.features import BUMP_WIDTHS, capped, centred, cosines, whitener

HIGHEST_HZ = 30.0
"""Chosen: the published low-pass, above which evoked responses hold little."""
WILD, LONGEST = 3.0, 1.3
"""Chosen: caps on an epoch's length in medians, before and after a fit, so that no artefact can dominate."""
SMOOTH_SHAPES = 10
"""Chosen: so many directions in time hold nearly all of every bump."""
MOST_COMPONENTS = 32
"""Chosen: a scalp pattern is smooth, and each further component adds noise to its estimate."""
FLOOR = 1e-3
"""Of the mean variance. Chosen: directions that a reference or ICA emptied hold only rounding."""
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
        return replace(self, places=self.places[rows], beats=self.beats[rows], valid=self.valid[rows])

    @cached_property
    def usable(self) -> np.ndarray:
        """The channels that vary, and are valid in at least half of the epochs."""
        varies = np.ptp(self.beats, axis=0).max(axis=1) > 0
        return np.flatnonzero(varies & (self.valid.mean(axis=0) >= 0.5))

    @cached_property
    def _to_cosines(self) -> np.ndarray:
        highest = int(2 * HIGHEST_HZ * np.ptp(self.times)) + 2
        return cosines(np.eye(len(self.times)))[:, :highest]

    def coefficients(self, groups: np.ndarray) -> np.ndarray:
        """(n, usable channels, cosines). Holes get their group's mean, and wild epochs are drawn to it."""
        values = np.tensordot(self.beats.take(self.usable, axis=1), self._to_cosines, 1)
        valid, groups = self.valid[:, self.usable, None], np.unique(groups, return_inverse=True)[1]
        values = np.where(valid, values, 0)
        means = _group_mean(values, groups) / _group_mean(valid.astype(float), groups).clip(1e-9)
        deviations = np.where(valid, values - means, 0)
        return means + capped(deviations.reshape(len(values), -1), WILD).reshape(values.shape)

    def noise(self, residuals: np.ndarray) -> "NoiseShape":
        """From `coefficients` less a fit."""
        return NoiseShape(residuals * self.valid[:, self.usable, None], self.times, self._to_cosines)


class NoiseShape:
    """The noise of the beats, as one spectrum in time and one covariance over the scalp."""

    def __init__(self, residuals: np.ndarray, times: np.ndarray, to_cosines: np.ndarray) -> None:
        self._to_cosines = to_cosines
        self.scales = np.sqrt(np.mean(residuals**2, axis=(0, 2))).clip(np.finfo(float).tiny)
        """Of each channel."""
        sample = residuals[:: residuals[..., 0].size // NOISE_SAMPLE + 1] / self.scales[:, None]
        self._to_white = whitener(sample.reshape(-1, sample.shape[2]))
        white = self.whitened(residuals)
        self.white = capped(white.reshape(len(white), -1), LONGEST).reshape(white.shape)
        """The residuals, (n, channels, directions in time), white in time and of one size on each channel."""
        self.bumps = self.matched(bump_shapes(times))
        """(bumps, directions in time): the filter that is matched to a wave of each width and latency."""
        self.smooth = np.linalg.svd(self.bumps, full_matrices=False)[2][:SMOOTH_SHAPES]
        """(shapes, directions in time), orthonormal: where any smooth wave is best seen."""

    def matched(self, shapes: np.ndarray) -> np.ndarray:
        """The filter of unit length that best sees each of these waves in `white`."""
        filters = shapes @ self._to_cosines @ self._to_white
        return filters / np.linalg.norm(filters, axis=1, keepdims=True).clip(np.finfo(float).tiny)

    def height_filter(self, shape: np.ndarray) -> np.ndarray:
        """The weights of a beat's samples that measure the height of this wave with the least noise."""
        to_white = self._to_cosines @ self._to_white
        seen = shape @ to_white
        return to_white @ seen / max(seen @ seen, np.finfo(float).tiny)

    def whitened(self, coefficients: np.ndarray) -> np.ndarray:
        return np.tensordot(coefficients / self.scales[:, None], self._to_white, 1)

    @cached_property
    def unmixing(self) -> np.ndarray:
        """(components, channels): it makes the noise white over the scalp too."""
        values = np.tensordot(self.white, self.smooth.T, 1)
        variances, axes = np.linalg.eigh(np.tensordot(values, values, ((0, 2), (0, 2))) / values[:, 0].size)
        kept = np.flatnonzero(variances > FLOOR * variances.mean())[-MOST_COMPONENTS:]
        return (axes[:, kept] / np.sqrt(variances[kept])).T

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


def _group_mean(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each row replaced by the mean of its group."""
    return values - centred(values.reshape(len(values), -1), groups).reshape(values.shape)


def bump_shapes(times: np.ndarray, spacing: float = 1.0) -> np.ndarray:
    """(bumps, times): Gaussians of each width, whose peaks lie `spacing` widths apart."""
    shapes = [
        np.exp(-0.5 * ((times - peak) / width) ** 2)
        for width in np.maximum(BUMP_WIDTHS, np.ptp(times) / 40)
        for peak in np.arange(times[0], times[-1], spacing * width)
    ]
    return np.array(shapes)
