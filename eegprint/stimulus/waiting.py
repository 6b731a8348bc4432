"""Waits for a moment more exactly than one sleep does."""

import time
from collections import deque
from collections.abc import Callable

LONGEST_MARGIN = 0.02
"""Seconds. Windows' coarsest timer ticks every 15.6 ms."""
SHORTEST_MARGIN = 0.001


class Waiter:
    """Sleeps in halves, as macOS overshoots long sleeps most, then polls for as long as they overshoot."""

    def __init__(self, clock: Callable[[], float], sleep: Callable[[float], None] = time.sleep) -> None:
        self._clock, self._sleep = clock, sleep
        self._overshoots = deque([LONGEST_MARGIN], maxlen=50)

    def until(self, moment: float) -> None:
        while (left := moment - (now := self._clock())) > 0:
            margin = min(LONGEST_MARGIN, SHORTEST_MARGIN + max(self._overshoots))
            if left > margin + SHORTEST_MARGIN:
                seconds = (left - margin) / 2
                self._sleep(seconds)
                self._overshoots.append(self._clock() - now - seconds)
            else:
                self._sleep(0)  # lets the sound's thread run
