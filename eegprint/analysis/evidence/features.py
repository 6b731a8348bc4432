"""Views of an epoch in which evoked responses stand out from EEG noise. No label is used here."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

import numpy as np
from scipy import fft

MAX_COSINES = 128
"""Chosen: a limit on the work, above any evoked wave's frequencies."""
BAND_EDGES = (0, 4, 8, 13, 30, 60, np.inf)
"""The usual bands of the EEG, in Hz."""
BUMP_WIDTHS = (0.015, 0.03, 0.06, 0.12)
"""Standard deviations in seconds, chosen to run from the early auditory waves to the P3."""
MOST_BUMPS = 70
"""Of one width. Chosen: a limit on the work, which widens the narrowest in beats of over a second."""
BLOCK = 48
"""Epochs are compared within blocks of this many, so that slow drift cannot pass for an effect. Tuned by
the drifting case of benchmarks/calibration.py."""
EMPTY_BELOW = 2e-4
"""Chosen: a cosine with this share of the usual variance holds only what a low-pass left."""


def blocks(n_epochs: int) -> np.ndarray:
    """The block of each epoch."""
    return np.arange(n_epochs) * max(1, round(n_epochs / BLOCK)) // max(n_epochs, 1)


def spectrum(epochs: np.ndarray) -> np.ndarray:
    """The cosine coefficients of each epoch; the first is its level."""
    return fft.dct(epochs, norm="ortho")


def frequencies(n_times: int, sfreq: float) -> np.ndarray:
    """Of the cosines, in Hz."""
    return np.arange(n_times) / n_times * sfreq / 2


def cosines(epochs: np.ndarray) -> np.ndarray:
    return spectrum(np.asarray(epochs, dtype=float))[..., :MAX_COSINES]


def powers(coefficients: np.ndarray, n_times: int, sfreq: float) -> np.ndarray:
    """Log power in all, in the slope relative to that (Hjorth's mobility), and in each band."""
    fraction = np.arange(coefficients.shape[-1]) / n_times
    band = np.digitize(frequencies(n_times, sfreq)[: len(fraction)], BAND_EDGES)
    weights = [np.ones_like(fraction), np.sin(np.pi * fraction / 2) ** 2]
    weights += [band == one for one in np.unique(band[1:])]
    sums = coefficients[..., 1:] ** 2 @ np.array(weights, coefficients.dtype)[:, 1:].T
    logs = np.log(sums + 1e-12 * sums[..., :1] + np.finfo(sums.dtype).tiny)
    logs[..., 1] -= logs[..., 0]
    return logs


def has_power(powers: np.ndarray) -> np.ndarray:
    """Which columns of `powers` are more than the remains of a filtered band."""
    typical = np.median(powers, axis=-2)
    return (typical > typical[..., :1] + np.log(1e-3)) | (np.arange(typical.shape[-1]) < 2)


def indicators(labels: np.ndarray) -> np.ndarray:
    """A column for each label that occurs."""
    return (labels[:, None] == np.unique(labels)).astype(float)


def patterns(valid: np.ndarray) -> Iterator[tuple[list[int], np.ndarray]]:
    """Each set of columns that are valid in the same rows, with those rows."""
    sets: dict[bytes, list[int]] = {}
    for column, rows in enumerate(valid.T):
        sets.setdefault(rows.tobytes(), []).append(column)
    return ((columns, valid[:, columns[0]]) for columns in sets.values())


def centred(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The rows less the mean of their group."""
    return values - group_means(values, groups)[groups]


def group_means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """One row for each group number, from 0 up."""
    counts, ordered = np.bincount(groups), values.take(np.argsort(groups, kind="stable"), axis=0)
    ends, ones = counts.cumsum().tolist(), np.ones(counts.max(initial=0), np.result_type(values, np.float32))
    sums = [ones[: stop - start] @ ordered[start:stop] for start, stop in pairwise([0, *ends])]
    return np.reshape(sums, (len(counts), values.shape[1])) / counts[:, None].clip(1).astype(ones.dtype)


def orthonormal(columns: np.ndarray, least: float = 1e-7) -> np.ndarray:
    """A basis of the columns' span, less the directions in which their squared length is under `least`."""
    return columns @ inverse_root(columns.T @ columns, least)


def inverse_root(gram: np.ndarray, least: float) -> np.ndarray:
    """It makes columns with this Gram matrix `orthonormal`."""
    values, vectors = np.linalg.eigh(gram)
    return vectors[:, values > least] / np.sqrt(values[values > least])


def unit_columns(columns: np.ndarray) -> np.ndarray:
    """For columns made of counts. Those that hold only rounding errors are dropped."""
    lengths = np.linalg.norm(columns, axis=0)
    return columns[:, lengths > 1e-6] / lengths[lengths > 1e-6]


def unexplained(values: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """What orthonormal columns leave of the values. Both have a row for each epoch."""
    basis, rows = basis.astype(values.dtype), values.reshape(len(values), -1)
    fit = basis @ (basis.T @ rows)
    return np.subtract(rows, fit, out=fit).reshape(values.shape)


def squared_lengths(rows: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i->...", rows, rows)


def transposed(matrices: np.ndarray) -> np.ndarray:
    return matrices.swapaxes(-1, -2)


def ratio(top: np.ndarray | float, bottom: np.ndarray) -> np.ndarray:
    """The quotient, and 0 where there is nothing to divide by."""
    return top / np.where(bottom > np.finfo(bottom.dtype).tiny ** 0.5, bottom, np.inf)


def shortening(lengths: np.ndarray, limit: float) -> np.ndarray:
    """The factors that bring lengths down to `limit` times their median. Lengths of 0 do not count."""
    n = lengths.shape[-1]
    middle = (n + np.sum(lengths == 0, axis=-1, keepdims=True)) // 2
    longest = limit * np.take_along_axis(np.sort(lengths), np.minimum(middle, n - 1), axis=-1)
    return np.divide(longest, lengths, out=np.ones_like(lengths), where=lengths > longest)


def capped(rows: np.ndarray, limit: float) -> np.ndarray:
    """The rows, with those longer than `limit` times the median length shortened to it."""
    return rows * shortening(np.sqrt(squared_lengths(rows)), limit)[..., None]


def whitener(residuals: np.ndarray) -> np.ndarray:
    """A matrix that leaves the columns uncorrelated and of unit variance, and drops the empty ones."""
    matrix = whiteners(residuals)
    return matrix[:, matrix.any(axis=0)]


def whiteners(residuals: np.ndarray) -> np.ndarray:
    """A square whitener for each matrix of rows. Correlations are shrunk by the share that chance gives."""
    lengths = np.sqrt(squared_lengths(residuals))
    rows = residuals * shortening(lengths, 2.0)[..., None]
    n = np.count_nonzero(lengths, axis=-1)[..., None, None].clip(1)
    covariance = (transposed(rows) @ rows).astype(float) / n
    variance = np.diagonal(covariance, axis1=-2, axis2=-1)
    usual = np.sort(variance)[..., int(0.9 * (variance.shape[-1] - 1)), None]
    kept = variance > EMPTY_BELOW * usual + 1e-13 * variance.max(axis=-1, keepdims=True)
    scale = ratio(kept, np.sqrt(variance))
    correlation = covariance * scale[..., None] * scale[..., None, :]
    size = kept.sum(axis=-1)[..., None, None]
    spread = np.sum(correlation**2, axis=(-2, -1), keepdims=True) - size
    shrinkage = np.minimum(1.0, 0.01 + size * (size - 1) / n / spread.clip(1e-9))
    shrunk = (1 - shrinkage) * correlation + shrinkage * np.eye(variance.shape[-1])
    matrix = transposed(np.linalg.inv(np.linalg.cholesky(shrunk)))
    return (scale[..., None] * matrix).astype(residuals.dtype)


def bells(times: np.ndarray, peaks: np.ndarray, width: float) -> np.ndarray:
    """(peaks, times): Gaussians of height 1, whose standard deviation is `width`."""
    return np.exp(-0.5 * ((times - peaks[:, None]) / width) ** 2)


def bump_shapes(times: np.ndarray, spacing: float = 1.0) -> np.ndarray:
    """(bumps, times): bells of each width, whose peaks lie `spacing` widths apart."""
    widths = np.maximum(BUMP_WIDTHS, np.ptp(times) / MOST_BUMPS)
    return np.vstack([bells(times, np.arange(times[0], times[-1], spacing * one), one) for one in widths])


@lru_cache(maxsize=8)
def bumps(n_times: int, sfreq: float) -> np.ndarray:
    """A plain shift of level, and the `bump_shapes`, as cosine coefficients."""
    return cosines(np.vstack([np.ones(n_times), bump_shapes(np.arange(n_times) / sfreq)])).astype(np.float32)
