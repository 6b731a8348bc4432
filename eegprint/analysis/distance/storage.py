"""Arrays that grow by rows, laid out for vector loops."""

import math

import numpy as np
from numpy.typing import DTypeLike

from eegprint.analysis.distance.walks import LANES

RESERVE = 1024
"""Rows set aside at first. Memory that was never written costs nothing, and a usual run never outgrows it."""
CACHE_LINE = 64


def padded(n_directions: int) -> int:
    """The length of a row of whole vectors, after which the next row is aligned too."""
    return -(-n_directions // LANES) * LANES


def aligned(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """An empty array that starts on a cache line. Loads that straddle two make an update a tenth slower."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)


def with_room(array: np.ndarray, used: int, needed: int, axis: int = 0) -> np.ndarray:
    """The array if it has `needed` rows, or else a longer one that starts with its `used` rows."""
    if needed <= array.shape[axis]:
        return array
    longer = aligned((*array.shape[:axis], 2 * needed, *array.shape[axis + 1 :]), array.dtype)
    kept = (slice(None),) * axis + (slice(used),)
    longer[kept] = array[kept]
    return longer
