"""A channel's verdict from look to look, at one error rate for all looks and all channels."""

from collections.abc import Sequence

import numpy as np

from eegprint.analysis.evidence.electrode import Evidence
from eegprint.core.results import Look, Verdict
from eegprint.core.settings import ALPHA

FEWEST_EPOCHS = 36


class Verdicts:
    """History is claimed only with a response, and more than overlap only with history.

    So a channel can first go wrong at one step only, and the steps need not share the error rate.
    """

    def __init__(self, depth: int, sfreq: float, n_channels: int) -> None:
        self._depth, self._sfreq, self._n_channels = depth, sfreq, n_channels
        self._response = self._history = self._overlap = 1.0
        self.looks: tuple[Look, ...] = ()
        self.tree: tuple[str, ...] = ()
        self.raw: tuple[float | None, float | None] = (None, None)
        """The last look's p-values for a response and for history, before any allowance."""

    @property
    def verdict(self) -> Verdict:
        return self.looks[-1].verdict if self.looks else "insufficient-data"

    def look(self, n_stimuli: int, share: float, beats: np.ndarray, histories: Sequence[str]) -> None:
        """Takes a planned look at all the epochs of the first `n_stimuli`."""
        if len(beats) < FEWEST_EPOCHS or len({history[-self._depth :] for history in histories}) < 2:
            return
        evidence = Evidence(beats, histories, self._depth, self._sfreq)
        allowance = self._n_channels / share
        self._response = min(self._response, evidence.response.p_value * allowance)
        self._history = min(self._history, evidence.history.p_value * allowance)
        p_history = max(self._response, self._history)
        if p_history <= ALPHA:
            self._overlap = min(self._overlap, evidence.beyond_overlap() * allowance)
        p_values = (self._response, p_history, max(p_history, self._overlap))
        self.looks += (Look(n_stimuli, *p_values, evidence.response.effect, evidence.history.effect),)
        self.raw = (evidence.response.p_value, evidence.history.p_value)
        if self._response <= ALPHA:
            self.tree = evidence.tree(history=p_history <= ALPHA)
