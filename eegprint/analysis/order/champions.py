"""Champion trees (Galves et al. 2012): those that maximise the penalised likelihood for some penalty.

The penalty is a constant times the number of contexts that occur. Champions are nested, so each is
described by the nodes that it splits and the one before it does not.
"""

import heapq
import itertools
import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numba import njit

Context = tuple[int, ...]
Runs = Sequence[Sequence[int] | np.ndarray]

_SHUFFLES = 20


@dataclass(eq=False)
class Node:
    """A past, oldest symbol first. The symbols that follow it are `Champions.symbols[start:stop]`."""

    context: Context
    start: int
    stop: int
    likelihood: float
    n_successors: int
    children: list["Node"] = field(default_factory=list)

    @property
    def gain(self) -> float:
        """The log-likelihood gained by splitting this node."""
        return sum(child.likelihood for child in self.children) - self.likelihood


class Champions:
    """The champions of unbroken runs of symbols, from the root (number 0) to the largest.

    Every tree is fitted to the same symbols: those with `depth` earlier ones in their run.
    """

    def __init__(self, runs: Runs, depth: int) -> None:
        joined = np.concatenate([np.asarray(run, dtype=np.int64) for run in runs])
        codes = np.unique(joined, return_inverse=True)[1]
        places = np.flatnonzero(np.concatenate([np.arange(len(run)) for run in runs]) >= depth)
        pasts = joined[places - np.arange(depth, 0, -1)[:, None]]
        self.times = np.lexsort([places, *pasts])
        """Where each of `symbols` comes among them in time."""
        self.symbols = codes[places[self.times]]
        """The fitted symbols, renumbered from 0 and sorted by their pasts."""
        self.root = _grow(pasts[:, self.times], self.symbols)
        self.steps = _steps(self.root)
        """`steps[n]` holds the nodes that are split to go from champion n to champion n + 1."""

    def leaves(self, champion: int) -> list[Node]:
        split = set(itertools.chain.from_iterable(self.steps[:champion]))

        def below(node: Node) -> list[Node]:
            return [leaf for child in node.children for leaf in below(child)] if node in split else [node]

        return below(self.root)

    def contexts(self, champion: int) -> tuple[Context, ...]:
        """The champion's contexts. The root alone is ()."""
        return tuple(leaf.context for leaf in self.leaves(champion) if leaf.context)

    def chance_gain(self, node: Node, rng: np.random.Generator) -> float:
        """The mean gain of splitting a node whose successors are shuffled among its children."""
        sizes = [child.stop - child.start for child in node.children] * _SHUFFLES
        shuffled = rng.permuted(np.tile(self.symbols[node.start : node.stop], (_SHUFFLES, 1)), axis=1)
        likelihoods, _ = _fit(shuffled.ravel(), np.cumsum([0, *sizes]))
        return sum(likelihoods) / _SHUFFLES - node.likelihood


def _grow(pasts: np.ndarray, symbols: np.ndarray) -> Node:
    """The tree of the sorted `pasts`, down to where the next symbol is certain."""
    is_bound = np.zeros(len(symbols) + 1, bool)
    is_bound[[0, -1]] = True
    likelihoods, n_successors = _fit(symbols, np.flatnonzero(is_bound))
    root = Node((), 0, len(symbols), likelihoods[0], n_successors[0])
    parents = [root]
    for oldest in pasts[::-1]:
        is_bound[1:-1] |= oldest[1:] != oldest[:-1]
        likelihoods, n_successors = _fit(symbols, np.flatnonzero(is_bound))
        bounds, parents = np.flatnonzero(is_bound).tolist(), [one for one in parents if one.n_successors > 1]
        for parent in parents:
            for n in range(bisect_left(bounds, parent.start), bisect_left(bounds, parent.stop)):
                context = (int(oldest[bounds[n]]), *parent.context)
                parent.children.append(
                    Node(context, bounds[n], bounds[n + 1], likelihoods[n], n_successors[n])
                )
        parents = [child for parent in parents for child in parent.children]
    return root


@njit(nogil=True, cache=True)
def _fit(symbols: np.ndarray, bounds: np.ndarray) -> tuple[list[float], list[int]]:
    """From each bound to the next: the symbols' maximum log-likelihood, and how many different ones occur."""
    likelihoods, n_successors = [0.0] * (len(bounds) - 1), [0] * (len(bounds) - 1)
    counts = np.empty(symbols.max() + 1, np.int64)
    for n in range(len(bounds) - 1):
        counts[:] = 0
        for symbol in symbols[bounds[n] : bounds[n + 1]]:
            counts[symbol] += 1
        for count in counts:
            if count:
                likelihoods[n] += count * math.log(count / (bounds[n + 1] - bounds[n]))
                n_successors[n] += 1
    return likelihoods, n_successors


@dataclass(order=True)
class _Branch:
    """Nodes that are split together, below a penalty of -`rank` for each added leaf."""

    rank: float
    gain: float = field(compare=False)
    added: int = field(compare=False)
    nodes: list[Node] = field(compare=False)


def _steps(root: Node) -> list[list[Node]]:
    steps: list[list[Node]] = []
    rank = -math.inf
    for branch in sorted(_branches(root)):
        if not math.isclose(branch.rank, rank, rel_tol=1e-9):
            steps.append([])
            rank = branch.rank
        steps[-1] += branch.nodes
    return steps


def _branches(node: Node) -> list[_Branch]:
    """A heap of the splits in this subtree. One that pays better than `node` can only come with it."""
    heap = [branch for child in node.children for branch in _branches(child)]
    if not heap and (not node.children or node.gain < 1e-9):
        return []
    heapq.heapify(heap)
    gain, added, nodes = node.gain, len(node.children) - 1, [node]
    while heap and (not added or -heap[0].rank >= gain / added):
        branch = heapq.heappop(heap)
        gain, added = gain + branch.gain, added + branch.added
        nodes += branch.nodes
    heapq.heappush(heap, _Branch(-gain / added, gain, added, nodes))
    return heap
