"""When each sample of a file was taken, where samples do not join, and the sample of each marker."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from eegprint.core.records import Marker
from eegprint.stream.epoching.buffer import Stretch
from eegprint.stream.epoching.epocher import BREAK_SECONDS


@dataclass(eq=False)
class Timeline:
    sfreq: float
    n_samples: int
    stamps: np.ndarray | None = None
    """None if the samples are evenly spaced from time 0."""
    gaps: dict[int, str] = field(default_factory=dict)
    """By the first sample after each."""

    @classmethod
    def from_stamps(cls, stamps: np.ndarray, sfreq: float, known: Mapping[int, str] = {}) -> "Timeline":
        """Finds the gaps, by the rules that the epocher applies to a live stream."""
        timeline = cls(sfreq, len(stamps), stamps)
        steps = np.diff(stamps)
        for n in np.flatnonzero(np.abs(steps) > max(BREAK_SECONDS, 1.5 / sfreq)).tolist():
            timeline.add_gap(n + 1, _lost(steps[n] - 1 / sfreq) if steps[n] > 0 else "the clock was reset")
        for sample, reason in known.items():
            timeline.add_gap(sample, reason)
        for start, stop in timeline.stretches():
            own = steps[start : stop - 1]
            usual = np.quantile(own, 0.99) if own.size else 0.0
            for n in (start + np.flatnonzero(own > 1.5 * max(usual, 1 / sfreq))).tolist():
                if timeline._around(n, start, stop).loses_samples(n, n + 2):
                    timeline.add_gap(n + 1, _lost(steps[n] - 1 / sfreq))
        return timeline

    def add_gap(self, sample: int, reason: str) -> None:
        if 0 < sample < self.n_samples:
            self.gaps.setdefault(sample, reason)

    def stretches(self) -> list[tuple[int, int]]:
        return list(pairwise([0, *sorted(self.gaps), self.n_samples]))

    def times(self, start: int, stop: int) -> np.ndarray:
        return np.arange(start, stop) / self.sfreq if self.stamps is None else self.stamps[start:stop]

    def time(self, sample: int) -> float:
        return float(self.times(sample, sample + 1)[0])

    def place(self, markers: Iterable[Marker]) -> list[Marker]:
        """The markers, each with its sample. One that falls outside the samples or in a gap has none."""
        bounds = np.array(self.stretches())
        placed, latest = [], 0
        for marker in markers:
            sample = self._sample_at(marker.time, bounds, latest) if marker.sample is None else marker.sample
            if sample is not None and 0 <= sample < self.n_samples:
                placed.append(replace(marker, sample=sample))
                latest = sample
            else:
                placed.append(replace(marker, sample=None))
        return placed

    def ordered(self, markers: Iterable[Marker]) -> list[Marker]:
        """Placed markers in the order of their samples, which is that of time unless the clock was reset."""
        if all(self.time(gap) > self.time(gap - 1) for gap in self.gaps):
            return sorted(markers, key=lambda marker: marker.time)
        return sorted(markers, key=lambda marker: self.n_samples if marker.sample is None else marker.sample)

    def _sample_at(self, time: float, bounds: np.ndarray, latest: int) -> int | None:
        if self.stamps is None:
            return round(time * self.sfreq)
        half = 0.5 / self.sfreq
        holds = (self.stamps[bounds[:, 0]] - half <= time) & (time <= self.stamps[bounds[:, 1] - 1] + half)
        samples = []
        for start, stop in bounds[holds].tolist():
            near = start + int(self.stamps[start:stop].searchsorted(time))
            samples.append(min(max(self._around(near, start, stop).index_at(time), start), stop - 1))
        # After a clock is reset, times come round again, and only the markers' order tells them apart.
        return next((sample for sample in samples if sample >= latest), samples[-1] if samples else None)

    def _around(self, sample: int, start: int, stop: int) -> Stretch:
        reach = int(2 * self.sfreq) + 2
        start, stop = max(start, sample - reach), min(stop, sample + reach)
        stretch = Stretch(0, self.sfreq, start)
        stretch.append(np.empty((0, stop - start)), self.times(start, stop))
        return stretch


def _lost(seconds: float) -> str:
    return f"{seconds:.3g} s without samples" if seconds < 100 else f"{seconds:.0f} s without samples"
