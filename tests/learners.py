"""Small sequences and beats with a known answer."""

import numpy as np

from eegprint.analysis.learning.responses import Responses
from eegprint.analysis.learning.sequence import HeardSequence
from eegprint.core.symbols import LETTERS
from eegprint.core.tree import BUILT_IN, ContextTree, built_in

TIMES = np.arange(40) / 100
WAVE = np.exp(-0.5 * ((TIMES - 0.24) / 0.03) ** 2)
SCALP = np.array([0.2, 1.0, 0.5, -0.4])
NAMES = ("Fz", "Cz", "Pz", "Oz")
MIRRORED = ["up", "down", "down", "up", "up", "down"]


def ring(step, n_symbols=3):
    """Each symbol is followed in 80% by the one `step` further on."""
    rows = np.full((n_symbols, n_symbols), 0.2 / (n_symbols - 1))
    rows[range(n_symbols), (np.arange(n_symbols) + step) % n_symbols] = 0.8
    return ContextTree(dict(zip(LETTERS, rows.tolist(), strict=False)), "up" if step > 0 else "down")


TREES = {"up": ring(1), "down": ring(-1), **{name: built_in(name) for name in BUILT_IN}}


def sequence(order=MIRRORED, seed=0, trees=TREES, length=133):
    """Runs with a pause before each."""
    rng = np.random.default_rng(seed)
    symbols = np.concatenate([trees[name].sample(length, rng) for name in order])
    runs, position = np.divmod(np.arange(len(symbols)), length)
    onsets = np.cumsum(0.45 + 10 * (position == 0))
    return HeardSequence(symbols, onsets, runs.tolist(), [order[run] for run in runs], trees, position == 0)


def recovered(heard, seconds=1.0):
    """Sizes that grow with the time since the same sound, which no fitted term does exactly."""
    last, sizes = {}, []
    for symbol, onset in zip(heard.symbols, heard.onsets, strict=True):
        sizes.append(1 - np.exp((last.get(symbol, -np.inf) - onset) / seconds))
        last[symbol] = onset
    return np.array(sizes)


def beats(sizes_uv, seed=0, noise_uv=4.0):
    noise = np.random.default_rng(seed).normal(0, noise_uv, (len(sizes_uv), len(SCALP), len(TIMES)))
    data = 1e-6 * (noise + np.nan_to_num(sizes_uv)[:, None, None] * np.outer(SCALP, WAVE))
    return Responses(np.arange(len(data)), data, np.ones(data.shape[:2], bool), NAMES, TIMES)
