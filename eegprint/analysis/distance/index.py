"""What one channel keeps of its epochs so that a new one is quick to take in."""

import numpy as np

from eegprint.analysis.distance import ranks as kernels
from eegprint.analysis.distance.paths import Paths
from eegprint.analysis.distance.storage import RESERVE, aligned, padded, with_room

BLOCK = 32
"""Rows of keys that a group is given at a time."""
_GAUGE_EPOCHS = 32
_CLASH_LIMIT = 1.5e-4
"""The share of keys that may equal a new one by chance. A fitting gauge gives about 2e-5."""


class Index:
    """The paths of all pairs of groups, and the keys that rank a new epoch among the rest.

    A key is a projection in 16 bits, since reading them all is most of an update. Where two are equal,
    the exact projection is computed again from the epoch.
    """

    def __init__(self, directions: np.ndarray, epochs: np.ndarray, groups: np.ndarray) -> None:
        """Sorts everything, and fits the keys to the latest epochs. Directions are (times, M)."""
        n_directions = directions.shape[1]
        self.is_stale = False
        """The keys no longer fit the epochs. Results stay exact, but a new index would be quicker."""
        self._directions, self._gauged_at = directions, len(epochs)
        self._free_rows: dict[int, list[int]] = {}
        self._rows_taken = 0
        self._rows = np.array([self._take_row(group) for group in groups.tolist()], np.int64)
        self._keys = aligned((self._rows_taken + RESERVE + RESERVE // 2, padded(n_directions)), np.int16)
        self._gauge = np.empty((2, n_directions))
        self._paths = Paths(n_directions, groups)
        for batch, projections in kernels.in_batches(directions, epochs):
            self._gauge[:, batch] = gauge = _gauge(projections[-_GAUGE_EPOCHS:])
            keys = np.empty(projections.shape, np.int16)
            kernels.write_keys(projections, gauge, keys)
            self._keys[self._rows, batch] = keys
            self._paths.write(batch.start, projections.T.copy())

    def insert_last(self, epochs: np.ndarray, groups: np.ndarray, sums: np.ndarray) -> None:
        """Takes the last of the epochs, and renews its group's `sums` of heights."""
        size, group, taken = len(epochs), int(groups[-1]), self._rows_taken
        self._rows = with_room(self._rows, size - 1, size)
        self._rows[size - 1] = self._take_row(group)
        self._keys = with_room(self._keys, taken, self._rows_taken)
        n_directions = self._directions.shape[1]
        ranks = np.zeros((2, len(sums), n_directions), np.uint16 if size <= 2**16 else np.uint32)
        tied, clashes = kernels.rank_newest(
            self._directions, epochs, groups, self._gauge, self._keys, self._rows, ranks
        )
        if tied:
            self._paths.allow_ties()
        self._paths.insert(group, ranks, sums)
        clashes_often = clashes > 8 + _CLASH_LIMIT * size * n_directions
        self.is_stale = size == _GAUGE_EPOCHS or (clashes_often and size > 1.25 * self._gauged_at)

    def _take_row(self, group: int) -> int:
        """A row of keys, from a block of the group's own that is dealt out in a few unbroken streams.

        A group's keys are read in order of arrival, and the processor fetches streams well ahead.
        """
        if not self._free_rows.get(group):
            block = self._rows_taken + np.arange(BLOCK).reshape(kernels.STREAMS, -1)
            self._free_rows[group] = block.T.ravel().tolist()
            self._rows_taken += BLOCK
        return self._free_rows[group].pop(0)


def _gauge(projections: np.ndarray) -> np.ndarray:
    """Each direction's median and half of its interquartile range, which is never 0."""
    low, centre, high = np.sort(projections, axis=0)[np.array([1, 2, 3]) * len(projections) // 4]
    return np.array([centre, np.maximum((high - low) / 2, np.finfo(float).tiny)])
