"""Each participant's findings, computed once. They are stored under a digest of what was read."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from eegprint import __version__
from eegprint.core.errors import InputError
from eegprint.core.results import Result
from eegprint.offline.participant import analyze_files
from eegprint.offline.report import methods
from eegprint.offline.study.folder import Exclusion, RunFile
from eegprint.offline.study.parallel import Workers
from eegprint.offline.study.run_store import RunStore
from eegprint.stream.files import Reading, open_recording

STORE, SUMMARY_VERSION = "finished.jsonl", 1
Summary = dict[str, Any]
"""What the group needs of one participant in one condition, as JSON."""


@dataclass(frozen=True)
class Member:
    name: str
    files: list[str]
    conditions: dict[str, Summary]
    reused: bool


def analyze_members(
    runs: Sequence[RunFile],
    changes: Mapping[str, Any],
    reading: Reading,
    remove_blinks: bool,
    out_dir: Path,
    workers: Workers,
) -> tuple[list[Member], list[Exclusion]]:
    """A file or participant that fails is excluded with the reason, and the rest go on."""
    store = RunStore(out_dir / STORE)
    digests, excluded = _read(runs, replace(reading, labels=changes.get("events", {})), workers)
    sittings: dict[tuple[str, str], tuple[Path, ...]] = {}
    for run in digests:
        sittings[run.participant, run.task] = (*sittings.get((run.participant, run.task), ()), run.path)
    content = {run.path: digest for run, digest in digests.items()}

    def key(paths: tuple[Path, ...]) -> dict[str, Any]:
        return {
            "summary": SUMMARY_VERSION,
            "eegprint": __version__,
            "settings": dict(changes),
            "remove_blinks": remove_blinks,
            "runs": [content[path] for path in paths],
        }

    pending = [paths for paths in sittings.values() if store.get(key(paths)) is None]
    failures = {}
    for paths, found in workers.map(
        partial(_attempt, _analyze, changes, reading, remove_blinks), pending, "Analysing"
    ):
        if isinstance(found, InputError):
            failures[paths] = str(found)
        else:
            store.add(key(paths), found)

    members: dict[str, Member] = {}
    for (name, task), paths in sittings.items():
        if paths in failures:
            excluded.append(
                Exclusion(name, failures[paths], ", ".join(path.name for path in paths) if task else None)
            )
            continue
        earlier = members.get(name, Member(name, [], {}, True))
        conditions = {
            _title(task, condition): summary for condition, summary in store.get(key(paths)).items()
        }
        files = [*earlier.files, *(path.name for path in paths)]
        members[name] = Member(
            name, files, earlier.conditions | conditions, earlier.reused and paths not in pending
        )
    return list(members.values()), excluded


def _read(
    runs: Sequence[RunFile], reading: Reading, workers: Workers
) -> tuple[dict[RunFile, str], list[Exclusion]]:
    """The digests of the runs that can be read and are no copies, in order."""
    found = dict(workers.map(partial(_attempt, _digest, reading), [run.path for run in runs], "Reading"))
    first: dict[str, RunFile] = {}
    excluded = []
    for run in runs:
        if isinstance(digest := found[run.path], InputError):
            excluded.append(Exclusion(run.participant, str(digest), run.path.name))
        elif (original := first.setdefault(digest, run)) is not run:
            reason = f"It is a copy of {original.path.name}, of {original.participant}."
            excluded.append(Exclusion(run.participant, reason, run.path.name))
    return {run: digest for digest, run in first.items()}, excluded


def _attempt(work: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return work(*arguments)
    except (InputError, OSError) as error:
        return InputError(str(error))
    except Exception as error:
        return InputError(f"It could not be analysed ({type(error).__name__}: {error}).")


def _digest(reading: Reading, path: Path) -> str:
    """Of the records rather than the file, so that sidecars and reading options count too."""
    recording = open_recording(path, reading)
    digest = hashlib.sha256(repr(recording.settings).encode())
    for record in recording.records():
        for value in vars(record).values():
            digest.update(value.tobytes() if isinstance(value, np.ndarray) else repr(value).encode())
    return digest.hexdigest()


def _analyze(
    changes: Mapping[str, Any], reading: Reading, remove_blinks: bool, paths: tuple[Path, ...]
) -> dict[str, Summary]:
    results = analyze_files(paths, changes, reading, remove_blinks=remove_blinks).snapshot().results
    return {condition: summarise(result) for condition, result in results.items()}


def summarise(result: Result) -> Summary:
    blinks = "Where ICA found a blink component, it was removed. " if result.steps else ""
    return {
        "simulated": result.simulated,
        "reproduction": result.reproduction,
        "stimuli": sum(result.stimuli.values()),
        "used": result.used,
        "dropped": result.dropped,
        "warnings": [*result.steps, *result.warnings],
        "stimulus_tree": result.tree and list(result.tree.contexts),
        "methods": [
            blinks + methods.preparation(result),
            methods.analysis(result),
            methods.software(result.settings),
        ],
        "channels": {
            name: {
                "verdict": channel.verdict,
                "problem": channel.problem,
                "p_response": channel.p_response_raw,
                "p_history": channel.p_history_raw,
                "history_effect": channel.looks[-1].history_effect if channel.looks else None,
                "tree": list(channel.tree),
                "clusters": [list(cluster) for cluster in channel.clusters],
                "order": channel.order,
            }
            for name, channel in result.channels.items()
        },
    }


def _title(task: str, condition: str) -> str:
    return "/".join(dict.fromkeys(filter(None, (task, condition))))
