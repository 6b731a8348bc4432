"""The public recordings that the statistical benchmarks use as noise. See docs/public-data.md."""

import os
from functools import cache
from pathlib import Path

import mne
import numpy as np
from scipy import signal
from scipy.io import loadmat
from scipy.stats import binomtest

DATA = Path(os.environ.get("EEGPRINT_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
FIRST_SEED = 100_000
"""The method was developed on seeds below 1,000."""
TIMES = np.arange(113) / 250 - 0.048
REST_RATE = 160


@cache
def neuromat(person: int) -> tuple[np.ndarray, np.ndarray]:
    """The 793 epochs, in µV, and the stimuli of one of three people."""
    names = [("V02", "V09", "V19")[person % 3] + part for part in ("_response", "_stimuli")]
    epochs, symbols = (loadmat(DATA / "neuromat" / f"{name}.mat")[name] for name in names)
    return epochs.T, symbols[0]


@cache
def continuous() -> np.ndarray:
    """EEGLAB's sample recording: 238 s of 32 channels, at 128 Hz."""
    return mne.io.read_raw_eeglab(DATA / "eeglab" / "eeglab_data.set", verbose="error").get_data()


def bump(peak: float, width: float) -> np.ndarray:
    return np.exp(-0.5 * ((TIMES - peak) / width) ** 2)


@cache
def resting(n_channels: int) -> list[np.ndarray]:
    """People at rest, in volts at `REST_RATE`: six on 19 channels, or one on 64 with artefacts left in."""
    recordings = []
    for path in sorted((DATA / "rest").glob("S003*.edf" if n_channels > 19 else "Subject*.edf")):
        raw = mne.io.read_raw_edf(path, preload=True, verbose="error")
        raw.crop(tmax=raw.times[-1] - 2.6).resample(REST_RATE, verbose="error")
        recordings.append(raw.get_data()[: 64 if n_channels > 19 else 19])
    return recordings


@cache
def midline(person: int) -> np.ndarray:
    """Three minutes of one of six people, on four channels at 250 Hz, in µV."""
    raw = mne.io.read_raw_edf(sorted((DATA / "rest").glob("Subject*.edf"))[person])
    volts = raw.get_data([f"EEG {name}" for name in ("Fz", "Cz", "Pz", "O1")])[:, : -3 * 500]
    return signal.resample_poly(volts * 1e6, 1, 2, axis=1)


@cache
def random_intervals() -> np.ndarray:
    """Those of a real P300 experiment: 0.16 to 1.2 s, most of them short."""
    flashes = np.load(DATA / "p300" / "bi2012_subject_01.npz")["stim"] > 0
    intervals = np.diff(np.flatnonzero(np.diff(flashes.astype(int), prepend=0) > 0)) / 128
    return intervals[intervals < 2]


def rest_noise(
    rng: np.random.Generator, n_channels: int, seconds: float, made_up: bool = False
) -> np.ndarray:
    """Recordings end to end, each from a random start and forwards or backwards, on random channels."""
    n_samples = round(seconds * REST_RATE)
    if made_up:
        return 1e-5 * rng.normal(size=(n_channels, n_samples))
    recordings = resting(n_channels)
    parts = [recordings[n][:, :: rng.choice([-1, 1])] for n in rng.permutation(len(recordings))]
    joined = np.hstack([part[:, rng.integers(2 * REST_RATE) :] for part in parts])
    if joined.shape[1] < n_samples:
        raise ValueError(f"The recordings last under {seconds:.0f} s.")
    return joined[np.sort(rng.permutation(len(joined))[:n_channels]), :n_samples]


def scalp_pattern(rng: np.random.Generator, noise: np.ndarray) -> np.ndarray:
    """The pattern of the noise around a random electrode, with a peak of 1. It is hard to tell from noise."""
    if len(noise) == 1:
        return np.ones(1)
    pattern = np.cov(np.diff(noise[:, :4000] - noise[:, :4000].mean(axis=0)))[rng.integers(len(noise))]
    return pattern / np.abs(pattern).max()


def wave(times: np.ndarray, peak: float, width: float) -> np.ndarray:
    return np.exp(-0.5 * ((times - peak) / width) ** 2)


def share_text(hits: int, runs: int) -> str:
    low, high = binomtest(hits, runs).proportion_ci()
    return f"{hits:>4}/{runs:<4} {hits / runs:6.1%} ({low:.1%} to {high:.1%})"
