"""`eegprint watch`: the EEG half of a session."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from eegprint.cli import live
from eegprint.cli.options import analysis_options, json_option

if TYPE_CHECKING:
    from eegprint.live.recorder import Inputs


@click.command()
@live.amplifier_options
@click.option("--markers", metavar="NAME", help="The LSL stream of the markers.  [default: the only one]")
@click.option("--participant", help="An ID for the recording's name and header.")
@click.option("--stimuli", type=click.IntRange(1, 200_000), help="End after so many.")
@live.headless_option
@live.out_option
@analysis_options
@json_option
def command(
    inputs: "Inputs",
    wait: float,
    markers: str | None,
    participant: str | None,
    stimuli: int | None,
    headless: bool,
    out: Path,
    changes: dict[str, Any],
    as_json: bool,
) -> None:
    """Record and analyse live EEG while another program plays the rhythm.

    Stimuli are read from LSL markers, from the amplifier's trigger channel, or from both.
    """
    from eegprint.core.settings import Settings
    from eegprint.gui.display import require_display
    from eegprint.live.archive import checked_id, new_path
    from eegprint.live.recorder import Job
    from eegprint.live.supervisor import USUAL_STIMULI, LiveSession
    from eegprint.stream.xdf import Header

    settings = Settings().changed(**changes)
    participant = participant and checked_id(participant)
    if not headless:
        require_display()
    job = Job(
        new_path(out, participant or "watch"),
        replace(inputs, markers=markers),
        Header(settings=settings, participant=participant, stimuli=stimuli),
        seconds=(stimuli or USUAL_STIMULI) * 0.45,
    )
    with live.interrupts() as received:
        session = LiveSession(job, live.conclude, patience=wait if headless else None)
        live.follow(session, received, headless)
    live.report(session, as_json)
