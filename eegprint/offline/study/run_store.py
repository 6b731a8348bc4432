"""Finished runs of a simulation study, one JSON line each, so that an interrupted study can go on."""

import json
from pathlib import Path
from typing import Any

from eegprint.core.errors import InputError

_HEADER = b'{"format": "eegprint runs", "version": 1}\n'


class RunStore:
    """Outcomes by key. A key holds everything that its outcome depends on. Lines are only ever added."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._outcomes: dict[str, Any] = {}
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b") as file:
            file.seek(0)
            header = file.read(len(_HEADER))
            if not _HEADER.startswith(header):
                raise InputError(
                    f"{path} is not a store of runs that this version of eegprint can read. "
                    "Choose another file with --store."
                )
            lines = file.readlines()
            file.write(_HEADER[len(header) :])
            if lines and not lines[-1].endswith(b"\n"):
                file.write(b"\n")
        for line in lines:
            try:
                row = json.loads(line)
                self._outcomes[_text(row["key"])] = row["outcome"]
            except (ValueError, KeyError, TypeError):
                continue  # A line cut by an interruption. Its run is done again.

    def get(self, key: dict[str, Any]) -> Any:
        """The stored outcome, or None."""
        return self._outcomes.get(_text(key))

    def add(self, key: dict[str, Any], outcome: Any) -> None:
        with self._path.open("ab") as file:
            file.write(json.dumps({"key": key, "outcome": outcome}).encode() + b"\n")
        self._outcomes[_text(key)] = outcome


def _text(key: dict[str, Any]) -> str:
    return json.dumps(key, sort_keys=True)
