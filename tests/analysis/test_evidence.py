from itertools import islice

import numpy as np
import pytest
from scipy import special, stats

from eegprint.analysis.clustering import clusters
from eegprint.analysis.clustering.embedding import Discriminants
from eegprint.analysis.distance.projective import ks_statistics
from eegprint.analysis.evidence import features
from eegprint.analysis.evidence import tester as contrasts
from eegprint.analysis.evidence.looks import planned_looks


def test_looks_share_one_error_rate():
    sizes, shares = zip(*islice(planned_looks(), 500), strict=True)
    assert list(sizes) == sorted(set(sizes))
    assert 0.999 < sum(shares) <= 1


def test_normal_scores_are_those_of_the_ranks():
    values = np.random.default_rng(0).normal(size=(40, 3))
    values[:, 2] = values[:, 2].round()
    scores = features.normal_scores(values)
    assert np.allclose(scores[:, :2], special.ndtri((stats.rankdata(values[:, :2], axis=0) - 0.5) / 40))
    assert len(np.unique(scores[:, 2])) == len(np.unique(values[:, 2]))


def test_contrasts_have_the_moments_and_tail_of_real_permutations():
    rng = np.random.default_rng(1)
    strata, groups = np.arange(240) // 24, (rng.random(240) < 0.15).astype(int)
    beats = rng.standard_t(3, (240, 40)).cumsum(axis=1) * (1 + strata[:, None])
    tester = contrasts.Tester(
        features.scores(features.centred(features.cosines(beats), strata), 40, 100), strata
    )
    tester._memory[:] = 0  # permutations have none
    shuffles = (rng.permuted(groups.reshape(10, 24), axis=1).ravel() for _ in range(1500))
    found = [tester.within(np.arange(240), shuffled, strata) for shuffled in shuffles]
    assert np.mean([one.z**2 for one in found], axis=0) == pytest.approx(1, abs=0.16)
    assert 0.001 < np.mean([tester.p_value([one]) < 0.02 for one in found]) < 0.025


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
