"""Prediction, over all of a participant's conditions together."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from eegprint.analysis.evidence.looks import NEARLY_COMPLETE, PlannedLook
from eegprint.analysis.learning.design import REMEDY, obstacle, shortage
from eegprint.analysis.learning.regression import SurpriseRegression, UntestableError
from eegprint.analysis.learning.responses import Responses
from eegprint.analysis.learning.sequence import HeardSequence
from eegprint.analysis.learning.size import surprise_size
from eegprint.core.learning import Prediction, PredictionLook
from eegprint.core.records import Epoch, Outcome
from eegprint.core.tree import ContextTree
from eegprint.pipeline.epoch_store import EpochStore
from eegprint.pipeline.pooled import pooled_beats
from eegprint.stream.epoching.epocher import Epocher

NO_LOOK = "There are too few stimuli for a first look."


class PredictionAnalysis:
    """`outcomes` and `stores` are the pipeline's own, and grow."""

    def __init__(
        self,
        outcomes: list[Outcome],
        stores: Mapping[str, EpochStore],
        epocher: Epocher,
        planned: int | None = None,
    ) -> None:
        self._outcomes, self._stores, self._epocher, self._planned = outcomes, stores, epocher, planned
        self._result = Prediction(reason=NO_LOOK)
        self._undescribed: SurpriseRegression | None = None

    def look(self, look: PlannedLook) -> None:
        outcomes, looks = self._outcomes[: look.stimuli], self._result.looks
        counts = Counter(outcome.stimulus.condition for outcome in outcomes)
        trees = {name: self._stores[name].tree_at(count) for name, count in counts.items()}
        heard = heard_sequence(outcomes, trees, {name: self._stores[name].sounds for name in counts})
        try:
            self._undescribed = regression_of(heard, outcomes, self._epocher)
        except UntestableError as error:
            self._result = Prediction(looks, reason=self._reason(error, look.stimuli))
            self._undescribed = None
            return
        p_value = self._undescribed.p_value(self._epocher.settings.seed)
        latest = PredictionLook(look.stimuli, p_value, look.level)
        self._result = Prediction((*looks, latest), information=self._undescribed.information)

    def result(self) -> Prediction:
        # A file passes all its looks at once, and only the last one's wave is ever seen.
        if self._undescribed:
            wave, height = surprise_size(self._undescribed)
            self._result, self._undescribed = replace(self._result, wave=wave, height=height), None
        return self._result

    def _reason(self, error: UntestableError, n_stimuli: int) -> str:
        # Rules that are to take turns have not done so at the first looks, and the design is not at fault.
        if self._planned and n_stimuli < NEARLY_COMPLETE * self._planned and len(self._stores) > 1:
            return f"The first {n_stimuli:,} of {self._planned:,} planned stimuli do not allow it. {error}"
        return f"{error} {REMEDY}"


def regression_of(heard: HeardSequence, outcomes: Sequence[Outcome], epocher: Epocher) -> SurpriseRegression:
    """Raises `UntestableError`. The beats are not touched unless the design allows a test."""
    if reason := obstacle(heard):
        raise UntestableError(reason)
    return SurpriseRegression(heard, pooled_responses(outcomes, epocher))


def heard_sequence(
    outcomes: Sequence[Outcome],
    trees: Mapping[str, ContextTree | None],
    sounds: Mapping[str, str] | None = None,
) -> HeardSequence:
    stimuli = [outcome.stimulus for outcome in outcomes]
    names = dict.fromkeys(stimulus.condition for stimulus in stimuli)
    return HeardSequence(
        symbols=np.array([stimulus.symbol for stimulus in stimuli]),
        onsets=np.array([stimulus.time for stimulus in stimuli]),
        runs=[stimulus.run for stimulus in stimuli],
        conditions=[stimulus.condition for stimulus in stimuli],
        trees={name: trees.get(name) for name in names},
        starts=np.array([len(stimulus.history) <= 1 for stimulus in stimuli]),
        sounds=sounds or {},
    )


def pooled_responses(outcomes: Sequence[Outcome], epocher: Epocher) -> Responses:
    """The beats of the electrodes that are tested together, all as long as the shortest."""
    epochs = {place: outcome for place, outcome in enumerate(outcomes) if isinstance(outcome, Epoch)}
    if not epochs:
        raise UntestableError(shortage(0, 0))
    shortest = min(epochs.values(), key=lambda epoch: epoch.beat.shape[1])
    beats, valid = pooled_beats([one.shortened(shortest.beat.shape[1]) for one in epochs.values()], epocher)
    times = shortest.beat_times(epocher.sfreq)
    return Responses(np.array(list(epochs)), beats, valid, epocher.cleaner.pooled, times)
