from pathlib import Path
from typing import Any

import click

from eegprint.cli.companion import companion_options, spike_options
from eegprint.cli.options import names


@click.command("components")
@click.argument("file", type=click.Path(exists=True, path_type=Path))
@click.option("--components", "-n", "n_components", type=int, help="How many to list and draw.  [default: 8]")
@spike_options
@click.option("--window-ms", type=float, default=30.0, help="The window in which spikes are counted.")
@click.option("--bads", type=names, metavar="A,B", help="Electrodes to leave out.")
@click.option(
    "--keep-synchronous", is_flag=True, help="Keep electrodes that spike within 1 ms of one another."
)
@click.option(
    "--positions",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A table of the array, with the columns electrode, x and y.",
)
@companion_options("figures")
def command(file: Path, **options: Any) -> Any:
    """Find the patterns that an array's firing rates, or a recording's EEG channels, share."""
    from eegprint.offline.companions.components import components

    return components(file, **options)
