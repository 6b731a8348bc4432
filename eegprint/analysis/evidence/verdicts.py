"""The verdicts of the head and its channels from look to look, at one error rate for them all."""

import numpy as np

from eegprint.analysis.evidence.looks import PlannedLook
from eegprint.analysis.evidence.questions import Evidence
from eegprint.core.results import Look, Verdict
from eegprint.core.settings import ALPHA

HEAD = -1
"""The head's place, after the channels."""
MEANWHILE = 0.2
"""The channels' share of the error rate while the head's history is still in question. Chosen: about what
the looks leave unspent because they see the same epochs (benchmarks/calibration.py)."""


class Verdicts:
    """History is claimed only with a difference, and a channel claims only what the head has.

    So the first false claim can come at one step only, and the steps need not share the error rate. Of the
    `n_channels`, only `n_claiming` are reported.
    """

    def __init__(self, n_channels: int, n_claiming: int, depth: int) -> None:
        self._n_claiming, self._meanwhile = n_claiming, MEANWHILE if depth > 1 else 1.0
        self._lowest = np.ones((3, n_channels + 1))
        """Each unit's smallest p-values so far: for a difference, for history, and for more than overlap."""
        self.looks: list[tuple[Look, ...]] = [()] * (n_channels + 1)
        self.splitting: list[set[str]] = [set() for _ in self.looks]
        """Under history, the endings whose earlier symbol matters."""
        self.raw: list[tuple[float | None, float | None]] = [(None, None)] * (n_channels + 1)
        """The last look's harmonic means for a difference and for history, before any allowance or gate."""

    def verdict(self, unit: int) -> Verdict:
        return self.looks[unit][-1].verdict if self.looks[unit] else "insufficient-data"

    def look(self, look: PlannedLook, evidence: Evidence) -> None:
        testable = evidence.testable
        if not testable[HEAD]:
            return
        response, history = evidence.response, evidence.history
        for lowest, finding in zip(self._lowest[:2], (response, history), strict=True):
            np.minimum(lowest, finding.p_values / look.share, out=lowest, where=testable)
        if self._lowest[:2, HEAD].max() <= ALPHA:
            overlap = self._lowest[2]
            np.minimum(overlap, evidence.beyond_overlap() / look.share, out=overlap, where=testable)
        gated = self._gated()
        for unit in np.flatnonzero(testable).tolist():
            p_response, p_history, p_overlap = gated[:, unit].tolist()
            effects = float(response.effect[unit]), float(history.effect[unit])
            self.looks[unit] += (Look(look.stimuli, p_response, p_history, p_overlap, *effects),)
            self.raw[unit] = float(response.raw[unit]), float(history.raw[unit])
            if self.verdict(unit) == "history":
                self.splitting[unit] = evidence.splitting(unit)

    def _gated(self) -> np.ndarray:
        """The p-values for a difference, history and more than overlap, each at least the one before."""
        steps = np.maximum.accumulate(self._lowest)
        head, own = steps[:, HEAD:], self._n_claiming * steps[:, :HEAD]
        channels = np.maximum(own, np.maximum(head, head[1]))
        channels[0] = np.minimum(channels[0], np.maximum(own[0] / self._meanwhile, head[0]))
        return np.hstack([channels, head]).clip(max=1)
