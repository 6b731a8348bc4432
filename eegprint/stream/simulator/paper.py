"""The two generators of EEG segments in section 4 of the fingerprints paper, as published."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from eegprint.core.errors import InputError
from eegprint.core.symbols import spelled
from eegprint.core.tree import ContextTree

Generator = Literal["average", "autoregressive"]
Reading = Literal["variance", "sd"]
Seed = int | Sequence[int] | np.random.Generator

SAMPLES = 250
SINES = 40
NOISE = {"average": 0.3, "autoregressive": 0.05}


def paper_epochs(
    generator: Generator,
    tree: ContextTree,
    symbols: Sequence[int] | np.ndarray,
    seed: Seed = 0,
    noise: Reading = "variance",
) -> np.ndarray:
    """One segment for each symbol, (symbols, 250), with parameters drawn afresh from the seed.

    The paper prints 0.3 and 0.05 as variances; `noise="sd"` takes them as standard deviations, as its
    code does with 0.3. The first symbols may have no context yet: their segments are noise alone.
    """
    if generator not in NOISE or noise not in ("variance", "sd"):
        raise InputError("The generators are average and autoregressive, and the noise is variance or sd.")
    rng = np.random.default_rng(seed)
    rows = _context_rows(tree, symbols)
    sd = NOISE[generator] ** (0.5 if noise == "variance" else 1)
    if generator == "average":
        cycles = rng.uniform(0, 40, (len(tree.contexts), SINES))
        means = mean_of_sines(cycles, np.arange(1, SAMPLES + 1) / SAMPLES)
        return _by_row(means, rows) + rng.normal(0, sd, (len(rows), SAMPLES))
    thetas = rng.uniform(-1, 1, (len(tree.contexts), 2))
    return autoregression(_by_row(thetas, rows), rng.normal(0, sd, (len(rows), SAMPLES - 1)))


def mean_of_sines(frequencies: np.ndarray, times: np.ndarray) -> np.ndarray:
    """For each row of frequencies, the mean of their sines at these times."""
    return np.sin(2 * np.pi * frequencies[..., None] * times).mean(axis=-2)


def autoregression(thetas: np.ndarray, shocks: np.ndarray) -> np.ndarray:
    """For each row, Y(1) = 0 and Y(t) = theta 1 + theta 2 Y(t - 1) + shock."""
    paths = np.zeros((len(shocks), shocks.shape[1] + 1))
    for t, shock in enumerate(shocks.T):
        paths[:, t + 1] = thetas[:, 0] + thetas[:, 1] * paths[:, t] + shock
    return paths


def _context_rows(tree: ContextTree, symbols: Sequence[int] | np.ndarray) -> np.ndarray:
    """The place among the tree's contexts of the one that ends with each symbol, or -1."""
    text = spelled(symbols)
    place = {context: n for n, context in enumerate(tree.contexts)}
    contexts = (tree.context_of(text[max(0, end - tree.height) : end]) for end in range(1, len(text) + 1))
    return np.array([-1 if context is None else place[context] for context in contexts], dtype=int)


def _by_row(parameters: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.where(rows[:, None] >= 0, parameters[rows], 0.0)
