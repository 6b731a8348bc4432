"""The analysis process: it follows the growing recording. If slow, it falls behind and skips nothing."""

import os
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Protocol

from eegprint.core.records import Acquisition, Outcome, Record
from eegprint.core.results import Snapshot
from eegprint.core.settings import Settings
from eegprint.live.child import Parent
from eegprint.stream.xdf import RecordingReader

READ, FINISH = "read", "finish"
"""The commands: the file has its header; the file is complete."""
TURN_SECONDS = 0.2
REFINE_SHARE = 0.3
"""The share of its time that an analysis which is behind still gives to verdicts."""
IDLE_SECONDS = 0.01


@dataclass(frozen=True)
class Findings:
    snapshot: Snapshot
    recordings: Sequence[RecordingReader]
    acquisition: Acquisition | None
    outcomes: Sequence[Outcome]


@dataclass(frozen=True)
class Assignment:
    paths: tuple[Path, ...]
    """The last is being written. Any others are earlier parts of the same session."""
    settings: Settings
    stimuli: int
    """How many there must be memory for."""
    conclude: Callable[[Findings], None]
    """Writes the result's files."""


@dataclass(frozen=True)
class Reached:
    """The kernels are warm and the settings fit the stream. `time` is the newest stamp taken in."""

    time: float | None


@dataclass(frozen=True)
class Concluded:
    pass


class RecordSource(Protocol):
    def read(self) -> Iterable[Record]:
        """The records that have come since the last call."""

    @property
    def time(self) -> float | None: ...


def analyse(parent: Parent, assignment: Assignment) -> None:
    commands: set[str] = set()

    def told(command: str) -> bool:
        commands.update(parent.commands())
        return command in commands or parent.stopping

    analyst = Analyst(parent, assignment.settings, assignment.stimuli)
    recordings = [RecordingReader(path, assignment.settings.events) for path in assignment.paths[:-1]]
    for recording in recordings:
        for record in recording.records():
            analyst.push(record)
    while not told(READ):
        time.sleep(IDLE_SECONDS)
    if parent.stopping:
        return
    recordings.append(RecordingReader(assignment.paths[-1]))
    analyst.follow(recordings[-1], until=lambda: told(FINISH))
    if parent.stopping:
        return
    for record in recordings[-1].records():
        analyst.push(record)
    snapshot = analyst.finish([text for recording in recordings for text in recording.warnings])
    assignment.conclude(Findings(snapshot, recordings, analyst.acquisition, analyst.pipeline.outcomes))
    parent.publish(Concluded())


class Analyst:
    """Runs a pipeline in a child process, and publishes its snapshots and how far it has `Reached`."""

    def __init__(self, parent: Parent, settings: Settings, stimuli: int) -> None:
        if hasattr(os, "nice"):
            os.nice(5)  # sound, recorder and window come first
        from eegprint.pipeline import pipeline  # slow, and needed in this process alone

        pipeline.warm_up(settings)
        self.pipeline = pipeline.Pipeline(settings)
        self.acquisition: Acquisition | None = None
        self._check_memory = partial(pipeline.check_memory, settings, n_stimuli=stimuli)
        self._parent = parent
        self._news = False
        self._refined = True
        self._next_snapshot = 0.0

    def push(self, record: Record) -> None:
        if isinstance(record, Acquisition):
            if self.acquisition is None:
                self._check_memory(len(record.picks("eeg")))
            self.acquisition = record
        if self.pipeline.push(record):
            self._news, self._refined = True, False

    def follow(self, source: RecordSource, until: Callable[[], bool]) -> None:
        while not (until() or self._parent.stopping):
            turn = time.monotonic()
            for record in source.read():
                self.push(record)
                if self._parent.stopping:
                    return
                if time.monotonic() - turn > TURN_SECONDS:
                    self._publish(source.time)
                    self._refine(REFINE_SHARE * (time.monotonic() - turn))
                    turn = time.monotonic()
            self._publish(source.time)
            if self._refined:
                time.sleep(IDLE_SECONDS)
            else:
                self._refine(max(IDLE_SECONDS, REFINE_SHARE * (time.monotonic() - turn)))

    def finish(self, warnings: Iterable[str]) -> Snapshot:
        """Publishes the final snapshot, with the source's warnings in each result."""
        self.pipeline.notes += warnings
        snapshot = self.pipeline.finish()
        self._parent.publish(snapshot)
        return snapshot

    def _refine(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while not self._refined and time.monotonic() < until:
            self._refined = not self.pipeline.refine()
            self._news |= not self._refined

    def _publish(self, reached: float | None) -> None:
        if self.acquisition is None:
            return
        start = time.monotonic()
        # Once a second even without an epoch, for the state of the participant and for any problem.
        if start > self._next_snapshot + (0 if self._news else 1):
            self._parent.publish(self.pipeline.snapshot())
            self._news = False
            self._next_snapshot = time.monotonic() + max(0.1, time.monotonic() - start)
        self._parent.publish(Reached(reached))
