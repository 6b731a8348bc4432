"""Each stimulus's history, kept from the markers alone."""

from collections import deque
from collections.abc import Hashable, Iterable

import numpy as np

from eegprint.core.records import LONGEST_HISTORY
from eegprint.core.symbols import LETTERS

PAUSE_FACTOR = 1.75
"""An interval this many times the usual one is a pause, or hides a lost marker."""


def is_pause(interval: float | np.ndarray, usual_intervals: Iterable[float]) -> np.ndarray:
    return np.asarray(interval > PAUSE_FACTOR * np.quantile(list(usual_intervals), 0.7, method="lower"))


class History:
    """The symbols since the last break."""

    def __init__(self) -> None:
        self._symbols = ""
        self._run: Hashable = None
        self._index: int | None = None
        self._time: float | None = None
        self._intervals: deque[float] = deque(maxlen=15)

    def expect(self, intervals: Iterable[float]) -> None:
        """Gives the first intervals in advance, so that a pause among them is recognised too."""
        self._intervals.extend(intervals)

    def end(self) -> None:
        self._symbols = ""

    def add(self, symbol: int, run: Hashable, index: int | None = None, time: float | None = None) -> str:
        """The history up to and including this stimulus."""
        if run != self._run or (index is not None and self._index is not None and index != self._index + 1):
            self.end()
        if time is not None and self._time is not None:
            if self._intervals and is_pause(time - self._time, self._intervals):
                self.end()
            self._intervals.append(time - self._time)
        self._run, self._index, self._time = run, index, time
        self._symbols = f"{self._symbols}{LETTERS[symbol]}"[-LONGEST_HISTORY:]
        return self._symbols
