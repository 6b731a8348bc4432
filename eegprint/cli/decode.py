from pathlib import Path
from typing import Any

import click

from eegprint.cli.companion import companion_options


@click.command("decode")
@click.argument("file", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--method",
    type=click.Choice(["nested", "paper"], case_sensitive=False),
    default="nested",
    help="paper reproduces the published rule, with its leak.",
)
@click.option("--step", type=float, default=0.6, metavar="SECONDS", help="Between the timescales 1/q.")
@click.option("--permutations", type=int, default=5000, help="Shuffles of the labels for the p-value.")
@click.option("--unit", metavar="s|ms|us|samples", help="Of a table's times. Samples need --sfreq.")
@click.option(
    "--label", "labels", multiple=True, help="A marker that starts a trial. Repeat.  [default: all]"
)
@click.option("--duration", type=float, metavar="SECONDS", help="Of a trial.  [default: the closest markers]")
@click.option(
    "--blinks",
    "blink_table",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Take the recording's blinks from this table.",
)
@companion_options("figures")
def command(file: Path, **options: Any) -> Any:
    """Tell trials apart by the timing of their blinks.

    FILE is a table with the columns trial, label and time, or a recording whose markers start the trials.
    """
    from eegprint.offline.companions.decode import decode

    return decode(file, **options)
