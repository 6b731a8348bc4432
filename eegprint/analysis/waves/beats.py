"""One look at the contrasts of one condition. The p-values here are for one contrast and this look alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eegprint.analysis.evidence import features
from eegprint.analysis.evidence.questions import Evidence
from eegprint.analysis.waves import leak
from eegprint.analysis.waves.contrasts import FEWEST_A_SIDE, Comparison, comparison
from eegprint.analysis.waves.describe import described
from eegprint.analysis.waves.linear import LinearModel, coefficient_weights, without_artefacts
from eegprint.core.records import Values
from eegprint.core.tree import ContextTree
from eegprint.core.waves import ContrastResult, EvokedResponse, Leak

ALONE = 1.3
"""The head's p-values are calibrated for its many contrasts together, and one alone has a heavier tail. Tuned
on 1,800 random contrasts of the real noise of benchmarks/contrasts.py."""
STRETCHES = 64
"""Chosen: so many means lose little against all the epochs."""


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
    members = features.indicators(np.arange(n) * min(n, STRETCHES) // n).T
    usable = sample.data if sample.usable.all() else sample.data * sample.usable[..., None]
    counts = members @ sample.usable
    means = np.tensordot(members.astype(usable.dtype), usable, 1) / counts.clip(1)[:, :, None]
    line = np.linalg.qr(np.vander(times, 2))[0]
    model = LinearModel(means - means @ line @ line.T, counts > 0, np.ones((len(means), 1)))
    estimate = model.estimate(counts / counts.sum(axis=0).clip(1), FEWEST_A_SIDE)
    if estimate is None or len(times) < 3:
        return None
    return EvokedResponse(float(estimate.p_values.min()), described(estimate, sample.names, times))


class BeatContrasts:
    """The waves are plain means. Their tests are the head's, from the `evidence` of the same epochs."""

    def __init__(self, sample: BeatSample, evidence: Evidence) -> None:
        self._sample, self._evidence = sample, evidence
        self._data, self._valid, strings = sample.data, sample.usable, sample.strings
        self._blocks = features.blocks(len(strings))
        design = np.hstack([features.indicators(strings), features.indicators(self._blocks)])
        self._model = LinearModel(self._data, self._valid, design)
        self._neighbours = leak.Neighbours(self._data, self._valid, sample.symbols, sample.places)

    def contrasts(self, names: Sequence[str], tree: ContextTree | None) -> dict[str, ContrastResult]:
        results = {}
        alike: dict[str, dict[str, np.ndarray]] = {}
        for name in names:
            compared = comparison(name, self._sample.histories, tree, self._sample.values)
            results[name], weights = self._estimated(name, compared)
            if results[name].wave:
                alike.setdefault(compared.ending, {})[name] = weights
        for ending, own in alike.items():
            p_values = self._evidence.along(np.column_stack(list(own.values())), history=bool(ending))
            for name, p_value in zip(own, p_values.tolist(), strict=True):
                results[name] = replace(results[name], p_value=min(1.0, ALONE * p_value))
        return results

    def _estimated(self, name: str, compared: Comparison) -> tuple[ContrastResult, np.ndarray]:
        """The contrast's wave, and each epoch's weight in it where no channel is missing."""
        result = ContrastResult(name, counts=compared.counts, note=compared.problem)
        if compared.problem:
            return result, np.empty(0)
        strata = features.indicators(self._blocks * (compared.groups.max() + 1) + compared.groups)
        valid = np.column_stack([self._valid, np.ones(len(strata), bool)]) & compared.members[:, None]
        weights = coefficient_weights(compared.column, strata, valid)
        estimate = self._model.estimate(weights[:, :-1], FEWEST_A_SIDE / 2)
        if estimate is None:
            note = "Too few of its epochs lie near each other in time, on a channel that varies."
            return replace(result, note=note), np.empty(0)
        sample = self._sample
        sources, share = self._neighbours.summed(weights[:, -1], estimate.rows)
        own_leak = Leak(sources, self._evidence.cutoff, sample.has_level)
        leaks = leak.by_filter(own_leak, share * self._model.noise[estimate.rows, None], sample.times)
        wave = described(replace(estimate, bias=np.abs(leaks).max(axis=0)), sample.names, sample.times)
        return replace(result, wave=replace(wave, leak=own_leak)), weights[:, -1]
