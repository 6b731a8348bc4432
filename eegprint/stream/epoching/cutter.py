"""Matches one recording's markers with its samples, whichever come first."""

from bisect import insort
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from eegprint.core.records import Marker
from eegprint.stream.epoching.buffer import Stretch

KEPT_SECONDS = 20.0
"""How late a marker may come after its samples."""


@dataclass(frozen=True)
class Cut:
    """Where a marker fell: at `onset` in `stretch`, unless there is a `reason` why it has no epoch."""

    marker: Marker
    symbol: int | None
    part: int
    """The number of breaks in the samples before it."""
    stretch: Stretch | None = None
    onset: int = 0
    reason: str = ""


class Cutter:
    def __init__(
        self, n_channels: int, sfreq: float, epoch: tuple[int, int], needed: tuple[int, int]
    ) -> None:
        """`epoch` must be whole; `needed` is waited for. Both are in samples from the onset."""
        self.n_channels, self.sfreq, self.epoch, self.needed = n_channels, sfreq, epoch, needed
        self.pending: list[tuple[Marker, int | None]] = []
        self._stretches: list[Stretch] = []
        self._forgotten = 0
        self.is_open = False
        self._count = 0

    @property
    def last_stamp(self) -> float | None:
        return float(self._stretches[-1].last_stamp) if self._stretches else None

    @property
    def measured_rate(self) -> float | None:
        return self._stretches[-1].measured_rate if self._stretches else None

    def mark(self, marker: Marker, symbol: int | None) -> None:
        insort(self.pending, (marker, symbol), key=lambda item: item[0].time)

    def append(self, data: np.ndarray, stamps: np.ndarray) -> None:
        oldest = self._count - round(KEPT_SECONDS * self.sfreq) + self.needed[0]
        while len(self._stretches) > 1 and self._stretches[0].stop < oldest:
            self._stretches.pop(0)
            self._forgotten += 1
        if not self.is_open:
            self._stretches.append(Stretch(self.n_channels, self.sfreq, self._count))
            self.is_open = True
        self._stretches[-1].forget_before(oldest)
        self._stretches[-1].append(data, stamps)
        self._count += len(stamps)

    def interrupt(self) -> None:
        self.is_open = False

    def restart_clock(self) -> None:
        """Lets go of samples whose stamps may come round again."""
        self._forgotten += len(self._stretches)
        self._stretches, self.is_open = [], False

    def cuts(self, final: bool) -> Iterator[Cut]:
        """The pending markers, in order, up to the first whose samples may still come."""
        done = 0
        for marker, symbol in self.pending:
            if not final and self._must_wait(marker):
                break
            done += 1
            yield self._place(marker, symbol)
        del self.pending[:done]

    def _must_wait(self, marker: Marker) -> bool:
        if not self._stretches:
            return True
        ahead = self.needed[1] if self.is_open else 0
        if marker.sample is not None:
            return marker.sample + ahead >= self._count
        # A tenth of a second more allows for scatter in the stamps.
        return bool(marker.time + ahead / self.sfreq + 0.1 > self._stretches[-1].last_stamp)

    def _place(self, marker: Marker, symbol: int | None) -> Cut:
        if not self._stretches:
            return Cut(marker, symbol, self._forgotten, reason="no EEG")
        begun = [
            own.first_stamp <= marker.time if marker.sample is None else own.start <= marker.sample
            for own in self._stretches
        ]
        place = max(0, sum(begun) - 1)
        stretch, part = self._stretches[place], self._forgotten + place
        onset = stretch.index_at(marker.time) if marker.sample is None else marker.sample
        start, stop = onset + self.epoch[0], onset + self.epoch[1]
        if start < stretch.start:
            reason = "gap" if stretch.start else "before the EEG"
        elif start < stretch.kept_from:
            reason = "too late"
        elif stop > stretch.stop:
            reason = "after the EEG" if stretch is self._stretches[-1] and self.is_open else "gap"
        else:
            reason = "gap" if stretch.loses_samples(start, stop) else ""
        return Cut(marker, symbol, part, stretch, onset, reason)
