"""Which recordings in a study's folder belong to whom."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from eegprint.core.errors import InputError
from eegprint.stream import xdf
from eegprint.stream.files import is_recording
from eegprint.stream.tables.numerals import natural_order

NOT_PARTICIPANTS = ("derivatives", "sourcedata", "code", "stimuli", "phenotype")
_ENDING = re.compile(r"([-_](epo|raw|responses?))?\.[a-z]+(\.gz)?$", re.IGNORECASE)
_RUN = re.compile(r"[-_ ]+(run|block|part|ses|session)[-_ ]?\d+", re.IGNORECASE)


@dataclass(frozen=True)
class RunFile:
    participant: str
    path: Path
    task: str = ""
    """Its BIDS task, where a study has several. Tasks are never pooled."""


@dataclass(frozen=True)
class Exclusion:
    participant: str
    reason: str
    file: str | None = None
    """Given if the participant's other files still count."""


def find_runs(folder: Path, out_dir: Path) -> tuple[list[RunFile], list[Exclusion]]:
    """Each subfolder is a participant, and so is each file, unless its name or stored ID makes it a run."""
    owned: dict[str, list[Path]] = {}
    excluded = []
    bids = (folder / "dataset_description.json").is_file()
    for entry in _entries(folder, out_dir):
        if bids and not entry.name.startswith("sub-"):
            continue
        if is_recording(entry):
            owned.setdefault(_owner(entry), []).append(entry)
        elif entry.is_dir():
            paths = [path for path in _recordings(entry, out_dir) if not bids or "_eeg." in path.name]
            owned.setdefault(entry.name, []).extend(paths)
            if not paths and not (entry / "report.html").exists():
                excluded.append(Exclusion(entry.name, "The folder holds no recording."))

    spelling: dict[str, str] = {}
    runs = []
    several_tasks = len({_task(path) for paths in owned.values() for path in paths}) > 1
    for name, paths in owned.items():
        name = spelling.setdefault(name.casefold(), name)
        for path in paths:
            if (better := _better_form(path, paths)) != path:
                excluded.append(Exclusion(name, f"It is taken for another form of {better.name}.", path.name))
            else:
                runs.append(RunFile(name, path.absolute(), _task(path) if several_tasks else ""))
    if not runs:
        raise InputError(
            f"{folder} holds no recordings. Give a folder with a file or a subfolder for each participant."
        )
    return runs, excluded


def _entries(folder: Path, out_dir: Path) -> list[Path]:
    """In natural order, without hidden files and results."""
    skipped = (*NOT_PARTICIPANTS, *(("figures", "tables") if (folder / "report.html").exists() else ()))
    entries = (
        entry
        for entry in folder.iterdir()
        if not entry.name.startswith(".")
        and entry.name not in skipped
        and entry.resolve() != out_dir.resolve()
    )
    return sorted(entries, key=lambda entry: (natural_order(entry.stem), entry.name))


def _recordings(folder: Path, out_dir: Path) -> Iterator[Path]:
    for entry in _entries(folder, out_dir):
        if is_recording(entry):
            yield entry
        elif entry.is_dir() and not entry.is_symlink():
            yield from _recordings(entry, out_dir)


def _owner(path: Path) -> str:
    with suppress(InputError, OSError):  # It is reported when it is read.
        if xdf.is_recording(path) and (stored := xdf.RecordingReader(path).header.participant):
            return str(stored)
    subject = re.match(r"sub-[^_.]+", path.name)
    return subject[0] if subject else _RUN.sub("", _stem(path)) or path.name


def _better_form(path: Path, paths: list[Path]) -> Path:
    """Files that differ in their ending alone would count twice. XDF is preferred, and epochs come last."""
    forms = [other for other in paths if (other.parent, _stem(other)) == (path.parent, _stem(path))]
    return min(
        forms,
        key=lambda form: (
            form.suffix.lower() in (".eeg", ".fdt"),
            "epo.fif" in form.name,
            form.suffix != ".xdf",
            form.suffix in (".csv", ".tsv", ".txt"),
        ),
    )


def _stem(path: Path) -> str:
    return _ENDING.sub("", path.name)


def _task(path: Path) -> str:
    found = re.search(r"_task-([^_.]+)", path.name)
    return found[1] if found else ""
