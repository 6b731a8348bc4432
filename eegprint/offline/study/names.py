"""What the name of one file or folder says of its person, its run and its condition."""

import re
from collections.abc import Collection, Sequence
from itertools import combinations_with_replacement

from eegprint.offline.study.roster import key

_LETTER = r"[^\W\d_]"
_COUNT = r"([-_ ]?\d+|[-_ ][a-z]|(?-i:[A-Z]))"


def _whole_word(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!{_LETTER})(?:{pattern})(?!{_LETTER})", re.IGNORECASE)


_RUN = _whole_word(
    rf"(ses|run|task|acq|split)-[a-z\d]+|(run|block|part|ses|sess|session|day|visit|week){_COUNT}"
    r"|first|second|third|copy|export|clean|cleaned|filtered|ica"
)
_CONDITION = _whole_word(rf"cond(ition)?{_COUNT}|up|down|pre|post|rest|baseline|ternary|quaternary|oddball")
_DATE = re.compile(
    r"(?<!\d)((19|20)\d\d[-_.]?[01]\d[-_.]?[0-3]\d|\d\d[-.]\d\d[-.](19|20)\d\d)"
    r"([-_T ]\d\d[-_.]?\d\d([-_.]?\d\d)?)?(?!\d)"
)
_STORAGE = re.compile(r"(raw)?[-_ ]?(data|eeg)?|recordings|exports", re.IGNORECASE)
_GROUP = re.compile(r"patients|controls|(non.?)?musicians|participants|subjects|group.+", re.IGNORECASE)
_BIDS_SUBJECT = re.compile(r"sub-[^_.]+")
_PERSON = "p|pp|vp|id|pt|pat|sub|sbj|subj|subject|participant|patient|control|ctrl|(non.?)?musician"
_NUMBERED = [
    re.compile(rf"{start}[-_ ]?(?!(19|20)\d\d){digits}(?={_LETTER}*\d*(?![^\W_]))", re.IGNORECASE)
    # In order of trust. P300 is a wave, and after another word S1 is a session.
    for start, digits in (
        (rf"(?<![^\W_])(?!p[1-6]00)({_PERSON})", r"\d+"),
        (r"(?<![^\W_])s", r"\d\d+"),
        (r"(?<![^/])s", r"\d"),
    )
]
_FIELD = re.compile(rf"{_LETTER}{{1,2}}[-_ ]?\d+|{_LETTER}+\d\d+|{_LETTER}+|\d+")
_CODED = re.compile(r".*\d\d")
_NO_CODE = re.compile(r"((exp|experiment|study|group|site)[-_ ]?\d+|(?<!\w)(19|20)\d\d)$", re.IGNORECASE)


def bare(name: str) -> str:
    """Without the words that tell one person's recordings apart: "anna_up_run2" is "anna"."""
    return _tidy(_CONDITION.sub("_", _RUN.sub("_", name)))


def undated(name: str) -> str:
    return _tidy(_DATE.sub("_", name))


def is_nobody(folder: str) -> bool:
    """Whether a folder, such as "raw" or "session2", is named after neither a person nor a group."""
    return bool(_STORAGE.fullmatch(bare(folder)))


def is_group(folder: str) -> bool:
    return bool(_GROUP.fullmatch(folder))


def stated_id(parts: Sequence[str], listed: Collection[str]) -> str:
    """The person whom a path names as BIDS does, or as the `listed` keys do. Of several, the longest."""
    if subject := next(filter(None, map(_BIDS_SUBJECT.match, parts)), None):
        return subject[0]
    path = "_".join(parts)
    pieces = re.finditer(rf"{_LETTER}+|\d+", path)
    stretches = (path[a.start() : b.end()] for a, b in combinations_with_replacement(pieces, 2))
    candidates = [stretch for stretch in stretches if not stretch.isdecimal()]
    # Anywhere but at the start, a plain number may count runs.
    candidates += re.findall(r"^\d+(?![-_ ]*\d)", bare(parts[0]))
    return max((one for one in candidates if key(one) in listed), key=len, default="")


def numbered_id(parts: Sequence[str]) -> tuple[str, str]:
    """What stands before an ID such as "P01" or "subject_7", and that ID. Both are empty without one."""
    path = "/".join(undated(bare(part)) for part in parts)
    for pattern in _NUMBERED:
        if found := pattern.search(path):
            return path[: found.start()], found[0]
    return "", ""


def code(name: str) -> str:
    """The name up to its last number of two digits or more, such as "AB01", which may be a person's."""
    found = _CODED.match(undated(name))
    return found[0] if found and not _NO_CODE.search(found[0]) else ""


def fields(name: str) -> tuple[str, ...]:
    """Its words and numbers. A code such as "HC_01" or "mus01" is one field."""
    return tuple(map(key, _FIELD.findall(name)))


def words(parts: Sequence[str]) -> list[str]:
    """Those that could name a condition. Numbers and single letters count runs."""
    path = _RUN.sub("_", "_".join(part for part in parts if not _STORAGE.fullmatch(part)))
    found = re.finditer(rf"{_CONDITION.pattern}|{_LETTER}{{2,}}", path, re.IGNORECASE)
    return [word[0].casefold() for word in found]


def telling(names: Sequence[Collection[str]]) -> set[str]:
    """The words in which these names differ, if each has one. P1 and P1_again have none."""
    shared = set.intersection(*map(set, names))
    differences = [set(name) - shared for name in names]
    return set().union(*differences) if all(differences) else set()


def _tidy(name: str) -> str:
    return re.sub(r"[-_ .]{2,}", "_", name).strip("-_ .")
