"""What the commands of the companion methods share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from eegprint.cli.options import Command, json_option, seed_option
from eegprint.cli.output import emit, tell
from eegprint.cli.reading import reading_options
from eegprint.core.writing import check_writable


def companion_options(files: str) -> Callable[[Command], Command]:
    """Adds the common options to a command that returns a result. That is printed, and `files` are saved."""

    def decorate(command: Command) -> Command:
        @click.option(
            "--out", type=click.Path(file_okay=False, path_type=Path), help=f"Write {files} to this folder."
        )
        @reading_options
        @seed_option
        @json_option
        @functools.wraps(command)
        def report(out: Path | None, as_json: bool, **options: Any) -> None:
            if out:
                check_writable(out)
            result = command(**{name: value for name, value in options.items() if value is not None})
            if out:
                tell(f"Wrote {files} to {result.save(out)}.")
            emit(result.to_dict(), str(result), as_json)

        return report

    return decorate


def spike_options(command: Command) -> Command:
    options = (
        click.option(
            "--unit",
            metavar="s|ms|us|samples",
            help="The file holds spike times in this unit. Samples need --sfreq.",
        ),
        click.option("--start", type=float, metavar="SECONDS", help="[default: the first spike]"),
        click.option("--stop", type=float, metavar="SECONDS", help="[default: the last spike]"),
    )
    for option in reversed(options):
        command = option(command)
    return command
