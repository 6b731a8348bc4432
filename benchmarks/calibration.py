"""Error rates and power of the default verdicts, with 95% confidence intervals.

python benchmarks/calibration.py [--runs 300] [--only WORD]
"""

import argparse
from collections.abc import Callable
from functools import partial

import numpy as np
from real_eeg import FIRST_SEED, bump, continuous, neuromat
from scipy.stats import binomtest

import eegprint
from eegprint.core.results import ChannelResult
from eegprint.core.settings import Settings
from eegprint.core.tree import ContextTree, built_in
from eegprint.offline.study.parallel import Workers
from eegprint.pipeline.pipeline import run
from eegprint.stream.simulator.profile import Profile
from eegprint.stream.simulator.recording import simulated_recording

N = 793


def chain(seed: int) -> ContextTree:
    return built_in(("ternary", "quaternary")[seed % 2])


def from_arrays(
    seed: int, channels: int = 1, drift: float = 0, sensory: float = 0, tree: str = "", n: int = N
) -> list[ChannelResult]:
    """Real epochs, shuffled, under fresh stimuli."""
    rng = np.random.default_rng(seed)
    symbols = (built_in(tree) if tree else chain(seed)).sample(n, rng)
    epochs = np.stack(
        [neuromat((seed + c) % 3)[0][rng.permutation(max(n, N))[:n] % N] for c in range(channels)], 1
    )
    wander = rng.normal(size=(n, 2)).cumsum(axis=0) / np.sqrt(n)
    epochs = epochs * np.exp(drift / 60 * wander[:, :1, None]) + drift * wander[:, 1:, None] * bump(0.2, 0.1)
    epochs += sensory * symbols[:, None, None] * (bump(0.18, 0.03) - bump(0.1, 0.02))
    return list(eegprint.analyze(epochs, symbols).channels.values())


def from_samples(seed: int, kind: str, strength: float, real: bool = False) -> list[ChannelResult]:
    """A continuous recording of three channels, through the filter, baseline and rejection."""
    profile = Profile(
        kind=kind, strength_uv=strength, channels=("Fz", "Cz", "Pz"), sfreq=128 if real else 250, seed=seed
    )
    background = None
    if real:
        rng = np.random.default_rng(seed)
        background = continuous()[rng.choice(32, 3, replace=False), rng.integers(1000) :]
    records = simulated_recording(profile, 495 if real else N, chain(seed), background)
    return list(next(iter(run(records, Settings()).finish().results.values())).channels.values())


def any_verdict(channels: list[ChannelResult]) -> bool:
    return any(one.verdict != "no-evidence" for one in channels)


def any_look(channels: list[ChannelResult]) -> bool:
    return any(look.verdict != "no-evidence" for one in channels for look in one.looks)


def history(channels: list[ChannelResult]) -> bool:
    return any(one.verdict == "history" for one in channels)


def beyond_overlap(channels: list[ChannelResult]) -> bool:
    return any(one.beyond_overlap for one in channels)


def has_order(order: int, channels: list[ChannelResult]) -> bool:
    return channels[0].order == order


Case = tuple[Callable[[int], list[ChannelResult]], Callable[[list[ChannelResult]], bool]]
CASES: dict[str, Case] = {
    "Any verdict, shuffled real EEG": (from_arrays, any_verdict),
    "Any verdict, with drift": (partial(from_arrays, drift=40), any_verdict),
    "Any verdict, 18 channels": (partial(from_arrays, channels=18), any_verdict),
    "Any verdict, at any time in 1,600 stimuli": (partial(from_arrays, n=1600), any_look),
    "Any verdict, independent stimuli": (partial(from_arrays, tree="independent"), any_verdict),
    "Any verdict, continuous real EEG": (
        partial(from_samples, kind="none", strength=0, real=True),
        any_verdict,
    ),
    "History, last-stimulus arrays": (partial(from_arrays, sensory=10), history),
    "History, last-stimulus recording": (partial(from_samples, kind="last-stimulus", strength=20), history),
    "History, last-stimulus on real EEG": (
        partial(from_samples, kind="last-stimulus", strength=20, real=True),
        history,
    ),
    "Beyond overlap, overlap-only recording": (
        partial(from_samples, kind="overlap", strength=20),
        beyond_overlap,
    ),
    "Beyond overlap, overlap-only on real EEG": (
        partial(from_samples, kind="overlap", strength=20, real=True),
        beyond_overlap,
    ),
    "Beyond overlap, context recording": (partial(from_samples, kind="context", strength=10), beyond_overlap),
    "Order 2, ternary last-stimulus": (
        partial(from_arrays, sensory=10, tree="ternary", n=900),
        partial(has_order, 2),
    ),
    "Order 3, quaternary last-stimulus": (
        partial(from_arrays, sensory=10, tree="quaternary", n=900),
        partial(has_order, 3),
    ),
}


def trial(job: tuple[str, int]) -> bool:
    make, happened = CASES[job[0]]
    return happened(make(job[1]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=300)
    parser.add_argument("--only", default="", help="run the cases whose name holds this")
    options = parser.parse_args()
    for name in [name for name in CASES if options.only in name]:
        jobs = [(name, FIRST_SEED + n) for n in range(options.runs)]
        hits = sum(hit for _, hit in Workers().map(trial, jobs, name))
        low, high = binomtest(hits, options.runs).proportion_ci()
        print(
            f"{name:<44} {hits:>4}/{options.runs}  {hits / options.runs:6.1%}  ({low:.1%} to {high:.1%})",
            flush=True,
        )


if __name__ == "__main__":
    main()
