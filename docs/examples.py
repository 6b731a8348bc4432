"""Runs the examples of a page in the current folder. The tests and the pictures both use it.

| Block | What is done |
|---|---|
| `python` | It is run. The blocks of one page share their names. Write `py` for one that needs a device |
| `sh` | Each line that starts with `eegprint` is run |
| `toml` | If its first line is a comment such as `# rule.toml`, it is saved under that name |
"""

import re
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from click.testing import CliRunner

from eegprint.cli import main

# These need a device, a second program or a person, so only their options are checked.
ATTENDED = ("demo", "run", "watch", "present", "doctor", "calibrate", "replay")


def blocks(page: Path) -> list[tuple[str, str]]:
    """The language and the text of each fenced block."""
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def run(page: Path, adjust: Callable[[list[str]], list[str]] = list) -> str:
    """Returns what the commands printed. `adjust` may change each command's words."""
    names: dict[str, Any] = {}
    printed = ""
    for language, block in blocks(page):
        if language == "python":
            exec(block, names)
        elif language == "toml" and (named := re.match(r"# (\S+\.toml)\n", block)):
            Path(named[1]).write_text(block, encoding="utf-8")
        elif language == "sh":
            for line in re.findall(r"^eegprint (.*)", block, re.MULTILINE):
                name, *options = adjust(shlex.split(line, comments=True))
                printed += _command(name, options)
    return printed


def _command(name: str, options: list[str]) -> str:
    if name in ATTENDED or (name == "simulate" and "--out" not in options):
        command = main.get_command(click.Context(main), name)
        assert command
        command.make_context(name, options)
        return ""
    result = CliRunner().invoke(main, [name, *options], catch_exceptions=False)
    assert result.exit_code == 0, f"eegprint {name} {shlex.join(options)}\n{result.stderr}"
    return f"$ eegprint {name} {shlex.join(options)}\n{result.stdout}\n"
