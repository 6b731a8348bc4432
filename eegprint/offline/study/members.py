"""Each participant's findings, computed once. They are stored under a digest of what was read."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from eegprint.core.errors import InputError
from eegprint.core.records import Condition, Marker, Record, Trial
from eegprint.offline.participant import Choices, analyze_recordings
from eegprint.offline.shared_samples import Fingerprint, fingerprint, repeats
from eegprint.offline.study.folder import Exclusion, RunFile
from eegprint.offline.study.parallel import Workers
from eegprint.offline.study.run_store import RunStore
from eegprint.offline.study.summaries import Summary, summarise, summarise_prediction
from eegprint.stream.files import Reading, Recording, open_recording, open_recordings

STORE = "finished.jsonl"

Sitting = tuple[RunFile, ...]
"""One participant's runs of one task, which are analysed together."""


@dataclass(frozen=True)
class Member:
    name: str
    files: list[str]
    conditions: dict[str, Summary]
    reused: bool
    prediction: Summary | None = None
    stopped: str | None = None
    """The finding at which a stopping rule ended a session of theirs."""
    folders: tuple[str, ...] = ()
    """The folders of several people that hold their files."""


@dataclass(frozen=True)
class Recipe:
    """How everyone is analysed."""

    changes: Mapping[str, Any]
    reading: Reading
    choices: Choices


@dataclass(frozen=True)
class Contents:
    digest: str
    participant: str
    """The ID that the file stores, if any."""
    epoched: bool


def read_runs(
    runs: Sequence[RunFile], reading: Reading, workers: Workers
) -> tuple[dict[Path, Contents], dict[Path, str]]:
    """What each file holds, or else why it cannot be read."""
    found = dict(
        workers.attempt(partial(_attempt, _contents, reading), [run.path for run in runs], "Reading")
    )
    failures = {path: str(one) for path, one in found.items() if isinstance(one, InputError)}
    return {path: one for path, one in found.items() if isinstance(one, Contents)}, failures


def analyze_members(
    runs: Sequence[RunFile],
    contents: Mapping[Path, Contents],
    recipe: Recipe,
    store: RunStore,
    workers: Workers,
) -> tuple[list[Member], list[Exclusion]]:
    """A participant who fails is excluded with the reason, and the rest go on."""
    runs, excluded = _without_copies(runs, contents)
    by_task: dict[tuple[str, str], list[RunFile]] = {}
    for run in runs:
        by_task.setdefault((run.participant, run.task), []).append(run)
    sittings = [tuple(own) for own in by_task.values()]

    def key(sitting: Sitting) -> dict[str, Any]:
        files = [[contents[run.path].digest, run.condition] for run in sitting]
        return {"settings": dict(recipe.changes), "choices": repr(recipe.choices), "runs": files}

    pending = [sitting for sitting in sittings if store.get(key(sitting)) is None]
    failures = {}
    for sitting, outcome in workers.attempt(partial(_attempt, _analyze, recipe), pending, "Analysing"):
        if isinstance(outcome, InputError):
            failures[sitting] = str(outcome)
        else:
            store.add(key(sitting), outcome)
    finished = {sitting: store.get(key(sitting)) for sitting in sittings if sitting not in failures}
    failures |= _shared_samples(finished)

    members: dict[str, Member] = {}
    for (name, task), sitting in zip(by_task, sittings, strict=True):
        if sitting in failures:
            excluded.append(Exclusion(name, failures[sitting], _names(sitting) if task else None))
            continue
        folders = _folders([run for run in runs if run.participant == name and run.group])
        earlier = members.get(name, Member(name, [], {}, True, folders=folders))
        members[name] = _with_sitting(earlier, sitting, finished[sitting], sitting not in pending)
    return list(members.values()), excluded


def _folders(runs: Sequence[RunFile]) -> tuple[str, ...]:
    """A folder of exports is no second group, so the folders of the original recordings come first."""
    originals = [run for run in runs if run.path.suffix == ".xdf"]
    return tuple(dict.fromkeys(run.group for run in originals or runs))


def _with_sitting(member: Member, sitting: Sitting, found: Summary, reused: bool) -> Member:
    """Tasks are never pooled, so a person's prediction is that of the longest task that can show it."""
    conditions = {_title(sitting[0].task, name): summary for name, summary in found["conditions"].items()}
    predictions = filter(None, (member.prediction, found["prediction"]))
    return replace(
        member,
        files=[*member.files, *(run.path.name for run in sitting)],
        conditions=member.conditions | conditions,
        reused=member.reused and reused,
        prediction=max(predictions, key=lambda one: (bool(one["wave"]), one["epochs"]), default=None),
        stopped=member.stopped or found["stopped"],
    )


def _without_copies(
    runs: Sequence[RunFile], contents: Mapping[Path, Contents]
) -> tuple[list[RunFile], list[Exclusion]]:
    first: dict[str, RunFile] = {}
    excluded = []
    continuous = {(run.participant, run.task) for run in runs if not contents[run.path].epoched}
    for run in runs:
        if contents[run.path].epoched and (run.participant, run.task) in continuous:
            reason = "It holds epochs, and the participant's continuous recording is used instead."
            excluded.append(Exclusion(run.participant, reason, run.path.name))
        elif (original := first.setdefault(contents[run.path].digest, run)) is not run:
            reason = f"It is a copy of {original.path.name}, of {original.participant}."
            excluded.append(Exclusion(run.participant, reason, run.path.name))
    return list(first.values()), excluded


def _shared_samples(finished: Mapping[Sitting, Summary]) -> dict[Sitting, str]:
    """Those whose samples count already for someone else. Of equals, eegprint's own recording is kept."""
    order = sorted(finished, key=lambda sitting: sitting[0].path.suffix != ".xdf")
    found = repeats([Fingerprint.from_dict(finished[sitting]["fingerprint"]) for sitting in order])
    return {
        sitting: f"{_names(sitting)} holds the same samples as {_names(other)}, of {other[0].participant}."
        for sitting, sources in zip(order, found, strict=True)
        for other in (order[n] for n in sources)
        if other != sitting
    }


def _attempt(work: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return work(*arguments)
    except (InputError, OSError) as error:
        return InputError(str(error))
    except Exception as error:
        return InputError(f"It could not be analysed ({type(error).__name__}: {error}).")


def _contents(reading: Reading, path: Path) -> Contents:
    """The digest is of the records rather than the file, so that sidecars and reading options count too."""
    recording = open_recording(path, reading)
    digest = hashlib.sha256(repr(recording.settings).encode())
    for record in recording.records():
        for value in vars(record).values():
            digest.update(value.tobytes() if isinstance(value, np.ndarray) else repr(value).encode())
    return Contents(digest.hexdigest(), recording.participant, recording.epoched)


def _analyze(recipe: Recipe, sitting: Sitting) -> Summary:
    conditions = {run.path: run.condition for run in sitting}
    opened = open_recordings(conditions, recipe.reading)
    recordings = [_in_condition(one, conditions.get(one.path, "")) for one in opened]
    # A tree for another task's condition is no mistake in a study.
    present = {"", *(name.casefold() for recording in recordings for name in recording.conditions)}
    trees = {name: tree for name, tree in recipe.choices.trees.items() if name.casefold() in present}
    choices = replace(recipe.choices, trees=trees or recipe.choices.trees)
    pipeline = analyze_recordings(recordings, recipe.changes, choices)
    snapshot = pipeline.finish()
    assert pipeline.epocher
    return {
        "conditions": {condition: summarise(result) for condition, result in snapshot.results.items()},
        "prediction": summarise_prediction(snapshot),
        "stopped": snapshot.stopped,
        "fingerprint": fingerprint(pipeline.outcomes, pipeline.epocher.times).to_dict(),
    }


def _in_condition(recording: Recording, name: str) -> Recording:
    """The recording with all its stimuli in this condition, unless it has conditions of its own."""
    if not name or recording.conditions or recording.is_own:
        return recording

    def named(record: Record) -> Record:
        if isinstance(record, Marker | Trial):
            return replace(record, condition=name)
        return replace(record, name=name) if isinstance(record, Condition) else record

    markers = [replace(marker, condition=name) for marker in recording.markers]
    return replace(recording, markers=markers, source=lambda: map(named, recording.records()))


def _names(sitting: Sitting) -> str:
    return ", ".join(run.path.name for run in sitting)


def _title(task: str, condition: str) -> str:
    return "/".join(dict.fromkeys(filter(None, (task, condition))))
