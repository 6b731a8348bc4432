"""The KS statistics between groups, from all their points at once."""

from collections.abc import Sequence

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from eegprint.core.errors import InputError
from eegprint.core.settings import MAX_STRINGS

_LARGEST = 1e150
"""Products of values below this cannot overflow."""


def ks_statistics(projections: ArrayLike, groups: ArrayLike) -> np.ndarray:
    """The scaled KS statistics, shaped (M, S, S), of projections (M, n) in groups numbered 0 to S - 1.

    A group without points is at distance 0 from every other.
    """
    projections, groups = real_numbers(projections, "projections"), np.asarray(groups)
    if projections.ndim != 2 or groups.shape != projections.shape[1:]:
        raise InputError("Give projections shaped (directions, epochs) and one group for each epoch.")
    if groups.size and (groups.dtype.kind not in "iub" or groups.min() < 0 or groups.max() >= MAX_STRINGS):
        raise InputError(f"Number the groups with whole numbers from 0 to at most {MAX_STRINGS - 1}.")
    return heights(projections, groups) * scales(np.bincount(groups))


def heights(projections: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """n_u n_v sup |F_u - F_v| for each direction and pair. These are whole numbers, so sums are exact."""
    projections, groups = np.ascontiguousarray(projections, np.float64), np.array(groups, np.int64)
    leads = _leads(projections, np.argsort(projections, axis=1), groups, np.bincount(groups))
    return np.maximum(leads, leads.swapaxes(1, 2))


def scales(counts: np.ndarray) -> np.ndarray:
    """The factors that turn each pair's height into sqrt(n m / (n + m)) sup |F - G|."""
    n = np.maximum(counts, 1.0)
    return 1 / np.sqrt(n[:, None] * n * (n[:, None] + n))


def real_numbers(values: ArrayLike | Sequence[ArrayLike], name: str) -> np.ndarray:
    try:
        array = np.asarray(values).astype(np.float64, casting="same_kind", copy=False)
    except (TypeError, ValueError):
        raise InputError(f"Give the {name} as a rectangular array of real numbers.") from None
    if array.size and not (array.min() > -_LARGEST and array.max() < _LARGEST):
        raise InputError(f"The {name} hold NaN, infinite or absurdly large values. Leave those {name} out.")
    return array


@njit(nogil=True, cache=True)
def _leads(projections: np.ndarray, orders: np.ndarray, groups: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """n_u n_v sup (F_u - F_v), which is reached just after a point of u and all that tie with it."""
    leads = np.zeros((len(orders), len(counts), len(counts)), np.int64)
    seen = np.empty_like(counts)
    for m in range(len(orders)):
        values, order, lead, first_tied = projections[m], orders[m], leads[m], 0
        seen[:] = 0
        for n in range(len(order)):
            seen[groups[order[n]]] += 1
            if n + 1 < len(order) and values[order[n + 1]] == values[order[n]]:
                continue
            for tied in range(first_tied, n + 1):
                u = groups[order[tied]]
                own, size = seen[u], counts[u]
                for v in range(len(counts)):
                    lead[u, v] = max(lead[u, v], own * counts[v] - seen[v] * size)
            first_tied = n + 1
    return leads
