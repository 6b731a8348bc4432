"""Whether one weighted sum of the beats is larger than sums whose weights had their signs flipped."""

import numpy as np

from eegprint.analysis.evidence.moments import tail
from eegprint.analysis.learning.responses import NoiseShape

FLIPS = 999
"""Chosen: smaller p-values than so many can give are extrapolated."""
SHORTEST_STRETCH, MOST_STRETCHES = 4, 150
"""Chosen: neighbouring beats share slow noise and alpha, so whole stretches of them are flipped together."""
POWERS = np.array([0.0, 0.5, 1.0])
"""Components count as these powers of their variance. No one suits every scalp pattern and every noise."""
FLOOR = 1e-3
"""Of the mean variance. Chosen: directions that a reference or ICA emptied hold only rounding."""
SMOOTH_SHARE = 0.3
"""Chosen: of the evidence, for waves of several deflections. The rest is for single ones."""
FEWEST_LARGER = 20
"""Chosen: a count of flips that is smaller is too coarse, so the tail is continued from here."""


def flipped(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(n, FLIPS)"""
    stretch = np.arange(len(weights)) // max(SHORTEST_STRETCH, len(weights) // MOST_STRETCHES)
    signs = rng.choice([-1.0, 1.0], (stretch[-1] + 1, FLIPS)).astype(np.float32)
    return weights[:, None].astype(np.float32) * signs[stretch]


def flip_p_value(noise: NoiseShape, weights: np.ndarray) -> float:
    """`weights` is (n, 1 + flips), with the true ones first. All channels and times count as one test."""
    n = len(weights)
    values = noise.white
    units = (weights / np.linalg.norm(weights, axis=0)).astype(np.float32)
    sums = (units.T @ values.reshape(n, -1)).reshape(-1, *values.shape[1:])

    filters = np.vstack([noise.bumps, noise.smooth])
    scores = np.tensordot(filters, values, (1, 2))
    variances, axes = np.linalg.eigh((scores.transpose(0, 2, 1) @ scores).astype(float) / n)
    variances = (variances / variances.mean(axis=1, keepdims=True).clip(1e-30)).clip(0)
    # The mean of each sum over the flips sets its scale below, so only relative variances matter.
    scales = (variances + FLOOR)[:, :, None] ** (POWERS - 1)
    squares = (np.tensordot(filters, sums, (1, 2)) @ axes.astype(np.float32)) ** 2
    statistics = squares @ scales.astype(np.float32)
    eigenvalues = variances[:, :, None] * scales

    singles = len(noise.bumps)
    single = _tails(statistics[:singles], eigenvalues[:singles])
    several = _tails(
        statistics[singles:].sum(axis=0)[None], eigenvalues[singles:].reshape(1, -1, len(POWERS))
    )
    evidence = (1 - SMOOTH_SHARE) * np.mean(1 / single, axis=(0, 2))
    evidence += SMOOTH_SHARE * np.mean(1 / several, axis=(0, 2))
    return _calibrated(evidence)


def _tails(statistics: np.ndarray, eigenvalues: np.ndarray) -> np.ndarray:
    """Rough p-values of weighted sums of squared normals, by Pearson's three moments.

    `statistics` is (filters, draws, weightings), and `eigenvalues` is (filters, components, weightings).
    """
    first, second, third = (np.sum(eigenvalues**power, axis=1)[:, None].clip(1e-30) for power in (1, 2, 3))
    scaled = statistics * first / statistics.mean(axis=1, keepdims=True).clip(1e-30)
    return tail(*np.broadcast_arrays(scaled - first, second, third))


def _calibrated(evidence: np.ndarray) -> float:
    """The rank of the first among all. A mean of 1/p has a tail that falls as 1/x, which continues it."""
    larger = np.count_nonzero(evidence >= evidence[0])
    if larger >= FEWEST_LARGER:
        return larger / len(evidence)
    return float(FEWEST_LARGER / len(evidence) * np.sort(evidence)[-FEWEST_LARGER] / evidence[0])
