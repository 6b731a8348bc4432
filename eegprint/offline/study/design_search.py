"""Searches for the trees and the order of runs that hold most information on one question."""

import json
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from eegprint.core.contrast_names import REST, SURPRISE, sides
from eegprint.core.errors import InputError
from eegprint.core.protocol import Protocol
from eegprint.core.protocol.loading import tone_scale
from eegprint.core.protocol.tables import checked_finding
from eegprint.core.symbols import LETTERS, MAX_SYMBOLS, number, spelled
from eegprint.offline.study.design import planned_sequence, question

SHORTEST, LONGEST = 200, 10_000
USUAL_RUN = 133
"""Cited: the published run. Shorter runs hold more information, but leave no time to learn a rule."""
CHANCES = (0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9)
"""Of the likely symbol."""
REPEAT_SHARES = (0.0, 0.5, 1.0)
"""A repeat's chance, as a share of that of any other unlikely symbol."""
MOST_SYMBOLS_AT_HEIGHT_2 = 12
"""Chosen: 144 rows are as many as anyone would read."""
ORDERS = 8
TRIALS = ("search 1", "search 2")
"""The IDs whose sequences rank the candidates. The information that is reported comes from another."""

Rows = dict[str, list[float]]


@dataclass(frozen=True)
class CandidateDesign:
    trees: dict[str, Rows]
    order: tuple[int, ...]
    """For each run, the place of its tree."""


def search_design(name: str, symbols: int = 3, stimuli: int = 800, height: int = 2) -> str:
    """The text of a protocol file. Its rules look back at most `height` symbols."""
    name = checked_finding(name)
    if not (2 <= symbols <= MAX_SYMBOLS and SHORTEST <= stimuli <= LONGEST):
        raise InputError(f"Give 2 to {MAX_SYMBOLS} --symbols, and {SHORTEST} to {LONGEST:,} --stimuli.")
    # Fours of runs can be ordered so that both rules have the same mean place in the session.
    runs = 4 * max(1, round(stimuli / USUAL_RUN / 4))
    length = stimuli // runs

    def information(candidate: CandidateDesign) -> float:
        protocol = Protocol.of(**tomllib.loads(_text(name, candidate, length, symbols)))
        condition = None if name == "prediction" else "rule"
        found = [question(planned_sequence(protocol, one), name, condition) for one in TRIALS]
        return sum(one.information for one in found if not one.reason)

    if name == "prediction":
        trial_order = _orders(min(runs, 8))[0]
        trees = max(_rivals(symbols, height), key=lambda own: information(CandidateDesign(own, trial_order)))
        best = max((CandidateDesign(trees, order) for order in _orders(runs)), key=information)
    else:
        best = max(
            (CandidateDesign({"rule": rows}, (0,) * runs) for rows in _lone_trees(name, symbols)),
            key=information,
        )
    if not information(best):
        raise InputError(
            f"No design of {stimuli:,} stimuli and {symbols} symbols can test {name}. Give more --stimuli."
        )
    return _text(name, best, length, symbols)


def _rivals(symbols: int, height: int) -> Iterator[dict[str, Rows]]:
    """Pairs of rules that play each sound equally often, and as far as they can, repeat it equally often."""
    if height == 2 and symbols <= MOST_SYMBOLS_AT_HEIGHT_2:
        for chance, weight in product(CHANCES, {1, symbols - 1}):
            yield {
                name: _rule(symbols, (weight, 1), step, chance) for name, step in (("even", 0), ("odd", 1))
            }
    if symbols == 2:
        for chance in CHANCES:
            yield {name: _rule(2, (1,), step, chance) for name, step in (("stay", 0), ("switch", 1))}
    else:
        for chance, repeats, step in product(CHANCES, REPEAT_SHARES, sorted({1, (symbols - 1) // 2})):
            yield {
                name: _rule(symbols, (1,), own, chance, repeats)
                for name, own in (("up", step), ("down", -step))
            }


def _rule(symbols: int, weights: tuple[int, ...], step: int, chance: float, repeats: float = 1.0) -> Rows:
    """The likely symbol is a weighted sum of the last ones plus a step, counted around the alphabet."""
    rows = {}
    for past in product(range(symbols), repeat=len(weights)):
        likely = (int(np.dot(weights, past)) + step) % symbols
        row = np.ones(symbols)
        row[past[-1]], row[likely] = repeats, 0
        row *= (1 - chance) / row.sum()
        row[likely] = chance
        rows[spelled(past)] = row.round(8).tolist()
    return rows


def _orders(runs: int) -> list[tuple[int, ...]]:
    """Orders made of as many 0 1 as 1 0, so that neither rule comes earlier, or three times in a row."""
    rng, pairs = np.random.default_rng(0), [(0, 1), (1, 0)] * (runs // 4)
    shuffled = [np.ravel(pairs), *(rng.permutation(pairs).ravel() for _ in range(ORDERS))]
    return list(dict.fromkeys(tuple((order ^ order[0]).tolist()) for order in shuffled))


def _lone_trees(name: str, symbols: int) -> Iterator[Rows]:
    """Equal chances serve any symbol or ending that might matter. A named one can be made more common."""
    yield {"": [round(1 / symbols, 8)] * symbols}
    if name == SURPRISE:
        yield from (_rule(symbols, (1,), 1, chance) for chance in CHANCES)
    elif "-" in name:
        first, second = sides(name)
        cycle = [number(letter) for letter in first + (second if second != REST else "")]
        if max(cycle) >= symbols:
            raise InputError(f"The contrast {name} has the symbol {max(cycle)}. Give more --symbols.")
        steps = np.full((symbols, symbols), 1e-12)
        np.add.at(steps, (np.array(cycle), np.roll(cycle, -1)), 1)
        for share in np.arange(1, 10) / 10:
            rows = share * steps / steps.sum(axis=1, keepdims=True) + (1 - share) / symbols
            yield dict(zip(LETTERS, rows.round(8).tolist(), strict=False))


def _text(name: str, candidate: CandidateDesign, length: int, symbols: int) -> str:
    names = list(candidate.trees)
    lines = [
        f"# An eegprint protocol, searched for the most information on: {name}",
        "# After editing, check it with: eegprint protocol FILE",
        "",
        "version = 2",
        f'name = "searched for {name}"',
        "interval = 0.45",
        "jitter = 0.04",
        f"stimuli_per_run = {length}",
        "pause = 0",
        f"order = {json.dumps([names[place] for place in candidate.order])}",
        "counterbalance = true",
        "",
        "[sounds]",
        *(
            f"{symbol} = {{ tone = {own.tone:g}, seconds = {own.seconds} }}"
            for symbol, own in tone_scale(symbols).items()
        ),
    ]
    for condition, rows in candidate.trees.items():
        lines += ["", "[[conditions]]", f'name = "{condition}"', "", "[conditions.contexts]"]
        lines += [f'"{context}" = {row}' for context, row in rows.items()]
    if "-" in name or name == SURPRISE:
        lines += ["", "[analysis]", f'contrasts = ["{name}"]']
    if any(len(context) > 1 for rows in candidate.trees.values() for context in rows):
        lines.insert(
            1, "# Its rules look back two sounds. Those of --height 1 hold less, but are easier to learn."
        )
    return "\n".join([*lines, ""])
