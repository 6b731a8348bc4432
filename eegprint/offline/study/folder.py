"""Which recordings in a study's folder belong to whom."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from unicodedata import normalize

from eegprint.core.errors import InputError
from eegprint.offline.runs import person
from eegprint.stream import xdf
from eegprint.stream.files import is_recording
from eegprint.stream.tables.numerals import natural_order

NOT_PARTICIPANTS = ("derivatives", "sourcedata", "code", "stimuli", "phenotype")
_ENDING = re.compile(r"([-_](epo|raw|responses?))?\.[a-z]+(\.gz)?$", re.IGNORECASE)
_SUBJECT = re.compile(r"sub-[^_.]+")
_RUN = re.compile(r"[-_ ]+(run|block|part|ses|session)[-_ ]?\d+", re.IGNORECASE)


@dataclass(frozen=True)
class RunFile:
    participant: str
    path: Path
    task: str = ""
    """Its BIDS task, where a study has several. Tasks are never pooled."""
    folder: str = ""
    """The subfolder of the study that it lies in."""
    group: str = ""
    """That subfolder, if it holds several people."""


@dataclass(frozen=True)
class Exclusion:
    participant: str
    reason: str
    file: str | None = None
    """Given if the participant's other files still count."""

    def sentence(self) -> str:
        return f"Excluded {f'{self.file} of ' if self.file else ''}{self.participant}: {self.reason}"


def find_runs(folder: Path, out_dir: Path) -> tuple[list[RunFile], dict[Path, Exclusion]]:
    """Each subfolder is a participant, and so is each file, unless its name or stored ID makes it a run."""
    owned: dict[str, list[Path]] = {}
    excluded = {}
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
                excluded[entry.absolute()] = Exclusion(entry.name, "The folder holds no recording.")

    spelling: dict[str, str] = {}
    runs = []
    several_tasks = len({_task(path) for paths in owned.values() for path in paths}) > 1
    for name, paths in owned.items():
        name = spelling.setdefault(normalize("NFKC", name).casefold(), name)
        for path in paths:
            if (better := _better_form(path, paths)) != path:
                reason = f"It is taken for another form of {better.name}."
                excluded[path.absolute()] = Exclusion(name, reason, path.name)
            else:
                subfolder = "" if path.parent == folder else path.relative_to(folder).parts[0]
                runs.append(RunFile(name, path.absolute(), _task(path) if several_tasks else "", subfolder))
    if not runs:
        raise InputError(
            f"{folder} holds no recordings. Give a folder with a file or a subfolder for each participant."
        )
    return runs, excluded


def by_person(
    runs: Sequence[RunFile], stored_ids: Mapping[Path, str], listed: Iterable[str]
) -> list[RunFile]:
    """Parts the runs of different people who were taken for one. A subfolder of people is a group.

    A person is known by the ID in the file, or by a name that starts with sub- or is `listed` in a table.
    """
    known = {person(name) for name in listed}
    ids = {run: stored_ids.get(run.path) or _named_in_path(run, known) for run in runs}
    people: dict[str, set[str]] = {}
    for run in runs:
        people.setdefault(run.participant, set()).update([person(ids[run])] if ids[run] else [])
    has_groups = any(run.folder and len(people[run.participant]) > 1 for run in runs)
    parted, spelling = [], {person(run.participant): run.participant for run in reversed(runs)}
    for run in runs:
        own = people[run.participant]
        is_group_of_one = has_groups and bool(run.folder and own) and person(run.folder) not in own
        if len(own) > 1 or is_group_of_one:
            name = ids[run] or _RUN.sub("", _stem(Path(_below_folder(run)[0])))
            run = replace(run, participant=spelling.setdefault(person(name), name), group=run.folder)
        parted.append(run)
    return parted


def other_files(folder: Path, out_dir: Path, known: Collection[Path]) -> Iterator[Path]:
    """What the folder holds besides these paths and the results. A skipped folder counts as one."""
    searched = _entries(folder, out_dir)
    for entry in sorted(folder.iterdir()):
        if entry.name.startswith(".") or entry.absolute() in known or entry.resolve() == out_dir.resolve():
            continue
        if entry.is_dir() and entry in searched and not entry.is_symlink():
            yield from other_files(entry, out_dir, known)
        elif not any(path.is_relative_to(entry.absolute()) for path in known):
            yield entry


def _below_folder(run: RunFile) -> tuple[str, ...]:
    """The parts of its path below its subfolder."""
    parts = run.path.parts
    return parts[len(parts) - parts[-2::-1].index(run.folder) - 1 :] if run.folder else parts[-1:]


def _named_in_path(run: RunFile, known: set[str]) -> str:
    for part in _below_folder(run):
        if subject := _SUBJECT.match(part):
            return subject[0]
        if person(name := _RUN.sub("", _stem(Path(part)))) in known and not name.isdecimal():
            return name
    return ""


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
    subject = _SUBJECT.match(path.name)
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
