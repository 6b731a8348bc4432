"""Events from a table of their own, as a spreadsheet, BIDS, MNE or PsychoPy saves it."""

import re
from dataclasses import replace
from itertools import compress
from operator import not_
from pathlib import Path
from unicodedata import normalize

import numpy as np

from eegprint.core.channels import listing
from eegprint.core.errors import InputError
from eegprint.core.records import Marker
from eegprint.stream.events.labels import label_text, symbol_of
from eegprint.stream.files.alignment import aligned, fitting_best
from eegprint.stream.files.event_sources import EventSource
from eegprint.stream.files.in_memory import MARKER_FIELDS
from eegprint.stream.files.metadata import are_blocks, filled_down
from eegprint.stream.files.recording import Reading
from eegprint.stream.files.signals import Signal
from eegprint.stream.tables.layouts import EVENTS, Export, recognise
from eegprint.stream.tables.numerals import PER_SECOND, is_missing, is_number, time_unit
from eegprint.stream.tables.table import Table, plain, read_table

SHORTEST_INTERVAL = 0.005
"""Events that are closer on average were read in too small a unit."""
UNIX_TIME = 1e9
"""Seconds. No other clock has counted so far."""
_UNIT = r"(in)?(m|milli|u|μ|micro)?s(ec(ond)?s?)?"
_ONSETS = (
    *(rf"{name}({_UNIT})?" for name in ("onset(time)?", "time", "(datetime|timestamp)", "start(time)?")),
    rf"(latency)?(?!s$){_UNIT}",
    r"(onset|time|start|latency)?samples?(index|number)?",
)
_LABELS = (
    "label trial_type symbol stimulus event event_type marker description type value event_value code "
    "event_code event_id trigger stim annotation name labels events"
)
_PSYCHOPY = (
    "PsychoPy's clock counts from its own start, and the recording has no triggers that fit its stimuli. Its "
    "onsets are taken as seconds from the first sample, which is right only if the two started together."
)


def read_events(path: Path, signal: Signal, reading: Reading) -> EventSource:
    export, table = recognise(read_table(path), EVENTS)
    if not table.has_header:
        raise InputError(f"{path.name} has no header. Add one, such as 'onset,label' or 'sample,label'.")
    column, notes = _onset_column(table, export), list[str]()
    named = _label_column(table, column, reading, notes)
    labels, cells = _words(table, named), table.texts(column)
    # In BIDS an event that did not happen, such as a response, has the onset "n/a".
    is_void = [
        cell == "n/a" and symbol_of(one, reading.labels) is None
        for cell, one in zip(cells, labels, strict=True)
    ]
    labels = ["" if void else label for label, void in zip(labels, is_void, strict=True)]
    if left := sum(is_number(cell) for cell in compress(cells, map(not_, labels))):
        notes.append(f"{left} rows of {path.name} have no label and are left out.")
    table, labels = table.only(list(compress(table.rows, labels))), list(filter(None, labels))
    if not labels:
        return EventSource(path.name, [], notes=notes)
    unit = "samples" if "sample" in plain(table.names[column]) else time_unit(table.names[column]) or "s"
    per_second, onsets = PER_SECOND | {"samples": signal.timeline.sfreq}, table.times(column)
    for (line, _), onset, label in zip(table.rows, onsets, labels, strict=True):
        if np.isnan(onset):
            raise InputError(f"{path.name}, line {line}: the event '{label[:40]}' has no onset.")
        if unit == "samples" and onset % 1:
            raise InputError(f"{path.name}, line {line}: {onset:g} is not a whole number of samples.")
    seconds, alignment = onsets / per_second[unit], None
    is_stimulus = np.array([symbol_of(label, reading.labels) is not None for label in labels])
    if export.name == "PsychoPy" or (export.name != "MNE" and _is_dated(table, column, seconds, signal)):
        alignment = aligned(seconds, labels, is_stimulus, signal, reading.trigger_mask)
    if alignment:
        times = alignment.times
        notes.append(
            f"{path.name} was timed by another clock, so its events are placed by those of "
            f"'{alignment.source}', which {alignment.matched} of them meet."
        )
    else:
        notes += [_PSYCHOPY] if export.name == "PsychoPy" else []
        times = _times(table, column, export, seconds, unit, signal, notes)

    conditions, runs, faults = (_spelled_once(_words(table, table.find(name))) for name in MARKER_FIELDS)
    conditions, runs = filled_down(conditions), filled_down(runs)
    if not are_blocks([conditions[n] for n in np.argsort(times) if conditions[n] or is_stimulus[n]]):
        conditions = [""] * len(labels)
        notes.append(f"The conditions in {path.name} change from event to event, so they split nothing.")
    further, spans, known = {}, np.zeros(len(labels)), [*MARKER_FIELDS, "sample"]
    if table.names[named] == "trial_type" and "sample" in table.names:
        known.append("value")  # mne-bids numbers the labels there
    for n, name in enumerate(table.names):
        if re.fullmatch(rf"duration({_UNIT}|samples)?", plain(name)):
            spans = table.numbers(n) / per_second[time_unit(name) or unit]
        elif n not in (column, named) and plain(name) not in known and table.is_numeric(n):
            further[name] = table.numbers(n, strict=False).tolist()
    markers, durations = dict[tuple[float, str], Marker](), {}
    for n, key in enumerate(zip(times.tolist(), labels, strict=True)):
        marker = Marker(*key, int(onsets[n]) if unit == "samples" else None, conditions[n], runs[n])
        values = tuple((name, own[n]) for name, own in further.items() if not np.isnan(own[n]))
        markers.setdefault(key, replace(marker, fault=faults[n], values=values))
        if spans[n] > 0:
            durations[key] = float(spans[n])
    alike = sorted({pair for pair in zip(_spelled_once(labels), labels, strict=True) if pair[0] != pair[1]})
    notes += [f"The labels {a!r} and {b!r} look alike. If they are one, spell them so." for a, b in alike[:6]]
    return EventSource(path.name, [markers[key] for key in sorted(markers)], durations, notes)


def _onset_column(table: Table, export: Export) -> int:
    by_name = ([n for n, name in enumerate(table.names) if re.fullmatch(one, plain(name))] for one in _ONSETS)
    own = [n for n, name in enumerate(table.names) if re.fullmatch(export.time, name)]
    found = next(filter(None, by_name), own if export.name == "PsychoPy" else [])
    if found and len({time_unit(table.names[n]) or "s" for n in found}) == len(found):
        return found[0]  # any others hold the same in another unit
    raise InputError(
        f"{table.path.name} needs just one column of onsets in a known unit, and it has "
        f"{listing([table.names[n] for n in found] or table.names, 12)}. Name one 'onset' for seconds, "
        "'onset_ms' for milliseconds or 'sample' for samples counted from 0."
    )


def _label_column(table: Table, onsets: int, reading: Reading, notes: list[str]) -> int:
    """The first that is filled, unless another holds the labels that the user has named."""
    found = (table.find(name) for name in ([reading.markers] if reading.markers else _LABELS.split()))
    columns = [column for column in found if column is not None]
    others = [
        n for n, name in enumerate(table.names) if plain(name) not in ("duration", "sample", *MARKER_FIELDS)
    ]
    if not (columns or reading.markers) and len(others := [n for n in others if n != onsets]) == 1:
        columns = others
    if not columns:
        raise InputError(
            f"{table.path.name} has no column '{reading.markers or 'label'}' (it has "
            f"{listing(table.names, 12)}). Name the column of labels with --markers."
        )
    kinds = {n: {label.casefold() for label in _words(table, n) if label} for n in columns}
    wanted = {label.casefold() for label in reading.labels}
    used = max(kinds, key=lambda n: (wanted <= kinds[n], bool(kinds[n])))
    if len(kinds[richest := max(kinds, key=lambda n: len(kinds[n]))]) > len(kinds[used]):
        ours, finer = table.names[used], table.names[richest]
        notes.append(
            f"The labels are those of the column '{ours}'. For finer ones, give --markers '{finer}'."
        )
    return used


def _is_dated(table: Table, column: int, seconds: np.ndarray, signal: Signal) -> bool:
    """Whether the onsets are dates or times of day, and the samples have no stamps on such a clock."""
    first, last = signal.timeline.time(0), signal.timeline.time(signal.timeline.n_samples - 1)
    middle = np.median(seconds)
    is_own = middle <= last - first or first <= middle <= last
    return not is_own and (table.is_clock(column) or middle > UNIX_TIME)


def _words(table: Table, column: int | None) -> list[str]:
    """Without the apostrophe that keeps a spreadsheet from running a cell."""
    cells = [""] * len(table.rows) if column is None else table.texts(column)
    return ["" if is_missing(cell) else label_text(re.sub(r"^'(?=[=+@-])", "", cell)) for cell in cells]


def _spelled_once(words: list[str]) -> list[str]:
    first: dict[str, str] = {}
    return [first.setdefault(normalize("NFKC", word).casefold().rstrip("."), word) for word in words]


def _times(
    table: Table,
    column: int,
    export: Export,
    seconds: np.ndarray,
    unit: str,
    signal: Signal,
    notes: list[str],
) -> np.ndarray:
    """The onsets on the timeline. They may count from its first sample, or be on the file's own clock."""
    timeline, name, heading = signal.timeline, table.path.name, plain(table.names[column])
    first, length = timeline.time(0), timeline.time(timeline.n_samples - 1) - timeline.time(0)
    clock = first + signal.first_time
    date = clock + (signal.info["meas_date"].timestamp() if signal.info and signal.info["meas_date"] else 0)
    # What the table's clock may have read at the first sample.
    origins = (
        [0.0] if unit == "samples" else [0.0, clock, date, date % 86400 if table.is_clock(column) else 0]
    )
    fitting = [origin for origin in dict.fromkeys(origins) if 0 <= np.median(seconds) - origin <= length]
    is_crowded = unit != "s" and len(seconds) >= 10 and np.ptp(seconds) < SHORTEST_INTERVAL * len(seconds)
    if not fitting or is_crowded or np.abs(seconds).max() > 1e12:
        raise InputError(
            f"The onsets in {name} run from {seconds.min():.10g} to {seconds.max():.10g} s, but the "
            f"recording lasts {length:.1f} s. They are on another clock or in another unit. For a unit, "
            "name their column 'onset' (seconds), 'onset_ms' or 'sample'."
        )
    if unit == "samples":
        inside = np.clip(np.rint(seconds * timeline.sfreq), 0, timeline.n_samples - 1).astype(int)
        return np.array([timeline.time(n) for n in inside]) + seconds - inside / timeline.sfreq
    if export.name != "MNE" and np.ptp(fitting) > 0.5 / timeline.sfreq:
        if (proven := fitting_best([seconds - origin + first for origin in fitting], signal)) is not None:
            return proven
        doubt = (
            f"The recording's clock starts at {fitting[-1]:g} s. In {name}, a column 'timestamp' is on that "
            "clock, and a column 'onset' counts from the first sample."
        )
        if first and not heading.startswith(("onset", "timestamp")):
            raise InputError(f"{doubt} Give '{table.names[column]}' one of these names.")
        notes.append(doubt)
    origin = fitting[-1] if export.name == "MNE" or "stamp" in heading else fitting[0]
    if export.name != "MNE" and origin not in (0, clock) and not date % 1:
        notes.append(f"The recording's start is known to the second only, and so are the dates in {name}.")
    return seconds - origin + first
