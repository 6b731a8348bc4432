"""Records in, snapshots out, stepped by hand. Live, replayed and simulated data all pass through here."""

from collections import Counter
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache

import numpy as np
import psutil
from threadpoolctl import ThreadpoolController

from eegprint.analysis.distance.projective import memory_needed
from eegprint.analysis.evidence.looks import looks_until
from eegprint.core.errors import InputError
from eegprint.core.records import Acquisition, Chunk, Condition, Marker, Outcome, Plan, Record, Trial
from eegprint.core.results import BlinkFinding, Result, Snapshot
from eegprint.core.settings import Settings
from eegprint.core.tree import built_in
from eegprint.pipeline import advice
from eegprint.pipeline.companions import Companions
from eegprint.pipeline.condition import ConditionAnalysis
from eegprint.pipeline.epoch_store import EpochStore
from eegprint.stream.epoching.epocher import Epocher
from eegprint.stream.epoching.trials import from_arrays
from eegprint.stream.events.labels import symbol_of

MAX_CONDITIONS = 64
PATIENCE = 15
"""Seconds without markers, or markers without an epoch, before a live run says that something is wrong."""


class Pipeline:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.plan: Plan | None = None
        """The first one that is pushed holds."""
        self.outcomes: list[Outcome] = []
        self.epocher: Epocher | None = None
        self.notes: list[str] = []
        """The source's own warnings, which join the results'."""
        self.steps: tuple[str, ...] = ()
        self.component_maps: dict[str, dict[str, float]] = {}
        self._stores: dict[str, EpochStore] = {}
        self._conditions: dict[str, ConditionAnalysis] = {}
        self._companions = Companions()
        self._blinks: dict[str, tuple[int, BlinkFinding | None]] = {}
        self._simulated = False
        self._start: float | None = None
        self._final: Snapshot | None = None

    def push(self, record: Record, original: Record | None = None) -> list[Outcome]:
        """Takes the next record and returns the outcomes that it settled. Nothing is analysed yet.

        Where channels were mixed or blinks removed, blinks and states are still found in the `original`.
        """
        outcomes = []
        if isinstance(record, Condition):
            self._store(record.name).stated_tree = record.tree
        elif isinstance(record, Plan):
            self.plan = self.plan or record
        elif self.epocher:
            with _one_blas_thread():
                outcomes = self.epocher.push(record)
        elif isinstance(record, Acquisition):
            self.epocher = Epocher(record, self.settings)
        else:
            raise InputError("There are markers but no EEG. Check that the amplifier is sending.")
        record = original or record
        if isinstance(record, Acquisition):
            self._simulated |= record.simulated
            record = replace(record, bads=(*record.bads, *self.settings.bads))
        if isinstance(record, Chunk) and self.epocher and len(record.stamps):
            self._start = self.epocher.now if self._start is None else self._start
            record = Chunk(record.data, record.stamps + self.epocher.shift)
        self._companions.push(record)
        self._enter(outcomes)
        return outcomes

    def snapshot(self) -> Snapshot:
        """Brings distances and clusters up to date, which is quick. Slow findings are those of `refine`."""
        if self._final:
            return self._final
        with _one_blas_thread():
            for condition in self._conditions.values():
                condition.update()
        return self._snapshot(problem=self._problem(final=False))

    def refine(self) -> bool:
        """Does one small piece of slow work (verdict, order, stability). False when there is none left."""
        if self._final:
            return False
        with _one_blas_thread():
            return any(one.refine() for one in self._conditions.values()) or self._test_blinks(final=False)

    def finish(self, progress: bool = False) -> Snapshot:
        """Settles every marker and all slow work. Raises `InputError` if nothing could be epoched."""
        if self._final:
            return self._final
        with _one_blas_thread():
            self._enter(self.epocher.finish() if self.epocher else [])
            if problem := self._problem(final=True):
                raise InputError(" ".join(dict.fromkeys([problem, *self.notes])))
            for condition in self._conditions.values():
                condition.finish(progress)
            while self._test_blinks(final=True):
                pass
        self._final = self._snapshot(final=True)
        return self._final

    def _store(self, condition: str) -> EpochStore:
        if condition not in self._stores:
            if len(self._stores) == MAX_CONDITIONS:
                raise InputError(f"There are over {MAX_CONDITIONS} conditions. Check the markers.")
            self._stores[condition] = EpochStore(self.settings)
        return self._stores[condition]

    def _enter(self, outcomes: list[Outcome]) -> None:
        for outcome in outcomes:
            name = outcome.stimulus.condition
            self._store(name).add(outcome)
            self.outcomes.append(outcome)
            if name not in self._conditions and self.epocher:
                self._conditions[name] = ConditionAnalysis(self._stores[name], self.epocher)

    def _test_blinks(self, final: bool) -> bool:
        """At each look and at the end, for the first condition that is due."""
        for name, condition in self._conditions.items():
            n_stimuli = len(condition.store.histories)
            due = n_stimuli if final else max(dict(looks_until(n_stimuli)), default=0)
            if self._blinks.get(name, (0, None))[0] < due or (final and self._blinks[name][0] <= due):
                stimuli = [one.stimulus for one in self.outcomes if one.stimulus.condition == name]
                finding = self._companions.blink_finding(stimuli, self.settings.depth, self.settings.seed)
                self._blinks[name] = (due + final, finding)
                return True
        return False

    def _problem(self, final: bool) -> str | None:
        epocher = self.epocher
        if epocher is None:
            return "There is no EEG. Check that the amplifier is sending." if final else None
        if epocher.now is None and epocher.waiting > PATIENCE and not final:
            return "There are markers but no EEG samples. Check that the amplifier is sending."
        waited = final or (epocher.now or 0) - (self._start or 0) > PATIENCE
        if waited and (problem := advice.label_problem(epocher.labels, self.settings)):
            return problem
        stores = [condition.store for condition in self._conditions.values()]
        if not any(store.epochs for store in stores):
            dropped = sum((store.dropped for store in stores), Counter[str]())
            too_few = 0 < dropped.total() == dropped["no history"] < self.settings.depth
            if final and not dropped:
                return "No marker is a stimulus. Name each stimulus with --event LABEL=SYMBOL."
            if not too_few and (final or dropped.total() > PATIENCE):
                return advice.no_epoch_problem(dropped, self.settings)
        for store in stores:
            k, n_strings = self.settings.k or 0, len(store.strings)
            if k > n_strings and looks_until(len(store.histories)):
                return (
                    f"k is {k}, but the stimuli form {n_strings} strings. Choose a k of at most {n_strings}."
                )
        return None

    def _snapshot(self, final: bool = False, problem: str | None = None) -> Snapshot:
        return Snapshot(
            results={name: self._result(name, final) for name in self._conditions},
            condition=self.outcomes[-1].stimulus.condition if self.outcomes else "",
            time=self.epocher.now if self.epocher else None,
            final=final,
            problem=problem,
            blink_times=self._companions.blink_times,
            states=self._companions.states(),
        )

    def _result(self, condition: str, final: bool) -> Result:
        assert self.epocher
        result = self._conditions[condition].result()
        return replace(
            result,
            next_look=None if final else result.next_look,
            blinks=self._blinks.get(condition, (0, None))[1],
            simulated=self._simulated,
            steps=self.steps,
            component_maps=self.component_maps,
            warnings=tuple(dict.fromkeys([*advice.warnings(result, self.epocher), *self.notes])),
        )


def plan_of(markers: Iterable[Record], settings: Settings) -> Plan:
    """The plan of a recording that nobody watched: it ends at its last stimulus."""
    counts = Counter(
        marker.condition
        for marker in markers
        if isinstance(marker, Marker | Trial)
        and (getattr(marker, "history", None) or symbol_of(marker.label, settings.events) is not None)
    )
    return Plan(counts.total(), dict(counts))


def run(records: Iterable[Record], settings: Settings) -> Pipeline:
    """Pushes all the records. `finish` gives the result."""
    pipeline = Pipeline(settings)
    for record in records:
        pipeline.push(record)
    return pipeline


def check_memory(settings: Settings, n_channels: int, n_stimuli: int) -> None:
    """Refuses a live run whose analysis would not fit in the memory that is free now."""
    n_channels = len(settings.channels) + len(settings.regions) or n_channels
    n_times = round((settings.tmax - settings.tmin) * 300)
    epochs = 8 * n_stimuli * n_channels * n_times
    vectors = 25 if settings.method == "adaptive" else n_times
    needed = epochs + memory_needed(n_stimuli, n_channels, settings.n_directions, n_times=vectors)
    if needed > (free := psutil.virtual_memory().available):
        raise InputError(
            f"Analysing {n_stimuli:,} stimuli on {n_channels} channels needs about {needed / 1e9:.1f} GB of "
            f"memory, and {free / 1e9:.1f} GB are free. Use fewer --directions, or choose --channels; all "
            "are still recorded."
        )


def warm_up(settings: Settings) -> None:
    """Compiles or loads the kernels, by analysing a short made-up run both bit by bit and at once."""
    symbols = built_in("ternary").sample(300)
    epochs = np.random.default_rng(0).normal(size=(len(symbols), 20)) + symbols[:, None]
    pipeline = Pipeline(Settings(method=settings.method, medoids=settings.medoids, directions=16))
    for n, record in enumerate(from_arrays(epochs, symbols)):
        pipeline.push(record)
        while n == 80 and pipeline.refine():
            pass
    pipeline.finish()


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _one_blas_thread() -> AbstractContextManager[object]:
    """The matrices are small, idle threads spin beside the recorder, and their number could move a tie."""
    return _thread_pools().limit(limits=1, user_api="blas")
