"""The recent raw samples, in stretches without a break, and the sample at which an event falls."""

import numpy as np

JITTER_PIECE = 0.25
"""Seconds over which the scatter of stamps is measured."""


class Stretch:
    """Consecutive samples. Indices count from the recording's first sample, and old samples are forgotten."""

    def __init__(self, n_channels: int, sfreq: float, start: int) -> None:
        self.sfreq = sfreq
        self.start = self.kept_from = self.stop = self._base = start
        self.first_stamp = self.last_stamp = np.nan
        self._data = np.empty((n_channels, 0))
        self._stamps = np.empty(0)

    def append(self, data: np.ndarray, stamps: np.ndarray) -> None:
        if self.stop - self._base + len(stamps) > len(self._stamps):
            kept = self._slice(self.kept_from, self.stop)
            spare = len(stamps) + (self.stop - self.kept_from) // 2
            self._data = np.hstack([self._data[:, kept], np.empty((len(self._data), spare))])
            self._stamps = np.concatenate([self._stamps[kept], np.empty(spare)])
            self._base = self.kept_from
        if self.stop == self.start:
            self.first_stamp = stamps[0]
        self.stop += len(stamps)
        place = self._slice(self.stop - len(stamps), self.stop)
        self._data[:, place], self._stamps[place] = data, stamps
        self.last_stamp = stamps[-1]

    def forget_before(self, index: int) -> None:
        self.kept_from = max(self.kept_from, min(index, self.stop - 1))

    def samples(self, start: int, stop: int) -> np.ndarray:
        """These samples, mirrored where they pass the ends."""
        inside = self._data[:, self._slice(start, stop)]
        padding = (max(0, self.kept_from - start), max(0, stop - self.stop))
        return np.pad(inside, ((0, 0), padding), "reflect", reflect_type="odd") if any(padding) else inside

    def index_at(self, time: float) -> int:
        """The sample at this time. Stamps scatter, so their neighbours have a say."""
        stamps = self._stamps[self._slice(self.kept_from, self.stop)]
        reach = round(0.5 * self.sfreq)
        # Bisection may end anywhere among scattered stamps, so it only narrows the search.
        start = max(0, int(stamps.searchsorted(time)) - 2 * reach)
        later = np.flatnonzero(stamps[start : start + 4 * reach] >= time)
        near = self.kept_from + start + later[0] if len(later) else self.stop - 1
        return round((time - np.median(self._origins(near - reach, near + reach + 1))) * self.sfreq)

    def loses_samples(self, start: int, stop: int) -> bool:
        """Whether the stamps shift for good between these samples, by more than their usual scatter."""
        piece = round(JITTER_PIECE * self.sfreq)
        shift = np.median(self._origins(stop - 1, stop + piece)) - np.median(
            self._origins(start - piece, start + 1)
        )
        allowed = 0.5 / self.sfreq + 0.002
        if abs(shift) <= allowed:
            return False
        around = self._origins(start - 32 * piece, stop + 6 * piece)
        pieces = around[: len(around) // piece * piece].reshape(-1, piece)
        if len(pieces) < 3:
            return True
        # A clock that runs a little off its stated rate shifts the stamps steadily.
        levels = np.median(pieces, axis=1)
        slope = np.median(np.diff(levels)) / piece
        scatter = np.median(np.ptp(pieces, axis=1))
        if len(levels) > 16:
            # The stamps of one long chunk are all off alike, so they scatter only from chunk to chunk.
            steps = levels[4:] - levels[:-4] - 4 * piece * slope
            scatter = max(scatter, 3 * np.median(np.abs(steps)))
        return bool(abs(shift - slope * (stop - start + piece)) > allowed + 2 * scatter)

    @property
    def measured_rate(self) -> float | None:
        seconds = self.last_stamp - self.first_stamp
        return (self.stop - self.start - 1) / seconds if seconds > 10 else None

    def _origins(self, start: int, stop: int) -> np.ndarray:
        """The time of sample 0 according to each of these stamps."""
        indices = np.arange(max(start, self.kept_from), min(stop, self.stop))
        return self._stamps[indices - self._base] - indices / self.sfreq

    def _slice(self, start: int, stop: int) -> slice:
        return slice(max(start, self.kept_from) - self._base, min(stop, self.stop) - self._base)
