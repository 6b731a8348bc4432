"""Which marker labels stand for which symbols."""

import re
from collections.abc import Mapping

EGI_SYMBOLS = {"v2": 2, "v1a": 1, "v1b": 1, "v0": 0, "miss": 0}
EGI_PAUSE = "sil"
STANDARD_SYMBOLS = {"0": 0, "1": 1, "2": 2} | EGI_SYMBOLS


def symbol_of(label: str, events: Mapping[str, int]) -> int | None:
    """The label's symbol, or None if it is no stimulus. Without `events`, the standard labels apply."""
    if label in events:
        return events[label]
    if not events:
        return STANDARD_SYMBOLS.get(plain(label))
    # MNE writes BrainVision's "S  1" as "Stimulus/S  1", and it stands for the trigger code 1.
    for prefix in ("", "^Stimulus/", r"^Stimulus/S(?= *\d+$)"):
        spelling = plain(re.sub(prefix, "", label))
        if symbols := {symbol for name, symbol in events.items() if plain(name) == spelling}:
            return symbols.pop() if len(symbols) == 1 else None
    return None


def is_pause(label: str) -> bool:
    return plain(label) == EGI_PAUSE


def plain(label: str) -> str:
    """The label without the spaces, letter case, prefix and trailing ".0" that differ between programs."""
    return re.sub(r"^(-?\d+)\.0*$", r"\1", "".join(label.removeprefix("Comment/").split()).casefold())
