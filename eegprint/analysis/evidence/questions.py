"""One look at all channels: do the responses differ, by earlier stimuli too, and beyond overlap?"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from threading import Lock

import numpy as np

from eegprint.analysis.evidence import features
from eegprint.analysis.evidence.beats import Beats
from eegprint.analysis.evidence.cycle import cycle_strata
from eegprint.analysis.evidence.features import orthonormal
from eegprint.analysis.evidence.leak import USUAL_CUTOFF, evident_cutoff, leak_waveforms
from eegprint.analysis.evidence.spatial import Components
from eegprint.analysis.evidence.tester import Sums, Tester
from eegprint.core.records import LONGEST_HISTORY
from eegprint.core.settings import ALPHA
from eegprint.core.symbols import MAX_SYMBOLS, number

FEWEST_EPOCHS = 36
"""Chosen: with fewer, three moments would not give the null's tail."""
HISTORY_SHARE = 0.85
"""Of the test for any difference; the rest goes to the current stimulus. Tuned by benchmarks/sensitivity.py,
as are the next two."""
SPREAD_SHARES = {"one ending": 0.6, "nearest endings": 0.28, "all endings": 0.12}
"""An effect of history may sit at one ending or be spread over many."""
DEPTH_FACTOR = 6.0
"""An effect is taken to be so many times less likely for each stimulus further back."""
CROWDING, CAP_CROWDING = 6.0, 12.0
"""A mean of many 1/p is larger by chance than one alone, by about so much for a channel and for a cap. Tuned
on real noise with balanced contrasts, the worst case, and checked by benchmarks/calibration.py."""


@dataclass(frozen=True, eq=False)
class Finding:
    """Arrays with an entry for each channel and then the head, for this look alone."""

    strength: np.ndarray
    p_values: np.ndarray
    effect: np.ndarray

    @property
    def raw(self) -> np.ndarray:
        """The harmonic mean of the tests' p-values, as a group combines it."""
        return np.minimum(1, 1 / self.strength)


@dataclass(frozen=True, eq=False)
class Split:
    """Whether the symbol before an ending matters."""

    sums: Sums
    strength: np.ndarray


class Evidence:
    """The head pools the `pooled` channels. The data may have been high-passed at up to `cutoff` Hz.

    `places` are those of the epochs among the stimuli, if some stimuli have no epoch.
    """

    def __init__(
        self,
        beats: Beats,
        histories: Sequence[str],
        depth: int,
        pooled: np.ndarray | None = None,
        cutoff: float = USUAL_CUTOFF,
        places: np.ndarray | None = None,
    ) -> None:
        self._beats, self._histories, self._depth = beats, histories, depth
        self._pooled = np.arange(len(beats.values)) if pooled is None else pooled
        self._strings, self._string_of = np.unique(
            [history[-depth:] for history in histories], return_inverse=True
        )
        self.cutoff = max(cutoff, evident_cutoff(beats, self._pooled, self._string_of))
        self._last = self._before("")
        self._blocks = features.blocks(len(histories))
        self._places = np.arange(len(histories)) if places is None else places
        self._crowding = np.full(len(beats.values) + 1, CROWDING)
        self._crowding[-1] = CAP_CROWDING if len(self._pooled) > 1 else CROWDING
        self._testers: dict[bool, Tester] = {}
        self._locks = {history: Lock() for history in (False, True)}
        self._nothing = self._finding(np.ones_like(self._crowding), np.zeros_like(self._crowding))

    @cached_property
    def response(self) -> Finding:
        """Against no difference between the strings at all."""
        tester = self._tester_for(history=False)
        current = self._nothing
        if root := self._split(tester, "", cycle_strata(self._last, self._places, self._blocks)):
            current = self._finding(root.strength, tester.effect(root.sums))
        if not self._splits:
            return current
        strength = HISTORY_SHARE * self.history.strength + (1 - HISTORY_SHARE) * current.strength
        return self._finding(strength, np.hypot(current.effect, self.history.effect))

    @cached_property
    def history(self) -> Finding:
        """Against dependence on the current stimulus alone."""
        if not (splits := self._splits):
            return self._nothing
        tester, nearest = self._tester_for(history=True), min(map(len, splits))
        shallow = Sums.joined([split.sums for ending, split in splits.items() if len(ending) == nearest])
        everything = Sums.joined([split.sums for split in splits.values()])
        single = np.average(
            [split.strength for split in splits.values()],
            axis=0,
            weights=[DEPTH_FACTOR ** -len(ending) for ending in splits],
        )
        strengths = [single, tester.strength(shallow), tester.strength(everything)]
        return self._finding(np.dot(list(SPREAD_SHARES.values()), strengths), tester.effect(everything))

    @property
    def leak(self) -> np.ndarray:
        """The waveforms, as cosines, that the test for history leaves out."""
        return self._tester_for(history=True).leak if self._depth > 1 else np.empty((0, 0))

    @cached_property
    def testable(self) -> np.ndarray:
        """Whether there are enough epochs, of two strings or more, that are not flat."""
        usable = self._beats.valid & np.any(self._beats.values[..., 1:], axis=(1, 2))[:, None]
        usable = np.vstack([usable, usable[self._pooled].any(axis=0)])
        n_strings = np.count_nonzero(usable @ features.indicators(self._string_of), axis=1)
        return (usable.sum(axis=1) >= FEWEST_EPOCHS) & (n_strings > 1)

    def beyond_overlap(self) -> np.ndarray:
        """Against responses that add up: one term for each of the last few stimuli, whatever its shape."""
        padded = np.array([list(history.rjust(LONGEST_HISTORY)) for history in self._histories])
        symbols = np.hstack([features.indicators(column) for column in padded.T])
        terms = orthonormal(features.centred(symbols, self._blocks))
        strings = features.centred(features.indicators(self._string_of), self._blocks)
        design = orthonormal(features.unexplained(strings, terms))
        if not design.size:
            return self._nothing.p_values
        tester = self._tester(self._beats.less_terms(self._blocks, terms), self._string_of)
        return self._p_values(tester.strength(tester.beside(terms, design, self._blocks)))

    def along(self, weights: np.ndarray, history: bool) -> np.ndarray:
        """The head's p-value for a wave along each column of weights, which sums to 0 in every block.

        With `history`, they also sum to 0 over each current symbol, and a filter's leak does not count.
        """
        tester = self._tester_for(history)
        rows = np.flatnonzero(weights.any(axis=1))
        sums = tester.within(rows, weights[rows] / np.linalg.norm(weights, axis=0), self._blocks[rows])
        return self._p_values(tester.strengths(sums, powers=False).clip(1))[:, -1]

    def splitting(self, unit: int) -> set[str]:
        """Given history, the endings whose earlier symbol matters: those that pass a test, or the best."""
        p_values = {ending: 1 / split.strength[unit] for ending, split in self._splits.items()}
        passed = {ending for ending, p in p_values.items() if p <= ALPHA / len(p_values)}
        return passed or {min(p_values, key=p_values.__getitem__)}

    def _tester_for(self, history: bool) -> Tester:
        """It is made once, though the verdicts and the contrasts may ask for it from two threads."""
        with self._locks[history]:
            if history not in self._testers:
                strata = self._blocks * MAX_SYMBOLS + self._last if history else self._blocks
                residuals = self._beats.less_means(strata)
                self._testers[history] = self._tester(residuals, self._last if history else None)
            return self._testers[history]

    @cached_property
    def _splits(self) -> dict[str, Split]:
        endings = sorted({string[cut:] for string in self._strings.tolist() for cut in range(1, self._depth)})
        splits = {one: self._split(self._tester_for(history=True), one, self._blocks) for one in endings}
        return {ending: split for ending, split in splits.items() if split}

    def _finding(self, strength: np.ndarray, effect: np.ndarray) -> Finding:
        return Finding(strength, self._p_values(strength), effect)

    def _p_values(self, strength: np.ndarray) -> np.ndarray:
        """The first terms of 1 / (strength - crowding), which stay finite."""
        share = self._crowding / strength
        return np.minimum(1, (1 + share + share**2) / strength)

    def _tester(self, residuals: np.ndarray, leaking: np.ndarray | None) -> Tester:
        """`leaking` groups the epochs by the responses that the null model allows to differ."""
        beats, pooled = self._beats, self._pooled
        components = Components(residuals[pooled, :, : beats.n_wave], beats.valid[pooled])
        leak = np.empty((0, beats.n_wave))
        if leaking is not None:
            leak = leak_waveforms(beats, pooled, components, leaking, self.cutoff)
        return Tester(residuals, beats, self._string_of, pooled, leak, components)

    def _before(self, ending: str) -> np.ndarray:
        """For each epoch, the symbol before this ending, or -1 if its string ends otherwise."""
        symbols = [number(s[-len(ending) - 1]) if s.endswith(ending) else -1 for s in self._strings.tolist()]
        return np.array(symbols)[self._string_of]

    def _split(self, tester: Tester, ending: str, strata: np.ndarray) -> Split | None:
        """All the symbols before the ending are compared at once, and each with the rest."""
        before = self._before(ending)
        rows = np.flatnonzero(before >= 0)
        each = features.centred(features.indicators(before[rows]), strata[rows])
        basis = orthonormal(each)
        if not (n := basis.shape[1]):
            return None
        if n == 1:
            sums = tester.within(rows, basis, strata[rows])
            return Split(sums, tester.strength(sums))
        sums = tester.within(rows, np.hstack([basis, features.unit_columns(each)]), strata[rows])
        together, alone = sums.of(slice(n)), sums.of(slice(n, None))
        strengths = tester.strengths(Sums.joined([together.total(), alone]))
        return Split(together, (strengths[0] + strengths[1:].mean(axis=0)) / 2)
