"""Does `group` find a planted tree and nothing else, how long does it take, and how often does it cry wolf?

python benchmarks/group.py planted [--participants 19] [--stimuli 800] [--strength 12]
python benchmarks/group.py null [--studies 40] [--participants 19] [--background RECORDING]
"""

import json
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np
from scipy.stats import binomtest

from eegprint.core.settings import Settings
from eegprint.core.tree import built_in
from eegprint.offline.study.combining import combine
from eegprint.offline.study.members import Member
from eegprint.offline.study.parallel import Workers
from eegprint.offline.study.summaries import summarise
from eegprint.pipeline.pipeline import run
from eegprint.stream.files import open_recording
from eegprint.stream.simulator.background import read_background
from eegprint.stream.simulator.profile import Profile
from eegprint.stream.simulator.recording import simulated_recording

TREES = {name: built_in(name) for name in ("ternary", "quaternary")}
PLANTED = ("F3", "Fz", "F4", "P7", "Pz", "P8")


@click.group(invoke_without_command=True)
@click.option("--tiny", is_flag=True, help="One small study of noise.")
@click.pass_context
def main(context: click.Context, tiny: bool) -> None:
    if tiny:
        context.invoke(null, studies=1, participants=3, stimuli=60)
    elif not context.invoked_subcommand:
        click.echo(context.get_help())


@main.command()
@click.option("--participants", default=19)
@click.option("--stimuli", default=800)
@click.option("--strength", default=12.0)
@click.option("--seed", default=100)
def planted(participants: int, stimuli: int, strength: float, seed: int) -> None:
    """The real commands, on 18 electrodes and two conditions."""
    with tempfile.TemporaryDirectory() as folder:
        study, out = Path(folder, "study"), Path(folder, "out")
        size = ("--participants", participants, "--stimuli", stimuli, "--strength", strength, "--seed", seed)
        eegprint(
            "simulate",
            "--out",
            study,
            "--planted",
            ",".join(PLANTED),
            *size,
            *(f"--tree={name}" for name in TREES),
        )
        for label in ("first run", "again, all finished"):
            start = time.perf_counter()
            found = eegprint("group", study, "--out", out)
            print(f"{label}: {time.perf_counter() - start:.0f} s")
    for condition, tree in TREES.items():
        channels = found["conditions"][condition]["channels"]
        strings = tree.strings(3)
        clusters = sorted([s for s in strings if tree.context_of(s) == context] for context in tree.contexts)
        own = [channels.pop(name) for name in PLANTED]
        print(
            f"{condition}: of {len(own)} planted electrodes, "
            f"{sum(one['verdict'] == 'history' for one in own)} have history, "
            f"{sum(one['mode_tree'] == sorted(tree.contexts) for one in own)} the tree and "
            f"{sum(one['clusters'] == clusters for one in own)} its clusters; of {len(channels)} others, "
            f"{sum(one['verdict'] != 'no-evidence' or bool(one['mode_tree']) for one in channels.values())} "
            "show anything"
        )


@main.command()
@click.option("--studies", default=40)
@click.option("--participants", default=19)
@click.option("--stimuli", default=120)
@click.option("--channels", default=2)
@click.option("--background", type=click.Path(exists=True), help="Real EEG as the noise.")
@click.option("--seed", default=100)
def null(
    studies: int, participants: int, stimuli: int, channels: int, background: str | None, seed: int
) -> None:
    """Fresh participants for every study, through the whole pipeline, in two conditions."""
    profile, noise = Profile(sfreq=250, strength_uv=5, seed=seed), None
    if background:
        profile, noise = read_background(open_recording(background).records(), profile)
    settings = Settings(channels=profile.channels[-channels:], directions=16)
    study = partial(verdicts, participants=participants, stimuli=stimuli, settings=settings, noise=noise)
    for kind, false in (("none", {"last-stimulus", "history"}), ("last-stimulus", {"history"})):
        profiles = [profile.changed(kind=kind).member(n) for n in range(studies)]
        alarms = sum(bool(found & false) for _, found in Workers().map(study, profiles, kind))
        low, high = binomtest(alarms, studies).proportion_ci()
        print(f"{kind}: {alarms} false alarms in {studies} studies (95% interval {low:.1%} to {high:.1%})")


def verdicts(
    profile: Profile, participants: int, stimuli: int, settings: Settings, noise: np.ndarray | None
) -> set[str]:
    members = []
    for n in range(participants):
        results = (
            run(simulated_recording(profile.member(n), stimuli, TREES, noise), settings).finish().results
        )
        members.append(
            Member(str(n), [], {name: summarise(result) for name, result in results.items()}, False)
        )
    return {head.verdict for head in combine(members).heads.values()}  # no electrode claims more


def eegprint(*arguments: object) -> Any:
    command = [sys.executable, "-m", "eegprint", *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


if __name__ == "__main__":
    main()
