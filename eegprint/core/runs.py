"""How our markers name runs. "3-9f41c2" is the third run, played in the unbroken stretch 9f41c2."""

import re
import secrets

_OWN = re.compile(r"[0-9]+-([0-9a-f]{6})")


def new_stretch() -> str:
    return secrets.token_hex(3)


def run_label(run: int, stretch: str) -> str:
    """The label of a run, which counts from 0."""
    return f"{run + 1}-{stretch}"


def run_number(label: str) -> int:
    return int(label.partition("-")[0]) - 1


def stretch_of(label: str) -> str:
    """What the runs share that were played with no break. Another program's run is a stretch by itself."""
    own = _OWN.fullmatch(label)
    return own[1] if own else label
