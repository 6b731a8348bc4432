"""What a brain that only hears, tires and recovers can make of a sequence, as columns of a regression."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eegprint.analysis.evidence.features import centred, indicators, orthonormal, unexplained, unit_columns
from eegprint.analysis.learning.sequence import HeardSequence

OVERLAP_LAGS = 7
"""Chosen: responses that last up to 3 s at the published pace."""
RECOVERIES = np.array([0.3, 1.0, 3.0, 10.0])
"""Chosen: time constants in seconds, close enough for their mixtures to follow any in between."""
DEPLETION = 0.6
"""Chosen: the share of its resource that a response uses up. benchmarks/prediction.py tries 0.2 to 1."""
EARLIER, LATER = (1, 2, 3), (-1, -2)
"""Chosen: the lags from which an adapted response reaches a beat, by its tail or by an earlier filter."""
MOST_CROSSED = 6
"""Chosen: with more symbols, a term for each pair of sounds would use up the stimuli."""


def crossed(codes: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """A copy of the columns for each code, which is zero in the rows of the others."""
    return (indicators(codes)[:, :, None] * columns[:, None, :]).reshape(len(codes), -1)


@dataclass(frozen=True, eq=False)
class SensoryTerms:
    heard: HeardSequence

    @cached_property
    def overlap(self) -> np.ndarray:
        """The tails of the responses to earlier stimuli."""
        return np.hstack([self._symbol_at(lag) for lag in range(1, OVERLAP_LAGS + 1)])

    @cached_property
    def adaptation(self) -> np.ndarray:
        """A fading trace of each sound, which may act on each sound in its own way."""
        symbols, n_symbols = self.heard.symbols, self.heard.n_symbols
        traces = self._fading(0.0)
        if n_symbols <= MOST_CROSSED:
            return crossed(symbols, traces.reshape(len(symbols), -1))
        # Sounds are taken to be numbered along a scale, on which only the step between two matters.
        steps = (symbols[:, None] + np.arange(n_symbols)) % n_symbols
        by_step = np.take_along_axis(traces, steps[:, :, None], axis=1).reshape(len(symbols), -1)
        return np.hstack([by_step, crossed(symbols, self._own(traces))])

    @cached_property
    def depletion(self) -> np.ndarray:
        """How much of the current sound's resource is used up. Unlike a trace, it saturates."""
        return self._own(self._fading(DEPLETION))

    def neighbours(self, lags: Sequence[int]) -> list[np.ndarray]:
        """The adaptation of neighbouring responses, and the later ones that a filter spreads backwards."""
        later = [self._symbol_at(lag) for lag in lags if lag < 0]
        return [*later, *(self.heard.shifted(self.depletion, lag) for lag in lags)]

    @cached_property
    def blocks(self) -> np.ndarray:
        """Each block's own response to each sound, and its own depth of adaptation."""
        symbols = self.heard.symbols
        own = indicators(symbols if self.heard.n_symbols <= MOST_CROSSED else np.zeros_like(symbols))
        return crossed(self.heard.blocks, np.column_stack([own, self.depletion.mean(axis=1)]))

    @cached_property
    def steady(self) -> np.ndarray:
        """The terms that always count, and whose weights are the same throughout."""
        return np.hstack([self.overlap, self.adaptation, self.depletion])

    def _symbol_at(self, lag: int) -> np.ndarray:
        return self.heard.shifted(indicators(self.heard.symbols), lag)

    def _fading(self, saturation: float) -> np.ndarray:
        """(stimuli, symbols, recoveries): what is left of each sound's earlier plays at each onset."""
        heard = self.heard
        kept = np.exp(-np.diff(heard.onsets, append=heard.onsets[-1]).clip(0)[:, None] / RECOVERIES)
        traces = np.zeros((len(heard) + 1, heard.n_symbols, len(RECOVERIES)))
        for place, symbol in enumerate(heard.symbols):
            traces[place + 1] = traces[place] * kept[place]
            traces[place + 1, symbol] += (1 - saturation * traces[place, symbol]) * kept[place]
        return traces[:-1]

    def _own(self, traces: np.ndarray) -> np.ndarray:
        return traces[np.arange(len(traces)), self.heard.symbols]


class Projection:
    """Takes from any values what a mean for each group and a weight for each column can explain."""

    def __init__(self, groups: np.ndarray, columns: np.ndarray) -> None:
        self._groups = np.unique(groups, return_inverse=True)[1]
        self.basis = orthonormal(unit_columns(centred(columns, self._groups)), 1e-9)
        self.freedom = len(groups) - int(self._groups.max()) - 1 - self.basis.shape[1]
        """The degrees of freedom that are left."""

    def residuals(self, values: np.ndarray) -> np.ndarray:
        """`values` has a row for each stimulus, of any shape."""
        rows = centred(values.reshape(len(values), -1), self._groups)
        return unexplained(rows, self.basis).reshape(values.shape)

    @cached_property
    def leverage(self) -> np.ndarray:
        """The weight of each row in its own fit."""
        return 1 / np.bincount(self._groups)[self._groups] + np.sum(self.basis**2, axis=1)
