"""Stand-ins for a lab's equipment, on loopback: ActiView's TCP server, an LSL amplifier and a presenter."""

import contextlib
import secrets
import socket
import threading
import time

import numpy as np

from eegprint.core import lsl
from eegprint.stream.sources.source import Absent

lsl.configure()

from mne_lsl.lsl import StreamInfo, StreamOutlet, local_clock  # noqa: E402


def bdf_frames(path):
    """A BDF file's samples as ActiView sends them (samples by channels by three bytes), and their rate."""
    content = path.read_bytes()
    n_channels = int(content[252:256])
    per_record = int(content[256 + 216 * n_channels :][:8])
    records = np.frombuffer(content, np.uint8, offset=256 * (n_channels + 1)).reshape(
        -1, n_channels, per_record, 3
    )
    return records.transpose(0, 2, 1, 3).reshape(-1, n_channels, 3), per_record / float(content[244:252])


def as_frames(counts):
    return np.ascontiguousarray(counts, "<i4")[..., None].view(np.uint8)[..., :3]


class Paced(threading.Thread):
    """Sends samples at their rate. While `stalled`, those that fall due are lost.

    `hiccup` is a start and a length in seconds, and the pace at which the backlog comes, or 0 for a loss.
    """

    def __init__(self, sfreq):
        super().__init__(daemon=True)
        self.hiccup = (np.inf, 0, 0)
        self.sfreq, self.stalled, self.closed, self.count = sfreq, False, False, 0

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.closed = True
        self.join()

    def pace(self, send):
        self.origin, self.count = local_clock(), 0
        while not self.closed:
            time.sleep(0.01)
            seconds = local_clock() - self.origin
            start, length, pace = self.hiccup
            if pace and seconds > start:
                seconds = min(seconds, start + max(0, seconds - start - length) * pace)
            due = int(seconds * self.sfreq)
            if due > self.count and not (self.stalled or (not pace and start < seconds < start + length)):
                send(np.arange(self.count, due))
            self.count = max(due, self.count)


class ActiViewStandIn(Paced):
    """Starts afresh for each client, in packets that end anywhere, even within a value."""

    def __init__(self, frames, sfreq):
        super().__init__(sfreq)
        self.frames = frames
        self._server = socket.create_server(("127.0.0.1", 0))
        self._server.settimeout(0.05)
        self.port = self._server.getsockname()[1]

    def run(self):
        with self._server:
            while not self.closed:
                with contextlib.suppress(OSError), self._server.accept()[0] as client:
                    self._serve(client)

    def _serve(self, client):
        rng, unsent = np.random.default_rng(0), bytearray()

        def send(numbers):
            unsent.extend(self.frames[numbers % len(self.frames)].tobytes())
            size = max(1, len(unsent) - rng.integers(40))
            client.sendall(unsent[:size])
            del unsent[:size]

        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.pace(send)


def unique(name):
    return f"{name}-{secrets.token_hex(4)}"


def counted(numbers, n_channels):
    """Noise that depends on the sample's number alone, which the last channel holds."""
    values = 10 * np.sin(numbers[:, None] ** 2 % 9973 * np.arange(1.0, n_channels + 1))
    values[:, -1] = numbers
    return values.astype(np.float32)


class LslAmplifier(Paced):
    def __init__(
        self, name=None, labels=("Fz", "Cz", "Counter"), sfreq=250, unit="microvolts", signal=counted
    ):
        super().__init__(sfreq)
        self.stream_name, self._labels, self._signal = name or unique("amplifier"), labels, signal
        info = StreamInfo(self.stream_name, "EEG", len(labels), sfreq, "float32", self.stream_name)
        channels = info.desc.append_child("channels")
        for label in labels:
            channels.append_child("channel").append_child_value("label", label).append_child_value(
                "unit", unit
            )
        self.outlet = StreamOutlet(info)

    def run(self):
        def send(numbers):
            values, stamps = self._signal(numbers, len(self._labels)), self.stamps(numbers)
            if len(numbers) == 1:
                self.outlet.push_sample(values[0], stamps[0])
            else:
                self.outlet.push_chunk(values, stamps)

        self.pace(send)
        del self.outlet

    def stamps(self, numbers):
        return self.origin + numbers / self.sfreq


def marker_outlet(name, dtype="string", source_id=None, sfreq=0.0):
    return StreamOutlet(
        StreamInfo(name, "Markers", 1, sfreq, dtype, name if source_id is None else source_id)
    )


def connected(source):
    """Tries again, as a session does. On a busy computer liblsl's first clock measurement can time out."""
    for _ in range(3):
        with contextlib.suppress(Absent):
            return source.connect()
    return source.connect()
