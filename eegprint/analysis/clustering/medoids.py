"""k-medoids on a matrix of distances, whose entries off the diagonal may be negative."""

import math

import numpy as np
from numba import njit

from eegprint.core.errors import InputError

_EXHAUSTIVE_UP_TO = 200_000
"""Sets of medoids. This covers every k for up to 20 strings."""
_SWAP_WORK = 1_000_000
"""Operations in a round of swaps, over all starts. Up to 31 strings, every string is a start."""


def best_medoids(distances: np.ndarray, k: int) -> np.ndarray:
    """The cluster of each string under the k medoids with the least total distance to their members.

    Every set is tried where that is cheap, and a search by swaps is used beyond. Clusters are numbered
    by their first member.
    """
    costs = _costs(distances, k)
    search = _try_all if math.comb(len(costs), k) <= _EXHAUSTIVE_UP_TO else _try_swaps
    return _clusters(costs, search(costs, int(k)))


def iterate_medoids(distances: np.ndarray, k: int, seed: int) -> np.ndarray:
    """The paper's search: from random medoids, assign and recentre in turn. It often stops short."""
    costs = _costs(distances, k)
    medoids = np.sort(np.random.default_rng(seed).choice(len(costs), k, replace=False))
    visited = set()
    while tuple(medoids) not in visited:
        visited.add(tuple(medoids))
        nearest = costs[medoids].argmin(axis=0)
        clusters = (np.flatnonzero(nearest == cluster) for cluster in range(k))
        medoids = np.sort([each[costs[np.ix_(each, each)].sum(axis=1).argmin()] for each in clusters])
    return _clusters(costs, medoids)


def by_first_member(labels: np.ndarray) -> np.ndarray:
    """The same partition, with its clusters numbered from 0 in order of appearance."""
    numbers: dict[int, int] = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels.tolist()], dtype=np.int64)


def _costs(distances: np.ndarray, k: int) -> np.ndarray:
    """The distances with a diagonal below them all: each medoid is its own nearest, at a fixed cost."""
    costs = np.array(distances, dtype=np.float64, order="C")
    if costs.ndim != 2 or len(costs) != costs.shape[1] or not np.isfinite(costs).all():
        raise InputError("Give a square matrix of finite distances.")
    if not 1 <= k <= len(costs):
        raise InputError(f"There are {len(costs)} strings, so choose k from 1 to {len(costs)}, not {k}.")
    np.fill_diagonal(costs, -2 * np.abs(costs).max() or -1)
    return costs


def _clusters(costs: np.ndarray, medoids: np.ndarray) -> np.ndarray:
    return by_first_member(costs[np.sort(medoids)].argmin(axis=0))


@njit(nogil=True, cache=True)
def _join(nearest: np.ndarray, medoid: np.ndarray, out: np.ndarray) -> float:
    """Each string's cost, and the total, once a medoid with this row of costs is added."""
    total = 0.0
    for n in range(len(out)):
        out[n] = min(nearest[n], medoid[n])
        total += out[n]
    return total


@njit(nogil=True, cache=True)
def _try_all(costs: np.ndarray, k: int) -> np.ndarray:
    """Goes through the sets in dictionary order; those that start alike share their work."""
    nearest = np.full((k + 1, len(costs)), np.inf)
    medoids, best, least, slot = np.arange(k), np.arange(k), np.inf, 0
    while slot >= 0:
        total = _join(nearest[slot], costs[medoids[slot]], nearest[slot + 1])
        if slot < k - 1:
            slot += 1
            medoids[slot] = medoids[slot - 1] + 1
            continue
        if total < least:
            best, least = medoids.copy(), total
        while slot >= 0 and medoids[slot] == len(costs) - k + slot:
            slot -= 1
        medoids[slot] += 1
    return best


@njit(nogil=True, cache=True)
def _try_swaps(costs: np.ndarray, k: int) -> np.ndarray:
    """PAM (Kaufman and Rousseeuw) from several first medoids: add greedily, then swap while that helps."""
    best, least = np.arange(k), np.inf
    starts = max(1, _SWAP_WORK // (k * len(costs) ** 2))
    for first in range(0, len(costs), -(-len(costs) // starts)):
        medoids = np.full(k, first)
        for slot in range(1, k):
            _refill(costs, medoids[: slot + 1], slot)
        before, total = np.inf, np.finfo(np.float64).max
        while total < before:
            before = total
            for slot in range(k):
                total = _refill(costs, medoids, slot)
        if total < least:
            best, least = medoids, total
    return best


@njit(nogil=True, cache=True)
def _refill(costs: np.ndarray, medoids: np.ndarray, slot: int) -> float:
    """Puts in `slot` the best medoid given the others, and returns the total cost."""
    nearest, scratch = np.full(len(costs), np.inf), np.empty(len(costs))
    for other in range(len(medoids)):
        if other != slot:
            _join(nearest, costs[medoids[other]], nearest)
    least = np.inf
    for candidate in range(len(costs)):
        total = _join(nearest, costs[candidate], scratch)
        if total < least:
            medoids[slot], least = candidate, total
    return least
