"""Events from a table of their own, as a spreadsheet or BIDS saves it."""

import re
import unicodedata
from itertools import pairwise
from pathlib import Path

import numpy as np

from eegprint.core.errors import InputError
from eegprint.core.records import Marker
from eegprint.stream.files.event_sources import EventSource, label_text
from eegprint.stream.files.timeline import Timeline
from eegprint.stream.tables.numerals import is_missing
from eegprint.stream.tables.table import Table, read_table

SHORTEST_INTERVAL = 0.005
"""Events that are closer on average were read in too small a unit."""
_TIMES = (
    "onset",
    "onsets",
    "onset time",
    "time",
    "times",
    "timestamp",
    "timestamps",
    "start",
    "start time",
    "latency",
    "",
)
_SECONDS = (
    *(name for name in _TIMES if name not in ("latency", "")),
    *(
        f"{name} {unit}"
        for name in _TIMES
        for unit in ("s", "sec", "secs", "seconds", "in seconds")
        if name or unit != "s"
    ),
)
_MILLISECONDS = tuple(f"{name} {unit}" for name in _TIMES for unit in ("ms", "msec", "milliseconds", "in ms"))
_SAMPLES = (
    *(f"{name} {unit}" for name in reversed(_TIMES) for unit in ("sample", "samples")),
    "sample index",
    "sample number",
)
_LABELS = (
    *("label", "trial type", "symbol", "stimulus", "event", "event type", "marker", "description", "type"),
    *("value", "code", "event code", "event id", "trigger", "stim", "annotation", "name", "labels", "events"),
)
_EXTRAS = ("condition", "run", "fault")
_CLOCK = re.compile(r"(?:(\d{1,3}):)?(\d{1,4}):(\d\d(?:[.,]\d+)?)", re.ASCII)


def read_events(path: Path, timeline: Timeline, label_column: str | None = None) -> EventSource:
    """Onsets count from the recording's first sample, which is sample 0."""
    table = read_table(path)
    if not table.has_header:
        raise InputError(f"{path.name} has no header. Add one, such as 'onset,label' or 'sample,label'.")
    column, unit = _onset_column(table)
    onsets = _onsets(table, column)
    labels, notes = _labels(table, column, label_column)
    for (line, _), onset, label in zip(table.whole.rows, onsets, labels, strict=True):
        if np.isnan(onset) and label:
            raise InputError(f"{path.name}, line {line}: the event '{label[:40]}' has no onset.")
        if unit == "samples" and onset % 1 > 0:
            raise InputError(f"{path.name}, line {line}: {onset:g} is not a whole number of samples.")
    rows = [n for n, label in enumerate(labels) if label]
    if not rows:
        return EventSource(path.name, [])
    times, samples = _times(path, onsets[rows], unit, timeline)
    conditions, runs, faults = (_optional(table, name) for name in _EXTRAS)
    notes += _misspellings(labels)
    if _is_per_stimulus([conditions[n] for n in np.array(rows)[np.argsort(times)]]):
        conditions = [""] * len(labels)
        notes.append(
            f"The conditions in {path.name} change from event to event, so they do not split the analysis."
        )
    markers = [
        Marker(float(time), labels[n], sample, conditions[n], runs[n], fault=faults[n])
        for n, time, sample in zip(rows, times, samples, strict=True)
    ]
    durations = {}
    if (lasting := table.find("duration", "duration s")) is not None:
        seconds = table.numbers(lasting)[rows] * {"ms": 1e-3, "samples": 1 / timeline.sfreq, "s": 1.0}[unit]
        durations = {
            (one.time, one.label): float(s) for one, s in zip(markers, seconds, strict=True) if s > 0
        }
    if unlabelled := int(np.isfinite(onsets).sum()) - len(rows):
        notes.append(f"{unlabelled} rows of {path.name} have no label and are left out.")
    return EventSource(
        path.name, sorted(dict.fromkeys(markers), key=lambda marker: marker.time), durations, notes
    )


def _onset_column(table: Table) -> tuple[int, str]:
    for names, unit in ((_SECONDS, "s"), (_MILLISECONDS, "ms"), (_SAMPLES, "samples")):
        if (column := table.find(*names)) is not None:
            return column, unit
    raise InputError(
        f"No column of {table.path.name} gives onsets in a known unit: {', '.join(table.names[:12])}. "
        "Name one 'onset' for seconds, 'onset_ms' for milliseconds or 'sample' for samples counted from 0."
    )


def _onsets(table: Table, column: int) -> np.ndarray:
    clock = [_CLOCK.fullmatch(cell) for cell in table.texts(column)]
    if not clock or not all(clock):
        return table.numbers(column)
    return np.array(
        [3600 * int(m[1] or 0) + 60 * int(m[2]) + float(m[3].replace(",", ".")) for m in clock if m]
    )


def _labels(table: Table, onset_column: int, name: str | None) -> tuple[list[str], list[str]]:
    """The labels, and a note if another column tells more events apart."""
    found = (table.find(one) for one in ([name] if name else _LABELS))
    columns = [column for column in found if column is not None]
    if not columns and not name and len(table.names) == 2 and table.find("duration", *_EXTRAS) is None:
        columns = [1 - onset_column]
    if not columns:
        raise InputError(
            f"{table.path.name} has no column '{name or 'label'}' (it has {', '.join(table.names[:12])}). "
            "Name the column of labels with --markers."
        )
    labels = {
        table.names[column]: [
            "" if is_missing(cell) else label_text(re.sub(r"^'(?=[=+@-])", "", cell))
            for cell in table.texts(column)
        ]
        for column in columns
    }
    kinds = {heading: len(set(own) - {""}) for heading, own in labels.items()}
    used, richest = max(kinds, key=lambda heading: kinds[heading] > 0), max(kinds, key=kinds.__getitem__)
    note = f"The labels are those of the column '{used}'. For finer ones, give --markers '{richest}'."
    return labels[used], [note] * (kinds[richest] > kinds[used])


def _misspellings(labels: list[str]) -> list[str]:
    spellings: dict[str, list[str]] = {}
    for label in dict.fromkeys(filter(None, labels)):
        spellings.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip("."), []).append(label)
    alike = [" and ".join(map(repr, group[:4])) for group in spellings.values() if len(group) > 1]
    return [
        f"The labels {group} look alike. If they are one stimulus, spell them the same."
        for group in alike[:6]
    ]


def _optional(table: Table, name: str) -> list[str]:
    """A column's cells, spelled as where each first appears."""
    column, spellings = table.find(name), dict[str, str]()
    cells = [""] * len(table.whole.rows) if column is None else table.texts(column)
    return [
        "" if is_missing(cell) else spellings.setdefault(cell.casefold(), label_text(cell)) for cell in cells
    ]


def _is_per_stimulus(conditions: list[str]) -> bool:
    """Many labs call the kind of stimulus its condition. Ours are blocks."""
    named = [name for name in conditions if name]
    changes = sum(one != other for one, other in pairwise(named))
    return changes > max(len(set(named)), len(named) / 10)


def _times(
    path: Path, onsets: np.ndarray, unit: str, timeline: Timeline
) -> tuple[np.ndarray, list[int | None]]:
    """The events on the clock of the samples, and their samples where the table gives them."""
    first, last = timeline.time(0), timeline.time(timeline.n_samples - 1)
    seconds = onsets * {"s": 1.0, "ms": 1e-3, "samples": 1 / timeline.sfreq}[unit]
    length = timeline.n_samples / timeline.sfreq if unit == "samples" else last - first
    middle = float(np.median(seconds))
    is_crowded = unit != "s" and len(seconds) >= 10 and np.ptp(seconds) < SHORTEST_INTERVAL * len(seconds)
    if np.abs(seconds).max() < 1e12 and not is_crowded:
        if unit == "samples" and 0 <= middle <= length:
            inside = np.clip(onsets, 0, timeline.n_samples - 1).astype(int)
            times = np.array([timeline.time(n) for n in inside]) + (onsets - inside) / timeline.sfreq
            return times, [int(onset) for onset in onsets]
        if 0 <= middle <= length:
            return first + seconds, [None] * len(seconds)
        if unit != "samples" and first <= middle <= last:
            return seconds, [None] * len(seconds)
    raise InputError(
        f"The onsets in {path.name} run from {onsets.min():g} to {onsets.max():g} {unit}, but the "
        f"recording lasts {length:.1f} s. If they are in another unit, name their column 'onset' (seconds), "
        "'onset_ms' or 'sample'."
    )
