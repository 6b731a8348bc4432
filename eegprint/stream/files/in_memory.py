"""The steps from a recording's records to an MNE `Raw`."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from eegprint.core import channels
from eegprint.core.errors import InputError
from eegprint.core.records import Acquisition, Chunk, Gap, Marker, Record
from eegprint.stream.files.timeline import Timeline

if TYPE_CHECKING:
    import mne

JOIN_LABELS = ("BAD boundary", "EDGE boundary")
"""As MNE marks the joins of its own recordings."""
MARKER_FIELDS = ("condition", "run", "fault")
"""The fields of a marker that annotations and tables of events can hold beside its label."""
_RESERVED = ("onset", "duration", "description", "ch_names", "sample", "value", "trial_type")
"""MNE and BIDS fill these columns themselves."""


def gather(
    records: Iterable[Record], acquisition: Acquisition, n_samples: int
) -> tuple[np.ndarray, list[Marker]]:
    """The samples end to end, and the markers and gaps that have a place in them."""
    data, stamps = np.empty((len(acquisition.names), n_samples)), np.empty(n_samples)
    markers, gaps, count, origin = [], {}, 0, 0
    for record in records:
        match record:
            case Chunk():
                place = slice(count, count + len(record.stamps))
                data[:, place], stamps[place], count = record.data, record.stamps, place.stop
            case Marker():
                markers.append(
                    record if record.sample is None else replace(record, sample=origin + record.sample)
                )
            case Gap():
                gaps[count] = record.reason
            case Acquisition():
                if (record.names, record.sfreq) != (acquisition.names, acquisition.sfreq):
                    raise InputError(
                        "The channels or the rate change within the recording, so it cannot be one array."
                    )
                origin = count
    timeline = Timeline.from_stamps(stamps, acquisition.sfreq, gaps)
    joins = [Marker(np.nan, label, gap) for gap in timeline.gaps for label in JOIN_LABELS]
    return data, [*joins, *(marker for marker in timeline.place(markers) if marker.sample is not None)]


def info_of(acquisition: Acquisition, original: "mne.Info | None", montage: bool) -> "mne.Info":
    """`original` is what MNE read from the file. With `montage`, standard positions fill in for none."""
    import mne

    info = mne.create_info(
        list(acquisition.names), acquisition.sfreq, list(acquisition.kinds), verbose="error"
    )
    info["bads"] = list(acquisition.bads)
    with info._unlock():
        info["highpass"], info["lowpass"] = acquisition.highpass, acquisition.lowpass or info["lowpass"]
        if original is not None:
            for key in ("meas_date", "line_freq", "dig"):
                info[key] = original[key]
            places = {channel["ch_name"]: channel["loc"] for channel in original["chs"]}
            for channel in info["chs"]:
                channel["loc"] = places.get(channel["ch_name"], channel["loc"]).copy()
    has_positions = any(np.nan_to_num(info["chs"][n]["loc"][:3]).any() for n in acquisition.picks("eeg"))
    if montage and not (has_positions and info["dig"]):
        standard = channels.montage(acquisition.names[n] for n in acquisition.picks("eeg"))
        if standard.ch_names:
            info.set_montage(standard, on_missing="ignore", verbose="error")
    return info


def annotated(
    data: np.ndarray, info: "mne.Info", markers: list[Marker], durations: Mapping[tuple[float, str], float]
) -> "mne.io.RawArray":
    import mne

    annotations = mne.Annotations(
        onset=np.array([marker.sample for marker in markers], dtype=float) / info["sfreq"],
        duration=[durations.get((marker.time, marker.label), 0.0) for marker in markers],
        description=[marker.label for marker in markers],
        extras=[_extras(marker) for marker in markers],
    )
    raw = mne.io.RawArray(data, info, verbose="error")
    return raw.set_annotations(annotations, emit_warning=False, verbose="error")


def _extras(marker: Marker) -> dict[str, str | float]:
    known = {name: getattr(marker, name) for name in MARKER_FIELDS if getattr(marker, name)}
    return {name: number for name, number in marker.values if name not in _RESERVED} | known
