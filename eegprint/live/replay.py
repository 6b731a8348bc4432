"""A recording played back at a chosen pace, through the analysis process of a live session."""

import math
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from eegprint.core.errors import InputError
from eegprint.core.records import PUBLISHED_INTERVAL, Acquisition, Chunk, Marker, Record, Trial
from eegprint.core.results import Snapshot
from eegprint.core.settings import Settings
from eegprint.core.tree import ContextTree
from eegprint.live.analyst import Analyst, Concluded, Detail, Reached, give_way
from eegprint.live.child import Child, Parent
from eegprint.live.feed import Phase, Status, Traces
from eegprint.live.trace_buffer import TraceBuffer
from eegprint.stream.events.labels import symbol_of
from eegprint.stream.files import Reading, Recording, open_recording

if TYPE_CHECKING:
    from eegprint.offline.findings import Findings

_TURN_SECONDS = 0.02
_LONGEST_PIECE = 1.0
_LEAD_SECONDS = 10.0
"""How much of the recording may wait for the analysis. Beyond that the replay slows down."""


@dataclass(frozen=True)
class _Batch:
    records: Sequence[Record]
    played: float


@dataclass(frozen=True)
class _End:
    warnings: Sequence[str]
    hand_over: bool


def start_replay(
    path: Path,
    reading: Reading,
    changes: Mapping[str, Any],
    speed: float,
    trees: Mapping[str, ContextTree] | None = None,
) -> "Replay":
    """The recording is opened and planned as `analyze` does it. `changes` override its stored settings."""
    from eegprint.offline import participant, runs  # slow, as they bring the pipeline

    recording = open_recording(path, replace(reading, labels=changes.get("events", {})))
    (recording,) = runs.of_one_participant([recording])
    settings = participant.settings_for([recording], changes, trees or {})
    stated = participant.stated_trees(trees or {}, recording.conditions)

    def records() -> Iterator[Record]:
        yield from participant.opening([recording], settings, stated)
        yield from (participant.overruled(record, stated) for record in recording.records())

    return Replay(replace(recording, source=records), settings, speed)


class Replay:
    """A `Feed`. `speed` and `paused` may be changed at any time, and change nothing in the result."""

    def __init__(self, recording: Recording, settings: Settings, speed: float = 1.0) -> None:
        self.speed, self.paused = speed, False
        self.failure: str | None = None
        self.ended = ""
        self.hand_over = False
        """Whether `findings` are wanted in this process."""
        self._recording, self._trace_buffer, self._empty = recording, TraceBuffer(settings.events), Snapshot()
        self._stimuli = sum(symbol_of(mark.label, settings.events) is not None for mark in recording.markers)
        self._length = _length(recording)
        self._played = 0.0
        self._stopped = self._abandoned = False
        self._analyst = Child(
            "analysis", _analyse, settings, self._stimuli, recording.warnings, recording.path.name
        )
        self._player = threading.Thread(target=self._run)
        self._player.start()

    def status(self) -> Status:
        phase, message = self._phase()
        paced = phase in ("running", "paused") and math.isfinite(self.speed)
        return Status(
            phase,
            source=self._recording.path.name,
            message=message,
            simulated=self._recording.acquisition.simulated,
            lag=self._lead / self.speed if paced else 0.0,
            stimuli_planned=self._stimuli or None,
            seconds_left=max(0.0, self._length - self._played) / self.speed if paced else None,
        )

    def traces(self) -> Traces | None:
        return self._trace_buffer.traces()

    def snapshot(self) -> Snapshot:
        return self._analyst.newest(Snapshot) or self._empty

    def detail(self, channels: tuple[str, ...]) -> None:
        self._analyst.send(Detail(channels))

    def stop(self) -> None:
        self._stopped = True

    def abandon(self) -> None:
        """Ends at once, without a final result."""
        self._stopped = self._abandoned = True
        self.wait()

    @property
    def findings(self) -> "Findings | None":
        concluded = self._analyst.newest(Concluded)
        return concluded.findings if concluded else None

    def wait(self, seconds: float | None = None) -> bool:
        """Whether it has ended."""
        self._player.join(seconds)
        return not self._player.is_alive()

    @property
    def _lead(self) -> float:
        reached = self._analyst.newest(Reached)
        return self._played - ((reached and reached.time) or 0.0)

    def _phase(self) -> tuple[Phase, str]:
        if not self._player.is_alive():
            return ("failed", self.failure) if self.failure else ("finished", "")
        if self.ended:
            return "running", "Finishing the analysis."
        if self._analyst.newest(Reached) is None:
            return "waiting", "Getting ready."
        return ("paused" if self.paused else "running"), ""

    def _run(self) -> None:
        try:
            whole = self._play()
            self.ended = "The recording came to its end." if whole else "It was ended by the user."
            early = [] if whole else ["The replay was stopped early, so this is not the whole recording."]
            if not self._abandoned:
                self._analyst.send(_End(early, self.hand_over))
            while not (self._abandoned or self._analyst.ended):
                time.sleep(_TURN_SECONDS)
        except (InputError, OSError) as error:
            self.failure = str(error)
        finally:
            if not (self.failure or self._abandoned or self.snapshot().final):
                self.failure = self._analyst.failure or "The replay was broken off."
            self._analyst.end(patience=0)

    def _play(self) -> bool:
        """Whether it came to the end."""
        due = 0.0
        batch: list[Record] = []
        for record, seconds in self._pieces(self._marked_ahead(self._recording.records())):
            batch.append(record)
            if not seconds:
                continue
            while self._must_wait(due):
                if self._stopped or self._analyst.ended:
                    return False
                time.sleep(_TURN_SECONDS / 4)
            # After a pause or a hold-up it goes on from now, and does not rush to catch up.
            due = max(due, time.monotonic() - 5 * _TURN_SECONDS) + seconds / self.speed
            self._trace_buffer.push(record)
            self._played += seconds
            self._analyst.send(_Batch(batch, self._played))
            batch = []
        self._analyst.send(_Batch(batch, self._played))
        return True

    def _must_wait(self, due: float) -> bool:
        ready = self._analyst.newest(Reached) is not None
        behind = self._lead > _LEAD_SECONDS
        return self._stopped or self.paused or not ready or behind or time.monotonic() < due

    def _marked_ahead(self, records: Iterable[Record]) -> Iterator[Record]:
        """The same records. The traces get all but samples here, so they have a marker before its chunk."""
        held: list[Record] = []
        for record in records:
            if not isinstance(record, Marker):
                yield from held
                held = []
            if not isinstance(record, Chunk | Trial):
                self._trace_buffer.push(record)
            held.append(record)
        yield from held

    def _pieces(self, records: Iterable[Record]) -> Iterator[tuple[Record, float]]:
        """Each record and how long it lasts. Chunks are cut to about a frame, and gaps take no time."""
        sfreq = self._recording.acquisition.sfreq
        for record in records:
            if isinstance(record, Chunk):
                start = 0
                while start < len(record.stamps):
                    end = start + math.ceil(sfreq * min(_TURN_SECONDS * self.speed, _LONGEST_PIECE))
                    piece = Chunk(record.data[:, start:end], record.stamps[start:end])
                    yield piece, len(piece.stamps) / sfreq
                    start = end
            else:
                sfreq = record.sfreq if isinstance(record, Acquisition) else sfreq
                yield record, PUBLISHED_INTERVAL if isinstance(record, Trial) else 0.0


def _length(recording: Recording) -> float:
    if recording.epoched:
        return PUBLISHED_INTERVAL * len(recording.markers)
    return recording.n_samples / recording.acquisition.sfreq


class _Inbox:
    """The records that have come down the pipe. Its time is the seconds played."""

    def __init__(self, parent: Parent, analyst: Analyst) -> None:
        self.time = 0.0
        self.end: _End | None = None
        self._parent, self._analyst = parent, analyst

    def read(self) -> Iterator[Record]:
        for command in self._parent.commands():
            if isinstance(command, _End):
                self.end = command
            elif isinstance(command, Detail):
                self._analyst.detail(command)
            else:
                yield from command.records
                self.time = command.played


def _analyse(parent: Parent, settings: Settings, stimuli: int, warnings: list[str], source: str) -> None:
    give_way()
    analyst = Analyst(parent, settings, stimuli)
    inbox = _Inbox(parent, analyst)
    analyst.pipeline.notes += warnings
    parent.publish(Reached(0.0))
    analyst.follow(inbox, until=lambda: inbox.end is not None)
    if inbox.end is not None:
        from eegprint.offline.findings import Findings

        analyst.finish(inbox.end.warnings)
        parent.publish(Concluded(Findings.of(analyst.pipeline, [source]) if inbox.end.hand_over else None))
