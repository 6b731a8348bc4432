"""eegprint's own recordings, through the same reader as the live analysis."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from eegprint.core.errors import NO_MARKERS, InputError
from eegprint.core.records import Acquisition, Chunk, Marker, Record
from eegprint.stream import xdf
from eegprint.stream.files.recording import Reading, Recording


def read_own(path: Path, reading: Reading) -> Recording:
    def reader() -> xdf.RecordingReader:
        opened = xdf.RecordingReader(path, dict(reading.labels))
        opened.header = opened.header.changed(units=reading.units, trigger_mask=reading.trigger_mask)
        return opened

    def records() -> Iterator[Record]:
        early: list[Record] | None = []
        for record in reader().records():
            if early is None:
                yield record
            elif isinstance(record, Acquisition):
                yield from (record, *early)
                early = None
            else:
                early.append(record)

    scan, acquisitions, markers, n_samples = reader(), [], [], 0
    for record in scan.records():
        match record:
            case Chunk():
                n_samples += len(record.stamps)
            case Marker():
                markers.append(record)
            case Acquisition():
                acquisitions.append(record)
    if not n_samples:
        raise InputError(" ".join([f"{path.name} holds no EEG samples.", *scan.warnings]))
    acquisition = replace(
        acquisitions[0], bads=tuple(name for name in acquisitions[-1].bads if name in acquisitions[0].names)
    )
    warnings = scan.warnings if markers else [*scan.warnings, NO_MARKERS]
    participant = scan.header.participant or ""
    return Recording(
        path,
        "eegprint XDF",
        acquisition,
        n_samples,
        markers,
        records,
        warnings,
        scan.header.settings,
        participant,
    )
