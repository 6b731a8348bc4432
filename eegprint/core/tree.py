"""Probabilistic context trees. Contexts are written oldest symbol first."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from eegprint.core.errors import InputError
from eegprint.core.symbols import LETTERS, MAX_SYMBOLS, number
from eegprint.core.typed_files import typed_toml

MAX_HEIGHT = 8
MAX_PASTS = 100_000
MAX_BYTES = 1_000_000
RARE = 1e-10
"""A long-run share below this is rounding: the chain leaves such a past for good."""
BUILT_IN = ("ternary", "quaternary", "independent")


@dataclass(frozen=True)
class ContextTree:
    """For each context, the probabilities of the next symbol being 0, 1, 2 and so on.

    The context "" alone is an independent sequence. Pasts that cannot occur need no context.
    """

    transitions: Mapping[str, Sequence[float]]
    name: str = "custom"

    def __post_init__(self) -> None:
        object.__setattr__(self, "transitions", _checked_rows(self.transitions))
        for context in self.contexts:
            for cut in range(1, len(context) + 1):
                if context[cut:] in self.transitions:
                    raise InputError(
                        f"Context '{context[cut:]}' is the end of context '{context}'. Remove one of them."
                    )
        self._pasts  # noqa: B018  (finds pasts without a context now, not in the middle of a run)

    @property
    def contexts(self) -> tuple[str, ...]:
        return tuple(self.transitions)

    @cached_property
    def height(self) -> int:
        return max(map(len, self.transitions))

    @property
    def n_symbols(self) -> int:
        return len(next(iter(self.transitions.values())))

    def context_of(self, past: str) -> str | None:
        """The context that ends `past`, or None if the past is too short or cannot occur."""
        suffixes = (past[cut:] for cut in range(max(0, len(past) - self.height), len(past) + 1))
        return next((suffix for suffix in suffixes if suffix in self.transitions), None)

    def probability(self, history: str) -> float | None:
        """The chance of the last symbol, given those before. None if they are too few or cannot occur."""
        context, symbol = self.context_of(history[:-1]), number(history[-1])
        if context is None:
            return None
        return self.transitions[context][symbol] if symbol < self.n_symbols else 0.0

    def can_play(self, string: str) -> bool:
        """Whether the chain keeps producing this string."""
        start = self.height
        if len(string) <= start:
            return any(past.endswith(string) and share > RARE for past, share in self.stationary.items())
        return self.can_play(string[:start]) and all(
            self.probability(string[: end + 1]) for end in range(start, len(string))
        )

    def sample(
        self, length: int, seed: int | Sequence[int] | np.random.Generator = 0, after: str = ""
    ) -> np.ndarray:
        """A sequence of symbols from the stationary chain, or one that goes on from the symbols `after`."""
        rng = np.random.default_rng(seed)
        starts = self._starts(after)
        past = list(starts)[rng.choice(len(starts), p=list(starts.values()))]
        bounds = {past: np.cumsum(self._row(past)) for past in self._pasts}
        symbols = np.empty(length, dtype=np.int64)
        for n, draw in enumerate(rng.random(length)):
            symbols[n] = bounds[past].searchsorted(draw * bounds[past][-1], side="right")
            past = f"{past}{LETTERS[symbols[n]]}"[1:]
        return symbols

    @cached_property
    def stationary(self) -> dict[str, float]:
        """The long-run share of each past of the tree's height."""
        place = {past: n for n, past in enumerate(self._pasts)}
        moves = [(place[past], place[new[1:]], p) for past in place for new, p in self._successors(past)]
        source, target, chance = map(np.array, zip(*moves, strict=True))
        share = np.full(len(place), 1 / len(place))
        for _ in range(20_000):
            # Staying put half of the time lets periodic chains converge too.
            share, previous = (share + np.bincount(target, share[source] * chance, len(place))) / 2, share
            if np.abs(share - previous).max() < 1e-15:
                break
        return dict(zip(place, share / share.sum(), strict=True))

    def strings(self, depth: int) -> list[str]:
        """The strings of this length that the chain keeps producing, sorted."""
        found = {past for past, share in self.stationary.items() if share > RARE}
        for _ in range(depth - self.height):
            found = {new for past in found for new, _ in self._successors(past)}
        return sorted({string[-depth:] for string in found})

    def entropy_rate(self) -> float:
        """The chain's true rate, in bits per symbol."""
        return sum(
            -share * p * math.log2(p) for past, share in self.stationary.items() for p in self._row(past) if p
        )

    def caveat(self) -> str | None:
        """Why the theorem does not predict order 1 for this tree, or None if it does."""
        if len({tuple(self._row(past)) for past in self._pasts}) == 1:
            return "The stimuli are independent of their past, so order 1 is not predicted."
        for context in self.contexts:
            for new, _ in self._successors(context):
                if self.context_of(new) is None:
                    return (
                        f"Context {context} followed by {new[-1]} does not settle the next context, so this "
                        "tree does not meet the theorem's assumptions and order 1 is not predicted."
                    )
        return None

    def _starts(self, heard: str) -> dict[str, float]:
        """The chance of each past, given as much of the end of `heard` as this chain could have made."""
        for kept in range(min(len(heard), self.height), 0, -1):
            ending = heard[-kept:]
            if shares := {past: p + RARE for past, p in self.stationary.items() if past.endswith(ending)}:
                total = sum(shares.values())
                return {past: share / total for past, share in shares.items()}
        return self.stationary

    def _row(self, past: str) -> Sequence[float]:
        context = self.context_of(past)
        if context is None:
            raise InputError(f"The tree can produce '{past}', which has no context. Add a row for it.")
        return self.transitions[context]

    def _successors(self, past: str) -> list[tuple[str, float]]:
        return [(past + LETTERS[symbol], p) for symbol, p in enumerate(self._row(past)) if p > 0]

    @cached_property
    def _pasts(self) -> list[str]:
        """Every past of the tree's height that can follow one of the longest contexts."""
        found = {context for context in self.contexts if len(context) == self.height}
        frontier = set(found)
        while frontier:
            frontier = {new[1:] for past in frontier for new, _ in self._successors(past)} - found
            found |= frontier
            if len(found) > MAX_PASTS:
                raise InputError(f"The tree can produce over {MAX_PASTS:,} pasts. Use shorter contexts.")
        return sorted(found)


def _checked_rows(transitions: Mapping[str, Sequence[float]]) -> dict[str, tuple[float, ...]]:
    try:
        rows = {str(context): tuple(map(float, row)) for context, row in transitions.items()}
    except (TypeError, ValueError):
        raise InputError('Give each context a list of probabilities, such as "21" = [0.2, 0.8, 0].') from None
    sizes = {len(row) for row in rows.values()}
    if len(sizes) != 1 or not 2 <= min(sizes) <= MAX_SYMBOLS:
        raise InputError(f"Give every context one probability for each symbol, 2 to {MAX_SYMBOLS} in all.")
    for context, row in rows.items():
        if len(context) > MAX_HEIGHT or not set(context) <= set(LETTERS[: len(row)]):
            raise InputError(
                f"Context '{context}' must be at most {MAX_HEIGHT} of the symbols "
                f"0 to {LETTERS[len(row) - 1]}."
            )
        if not all(0 <= p <= 1 for p in row):
            raise InputError(f"The probabilities of context '{context}' must lie between 0 and 1.")
        if abs(sum(row) - 1) > 1e-6:
            raise InputError(
                f"The probabilities of context '{context}' sum to {sum(row):g}. Make them sum to 1."
            )
    return rows


def built_in(name: str, epsilon: float = 0.2) -> ContextTree:
    """The paper's chains, whose weak beats are omitted with probability `epsilon`, or the control."""
    if not 0 <= epsilon <= 1:
        raise InputError(f"Epsilon is a probability, so {epsilon:g} must lie between 0 and 1.")
    weak, strong, rest = (epsilon, 1 - epsilon, 0.0), (0.0, 0.0, 1.0), (1.0, 0.0, 0.0)
    trees = {
        "ternary": {
            "00": strong,
            "10": strong,
            "20": weak,
            "01": strong,
            "11": strong,
            "21": weak,
            "2": weak,
        },
        # The paper's Figure 2 misprints the row of 21: the pattern is 2 1 0 1.
        "quaternary": {
            **{"000": strong, "100": strong, "200": weak, "10": weak},
            **{"20": rest, "01": strong, "21": rest, "2": weak},
        },
        "independent": {"": (1 / 3, 1 / 3, 1 / 3)},
    }
    if name not in trees:
        raise InputError(f"There is no built-in tree '{name}'. Choose from {', '.join(BUILT_IN)}.")
    return ContextTree(trees[name], name)


def equally_likely(n_symbols: int) -> ContextTree:
    return ContextTree({"": [1 / n_symbols] * n_symbols})


def load_tree(name_or_path: str, epsilon: float = 0.2) -> ContextTree:
    """A built-in tree, or a TOML file with a line such as `"21" = [0.2, 0.8, 0]` for each context."""
    path = Path(name_or_path)
    if name_or_path.lower() in BUILT_IN or not (path.suffix or path.is_file()):
        return built_in(name_or_path.lower(), epsilon)
    rows = typed_toml(path, MAX_BYTES)
    while len(rows) == 1 and isinstance(inner := next(iter(rows.values())), dict):
        rows = inner  # under a heading such as [contexts]
    return ContextTree(rows, path.stem)


def recognise(strings: Iterable[str]) -> ContextTree | None:
    """The one published chain that can produce all these strings, which share a length."""
    seen = set(strings)
    if not seen:
        return None
    chains = (built_in("ternary"), built_in("quaternary"))
    fits = [tree for tree in chains if seen <= set(tree.strings(len(min(seen))))]
    return fits[0] if len(fits) == 1 else None
