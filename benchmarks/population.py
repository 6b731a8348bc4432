"""How often a wave that people share is found, beside MNE's cluster test, and how often one is invented.

python benchmarks/population.py RESTING_EEG... [--studies 100] [--tiny]

Each person's noise is a difference of two means of real beats, from one of the recordings, which must share
their channels. Without recordings it is simulated. Both tests get the same waves.
"""

from collections import Counter
from pathlib import Path

import click
import mne
import numpy as np
from scipy.stats import binomtest

from eegprint.analysis.waves.describe import from_onset
from eegprint.analysis.waves.population import People, effect
from eegprint.core.channels import PUBLISHED_ELECTRODES, montage, positions

SFREQ, N_TIMES = 125, 54
TIMES = np.arange(N_TIMES) / SFREQ
SIDES = (213, 170)
"""Those of 21-11 in 800 stimuli of the ternary chain."""


def beats_of(path: Path) -> tuple[list[str], np.ndarray]:
    raw = mne.io.read_raw(path, preload=True)
    raw.pick(list(positions(raw.ch_names))).crop(0, raw.times[-1] - 3)
    data = raw.filter(None, 30).resample(SFREQ).set_eeg_reference().get_data()
    beats = data[:, : data.shape[1] // N_TIMES * N_TIMES].reshape(len(data), -1, N_TIMES)
    return raw.ch_names, from_onset(beats.transpose(1, 0, 2), TIMES)


def noise(sources: list[np.ndarray], n: int, rng: np.random.Generator) -> np.ndarray:
    waves = []
    for source in rng.integers(len(sources), size=n):
        beats = sources[source][rng.permutation(len(sources[source]))]
        waves.append(beats[: SIDES[0]].mean(axis=0) - beats[SIDES[0] : sum(SIDES)].mean(axis=0))
    return np.array(waves)


def shapes(places: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
    """A wave whose place, time and width differ between studies, and whose latency differs between people."""
    spread, centre = rng.uniform(0.25, 0.6), places[rng.integers(len(places))]
    scalp = np.exp(-0.5 * np.sum((places - centre) ** 2, axis=1) / spread**2)
    scalp = (scalp - scalp.mean()) / (1 - scalp.mean())
    peaks = rng.uniform(0.1, 0.35) + rng.normal(0, 0.01, (n, 1, 1))
    return scalp[:, None] * np.exp(-0.5 * ((TIMES - peaks) / rng.uniform(0.02, 0.06)) ** 2)


def ours(waves: np.ndarray, *design: np.ndarray) -> tuple[bool, bool]:
    """Whether an effect is found, and whether the band holds zero everywhere."""
    found = effect(People(waves, np.ones(waves.shape[:2], bool), TIMES, np.ones(len(waves))), 0, *design)
    assert found
    return found[1] <= 0.05, bool(np.all(np.abs(found[0].values) <= found[0].band()))


def rate(count: int, total: int) -> str:
    low, high = binomtest(count, total).proportion_ci()
    return f"{count} of {total}, {count / total:.1%} ({low:.1%} to {high:.1%})"


@click.command()
@click.argument("recordings", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option(
    "--studies", default=100, help="For each size of wave. The false alarms get four times as many."
)
@click.option("--seed", default=1000)
@click.option("--tiny", is_flag=True)
def main(recordings: tuple[Path, ...], studies: int, seed: int, tiny: bool) -> None:
    mne.set_log_level("error")
    rng, studies = np.random.default_rng(seed), 1 if tiny else studies
    names, sources = list(PUBLISHED_ELECTRODES), [rng.normal(0, 2e-6, (400, 18, N_TIMES)).cumsum(axis=2)]
    if recordings:
        loaded = [beats_of(path) for path in recordings]
        names, sources = loaded[0][0], [beats for _, beats in loaded]
    places = np.array(list(positions(names).values()))
    info = mne.create_info(names, SFREQ, "eeg").set_montage(montage(names))
    adjacency = mne.channels.find_ch_adjacency(info, "eeg")[0]

    for size in (1.5, 0.75):
        found: Counter[str] = Counter()
        for n in rng.integers(14, 21, studies):
            waves = noise(sources, n, rng) + 1e-6 * size * rng.normal(1, 0.5, (n, 1, 1)) * shapes(
                places, n, rng
            )
            p_values = mne.stats.spatio_temporal_cluster_1samp_test(
                waves.transpose(0, 2, 1), n_permutations=200, adjacency=adjacency, seed=0
            )[2]
            found.update(ours=int(ours(waves)[0]), mne=int(np.any(p_values <= 0.05)))
        print(f"{size} µV shared: eegprint {rate(found['ours'], studies)}; MNE {rate(found['mne'], studies)}")

    alarms: dict[str, list[tuple[bool, bool]]] = {}
    for n in rng.integers(14, 21, 4 * studies):
        own, shape, ones = noise(sources, n, rng), 1.5e-6 * shapes(places, n, rng), np.ones((n, 1))
        in_group = (np.arange(n) < n // 3).astype(float)
        age = in_group + rng.normal(size=n)
        cases = {
            "each sign random": ours(own + rng.choice((-1, 1), (n, 1, 1)) * shape),
            "unequal groups alike": ours(own + shape, in_group, ones),
            "groups that differ in age alone": ours(
                own + age[:, None, None] * shape, in_group, np.c_[ones, age]
            ),
        }
        for case, outcome in cases.items():
            alarms.setdefault(case, []).append(outcome)
    for case, outcomes in alarms.items():
        false, covered = np.sum(outcomes, axis=0).tolist()
        print(f"{case}: false in {rate(false, len(outcomes))}; covered in {rate(covered, len(outcomes))}")


if __name__ == "__main__":
    main()
