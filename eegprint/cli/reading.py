"""The options of every command that opens a recording."""

import functools
from pathlib import Path
from typing import Any

import click

from eegprint.cli.options import Command, with_options


def trigger_mask(text: str) -> int:
    """A mask written as 255, 0xFF or 0b11111111."""
    try:
        return int(text, 0)
    except ValueError:
        raise click.BadParameter(f"write '{text}' as a number, such as 255 or 0xFF.") from None


def _rate(text: str) -> float:
    return float(text.lower().removesuffix("hz").replace(",", "."))


TRIGGER_MASK: dict[str, Any] = {
    "type": trigger_mask,
    "metavar": "MASK",
    "help": "The trigger lines to read, such as 0xFF.  [default: 16, less upper lines that idle high]",
}

_READING = (
    click.Option(
        ["--events-table", "--events", "events_table"],
        type=click.Path(dir_okay=False, path_type=Path),
        help="Take the events from this table, with the columns onset (or sample) and label. "
        "'{name}_events.csv' is a table beside each recording.",
    ),
    click.Option(
        ["--stream"], metavar="NAME", help="The EEG stream of an XDF file: its name, type or number."
    ),
    click.Option(
        ["--markers"],
        metavar="NAME",
        help="The one marker stream, trigger channel or column to take events from, or 'annotations'.",
    ),
    click.Option(["--trigger-mask"], **TRIGGER_MASK),
    click.Option(
        ["--units"], metavar="V|mV|uV", help="The unit of the samples, if the file lacks or mistakes it."
    ),
    click.Option(
        ["--sfreq"], type=_rate, metavar="HZ", help="The sampling rate, if the file does not give it."
    ),
    click.Option(["--condition"], metavar="NAME", help="Use only this condition of the recording."),
)


def reading_options(command: Command) -> Command:
    """Adds the options for opening files. The command gets them as `reading`, for `open_recording`."""

    @functools.wraps(command)
    def collect(**values: Any) -> Any:
        from eegprint.stream.files import Reading

        given = {str(option.name): values.pop(str(option.name)) for option in _READING}
        return command(reading=Reading(**given), **values)

    return with_options(collect, _READING)
