"""Turns any presenter's marker stream into markers, live or from a file, whatever the chunking."""

import math
import re
from dataclasses import replace

import numpy as np

from eegprint.core import lsl
from eegprint.core.records import Marker
from eegprint.stream.events.labels import label_text
from eegprint.stream.events.releases import ReleaseFilter
from eegprint.stream.events.triggers import NO_CHANGE, TriggerChannel
from eegprint.stream.xdf.format import Stream, Values

SLOWEST_LINE = 30.0
"""Hz. A stream that states a lower rate sends one event in each sample."""
LINE_SAMPLES, LONG_STEP = 16, 0.08
"""So many samples, with no more than one longer step among them, are a trigger line and not an event each."""
_NUMBERED = re.compile(r"^mk\d+=")
"""BrainVision's RDA connector numbers its markers."""
_HOLDS_VALUE = re.compile(r"value|code", re.IGNORECASE)
"""Emotiv sends MarkerTime, MarkerValue and CurrentTime."""


class MarkerDecoder:
    def __init__(self, stream: Stream, mask: int | None = None) -> None:
        self._stream, self._mask = stream, mask
        self._column = next((n for n, one in enumerate(stream.channels) if _HOLDS_VALUE.search(one.label)), 0)
        self._is_ours = stream.presenter is not None
        self._releases = ReleaseFilter()
        self._line: TriggerChannel | None = None
        self._may_be_line = stream.format != "string" and stream.sfreq >= SLOWEST_LINE
        self._opening = np.empty((2, 0))  # codes and stamps, until it is known whether they are a line

    @property
    def mask(self) -> int | None:
        """The lines that are read, if the stream is a trigger channel with a clock of its own."""
        return self._line.mask if self._line else None

    @property
    def from_port(self) -> bool:
        return bool(self._line or self._releases.count)

    def push(self, values: Values, stamps: np.ndarray) -> list[Marker]:
        """The markers that are settled. Another presenter's first few may wait for later ones."""
        if not len(stamps):
            return []
        if self._stream.format == "string":
            markers = [self._of_texts(*sample) for sample in zip(values, stamps.tolist(), strict=True)]
        elif self._stream.type == "annotations":  # mne-lsl's player has a channel for each label
            channels = self._stream.channels
            markers = [Marker(float(stamps[row]), channels[n].label) for row, n in np.argwhere(values)]
        else:
            markers = self._of_numbers(np.asarray(values)[:, self._column], stamps)
        markers = [marker for marker in markers if math.isfinite(marker.time)]
        return markers if self._is_ours else self._releases.push(markers)

    def finish(self) -> list[Marker]:
        """The markers that were still waiting."""
        if self._line:
            return [replace(marker, sample=None) for marker in self._line.finish()]
        return self._releases.push(self._settle_opening(final=True)) + self._releases.finish()

    def notes(self) -> list[str]:
        return self._line.notes() if self._line else self._releases.notes()

    def _of_texts(self, sample: "list[str] | Values", time: float) -> Marker:
        marker = lsl.decode([str(text) for text in sample[self._column :]], time)
        return replace(marker, label=label_text(_NUMBERED.sub("", marker.label)))

    def _of_numbers(self, codes: np.ndarray, stamps: np.ndarray) -> list[Marker]:
        if self._may_be_line:
            self._opening = np.hstack([self._opening, [codes, stamps]])
            return self._settle_opening()
        if self._line:
            return [replace(marker, sample=None) for marker in self._line.push(codes, stamps)]
        pairs = zip(stamps.tolist(), codes.tolist(), strict=True)
        return [
            Marker(time, label_text(code))
            for time, code in pairs
            if code != NO_CHANGE and math.isfinite(code)
        ]

    def _settle_opening(self, final: bool = False) -> list[Marker]:
        codes, stamps = self._opening
        long_steps = int((np.diff(stamps[:LINE_SAMPLES]) > LONG_STEP).sum())
        if not self._may_be_line or not (final or long_steps > 1 or len(stamps) >= LINE_SAMPLES):
            return []
        self._may_be_line = False
        if len(stamps) > 1 and long_steps <= (1 if len(stamps) >= LINE_SAMPLES else 0):
            self._line = TriggerChannel(self._stream.name, self._stream.sfreq, self._mask)
        return self._of_numbers(codes, stamps) + (self.finish() if final and self._line else [])
