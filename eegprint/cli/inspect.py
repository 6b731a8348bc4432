"""`eegprint inspect`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from eegprint.cli.options import json_option
from eegprint.cli.output import emit
from eegprint.cli.reading import reading_options

if TYPE_CHECKING:
    from eegprint.stream.files import Reading


@click.command("inspect")
@click.argument("file", type=click.Path(path_type=Path))
@reading_options
@json_option
def command(file: Path, reading: "Reading", as_json: bool) -> None:
    """Show a recording's channels, rate, events and problems."""
    from eegprint.offline.inspect import inspect
    from eegprint.stream.files import open_recording

    found = inspect(open_recording(file, reading))
    emit(found.to_dict(), found.text(), as_json)
