"""Are contrasts' p-values, intervals and bounds honest on real noise, and how long does a look take?

python benchmarks/contrasts.py RESTING_EEG... [--runs 100] [--case NAME] [--tiny]

A rhythm's responses are added to a stretch of one of the recordings, which then passes through the epocher
and every planned look. Without recordings the noise is simulated.
"""

import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import click
import mne
import numpy as np
from scipy import signal
from scipy.stats import binomtest

from eegprint.analysis.evidence.looks import Schedule
from eegprint.core.channels import positions
from eegprint.core.records import Acquisition, Chunk, Marker, Record
from eegprint.core.settings import Settings
from eegprint.core.tree import built_in
from eegprint.pipeline.contrasts import ContrastAnalysis
from eegprint.pipeline.epoch_store import EpochStore
from eegprint.pipeline.pipeline import plan_of
from eegprint.pipeline.verdicts import VerdictAnalysis
from eegprint.stream.epoching.epocher import Epocher
from eegprint.stream.epoching.trials import from_arrays

SFREQ = 125
TIMES = np.arange(SFREQ) / SFREQ


@dataclass(frozen=True)
class Case:
    sensory_uv: float = 0
    """For each step of loudness."""
    context_uv: float = 0
    """In context 21 alone."""
    drift_uv: float = 0
    filtered: bool = False
    fast: bool = False
    """Random symbols 0.15 to 0.6 s apart, whose responses last 0.7 s."""
    slope: bool = False
    """A column that the EEG does not follow is named: it is skewed, lingers, and goes with the symbol."""


CASES = {
    "noise": Case(),
    "drift": Case(drift_uv=300),
    "sensory": Case(5),
    "filtered": Case(5, filtered=True),
    "fast": Case(5, fast=True),
    "context": Case(5, context_uv=3),
    "slope": Case(5, drift_uv=100, slope=True),
    "fast-slope": Case(5, fast=True, slope=True),
}


def bump(peak: float, width: float) -> np.ndarray:
    return np.exp(-0.5 * ((TIMES - peak) / width) ** 2)


def noise_of(path: Path) -> np.ndarray:
    raw = mne.io.read_raw(path, preload=True)
    return raw.pick(list(positions(raw.ch_names))).crop(0, raw.times[-1] - 3).resample(SFREQ).get_data()


def session(case: Case, noise: np.ndarray, rng: np.random.Generator) -> tuple[list[Record], np.ndarray]:
    """The records, and the true difference of 21 less 11."""
    data = noise * rng.choice((-1, 1))
    intervals = rng.uniform(0.15, 0.6, 2000) if case.fast else np.full(2000, rng.uniform(0.42, 0.5))
    onsets = (SFREQ * (rng.uniform(1, 3) + np.cumsum(intervals))).round().astype(int)
    onsets = onsets[onsets < data.shape[1] - 2 * SFREQ]
    symbols = built_in("independent" if case.fast else "ternary").sample(len(onsets), rng)
    scalps = rng.normal(size=(2, len(data)))
    scalps -= scalps.mean(axis=1, keepdims=True)
    scalps /= np.abs(scalps).max(axis=1, keepdims=True)
    shape = bump(0.18, 0.03) - bump(0.1, 0.02) + (bump(0.45, 0.08) if case.fast else 0)
    sensory = 1e-6 * case.sensory_uv * np.outer(scalps[0], shape)
    truth = 1e-6 * case.context_uv * np.outer(scalps[1], bump(rng.uniform(0.15, 0.28), 0.035))
    for n, (onset, symbol) in enumerate(zip(onsets, symbols, strict=True)):
        data[:, onset : onset + SFREQ] += symbol * sensory + truth * (symbol == 1 and symbols[n - 1] == 2)
    wander = np.cumsum(rng.normal(size=data.shape) + rng.normal(0, 0.02, (len(data), 1)), axis=1)
    data += 1e-6 * case.drift_uv * wander / np.sqrt(data.shape[1])
    if case.filtered:
        data = signal.sosfiltfilt(signal.butter(4, (1, 30), "bandpass", fs=SFREQ, output="sos"), data)
    names = tuple(f"E{n}" for n in range(len(data)))
    markers = [
        Marker(at / SFREQ, str(symbol), at) for at, symbol in zip(onsets.tolist(), symbols, strict=True)
    ]
    if case.slope:
        column = symbols + np.exp(signal.lfilter([0.4], [1, -0.9], rng.normal(size=len(symbols))))
        markers = [replace(one, values=(("own", n),)) for one, n in zip(markers, column, strict=True)]
    samples = Chunk(data, np.arange(data.shape[1]) / SFREQ)
    return [Acquisition(names, ("eeg",) * len(names), SFREQ), *markers, samples], truth


def stored(records: Iterable[Record], settings: Settings) -> tuple[EpochStore, Epocher]:
    acquisition, *rest = records
    assert isinstance(acquisition, Acquisition)
    epocher, store = Epocher(acquisition, settings, plan_of(rest, settings)), EpochStore(settings)
    for outcome in [*(one for record in rest for one in epocher.push(record)), *epocher.finish()]:
        store.add(outcome)
    return store, epocher


def outcomes(case: Case, noise: np.ndarray, rng: np.random.Generator) -> dict[str, bool]:
    records, truth = session(case, noise, rng)
    named = "own" if case.slope else "21-11"
    store, epocher = stored(records, Settings(contrasts=(named,), tmax=0.8 if case.fast else None))
    analysis, head = ContrastAnalysis(store, epocher), VerdictAnalysis(store, epocher)
    for look in Schedule(len(store.histories)).ending_at(len(store.histories)):
        analysis.look(look, head.gather(look.stimuli))
    results, response = analysis.contrasts(), analysis.evoked_response()
    wave = results[named].wave
    assert wave and response
    true = np.array([np.interp(wave.times, TIMES, truth[int(name[1:])], left=0) for name in wave.names])
    null = [name for name in results if len(name) > 3 or name == named or not case.sensory_uv]
    null = [name for name in null if not (case.context_uv and "21" in name)]
    found = {
        "any false contrast": any(results[name].found for name in null),
        "interval covers": wave.interval_uv[0] <= 1e6 * true[wave.peak] <= wave.interval_uv[1],
        "bound holds": wave.bound_uv >= 1e6 * np.abs(true).max(),
    }
    if case.context_uv:
        found["21-11 found"] = results["21-11"].found
    if case.fast:
        found["overlap removed"] = results[named].overlap_removed
    return found | {"evoked response": response.found}


def seconds_a_look(n_channels: int, n_stimuli: int) -> float:
    epochs = np.random.default_rng(0).normal(size=(n_stimuli, n_channels, 108)).astype(np.float32)
    store, epocher = stored(from_arrays(epochs, built_in("ternary").sample(n_stimuli)), Settings())
    look = Schedule(n_stimuli).ending_at(n_stimuli)[-1]
    head, analysis = VerdictAnalysis(store, epocher), ContrastAnalysis(store, epocher)
    evidence = head.gather(look.stimuli)
    assert evidence
    head.judge(look, evidence)
    start = time.process_time()
    analysis.look(look, evidence)
    analysis.contrasts()
    return time.process_time() - start


@click.command()
@click.argument("recordings", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--runs", default=100)
@click.option("--case", "cases", multiple=True, type=click.Choice([*CASES, "speed"]))
@click.option("--seed", default=1000)
@click.option("--tiny", is_flag=True)
def main(recordings: tuple[Path, ...], runs: int, cases: tuple[str, ...], seed: int, tiny: bool) -> None:
    mne.set_log_level("error")
    rng, runs = np.random.default_rng(seed), 1 if tiny else runs
    noises = [noise_of(path) for path in recordings] or [
        rng.normal(0, 1e-5, (8, SFREQ * (60 if tiny else 180)))
    ]
    for name in cases or (*CASES, "speed"):
        if name == "speed":
            for size in ((4, 100),) if tiny else ((64, 800), (256, 800)):
                print(
                    f"{size[0]} channels, {size[1]} stimuli: {seconds_a_look(*size):.2f} CPU seconds a look"
                )
            continue
        rows = [outcomes(CASES[name], noises[n % len(noises)], rng) for n in range(runs)]
        for key in rows[0]:
            count = sum(bool(row[key]) for row in rows)
            low, high = binomtest(count, runs).proportion_ci()
            print(f"{name}: {key} in {count} of {runs} ({low:.1%} to {high:.1%})", flush=True)


if __name__ == "__main__":
    main()
