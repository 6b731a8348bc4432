"""eegprint's own recordings, through the same reader as the live analysis."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from eegprint.core.errors import NO_MARKERS, InputError
from eegprint.core.records import Acquisition, Chunk, Gap, Marker, Plan, Record
from eegprint.stream import xdf
from eegprint.stream.events.labels import symbol_of
from eegprint.stream.files.recording import Reading, Recording


def read_own(path: Path, reading: Reading) -> Recording:
    def reader() -> xdf.RecordingReader:
        opened = xdf.RecordingReader(path, dict(reading.labels))
        opened.header = opened.header.changed(units=reading.units, trigger_mask=reading.trigger_mask)
        return opened

    scan, acquisitions, markers, gaps, n_samples, planned = reader(), [], [], {}, 0, False
    for record in scan.records():
        match record:
            case Chunk():
                n_samples += len(record.stamps)
            case Marker():
                markers.append(record)
            case Acquisition():
                acquisitions.append(record)
            case Gap():
                gaps[n_samples] = record.reason
            case Plan():
                planned = True
    if not n_samples:
        raise InputError(" ".join([f"{path.name} holds no EEG samples.", *scan.warnings]))

    def records() -> Iterator[Record]:
        early: list[Record] | None = []
        if scan.header.simulation and not planned:  # nobody watched it, so its end was known
            counts = Counter(
                one.condition for one in markers if symbol_of(one.label, scan.events) is not None
            )
            early = [Plan(counts.total(), dict(counts))]
        for record in reader().records():
            if early is None:
                yield record
            elif isinstance(record, Acquisition):
                yield from (record, *early)
                early = None
            else:
                early.append(record)

    first, last = acquisitions[0], acquisitions[-1]
    return Recording(
        path,
        "eegprint XDF",
        replace(first, bads=tuple(name for name in last.bads if name in first.names)),
        n_samples,
        markers,
        records,
        scan.warnings if markers else [*scan.warnings, NO_MARKERS],
        scan.header.settings,
        scan.header.participant or "",
        event_sources={scan.marker_stream: len(markers)} if scan.marker_stream else {},
        gaps={sample: reason for sample, reason in gaps.items() if 0 < sample < n_samples},
    )
