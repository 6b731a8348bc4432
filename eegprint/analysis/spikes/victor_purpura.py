"""The Victor-Purpura distance: the least cost of turning one train of events into another."""

from collections.abc import Iterable
from itertools import pairwise

import numba
import numpy as np
from numpy.typing import ArrayLike

from eegprint.core.errors import InputError

LANES = 16
MOST_DISTANCES = 200_000_000
MOST_STEPS = 1e11
"""Pairs of events times values of q: a few minutes of work."""


def victor_purpura(trains: Iterable[ArrayLike], q: ArrayLike) -> np.ndarray:
    """The matrix of distances between trains of times in seconds, or a stack of them if `q` is a list.

    Parameters
    ----------
    trains : list of arrays
        The times of each train's events. Trains may be empty or unsorted.
    q : float or list of float
        The cost of moving an event by a second, in Hz. Adding or removing one costs 1. At infinite `q`,
        events that coincide still cost nothing.
    """
    times, bounds = _end_to_end(trains)
    try:
        costs = np.asarray(q, dtype=float)
    except (TypeError, ValueError):
        costs = np.array(np.nan)
    if costs.ndim > 1 or not (costs >= 0).all():
        raise InputError("q must be a number from 0 to infinity, in Hz, or a list of such numbers.")
    lengths = np.diff(bounds)
    steps = (len(times) ** 2 - int(lengths @ lengths)) / 2 * costs.size
    if costs.size * len(lengths) ** 2 > MOST_DISTANCES or steps > MOST_STEPS:
        raise InputError(
            f"{len(lengths):,} trains with {len(times):,} events are too many to compare at {costs.size} "
            "values of q. Use fewer or shorter trains."
        )
    for start, stop in pairwise(bounds.tolist()):
        times[start:stop].sort()
    # The largest finite cost acts as infinity does, except that its product with 0 is 0.
    finite = np.minimum(costs.ravel(), np.finfo(float).max)
    distances = _all_pairs(times, bounds, lengths.argsort(), finite)
    return distances if costs.ndim else distances[0]


def as_trains(trains: Iterable[ArrayLike]) -> list[np.ndarray]:
    """Checked and sorted copies."""
    times, bounds = _end_to_end(trains)
    return [np.sort(times[start:stop]) for start, stop in pairwise(bounds)]


def _end_to_end(trains: Iterable[ArrayLike]) -> tuple[np.ndarray, np.ndarray]:
    """A copy of all the times, and the bounds of each train in it."""
    try:
        arrays = [np.asarray(train, dtype=float) for train in trains]
        times = np.concatenate([np.empty(0), *arrays])
    except (TypeError, ValueError):
        raise InputError(
            "Give a list of trains, each a list of times in seconds, such as [[0.5, 2.1], []]."
        ) from None
    bounds = np.cumsum([0, *map(len, arrays)], dtype=np.int64)
    if not (finite := np.isfinite(times)).all():
        number = bounds.searchsorted(finite.argmin(), side="right")
        raise InputError(f"Train {number} holds a time that is missing or infinite. Remove it.")
    return times, bounds


@numba.njit(nogil=True, cache=True)
def _all_pairs(times: np.ndarray, bounds: np.ndarray, order: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Each train meets `LANES` shorter ones at once, as vectors. `order` has the shortest train first."""
    distances = np.zeros((len(costs), len(order), len(order)))
    lengths = bounds[1:] - bounds[:-1]
    for first in range(0, len(order) - 1, LANES):
        group = order[first : min(first + LANES, len(order) - 1)]
        others = np.zeros((lengths[group[-1]], len(group)))
        for lane, b in enumerate(group):
            others[: lengths[b], lane] = times[bounds[b] : bounds[b + 1]]
        above, row = np.empty((len(others) + 1, len(group))), np.empty((len(others) + 1, len(group)))
        for place in range(first + 1, len(order)):
            a, lanes = order[place], min(len(group), place - first)
            train, width = times[bounds[a] : bounds[a + 1]], lengths[group[lanes - 1]]
            for k, cost in enumerate(costs):
                last = _last_row(train, others, width, cost, above, row)
                for lane in range(lanes):
                    b = group[lane]
                    distances[k, a, b] = distances[k, b, a] = last[lengths[b], lane]
    return distances


@numba.njit(nogil=True, cache=True)
def _last_row(
    train: np.ndarray, others: np.ndarray, width: int, cost: float, above: np.ndarray, row: np.ndarray
) -> np.ndarray:
    """The edit table, a row at a time. A cell never depends on the padding to its right."""
    for j in range(width + 1):
        row[j] = j
    for i, time in enumerate(train):
        above, row = row, above
        row[0] = i + 1
        for j in range(width):
            for lane in range(others.shape[1]):
                added_or_removed = min(above[j + 1, lane], row[j, lane]) + 1
                moved = above[j, lane] + cost * abs(time - others[j, lane])
                row[j + 1, lane] = min(added_or_removed, moved)
    return row
