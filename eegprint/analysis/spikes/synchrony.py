"""Electrodes that spike together more exactly than neurons do, as interference or crosstalk makes them."""

from collections.abc import Sequence

import numpy as np
from numba import njit

TOLERANCE = 0.001
SUSPICIOUS_SHARE = 0.2
"""Chosen: an electrode is suspect if another repeats so many of its spikes, beyond chance."""
_STANDARD_ERRORS = 4
"""Chosen: an array has thousands of pairs, and a smaller excess could be noise in one of them."""


def coincident_shares(trains: Sequence[np.ndarray]) -> np.ndarray | None:
    """For each pair, the share of the row's spikes that the column repeats within 1 ms, beyond chance.

    A bursting culture has many coincidences by chance, so chance is measured 3 ms to either side. Shares
    that could be noise are 0. None means that the times are too coarse to tell.
    """
    sizes = np.array([len(train) for train in trains])
    times = np.concatenate(trains)
    order = np.argsort(times, kind="stable")
    if _on_coarse_clock(times[order]):
        return None
    near, beside = _count_pairs(times[order], np.repeat(np.arange(len(trains)), sizes)[order], len(trains))
    excess = near + near.T - (beside + beside.T) / 2
    excess[excess <= _STANDARD_ERRORS * np.sqrt(near + near.T + (beside + beside.T) / 4)] = 0
    np.fill_diagonal(excess, 0)
    return (excess / sizes[:, None]).clip(max=1)


def _on_coarse_clock(times: np.ndarray) -> bool:
    """Whether the times are rounded to more than the tolerance, which alone makes them coincide."""
    steps = np.diff(times)
    steps = steps[steps > 1e-9]
    if not len(steps) or steps.min() < 1.01 * TOLERANCE:
        return False
    ticks = steps / steps.min()
    return bool(np.median(np.abs(ticks - ticks.round())) < 0.01)


@njit(nogil=True, cache=True)
def _count_pairs(times: np.ndarray, owners: np.ndarray, n_trains: int) -> np.ndarray:
    """Pairs at lags of 0 to 1 and of 2 to 4 tolerances, by the earlier and the later spike's train."""
    counts = np.zeros((2, n_trains, n_trains))
    for first in range(len(times)):
        for second in range(first + 1, len(times)):
            lag = (times[second] - times[first]) / TOLERANCE
            if lag > 4 + 1e-6:
                break
            if lag <= 1 + 1e-6:
                counts[0, owners[first], owners[second]] += 1
            elif lag >= 2 - 1e-6:
                counts[1, owners[first], owners[second]] += 1
    return counts
