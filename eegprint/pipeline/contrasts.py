"""The contrasts of one condition, from look to look."""

from dataclasses import replace

import numpy as np

from eegprint.analysis.evidence.looks import PlannedLook
from eegprint.analysis.waves import contrasts
from eegprint.analysis.waves.beats import Beats
from eegprint.analysis.waves.describe import from_onset
from eegprint.core.waves import ContrastResult, EvokedResponse
from eegprint.pipeline.epoch_store import EpochStore
from eegprint.stream.epoching.epocher import Epocher

FEWEST_EPOCHS = 2 * contrasts.FEWEST_A_SIDE


class ContrastAnalysis:
    def __init__(self, store: EpochStore, epocher: Epocher) -> None:
        self._store, self._epocher = store, epocher
        self._lowest: dict[str, float] = {}
        """Each contrast's smallest p-value so far, with allowance for the looks."""
        self._contrasts = {
            name: ContrastResult(name, True, note="There are too few epochs.")
            for name in store.settings.contrasts
        }
        self._response: EvokedResponse | None = None

    def update(self) -> None:
        """Waves change only at looks, so that each stands beside its own p-value."""

    def look(self, look: PlannedLook) -> None:
        beats = self._beats(look.stimuli)
        if beats is None:
            return
        named, tree = self._store.settings.contrasts, self._store.tree
        symbols = {history[-1] for history in beats.histories}
        defaults = contrasts.default_contrasts(symbols, tree, named)
        results = {name: beats.contrast(name, tree) for name in (*named, *defaults)}
        for name, result in results.items():
            if result.p_value is not None:
                self._lowest[name] = min(self._lowest.get(name, np.inf), result.p_value / look.share)
        tested = {name: self._lowest[name] for name, result in results.items() if result.wave}
        adjusted = contrasts.holm(tested, contrasts.shares(named, defaults))
        self._contrasts = {
            name: replace(result, named=name in named, p_value=adjusted.get(name))
            for name, result in results.items()
        }
        if response := beats.evoked_response():
            earlier = self._response.p_value if self._response else 1.0
            self._response = replace(response, p_value=min(earlier, response.p_value / look.share))

    def contrasts(self) -> dict[str, ContrastResult]:
        return self._contrasts

    def evoked_response(self) -> EvokedResponse | None:
        return self._response

    def _beats(self, n_stimuli: int) -> Beats | None:
        epochs = [epoch for place, epoch in self._store.epochs if place < n_stimuli]
        if len(epochs) < FEWEST_EPOCHS:
            return None
        cleaner, acquisition = self._epocher.cleaner, self._epocher.acquisition
        rows = [cleaner.names.index(name) for name in cleaner.pooled]
        data, times = (
            np.array([epoch.beat[rows] for epoch in epochs]),
            epochs[0].beat_times(self._epocher.sfreq),
        )
        # Epochs that were cut elsewhere and start at their stimulus are the only ones that keep their level.
        if acquisition.epoch_start is None or acquisition.epoch_start < 0 or acquisition.own_filter:
            data = from_onset(data, times)
        valid = np.array([epoch.valid[rows] for epoch in epochs])
        histories = [epoch.stimulus.history for epoch in epochs]
        return Beats(data, valid, histories, cleaner.pooled, times, self._store.settings.depth)
