"""A family's test statistics, and the first three moments that they have when epochs are permuted."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from eegprint.analysis.evidence.features import ratio, transposed
from eegprint.analysis.evidence.scores import Family


@dataclass(frozen=True, eq=False)
class Design:
    """Contrasts of unit length, with a row for each epoch that takes part."""

    contrasts: np.ndarray
    leverage: np.ndarray
    """Each epoch's weight in each contrast's variance."""
    usual: np.ndarray
    """Each epoch's weight in any contrast's variance, on average over the permutations."""
    lingering: np.ndarray
    """(contrasts, lags): their autocorrelation. Noise that lingers varies more along one that does too."""


def moments(family: Family, values: np.ndarray, design: Design) -> np.ndarray:
    """Shaped (3, contrasts, units, tests), from the family's centred `values`, which are overwritten.

    It holds each sum of squared z-scores less its null mean, and the sums of the second and third powers of
    its null's eigenvalues. An epoch's product with itself is left out, so no single one can make a finding.
    """
    by_unit, usual = values.swapaxes(0, 1), design.usual.astype(np.float32)[:, None]
    differences = _weighted_sums(design.contrasts, values)
    values *= np.sqrt(usual)[..., None]
    covariance = transposed(by_unit) @ by_unit
    variance = np.diagonal(covariance, axis1=1, axis2=2)[:, None]
    inflation = 1 + 2 * design.lingering @ family.memory
    weights = family.weights * ratio(variance > 1e-6, variance)
    first, second, third = _traces(by_unit, covariance, weights)

    np.square(values, out=values)
    own = _weighted_sums(ratio(design.leverage, usual), values)
    excess = (differences**2 / inflation.clip(1) - own) @ transposed(weights)
    lengths = by_unit @ transposed(weights)
    per_epoch = ratio(np.einsum("unw,unw->uw", lengths, lengths), first**2)
    third += first * per_epoch * (2 * first**2 * per_epoch - 3 * second)
    second = (second - first**2 * per_epoch).clip(0)
    third = np.maximum(third, ratio(second**2, first))
    pairs = ((1 - np.sum(design.contrasts**4, axis=0)) / (1 - np.sum(usual**2)).clip(0.5))[:, None]
    size = ratio(own @ transposed(weights), first[:, None])
    of_sums = [excess, second[:, None] * pairs * size**2, third[:, None] * pairs * size**3]

    directions = transposed(family.directions)
    spread = np.einsum("uij,uij->uj", covariance @ directions, directions)[:, None]
    size = ratio(own.sum(axis=2, keepdims=True), variance.sum(axis=2, keepdims=True))
    spread = spread * size * (inflation @ directions**2).clip(1)
    alive = spread > 1e-6
    of_directions = [ratio((differences @ directions) ** 2 * alive, spread) - alive, alive, alive]
    return np.concatenate([of_sums, of_directions], axis=-1, dtype=float).swapaxes(1, 2)


def tail(excess: np.ndarray, second: np.ndarray, third: np.ndarray) -> np.ndarray:
    """Pearson's chi-square with the first three moments of a weighted sum of squared normals."""
    alive = (third > 1e-9) & (second > 1e-6)
    freedom = np.where(alive, ratio(second**3, third**2), 1)
    statistic = ((freedom + excess * ratio(second, third)) * alive).clip(0)
    # Most tests have one degree of freedom, whose tail is much quicker to find.
    p_values, others = special.erfc(np.sqrt(statistic / 2)), freedom != 1
    p_values[others] = special.chdtrc(freedom[others], statistic[others])
    return p_values.clip(1e-250)


def _weighted_sums(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(units, sums, columns), from (epochs, sums) and (epochs, units, columns)."""
    return np.tensordot(weights.T.astype(np.float32), values, 1).swapaxes(0, 1)


def _traces(
    rows: np.ndarray, covariance: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Of the first three powers of each unit's covariance, under each row of its weights."""
    roots = np.sqrt(weights)[:, :, None]
    if rows.shape[1] < rows.shape[2]:  # the products between the rows are fewer, and have the same traces
        weighted = rows[:, None] * roots
        scaled = weighted @ transposed(weighted)
    else:
        scaled = covariance[:, None] * roots
        scaled *= transposed(roots)
    squared = scaled @ transposed(scaled)  # it is symmetric, and BLAS does half the work if it is told so
    first, second = (np.trace(power, axis1=2, axis2=3) for power in (scaled, squared))
    return first, second, np.einsum("uwij,uwij->uw", squared, scaled)
