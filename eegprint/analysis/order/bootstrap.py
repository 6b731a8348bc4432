"""Block bootstraps of the gain in log-likelihood from one champion tree to the next."""

import itertools
import math
from abc import ABC, abstractmethod

import numpy as np
from numba import njit
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import stdtr, xlogy

from eegprint.analysis.order.champions import Champions, Context, Node, Runs

RESAMPLES = 200
PREFIXES = (0.25, 0.95)
FEWEST_BLOCKS = 15


class Bootstrap(ABC):
    """Resamples as a table, sorted by past, of `_symbols` and how often each prefix holds them.

    `_weights` has a column for the short prefix of each resample, and then one for each long prefix.
    """

    _symbols: np.ndarray
    _weights: np.ndarray

    def __init__(self, size: int) -> None:
        self._lengths = np.ceil(np.multiply(PREFIXES, size)).astype(np.int64)
        self._n_log_n = xlogy(np.arange(size + 1), np.arange(size + 1))

    def p_falls(self, step: list[Node]) -> float:
        """The one-sided p-value of a two-sample t-test: small if the step's gain / n^0.9 falls with n."""
        gains = np.zeros(2 * RESAMPLES)
        for node in step:
            bounds = self._bounds(node)
            children = itertools.starmap(self._likelihoods, itertools.pairwise(bounds))
            gains += sum(children) - self._likelihoods(bounds[0], bounds[-1])
        short, long = gains.round(9).reshape(2, RESAMPLES) / self._lengths[:, None] ** 0.9
        error = math.sqrt((short.var(ddof=1) + long.var(ddof=1)) / RESAMPLES)
        return float(stdtr(2 * RESAMPLES - 2, (long.mean() - short.mean()) / max(error, 1e-12)))

    @abstractmethod
    def _bounds(self, node: Node) -> list[int]:
        """The rows at which each of the node's children starts, and the last one stops."""

    def _likelihoods(self, start: int, stop: int) -> np.ndarray | float:
        rows = slice(start, stop)
        return _likelihoods(self._symbols[rows], self._weights[rows], self._n_log_n) if stop > start else 0.0


class KeptPasts(Bootstrap):
    """Blocks end at the commonest symbol, and each symbol keeps its own past, so no dependence is lost."""

    def __init__(self, champions: Champions, rng: np.random.Generator) -> None:
        self._symbols = champions.symbols
        size, place = len(self._symbols), np.argsort(champions.times)
        super().__init__(size)
        ends = np.flatnonzero(self._symbols[place] == np.bincount(self._symbols).argmax()) + 1
        bounds = np.union1d(ends, [0, size]) if len(ends) > FEWEST_BLOCKS else np.arange(size + 1)
        self._weights = _draw_weights(bounds, place, self._lengths, rng)

    def _bounds(self, node: Node) -> list[int]:
        return [*(child.start for child in node.children), node.stop]


class JoinedBlocks(Bootstrap):
    """The authors' way: blocks are joined end to end, which loses any dependence across a join."""

    def __init__(self, runs: Runs, blocks: np.ndarray, depth: int, rng: np.random.Generator) -> None:
        self._alphabet, symbols = np.unique(np.concatenate(runs), return_inverse=True)
        super().__init__(len(symbols))
        self._depth, base = depth, len(self._alphabet)
        drawn = symbols[_draw(blocks[0], blocks[1], self._lengths[1] + depth, rng)]
        # A symbol and its past as one number, whose leading digit is the latest symbol of the past.
        digits = np.append(base ** np.arange(1, depth + 1), 1)
        codes = sliding_window_view(drawn, depth + 1, axis=1) @ digits
        self._codes = np.unique(codes)
        self._symbols = self._codes % base
        rows = self._codes.searchsorted(codes)
        self._weights = _weigh(rows, np.arange(len(self._codes)), self._lengths[0])

    def _bounds(self, node: Node) -> list[int]:
        base, length = len(self._alphabet), len(node.context)
        prefix = self._alphabet.searchsorted(node.context) @ base ** np.arange(1, length + 1)
        return self._codes.searchsorted(
            (prefix + np.arange(base + 1)) * base ** (self._depth - length)
        ).tolist()


def blocks_between(runs: Runs, renewal: Context) -> np.ndarray:
    """The starts and stops, in the joined runs, of the stretches from one renewal to the next in a run."""
    run_of = np.repeat(np.arange(len(runs)), [len(run) for run in runs])
    matches = (sliding_window_view(np.concatenate(runs), len(renewal)) == renewal).all(axis=1)
    ends = np.flatnonzero(matches) + len(renewal)
    whole = run_of[ends[:-1] - len(renewal)] == run_of[ends[1:] - 1]
    return np.array([ends[:-1][whole], ends[1:][whole]])


@njit(nogil=True, cache=True)
def _draw(starts: np.ndarray, stops: np.ndarray, length: int, rng: np.random.Generator) -> np.ndarray:
    """The times that make up each resample."""
    times = np.empty((RESAMPLES, length), np.int32)
    for resample in times:
        drawn = 0
        while drawn < length:
            block = int(rng.random() * len(starts))
            for time in range(starts[block], min(stops[block], starts[block] + length - drawn)):
                resample[drawn] = time
                drawn += 1
    return times


@njit(nogil=True, cache=True)
def _draw_weights(
    bounds: np.ndarray, row_of: np.ndarray, lengths: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The weights of resamples of adjoining blocks. A drawn block marks its two ends, and a sum fills it."""
    marks = np.zeros((len(row_of) + 1, 2 * RESAMPLES), np.int32)
    for resample in range(RESAMPLES):
        drawn = 0
        while drawn < lengths[1]:
            block = int(rng.random() * (len(bounds) - 1))
            start, size = bounds[block], bounds[block + 1] - bounds[block]
            for prefix in range(2):
                if drawn < lengths[prefix]:
                    marks[start, prefix * RESAMPLES + resample] += 1
                    marks[start + min(size, lengths[prefix] - drawn), prefix * RESAMPLES + resample] -= 1
            drawn += size
    weights, running = np.empty((len(row_of), 2 * RESAMPLES), np.int32), np.zeros(2 * RESAMPLES, np.int32)
    for time, row in enumerate(row_of):
        for column in range(2 * RESAMPLES):
            running[column] += marks[time, column]
            weights[row, column] = running[column]
    return weights


@njit(nogil=True, cache=True)
def _weigh(drawn: np.ndarray, row_of: np.ndarray, short: int) -> np.ndarray:
    weights = np.zeros((2 * RESAMPLES, len(row_of)), np.int32)
    for resample in range(RESAMPLES):
        for n, each in enumerate(drawn[resample]):
            weights[resample, row_of[each]] += n < short
            weights[RESAMPLES + resample, row_of[each]] += 1
    return weights.T.copy()


@njit(nogil=True, cache=True)
def _likelihoods(symbols: np.ndarray, weights: np.ndarray, n_log_n: np.ndarray) -> np.ndarray:
    """The maximum log-likelihood of one context's successors, in each column of weights."""
    columns = weights.shape[1]
    counts, totals = np.zeros((symbols.max() + 1, columns), np.int32), np.zeros(columns, np.int32)
    occurs, likelihoods = np.zeros(len(counts), np.bool_), np.zeros(columns)
    for n, symbol in enumerate(symbols):
        occurs[symbol] = True
        for column in range(columns):
            counts[symbol, column] += weights[n, column]
            totals[column] += weights[n, column]
    for symbol in range(len(counts)):
        if occurs[symbol]:
            for column in range(columns):
                likelihoods[column] += n_log_n[counts[symbol, column]]
    for column in range(columns):
        likelihoods[column] -= n_log_n[totals[column]]
    return likelihoods
