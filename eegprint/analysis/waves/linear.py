"""Any weighted sum of epochs, such as a difference of means or a regression coefficient, with its errors."""

from collections.abc import Iterator

import numpy as np

from eegprint.analysis.evidence.beats import ROUNDING
from eegprint.analysis.evidence.features import patterns
from eegprint.analysis.evidence.scores import LAGS
from eegprint.analysis.evidence.tester import orthonormal
from eegprint.analysis.waves.band import Estimate, path_length

EXTRA_FREEDOM = 1.5
"""Satterthwaite's degrees of freedom are multiplied by this, because a variance is never taken as less than
the pooled one, which all epochs estimate. Tuned so that a rare string with twice the variance is covered."""
COVARIANCE_ROWS = 4000
"""Chosen: so many beats, from all channels together, give the noise's covariance in time."""
WILD = 6.0
"""Chosen: an epoch this many times as large as is usual is an artefact. Noise does not come near it."""


class LinearModel:
    """The noise that a design leaves in the epochs, from which any weighted sum gets its standard error.

    `epochs` is (n, channels, times) and `valid` is (n, channels). `design` is (n, terms), and holds all that
    is not noise. Rows are in order of time, unless they are `independent`, as people are.
    """

    def __init__(
        self, epochs: np.ndarray, valid: np.ndarray, design: np.ndarray, independent: bool = False
    ) -> None:
        n, n_channels, n_times = epochs.shape
        self._epochs, self._valid = epochs, valid
        self._squares = np.zeros((n_channels, n, n_times), np.float32)
        """Each residual's square, in units of its channel's scale, and enlarged for its leverage."""
        self._pooled = np.zeros((n_channels, n_times))
        self._lingering = np.zeros((n_channels, len(LAGS)))
        self._in_time = np.zeros((n_times, n_times))
        self._scales, self._freedom, self._lengths = np.zeros((3, n_channels))
        for channels, rows, basis in _bases(design, valid):
            unexplained = (1 - np.sum(basis**2, axis=1, keepdims=True)).clip(0.05)
            self._freedom[channels] = freedom = rows.sum() - basis.shape[1]
            for channel in channels if freedom else ():
                data = np.where(rows[:, None], epochs[:, channel], 0).astype(float)
                self._scales[channel] = scale = np.sqrt(np.vdot(data, data) / data.size)
                noise = (data - basis @ (basis.T @ data)) / (scale or 1)
                squares = noise**2
                self._squares[channel], self._pooled[channel] = (
                    squares / unexplained,
                    squares.sum(0) / freedom,
                )
                some = noise[:: 1 + n * n_channels // COVARIANCE_ROWS]
                self._in_time += some.T @ some / (np.vdot(some, some) or 1)
                self._lengths[channel] = path_length(noise)
                self._lingering[channel] = 0 if independent else _autocorrelation(noise)

    @property
    def noise(self) -> np.ndarray:
        """Each channel's variance in one epoch, on average over time."""
        return self._pooled.mean(axis=1) * self._scales**2

    def estimate(self, weights: np.ndarray, fewest: float = 2) -> Estimate | None:
        """The sum of the epochs with these weights, (n,) or (n, channels), or None if no channel has one.

        A channel is left out if it is flat, or if its sum rests on fewer than `fewest` epochs in effect.
        """
        weights = (weights.reshape(len(weights), -1) * self._valid).T
        total = np.sum(weights**2, axis=1)
        in_effect = total**2 / np.sum(weights**4, axis=1).clip(np.finfo(float).tiny)
        rows = np.flatnonzero((in_effect >= fewest - 1e-6) & (self._freedom > 1) & (self._scales > 0))
        if not len(rows):
            return None
        values = (weights[:, None].astype(self._epochs.dtype) @ self._epochs.transpose(1, 0, 2))[rows, 0]
        own = ((weights[:, None] ** 2).astype(np.float32) @ self._squares)[rows, 0]
        # The epochs' own squares allow for unequal noise. The pooled ones keep a few quiet epochs in check.
        variance = np.maximum(own, total[rows, None] * self._pooled[rows])
        alike = np.array([np.sum(weights[rows, lag:] * weights[rows, :-lag], axis=1) for lag in LAGS]).T
        inflation = np.maximum(1, 1 + 2 * np.sum(alike * self._lingering[rows], axis=1) / total[rows])
        errors = np.sqrt(variance * inflation[:, None]).clip(ROUNDING) * self._scales[rows, None]
        freedom = np.minimum(self._freedom[rows], EXTRA_FREEDOM * (in_effect[rows] - 1)) / inflation
        return Estimate(
            rows, values.astype(float), errors, freedom.clip(1.5), self._lengths[rows], self._in_time
        )


def coefficient_weights(column: np.ndarray, nuisance: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """The weights, (n, channels), that give a column's least-squares coefficient beside the nuisance terms.

    They are zero for a channel in whose valid epochs those terms leave nothing of the column.
    """
    weights = np.zeros(valid.shape)
    for channels, rows, basis in _bases(nuisance, valid):
        own = column * rows
        left = own - basis @ (basis.T @ own)
        if left @ left > 1e-9 * (own @ own):
            weights[:, channels] = (left / (left @ left))[:, None]
    return weights


def without_artefacts(epochs: np.ndarray, valid: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """`valid`, less the epochs that are wildly larger than those of their channel and of their own group."""
    sizes = np.sqrt(np.einsum("nct,nct->nc", epochs, epochs, dtype=float))
    usual = np.tile(_medians(sizes, valid), (len(sizes), 1))
    labels, counts = np.unique(groups, return_counts=True)
    for label in labels[counts > 2]:
        own = groups == label
        usual[own] = np.maximum(usual[own], _medians(sizes[own], valid[own]))
    return valid & (sizes <= WILD * usual)


def _bases(design: np.ndarray, valid: np.ndarray) -> Iterator[tuple[list[int], np.ndarray, np.ndarray]]:
    """Each pattern, with an orthonormal basis of the design that is zero outside the pattern's rows."""
    columns = design / np.linalg.norm(design, axis=0).clip(np.finfo(float).tiny)
    return ((channels, rows, orthonormal(columns * rows[:, None])) for channels, rows in patterns(valid))


def _medians(values: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """The lower median of each column's valid values, or 0 if it has none."""
    ordered, counts = np.sort(np.where(valid, values, np.inf), axis=0), valid.sum(axis=0)
    return np.where(counts > 0, ordered[(counts - 1) // 2, np.arange(len(counts))], 0)


def _autocorrelation(noise: np.ndarray) -> np.ndarray:
    """From epoch to epoch, over all times."""
    products = np.array([np.vdot(noise[lag:], noise[:-lag]) for lag in LAGS])
    return products / (np.vdot(noise, noise) or 1)
