"""Finds and reads LSL streams, with raw stamps. `core.lsl.configure` decides how far the search reaches."""

import contextlib
import ctypes
import socket
import time
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from mne_lsl.lsl import StreamInlet, local_clock
from mne_lsl.lsl.load_liblsl import lib
from mne_lsl.lsl.stream_info import _BaseStreamInfo

from eegprint.core.errors import InputError
from eegprint.stream.sources.source import Absent, Lost
from eegprint.stream.xdf.format import MARKER_TYPES, Stream, Values

__all__ = ["LslSource", "list_streams", "local_clock"]

SCAN_SECONDS = 0.6
OPEN_SECONDS = 5.0
SILENT_SECONDS = 3.0
"""After so long without a sample, we look whether another outlet has taken the stream's place."""
SAMPLES_PER_PULL = 2048
DAY = 86_400.0


def list_streams() -> list[Stream]:
    """Every stream on offer, without its channels' labels."""
    return [stream for stream, _ in _scan()]


def _scan() -> list[tuple[Stream, Any]]:
    found = []
    # Only a search for everything reveals two streams of one name, and mne-lsl's own would merge twins.
    handles = (ctypes.c_void_p * 1024)()
    count = lib.lsl_resolve_all(ctypes.byref(handles), len(handles), ctypes.c_double(SCAN_SECONDS))
    for info in map(_BaseStreamInfo, handles[: max(count, 0)]):
        with contextlib.suppress(ValueError):
            found.append((Stream.from_xml(info.as_xml), info))
    streams = [stream for stream, _ in found]
    return sorted((pair for pair in found if not pair[0].is_twin_in(streams)), key=lambda pair: pair[0].name)


@dataclass
class LslSource:
    """The stream of this name, or the only one that fits the role. After that it keeps to the same name."""

    role: Literal["signals", "markers"]
    name: str | None = None

    def connect(self) -> "LslInlet":
        found = _scan()
        best = max((self._fit(stream) for stream, _ in found), default=0)
        matches = [(stream, info) for stream, info in found if self._fit(stream) == best > 0]
        what, option = ("EEG", "--lsl") if self.role == "signals" else ("marker", "--markers")
        if not matches:
            found = [pair for pair in found if self.role in ("signals", pair[0].role)]
            others = f"Found {_listing(found)}; choose one with {option} NAME. " if found else ""
            wanted = f"LSL stream named '{self.name}'" if self.name else f"{what} stream on LSL"
            raise Absent(
                f"There is no {wanted}. {others}Start the program that sends it, and add --network if that "
                "runs on another computer."
            )
        if len(matches) > 1:
            same_name = len({stream.name for stream, _ in matches}) == 1
            advice = "Stop or rename all but one" if same_name else f"Choose one with {option} NAME"
            raise InputError(f"{len(matches)} {what} streams match: {_listing(matches)}. {advice}.")
        ((stream, info),) = matches
        if stream.role != self.role:
            why = "" if stream.sfreq else ", as it states no sample rate"
            raise InputError(f"'{stream.name}' is no {what} stream{why}. Give another name to {option}.")
        try:
            inlet = LslInlet(info, self.role)
        except (RuntimeError, TimeoutError):
            raise Absent(
                f"The LSL stream '{stream.name}' does not answer. Check its program and any firewall."
            ) from None
        self.name = stream.name
        return inlet

    def _fit(self, stream: Stream) -> int:
        """From 0, out of the question, to 3. A headset may send EEG, motion and markers under one name."""
        if self.name and stream.name != self.name:
            return 0
        if stream.role != self.role:
            return 1 if self.name else 0
        if stream.type.casefold() in (MARKER_TYPES if self.role == "markers" else ("eeg", "exg")):
            return 3
        could_be_markers = self.role == "markers" and (stream.format == "string" or len(stream.channels) == 1)
        return 2 if self.name or could_be_markers else 0


def _listing(found: list[tuple[Stream, Any]]) -> str:
    return ", ".join(f"'{stream.name}' ({stream.type} on {stream.hostname})" for stream, _ in found)


class LslInlet:
    def __init__(self, info: Any, role: Literal["signals", "markers"]) -> None:
        # Recovery keeps a closing outlet's last markers, but would hide a change of rate or channels.
        self._recovers = role == "markers"
        self._identity = self._identify(info)
        self._inlet = StreamInlet(info, recover=self._recovers)
        self._newest: float | None = None
        self._correction()  # starts the measurement, which runs while the stream opens
        self._inlet.open_stream(OPEN_SECONDS)
        try:
            self.stream = Stream.from_xml(self._inlet.get_sinfo(OPEN_SECONDS).as_xml)
        except ValueError as error:
            raise InputError(
                f"The description of the stream '{info.name}' cannot be read: {error}."
            ) from None
        self._inlet.time_correction(OPEN_SECONDS)
        self._heard = time.monotonic()

    def pull(self) -> tuple[Values, np.ndarray]:
        try:
            values, stamps = self._texts() if self.stream.format == "string" else self._numbers()
        except RuntimeError:
            raise Lost(f"the stream '{self.stream.name}' vanished") from None
        if len(stamps):
            self._heard, self._newest = time.monotonic(), float(stamps[-1])
        elif time.monotonic() - self._heard > SILENT_SECONDS:
            namesakes = {self._identify(info) for stream, info in _scan() if stream.name == self.stream.name}
            if namesakes and self._identity not in namesakes:
                raise Lost(f"the stream '{self.stream.name}' was restarted")
            self._heard = time.monotonic()
        return values, stamps

    def doubt(self) -> str | None:
        if self.stream.hostname == socket.gethostname() or not self._uses_time_of_day():
            return None
        return (
            f"'{self.stream.name}' is stamped with another computer's time of day, which LSL cannot correct. "
            "Onsets are only as good as the two computers' clocks agree."
        )

    def clock_offset(self) -> float | None:
        if self._newest is None:
            return None  # only a stamp shows which clock the sender uses
        return local_clock() - time.time() if self._uses_time_of_day() else self._correction()

    def close(self) -> None:
        self._inlet.close_stream()

    def _uses_time_of_day(self) -> bool:
        """Some senders stamp with Unix time instead of LSL's clock."""
        if self._newest is None or abs(self._newest - time.time()) > DAY:
            return False
        return abs(self._newest + (self._correction() or 0.0) - local_clock()) > DAY

    def _correction(self) -> float | None:
        try:
            return self._inlet.time_correction(timeout=0)
        except (RuntimeError, TimeoutError):
            return None

    def _identify(self, info: Any) -> str:
        return (self._recovers and info.source_id) or info.uid

    def _numbers(self) -> tuple[np.ndarray, np.ndarray]:
        values, stamps = self._inlet.pull_chunk(max_samples=SAMPLES_PER_PULL)
        timed = np.isfinite(stamps)
        return values[timed], stamps[timed]  # copies, as the next pull overwrites the originals

    def _texts(self) -> tuple[list[list[str]], np.ndarray]:
        texts, stamps = [], []
        for _ in range(SAMPLES_PER_PULL):
            try:
                sample, stamp = self._inlet.pull_sample()
            except UnicodeDecodeError as error:
                sample = [error.object.decode("utf-8", "replace")] * len(self.stream.channels)
                stamp = local_clock() - (self.clock_offset() or self._correction() or 0.0)  # its own is lost
            if stamp is None:
                break
            if np.isfinite(stamp):
                texts.append(sample)
                stamps.append(stamp)
        return texts, np.array(stamps)
