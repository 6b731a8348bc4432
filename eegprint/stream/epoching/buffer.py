"""The recent samples of a stretch without a break, at the full rate and thinned to about 250 Hz."""

import numpy as np

THIN_BLOCK = 64
"""Thinned samples are made so many at a time, so that even their rounding does not depend on the chunks."""


class SampleBuffer:
    """Rows that grow at one end and are forgotten at the other. Places count from the first ever added."""

    def __init__(self, n_rows: int, dtype: type) -> None:
        self.kept_from = self.stop = self._base = 0
        self._values: np.ndarray = np.empty((n_rows, 0), dtype)

    def append(self, values: np.ndarray) -> None:
        count = values.shape[1]
        if self.stop + count - self._base > self._values.shape[1]:
            kept = self.between(self.kept_from, self.stop)
            if (needed := kept.shape[1] + count) > self._values.shape[1] // 2:
                self._values = np.empty((len(kept), 5 * needed // 2), kept.dtype)
            self._values[:, : kept.shape[1]], self._base = kept, self.kept_from
        self.stop += count
        with np.errstate(over="ignore"):
            self.between(self.stop - count, self.stop)[:] = values

    def forget_before(self, place: int) -> None:
        self.kept_from = max(self.kept_from, min(place, self.stop - 1))

    def between(self, start: int, stop: int) -> np.ndarray:
        """A view of what is kept of these places, valid until the next `append`."""
        start, stop = max(start, self.kept_from), max(min(stop, self.stop), self.kept_from)
        return self._values[:, start - self._base : stop - self._base]


class Stretch:
    """Consecutive samples, of which the first is sample `start` of the recording."""

    def __init__(self, n_channels: int, step: int, start: int, first_stamp: float) -> None:
        self.step, self.start, self.first_stamp = step, start, first_stamp
        self.last_stamp = first_stamp
        self.is_open = True
        self.raw, self.stamps = SampleBuffer(n_channels, np.float32), SampleBuffer(1, np.float64)
        self.thinned = SampleBuffer(n_channels, np.float32)
        """Every `step`-th sample, as a triangular mean, whose nulls lie where aliases would come from."""
        rising = np.arange(step) / step**2
        self._weights = np.column_stack([1 / step - rising, rising]).astype(np.float32)
        self._carried: np.ndarray | None = None

    def append(self, data: np.ndarray, stamps: np.ndarray) -> None:
        self.raw.append(data)
        self.stamps.append(stamps[None])
        self.last_stamp = float(stamps[-1])
        while self.raw.stop // self.step - self.thinned.stop >= THIN_BLOCK:
            self._thin(THIN_BLOCK)

    def close(self) -> None:
        self.is_open = False
        if count := self.raw.stop // self.step - self.thinned.stop:
            self._thin(count)

    def forget_before(self, place: int, filter_reach: int) -> None:
        self.raw.forget_before(place)
        self.stamps.forget_before(place)
        self.thinned.forget_before((place - filter_reach) // self.step)

    def mirrored(self, start: int, stop: int) -> np.ndarray:
        """These thinned samples, mirrored where they pass the ends."""
        inside = self.thinned.between(start, stop)
        padding = (max(0, self.thinned.kept_from - start), max(0, stop - self.thinned.stop))
        if not any(padding):
            return inside
        with np.errstate(invalid="ignore", over="ignore"):
            return np.pad(inside, ((0, 0), padding), "reflect", reflect_type="odd")

    def _thin(self, count: int) -> None:
        first = self.thinned.stop * self.step
        raw = self.raw.between(first, first + count * self.step)
        if self.step == 1:
            self.thinned.append(raw)
            return
        with np.errstate(invalid="ignore", over="ignore"):
            halves = raw.reshape(len(raw), count, self.step) @ self._weights
            carried = raw[:, :1] * self._weights[:, 1].sum() if self._carried is None else self._carried
            self.thinned.append(halves[..., 0] + np.hstack([carried, halves[:, :-1, 1]]))
        self._carried = halves[:, -1:, 1]
