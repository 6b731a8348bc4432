"""One condition's verdicts, from its store of epochs."""

from dataclasses import dataclass, replace

import numpy as np

from eegprint.analysis.evidence.beats import Beats
from eegprint.analysis.evidence.leak import highest_cutoff
from eegprint.analysis.evidence.looks import PlannedLook
from eegprint.analysis.evidence.questions import Evidence
from eegprint.analysis.evidence.verdicts import HEAD, Verdicts
from eegprint.core.records import Epoch
from eegprint.pipeline.epoch_store import EpochStore, Spectra
from eegprint.pipeline.pooled import pooled_rows
from eegprint.stream.epoching.epocher import Epocher

NO_LEAK = np.empty((0, 0))


@dataclass(frozen=True, eq=False)
class Sample:
    """The epochs of the latest look, from which coordinates are learned too."""

    beats: Beats
    strings: np.ndarray
    leak: np.ndarray


class VerdictAnalysis:
    """Its units are the analysed channels, then any others that the head pools, and last the head."""

    def __init__(self, store: EpochStore, epocher: Epocher) -> None:
        self._store, self._epocher, cleaner = store, epocher, epocher.cleaner
        units = list(dict.fromkeys([*cleaner.analysed, *cleaner.pooled]))
        self.rows = [cleaner.names.index(name) for name in units]
        """Each unit's row in an epoch."""
        self.pooled = [units.index(name) for name in cleaner.pooled]
        self.verdicts = Verdicts(len(units), len(cleaner.analysed), store.settings.depth)
        self.sample: Sample | None = None
        self._spectra = Spectra(self.rows, epocher.sfreq)

    def gather(self, n_stimuli: int) -> Evidence | None:
        """The quick first part of a look. None if the head cannot be tested."""
        self.glance(n_stimuli)
        if not self.sample or len(epochs := self._store.until(n_stimuli)) < 2:
            return None
        histories, depth = [epoch.stimulus.history for epoch in epochs], self._store.settings.depth
        pooled, cutoff = np.array(self.pooled), self._highest_cutoff(epochs)
        places = self._store.places(len(epochs))
        evidence = Evidence(self.sample.beats, histories, depth, pooled, cutoff, places)
        return evidence if evidence.testable[HEAD] else None

    def judge(self, look: PlannedLook, evidence: Evidence) -> None:
        """The rest of the look that was last gathered."""
        assert self.sample
        self.verdicts.look(look, evidence)
        self.sample = replace(self.sample, leak=evidence.leak)

    def glance(self, n_stimuli: int) -> None:
        """Takes a sample and tests nothing."""
        if len(epochs := self._store.until(n_stimuli)) > 1:
            self.sample = Sample(self._spectra.beats(epochs), self._strings(epochs), NO_LEAK)

    def _strings(self, epochs: list[Epoch]) -> np.ndarray:
        return np.array([self._store.string(epoch) for epoch in epochs])

    def _highest_cutoff(self, epochs: list[Epoch]) -> float:
        acquisition, rows = self._epocher.acquisition, pooled_rows(self._epocher)
        levels = np.array([epoch.level[rows] for epoch in epochs if epoch.level is not None])
        interval = np.median(np.diff([epoch.stimulus.time for epoch in epochs]))
        beat = epochs[0].beat.shape[1] / self._epocher.sfreq
        return highest_cutoff(levels, beat / max(beat, float(interval)), acquisition.highpass)
