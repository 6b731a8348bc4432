"""`eegprint demo`: a whole live session with a simulated participant."""

from pathlib import Path
from typing import Any

import click

from eegprint.cli import live
from eegprint.cli.options import analysis_options, json_option

KINDS = ("context", "last-stimulus", "overlap", "none", "average", "autoregressive")


@click.command()
@live.headless_option
@click.option("--stimuli", type=click.IntRange(1, 200_000), default=800, help="How many to play.")
@click.option(
    "--speed", type=click.FloatRange(0.1, 100), default=1.0, help="Times the normal pace, with no sound."
)
@click.option("--tree", default="ternary", help="A built-in tree, or a TOML file of one.")
@click.option("--epsilon", type=float, default=0.2, help="The chance that a weak beat is omitted.")
@click.option(
    "--kind",
    type=click.Choice(KINDS, case_sensitive=False),
    default="context",
    help="What the simulated participant's EEG depends on.",
)
@live.out_option
@analysis_options
@json_option
def command(
    headless: bool,
    stimuli: int,
    speed: float,
    tree: str,
    epsilon: float,
    kind: Any,
    out: Path,
    changes: dict[str, Any],
    as_json: bool,
) -> None:
    """Hear the rhythm, and watch a simulated participant's EEG being analysed live."""
    from eegprint.core import lsl
    from eegprint.core.protocol import single_run
    from eegprint.core.tree import load_tree
    from eegprint.gui.display import require_display
    from eegprint.live.demo import start_demo

    if not speed > 0:
        raise click.BadParameter("give a number.", param_hint="--speed")
    protocol = single_run(load_tree(tree, epsilon), stimuli, changes.get("seed", 0))
    protocol = protocol.changed(analysis=protocol.analysis.changed(**changes))
    if not headless:
        require_display()
    live.review(protocol)
    lsl.configure()
    with live.interrupts() as received:
        session = start_demo(protocol, kind, speed, out, live.conclude)
        live.follow(session, received, headless)
    live.report(session, as_json)
