"""One look at the contrasts of one condition. The p-values here are for one contrast and this look alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eegprint.analysis.evidence import features
from eegprint.analysis.evidence.questions import Evidence
from eegprint.analysis.waves import leak
from eegprint.analysis.waves.band import Estimate
from eegprint.analysis.waves.contrasts import FEWEST_A_SIDE, Comparison, comparison
from eegprint.analysis.waves.describe import described
from eegprint.analysis.waves.linear import (
    LinearModel,
    coefficient_weights,
    epochs_in_effect,
    without_artefacts,
)
from eegprint.core.records import Values
from eegprint.core.tree import ContextTree
from eegprint.core.waves import ContrastResult, EvokedResponse, Leak, Wave

ALONE = 1.3
"""The head's p-values are calibrated for its many contrasts together, and one alone has a heavier tail. Tuned
on 1,800 random contrasts of the real noise of benchmarks/contrasts.py."""
STRETCHES = 64
"""Chosen: so many means lose little against all the epochs."""
FEWEST_IN_EFFECT = FEWEST_A_SIDE / 2
TOO_SCATTERED = "Too few of its epochs lie near each other in time, on a channel that varies."


@dataclass(frozen=True, eq=False)
class BeatSample:
    """The epochs of a look, in order of time."""

    data: np.ndarray
    """(epochs, channels, times), measured from their first moments unless they have their level."""
    valid: np.ndarray
    names: Sequence[str]
    times: np.ndarray
    has_level: bool
    histories: Sequence[str]
    places: np.ndarray
    """Of the epochs among the stimuli."""
    symbols: np.ndarray
    """Of all the stimuli."""
    depth: int
    values: Sequence[Values] = ()
    """Each epoch's numbers from a table of events."""

    @cached_property
    def strings(self) -> np.ndarray:
        return np.array([history[-self.depth :] for history in self.histories])

    @cached_property
    def usable(self) -> np.ndarray:
        return without_artefacts(self.data, self.valid, self.strings)


def evoked_response(sample: BeatSample) -> EvokedResponse | None:
    """Tests the means of stretches of the run, which are quicker than its epochs and linger less."""
    n, times = len(sample.data), sample.times
    edges = np.flatnonzero(np.diff(np.arange(n) * min(n, STRETCHES) // n)) + 1
    stretches = list(zip(np.split(sample.data, edges), np.split(sample.usable, edges), strict=True))
    counts = np.array([usable.sum(axis=0) for _, usable in stretches])
    sums = np.array([np.sum(data * usable[..., None], axis=0) for data, usable in stretches])
    means = sums / counts.clip(1)[:, :, None]
    line = np.linalg.qr(np.vander(times, 2))[0]
    model = LinearModel(means - means @ line @ line.T, counts > 0, np.ones((len(means), 1)))
    estimate = model.estimate(counts / counts.sum(axis=0).clip(1), FEWEST_A_SIDE)
    if estimate is None or len(times) < 3:
        return None
    return EvokedResponse(float(estimate.p_values.min()), described(estimate, sample.names, times))


class BeatContrasts:
    """The tests are the head's, from the `evidence` of the same epochs. The waves are plain means."""

    def __init__(
        self, sample: BeatSample, evidence: Evidence, names: Sequence[str], tree: ContextTree | None
    ) -> None:
        self._sample, self._cutoff = sample, evidence.cutoff
        self._blocks = features.blocks(len(sample.data))
        self._weights: dict[str, np.ndarray] = {}
        """Of the contrasts that can be tested: a column for each channel, and one as if none were missing."""
        self.results: dict[str, ContrastResult] = {}
        """Without their waves, which take far longer."""
        by_ending: dict[str, list[str]] = {}
        for name in names:
            compared = comparison(name, sample.histories, tree, sample.values)
            problem = compared.problem or self._weigh(name, compared)
            self.results[name] = ContrastResult(name, counts=compared.counts, note=problem)
            if not problem:
                by_ending.setdefault(compared.ending, []).append(name)
        for ending, alike in by_ending.items():
            weights = np.column_stack([self._weights[name][:, -1] for name in alike])
            for name, p_value in zip(alike, evidence.along(weights, bool(ending)).tolist(), strict=True):
                self.results[name] = replace(self.results[name], p_value=min(1.0, ALONE * p_value))

    def waves(self, names: Sequence[str]) -> dict[str, Wave | None]:
        """Of contrasts that were tested."""
        if not names:
            return {}
        sample = self._sample
        design = np.hstack([features.indicators(sample.strings), features.indicators(self._blocks)])
        model = LinearModel(sample.data, sample.usable, design)
        neighbours = leak.Neighbours(sample.data, sample.usable, sample.symbols, sample.places)
        estimates = model.estimates([self._weights[name][:, :-1] for name in names], FEWEST_IN_EFFECT)
        return {
            name: self._wave(estimate, self._weights[name][:, -1], neighbours) if estimate else None
            for name, estimate in zip(names, estimates, strict=True)
        }

    def _weigh(self, name: str, compared: Comparison) -> str:
        """Keeps the contrast's weights, or says why there are none."""
        strata = features.indicators(self._blocks * (compared.groups.max() + 1) + compared.groups)
        valid = np.column_stack([self._sample.usable, np.ones(len(strata), bool)]) & compared.members[:, None]
        weights = coefficient_weights(compared.column, strata, valid)
        if epochs_in_effect(weights[:, :-1].T).max() < FEWEST_IN_EFFECT:
            return TOO_SCATTERED
        self._weights[name] = weights
        return ""

    def _wave(self, estimate: Estimate, weights: np.ndarray, neighbours: leak.Neighbours) -> Wave:
        sample = self._sample
        sources, share = neighbours.summed(weights, estimate.rows)
        own_leak = Leak(sources, self._cutoff, sample.has_level)
        leaks = leak.by_filter(own_leak, share * estimate.noise[:, None], sample.times)
        wave = described(replace(estimate, bias=np.abs(leaks).max(axis=0)), sample.names, sample.times)
        return replace(wave, leak=own_leak)
