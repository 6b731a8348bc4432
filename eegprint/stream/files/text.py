"""Recordings in text: Muse, Mind Monitor, OpenBCI and plain tables with a column for each channel."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from eegprint.core.errors import InputError
from eegprint.core.records import Marker
from eegprint.stream.epoching.cleaning import MAX_CHANNELS
from eegprint.stream.files import text_times
from eegprint.stream.files.event_sources import EventSource, label_text
from eegprint.stream.files.recording import Reading
from eegprint.stream.files.signals import FileChannel, Signal, Spool
from eegprint.stream.tables.numerals import is_missing
from eegprint.stream.tables.table import Block, Table, plain, read_table
from eegprint.stream.units import channel_kind, volts_per_unit

FEWEST_ROWS = 100
"""To tell a clock from a drift."""
MUSE_ELECTRODES = {"tp9", "af7", "af8", "tp10"}
_TIME = re.compile(
    r"(lsl|unix)?(t|time(stamp)?s?|datetime|seconds)(unix|lsl|in|formatted)?(s|sec|seconds|ms|msec|milliseconds|us)?"
)
_COUNTER = re.compile(r"sample(index|number|s)?|index|counter|unnamed0|column1")
_LABELS = re.compile(r"class|labels?|state|target|eyedetection|condition|run|trial|epoch|block|subject|id")
_MARKERS = re.compile(r"elements|annotations?")
_SPARE_INPUT = re.compile(r"(digital|analog) channel", re.IGNORECASE)
_RAW = re.compile(r"^(raw_|eeg\.)", re.IGNORECASE)  # beside band powers, in Mind Monitor's and Emotiv's files
_UNUSED = re.compile(r"notused|other\d*")
_NAME_AND_UNIT = re.compile(r"(.+?)(?:\s*[(\[](.+)[)\]]|[ _]([muµμn]V))")


@dataclass
class _Columns:
    """The job of each column."""

    channels: dict[int, FileChannel] = field(default_factory=dict)
    markers: list[int] = field(default_factory=list)
    time: int | None = None
    counter: int | None = None

    @property
    def electrodes(self) -> list[int]:
        return [n for n, channel in enumerate(self.channels.values()) if channel.kind == "eeg"]


def read_text(path: Path, reading: Reading) -> Signal:
    table = read_table(path)
    if not table.has_numbers:
        raise InputError(f"{path.name} is not a recording: it holds no table of samples.")
    is_openbci = (
        any("openbci" in line.casefold() for line in table.title) or table.find("EXG Channel 0") is not None
    )
    if is_openbci and not table.has_header:
        table = _with_openbci_names(table)
    is_muse = {plain(name).removeprefix("raw") for name in table.names} >= MUSE_ELECTRODES
    if is_muse and "trigger" not in map(channel_kind, table.names):
        # muselsl leaves the column out of the header if no marker came before its first save.
        table = replace(table, names=(*table.names, "Marker0"))
    if (first := next(table.blocks(), None)) is None:
        raise InputError(f"{path.name} has no rows of samples.")
    columns = _assign(first, reading, 1e-6 if is_muse or is_openbci else None)

    spool, warnings = Spool(len(columns.channels)), []
    stamps, counts = [], []
    labels: dict[int, list[tuple[int, str]]] = {column: [] for column in columns.markers}
    cut: int | None = None
    in_use = np.zeros(len(columns.channels), bool)
    for block in table.blocks():
        block, cut = _whole_rows(block, columns, cut)
        values = np.column_stack([block.numbers(column) for column in columns.channels])
        # Some recorders give an event a row of its own.
        is_sample = ~np.isnan(values[:, columns.electrodes]).all(axis=1) | _stands_for_sample(block, columns)
        places = spool.n_samples + np.cumsum(is_sample) - is_sample
        for column, found in labels.items():
            found += [(int(places[n]), label) for n, label in _labelled_rows(block.texts(column))]
        spool.append(values[is_sample])
        in_use |= values.any(axis=0)
        if columns.time is not None:
            stamps.append(text_times.read_stamps(block, columns.time)[is_sample])
        if columns.counter is not None:
            counts.append(block.numbers(columns.counter)[is_sample])
    if cut:
        warnings.append(f"The last row, on line {cut}, is cut short and left out.")
    if spool.n_samples < 2:
        raise InputError(f"{path.name} has fewer than two rows of samples.")
    if not table.has_header and len(table.names) > max(MAX_CHANNELS, spool.n_samples):
        raise InputError(f"{path.name} has more columns than rows. Put each channel in a column.")

    timeline = text_times.timeline(
        table,
        spool.n_samples,
        None if columns.time is None else (table.names[columns.time], np.concatenate(stamps)),
        np.concatenate(counts) if counts else None,
        reading.sfreq,
    )
    sources = []
    for column, found in labels.items():
        events = [(sample, label) for sample, label in _onsets(found) if sample < spool.n_samples]
        sources.append(
            EventSource(table.names[column], [Marker(timeline.time(n), label, n) for n, label in events])
        )
    format_ = "OpenBCI" if is_openbci else "Muse" if is_muse else "text"
    channels = list(columns.channels.values())
    kept = [n for n, one in enumerate(channels) if in_use[n] or not _SPARE_INPUT.match(one.name)]

    def read(picks: Sequence[int], start: int, stop: int) -> np.ndarray:
        return spool.read([kept[n] for n in picks], start, stop)

    return Signal(format_, [channels[n] for n in kept], timeline, read, sources, warnings)


def _with_openbci_names(table: Table) -> Table:
    """The older layout has no header: an index, the electrodes, three accelerometers, and times."""
    stated = re.search(r"number of channels\W+(\d+)", " ".join(table.title), re.IGNORECASE)
    width = len(table.names)
    count = int(stated[1]) if stated else 16 if width > 19 else 8 if width > 11 else 4
    names = ["Sample Index", *(f"EXG Channel {n}" for n in range(min(count, width)))]
    names += [f"Accel Channel {n}" for n in range(3)]
    names += ["Other"] * (width - len(names))
    if width > count + 5:
        names[-1] = "Timestamp"
    return replace(table, names=tuple(names[:width]), has_header=True)


def _assign(block: Block, reading: Reading, volts: float | None) -> _Columns:
    table, columns = block.table, _Columns()
    has_raw = any(_RAW.match(name) for name in table.names)
    times = []
    for n, heading in enumerate(table.names):
        key, kind = plain(heading), channel_kind(heading)
        if table.has_header and _TIME.fullmatch(key):
            times.append(n)
        elif table.has_header and _COUNTER.fullmatch(key):
            columns.counter = n
        elif _is_status_word(heading) and block.is_numeric(n) and all(block.texts(n)):
            columns.channels[n] = FileChannel(heading, "trigger")
        elif kind == "trigger" or _MARKERS.fullmatch(key) or key == plain(reading.markers or "?") != "":
            columns.markers.append(n)
        elif not _UNUSED.fullmatch(key) and (block.is_numeric(n) or _is_unfilled(block, n)):
            parts = _NAME_AND_UNIT.fullmatch(heading)
            stated = volts_per_unit(parts[2] or parts[3]) if parts else None
            name = parts[1] if parts and stated else heading if table.has_header else f"Ch{n + 1}"
            if _LABELS.fullmatch(key) or (has_raw and kind == "eeg" and not _RAW.match(name)):
                kind = "misc"
            amplified = kind != "misc" or "aux" in key
            name = _RAW.sub("", name)
            columns.channels[n] = FileChannel(name, kind, stated or (volts if amplified else None))
    times += _take_clocks(Block(table, block.rows[:-1]), columns)  # the last row may be cut
    columns.time = next((n for n in times if block.is_numeric(n)), times[0] if times else None)
    if not columns.electrodes:
        raise InputError(
            f"{table.path.name} is not a recording: none of its columns ({', '.join(table.names[:8])[:200]}) "
            "holds EEG. A table of events is given with --events-table."
        )
    return columns


def _take_clocks(block: Block, columns: _Columns) -> list[int]:
    """Takes times and sample counters out of the EEG, whatever their names, and returns the times."""
    times = []
    for n, channel in list(columns.channels.items()):
        if channel.kind != "eeg" or len(columns.electrodes) == 1 or len(block.rows) < FEWEST_ROWS:
            continue
        steps = np.diff(block.numbers(n))
        if (steps >= 0).all() and (steps > 0).mean() > 0.9:
            times.append(n)
            del columns.channels[n]
        elif (steps == 1).mean() > 0.9:  # a counter that wraps round
            columns.counter = n if columns.counter is None else columns.counter
            del columns.channels[n]
    return times


def _is_status_word(name: str) -> bool:
    """Whether a column holds the lines of a trigger port, rather than labels."""
    return bool(re.fullmatch(r"status|trig(ger)?\d*|sti\d+", plain(name)))


def _is_unfilled(block: Block, column: int) -> bool:
    """Whether a named channel starts without values, as one that is not connected."""
    return not block.table.names[column].startswith("column ") and all(map(is_missing, block.texts(column)))


def _stands_for_sample(block: Block, columns: _Columns) -> np.ndarray:
    """Rows without a marker, which stand for a sample even if its values were lost."""
    marked = np.zeros(len(block.rows), bool)
    for column in columns.markers:
        marked |= np.array(block.texts(column), dtype=object) != ""
    first = list(columns.channels)[columns.electrodes[0]]
    return ~marked | (np.array(block.texts(first), dtype=object) != "")


def _whole_rows(block: Block, columns: _Columns, cut: int | None) -> tuple[Block, int | None]:
    """Only the file's last row may lack cells: in another, the later columns could have shifted."""
    needed = list(columns.channels)[columns.electrodes[-1]] + 1
    for line, cells in block.rows:
        if cut:
            raise InputError(
                f"{block.table.path.name}, line {cut}: the row has fewer cells than the header. Complete it."
            )
        if len(cells) < needed:
            cut = line
    return (Block(block.table, block.rows[:-1]) if cut else block), cut


def _labelled_rows(cells: list[str]) -> list[tuple[int, str]]:
    """The column rests at 0, unless it rests empty or at -1, and then 0 is a label like any other."""
    spelled = {cell: "" if is_missing(cell) else label_text(cell) for cell in set(cells)}
    labels = [spelled[cell] for cell in cells]
    if 2 * labels.count("-1") > len(labels):
        labels = ["" if label == "-1" else label for label in labels]
    rests_empty = 2 * labels.count("0") < labels.count("") and ("0", "") in pairwise(labels)
    return [(n, label) for n, label in enumerate(labels) if label and (label != "0" or rests_empty)]


def _onsets(labelled: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """A label that is held for several samples is one event."""
    held = {(sample + 1, label) for sample, label in labelled}
    return [event for event in labelled if event not in held]
