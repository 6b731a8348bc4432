"""The contrasts of one condition, from look to look."""

from dataclasses import replace

import numpy as np

from eegprint.analysis.evidence.looks import PlannedLook
from eegprint.analysis.evidence.questions import Evidence
from eegprint.analysis.waves import contrasts
from eegprint.analysis.waves.beats import TOO_SCATTERED, BeatContrasts, BeatSample, evoked_response
from eegprint.analysis.waves.describe import onset_level
from eegprint.core.waves import ContrastResult, EvokedResponse
from eegprint.pipeline.epoch_store import EpochStore
from eegprint.pipeline.pooled import pooled_beats
from eegprint.stream.epoching.epocher import Epocher

OUTLASTING = 0.03
"""Seconds. Chosen: a beat ends a little before the next stimulus, and so little is not worth a regression."""
GLANCES, GLANCE_SHARE = (32, 64, 128), 0.05
"""Chosen: a set-up cannot wait for the first look, so the evoked response is tested at these counts too."""


class ContrastAnalysis:
    def __init__(self, store: EpochStore, epocher: Epocher) -> None:
        self._store, self._epocher = store, epocher
        self._lowest: dict[str, float] = {}
        """Each contrast's smallest p-value so far, with allowance for the looks."""
        self._contrasts = {
            name: ContrastResult(name, True, note="There are too few epochs.")
            for name in store.settings.contrasts
        }
        self._undescribed: BeatContrasts | None = None
        self._responses: dict[int, EvokedResponse] = {}
        """By the number of stimuli."""
        self._lowest_response, self._glances = 1.0, list(GLANCES)

    def look(self, look: PlannedLook, evidence: Evidence | None) -> None:
        """`evidence` is that of the head at the same look."""
        sample = self._sample(look.stimuli)
        self._test_response(sample, look.share * (1 - len(GLANCES) * GLANCE_SHARE))
        if sample is None or evidence is None or not evidence.testable[-1]:
            return
        settings, tree = self._store.settings, self._store.tree_at(look.stimuli)
        named = settings.contrasts
        defaults = contrasts.default_contrasts({history[-1] for history in sample.histories}, tree, named)
        self._undescribed = BeatContrasts(sample, evidence, [*named, *defaults], tree)
        results = dict(self._undescribed.results)
        if self._outlasts(sample.times[-1]):
            from eegprint.pipeline.overlap import without_overlap  # its splines are slow to import

            results = without_overlap(results, self._store, self._epocher, look.stimuli)
        for name, result in results.items():
            if result.p_value is not None:
                self._lowest[name] = min(self._lowest.get(name, np.inf), result.p_value / look.share)
        tested = {name: self._lowest[name] for name, result in results.items() if result.p_value is not None}
        adjusted = contrasts.holm(tested, contrasts.shares(named, defaults))
        for name, p_value in adjusted.items():
            earlier = self._contrasts.get(name, results[name]).looks
            results[name] = replace(results[name], p_value=p_value, looks=(*earlier, (look.stimuli, p_value)))
        self._contrasts = {name: replace(result, named=name in named) for name, result in results.items()}

    def contrasts(self) -> dict[str, ContrastResult]:
        """The waves are made here, since a file passes all its looks at once and shows only the last."""
        if self._undescribed:
            results = dict(self._contrasts)
            tested = [name for name, one in results.items() if one.p_value is not None and not one.wave]
            for name, wave in self._undescribed.waves(tested).items():
                result = replace(results[name], wave=wave)
                results[name] = result if wave else replace(result, p_value=None, note=TOO_SCATTERED)
            self._contrasts, self._undescribed = results, None
        return self._contrasts

    def evoked_response(self) -> EvokedResponse | None:
        while self._glances and self._glances[0] <= len(self._store.stimuli):
            self._test_response(self._sample(self._glances.pop(0)), GLANCE_SHARE)
        if not self._responses:
            return None
        return replace(self._responses[max(self._responses)], p_value=self._lowest_response)

    def _test_response(self, sample: BeatSample | None, share: float) -> None:
        if sample and (response := evoked_response(sample)):
            self._responses[len(sample.symbols)] = response
            self._lowest_response = min(self._lowest_response, response.p_value / share)

    def _outlasts(self, beat_end: float) -> bool:
        """Whether the epochs go on after the beat, and were cut from continuous EEG."""
        longer = self._epocher.times[-1] > beat_end + OUTLASTING
        return bool(longer) and self._store.epochs[0][1].baseline is not None

    def _sample(self, n_stimuli: int) -> BeatSample | None:
        cleaner, acquisition = self._epocher.cleaner, self._epocher.acquisition
        epochs = self._store.until(n_stimuli)
        if not epochs:
            return None
        times = epochs[0].beat_times(self._epocher.sfreq)
        data, valid = pooled_beats(epochs, self._epocher)
        # Only epochs that were cut elsewhere, from their stimulus on, keep their level.
        start = acquisition.epoch_start
        has_level = start is not None and start >= 0 and not acquisition.own_filter
        if not has_level:
            data -= onset_level(data, times)
        return BeatSample(
            data=data,
            valid=valid,
            names=cleaner.pooled,
            times=times,
            has_level=has_level,
            histories=[epoch.stimulus.history for epoch in epochs],
            places=self._store.places(len(epochs)),
            symbols=np.array([stimulus.symbol for stimulus in self._store.stimuli[:n_stimuli]]),
            depth=self._store.settings.depth,
            values=[epoch.stimulus.values for epoch in epochs],
        )
