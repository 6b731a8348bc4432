"""All the findings of one condition, and the order in which they are worked out."""

from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from eegprint.analysis.clustering.methods import Adaptive, Published
from eegprint.analysis.evidence.looks import LookQueue, PlannedLook, Schedule
from eegprint.analysis.evidence.verdicts import HEAD
from eegprint.analysis.order.sequence import Memories, StimulusRate
from eegprint.core.cores import n_cores
from eegprint.core.settings import Settings
from eegprint.pipeline.channel import ChannelClusters, Clustering
from eegprint.pipeline.contrasts import ContrastAnalysis
from eegprint.pipeline.epoch_store import EpochStore, Tallies
from eegprint.pipeline.threads import Aside, Job, second_thread
from eegprint.pipeline.verdicts import VerdictAnalysis
from eegprint.stream.epoching.epocher import Epocher

GLANCES = (24, 48)
"""Coordinates are learned at each look, and at these numbers of stimuli so that there is something to see."""
ORDER_GROWTH = 1.02
"""Finding an order takes longer as a run grows, so live it waits until the run is so much longer."""
FEW_CHANNELS = 4
"""So few are all followed in detail, since that costs little."""
CAP_DIRECTIONS = 64
"""For each of more channels than that. Chosen: it is still several for each coordinate."""


class ConditionAnalysis:
    """`update` is quick and jobs are slow. Once both are done, the findings depend on the data alone.

    The head and the channels named in `detailed` are followed from beat to beat, and get their stability.
    Under the adaptive method the others are clustered at each look, and only once they have a verdict.
    """

    def __init__(
        self, store: EpochStore, epocher: Epocher, schedule: Schedule, detailed: Collection[str]
    ) -> None:
        self.store, self.epocher, self._detailed = store, epocher, detailed
        self.looks = LookQueue(schedule)
        self.tests = VerdictAnalysis(store, epocher)
        self.contrasts = ContrastAnalysis(store, epocher)
        self.stimulus_rate = StimulusRate(store.histories)
        cleaner = epocher.cleaner
        self.tallies = Tallies(store, len(cleaner.names), [self.tests.rows[n] for n in self.tests.pooled])
        self.is_one_channel = len(self.tests.rows) == 1
        """The one channel is then the head too."""
        self._units = [HEAD] if self.is_one_channel else [HEAD, *range(len(cleaner.analysed))]
        memories = Memories(store.histories, store.settings.depth, store.settings.seed)
        self.clusters = {unit: ChannelClusters(store, memories) for unit in self._units}
        self._done: dict[tuple[str, int], object] = {}
        """For each step and unit, the state of things when it was last taken."""
        self._ordered_at: dict[int, int] = {}
        self._glanced = 0

    def update(self) -> None:
        self.tallies.update()
        state = (len(self.store.epochs), len(self.looks.taken), self.store.tree)
        due = [
            unit for unit in self._units if self._is_followed(unit) and self._is_due("update", unit, state)
        ]
        self._each(due, lambda unit: self.clusters[unit].update(self.tests.verdicts.verdict(unit)))

    def take_look(self) -> bool:
        """Takes the next look, if one is due."""
        if look := self.looks.pop(len(self.store.histories)):
            with second_thread() as aside:
                self._look(look, aside)
                aside(self.contrasts.contrasts)
        return look is not None

    def look(self, look: PlannedLook) -> None:
        """Takes a look whose waves will never be shown."""
        with second_thread() as aside:
            self._look(look, aside)

    def refine(self) -> bool:
        """Does the most urgent other job: the head's clusters, the channels', orders, and last stability."""
        self.tallies.update()
        job = next(self._jobs(), None)
        if job:
            job()
        return job is not None

    def finish(
        self,
        completed: float | None,
        each: Callable[[list[int]], Iterable[int]],
        aside: Aside,
    ) -> None:
        """`completed` is as in `Schedule.ending_at`. `each` may show the progress through the channels.

        Nothing here reads the contrasts, so they are handed `aside`.
        """
        self.tallies.update()
        while look := self.looks.pop(len(self.store.histories), True, completed):
            self._look(look, aside)
        aside(self.contrasts.contrasts)
        self._glance()
        self._each(
            [unit for unit in self._units if self._is_due("end", unit, self._stage(unit))], self._end, each
        )

    def _jobs(self) -> Iterator[Job]:
        n_stimuli = len(self.store.histories)
        self._glance()
        for unit in sorted(self._units, key=lambda unit: not self._is_detailed(unit)):
            if self._is_due("fit", unit, self._stage(unit)):
                yield partial(self._fit, unit)
        for unit in filter(self._is_followed, self._units):
            grown = n_stimuli >= ORDER_GROWTH * self._ordered_at.get(unit, 0)
            if self._is_due("order", unit, self.clusters[unit].found.labels) or grown:
                yield partial(self._order, unit)
        for unit in filter(self._is_detailed, self._units):
            if self._is_due("stability", unit, self._stage(unit)):
                yield partial(self._stability, unit)

    def _look(self, look: PlannedLook, aside: Aside) -> None:
        evidence = self.tests.gather(look.stimuli)
        aside(partial(self.contrasts.look, look, evidence))
        if evidence:
            self.tests.judge(look, evidence)

    def _glance(self) -> None:
        due = max((size for size in GLANCES if size <= len(self.store.histories)), default=0)
        if due > self._glanced and not self.looks.taken:
            self._glanced = due
            self.tests.glance(due)

    def _fit(self, unit: int) -> None:
        clusters, verdict = self.clusters[unit], self.tests.verdicts.verdict(unit)
        if self._is_published(unit):
            if not clusters.method and self._varies(unit):
                method = Published(len(self.epocher.times), self.tests.rows[unit], self.store.settings)
                clusters.start(method, 0)
        elif self._is_detailed(unit) or verdict in ("last-stimulus", "history"):
            self._learn(unit)
        clusters.review(verdict)
        self._order(unit, updated=True)
        if not self._is_followed(unit):
            clusters.start(None, 0)  # by far the largest part

    def _learn(self, unit: int) -> None:
        sample, settings = self.tests.sample, self.store.settings
        if sample is None or not self._varies(unit):
            return
        beats = sample.beats.only(self._members(unit))
        if beats.valid.any(axis=0).sum() > 1:
            one_of_many = unit != HEAD and len(self.tests.rows) > FEW_CHANNELS
            n_directions = settings.directions or (CAP_DIRECTIONS if one_of_many else Settings().n_directions)
            rows = [self.tests.rows[member] for member in self._members(unit)]
            method = Adaptive(beats, sample.strings, sample.leak, n_directions, rows, settings)
            self.clusters[unit].start(method, len(sample.strings))

    def _order(self, unit: int, updated: bool = False) -> None:
        clusters = self.clusters[unit]
        if not updated:
            clusters.update(self.tests.verdicts.verdict(unit))
        clusters.find_order()
        self._ordered_at[unit] = max(1, len(self.store.histories))
        self._done["order", unit] = clusters.found.labels

    def _stability(self, unit: int) -> None:
        clusters, verdict = self.clusters[unit], self.tests.verdicts.verdict(unit)
        clusters.update(verdict)
        clusters.find_stability(verdict)

    def _end(self, unit: int) -> None:
        self.clusters[unit].found = Clustering()
        self._fit(unit)
        if self._is_detailed(unit):
            self._stability(unit)
        self.clusters[unit].start(None, 0)

    def _each(
        self,
        units: list[int],
        work: Callable[[int], None],
        each: Callable[[list[int]], Iterable[int]] = iter,
    ) -> None:
        # With few directions the work is mostly Python's, and threads would only wait for each other.
        if self.store.settings.n_directions < 1000 or len(units) < 2:
            for unit in each(units):
                work(unit)
            return
        pool = ThreadPoolExecutor(n_cores())
        try:
            for _ in zip(each(units), pool.map(work, units), strict=True):
                pass
        finally:
            pool.shutdown(cancel_futures=True)

    def _is_due(self, step: str, unit: int, state: object) -> bool:
        """True once for each new state."""
        due = self._done.get((step, unit)) != state
        self._done[step, unit] = state
        return due

    def _stage(self, unit: int) -> object:
        """It changes when a unit's clusters must be worked out afresh."""
        n_strings = len(self.tallies.strings) if self._is_followed(unit) else 0
        return len(self.looks.taken), self._glanced, n_strings, self._is_detailed(unit)

    def _members(self, unit: int) -> list[int]:
        return self.tests.pooled if unit == HEAD else [unit]

    def _varies(self, unit: int) -> bool:
        return any(self.tallies.varies[self.tests.rows[member]] for member in self._members(unit))

    def _is_published(self, unit: int) -> bool:
        """The published methods know single channels only."""
        return self.store.settings.method != "adaptive" and (unit != HEAD or self.is_one_channel)

    def _is_detailed(self, unit: int) -> bool:
        few = len(self._units) <= FEW_CHANNELS + 1
        return unit == HEAD or few or self.epocher.cleaner.analysed[unit] in self._detailed

    def _is_followed(self, unit: int) -> bool:
        return self._is_detailed(unit) or self._is_published(unit)
