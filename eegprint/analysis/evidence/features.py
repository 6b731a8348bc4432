"""Views of an epoch in which evoked responses stand out from EEG noise. No label is used here."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import fft, special

MAX_COSINES = 128
BAND_EDGES = (0, 4, 8, 13, 30, 60, np.inf)
BUMP_WIDTHS = (0.015, 0.03, 0.06, 0.12)
"""Standard deviations in seconds, from the early auditory waves to the P3."""
SMOOTH_DIRECTIONS = 16


def cosines(epochs: np.ndarray) -> np.ndarray:
    """The slowest cosine coefficients of each epoch; the first is its level."""
    return fft.dct(np.asarray(epochs, dtype=float), norm="ortho")[:, :MAX_COSINES]


def powers(epochs: np.ndarray, sfreq: float) -> np.ndarray:
    """Each epoch's log power in all, in its slope relative to that (Hjorth's mobility), and in each band."""
    spectrum = fft.dct(np.asarray(epochs, dtype=float), norm="ortho")[:, 1:] ** 2
    fraction = np.arange(1, epochs.shape[1]) / epochs.shape[1]
    band = np.digitize(fraction * sfreq / 2, BAND_EDGES)
    total = spectrum.sum(axis=1)
    floor = 1e-12 * total + 1e-100
    bands = spectrum @ (band[:, None] == np.unique(band))
    slope = spectrum @ np.sin(np.pi * fraction / 2) ** 2
    return np.log(np.column_stack([total + floor, (slope + floor) / (total + floor), bands + floor[:, None]]))


def has_power(powers: np.ndarray) -> np.ndarray:
    """Which columns of `powers` are more than the remains of a filtered band."""
    typical = np.median(powers, axis=0)
    return (typical > typical[0] + np.log(1e-3)) | (np.arange(len(typical)) < 2)


def centred(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The rows less the mean of their group."""
    return values - group_means(values, groups)[groups]


def group_means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """One row for each group number, from 0 up."""
    counts = np.bincount(groups)
    present = np.flatnonzero(counts)
    means = np.zeros((len(counts), values.shape[1]))
    starts = (np.cumsum(counts) - counts)[present]
    means[present] = (
        np.add.reduceat(values[np.argsort(groups, kind="stable")], starts) / counts[present, None]
    )
    return means


def capped(rows: np.ndarray, limit: float) -> np.ndarray:
    """The rows, with those longer than `limit` times the median length shortened to it."""
    lengths = np.linalg.norm(rows, axis=1)
    longest = limit * (np.median(lengths) or lengths.max())
    return rows * np.divide(longest, lengths, out=np.ones_like(lengths), where=lengths > longest)[:, None]


def whitener(residuals: np.ndarray) -> np.ndarray:
    """A matrix that leaves the columns uncorrelated and of unit variance, and drops the empty ones.

    Correlations are shrunk by the share of them that chance would give.
    """
    rows = capped(residuals, 2.0)
    variance = np.mean(rows**2, axis=0)
    kept = variance > 2e-4 * np.quantile(variance, 0.9) + 1e-24 * variance.max()
    scaled = rows[:, kept] / np.sqrt(variance[kept])
    n, size = scaled.shape
    correlation = scaled.T @ scaled / n
    by_chance = size * (size - 1) / n
    shrinkage = min(1.0, 0.01 + by_chance / max(np.sum(correlation**2) - size, 1e-9))
    values, vectors = np.linalg.eigh((1 - shrinkage) * correlation + shrinkage * np.eye(size))
    matrix = np.zeros((len(kept), size))
    matrix[kept] = (vectors / np.sqrt(values)) @ vectors.T / np.sqrt(variance[kept])[:, None]
    return matrix


def normal_scores(values: np.ndarray) -> np.ndarray:
    """Each column's ranks as normal quantiles, so that no artefact can dominate. Ties share a score."""
    columns = np.ascontiguousarray(values.T)
    order = np.argsort(columns, axis=1)
    ordered = np.take_along_axis(columns, order, axis=1)
    quantiles = special.ndtri((np.arange(len(values)) + 0.5) / len(values))
    scores = np.empty_like(columns)
    np.put_along_axis(scores, order, quantiles, axis=1)
    for column in np.flatnonzero((ordered[:, 1:] == ordered[:, :-1]).any(axis=1)):
        level = np.unique(ordered[column], return_inverse=True)[1]
        scores[column, order[column]] = (np.bincount(level, quantiles) / np.bincount(level))[level]
    return scores.T


@lru_cache(maxsize=8)
def _bumps(n_times: int, sfreq: float) -> np.ndarray:
    """Bumps of every width and latency, and a plain shift of level, as cosine coefficients."""
    times = np.arange(n_times) / sfreq
    shapes = [np.ones(n_times)]
    for width in np.maximum(BUMP_WIDTHS, times[-1] / 70):
        shapes += [np.exp(-0.5 * ((times - peak) / width) ** 2) for peak in np.arange(0, times[-1], width)]
    return cosines(np.array(shapes))


@dataclass(frozen=True, eq=False)
class Scores:
    """One row for each epoch. Its columns fall into families, each suited to another kind of effect."""

    values: np.ndarray
    bumps: slice
    """Filters matched to one wave each."""
    smooth: slice
    """The directions in which any smooth wave is best seen, best first."""
    smooth_weights: np.ndarray
    broad: slice
    """All whitened cosines."""
    powers: slice


def scores(
    residuals: np.ndarray, n_times: int, sfreq: float, power: np.ndarray | None = None
) -> Scores | None:
    """The scores of cosine coefficients from which a null model's means were taken. None if they are flat."""
    to_white = whitener(residuals)
    if not to_white.size:
        return None
    white = residuals @ to_white
    bumps = _bumps(n_times, sfreq) @ to_white
    bumps /= np.linalg.norm(bumps, axis=1, keepdims=True).clip(np.finfo(float).tiny)
    strength, directions = np.linalg.svd(bumps, full_matrices=False)[1:]
    strength, directions = strength[:SMOOTH_DIRECTIONS] ** 2, directions[:SMOOTH_DIRECTIONS]
    parts = [white @ bumps.T, white @ directions.T, np.empty((len(white), 0)) if power is None else power]
    ends = np.cumsum([part.shape[1] for part in parts])
    return Scores(
        np.hstack([normal_scores(np.hstack(parts)), capped(white, 1.25)]),
        bumps=slice(0, ends[0]),
        smooth=slice(ends[0], ends[1]),
        smooth_weights=strength / (strength + strength[0] / 2),
        powers=slice(ends[1], ends[2]),
        broad=slice(ends[2], None),
    )
