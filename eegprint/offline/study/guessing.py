"""Tells people apart by the names of their files alone, and refuses names that could be read two ways."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from eegprint.core.errors import InputError
from eegprint.offline.study import names
from eegprint.offline.study.folder import RunFile
from eegprint.offline.study.roster import FILES, key

Item = TypeVar("Item")


@dataclass(frozen=True)
class Guess:
    run: RunFile
    name: str
    """Of the file or folder that stands for the person, without its run or condition."""
    person: str
    before: str
    """What stands before the person in the path, such as a group."""
    numbered: bool
    """Whether the person has an ID such as "P01"."""


def guess(run: RunFile, parts: Sequence[str]) -> Guess:
    """`parts` are the file or folder that stands for the person, or else a group's folder and all below."""
    own = parts[min(1, len(parts) - 1)]
    name, (before, numbered) = names.bare(own), names.numbered_id(parts)
    if numbered:
        return Guess(run, name, numbered, before, True)
    return Guess(run, name, name or own, parts[0] if len(parts) > 1 else "", False)


def settled(guesses: Sequence[Guess]) -> dict[RunFile, str]:
    """Each file's person. Counting one twice would double the sample, and pooling two would mix them."""
    codes = _personal_codes({one.person for one in guesses if not one.numbered})
    guesses = [replace(one, person=codes.get(one.person, one.person)) for one in guesses]
    if doubtful := next(_doubts(guesses), None):
        first, second = (one.run.shown for one in doubtful[:2])
        raise InputError(
            f"The names do not show whether {first} and {second} are of one person or of two. List everyone "
            f"under participant_id in a {FILES[0]} in the study's folder, each by the part of the path that "
            "names that person alone. Or put each person's files in a subfolder such as sub-01."
        )
    return {one.run: one.person for one in guesses}


def _personal_codes(people: Collection[str]) -> dict[str, str]:
    """The code of each name, if the same endings follow several: AB01_left, AB01_right and AB02_left."""
    codes = {name: code for name in people if (code := names.code(name))}
    by_ending = _grouped(codes, lambda name: key(names.undated(name).removeprefix(codes[name])))
    recurring = [own for own in by_ending if len({key(codes[name]) for name in own}) > 1]
    personal = {key(codes[name]) for own in recurring for name in own}
    return {name: code for name, code in codes.items() if key(code) in personal}


def _doubts(guesses: Sequence[Guess]) -> Iterator[Sequence[Guess]]:
    """Sets of two or more files that could be one person's or several people's."""
    people = _grouped(guesses, lambda one: key(one.person))
    for own in people:  # numbering may start afresh in each group: young/P01 and old/P01
        yield from _differing(own, lambda one: key(one.before))
    if len(people) == 1:  # what every name shares may be the study's: S1_anna and S1_ben
        yield from _differing(guesses, lambda one: (key(one.name), one.run.parts[:-1][:1]))
    yield from _pairs(people)
    unnumbered = [own[0] for own in people if not own[0].numbered]
    yield from _differing([one for one in unnumbered if not one.name], lambda one: one.person)
    alike = _grouped(unnumbered, lambda one: key(names.code(one.person) or names.undated(one.person)))
    if len(alike) > 1:  # anna on two dates, beside ben
        yield from (own for own in alike if len(own) > 1)
    yield from _crossed({names.fields(one.person): one for one in unnumbered})


def _pairs(people: Sequence[Sequence[Guess]]) -> Iterator[Sequence[Guess]]:
    """IDs whose endings never recur may each be several people's: S01_anna, S01_ben, S02_carl, S02_dora."""
    fields = [[names.fields(names.undated(one.name)) for one in own] for own in people]
    users = Counter(field for own in fields for field in set().union(*own))
    varied = [(own, ends) for own, ends in zip(people, map(names.telling, fields), strict=True) if ends]
    if len(varied) > 1 and all(users[end] == 1 for _, ends in varied for end in ends):
        yield from _differing(varied[0][0], lambda one: one.name)


def _crossed(named: Mapping[tuple[str, ...], Guess]) -> Iterator[Sequence[Guess]]:
    """Names that share a start, where one is just that start or shares its end with a third.

    Such are anna and anna_2, or anna_left, anna_right and ben_left.
    """
    cuts = [(fields[:n], fields[n:]) for fields in named for n in range(1, len(fields) + 1)]
    shared_ends = {own[0][1] for own in _grouped(cuts, lambda cut: cut[1]) if len(own) > 1}
    for own in _grouped(cuts, lambda cut: cut[0]):
        if len(own) > 1 and any(not end or end in shared_ends for _, end in own):
            yield [named[start + end] for start, end in own]


def _differing(guesses: Iterable[Guess], feature: Callable[[Guess], Hashable]) -> Iterator[Sequence[Guess]]:
    kinds = _grouped(guesses, feature)
    if len(kinds) > 1:
        yield [own[0] for own in kinds]


def _grouped(items: Iterable[Item], feature: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[feature(item)].append(item)
    return list(groups.values())
