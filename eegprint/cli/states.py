from pathlib import Path
from typing import Any

import click

from eegprint.cli.companion import companion_options
from eegprint.cli.options import names


@click.command("states")
@click.argument("file", type=click.Path(exists=True, path_type=Path))
@click.option("--channels", type=names, metavar="A,B", help="Channels to use.  [default: all EEG]")
@click.option("--k", type=int, help="Number of states.  [default: from the data]")
@click.option(
    "--features",
    type=click.Choice(["log", "paper"], case_sensitive=False),
    default="log",
    help="log adds band powers and works in dB. paper is the published set, standardised.",
)
@click.option("--mains", type=click.Choice([50, 60]), help="Its frequency in Hz.  [default: from the data]")
@click.option("--window", type=float, default=1.0, metavar="SECONDS", help="The length of a window.")
@click.option("--labels", metavar="NAME", help="A channel of known states to compare with.  [default: class]")
@companion_options("states.csv and figures")
def command(file: Path, **options: Any) -> Any:
    """Divide a recording into states, such as alpha, blinks and muscle, by k-means."""
    from eegprint.offline.companions.states import states

    return states(file, **options)
