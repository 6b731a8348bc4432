"""A thread that keeps one source connected and drained, whatever a search or the disk is doing."""

import queue
import threading
import time
from dataclasses import dataclass
from typing import Literal

import numpy as np

from eegprint.core.errors import InputError
from eegprint.stream.sources.source import Absent, Inlet, Interruption, Lost, Source
from eegprint.stream.xdf.format import Stream, Values

PULL_SECONDS = 0.02
OFFSET_SECONDS = 5.0
BACKLOG_SAMPLES = 1000
"""After a pull of so many, more are likely to be waiting."""

Use = Literal["eeg", "markers", "responses", "further"]


@dataclass(frozen=True, eq=False)
class Samples:
    values: Values
    stamps: np.ndarray


@dataclass(frozen=True)
class ClockOffset:
    seconds: float


@dataclass(frozen=True)
class Doubt:
    text: str


News = Stream | Samples | ClockOffset | Doubt | Interruption | Lost | InputError
"""A `Stream` says that it has been opened, and an `InputError` why it could not be."""


@dataclass(frozen=True)
class LineState:
    stream: Stream | None = None
    """The last that was opened."""
    connected: bool = False
    samples: int = 0
    trouble: str = ""


class Line(threading.Thread):
    def __init__(self, use: Use, source: Source) -> None:
        super().__init__(daemon=True)
        self.use, self.source = use, source
        self.news: queue.SimpleQueue[News] = queue.SimpleQueue()
        self.stopping = False
        self.stream_id = 0
        self.state = LineState()
        """This and `stream_id` are kept up to date by the recorder, as it takes the news."""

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
        next_offset, doubt, last = 0.0, None, False
        while True:
            stopping = self.stopping
            values, stamps = inlet.pull(last)
            if time.monotonic() >= next_offset and (offset := inlet.clock_offset()) is not None:
                next_offset = time.monotonic() + OFFSET_SECONDS
                self.news.put(ClockOffset(offset))
            if doubt is None and (doubt := inlet.doubt()):
                self.news.put(Doubt(doubt))
            if interruption := inlet.interruption():
                self.news.put(interruption)
            if len(stamps):
                self.news.put(Samples(values, stamps))
            if len(stamps) < BACKLOG_SAMPLES:
                if last:
                    return
                last = stopping
                time.sleep(0 if last else PULL_SECONDS)
