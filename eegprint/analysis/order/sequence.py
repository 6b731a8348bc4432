"""The sequence of symbols or clusters that a labelling of the strings gives, and its memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from eegprint.analysis.entropy import ContextWeighting
from eegprint.analysis.order.smc import height, smc
from eegprint.core.records import LONGEST_HISTORY

WEIGHTING_DEPTH = 4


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
