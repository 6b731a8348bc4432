"""How often is `prediction` found in listeners who only adapt, and in those who follow surprise?

benchmarks/prediction.py [information|false|power|curves|speed]... [--draws 100] [--noise FILE]... [--tiny]

The noise is that of the recordings in turn, scaled to 8 µV, or else the simulator's. All planned looks count.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any

import click
import numpy as np
from learners import MIRRORED, PUBLISHED, SFREQ, Noise, depleting, dividing, noises, rate, responses, sequence
from scipy import signal

from eegprint.analysis.evidence.looks import Schedule
from eegprint.analysis.learning.curves import learning_curves, surprise_by_last_rule
from eegprint.analysis.learning.design import assess, obstacle
from eegprint.analysis.learning.regression import SurpriseRegression, UntestableError
from eegprint.analysis.learning.responses import Responses
from eegprint.analysis.learning.sequence import HeardSequence
from eegprint.analysis.learning.size import surprise_size
from eegprint.core.channels import biosemi_cap
from eegprint.core.settings import ALPHA

Draws = Callable[[Sequence[str]], Iterator[tuple[HeardSequence, Noise, np.random.Generator]]]
BAND = signal.butter(4, (1, 30), "bandpass", fs=SFREQ, output="sos")


def gains(heard: HeardSequence, rng: np.random.Generator) -> np.ndarray:
    return rng.lognormal(0, 0.2, heard.run_numbers.max() + 1)[heard.run_numbers]


ADAPTERS: dict[str, Callable[[HeardSequence, np.random.Generator], dict[str, Any]]] = {
    "no response": lambda heard, rng: {"sensory_uv": 0.0},
    **{
        f"depletion, recovery {recovery:g} s": lambda heard, rng, recovery=recovery: {
            "sensory_uv": 10 * depleting(heard, recovery, rng.uniform(0.2, 1))
        }
        for recovery in (0.3, 1, 3, 10)
    },
    "division by a trace": lambda heard, rng: {"sensory_uv": 10 * dividing(heard, 0.6)},
    "across sounds": lambda heard, rng: {"sensory_uv": 10 * depleting(heard, 1.5, 0.7, 0.6, 0.2)},
    "long tails": lambda heard, rng: {"sensory_uv": 10 * depleting(heard, 1, 0.8), "tail": True},
    "gain by run": lambda heard, rng: {"sensory_uv": 10 * depleting(heard, 1, 0.7, 0.6) * gains(heard, rng)},
    "filtered both ways": lambda heard, rng: {
        "sensory_uv": 10 * depleting(heard, 1, 0.8),
        "prefilter": lambda data: signal.sosfiltfilt(BAND, data),
    },
    "all at once": lambda heard, rng: {
        "sensory_uv": 10 * depleting(heard, 1.5, 0.8, 0.5, 0.2) * gains(heard, rng),
        "tail": True,
        "prefilter": lambda data: signal.sosfiltfilt(BAND, data),
    },
}


def found(heard: HeardSequence, beats: Responses) -> bool:
    for look in Schedule(len(heard)).ending_at(len(heard)):
        fields = ("symbols", "onsets", "runs", "conditions", "starts")
        early = replace(heard, **{name: getattr(heard, name)[: look.stimuli] for name in fields})
        try:
            so_far = beats.where(np.arange(len(heard)) < look.stimuli)
            if not obstacle(early) and SurpriseRegression(early, so_far).p_value(0) <= look.level:
                return True
        except UntestableError:
            continue
    return False


def false(draws: Draws, tiny: bool) -> None:
    cases = [*((MIRRORED, name) for name in ADAPTERS), (PUBLISHED, "all at once")]
    for order, name in cases[-2:-1] if tiny else cases:
        hits = [
            found(heard, responses(heard, noise, rng, **ADAPTERS[name](heard, rng)))
            for heard, noise, rng in draws(order)
        ]
        print(f"false, {'mirrored' if order is MIRRORED else 'published'}, {name}: {rate(hits)}", flush=True)


def power(draws: Draws, tiny: bool) -> None:
    cases = [(size, broad) for broad in (False, True) for size in (1.5, 1.0, 0.5)]
    for size, broad in cases[:1] if tiny else cases:
        hits = []
        for heard, noise, rng in draws(MIRRORED):
            sizes = 10 * depleting(heard, 1.5, 0.5), size * np.nan_to_num(heard.surprise)
            hits.append(found(heard, responses(heard, noise, rng, *sizes, broad=broad)))
        print(f"found, {size:g} µV a bit, {'broad patch' if broad else 'dipole'}: {rate(hits)}", flush=True)


def curves(draws: Draws, tiny: bool) -> None:
    """At 3 µV a bit, over 1,596 stimuli."""
    shapes: dict[str, Callable[[HeardSequence], np.ndarray]] = {
        "steady": lambda heard: heard.surprise,
        "growing from 0": lambda heard: heard.surprise * np.linspace(0, 1, len(heard)),
        "halfway in 10": lambda heard: (
            heard.surprise
            + 0.5 ** (heard.since_change / 10) * (surprise_by_last_rule(heard) - heard.surprise)
        ),
    }
    for name in list(shapes)[: 1 if tiny else None]:
        results = []
        for heard, noise, rng in draws(MIRRORED * 2):
            sensory = 10 * depleting(heard, 1.5, 0.5) * (1 - heard.within_run / 400)
            beats = responses(heard, noise, rng, sensory, 3 * np.nan_to_num(shapes[name](heard)))
            regression = SurpriseRegression(heard, beats)
            results.append(learning_curves(regression, surprise_size(regression)[1].value))
        drawn = [one for one in results if not one.reason]
        print(f"curves, {name}: drawn in {len(drawn)} of {len(results)}")
        growths = [(one.growth_over_runs.p_value, one.growth_along_run.p_value) for one in drawn]
        print("  growth over the session:", rate([pair[0] <= ALPHA for pair in growths]))
        print("  either growth:", rate([min(pair) <= ALPHA for pair in growths]))
        truth = 10 if name == "halfway in 10" else 0
        held = [one.reversal.low <= truth <= one.reversal.high for one in drawn]
        median = np.median([one.reversal.value for one in drawn])
        print(f"  halfway: median {median:g}, interval holds {truth}: {rate(held)}")
        if name == "steady":
            effects = [[run.effect for run in one.by_run] for one in drawn]
            held = [run.low <= np.mean(runs, axis=0)[0] <= run.high for runs in effects for run in runs]
            print(f"  a run's interval holds their mean: {rate(held)}; mean {np.mean(effects):.2f} µV a bit")


def information(draws: Draws, tiny: bool) -> None:
    designs = {"ternary": ["ternary"] * 6, "quaternary": ["quaternary"] * 6, "published": PUBLISHED}
    for name, order in (designs | {"mirrored": MIRRORED}).items():
        bits = [astuple(assess(heard).information) for heard, _, _ in draws(order)]
        print(f"squared bits left, {name}: {np.mean(bits, axis=0).round()}")


def speed(draws: Draws, tiny: bool) -> None:
    heard, _, rng = next(draws(MIRRORED if tiny else MIRRORED * 3))
    beats = responses(heard, Noise(tuple(biosemi_cap(64)), rng.normal(0, 8e-6, (64, 50_000))), rng)
    start = time.process_time()
    regression = SurpriseRegression(heard, beats)
    regression.p_value(0)
    surprise_size(regression)
    print(f"one look at {len(heard):,} stimuli on 64 channels: {time.process_time() - start:.2f} CPU s")


STUDIES = {"information": information, "false": false, "power": power, "curves": curves, "speed": speed}


@click.command()
@click.argument("studies", nargs=-1, type=click.Choice(list(STUDIES)))
@click.option("--draws", default=100)
@click.option("--noise", "paths", multiple=True, type=click.Path(exists=True, path_type=Path))
@click.option("--seed", default=1000, help="Seeds under 1000 were used for tuning.")
@click.option("--tiny", is_flag=True)
def main(studies: tuple[str, ...], draws: int, paths: tuple[Path, ...], seed: int, tiny: bool) -> None:
    backgrounds, seeds = noises(paths), np.random.SeedSequence(seed)

    def drawn(order: Sequence[str]) -> Iterator[tuple[HeardSequence, Noise, np.random.Generator]]:
        for number, rng in enumerate(map(np.random.default_rng, seeds.spawn(2 if tiny else draws))):
            yield sequence(order, rng), backgrounds[number % len(backgrounds)], rng

    for name in studies or STUDIES:
        STUDIES[name](drawn, tiny)


if __name__ == "__main__":
    main()
