"""Continuous formats that MNE reads: BrainVision, FIF, EEGLAB, EGI and others."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from pathlib import Path

import mne
import numpy as np

from eegprint.core.errors import InputError
from eegprint.core.records import Marker
from eegprint.stream.files.event_sources import EventSource, label_text
from eegprint.stream.files.recording import SIMULATED
from eegprint.stream.files.signals import BLOCK_VALUES, FileChannel, Signal
from eegprint.stream.files.timeline import Timeline
from eegprint.stream.units import channel_kind, volts_per_unit

ANNOTATIONS = "annotations"


def from_raw(raw: mne.io.BaseRaw, format: str, stored_unit: float = 1.0) -> Signal:
    """`stored_unit` is the size in volts that MNE assumed for the numbers in the file."""
    types = raw.get_channel_types()
    channels = []
    for name, type_ in zip(raw.ch_names, types, strict=True):
        unit = volts_per_unit(raw._orig_units.get(name, "")) or stored_unit
        channels.append(FileChannel(name, channel_kind(name, type_), unit, unit))

    def read(picks: Sequence[int], start: int, stop: int) -> np.ndarray:
        return raw.get_data(list(picks), start, stop, verbose="error")

    def codes(channel: int) -> np.ndarray:
        values = signal.whole(channel)
        # A trigger channel that was stored as EEG has been scaled from microvolts to volts.
        scaled = np.nanmax(np.abs(values)) < 17 and (np.abs(values - np.rint(values)) > 1e-7).any()
        return np.rint(values * 1e6) if scaled and types[channel] != "stim" else values

    n_samples = _readable_samples(raw)
    signal = Signal(
        format,
        channels,
        Timeline(float(raw.info["sfreq"]), n_samples),
        read,
        [annotation_source(raw.annotations, raw.first_time)],
        codes=codes,
        bads=tuple(raw.info["bads"]),
        simulated=SIMULATED in (raw.info["description"] or ""),
        info=raw.info,
    )
    if n_samples < raw.n_times:
        signal.warnings.append(
            f"The file is cut short: {n_samples} of its {raw.n_times} samples can be read."
        )
    return signal


def annotation_source(annotations: mne.Annotations, first_time: float = 0.0) -> EventSource:
    source = EventSource(ANNOTATIONS, [])
    for onset, duration, description, channels, extras in zip(
        annotations.onset - first_time,
        annotations.duration,
        annotations.description,
        annotations.ch_names,
        annotations.extras,
        strict=True,
    ):
        if len(channels) and description.casefold().startswith("bad"):
            continue  # it concerns single channels, whose epochs are judged by their size
        known = {name: str(extras[name]) for name in ("condition", "run", "fault") if extras.get(name)}
        marker = Marker(
            float(onset),
            label_text(description),
            None,
            known.get("condition", ""),
            known.get("run", ""),
            fault=known.get("fault", ""),
        )
        source.markers.append(marker)
        if duration > 0:
            source.durations[marker.time, marker.label] = float(duration)
    return source


def read_fif(path: Path) -> Signal:
    return from_raw(mne.io.read_raw_fif(path), "FIF")


def read_eeglab(path: Path) -> Signal:
    return from_raw(mne.io.read_raw_eeglab(path), "EEGLAB", 1e-6)


def read_other(path: Path) -> Signal:
    return from_raw(mne.io.read_raw(path), path.suffix[1:].upper(), 1e-6)


def read_brainvision(path: Path) -> Signal:
    header = path.read_bytes()
    for key in ("DataFile", "MarkerFile"):
        named = re.search(rf"^{key}=(.+?)\s*$", header.decode(errors="replace"), re.MULTILINE)
        if named and named[1].isascii() and not (path.parent / named[1]).is_file():
            raise InputError(
                f"{path.name} points to {named[1]}, which is not beside it. Copy all three files; "
                f"if they were renamed, correct the line {key}= too."
            )
    signal = from_raw(mne.io.read_raw_brainvision(path), "BrainVision", 1e-6)
    signal.simulated = SIMULATED.encode() in header
    return signal


def read_egi(path: Path) -> Signal:
    """Each event has a channel of its own, named after it, and may last several samples."""
    raw = mne.io.read_raw_egi(path)
    tracks = [n for n, type_ in enumerate(raw.get_channel_types()) if type_ == "stim"]
    markers, before = [], np.zeros((len(tracks), 1), bool)
    step = BLOCK_VALUES // len(raw.ch_names)
    for start in range(0, raw.n_times if tracks else 0, step):
        on = np.hstack([before, raw.get_data(tracks, start, min(start + step, raw.n_times)) != 0])
        for sample, track in np.argwhere((on[:, 1:] & ~on[:, :-1]).T).tolist():
            label = label_text(raw.ch_names[tracks[track]])
            markers.append(Marker((start + sample) / raw.info["sfreq"], label, start + sample))
        before = on[:, -1:]
    signal = from_raw(raw.drop_channels([raw.ch_names[n] for n in tracks]), "EGI", 1e-6)
    source = signal.sources[0]
    source.markers = markers + [marker for marker in source.markers if marker.label.startswith("BAD_")]
    return signal


def _readable_samples(raw: mne.io.BaseRaw) -> int:
    """Fewer than the header promises, if the file was cut."""

    def is_lost(sample: int) -> bool:
        try:
            raw.get_data([0], sample, sample + 1, verbose="error")
        except (ValueError, RuntimeError, AssertionError, TypeError, IndexError):
            return True
        return False

    total = int(raw.n_times)
    return bisect_left(range(total), True, key=is_lost) if total and is_lost(total - 1) else total
