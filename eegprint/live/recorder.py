"""The recorder's process: it pulls samples and markers and appends them to the file. Nothing else."""

import queue
import shutil
import threading
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from eegprint.core.errors import InputError
from eegprint.live.child import Heartbeat, Parent
from eegprint.stream.sources.biosemi import ActiView
from eegprint.stream.sources.source import Absent, Inlet, Lost, Source
from eegprint.stream.xdf import Header, RecordingWriter, Stream, log
from eegprint.stream.xdf.declared import live_columns
from eegprint.stream.xdf.format import NUMBER_FORMATS

PULL_SECONDS = 0.02
STALL_SECONDS = 2.0
SIMULATED_STALL_SECONDS = 5.0
"""The simulator holds its samples back for late markers."""
SYNC_SECONDS = 0.5
OFFSET_SECONDS = 5.0
SPARE_BYTES = 20_000_000


@dataclass(frozen=True)
class Inputs:
    """Where samples and markers come from. Without a name, the only LSL stream that fits is taken."""

    eeg: str | ActiView | None = None
    markers: str | None = None
    units: str | None = None
    trigger_mask: int | None = None


@dataclass(frozen=True)
class Job:
    path: Path
    inputs: Inputs
    header: Header
    seconds: float = 60.0
    """The length of recording for which the disk must have room."""
    simulated: bool | None = None
    """Whether the EEG must be simulated, or must not be. None takes either."""


@dataclass(frozen=True)
class Input:
    """The state of one source."""

    stream: Stream | None = None
    """The last that was opened."""
    connected: bool = False
    samples: int = 0
    trouble: str = ""


@dataclass(frozen=True)
class RecorderState:
    eeg: Input = Input()
    markers: Input = Input()
    flowing: bool = False
    warning: str = ""
    has_triggers: bool = False


def record(parent: Parent, job: Job, heartbeat: Heartbeat) -> None:
    """`heartbeat` beats while EEG reaches the disk and the markers are listened to."""
    header = job.header.changed(units=job.inputs.units, trigger_mask=job.inputs.trigger_mask)
    try:
        with RecordingWriter(job.path, header) as writer:
            _Recorder(writer, job).run(parent, heartbeat)
    except OSError as error:
        raise InputError(
            f"The recording cannot be written ({error.strerror}). What came before is safe in {job.path}. "
            "Free some disk space, or choose another folder with --out."
        ) from None
    finally:
        heartbeat.beat(0)


class _Line(threading.Thread):
    """Keeps one source connected and drained, so that neither a search nor the disk makes it overflow."""

    def __init__(self, source: Source) -> None:
        super().__init__(daemon=True)
        self.source = source
        self.news: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.stopping = False
        self.stream_id = 0
        self.state = Input()

    def run(self) -> None:
        while not self.stopping:
            try:
                inlet = self.source.connect()
            except InputError as trouble:
                self.news.put(trouble)
                time.sleep(0.1 if isinstance(trouble, Absent) else 1)
                continue
            self.news.put(inlet.stream)
            try:
                self._drain(inlet)
            except Lost as loss:
                self.news.put(loss)
            inlet.close()

    def _drain(self, inlet: Inlet) -> None:
        next_offset, doubt = 0.0, None
        while True:
            last = self.stopping
            values, stamps = inlet.pull()
            if time.monotonic() >= next_offset and (offset := inlet.clock_offset()) is not None:
                next_offset = time.monotonic() + OFFSET_SECONDS
                self.news.put(offset)
            if doubt is None and (doubt := inlet.doubt()):
                self.news.put(doubt)
            if len(stamps):
                self.news.put((values, stamps))
            if len(stamps) < 1000:
                if last:
                    return
                time.sleep(PULL_SECONDS)


class _Recorder:
    def __init__(self, writer: RecordingWriter, job: Job) -> None:
        from eegprint.stream.sources.lsl import (  # slow, and needed in this process alone
            LslSource,
            local_clock,
        )

        self._writer, self._job = writer, job
        self._clock = lambda: local_clock() * job.header.speed
        eeg = job.inputs.eeg
        self._eeg = _Line(eeg if isinstance(eeg, ActiView) else LslSource("signals", eeg))
        self._markers = _Line(LslSource("markers", job.inputs.markers))
        self._flowing = self._has_triggers = False
        self._silence = self._last_turn = 0.0
        self._warning = ""

    def run(self, parent: Parent, heartbeat: Heartbeat) -> None:
        lines = (self._eeg, self._markers)
        for line in lines:
            line.start()
        next_sync = next_boundary = time.monotonic()
        while not parent.stopping:
            time.sleep(PULL_SECONDS)
            self._write_news(parent)
            heartbeat.beat(STALL_SECONDS if self._flowing and self._markers.state.connected else 0)
            if (now := time.monotonic()) > next_sync:
                self._writer.sync()
                next_sync = now + SYNC_SECONDS
            if now > next_boundary:
                self._writer.boundary()
                next_boundary = now + 10
        heartbeat.beat(0)
        for line in lines:
            line.stopping = True
        for line in lines:
            line.join(0.8 if line.state.connected else 0)
        self._write_news(parent)

    def _write_news(self, parent: Parent) -> None:
        # A pause of this process must not look like one of the amplifier.
        self._silence += min(time.monotonic() - self._last_turn, 0.1)
        self._last_turn = time.monotonic()
        for line in (self._markers, self._eeg):
            for _ in range(line.news.qsize()):
                self._take(line, line.news.get())
        for entry in parent.commands():
            self._log(entry)
        stream = self._eeg.state.stream
        if self._silence > (SIMULATED_STALL_SECONDS if stream and stream.simulated else STALL_SECONDS):
            self._interrupt("the amplifier stalled")
        parent.publish(
            RecorderState(
                self._eeg.state, self._markers.state, self._flowing, self._warning, self._has_triggers
            )
        )

    def _take(self, line: _Line, news: Any) -> None:
        state = line.state
        match news:
            case Stream():
                self._open(line, news)
            case InputError():
                # Only at the start is a refusal final. Later, the recording goes on and waits for a cure.
                if (
                    not isinstance(news, Absent)
                    and not state.stream
                    and (line is self._eeg or not state.trouble)
                ):
                    raise news
                line.state = replace(state, trouble=str(news))
            case Lost():
                line.state = replace(state, connected=False)
                if line is self._eeg:
                    self._interrupt(str(news))
            case _ if not state.connected:
                pass
            case float():
                self._writer.clock_offset(line.stream_id, self._clock() - news, news)
            case str():
                self._warning = news
                self._log(log.WarningEntry(text=news))
            case (values, stamps):
                self._writer.samples(line.stream_id, values, stamps)
                line.state = replace(state, samples=state.samples + len(stamps))
                if line is self._eeg:
                    self._flowing, self._silence = True, 0.0

    def _open(self, line: _Line, stream: Stream) -> None:
        known = line.state.stream
        if line is self._eeg:
            try:
                self._check(stream, first=known is None)
            except InputError as refusal:
                if known is None:
                    raise
                line.state = replace(line.state, trouble=str(refusal))
                return
            if known and stream != known:
                self._warning = f"'{stream.name}' came back with other channels or another rate."
                self._log(log.WarningEntry(text=self._warning))
        if known is None or stream != known or stream.presenter != known.presenter:
            line.stream_id = self._writer.add(stream)
        line.state = Input(stream, True, line.state.samples)

    def _check(self, stream: Stream, first: bool) -> None:
        self._has_triggers = bool(live_columns(stream, self._job.inputs.units).triggers)
        if self._job.simulated is False and stream.simulated:
            raise InputError(
                f"The stream '{stream.name}' is simulated. Start the amplifier's own. To rehearse, name this "
                "one with --lsl and use a new participant ID."
            )
        if self._job.simulated and not stream.simulated:
            raise InputError("This ID belongs to an unfinished rehearsal. Use another ID, or another --out.")
        sample = 9 + len(stream.channels) * np.dtype(NUMBER_FORMATS[stream.format]).itemsize
        needed = sample * stream.sfreq * self._job.seconds + SPARE_BYTES
        free = shutil.disk_usage(self._job.path.parent).free
        if first and needed > free:
            raise InputError(
                f"The recording needs {needed / 1e6:,.0f} MB, and its disk has {free / 1e6:,.0f} MB free. "
                "Free some disk space, or choose another folder with --out."
            )

    def _interrupt(self, reason: str) -> None:
        if self._flowing:
            self._flowing = False
            self._log(log.GapEntry(reason=reason))

    def _log(self, entry: log.Entry) -> None:
        self._writer.log(entry, self._clock())
