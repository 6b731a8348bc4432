"""One look at the beats of one condition. The p-values here are for one contrast and this look alone."""

from collections.abc import Sequence

import numpy as np

from eegprint.analysis.waves.contrasts import FEWEST_A_SIDE, comparison
from eegprint.analysis.waves.describe import described
from eegprint.analysis.waves.linear import LinearModel, coefficient_weights, indicators, without_artefacts
from eegprint.core.tree import ContextTree
from eegprint.core.waves import ContrastResult, EvokedResponse

BLOCK = 48
STRETCHES = 64
"""Chosen: so many means lose little against all the epochs."""


class Beats:
    """`data` is (n, channels, times), in order of time, and `valid` is (n, channels)."""

    def __init__(
        self,
        data: np.ndarray,
        valid: np.ndarray,
        histories: Sequence[str],
        names: Sequence[str],
        times: np.ndarray,
        depth: int,
    ) -> None:
        self.histories, self._names, self._times = histories, names, times
        strings = np.array([history[-depth:] for history in histories])
        self._data, self._valid = data, without_artefacts(data, valid, strings)
        self._blocks = np.arange(len(data)) * max(1, round(len(data) / BLOCK)) // len(data)
        self._design = np.hstack([indicators(strings), indicators(self._blocks)])
        self._model = LinearModel(data, self._valid, self._design)

    def contrast(self, name: str, tree: ContextTree | None) -> ContrastResult:
        compared = comparison(name, self.histories, tree)
        if compared.problem:
            return ContrastResult(name, counts=compared.counts, note=compared.problem)
        strata = indicators(self._blocks * (compared.groups.max() + 1) + compared.groups)
        weights = coefficient_weights(compared.column, strata, self._valid & compared.members[:, None])
        estimate = self._model.estimate(weights, FEWEST_A_SIDE / 2)
        if estimate is None:
            note = "Too few of its epochs lie near each other in time, on a channel that varies."
            return ContrastResult(name, counts=compared.counts, note=note)
        wave = described(estimate, self._names, self._times)
        return ContrastResult(name, p_value=float(estimate.p_values.min()), wave=wave, counts=compared.counts)

    def evoked_response(self) -> EvokedResponse | None:
        """Tests the means of stretches of the run, which are quicker than its epochs and linger less."""
        n = len(self._data)
        members = indicators(np.arange(n) * min(n, STRETCHES) // n).T * self._valid.T[:, None]
        counts = members.sum(axis=2).T
        sums = members.astype(self._data.dtype) @ self._data.transpose(1, 0, 2)
        means = sums.transpose(1, 0, 2) / counts.clip(1)[:, :, None]
        line = np.linalg.qr(np.vander(self._times, 2))[0]
        model = LinearModel(means - means @ line @ line.T, counts > 0, np.ones((len(means), 1)))
        estimate = model.estimate(counts / counts.sum(axis=0).clip(1), FEWEST_A_SIDE)
        if estimate is None:
            return None
        return EvokedResponse(float(estimate.p_values.min()), described(estimate, self._names, self._times))
