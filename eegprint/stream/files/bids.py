"""BIDS folders: which files are a participant's runs, and what the tables beside them add."""

import re
from dataclasses import replace
from pathlib import Path

from eegprint.core.errors import InputError
from eegprint.stream.files.event_table import read_events
from eegprint.stream.files.recording import Reading
from eegprint.stream.files.signals import Signal, listing
from eegprint.stream.tables.numerals import natural_order
from eegprint.stream.tables.table import read_table
from eegprint.stream.units import channel_kind

_DATA_FILE = re.compile(r"sub-.+_eeg\.(vhdr|edf|bdf|set|fif)")


def runs_in(folder: Path) -> list[Path]:
    """The runs in a dataset, or in its folder for one participant or session."""
    places = ("", "eeg/", "ses-*/eeg/", "sub-*/eeg/", "sub-*/ses-*/eeg/")
    files = sorted(
        (
            path
            for place in places
            for path in folder.glob(f"{place}sub-*_eeg.*")
            if _DATA_FILE.fullmatch(path.name)
        ),
        key=lambda path: natural_order(str(path)),
    )
    if not files:
        raise InputError(
            f"{folder.resolve().name} is a folder with no BIDS EEG in it. Name the recording's file."
        )
    for entity, advice in (
        ("sub", "one participant's folder, or use `group`"),
        ("task", "the files of one task"),
    ):
        values = sorted({f"{entity}-{_entities(path).get(entity)}" for path in files})
        if len(values) > 1:
            raise InputError(f"{folder.resolve().name} holds {listing(values)}. Name {advice}.")
    return files


def add_sidecars(path: Path, signal: Signal, reading: Reading) -> None:
    """In BIDS the tables outrank the data file's own channel types and events."""
    if not _DATA_FILE.fullmatch(path.name):
        return
    if channels := _sidecar(path, "channels"):
        table = read_table(channels)
        names, types, states = (
            [] if (column := table.find(name)) is None else table.texts(column)
            for name in ("name", "type", "status")
        )
        declared = dict(zip(names, types, strict=False))
        signal.channels = [
            replace(one, kind=channel_kind(one.name, declared[one.name])) if one.name in declared else one
            for one in signal.channels
        ]
        signal.bads += tuple(
            name for name, state in zip(names, states, strict=False) if state.casefold() == "bad"
        )
    own = [source.name for source in signal.sources] + [channel.name for channel in signal.channels]
    wants_own = reading.markers is not None and reading.markers.casefold() in map(str.casefold, own)
    if (events := _sidecar(path, "events")) and not reading.events_table and not wants_own:
        source = read_events(events, signal.timeline, reading.markers)
        signal.table = source if source.markers else None


def _entities(path: Path) -> dict[str, str]:
    return dict(re.findall(r"([a-z]+)-([^_]+)_", path.name))


def _sidecar(path: Path, suffix: str) -> Path | None:
    """The nearest table whose name fits this file, by the inheritance principle."""
    wanted = _entities(path).items()
    for folder in path.absolute().parents[:4]:
        fitting = [
            table
            for table in folder.glob(f"*_{suffix}.tsv")
            if _entities(table) and _entities(table).items() <= wanted
        ]
        if fitting:
            return max(fitting, key=lambda table: len(_entities(table)))
        if not re.fullmatch(r"eeg|(sub|ses)-.+", folder.name):
            break
    return None
