"""Reads ActiView's TCP server. The wire tells neither channel count nor rate, so both are checked."""

import math
import select
import socket
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from eegprint.core.errors import InputError
from eegprint.stream.sources import biosemi_frames as frames
from eegprint.stream.sources.source import Absent, Lost
from eegprint.stream.xdf.format import Stream

TRIAL_SECONDS = (1.0, 5.0)
"""The shortest and longest time for which a new connection is watched before anything is recorded."""
RATE_TOLERANCE = 0.15
LATE_SECONDS = 0.25
CATCH_UP_SECONDS = 0.75
"""Samples that are late for longer than this are no backlog: some before them were lost."""
STEERING = 0.001
"""The share by which stamps may be stretched: ample for drift, too little to look like a loss."""
DEAD_SECONDS = 10.0
MAX_TRIAL_BYTES = 2**26


@dataclass(frozen=True)
class ActiView:
    host: str
    port: int
    n_channels: int
    sfreq: float

    def connect(self) -> "ActiViewInlet":
        from eegprint.stream.sources.lsl import local_clock  # the markers' clock; slow to import

        try:
            connection = socket.create_connection((self.host, self.port), timeout=2)
        except OSError:
            raise Absent(
                f"Nothing answers at {self.host}:{self.port}. Start ActiView, press Start, and check the "
                "port in its TCP tab."
            ) from None
        try:
            return ActiViewInlet(connection, self, local_clock)
        except InputError:
            connection.close()
            raise


class ActiViewInlet:
    def __init__(self, connection: socket.socket, source: ActiView, clock: Callable[[], float]) -> None:
        self._connection, self._source, self._clock = connection, source, clock
        self._frame = 3 * source.n_channels
        self._received = bytearray()
        self._ended = False
        self._arrival = clock()
        self._late_since: float | None = None
        self._stamper = self._try_out()
        first = frames.decode(bytes(self._received[: self._frame]), source.n_channels)
        self._steady = first[0, -1] & frames.STEADY_BITS
        self.stream = Stream(
            "ActiView",
            "EEG",
            source.sfreq,
            "float32",
            frames.channels(source.n_channels),
            simulated=bool(self._steady == frames.SIMULATED_BITS),
        )

    def pull(self) -> tuple[np.ndarray, np.ndarray]:
        self._receive(wait=0)
        count = len(self._received) // self._frame
        if not count and (self._ended or self._clock() - self._arrival > DEAD_SECONDS):
            raise Lost("ActiView closed the connection" if self._ended else "ActiView fell silent")
        if count and self._is_catching_up(count):
            count = 0
        counts = frames.decode(bytes(self._received[: count * self._frame]), self._source.n_channels)
        if (counts[:, -1] & frames.STEADY_BITS != self._steady).any():
            raise Lost("ActiView's channels or speed changed")
        del self._received[: count * self._frame]
        return frames.scaled(counts), self._stamper.stamps(count, self._arrival)

    def doubt(self) -> str | None:
        if (rate := self._stamper.true_rate()) is None:
            return None
        return f"ActiView sends about {rate:.0f} samples a second, not {self._source.sfreq:g}. Check --sfreq."

    def clock_offset(self) -> float:
        return 0.0

    def close(self) -> None:
        self._connection.close()

    def _receive(self, wait: float) -> None:
        while not self._ended and len(self._received) < MAX_TRIAL_BYTES:
            if not select.select([self._connection], [], [], wait)[0]:
                return
            try:
                packet = self._connection.recv(2**20)
            except OSError:
                packet = b""
            self._received += packet
            self._ended, wait = not packet, 0
            if packet:
                self._arrival = self._clock()

    def _is_catching_up(self, count: int) -> bool:
        if self._stamper.lateness(count, self._arrival) < LATE_SECONDS:
            self._late_since = None
            return False
        self._late_since = self._late_since or self._clock()
        if self._ended or self._clock() - self._late_since > CATCH_UP_SECONDS:
            # The step in the stamps shows the gap, and every sample is kept.
            self._stamper = Stamper(self._source.sfreq, self._arrival - count / self._source.sfreq)
            return False
        return True

    def _try_out(self) -> "Stamper":
        """Holds back the first samples until their layout and their rate are seen to be right."""
        start, sfreq = self._clock(), self._source.sfreq
        arrivals: list[tuple[float, float]] = []
        rate = math.nan
        while not self._ended and self._clock() - start < TRIAL_SECONDS[1]:
            size = len(self._received)
            self._receive(wait=0.05)
            if len(self._received) > size:
                arrivals.append((self._arrival, len(self._received) / self._frame))
                if len(self._received) >= MAX_TRIAL_BYTES:
                    rate = arrivals[-1][1] / (self._arrival - start)
                    break
                if self._arrival - arrivals[0][0] > TRIAL_SECONDS[0]:
                    rate = _arrival_rate(np.array(arrivals))
                    if abs(rate / sfreq - 1) < RATE_TOLERANCE:
                        break
        count = len(self._received) // self._frame
        if count < 2:
            raise Absent(
                f"ActiView at {self._source.host}:{self._source.port} sends nothing. Press Start in it."
            )
        frames.check_count(bytes(self._received[: 2**20]), self._source.n_channels)
        if abs(rate / sfreq - 1) >= RATE_TOLERANCE:
            raise InputError(
                f"ActiView sends about {rate:.0f} samples a second, not {sfreq:g}. Give --sfreq the "
                "sample rate that ActiView shows after decimation, and check --n-channels."
            )
        return Stamper(sfreq, min(time - n / sfreq for time, n in arrivals[len(arrivals) // 2 :]))


def _arrival_rate(arrivals: np.ndarray) -> float:
    """The median slope of samples against time, which a first burst or a hiccup does not move."""
    half = len(arrivals) // 2
    seconds, samples = (arrivals[-half:] - arrivals[:half]).T
    return float(np.median(samples / seconds))


class Stamper:
    """Stamps samples by their count, steered gently towards the packets that were delayed least."""

    def __init__(self, sfreq: float, start: float) -> None:
        self._sfreq = sfreq
        self._start = self._last = start
        self._steered = 0.0
        self._delays: deque[tuple[float, float]] = deque()

    def lateness(self, count: int, arrival: float) -> float:
        """How much later than usual the next `count` samples have arrived."""
        return self._delay(count, arrival) - self._error

    def stamps(self, count: int, arrival: float) -> np.ndarray:
        if not count:
            return np.empty(0)
        self._delays.append((arrival, self._delay(count, arrival) + self._steered))
        while self._delays[0][0] < arrival - 1:
            self._delays.popleft()
        span = count / self._sfreq
        step = span * float(np.clip(self._error / 2, -STEERING, STEERING))
        stamps = self._last + np.arange(1, count + 1) * (span + step) / count
        self._last, self._steered = stamps[-1], self._steered + step
        return stamps

    def true_rate(self) -> float | None:
        """The rate of arrival, once it has carried the samples out of the steering's reach."""
        seconds = self._last - self._start
        if seconds < 5 or abs(self._error) < LATE_SECONDS:
            return None
        return self._sfreq * (seconds - self._steered) / (seconds + self._error)

    @property
    def _error(self) -> float:
        return min((delay - self._steered for _, delay in self._delays), default=0.0)

    def _delay(self, count: int, arrival: float) -> float:
        return arrival - (self._last + count / self._sfreq)
