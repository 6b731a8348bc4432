"""Keeps a rhythm of the body, such as the pulse, from passing for a response to the current stimulus.

Where the stimuli go round a cycle, a rhythm that keeps time with it differs between the positions, and so
between the symbols that hold them. Epochs that are compared at one position only are safe from it.
"""

import numpy as np

from eegprint.analysis.evidence import features

LONGEST_CYCLE = 12
"""Chosen, in stimuli: a block then holds four cycles."""
LEAST_DEPENDENCE = 0.3
"""Of the symbols on the position. Chosen: chance gives about 0, and odd and even in 2 1 0 1 give 0.6."""
MOST_CONFOUNDED = 0.9
"""Chosen: the share of the evidence for a difference between symbols that may be given up."""


def cycle_strata(symbols: np.ndarray, places: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """Numbers each epoch's block and position, given its current symbol and its place among the stimuli.

    Positions count in the cycle, or else in the part of it, that leaves all symbols comparable. In 2 1 0 1
    with some 1 omitted, odd and even do so. Where nothing does, the strata are the blocks.
    """
    strongest, chosen = LEAST_DEPENDENCE, 1
    for length in range(2, LONGEST_CYCLE + 1):
        dependence, confounded = _dependence(symbols, places % length, blocks)
        if dependence > strongest and confounded <= MOST_CONFOUNDED:
            strongest, chosen = dependence, length
    return blocks * chosen + places % chosen


def _dependence(symbols: np.ndarray, positions: np.ndarray, blocks: np.ndarray) -> tuple[float, float]:
    """Pearson's mean square contingency beyond chance, and the largest squared canonical correlation.

    Both are taken block by block, since the cycle may start afresh with each run.
    """
    # A spare row and column give even a single symbol its second singular value.
    counts = np.zeros((blocks.max() + 1, positions.max() + 2, symbols.max() + 2))
    np.add.at(counts, (blocks, positions, symbols), 1)
    by_position, by_symbol = counts.sum(axis=2, keepdims=True), counts.sum(axis=1, keepdims=True)
    table = features.ratio(counts, np.sqrt(by_position * by_symbol))
    squares = np.linalg.svd(table, compute_uv=False)[:, 1:] ** 2
    freedom = positions.max() * (np.count_nonzero(by_symbol, axis=(1, 2)) - 1)
    # As in Akaike's criterion, chance counts twice, so that no multiple of the true length wins.
    beyond_chance = squares.sum(axis=1) - 2 * freedom / np.bincount(blocks)
    return float(beyond_chance.mean()), float(np.median(squares[:, 0]))
