import numpy as np
import pytest
from scipy import stats

from eegprint.analysis import components
from eegprint.analysis.spikes import synchrony


def mixed(seed, n_sources, n_samples=600):
    rng = np.random.default_rng(seed)
    noise = rng.normal(size=(8, n_samples)) * rng.uniform(0.5, 1.5, (8, 1))
    return 2 * rng.normal(size=(8, n_sources)) @ rng.normal(size=(n_sources, n_samples)) + noise + 5


def test_components_are_the_singular_vectors():
    data = mixed(0, 3)
    found = components.principal_components(data)
    vectors, values, _ = np.linalg.svd(data - data.mean(axis=1, keepdims=True), full_matrices=False)
    assert np.abs(found.patterns @ vectors) == pytest.approx(np.eye(8), abs=1e-9)
    assert found.variances == pytest.approx(values**2 / 599)
    assert (found.patterns.max(axis=1) >= -found.patterns.min(axis=1)).all()


def test_split_half_matches_a_plain_reconstruction():
    data = mixed(1, 2, 601)
    split, mean = components.split_half(data), data[:, :300].mean(axis=1, keepdims=True)
    vectors, late = np.linalg.svd(data[:, :300] - mean)[0], data[:, 300:] - mean
    errors = [late - vectors[:, :n] @ vectors[:, :n].T @ late for n in range(9)]
    assert split.error == pytest.approx([(error**2).sum() / (late**2).sum() for error in errors], abs=1e-9)
    assert split.infinity_norm == pytest.approx([np.linalg.norm(error, np.inf) for error in errors], abs=1e-9)


def p_values(data, seed):
    early, late = components.halves(data)
    patterns = components.principal_components(early).patterns
    return components.shared_p_values(patterns, late, np.random.default_rng(seed))


def test_planted_sources_are_counted_and_slow_noise_is_not():
    assert [components.count_shared(p_values(mixed(n, n), 0)) for n in (1, 2)] == [1, 2]
    drifts = (np.random.default_rng(seed).normal(size=(4, 430)).cumsum(axis=1) for seed in range(60))
    first = [p_values(drift[:, 30:] - drift[:, :-30], seed)[0] for seed, drift in enumerate(drifts)]
    assert stats.kstest(first, "uniform").pvalue > 0.01


def test_coincidences_match_a_plain_count():
    rng = np.random.default_rng(0)
    common = rng.uniform(0, 5, 200)
    trains = [np.sort([*rng.uniform(0, 5, 300), *common[:n] + rng.normal(0, 3e-4, n)]) for n in (200, 150, 0)]
    lags = np.abs(trains[0][:, None] - trains[1]) * 1000
    excess = (lags <= 1).sum() - ((lags >= 2) & (lags <= 4)).sum() / 2
    expected = np.array([[0, excess / 500, 0], [excess / 450, 0, 0], [0, 0, 0]])
    assert synchrony.coincident_shares(trains) == pytest.approx(expected)


@pytest.mark.parametrize("clock", [4e-5, 1e-3])
def test_shared_bursts_are_not_suspicious(clock):
    rng = np.random.default_rng(0)
    bursts = [np.repeat(np.arange(40.0), 25) + rng.normal(0, 0.02, 1000) for _ in range(4)]
    assert not synchrony.coincident_shares(
        [np.sort((train / clock).round() * clock) for train in bursts]
    ).any()


def test_coarse_times_cannot_be_judged():
    rng = np.random.default_rng(0)
    assert synchrony.coincident_shares([np.sort(rng.integers(0, 500, 300)) * 0.03 for _ in range(3)]) is None


def test_an_average_reference_does_not_pass_for_a_shared_pattern():
    rng, found = np.random.default_rng(0), []
    for _ in range(10):
        data = rng.uniform(0.8, 1.2, (6, 1)) * rng.standard_normal((6, 4000))
        early, late = components.halves(data - data.mean(axis=0))
        found.append(
            components.shared_p_values(components.principal_components(early).patterns, late, rng)[0] <= 0.05
        )
    assert sum(found) <= 2
