"""All the findings of one condition, and the order in which they are worked out."""

import operator
from collections.abc import Collection
from functools import partial

from eegprint.analysis.evidence.looks import LookQueue, PlannedLook, Schedule
from eegprint.analysis.order.sequence import StimulusRate
from eegprint.pipeline.clusters import ClusterAnalysis
from eegprint.pipeline.contrasts import ContrastAnalysis
from eegprint.pipeline.epoch_store import EpochStore, Tallies
from eegprint.pipeline.pooled import pooled_rows
from eegprint.pipeline.threads import Aside, second_thread
from eegprint.pipeline.verdicts import VerdictAnalysis
from eegprint.stream.epoching.epocher import Epocher

GLANCES = (24, 48)
"""Coordinates are learned at each look, and at these numbers of stimuli so that there is something to see."""


class ConditionAnalysis:
    """`update` is quick and the rest is slow. Once all is done, the findings depend on the data alone."""

    def __init__(
        self, store: EpochStore, epocher: Epocher, schedule: Schedule, detailed: Collection[str]
    ) -> None:
        self.store, self.epocher = store, epocher
        self.looks = LookQueue(schedule)
        self.tests = VerdictAnalysis(store, epocher)
        self.contrasts = ContrastAnalysis(store, epocher)
        self.stimulus_rate = StimulusRate(store.histories)
        self.tallies = Tallies(store, len(epocher.cleaner.names), pooled_rows(epocher))
        self.clusters = ClusterAnalysis(store, epocher, self.tests, self.tallies, detailed)
        self._glanced = 0

    def update(self) -> None:
        self.tallies.update()
        self.clusters.update()

    def take_look(self) -> bool:
        """Takes the next look, if one is due."""
        if look := self.looks.pop(len(self.store.histories)):
            with second_thread() as aside:
                self._look(look, aside)
                aside(self.contrasts.contrasts)
        return look is not None

    def pass_look(self, look: PlannedLook) -> None:
        """Takes a look whose waves will never be shown, on one thread."""
        self._look(look, operator.call)

    def refine(self) -> bool:
        """Does a piece of the clusters' slow work. False if there is none."""
        self.tallies.update()
        self._glance()
        return self.clusters.refine()

    def finish(self, completed: float | None, progress: bool, aside: Aside) -> None:
        """`completed` is as in `Schedule.ending_at`. The contrasts are not read here, so they go `aside`."""
        self.tallies.update()
        while look := self.looks.pop(len(self.store.histories), True, completed):
            self._look(look, aside)
        aside(self.contrasts.contrasts)
        self.clusters.finish(progress)

    def _look(self, look: PlannedLook, aside: Aside) -> None:
        evidence = self.tests.gather(look.stimuli)
        aside(partial(self.contrasts.look, look, evidence))
        if evidence:
            self.tests.judge(look, evidence)
        self.clusters.note_new_sample()

    def _glance(self) -> None:
        due = max((size for size in GLANCES if size <= len(self.store.histories)), default=0)
        if due > self._glanced and not self.looks.taken:
            self._glanced = due
            self.tests.glance(due)
            self.clusters.note_new_sample()
