"""The smallest maximizer criterion (Galves et al. 2012): which champion tree is enough for a sequence?

If a tree is too small, the next champion's gain in log-likelihood grows like the length n. If it is
enough, the gain grows more slowly. A bootstrap compares gain / n^0.9 on short and long resamples.
"""

import functools
import math

import numpy as np
from scipy.special import chdtrc

from eegprint.analysis.order.bootstrap import FEWEST_BLOCKS, JoinedBlocks, KeptPasts, blocks_between
from eegprint.analysis.order.champions import Champions, Context, Runs

LEVEL = 0.05
_CHANCE_LEVEL = 0.001
"""Strict, since a live run asks for the order again and again."""


def smc(runs: Runs, seed: int, downward: bool = False) -> tuple[Context, ...]:
    """The contexts selected for unbroken runs of symbols, each oldest symbol first. The root alone is ().

    By default the walk goes up from the root and stops at the first champion that is enough. `downward`
    is the authors' walk, which can stop at too large a tree.
    """
    depth = search_depth(runs)
    if not depth:
        return ()
    champions, rng = Champions(runs, depth), np.random.default_rng(seed)
    return champions.contexts(
        _walk_down(champions, runs, depth, rng) if downward else _walk_up(champions, rng)
    )


def height(contexts: tuple[Context, ...]) -> int:
    """The Markov order of a chain with these contexts."""
    return max(map(len, contexts), default=0)


def search_depth(runs: Runs) -> int:
    """The authors' ceil(log N / log k), or less if short runs would lose over half of their transitions."""
    lengths = np.array([len(run) for run in runs], dtype=np.int64)
    if lengths.max(initial=0) < 2 or (n_symbols := len(np.unique(np.concatenate(runs)))) < 2:
        return 0
    depth = math.ceil(math.log(lengths.sum(), n_symbols) - 1e-9)
    while 2 * np.maximum(lengths - depth, 0).sum() < np.maximum(lengths - 1, 0).sum():
        depth -= 1
    return depth


def _walk_up(champions: Champions, rng: np.random.Generator) -> int:
    bootstrap = KeptPasts(champions, rng)
    for smaller, step in enumerate(champions.steps):
        if _is_chance(champions, smaller, rng) or bootstrap.p_falls(step) < LEVEL:
            return smaller
    return len(champions.steps)


def _walk_down(champions: Champions, runs: Runs, depth: int, rng: np.random.Generator) -> int:
    """The largest champion whose gain rises; as in the authors' code, the very largest if none does."""

    @functools.lru_cache(maxsize=1)
    def bootstrap(renewal: Context) -> JoinedBlocks | None:
        blocks = blocks_between(runs, renewal)
        return JoinedBlocks(runs, blocks, depth, rng) if blocks.shape[1] >= FEWEST_BLOCKS else None

    leaves = set(champions.leaves(len(champions.steps)))
    for larger in range(len(champions.steps), 0, -1):
        step = champions.steps[larger - 1]
        added = {child for node in step for child in node.children}
        shared = leaves - added
        commonest = max(shared or leaves, key=lambda leaf: (leaf.stop - leaf.start, leaf.start))
        if (resamples := bootstrap(commonest.context)) and resamples.p_falls(step) > 1 - LEVEL:
            return larger
        leaves = shared | set(step) - added
    return len(champions.steps)


def _is_chance(champions: Champions, smaller: int, rng: np.random.Generator) -> bool:
    """A likelihood-ratio test of the next champion, allowing for its being the best of several splits.

    Resamples inherit the sample's accidents, so the bootstrap alone often fails to dismiss a small gain.
    The degrees of freedom come from shuffles, since rare contexts leave most of their table empty; one
    more for each node is a margin.
    """
    step = champions.steps[smaller]
    freedom = sum(2 * champions.chance_gain(node, rng) + 1 for node in step if len(node.children) > 1)
    p_value = chdtrc(freedom, 2 * sum(node.gain for node in step))
    return p_value * len(champions.leaves(smaller)) > _CHANCE_LEVEL
