"""Turns the raw samples of one amplifier's stream into a layout, chunks in volts, and triggers."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from eegprint.core.records import Acquisition, Chunk, Marker
from eegprint.stream.description import Columns
from eegprint.stream.events.triggers import SmearedTriggers, Trigger, TriggerDecoder
from eegprint.stream.xdf.format import Stream


class Segment:
    def __init__(self, stream_id: int, stream: Stream, about: Mapping[str, Any]) -> None:
        self.stream_id = stream_id
        self.now = -np.inf
        self._columns = Columns.of(stream, about.get("units"))
        self._simulated = bool(about["simulated"]) or stream.simulated
        self._sfreq = stream.sfreq
        self._decoder = None
        if self._columns.trigger is not None:
            self._decoder = TriggerDecoder(stream.sfreq, about.get("trigger_mask"))
        self.has_triggers = self._decoder is not None
        self._refusal: str | None = None
        self._count = self._opened_at = 0

    def open(self, bads: tuple[str, ...]) -> Acquisition:
        """The layout from here on."""
        self._opened_at = self._count
        return replace(self._columns.acquisition, simulated=self._simulated, bads=bads)

    def push(self, values: np.ndarray, stamps: np.ndarray) -> tuple[Chunk, list[Marker]]:
        self._count += len(stamps)
        self.now = float(stamps[-1])
        triggers: list[Trigger] = []
        if self._decoder:
            try:
                triggers = self._decoder.push(values[:, self._columns.trigger])
            except SmearedTriggers as refusal:
                self._decoder, self._refusal = None, str(refusal)
        return Chunk(self._columns.signals(values), stamps), self._markers(triggers, stamps)

    def finish(self) -> list[Marker]:
        return self._markers(self._decoder.finish(), np.array([self.now])) if self._decoder else []

    def place(self, marker: Marker) -> Marker:
        """Counts the marker's sample from the newest layout."""
        if marker.sample is None:
            return marker
        return replace(
            marker, sample=marker.sample - self._opened_at if marker.sample >= self._opened_at else None
        )

    def notes(self) -> list[str]:
        return [self._refusal] if self._refusal else self._decoder.notes() if self._decoder else []

    def _markers(self, triggers: list[Trigger], stamps: np.ndarray) -> list[Marker]:
        markers = []
        for trigger in triggers:
            at = trigger.sample - (self._count - len(stamps))
            markers.append(trigger.marker(float(stamps[max(at, 0)] + min(at, 0) / self._sfreq)))
        return markers
