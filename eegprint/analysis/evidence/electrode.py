"""One look at one channel: does the EEG depend on the stimuli, on which, and beyond overlap?"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eegprint.analysis.evidence import features
from eegprint.analysis.evidence.tester import Contrast, Tester, combined, orthonormal
from eegprint.core.records import LONGEST_HISTORY
from eegprint.core.settings import ALPHA
from eegprint.core.symbols import MAX_SYMBOLS, number

BLOCK = 48
"""Epochs are compared within blocks of this many, so that slow drift cannot pass for an effect."""
HISTORY_SHARE = 0.6
"""Of the test for any response at all; the rest goes to the current stimulus."""


@dataclass(frozen=True)
class Finding:
    p_value: float = 1.0
    effect: float = 0.0


class Evidence:
    """The p-values here are for this channel and this look alone."""

    def __init__(self, beats: np.ndarray, histories: Sequence[str], depth: int, sfreq: float) -> None:
        self._histories, self._depth, self._sfreq = histories, depth, sfreq
        self._n_times = beats.shape[1]
        self._cosines, self._powers = features.cosines(beats), features.powers(beats, sfreq)
        self._strings, self._string_of = np.unique(
            [history[-depth:] for history in histories], return_inverse=True
        )
        self._blocks = np.arange(len(beats)) * max(1, round(len(beats) / BLOCK)) // len(beats)

    @cached_property
    def response(self) -> Finding:
        """Against no dependence on the stimuli at all."""
        tester = self._tester(self._blocks)
        root = tester and self._split(tester, "")
        current = Finding(tester.p_value([root]), tester.effect([root])) if tester and root else Finding()
        p_value = combined([current.p_value, self.history.p_value], [1 - HISTORY_SHARE, HISTORY_SHARE])
        return Finding(p_value, float(np.hypot(current.effect, self.history.effect)))

    @cached_property
    def history(self) -> Finding:
        """Against dependence on the current stimulus alone."""
        tester, nodes = self._history_tester, self._nodes
        if not tester or not nodes:
            return Finding()
        nearest = min(map(len, nodes))
        # An effect may sit at one node or be spread over many, and is likelier the nearer it is in time.
        single = combined(list(self._node_p_values.values()), [8.0 ** -len(node) for node in nodes])
        shallow = tester.p_value([contrast for node, contrast in nodes.items() if len(node) == nearest])
        everything = tester.p_value(list(nodes.values()))
        return Finding(
            combined([single, shallow, everything], [0.45, 0.4, 0.15]), tester.effect(list(nodes.values()))
        )

    def tree(self, history: bool) -> tuple[str, ...]:
        """The contexts, given that there is a response. Each further split must pass a test of its own."""
        splits = {""}
        if history and self._nodes:
            p_values = self._node_p_values
            passed = [node for node, p in p_values.items() if p <= ALPHA / len(p_values)]
            for node in passed or [min(p_values, key=p_values.__getitem__)]:
                splits |= {node[cut:] for cut in range(len(node))}
        children = {
            string[-len(node) - 1 :] for string in self._strings for node in splits if string.endswith(node)
        }
        return tuple(sorted(map(str, children - splits), key=lambda context: context[::-1]))

    def beyond_overlap(self) -> float:
        """Against responses that add up: one term for each of the last few stimuli, whatever its shape."""
        padded = np.array([list(history.rjust(LONGEST_HISTORY)) for history in self._histories])
        terms = orthonormal(np.hstack([_indicators(column) for column in (self._blocks, *padded.T)]))

        def unexplained(values: np.ndarray) -> np.ndarray:
            return values - terms @ (terms.T @ values)

        design = orthonormal(unexplained(_indicators(self._string_of)))
        residuals = unexplained(self._cosines)
        if not design.size or np.abs(residuals).max() < 1e-9 * np.abs(self._cosines).max():
            return 1.0
        scores = features.scores(residuals, self._n_times, self._sfreq)
        if scores is None:
            return 1.0
        tester = Tester(scores, self._string_of)
        weights = design**2 / (1 - np.sum(terms**2, axis=1, keepdims=True)).clip(0.05)
        return tester.p_value(
            [tester.along(np.arange(len(design)), design, unexplained(scores.values), weights)]
        )

    @cached_property
    def _history_tester(self) -> Tester | None:
        last = np.array([number(string[-1]) for string in self._strings])[self._string_of]
        return self._tester(self._blocks * MAX_SYMBOLS + last) if self._depth > 1 else None

    @cached_property
    def _nodes(self) -> dict[str, Contrast]:
        """For each ending of a string, whether the symbol before it matters."""
        tester = self._history_tester
        endings = sorted({str(string[cut:]) for string in self._strings for cut in range(1, self._depth)})
        return {node: contrast for node in endings if tester and (contrast := self._split(tester, node))}

    @cached_property
    def _node_p_values(self) -> dict[str, float]:
        assert self._history_tester
        return {node: self._history_tester.p_value([contrast]) for node, contrast in self._nodes.items()}

    def _tester(self, strata: np.ndarray) -> Tester | None:
        """Scores learned after taking out the strata's means, which no permutation within them changes."""
        residuals = features.centred(self._cosines, strata)
        if np.abs(residuals).max() <= 1e-9 * np.abs(self._cosines).max():
            return None  # rounding errors alone
        power = features.centred(self._powers[:, features.has_power(self._powers)], strata).round(9)
        scores = features.scores(residuals, self._n_times, self._sfreq, power)
        return Tester(scores, self._string_of) if scores else None

    def _split(self, tester: Tester, node: str) -> Contrast | None:
        before = np.array([number(s[-len(node) - 1]) if s.endswith(node) else -1 for s in self._strings])
        if len(set(before) - {-1}) < 2:
            return None
        rows = np.flatnonzero(before[self._string_of] >= 0)
        return tester.within(rows, before[self._string_of[rows]], self._blocks[rows])


def _indicators(labels: np.ndarray) -> np.ndarray:
    return (labels[:, None] == np.unique(labels)).astype(float)
