"""The three forms in which simulated EEG is served. Each takes volts, stamps and trigger codes."""

import socket
import uuid
from collections.abc import Sequence

import numpy as np
from mne_lsl.lsl import StreamInfo, StreamOutlet

from eegprint.core import lsl
from eegprint.core.channels import biosemi_labels
from eegprint.stream.simulator.profile import Profile
from eegprint.stream.sources.biosemi_frames import MICROVOLTS_PER_COUNT, SIMULATED_BITS

STATUS_AT_REST = SIMULATED_BITS | 1 << 20
"""A Mk2 with CMS in range, in a speed mode that no amplifier has. That labels the data as simulated."""
COUNTS_PER_VOLT = 1e6 / MICROVOLTS_PER_COUNT
EXTERNAL = tuple(f"EX{n}" for n in range(1, 9))
SLOW_READER_SECONDS = 5.0


class PlainOutlet:
    """An LSL stream of microvolts under the profile's channel names."""

    def __init__(self, profile: Profile, name: str) -> None:
        self.address = name
        self._outlet = _outlet(name, profile.sfreq, [(label, "EEG") for label in profile.channels])

    def send(self, data: np.ndarray, stamps: np.ndarray, codes: np.ndarray) -> None:
        self._outlet.push_chunk(np.ascontiguousarray(data.T * 1e6, np.float32), stamps)

    def close(self) -> None:
        del self._outlet


class BioSemiOutlet:
    """As the LSL BioSemi app: the signed Status word in Trig1, then A1 and so on, then unused EX1 to EX8."""

    def __init__(self, profile: Profile, name: str) -> None:
        self.address = name
        self._offsets = _electrode_offsets(profile)
        eeg = [(label, "EEG") for label in biosemi_labels(len(profile.channels))]
        channels = [("Trig1", "Trigger"), *eeg, *((label, "EXG") for label in EXTERNAL)]
        self._outlet = _outlet(name, profile.sfreq, channels)

    def send(self, data: np.ndarray, stamps: np.ndarray, codes: np.ndarray) -> None:
        status = (STATUS_AT_REST | codes) - (1 << 24)
        rows = np.vstack([status, (data + self._offsets) * 1e6, np.zeros((len(EXTERNAL), len(stamps)))])
        self._outlet.push_chunk(np.ascontiguousarray(rows.T, np.float32), stamps)

    def close(self) -> None:
        del self._outlet


class ActiViewServer:
    """As ActiView, on this computer only: frames of 24-bit counts, Status last. Port 0 takes a free port."""

    def __init__(self, profile: Profile, port: int) -> None:
        self._offsets = _electrode_offsets(profile)
        self._server = socket.create_server(("127.0.0.1", port))
        self._server.setblocking(False)
        self._clients: list[socket.socket] = []
        self.address = "{}:{}".format(*self._server.getsockname())

    def send(self, data: np.ndarray, stamps: np.ndarray, codes: np.ndarray) -> None:
        self._admit()
        counts = np.clip(np.round((data + self._offsets) * COUNTS_PER_VOLT), -(2**23), 2**23 - 1)
        words = np.ascontiguousarray(np.vstack([counts, STATUS_AT_REST | codes]).T, "<i4")
        frames = words.view(np.uint8).reshape(-1, 4)[:, :3].tobytes()
        for client in list(self._clients):
            try:
                client.sendall(frames)
            except OSError:
                self._clients.remove(client)
                client.close()

    def close(self) -> None:
        for connection in (*self._clients, self._server):
            connection.close()

    def _admit(self) -> None:
        try:
            client, _ = self._server.accept()
        except (BlockingIOError, ConnectionError):
            return
        client.settimeout(SLOW_READER_SECONDS)
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._clients.append(client)


def _electrode_offsets(profile: Profile) -> np.ndarray:
    """BioSemi is DC-coupled, so each electrode sits at some millivolts."""
    return np.random.default_rng([profile.seed, 3]).uniform(-15e-3, 15e-3, (len(profile.channels), 1))


def _outlet(name: str, sfreq: float, channels: Sequence[tuple[str, str]]) -> StreamOutlet:
    lsl.enforce()
    info = StreamInfo(name, "EEG", len(channels), sfreq, "float32", f"eegprint-simulator-{uuid.uuid4()}")
    info.desc.append_child_value("simulated", "true")
    listing = info.desc.append_child("channels")
    for label, kind in channels:
        channel = listing.append_child("channel")
        for field, value in (("label", label), ("unit", "microvolts"), ("type", kind)):
            channel.append_child_value(field, value)
    return StreamOutlet(info)
