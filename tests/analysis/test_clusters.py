import numpy as np
import pytest
from scipy import stats

from eegprint.analysis.clustering import clusters
from eegprint.analysis.clustering.embedding import Discriminants
from eegprint.analysis.clustering.mixture import Mixture
from eegprint.analysis.distance.statistics import ks_statistics


def test_a_mixture_gathers_a_pattern_and_does_not_separate_noise():
    rng, groups = np.random.default_rng(4), np.repeat(np.arange(3), 50)
    noise, valid = rng.normal(size=(30, 150, 4)), np.ones((30, 150), bool)
    effect = 0.3 * rng.normal(size=(30, 1, 1)) * groups[:, None]

    def separation(values):
        return stats.f_oneway(*values.reshape(3, 50, -1)).statistic.mean()

    assert separation(Mixture(noise, valid, groups).fitted) < 3
    assert separation(Mixture(noise + effect, valid, groups).fitted) > 80


def test_the_null_mean_of_ks_holds_for_rare_strings():
    counts = np.array([3, 9, 9, 40, 41, 170])
    projections = np.random.default_rng(2).normal(size=(3000, counts.sum()))
    simulated = ks_statistics(projections, np.repeat(np.arange(6), counts)).mean(axis=0)
    assert simulated == pytest.approx(clusters.null_mean(counts), abs=0.03)


def test_learned_directions_do_not_separate_noise():
    rng = np.random.default_rng(3)
    groups = np.repeat(np.arange(6), 20)
    learned, naive = [], []
    for _ in range(20):
        values = rng.normal(size=(120, 80))
        fit = Discriminants(values, groups, spectrum=True)
        learned.append(stats.f_oneway(*fit.fitted.reshape(6, 20, -1)).statistic.mean())
        naive.append(stats.f_oneway(*fit(values).reshape(6, 20, -1)).statistic.mean())
    assert np.mean(learned) < 2 < 6 < np.mean(naive)


@pytest.mark.parametrize("seed", range(5))
def test_agreement_is_the_adjusted_rand_index(seed):
    from sklearn.metrics import adjusted_rand_score

    first, second = np.random.default_rng(seed).integers(4, size=(2, 12))
    assert clusters.agreement(first, second) == pytest.approx(adjusted_rand_score(first, second))
