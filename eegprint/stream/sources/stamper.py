"""Gives times to samples that come without any, from their count and from when they arrived.

No sample arrives before it was taken, so the packets that were delayed least show the true time. Late packets
are held back until it is known why they are late: a backlog catches up, and a loss does not.
"""

from collections import deque

import numpy as np

from eegprint.stream.sources.source import Interruption

ON_TIME = 0.007
"""Seconds of delay that are put down to the network. It is less than one of ActiView's packets of 1/128 s."""
TOO_EARLY = 0.025
SETTLE_SECONDS = 0.6
"""A delay that has not fallen from one stretch of this length to the next is there to stay."""
LONGEST_HOLD = 10.0
FEWEST_PACKETS = 16
"""The stamps are steered by the last second's packets, or after a stall by so many."""
STEERING = (-0.02, 0.004)
"""The shares by which stamps may be squeezed and stretched. Only an early packet is proof of an error."""


class Stamper:
    def __init__(self, sfreq: float, start: float) -> None:
        self._sfreq = sfreq
        self._origin = start
        """The time of sample 0, as it is seen now."""
        self._stamped = 0
        self._held: list[tuple[float, int]] = []
        self._recent: deque[tuple[float, int]] = deque()

    def arrived(self, time: float, total: int) -> None:
        """By `time`, so many samples had come in all."""
        if total > (self._held[-1][1] if self._held else self._stamped):
            self._held.append((time, total))

    def take(self, final: bool = False) -> tuple[np.ndarray, Interruption | None]:
        """The stamps of the next samples whose place is settled, and any break before them."""
        if not self._held:
            return np.empty(0), None
        times = np.array([time for time, _ in self._held])
        delays = np.array([self._delay(*packet) for packet in self._held])
        if delays.min() < -TOO_EARLY:
            return self._start_again(delays, delays.min(), "ActiView's samples came earlier than their count")
        if (on_time := np.flatnonzero(delays <= ON_TIME)).size:
            return self._release(on_time[-1] + 1), None
        newer = times > times[-1] - SETTLE_SECONDS
        older = ~newer & (times > times[-1] - 2 * SETTLE_SECONDS)
        waited = times[-1] - times[0]
        if final and delays.min() < TOO_EARLY and waited < SETTLE_SECONDS / 4:
            return self._release(len(self._held)), None  # the usual jitter, which had no time to pass
        steady = older.any() and abs(delays[newer].min() - delays[older].min()) < ON_TIME / 2
        if final or waited > LONGEST_HOLD or (steady and waited > 2 * SETTLE_SECONDS):
            lost = delays[newer].min()
            return self._start_again(delays, lost, f"ActiView lost {lost:.2f} s of samples")
        return np.empty(0), None

    def _delay(self, time: float, total: int) -> float:
        return time - total / self._sfreq - self._origin

    def _release(self, packets: int) -> np.ndarray:
        released, self._held = self._held[:packets], self._held[packets:]
        time, total = released[-1]
        self._recent.extend((then, count) for then, count in released if self._delay(then, count) <= ON_TIME)
        while len(self._recent) > FEWEST_PACKETS and self._recent[0][0] < time - 1:
            self._recent.popleft()
        error = min((self._delay(*packet) for packet in self._recent), default=0.0)
        numbers = np.arange(self._stamped, total) + 1
        shifts = (numbers - self._stamped) / self._sfreq * np.clip(error, *STEERING)
        shifts = np.clip(shifts, -abs(error), abs(error))
        stamps = self._origin + numbers / self._sfreq + shifts
        self._origin, self._stamped = self._origin + shifts[-1], total
        return stamps

    def _start_again(self, delays: np.ndarray, shift: float, reason: str) -> tuple[np.ndarray, Interruption]:
        """The slip lies somewhere before the first packet of the final stretch that fits the new delay."""
        after_early = max(np.flatnonzero(delays < shift - ON_TIME), default=-1) + 1
        sure = after_early + int(np.argmax(delays[after_early:] <= shift + ON_TIME))
        unplaced = self._held[sure][1] - self._stamped
        self._origin += shift
        self._recent.clear()
        return self._release(len(self._held)), Interruption(reason, unplaced)
