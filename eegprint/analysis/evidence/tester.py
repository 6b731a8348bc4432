"""Tests of whether groups of epochs differ in their scores.

The null distribution is that of permuting epochs within strata. Its mean and variance are exact, and its tail
is the normal one, which sums of normal scores do not exceed by much. So there are no random permutations,
and a p-value can be as small as the correction for a whole cap and many looks requires.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from eegprint.analysis.evidence.features import Scores, centred, group_means

LAGS = np.arange(1, 7)
FAMILY_SHARES = {"bumps": 0.45, "smooth": 0.35, "broad": 0.1, "powers": 0.1}


@dataclass(frozen=True, eq=False)
class Contrast:
    """How some groups differ, along each score and each of their independent contrasts."""

    z: np.ndarray
    """(contrasts, scores); standard normal under the null."""
    smooth_moments: np.ndarray
    broad_moments: np.ndarray
    """The sums of the first three powers of the null's eigenvalues, for the family's sum of squares."""


class Tester:
    def __init__(self, scores: Scores, strings: np.ndarray) -> None:
        """`strings` numbers each epoch's string, so that what remains after their means counts as noise."""
        self.scores = scores
        self._memory = (
            _autocorrelation(centred(scores.values, strings)) * (1 - LAGS / (LAGS[-1] + 1))[:, None]
        )

    def within(self, rows: np.ndarray, groups: np.ndarray, strata: np.ndarray) -> Contrast | None:
        """Compares the groups of these rows, permuted within strata. None if no stratum holds two groups."""
        strata = np.unique(strata, return_inverse=True)[1]
        design = orthonormal(centred((groups[:, None] == np.unique(groups)).astype(float), strata))
        if not design.size:
            return None
        values = centred(self.scores.values[rows], strata)
        sizes = np.bincount(strata)
        weights = (group_means(design**2, strata) * (sizes / np.maximum(sizes - 1, 1))[:, None])[strata]
        return self.along(rows, design, values, weights)

    def along(
        self, rows: np.ndarray, design: np.ndarray, values: np.ndarray, weights: np.ndarray
    ) -> Contrast:
        """Standardises `design.T @ values`, whose variance is `weights.T @ values**2`."""
        in_time = np.zeros((len(self.scores.values), design.shape[1]))
        in_time[rows] = design
        # Noise that lingers from beat to beat varies more along a contrast that lingers too.
        inflation = np.maximum(1, 1 + 2 * _autocorrelation(in_time).T @ self._memory)
        variance = weights.T @ values**2 * inflation
        z = np.divide(
            design.T @ values, np.sqrt(variance), out=np.zeros_like(variance), where=variance > 1e-12
        )
        weighted = values * np.sqrt(weights.sum(axis=1, keepdims=True))
        return Contrast(
            z,
            len(z) * _moments(weighted[:, self.scores.smooth], self.scores.smooth_weights),
            len(z) * _moments(weighted[:, self.scores.broad], 1.0),
        )

    def p_value(self, contrasts: Sequence[Contrast]) -> float:
        """For all these contrasts together, and all families of scores."""
        if not contrasts:
            return 1.0
        scores, squares = self.scores, np.vstack([contrast.z for contrast in contrasts]) ** 2
        sums = squares.sum(axis=0)
        smooth, broad = (
            np.sum([contrast.smooth_moments for contrast in contrasts], axis=0),
            np.sum([contrast.broad_moments for contrast in contrasts], axis=0),
        )
        families = {
            "bumps": combined(special.chdtrc(len(squares), sums[scores.bumps])),
            "smooth": _tail(sums[scores.smooth] @ scores.smooth_weights, smooth),
            "broad": _tail(sums[scores.broad].sum(), broad),
            "powers": combined(special.chdtrc(len(squares), sums[scores.powers])),
        }
        return combined(list(families.values()), [FAMILY_SHARES[name] for name in families])

    def effect(self, contrasts: Sequence[Contrast]) -> float:
        """The root of the shares of variance that the contrasts explain beyond chance, over directions."""
        excess = sum(
            (one.z[:, part] ** 2 - 1).sum()
            for one in contrasts
            for part in (self.scores.smooth, self.scores.powers)
        )
        return float(np.sqrt(max(0, excess) / len(self.scores.values)))


def combined(p_values: Sequence[float] | np.ndarray, shares: Sequence[float] | None = None) -> float:
    """The weighted harmonic mean: itself a p-value where it is small, however the tests are correlated."""
    if not len(p_values):
        return 1.0
    return float(1 / np.average(1 / np.maximum(p_values, 1e-300), weights=shares))


def orthonormal(columns: np.ndarray) -> np.ndarray:
    """A basis of the columns' span, for columns made of counts."""
    values, vectors = np.linalg.eigh(columns.T @ columns)
    kept = values > 1e-7
    return columns @ (vectors[:, kept] / np.sqrt(values[kept]))


def _autocorrelation(columns: np.ndarray) -> np.ndarray:
    products = [np.einsum("ij,ij->j", columns[lag:], columns[:-lag]) for lag in LAGS]
    return np.array(products) / np.einsum("ij,ij->j", columns, columns).clip(1e-12)


def _moments(values: np.ndarray, weights: np.ndarray | float) -> np.ndarray:
    scaled = values * np.sqrt(weights / np.einsum("ij,ij->j", values, values).clip(1e-12))
    matrix = scaled.T @ scaled if len(scaled) > scaled.shape[1] else scaled @ scaled.T
    return np.array([np.trace(matrix), np.vdot(matrix, matrix), np.vdot(matrix @ matrix, matrix)])


def _tail(statistic: float, moments: np.ndarray) -> float:
    """Pearson's chi-square with the first three moments of a weighted sum of squared normals."""
    mean, second, third = moments
    if third < 1e-12:
        return 1.0
    freedom = second**3 / third**2
    return float(special.chdtrc(freedom, max(0.0, freedom + (statistic - mean) * second / third)))
