"""The smallest evoked effect in real EEG noise that is found 80% of the time, against calibrated bridges.

The baseline is the mean distance on 300 Brownian bridges, tested once at the end against 400 shuffles at 5%.
For history it takes only the pairs of strings that end alike. The default pays for all its looks.

python benchmarks/sensitivity.py [--runs 100]
"""

import argparse

import numpy as np
from real_eeg import FIRST_SEED, bump, neuromat

import eegprint
from eegprint.analysis.clustering.published import brownian_bridges
from eegprint.analysis.distance.projective import ks_statistics
from eegprint.core.tree import built_in
from eegprint.offline.study.parallel import Workers

TREE = built_in("ternary")
BRIDGES = brownian_bridges(300, 113, 0)
EFFECTS = {"on context 21": "history", "on every context": "history", "on the strong beat": "any"}


def person(n: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The real epochs and stimuli, the strings, and each epoch's string."""
    epochs, symbols = neuromat(n)
    text = "".join(map(str, symbols))
    strings, groups = np.unique([text[n - 3 : n] for n in range(3, len(text) + 1)], return_inverse=True)
    return epochs, symbols, strings, groups


def bridge_statistic(n: int, epochs: np.ndarray, question: str) -> float:
    _, _, strings, groups = person(n)
    last = np.array([string[-1] for string in strings])
    pairs = np.triu((last[:, None] == last) | (question == "any"), 1)
    return float(ks_statistics(BRIDGES @ epochs[2:].T, groups).mean(axis=0)[pairs].mean())


def bridge_threshold(n: int, question: str) -> float:
    rng = np.random.default_rng(n)
    return float(
        np.quantile([bridge_statistic(n, rng.permutation(person(n)[0]), question) for _ in range(400)], 0.95)
    )


def thresholds(job: tuple[str, int, float]) -> tuple[float, float]:
    """For one draw of noise and waves, the amplitude in µV from which each method finds the effect."""
    effect, seed, threshold = job
    rng, n, question = np.random.default_rng(seed), seed % 3, EFFECTS[effect]
    real, symbols, strings, groups = person(n)
    noise = rng.permutation(real)
    carriers = {"on context 21": ["21"], "on the strong beat": ["2"]}.get(effect, TREE.contexts)
    waves = np.zeros_like(noise)
    for context in carriers:
        wave = rng.choice([-1, 1]) * bump(rng.uniform(0.08, 0.32), rng.uniform(0.02, 0.05))
        waves[2:][np.char.endswith(strings, context)[groups]] = wave

    def by_default(amplitude: float) -> bool:
        verdict = eegprint.analyze(noise + amplitude * waves, symbols).channels["EEG"].verdict
        return verdict == "history" or (question == "any" and verdict == "last-stimulus")

    def by_bridges(amplitude: float) -> bool:
        return bridge_statistic(n, noise + amplitude * waves, question) > threshold

    found = []
    for finds in (by_default, by_bridges):
        low, high = 0.5, 64.0
        for _ in range(7):
            middle = np.sqrt(low * high)
            low, high = (low, middle) if finds(middle) else (middle, high)
        found.append(float(np.sqrt(low * high)))
    return found[0], found[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    runs = parser.parse_args().runs
    for effect in EFFECTS:
        limits = [bridge_threshold(n, EFFECTS[effect]) for n in range(3)]
        jobs = [(effect, seed, limits[seed % 3]) for seed in range(FIRST_SEED, FIRST_SEED + runs)]
        found = np.array([pair for _, pair in sorted(Workers().map(thresholds, jobs, effect))])
        default, bridges = np.quantile(found, 0.8, axis=0)
        resampled = np.quantile(
            found[np.random.default_rng(0).integers(runs, size=(2000, runs))], 0.8, axis=1
        )
        low, high = np.quantile(resampled[:, 0] / resampled[:, 1], [0.025, 0.975])
        print(
            f"A bump {effect:<20} default {default:.1f} µV, bridges {bridges:.1f} µV, "
            f"ratio {default / bridges:.2f} ({low:.2f} to {high:.2f})",
            flush=True,
        )


if __name__ == "__main__":
    main()
