"""The sequence of symbols or clusters that a labelling of the strings gives, and its memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from threading import Lock

from eegprint.analysis.entropy import ContextWeighting
from eegprint.analysis.order.smc import height, smc
from eegprint.core.records import LONGEST_HISTORY

WEIGHTING_DEPTH = 4
"""Chosen: one more than the deepest published tree."""
KEPT = 64
"""Partitions whose sequences are kept."""


@dataclass(frozen=True)
class Memory:
    order: int | None = None
    map_order: int | None = None
    bits_per_symbol: float | None = None


class LabelSequence:
    """Follows all stimuli, with or without an epoch. A break or an unlabelled string ends a run."""

    def __init__(self, labels: Mapping[str, int]) -> None:
        self._labels, self._depth = labels, len(next(iter(labels)))
        self._weighting = ContextWeighting(max(labels.values()) + 1, WEIGHTING_DEPTH)
        self._runs: list[list[int]] = [[]]
        self._seen, self._previous = 0, ""
        self._memory: Memory | None = None

    def follow(self, histories: Sequence[str]) -> None:
        """Takes those of the histories that it has not seen yet."""
        coded = len(self._runs[-1])
        for history in histories[self._seen :]:
            label = self._labels.get(history[-self._depth :])
            joined = history[:-1] == self._previous[-(LONGEST_HISTORY - 1) :]
            if (label is None or not joined) and self._runs[-1]:
                self._weighting.extend(self._runs[-1][coded:])
                self._weighting.restart()
                self._runs.append([])
                coded = 0
            if label is not None:
                self._runs[-1].append(label)
            self._previous, self._memory = history, None
        self._weighting.extend(self._runs[-1][coded:])
        self._seen = len(histories)

    @property
    def bits_per_symbol(self) -> float | None:
        return self._weighting.bits_per_symbol

    def memory(self, seed: int, downward: bool) -> Memory:
        if self._memory is None:
            bits = self.bits_per_symbol
            map_order = None if bits is None else height(self._weighting.map_tree())
            self._memory = Memory(height(smc(self._runs, seed, downward)), map_order, bits)
        return self._memory


class Memories:
    """The memory of each partition of one condition's strings. Channels that agree share the work."""

    def __init__(self, histories: Sequence[str], seed: int) -> None:
        self._histories, self._seed, self._lock = histories, seed, Lock()
        self._sequence = lru_cache(KEPT)(lambda labels, downward: LabelSequence(dict(labels)))

    def of(self, labels: Mapping[str, int], downward: bool) -> Memory:
        with self._lock:
            sequence = self._sequence(tuple(labels.items()), downward)
            sequence.follow(self._histories)
            return sequence.memory(self._seed, downward)
