"""All the stimuli that one participant heard, over all conditions."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np

from eegprint.analysis.waves.contrasts import surprise_bits
from eegprint.core.records import LONGEST_HISTORY
from eegprint.core.symbols import spelled
from eegprint.core.tree import ContextTree

SHORTEST_BLOCK, LONGEST_BLOCK = 30, 150
"""Stimuli that share a gain. Chosen: enough to measure it, and about a run where runs are not marked."""


@dataclass(frozen=True, eq=False)
class HeardSequence:
    """One entry for each stimulus, in the order heard."""

    symbols: np.ndarray
    onsets: np.ndarray
    """Seconds."""
    runs: Sequence[Hashable]
    conditions: Sequence[str]
    trees: Mapping[str, ContextTree | None]
    """By condition."""
    starts: np.ndarray
    """Whether the history starts afresh here, as after a pause. A change of rule alone need not end it."""
    sounds: Mapping[str, Hashable] = field(default_factory=dict)
    """By condition, where known: anything that is equal only if the sounds are."""

    def __len__(self) -> int:
        return len(self.symbols)

    @cached_property
    def n_symbols(self) -> int:
        return max([int(self.symbols.max()) + 1, *(tree.n_symbols for tree in self.trees.values() if tree)])

    @cached_property
    def elapsed(self) -> np.ndarray:
        """How many stimuli came before each one since the history last started."""
        return _count_since(self.starts)

    @cached_property
    def histories(self) -> list[str]:
        """Each ends with its own stimulus, after as many as a tree can look back."""
        letters = spelled(self.symbols)
        reach = np.minimum(self.elapsed, LONGEST_HISTORY)
        return [letters[place - back : place + 1] for place, back in enumerate(reach.tolist())]

    @cached_property
    def surprise(self) -> np.ndarray:
        """Bits under each stimulus's own tree. NaN where the chance is unknown, and infinite at 0."""
        return self.surprise_under(self.conditions)

    def surprise_under(self, conditions: Sequence[str]) -> np.ndarray:
        """Like `surprise`, under the tree of the condition that is given for each stimulus."""
        bits, names = np.empty(len(self)), np.array(conditions)
        for name in set(conditions):
            places = np.flatnonzero(names == name)
            bits[places] = surprise_bits([self.histories[place] for place in places], self.trees.get(name))
        return bits

    @cached_property
    def rules(self) -> np.ndarray:
        """Numbers each stimulus's tree, from 0 in the order heard. Equal trees share a number."""
        distinct: list[object] = []
        numbers = {}
        for condition in dict.fromkeys(self.conditions):
            tree = self.trees.get(condition)
            rows = tree.transitions if tree else condition
            if rows not in distinct:
                distinct.append(rows)
            numbers[condition] = distinct.index(rows)
        return np.array([numbers[condition] for condition in self.conditions])

    @cached_property
    def since_change(self) -> np.ndarray:
        """How many stimuli of the present rule came before each one."""
        return _count_since(np.diff(self.rules, prepend=0) != 0)

    @cached_property
    def within_run(self) -> np.ndarray:
        """How many stimuli of its run came before each one."""
        return _count_since(np.diff(self.run_numbers, prepend=0) != 0)

    @cached_property
    def run_numbers(self) -> np.ndarray:
        """From 0. A run also ends with its condition."""
        keys = list(zip(self.runs, self.conditions, strict=True))
        return np.cumsum([0, *(first != second for first, second in pairwise(keys))])

    @cached_property
    def blocks(self) -> np.ndarray:
        """Numbers the stretches of one gain: runs, cut at pauses, joined if short, and split if long."""
        edges = [0]
        for place in np.flatnonzero((np.diff(self.run_numbers, prepend=0) > 0) | self.starts).tolist():
            if place - edges[-1] >= SHORTEST_BLOCK and len(self) - place >= SHORTEST_BLOCK:
                edges.append(place)
        sizes: list[int] = []
        for length in np.diff([*edges, len(self)]):
            sizes += map(len, np.array_split(np.arange(length), math.ceil(length / LONGEST_BLOCK)))
        return np.repeat(np.arange(len(sizes)), sizes)

    def shifted(self, values: np.ndarray, lag: int) -> np.ndarray:
        """Each stimulus gets the row of the one `lag` before it, or zeros if a break lies between."""
        source = np.arange(len(self)) - lag
        within = source.clip(0, len(self) - 1)
        stretch = np.cumsum(self.starts)
        moved = values[within]
        moved[(source != within) | (stretch[within] != stretch)] = 0
        return moved

    def endings(self, length: int) -> np.ndarray:
        """Numbers the last `length` symbols of each history, from 0."""
        return np.unique([history[-length:] for history in self.histories], return_inverse=True)[1]


def _count_since(begins: np.ndarray) -> np.ndarray:
    places = np.arange(len(begins))
    return places - np.maximum.accumulate(np.where(begins, places, 0))
