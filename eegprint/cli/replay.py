"""`eegprint replay`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from eegprint.cli.live import headless_option
from eegprint.cli.options import analysis_options, json_option
from eegprint.cli.output import emit, summary
from eegprint.cli.reading import reading_options

if TYPE_CHECKING:
    from eegprint.live.replay import Replay
    from eegprint.stream.files import Reading


@click.command()
@click.argument("file", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--speed",
    type=click.FloatRange(min=0.1),
    help="Times the normal pace; inf is the fastest.  [default: 1, or inf with --headless]",
)
@headless_option
@reading_options
@analysis_options
@json_option
def command(
    file: Path,
    speed: float | None,
    headless: bool,
    reading: "Reading",
    changes: dict[str, Any],
    as_json: bool,
) -> None:
    """Watch a recording go through the live window."""
    from eegprint.gui.app import show_replay
    from eegprint.gui.display import require_display
    from eegprint.live.replay import start_replay

    if speed is not None and math.isnan(speed):
        raise click.BadParameter("give a number.", param_hint="--speed")
    if not headless:
        require_display()
    replay = start_replay(file, reading, changes, speed or (math.inf if headless else 1.0))
    try:
        if headless:
            _follow(replay)
        else:
            show_replay(replay)
        # Whoever closes the window early wants to leave, unless a program awaits the result.
        if as_json:
            _follow(replay)
    finally:
        replay.abandon()
    if replay.failure:
        raise click.ClickException(replay.failure)
    if (snapshot := replay.snapshot()).final:
        emit(snapshot.to_dict(), summary(snapshot), as_json)


def _follow(replay: "Replay") -> None:
    from tqdm import tqdm

    with tqdm(total=replay.status().stimuli_planned, unit=" stimuli", leave=False, disable=None) as bar:
        while not replay.wait(0.1):
            results = replay.snapshot().results.values()
            bar.update(sum(sum(result.stimuli.values()) for result in results) - bar.n)
