"""Compiled loops that project an epoch and rank it among the earlier ones.

Directions are the last axis of every array, so each innermost loop runs in vector lanes.
"""

import math
from collections.abc import Iterator

import numpy as np
from numba import njit

STREAMS = 4
"""Epochs whose keys are read side by side."""
_LARGEST_KEY = 32766
_BATCH = 128
"""Directions projected at a time, so that sorting them works in the cache."""
_SWEEP_GAIN = 32
"""About how much cheaper a direction is in one sweep over all than on its own."""

kernel = njit(nogil=True, cache=True)


def in_batches(directions: np.ndarray, epochs: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """Some of the directions at a time, with the projections on them, shaped (epochs, directions)."""
    for start in range(0, directions.shape[1], _BATCH):
        batch = slice(start, min(start + _BATCH, directions.shape[1]))
        yield batch, project_all(directions[:, batch].copy(), epochs)


@kernel
def project(directions: np.ndarray, epoch: np.ndarray, start: int, out: np.ndarray) -> None:
    """Projects on the directions from `start` on, as many as `out` holds. Directions are (times, M).

    Unlike BLAS, this adds in one fixed order, so equal epochs tie exactly however they were loaded.
    """
    stop, fours = start + len(out), len(epoch) // 4 * 4
    out[:] = 0
    for t in range(0, fours, 4):
        a, b = directions[t, start:stop], directions[t + 1, start:stop]
        c, d = directions[t + 2, start:stop], directions[t + 3, start:stop]
        ya, yb, yc, yd = epoch[t], epoch[t + 1], epoch[t + 2], epoch[t + 3]
        for m in range(len(out)):
            out[m] += (a[m] * ya + b[m] * yb) + (c[m] * yc + d[m] * yd)
    for t in range(fours, len(epoch)):
        a, ya = directions[t, start:stop], epoch[t]
        for m in range(len(out)):
            out[m] += a[m] * ya


@kernel
def project_all(directions: np.ndarray, epochs: np.ndarray) -> np.ndarray:
    """Projections shaped (epochs, M)."""
    out = np.empty((len(epochs), directions.shape[1]))
    for n in range(len(epochs)):
        project(directions, epochs[n], 0, out[n])
    return out


@kernel
def write_keys(projections: np.ndarray, gauge: np.ndarray, keys: np.ndarray) -> None:
    """Squeezes projections, (epochs, M), into 16 bits around the centres and spreads in `gauge`.

    Each step keeps order under rounding. So a poor gauge makes more keys equal, but none wrong.
    """
    centre, spread = gauge[0], gauge[1]
    for n in range(len(projections)):
        projection, key = projections[n], keys[n]
        for m in range(len(projection)):
            offset = projection[m] - centre[m]
            size = _LARGEST_KEY * (1 - spread[m] / (spread[m] + abs(offset)))
            key[m] = np.int32(math.copysign(size, offset))


@kernel
def rank_newest(
    directions: np.ndarray,
    epochs: np.ndarray,
    groups: np.ndarray,
    gauge: np.ndarray,
    keys: np.ndarray,
    rows: np.ndarray,
    ranks: np.ndarray,
) -> tuple[bool, int]:
    """Counts each group's projections equal to (`ranks[0]`) and below (`ranks[1]`) the last epoch's.

    The keys of epoch n are `keys[rows[n]]`, and the last epoch's are written here. Returns whether it ties
    with an epoch of another group, and the number of keys that were equal though their projections were not.
    """
    newest, tied, clashes = len(epochs) - 1, False, 0
    exact, key = project_all(directions, epochs[newest:]), keys[rows[newest], : directions.shape[1]]
    write_keys(exact, gauge, keys[rows[newest] :])
    members, above_all = np.empty(newest, np.int64), np.full(len(key), _LARGEST_KEY + 1, np.int16)
    for turn in range(ranks.shape[1]):
        # There and back again, so that a pass starts with the keys that are still in the cache.
        group = turn if newest % 2 else ranks.shape[1] - 1 - turn
        equal, below, size = ranks[0, group], ranks[1, group], 0
        for n in range(newest):
            members[size] = n
            size += groups[n] == group
        for first in range(0, size, STREAMS):
            a = keys[rows[members[first]]]
            b = keys[rows[members[first + 1]]] if first + 1 < size else above_all
            c = keys[rows[members[first + 2]]] if first + 2 < size else above_all
            d = keys[rows[members[first + 3]]] if first + 3 < size else above_all
            if not _count_below(a, b, c, d, key, below):
                continue
            for n in members[first : min(first + STREAMS, size)]:
                if _all_equal(epochs[n], epochs[newest]):
                    ties = len(key)
                    for m in range(len(key)):
                        equal[m] += 1
                else:
                    ties, false = _recheck(directions, epochs[n], keys[rows[n]], key, exact[0], equal, below)
                    clashes += false
                tied |= ties > 0 and group != groups[newest]
    return tied, clashes


@kernel
def _count_below(
    a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray, key: np.ndarray, below: np.ndarray
) -> bool:
    """Counts the keys of four epochs that are below `key`, and returns whether any is equal to it."""
    any_equal = False
    for m in range(len(key)):
        w, x, y, z, new = a[m], b[m], c[m], d[m], key[m]
        below[m] += (w < new) + (x < new) + (y < new) + (z < new)
        any_equal |= (w == new) | (x == new) | (y == new) | (z == new)
    return any_equal


@kernel
def _recheck(
    directions: np.ndarray,
    epoch: np.ndarray,
    other: np.ndarray,
    key: np.ndarray,
    exact: np.ndarray,
    equal: np.ndarray,
    below: np.ndarray,
) -> tuple[int, int]:
    """Settles equal keys by projecting the older epoch again. Returns how many were true and false ties."""
    count = _count_equal(key, other)
    if count == 0:
        return 0, 0
    sweep = count * _SWEEP_GAIN > len(key)
    again, ties, stop = np.empty(len(key) if sweep else 1), 0, 0
    for _ in range(1 if sweep else count):
        start = 0 if sweep else stop + _first_equal(key[stop:], other[stop:])
        stop = start + len(again)
        project(directions, epoch, start, again)
        for m in range(start, stop):
            if other[m] == key[m]:
                below[m] += again[m - start] < exact[m]
                equal[m] += again[m - start] == exact[m]
                ties += again[m - start] == exact[m]
    return ties, count - ties


@kernel
def _count_equal(a: np.ndarray, b: np.ndarray) -> int:
    count = np.int32(0)
    for n in range(len(a)):
        count = np.int32(count + (a[n] == b[n]))
    return int(count)


@kernel
def _first_equal(a: np.ndarray, b: np.ndarray) -> int:
    """A loop without an early exit, since that runs in vector lanes."""
    first = last = np.int32(len(a))
    for n in range(len(a)):
        first = min(first, np.int32(n) if a[n] == b[n] else last)
    return int(first)


@kernel
def _all_equal(a: np.ndarray, b: np.ndarray) -> bool:
    n = 0
    while n < len(a) and a[n] == b[n]:
        n += 1
    return n == len(a)
