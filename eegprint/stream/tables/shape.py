"""Finds the separator and the header of a text table from its first lines."""

import re
from collections import Counter
from itertools import zip_longest
from pathlib import Path

from eegprint.core.errors import InputError
from eegprint.stream.tables.numerals import is_missing, is_number, mostly_numbers

_SEPARATORS = ("\t", ";", "|", ",", " ")
_COMMENT = ("#", "%")
_UNIT = re.compile(r"[(\[].*[)\]]|m?s|sec(onds)?|[muµμn]?v|(micro|milli)?volts?|samples?|-", re.IGNORECASE)
_COMMA_NUMBER = re.compile(r"[-+]?\d+(,\d+)?([eE][-+]?\d+)?")
_SPOILT_NUMBER = re.compile(r"\d[.,]\d|^#[A-Z/0]+[!?]$")


def find_separator(path: Path, lines: list[str]) -> str:
    if lines and (declared := re.fullmatch(r'"?sep=([\t;|,])"?\s*', lines[0], re.IGNORECASE)):
        return declared[1]
    body = [re.sub(r'"[^"]*"', "q", line).strip(" \n") for line in lines if not line.startswith(_COMMENT)]
    for separator in _SEPARATORS:
        if _separates(separator, body) and not (separator == "," and _commas_are_decimal(path, body)):
            return separator
    return "\t"


def _separates(separator: str, lines: list[str]) -> bool:
    """Judged by the later lines, because a title can hold anything."""
    tail = lines[len(lines) // 2 :]
    splits = sum(separator in line for line in tail)
    if separator == " " or splits:
        return 2 * splits > len(tail) or (separator != " " and splits > 1)
    # A ragged table can be down to its first column after a few rows.
    split = [line.split(separator) for line in lines if separator in line]
    return len(split) > 1 and all(is_number(cell) for cell in split[-1] if cell.strip())


def _commas_are_decimal(path: Path, lines: list[str]) -> bool:
    """Whether lines such as "1,5" or "1,5 2,5" hold decimal commas."""
    numeric = [all(map(_COMMA_NUMBER.fullmatch, line.split())) for line in lines]
    start = numeric.index(True) if any(numeric) else len(lines)
    if not numeric[-1] or not all(numeric[start:]):
        return False
    if start:
        return "," not in lines[start - 1]
    if any(re.search(r" |,0\d|[eE]", line) for line in lines):
        return True
    raise InputError(
        f"In {path.name}, '{lines[0][:40]}' could be one number or two. Add a header that names the columns."
    )


def find_header(rows: list[list[str]]) -> tuple[int | None, int]:
    """The places of the header, if there is one, and of the first row of data."""
    if _numbers_columns(rows):
        return None, 1
    half = len(rows) // 2
    numeric = [mostly_numbers(column) for column in zip_longest(*rows[half:], fillvalue="")]
    filled = [sum(map(bool, row)) for row in rows]
    usual = Counter(filled[half:]).most_common(1)[0][0]
    if not any(numeric):
        header = next(n for n, count in enumerate(filled) if count >= usual)
        return header, header + 1

    def is_data(row: list[str]) -> bool:
        known = [cell for cell, wanted in zip(row, numeric, strict=False) if wanted and not is_missing(cell)]
        return bool(known) and all(map(is_number, known))

    def is_heading(n: int) -> bool:
        if n < 0 or is_data(rows[n]):
            return False
        return 2 * filled[n] > usual or (filled[n] > 2 and not rows[n][0].startswith(_COMMENT))

    data = [n for n, row in enumerate(rows) if is_data(row)]
    for n in data:
        above = n - 1
        while above > 0 and rows[above][0][:1] in ("#", "") and not is_heading(above):
            above -= 1
        if is_heading(above - 1) and all(_UNIT.fullmatch(cell) for cell in rows[above] if cell):
            return above - 1, above + 1
        while is_heading(above) and is_heading(above - 1) and _is_spoilt_data(rows, above, data):
            above -= 1
        if is_heading(above):
            return above, above + 1
        if all(is_number(cell) for cell in rows[n] if cell):
            break
    return None, data[0] if data else 0


def _numbers_columns(rows: list[list[str]]) -> bool:
    """Whether the first row is the ",0,1,2" that pandas writes above columns without names."""
    first, counted = rows[0], list(map(str, range(len(rows[0]))))
    if first[0]:
        return len(first) > 2 and first == counted and any("." in row[0] for row in rows[1:])
    return first[1:] == counted[:-1] and len(rows) > 1 and rows[1][0] == "0"


def _is_spoilt_data(rows: list[list[str]], n: int, data: list[int]) -> bool:
    """Whether a row is data with a word among its numbers. It must not pass for the header, and be lost."""
    if any(is_number(cell) and is_number(above) for cell, above in zip(rows[n], rows[n - 1], strict=False)):
        return True
    if len(rows[n - 1]) < len(rows[n]) or any(map(is_number, rows[n - 1])):
        return False
    values = {entry for row in data for entry in enumerate(rows[row])}
    return any(
        is_number(cell) or is_missing(cell) or _SPOILT_NUMBER.search(cell) or (column, cell) in values
        for column, cell in enumerate(rows[n])
        if cell
    )
