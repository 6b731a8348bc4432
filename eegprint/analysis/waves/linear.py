"""Any weighted sum of epochs, such as a difference of means or a regression coefficient, with its errors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from eegprint.analysis.evidence.beats import ROUNDING
from eegprint.analysis.evidence.features import orthonormal, patterns, squared_lengths, unexplained
from eegprint.analysis.evidence.scores import LAGS, lagged_products
from eegprint.analysis.waves.band import Estimate, path_length

EXTRA_FREEDOM = 1.5
"""Satterthwaite's degrees of freedom are multiplied by this, because a variance is never taken as less than
the pooled one, which all epochs estimate. Tuned so that a rare string with twice the variance is covered."""
COVARIANCE_ROWS = 4000
"""Chosen: so many beats, from all channels together, give the noise's covariance in time."""
WILD = 6.0
"""Chosen: an epoch this many times as large as is usual is an artefact. Noise does not come near it."""


@dataclass(frozen=True, eq=False)
class LinearModel:
    """Any weighted sum of the epochs gets its standard error from the noise that the design leaves."""

    epochs: np.ndarray
    """(n, channels, times), in order of time unless they are `independent`, as people are."""
    valid: np.ndarray
    """(n, channels)"""
    design: np.ndarray
    """(n, terms). It holds all that is not noise."""
    independent: bool = False

    def estimate(self, weights: np.ndarray, fewest: float = 2) -> Estimate | None:
        """The sum of the epochs with these weights, (n,) or (n, channels), or None if no channel has one.

        A channel is left out if it is flat, or if its sum rests on fewer than `fewest` epochs in effect.
        """
        return self.estimates([weights], fewest)[0]

    def estimates(self, weights: Sequence[np.ndarray], fewest: float) -> list[Estimate | None]:
        """The `estimate` for each set of weights, from one pass over the epochs."""
        every = np.stack([(own.reshape(len(own), -1) * self.valid).T for own in weights], axis=1)
        fit = _ChannelFits(self, every)
        return [fit.estimate(n, fewest) for n in range(len(weights))]


class _ChannelFits:
    """Each channel's sums and noise, given weights shaped (channels, sums, n)."""

    def __init__(self, model: LinearModel, weights: np.ndarray) -> None:
        n, n_channels, n_times = model.epochs.shape
        self._weights = weights
        self._values, self._own = np.zeros((2, n_channels, weights.shape[1], n_times))
        """The sums, and their variances by each epoch's own square, in units of the channel's scale."""
        self._pooled = np.zeros((n_channels, n_times))
        self._lingering = np.zeros((n_channels, len(LAGS)))
        self._in_time = np.zeros((n_times, n_times))
        self._scales, self._freedom, self._lengths = np.zeros((3, n_channels))
        for channels, rows, basis in _bases(model.design, model.valid):
            left_by_fit = (1 - squared_lengths(basis)).clip(0.05)
            self._freedom[channels] = freedom = rows.sum() - basis.shape[1]
            for channel in channels if freedom else ():
                data = model.epochs[:, channel].copy()
                data[~rows] = 0
                self._values[channel] = weights[channel].astype(data.dtype) @ data
                self._scales[channel] = scale = _root_mean_square(data)
                noise = unexplained(data / (scale or 1), basis)
                squares = noise**2
                self._own[channel] = (weights[channel] ** 2 / left_by_fit).astype(data.dtype) @ squares
                self._pooled[channel] = squares.sum(axis=0) / freedom
                some = noise[:: 1 + n * n_channels // COVARIANCE_ROWS]
                self._in_time += some.T @ some / (np.vdot(some, some) or 1)
                self._lengths[channel] = path_length(noise)
                self._lingering[channel] = 0 if model.independent else _autocorrelation(noise)

    def estimate(self, n: int, fewest: float) -> Estimate | None:
        weights = self._weights[:, n]
        in_effect = epochs_in_effect(weights)
        rows = np.flatnonzero((in_effect >= fewest) & (self._freedom > 1) & (self._scales > 0))
        if not len(rows):
            return None
        weights, pooled, scales = weights[rows], self._pooled[rows], self._scales[rows]
        total = squared_lengths(weights)
        # The epochs' own squares allow for unequal noise. The pooled ones keep a few quiet epochs in check.
        variance = np.maximum(self._own[rows, n], total[:, None] * pooled)
        lingering = np.sum(lagged_products(weights.T).T * self._lingering[rows], axis=1)
        inflation = np.maximum(1, 1 + 2 * lingering / total)
        freedom = np.minimum(self._freedom[rows], EXTRA_FREEDOM * (in_effect[rows] - 1)) / inflation
        return Estimate(
            rows,
            values=self._values[rows, n],
            errors=np.sqrt(variance * inflation[:, None]).clip(ROUNDING) * scales[:, None],
            freedom=freedom.clip(1.5),
            lengths=self._lengths[rows],
            in_time=self._in_time,
            noise=pooled.mean(axis=1) * scales**2,
        )


def epochs_in_effect(weights: np.ndarray) -> np.ndarray:
    """For each row of weights, the number of equal ones whose sum has as well known a variance."""
    fourths = squared_lengths(weights**2).clip(np.finfo(float).tiny)
    return np.round(squared_lengths(weights) ** 2 / fourths, 6)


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


def _root_mean_square(data: np.ndarray) -> float:
    flat = data.astype(float).ravel()
    return float(np.sqrt(flat @ flat / len(flat)))


def _medians(values: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """The lower median of each column's valid values, or 0 if it has none."""
    ordered, counts = np.sort(np.where(valid, values, np.inf), axis=0), valid.sum(axis=0)
    return np.where(counts > 0, ordered[(counts - 1) // 2, np.arange(len(counts))], 0)


def _autocorrelation(noise: np.ndarray) -> np.ndarray:
    """From epoch to epoch, over all times."""
    products = np.array([np.vdot(noise[lag:], noise[:-lag]) for lag in LAGS])
    return products / (np.vdot(noise, noise) or 1)
