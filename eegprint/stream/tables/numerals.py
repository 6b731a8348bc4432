"""Numbers as people and spreadsheets write them: 1.5, 1,5, 1,234.5, 1.234,5 or 1 234,5."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

_MISSING = frozenset(("", "n/a", "na", "nan", "#n/a", "null", "none", "-"))
_TIDY = str.maketrans({"−": "-", "\u00a0": " ", "\u202f": " ", "\u2019": " ", "'": " "})
_WITH_MARK = {
    mark: re.compile(
        rf"[-+]?((\d+|[1-9]\d{{0,2}}([{group} ]\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?", re.ASCII
    )
    for mark, group in (".,", ",.")
}


class BadNumber(ValueError):
    def __init__(self, index: int, message: str) -> None:
        super().__init__(message)
        self.index = index


def is_missing(cell: str) -> bool:
    return cell.casefold() in _MISSING


def is_number(cell: str) -> bool:
    return bool(_possible_marks(cell))


def mostly_numbers(cells: Iterable[str]) -> bool:
    filled = [is_number(cell) for cell in cells if not is_missing(cell)]
    return 2 * sum(filled) > len(filled)


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks that these cells prove. "1,234" proves nothing."""
    return {marks[0] for marks in map(_possible_marks, cells) if len(marks) == 1}


def parse(cells: Sequence[str], likely_mark: str | None = None) -> np.ndarray:
    """One column's numbers, with NaN where there is none. `likely_mark` is used if they prove no mark."""
    try:
        values = np.array([cell or "nan" for cell in cells], dtype=float)
    except ValueError:
        marks = decimal_marks(cells)
        mark = likely_mark if not marks else marks.pop() if len(marks) == 1 else None
        values = np.array([_number(n, cell, mark) for n, cell in enumerate(cells)], dtype=float)
    for n in np.flatnonzero(np.isinf(values)).tolist():
        raise BadNumber(n, f"'{cells[n][:40]}' is not a finite number.")
    return values


def _possible_marks(cell: str) -> list[str]:
    tidy = cell.translate(_TIDY).strip()
    return [mark for mark, pattern in _WITH_MARK.items() if pattern.fullmatch(tidy)]


def _number(index: int, cell: str, mark: str | None) -> float:
    if is_missing(cell):
        return np.nan
    marks = _possible_marks(cell)
    if not marks:
        raise BadNumber(index, f"'{cell[:40]}' is not a number.")
    if len(marks) == 2 and mark is None and "," in cell:
        raise BadNumber(
            index, f"the comma in '{cell}' could mark decimals or thousands. Use points and no grouping."
        )
    used = mark if mark in marks else marks[0]
    grouping = " ," if used == "." else " ."
    return float(re.sub(f"[{grouping}]", "", cell.translate(_TIDY)).replace(",", "."))


def natural_order(name: str) -> str:
    """A sort key that puts "run2" before "run10"."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name)
