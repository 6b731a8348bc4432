"""The merged order of each pair of groups, at one bit a point.

Sort the projections of groups u > v together, and step up by n_v at each point of u (a one) and down by
n_u at each point of v (a zero). This *path* traces n_u n_v (F_u - F_v), so its farthest point from zero
gives the KS statistic, in whole numbers. A new point inserts one bit in each path of its group.

Tied values must count together. If v goes first within a tie, the path dips there and its top is still
right; if u goes first, its bottom is. So once two groups tie, both orders are kept, as two *planes*.
"""

import numpy as np

from eegprint.analysis.distance import walks as kernels
from eegprint.analysis.distance.storage import RESERVE, aligned, padded, with_room
from eegprint.analysis.distance.walks import END, WORD
from eegprint.core.settings import MAX_STRINGS


def rows_needed(n_points: int, n_groups: int) -> int:
    return n_points * max(n_groups - 1, 0) // WORD + n_groups * (n_groups - 1) // 2


class Paths:
    """A path is a chain of rows of `words`, from `heads[u, v]` along `links`, so it grows without moving."""

    def __init__(self, n_directions: int, groups: np.ndarray) -> None:
        """Makes room for points of these groups. `write` then fills in every direction."""
        self.counts = np.bincount(groups)
        sizes = np.tril(-(-np.add.outer(self.counts, self.counts) // WORD), -1)
        ends = sizes.cumsum().reshape(sizes.shape)
        self._groups = groups
        self._used = int(sizes.sum())
        self._heads = np.full((max(MAX_STRINGS, len(sizes)),) * 2, END, np.int32)
        self._heads[: len(sizes), : len(sizes)] = np.where(sizes, ends - sizes, END)
        self._words = aligned((1, self._used + RESERVE, padded(n_directions)), np.uint16)
        self._links = np.arange(1, self._used + RESERVE + 1, dtype=np.int32)
        self._links[ends[sizes > 0] - 1] = END

    def write(self, start: int, projections: np.ndarray) -> None:
        """Takes the projections, shaped (directions, points), of the directions from `start` on."""
        orders = [np.argsort(projections, axis=1)]
        if kernels.groups_tie(projections, orders[0], self._groups):
            self.allow_ties()
            groups = np.broadcast_to(self._groups, projections.shape)
            orders = [np.lexsort((groups, projections)), np.lexsort((-groups, projections))]
        planes = [kernels.write_paths(order, self._groups, self._heads, self._used).T for order in orders]
        self._words[:, : self._used, start : start + len(projections)] = planes

    def allow_ties(self) -> None:
        if len(self._words) == 1:
            both = aligned((2, *self._words.shape[1:]), np.uint16)
            both[:, : self._used] = self._words[:, : self._used]
            self._words = both

    def insert(self, group: int, ranks: np.ndarray, sums: np.ndarray) -> None:
        """Adds a point with the `ranks` of `rank_newest`, and renews its group's `sums` of heights."""
        if group == len(self.counts):
            self.counts = np.append(self.counts, 0)
        self.counts[group] += 1
        needed = rows_needed(int(self.counts.sum()), len(self.counts))
        self._words = with_room(self._words, self._used, needed, axis=1)
        self._links = with_room(self._links, self._used, needed)
        self._used = kernels.insert_point(
            self._words, self._heads, self._links, self._used, self.counts, group, ranks, sums
        )
