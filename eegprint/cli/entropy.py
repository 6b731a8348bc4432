from pathlib import Path
from typing import Any

import click

from eegprint.cli.companion import companion_options, spike_options
from eegprint.cli.options import pairs_option


@click.command("entropy")
@click.argument("file", type=click.Path(exists=True, path_type=Path), required=False)
@click.option("--depth", type=int, help="The longest context.  [default: 10; for spikes, 100]")
@spike_options
@click.option("--bin-ms", type=float, default=1.0, help="The width of a bin of spikes.")
@click.option(
    "--train", "trains", multiple=True, metavar="NAME", help="Analyse only this train. May be repeated."
)
@click.option("--column", metavar="NAME", help="The column of a table that holds the symbols.")
@click.option(
    "--renewal-test", is_flag=True, help="Test whether the intervals between spikes are independent."
)
@click.option("--bias", is_flag=True, help="Simulate each estimator's bias against length. Needs no file.")
@click.option(
    "--repeats", type=click.IntRange(2, 1000), default=10, help="Simulations for each length of --bias."
)
@click.option("--beta", type=float, help="The prior chance of a leaf.  [default: 1 - 2^(1 - symbols)]")
@click.option("--word", type=int, help="The plug-in's word length.  [default: from the data; for spikes, 20]")
@click.option("--window", type=int, help="The sliding Lempel-Ziv window.  [default: half of the data]")
@click.option("--matches", type=int, help="The places matched after that window.  [default: 80% of the rest]")
@click.option(
    "--event",
    "events",
    multiple=True,
    metavar="LABEL=SYMBOL",
    callback=pairs_option(str.strip),
    help="In a recording, a marker label and its symbol. Repeat for each label.",
)
@companion_options("figures")
def command(bias: bool, repeats: int, file: Path | None = None, **options: Any) -> Any:
    """Estimate the entropy rate of symbols, spike times or a recording's stimuli."""
    from eegprint.offline.companions.entropy import entropy

    return entropy(file, bias=repeats if bias else 0, **options)
