"""`eegprint protocol`: a starting file, and what a protocol will play."""

from pathlib import Path

import click

from eegprint.cli.options import json_option
from eegprint.cli.output import emit
from eegprint.core.errors import InputError


@click.command()
@click.argument("file", required=False)
@click.option("--new", is_flag=True, help="Write FILE: the published experiment, with comments, to edit.")
@click.option("--participant", default="", help="Show this participant's order of conditions.")
@json_option
def command(file: str | None, new: bool, participant: str, as_json: bool) -> None:
    """Write a starting protocol, or check one.

    FILE is a protocol, or "published" for the preset. Without it, the starting file is printed.
    """
    from itertools import groupby

    from eegprint.core.protocol import PRESETS, load_protocol
    from eegprint.stimulus.schedule import duration, make_plan
    from eegprint.stimulus.sounds import check_sounds

    starting = PRESETS["published"].read_text(encoding="utf-8")
    if file is None:
        if new:
            raise click.UsageError("Name the file to write, as in: eegprint protocol --new study.toml")
        emit(load_protocol("published").model_dump(mode="json"), starting.rstrip(), as_json)
        return
    if new:
        try:
            with Path(file).open("x", encoding="utf-8") as out:
                out.write(starting)
        except FileExistsError:
            raise InputError(f"{file} exists already. Choose another name, or leave out --new.") from None
    protocol = load_protocol(Path(file) if new else file)
    warnings = check_sounds(protocol)
    warnings += [f"{name}: {caveat}" for name, tree in protocol.trees.items() if (caveat := tree.caveat())]
    plan = make_plan(protocol, participant)
    seconds = duration(protocol, plan)
    blocks = groupby(run.condition for run in plan.runs)
    order = ", ".join(f"{name} × {len(list(runs))}" for name, runs in blocks)
    varies = protocol.counterbalance and len(protocol.conditions) > 1 and not participant
    lines = [
        f"Wrote {file}. Edit it, then check it with: eegprint protocol {file}"
        if new
        else f"{file} is valid.",
        f"Runs: {len(plan.runs)}. Stimuli: {plan.n_stimuli}. Minutes: {seconds / 60:.1f}.",
        f"Order: {order}." + (" It depends on the participant's ID." if varies else ""),
        *(f"Note: {warning}" for warning in warnings),
    ]
    document = {
        "protocol": protocol.model_dump(mode="json"),
        "runs": [run.model_dump() for run in plan.runs],
        "stimuli": plan.n_stimuli,
        "seconds": seconds,
        "warnings": warnings,
    }
    emit(document, "\n".join(lines), as_json)
