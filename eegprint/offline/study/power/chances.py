"""From simulated participants to the chance of a finding, for one of them and for groups."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from eegprint.analysis import group
from eegprint.analysis.waves import population
from eegprint.core.settings import ALPHA
from eegprint.core.waves import Wave

POOLS = GROUPS = 100
"""Chosen: how often the simulated participants are resampled, and how many groups each pool gives."""
WAVE_GROUPS = 20
"""Chosen: each costs a permutation test."""


class Chance(NamedTuple):
    """With its 95% interval."""

    power: float
    low: float
    high: float


def share(found: int, tried: int) -> Chance:
    test = stats.binomtest(found, tried)
    return Chance(test.statistic, *test.proportion_ci(method="wilson"))


def combined(response: np.ndarray, tested: np.ndarray, size: int, n_tests: int, seed: int) -> Chance:
    """Of a group that combines p-values. The interval resamples the participants before drawing groups."""
    n, rng = len(response), np.random.default_rng([seed, size])
    as_simulated, resampled = np.tile(np.arange(n), (POOLS // 4, 1)), rng.integers(n, size=(POOLS, n))
    pools = np.vstack([as_simulated, resampled])
    picks = rng.integers(n, size=(len(pools), GROUPS * size))
    drawn = np.take_along_axis(pools, picks, axis=1).reshape(-1, GROUPS, size)
    found = (group.group_p(response[drawn], tested[drawn], n_tests)[1] <= ALPHA).mean(axis=1)
    estimate, (low, high) = found[:-POOLS].mean(), np.quantile(found[-POOLS:], (0.025, 0.975))
    return Chance(estimate, low, high)


def of_waves(
    waves: Sequence[Wave | None], noises: Sequence[Wave | None], size: int, level: float, seed: int
) -> Chance:
    """Of a group that tests its mean wave. `noises` are the same people's waves with no response at all.

    Groups from one pool would share its mean noise, and find it. So each member's noise gets a random sign.
    """
    pairs = [(wave, noise) for wave, noise in zip(waves, noises, strict=True) if wave and noise]
    if size * len(pairs) < population.FEWEST_PEOPLE * len(waves):
        return share(0, WAVE_GROUPS)
    names = list(dict.fromkeys(name for wave, _ in pairs for name in wave.names))
    times = min((one.times for pair in pairs for one in pair), key=len)
    values = np.array([[_placed(one, names, len(times)) for one in pair] for pair in pairs])
    effects, noise = values[:, 0] - values[:, 1], values[:, 1]
    rng, found = np.random.default_rng([seed, size]), 0
    usable = round(size * len(pairs) / len(waves))
    for _ in range(WAVE_GROUPS):
        members = rng.permutation(len(pairs))[:usable]
        drawn = effects[members] + rng.choice((-1, 1), (usable, 1, 1)) * noise[members]
        people = population.People(
            np.nan_to_num(drawn), np.isfinite(drawn).all(axis=2), times, np.ones(usable)
        )
        tested = population.effect(people, seed)
        found += tested is not None and tested[1] <= level
    return share(found, WAVE_GROUPS)


def _placed(wave: Wave, names: list[str], n_times: int) -> np.ndarray:
    values = np.full((len(names), n_times), np.nan)
    values[[names.index(name) for name in wave.names]] = wave.values[:, :n_times]
    return values
