"""A stand-in for a serial trigger box."""

import os
import threading

import pytest
from mne_lsl.lsl import local_clock


class Box:
    """A pseudo-terminal behind a fixed name, as a USB box has."""

    def __init__(self, port):
        self._pty = pytest.importorskip(
            "pty", reason="this system has no pseudo-terminals", exc_type=ImportError
        )
        self.port, self.received = port, []
        self.plug()

    def plug(self):
        master, self._slave = self._pty.openpty()
        self.port.symlink_to(os.ttyname(self._slave))
        self._plugged = True
        self._thread = threading.Thread(target=self._read, args=[master], daemon=True)
        self._thread.start()

    def unplug(self):
        self.port.unlink()
        self._plugged = False
        os.write(self._slave, b"\0")
        self._thread.join()
        os.close(self._slave)

    def _read(self, master):
        while (data := os.read(master, 1)) and self._plugged:
            self.received.append((data[0], local_clock()))
        os.close(master)
