"""A condition that plays the lab's own sequence of symbols."""

import re
from pathlib import Path

from eegprint.core.errors import InputError
from eegprint.core.protocol.fields import MAX_STIMULI
from eegprint.core.protocol.tables import ConditionSpec
from eegprint.core.symbols import LETTERS, number, typed_symbol
from eegprint.core.typed_files import typed_text

MAX_BYTES = 10 * MAX_STIMULI


def read_sequence(path: Path) -> str:
    """The symbols of a text file: one a line, in rows with separators, or written together as in 0120."""
    lines = [
        (place, words)
        for place, line in enumerate(typed_text(path, MAX_BYTES).splitlines(), 1)
        if (words := _words(line))
    ]
    if len(lines) > 2 and _is_heading(lines[0][1], [words for _, words in lines[1:]]):
        if len(lines[0][1]) > 1 and len(lines[1][1]) > 1:
            raise InputError(
                f"Line {lines[0][0]} of {path.name} heads several columns. Keep only the symbols."
            )
        del lines[0]
    together = _are_written_together([words for _, words in lines])
    symbols = []
    for place, words in lines:
        try:
            symbols += [LETTERS[typed_symbol(word)] for word in (words[0] if together else words)]
        except InputError as error:
            raise InputError(f"Line {place} of {path.name}: {error}") from None
    if not 1 <= len(symbols) <= MAX_STIMULI:
        raise InputError(f"{path.name} holds {len(symbols):,} symbols. Give 1 to {MAX_STIMULI:,}.")
    return "".join(symbols)


def _are_written_together(lines: list[list[str]]) -> bool:
    """Each line is one word, too long for one symbol. Only the last of several may be short."""
    full_lines = lines[:-1] or lines
    return all(len(words) == 1 for words in lines) and all(len(words[0]) > 2 for words in full_lines)


def _words(line: str) -> list[str]:
    """Comments are left out. A spreadsheet's error, such as #N/A, is kept so that it is refused."""
    words = re.findall(r"""[^\s,;"'\[\]]+""", re.sub(r"^\s*#(?![A-Z/0]{3}).*|\s#\s.*", "", line))
    return [_whole_number(word) for word in words]


def _whole_number(word: str) -> str:
    """Spreadsheets and NumPy write 2 as 2.0 or as 2.000e+00."""
    decimal = re.fullmatch(r"[0-9]+(\.[0-9]*|(\.[0-9]*)?[eE]\+0?[01])", word)
    return f"{float(word):g}" if decimal else word


def _is_heading(first: list[str], rest: list[list[str]]) -> bool:
    """Words such as "symbol", above lines that mostly hold single symbols."""
    short = sum(len(words[0]) <= 2 for words in rest)
    return len(first[0]) > 2 and first[0][0].isalpha() and short > len(rest) / 2


def check_sequence(condition: ConditionSpec, sounds: set[int], length: int, runs: int, field: str) -> None:
    symbols, tree = condition.symbols or "", condition.context_tree
    name = Path(condition.sequence).name if condition.sequence else "the sequence"
    for letter in dict.fromkeys(symbols):
        if number(letter) not in sounds:
            raise ValueError(
                f"{field}.sequence: Stimulus {symbols.index(letter) + 1:,} of {name} is the unknown symbol "
                f"{number(letter)}. Correct it, or give it a line under [sounds]"
            )
    if len(symbols) < runs * length and len(symbols) % length:
        raise ValueError(
            f"{field}.sequence: The {len(symbols):,} symbols of {name} do not fill {runs} run(s) of "
            f"{length:,}. Change stimuli_per_run, or leave it out to play the whole file in each run"
        )
    if tree is None:
        return
    for place, letter in enumerate(symbols):
        past = symbols[max(place - place % length, place - tree.height) : place]
        if number(letter) >= tree.n_symbols or tree.probability(past + letter) == 0:
            raise ValueError(
                f"{field}.sequence: The condition's tree gives stimulus {place + 1:,} of {name} no chance. "
                "Correct one of them, or leave the tree out"
            )
