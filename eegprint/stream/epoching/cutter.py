"""Matches one recording's markers with its samples, whichever come first."""

from bisect import bisect_left, insort
from collections import deque
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from eegprint.core.records import Marker
from eegprint.stream.epoching import breaks
from eegprint.stream.epoching.buffer import Stretch
from eegprint.stream.epoching.filters import thinning

KEPT_SECONDS = 20.0
"""How late a marker may come after its samples."""
SAME_ONSET = 0.002
NEXT_MARKER_WAIT = 0.25
"""Seconds by which the next marker may be slower than this one, and still be seen to fall in its epoch."""
RATE_SPANS = 150


class Pending(NamedTuple):
    marker: Marker
    symbol: int | None
    lag: float
    """The seconds of EEG by which it came after its own time."""


@dataclass(frozen=True)
class Cut:
    """Where a marker fell: at `onset` in `stretch`, unless there is a `reason` why it has no epoch."""

    marker: Marker
    interval: float
    """Seconds to the next stimulus, or infinity if none came within its epoch."""
    follows_break: bool
    """Whether the samples broke off since the previous cut."""
    reason: str = ""
    stretch: Stretch | None = None
    onset: int = 0
    rate: float = 0.0
    """At which samples have truly come up to here."""


class Cutter:
    def __init__(self, n_channels: int, sfreq: float, filter_seconds: float) -> None:
        self._n_channels, self._sfreq, self._step = n_channels, sfreq, thinning(sfreq)
        self._filter_reach = round(filter_seconds * sfreq)
        self.pending: list[Pending] = []
        self._stretches: deque[Stretch] = deque()
        self._latest: Stretch | None = None
        self._count = 0
        self._tick: float | None = None
        self._span_ends: list[int] = []
        self._spans: list[float] = []
        self._measured = (0, sfreq)

    @property
    def last_stamp(self) -> float:
        return self._stretches[-1].last_stamp if self._stretches else -np.inf

    def mark(self, marker: Marker, symbol: int | None) -> None:
        pending = Pending(marker, symbol, max(0.0, self.last_stamp - marker.time))
        insort(self.pending, pending, key=lambda one: one.marker.time)

    def append(self, data: np.ndarray, stamps: np.ndarray) -> None:
        oldest = self._count - round((KEPT_SECONDS + 2) * self._sfreq)
        while len(self._stretches) > 1 and self._stretches[1].start < oldest:
            self._stretches.popleft()
        if not (self._stretches and self._stretches[-1].is_open):
            self._stretches.append(Stretch(self._n_channels, self._step, self._count, float(stamps[0])))
            self._tick = None
        stretch, span = self._stretches[-1], breaks.span_length(self._sfreq)
        for place in range(-stretch.raw.stop % span, len(stamps), span):
            if self._tick is not None:
                self._span_ends.append(self._count + place)
                self._spans.append(stamps[place] - self._tick)
            self._tick = stamps[place]
        stretch.forget_before(oldest - stretch.start, self._filter_reach)
        stretch.append(data, stamps)
        self._count += len(stamps)

    def interrupt(self) -> None:
        if self._stretches:
            self._stretches[-1].close()

    def restart_clock(self) -> None:
        """Lets go of samples whose stamps may come round again."""
        self._stretches.clear()

    def cut(self, window: tuple[float, float], final: bool, is_planned: bool) -> Cut | None:
        """The first pending marker, unless its samples or the next stimulus may still come."""
        marker, _, lag = self.pending[0]
        onsets = (one.marker.time for one in islice(self.pending, 1, None) if one.symbol is not None)
        interval = next((time - marker.time for time in onsets if time - marker.time >= SAME_ONSET), np.inf)
        deadline = marker.time + window[1] + lag + NEXT_MARKER_WAIT
        may_follow = not is_planned and interval == np.inf and self.last_stamp < deadline
        if not final and (may_follow or self._lacks_samples(marker, window[1])):
            return None
        del self.pending[0]
        if not self._stretches:
            return Cut(marker, interval, False, "no EEG")
        begun = sum(
            own.first_stamp <= marker.time if marker.sample is None else own.start <= marker.sample
            for own in self._stretches
        )
        stretch = self._stretches[max(0, begun - 1)]
        follows_break, self._latest = stretch is not self._latest, stretch
        onset = self._onset(marker, stretch)
        rate = self._rate_at(stretch.start + onset)
        start, stop = onset + round(window[0] * rate), onset + round(window[1] * rate) + 1
        reason = ""
        if start < 0:
            reason = "gap" if stretch.start else "before the EEG"
        elif start < stretch.raw.kept_from:
            reason = "too late"
        elif stop > stretch.raw.stop:
            reason = "after the EEG" if stretch is self._stretches[-1] and stretch.is_open else "gap"
        return Cut(marker, interval, follows_break, reason, stretch, onset, rate)

    def _lacks_samples(self, marker: Marker, seconds: float) -> bool:
        if not self._stretches:
            return True
        stretch = self._stretches[-1]
        if marker.sample is None and marker.time > stretch.last_stamp:
            return True
        if not stretch.is_open:
            return marker.sample is not None and marker.sample >= self._count
        if marker.sample is None:
            kept = stretch.stamps.kept_from
            near = kept + breaks.first_after(self._stamps(stretch), marker.time, self._sfreq)
            if near + round(breaks.REACH_SECONDS * self._sfreq) >= stretch.raw.stop:
                return True
        onset = self._onset(marker, stretch)
        if onset + seconds * self._sfreq >= stretch.raw.stop:
            return True
        return (
            onset >= 0 and onset + round(seconds * self._rate_at(stretch.start + onset)) >= stretch.raw.stop
        )

    def _onset(self, marker: Marker, stretch: Stretch) -> int:
        if marker.sample is not None:
            return marker.sample - stretch.start
        return stretch.stamps.kept_from + breaks.sample_at(self._stamps(stretch), marker.time, self._sfreq)

    def _stamps(self, stretch: Stretch) -> np.ndarray:
        return stretch.stamps.between(0, stretch.stamps.stop)[0]

    def _rate_at(self, sample: int) -> float:
        """In steps of 0.05%, which is close enough for the mains and keeps the filters few."""
        if (count := bisect_left(self._span_ends, sample)) != self._measured[0]:
            rate = breaks.measured_rate(
                np.array(self._spans[max(0, count - RATE_SPANS) : count]), self._sfreq
            )
            ratio = (
                rate / self._sfreq if 0.5 < rate / self._sfreq < 2 else 1.0
            )  # else the stamps are no times
            self._measured = (count, self._sfreq * round(2000 * ratio) / 2000)
        return self._measured[1]
