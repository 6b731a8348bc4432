"""Which of a study's recordings belong to whom, in which group and condition."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import dropwhile
from pathlib import Path

from eegprint.offline.study import names
from eegprint.offline.study.folder import RunFile
from eegprint.offline.study.guessing import Guess, guess, settled
from eegprint.offline.study.roster import key


def by_person(
    runs: Sequence[RunFile], stored_ids: Mapping[Path, str], listed: Iterable[str]
) -> list[RunFile]:
    """The ID in a file comes first, then a name that starts with sub- or is `listed`, and last a guess.

    `stored_ids` has every file that can be read. The others get an owner, but have no say in who is who.
    """
    known = {key(name) for name in listed}
    readable = [run for run in runs if run.path in stored_ids]
    groups = _group_folders(readable, stored_ids, known)
    in_own_folder = {run for run in runs if _folder(run) and _folder(run) not in groups}
    guesses = {run: guess(run, [_folder(run)] if run in in_own_folder else _parts(run)) for run in runs}
    stated = {run: stored_ids.get(run.path) or names.stated_id(_parts(run), known) for run in runs}
    stated = _with_namesakes(stated, guesses)
    guessed = {run: guesses[run].person for run in runs}
    guessed |= settled([guesses[run] for run in readable if not stated[run]])
    identities = {run: key(stated[run] or guessed[run]) for run in runs}

    spelling: dict[str, str] = {}
    for run in runs:
        name = stated[run] or guessed[run]
        if run in in_own_folder:
            folder = names.stated_id([_folder(run)], known) or guessed[run]
            # A person goes by their folder, unless the table lists their ID or the folder's is another's.
            needs_id = identities[run] in known or key(folder) in identities.values()
            if key(folder) == identities[run] or not needs_id:
                name = folder
        spelling.setdefault(identities[run], name)

    # Whatever lies in a person's own folder is a run, as is a file with a stored ID.
    paths = {run: run.parts for run in readable if not stored_ids[run.path]}
    paths |= {run: run.parts[: run.parts.index(_folder(run)) + 1] for run in in_own_folder & set(paths)}
    conditions = _conditions({run: names.words(parts) for run, parts in paths.items()}, identities)
    owned = []
    for run in runs:
        condition = conditions.get(run, "")
        is_group = _folder(run) in groups and set(names.words([_folder(run)])).isdisjoint(condition.split())
        group = _folder(run) if is_group else ""
        owned.append(replace(run, participant=spelling[identities[run]], group=group, condition=condition))
    return owned


def _with_namesakes(stated: Mapping[RunFile, str], guesses: Mapping[RunFile, Guess]) -> dict[RunFile, str]:
    """A file without an ID gets that of the files that are named as it is, if they have just one."""
    namesakes = defaultdict(list)
    for run, one in guesses.items():
        namesakes[key(one.before), key(one.person)].append(run)
    completed = dict(stated)
    for runs in namesakes.values():
        ids = [stated[run] for run in runs if stated[run]]
        if len(set(map(key, ids))) == 1:
            completed |= {run: stated[run] or ids[0] for run in runs}
    return completed


def _parts(run: RunFile) -> tuple[str, ...]:
    """Its path from the first folder that could be a person's or a group's."""
    return (*dropwhile(names.is_nobody, run.parts[:-1]), run.parts[-1])


def _folder(run: RunFile) -> str:
    return _parts(run)[0] if len(_parts(run)) > 1 else ""


def _group_folders(
    runs: Sequence[RunFile], stored_ids: Mapping[Path, str], known: Collection[str]
) -> set[str]:
    """Those that hold several people and, beside such, those that are not named after their one person."""

    def named(parts: Sequence[str]) -> str:
        return key(names.stated_id(parts, known) or names.numbered_id(parts)[1])

    inside: dict[str, set[str]] = {_folder(run): set() for run in runs if _folder(run)}
    for run in filter(_folder, runs):
        person = key(stored_ids[run.path]) or named(_parts(run))
        if stored_ids[run.path] or person not in ("", named([_folder(run)])):
            inside[_folder(run)].add(person)
    groups = {folder for folder, own in inside.items() if len(own) > 1 or names.is_group(folder)}
    if groups:
        groups |= {one for one, own in inside.items() if own and not own & {key(one), named([one])}}
    return groups


def _conditions(words: Mapping[RunFile, list[str]], identities: Mapping[RunFile, str]) -> dict[RunFile, str]:
    """Of each file's words, those that tell anyone's files apart, as in P1_up and P1_down."""
    by_owner = defaultdict(list)
    for run, own in words.items():
        by_owner[identities[run]].append(own)
    telling = set().union(*map(names.telling, by_owner.values()))
    return {run: " ".join(dict.fromkeys(one for one in own if one in telling)) for run, own in words.items()}
