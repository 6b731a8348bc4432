"""`eegprint power`"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from eegprint.cli.options import json_option
from eegprint.cli.output import emit, tell
from eegprint.cli.parallel_options import parallel_options
from eegprint.cli.simulation_options import simulation_options

if TYPE_CHECKING:
    from eegprint.offline.study.power import PowerTable


@click.command()
@click.option(
    "--strength",
    "strengths",
    type=float,
    multiple=True,
    default=(1.0, 2.0, 4.0),
    help="Peak of the response in µV. Repeat for several.",
)
@click.option("--stimuli", type=click.IntRange(1, 20_000), default=800, help="The most stimuli to consider.")
@click.option(
    "--participants",
    type=click.IntRange(1, 500),
    multiple=True,
    default=(1, 3, 5, 8, 12, 16, 20, 30),
    help="A size of group. Repeat for several.",
)
@click.option(
    "--conditions", type=click.IntRange(min=1), default=1, help="Conditions that the group test allows for."
)
@click.option("--tree", default="ternary", metavar="NAME|FILE", help="A built-in tree or a TOML file.")
@click.option("--epsilon", default=0.2, help="Chance that a weak beat is omitted.")
@click.option("--target", type=click.FloatRange(0, 1, min_open=True), default=0.8, help="The power wanted.")
@click.option(
    "--runs", type=click.IntRange(2, 100_000), default=40, help="Participants simulated for each strength."
)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="eegprint-power",
    help="Folder for the table and the plot.",
)
@simulation_options
@parallel_options
@json_option
def command(tree: str, epsilon: float, out: Path, as_json: bool, **options: Any) -> None:
    """Find how many stimuli and participants an effect needs, in simulated noise or that of a --pilot."""
    from eegprint.core.tree import load_tree
    from eegprint.offline.report.power import write_power_report
    from eegprint.offline.study.power import power

    out.mkdir(parents=True, exist_ok=True)  # to fail now rather than after the simulation
    table = power(tree=load_tree(tree, epsilon), **options)
    report = write_power_report(table, out)
    emit(table.to_dict() | {"report": str(report)}, _text(table), as_json)
    tell(f"Table and plot: {report}")


def _text(table: "PowerTable") -> str:
    lengths = table.values("stimuli")
    lines = [f"SIMULATED. The chance of finding {table.verdict}, by participants and stimuli."]
    for strength in table.values("strength_uv"):
        lines += [
            "",
            f"{f'{strength:g} uV':<10}{''.join(f'{n:>6}' for n in lengths)}   for {table.target:.0%}",
        ]
        for size in table.values("participants"):
            chances = "".join(f"{cell.power:>6.0%}" for cell in table.row(strength, size))
            lines.append(
                f"{size:>10}{chances}   {table.stimuli_needed(strength, size) or f'over {lengths[-1]}'}"
            )
    return "\n".join(
        [*lines, "", f"These rest on {table.runs} simulated participants. The plot shows their uncertainty."]
    )
