from pathlib import Path
from typing import Any

import click

from eegprint.cli.companion import companion_options
from eegprint.cli.options import names


@click.command("blinks")
@click.argument("file", type=click.Path(exists=True, path_type=Path))
@click.option("--channels", type=names, metavar="A,B", help="Channels to try.  [default: EOG and frontal]")
@click.option("--ica", is_flag=True, help="Try independent components instead of channels.")
@click.option("--iclabel", is_flag=True, help="Try only the components that ICLabel gives to the eyes.")
@click.option(
    "--method",
    type=click.Choice(["adaptive", "paper"], case_sensitive=False),
    default="adaptive",
    help="paper is BLINKER's own procedure.",
)
@click.option("--threshold", type=float, metavar="SDS", help="[default: from the data; paper: 1.5]")
@click.option(
    "--correlation", type=float, help="The least straightness of a flank.  [default: 0.8; paper: 0.9]"
)
@click.option("--highpass", type=float, default=1.0, metavar="HZ")
@click.option("--lowpass", type=float, default=20.0, metavar="HZ")
@click.option(
    "--table",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Take the blinks from this corrected table.",
)
@click.option("--compare", is_flag=True, help="Score against the recording's events, beside MNE's detector.")
@companion_options("blinks.csv and figures")
def command(file: Path, **options: Any) -> Any:
    """Find and measure the blinks of a recording."""
    from eegprint.offline.companions.blinks import blinks

    return blinks(file, **options)
