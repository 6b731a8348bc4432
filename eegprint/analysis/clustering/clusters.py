"""From distances between strings to clusters: how many, how stable, and how like the stimulus tree."""

from collections.abc import Callable, Collection, Sequence

import numpy as np

from eegprint.analysis.clustering.medoids import best_medoids, by_first_member
from eegprint.analysis.distance.statistics import ks_statistics
from eegprint.analysis.evidence.features import centred

KOLMOGOROV_MEAN, KOLMOGOROV_SD = 0.8687, 0.2603
RESAMPLES, RESAMPLE_DIRECTIONS = 25, 48


def null_mean(counts: np.ndarray) -> np.ndarray:
    """The mean scaled KS statistic of two samples of one law, which is lower for rare strings."""
    n, m = counts, counts[:, None]
    size = n * m / (n + m)
    # The first term in 1 / sqrt(size) is 1/6 for one sample, and 1/4 for two of equal size.
    step = 1 / 6 + np.gcd(n, m) / np.maximum(n, m) / 12
    mean = KOLMOGOROV_MEAN - step / np.sqrt(size) + 0.035 / size
    np.fill_diagonal(mean, 0)
    return mean


def null_sd(coordinates: np.ndarray, groups: np.ndarray, n_directions: int) -> float:
    """Of the mean statistic over random directions, which share the few coordinates between them."""
    residuals = centred(coordinates, groups)
    covariance = residuals.T @ residuals
    shared = np.sum(covariance**2) / np.trace(covariance) ** 2 if covariance.any() else 1.0
    return KOLMOGOROV_SD * float(np.sqrt(shared + (1 - shared) / n_directions))


def fewest_clusters(excess: np.ndarray, apart: np.ndarray) -> int:
    """The smallest k, from 2 up, whose best medoids put no two strings together that must be `apart`."""
    for k in range(2, len(excess)):
        labels = best_medoids(excess, k)
        if not apart[labels[:, None] == labels].any():
            return k
    return len(excess)


def merged(labels: np.ndarray, distances: np.ndarray, alike: np.ndarray) -> np.ndarray:
    """Joins clusters, nearest first, whose strings are all `alike`.

    To part two strings that lie close, the best medoids may need a k at which they also split a cluster.
    """
    labels = labels.copy()
    pairs = np.argwhere(alike & (labels[:, None] != labels))
    for pair in pairs[np.argsort(distances[*pairs.T], kind="stable")]:
        one, other = labels == labels[pair, None]
        if not (one | other).all() and alike[np.ix_(one, other)].all():
            labels[other] = labels[pair[0]]
    return by_first_member(labels)


def stability(
    project: Callable[[np.ndarray], np.ndarray],
    n_directions: int,
    groups: np.ndarray,
    cluster: Callable[[np.ndarray], np.ndarray],
    seed: int,
) -> np.ndarray:
    """How often each pair shares a cluster when each string's epochs, and the directions, are resampled.

    `project` gives the projections on some of the directions; `cluster` labels the strings given distances.
    """
    rng = np.random.default_rng(seed)
    order, counts = np.argsort(groups, kind="stable"), np.bincount(groups)
    ordered, starts = groups[order], np.cumsum(counts) - counts
    together = np.zeros((len(counts), len(counts)))
    for _ in range(RESAMPLES):
        epochs = order[starts[ordered] + rng.integers(counts[ordered])]
        projections = project(rng.permutation(n_directions)[:RESAMPLE_DIRECTIONS])[:, epochs]
        labels = cluster(ks_statistics(projections, ordered).mean(axis=0))
        together += labels[:, None] == labels
    return together / RESAMPLES


def contexts(strings: Sequence[str], splitting: Collection[str]) -> tuple[str, ...]:
    """The leaves of the smallest tree that splits its root and these endings."""
    nodes = {""} | {ending[cut:] for ending in splitting for cut in range(len(ending))}
    children = {string[-len(node) - 1 :] for string in strings for node in nodes if string.endswith(node)}
    return tuple(sorted(children - nodes, key=lambda context: context[::-1]))


def agreement(first: Sequence[object], second: Sequence[object]) -> float:
    """The adjusted Rand index of two labellings: 1 if they make the same groups, about 0 by chance."""
    pairs = np.triu_indices(len(first), 1)
    a, b = (np.equal.outer(np.array(labels), np.array(labels))[pairs] for labels in (first, second))
    if np.array_equal(a, b):
        return 1.0
    chance = a.mean() * b.mean()
    return float((np.mean(a & b) - chance) / ((a.mean() + b.mean()) / 2 - chance))
