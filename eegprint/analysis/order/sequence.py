"""The sequence of symbols or clusters that a labelling of the strings gives, and its memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from threading import Lock

import numpy as np

from eegprint.analysis.entropy.weighting import ContextWeighting, fit_tree
from eegprint.analysis.order.smc import height, smc
from eegprint.core.records import LONGEST_HISTORY

WEIGHTING_DEPTH = 4
"""Chosen: one more than the deepest published tree."""
KEPT = 256
"""Partitions whose memories are kept."""


@dataclass(frozen=True)
class Memory:
    order: int | None = None
    map_order: int | None = None
    bits_per_symbol: float | None = None


class StimulusRate:
    """The entropy rate of the stimuli, kept up to date as `histories` grows."""

    def __init__(self, histories: Sequence[str]) -> None:
        self._histories = histories
        self._letters, self._seen = "", 0
        self._weighting = ContextWeighting(1, WEIGHTING_DEPTH)

    def bits_per_symbol(self) -> float | None:
        if new := {history[-1:] for history in self._histories[self._seen :]} - {"", *self._letters}:
            self._letters, self._seen = "".join(sorted({*self._letters, *new})), 0
            self._weighting = ContextWeighting(len(self._letters), WEIGHTING_DEPTH)
        for place in range(self._seen, len(self._histories)):
            if not _goes_on(self._histories, place):
                self._weighting.restart()
            self._weighting.extend(map(self._letters.index, self._histories[place][-1:]))
        self._seen = len(self._histories)
        return self._weighting.bits_per_symbol


class Memories:
    """The memory of each partition of one condition's strings. Channels that agree share the work.

    It follows all stimuli, with or without an epoch. A break or an unlabelled string ends a run.
    """

    def __init__(self, histories: Sequence[str], depth: int, seed: int) -> None:
        self._histories, self._depth, self._seed = histories, depth, seed
        self._numbers: dict[str, int] = {}
        self._strings, self._goes_on = np.empty(0, int), np.empty(0, bool)
        """For each stimulus, the number of its string, and whether it follows the one before unbroken."""
        self._lock = Lock()
        self._memory = lru_cache(KEPT)(self._find)

    def of(self, labels: Mapping[str, int], downward: bool) -> Memory:
        with self._lock:
            if places := range(len(self._strings), len(self._histories)):
                self._take(places)
        return self._memory(tuple(labels.items()), downward)

    def _take(self, places: range) -> None:
        strings = (self._histories[place][-self._depth :] for place in places)
        numbers = [self._numbers.setdefault(string, len(self._numbers)) for string in strings]
        self._strings = np.append(self._strings, numbers)
        self._goes_on = np.append(self._goes_on, [_goes_on(self._histories, place) for place in places])
        self._memory.cache_clear()

    def _find(self, pairs: tuple[tuple[str, int], ...], downward: bool) -> Memory:
        labels = dict(pairs)
        sequence = np.array([labels.get(string, -1) for string in self._numbers])[self._strings]
        labelled = sequence >= 0
        starts = ~(self._goes_on & np.append(False, labelled[:-1]))
        codes, breaks = sequence[labelled].astype(np.uint8), np.flatnonzero(starts[labelled])[1:]
        runs = np.split(codes, breaks)
        order = height(smc(runs, self._seed, downward))
        if max(map(len, runs)) <= WEIGHTING_DEPTH:
            return Memory(order)
        fit = fit_tree(codes, max(labels.values()) + 1, WEIGHTING_DEPTH, breaks=breaks.tolist())
        return Memory(order, height(fit.leaves), fit.bits_per_symbol)


def _goes_on(histories: Sequence[str], place: int) -> bool:
    """Whether this stimulus follows the one before with no break."""
    history, previous = histories[place], histories[place - 1] if place else ""
    return len(history) > 1 and history[:-1] == previous[-(LONGEST_HISTORY - 1) :]
