"""Serial trigger boxes: BioSemi's USB interface and Brain Products' TriggerBox and TriggerBox Plus."""

import queue
import threading
import time

import serial
from mne_lsl.lsl import local_clock
from serial.tools import list_ports

from eegprint.core.errors import InputError
from eegprint.core.protocol import Triggers
from eegprint.stimulus.waiting import Waiter

BAUD_RATES = {"biosemi": 115_200, "triggerbox": 115_200, "triggerbox-plus": 2_000_000}
PULSE = 0.01
LATE = 0.005


def serial_ports() -> list[str]:
    return sorted(port.device for port in list_ports.comports())


class TriggerBox:
    """Sends each code at its time, from a thread of its own."""

    def __init__(self, triggers: Triggers) -> None:
        self.connected = True
        self.late = 0
        """How many codes left more than `LATE` seconds after their time."""
        self._resets_itself = triggers.box == "biosemi"
        self._codes: queue.SimpleQueue[tuple[float, int] | None] = queue.SimpleQueue()
        try:
            self._port = serial.Serial(
                triggers.port, BAUD_RATES[triggers.box], write_timeout=0.2, exclusive=True
            )
            self._reset()
        except (OSError, ValueError):
            raise InputError(
                f"The trigger port {triggers.port} cannot be opened. Plug the box in and close other "
                "programs that use it; on Linux, join the group dialout. "
                f"Ports now: {', '.join(serial_ports()) or 'none'}."
            ) from None
        self._thread = threading.Thread(target=self._serve, name="triggers", daemon=True)
        self._thread.start()

    def send(self, code: int, at: float) -> None:
        self._codes.put((at, code))

    def close(self) -> None:
        """Sends what is still due first."""
        self._codes.put(None)
        self._thread.join()
        self._port.close()

    def _serve(self) -> None:
        waiter = Waiter(local_clock)
        try:
            while due := self._next():
                at, code = due
                waiter.until(at)
                self._port.write(bytes([code]))
                if local_clock() - at > LATE:
                    self.late += 1
                time.sleep(PULSE)
                self._reset()
        except OSError:
            self.connected = False

    def _next(self) -> tuple[float, int] | None:
        while True:
            try:
                return self._codes.get(timeout=0.1)
            except queue.Empty:
                self._port.in_waiting  # noqa: B018  (raises once the box is unplugged, before a code is lost)

    def _reset(self) -> None:
        if not self._resets_itself:
            self._port.write(bytes([0]))
