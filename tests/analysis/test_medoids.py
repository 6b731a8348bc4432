import itertools

import numpy as np
import pytest

from eegprint import InputError
from eegprint.analysis.clustering import medoids
from eegprint.analysis.clustering.medoids import best_medoids, by_first_member, iterate_medoids


def random_distances(rng, size, shift=0.0):
    upper = np.triu(rng.random((size, size)) + shift, 1)
    return upper + upper.T


def cost(distances, labels):
    clusters = [labels == label for label in set(labels)]
    return sum(distances[np.ix_(members, members)].sum(axis=1).min() for members in clusters)


def least_cost(distances, k):
    return min(
        sum(distances[n, list(chosen)].min() for n in range(len(distances)) if n not in chosen)
        for chosen in itertools.combinations(range(len(distances)), k)
    )


@pytest.mark.parametrize("shift", [0, -0.5, -3])
def test_the_best_of_all_medoids(shift):
    rng = np.random.default_rng(0)
    for size in (1, 2, 5, 9):
        distances = random_distances(rng, size, shift)
        for k in range(1, size + 1):
            labels = best_medoids(distances, k)
            assert list(dict.fromkeys(labels)) == list(range(k))
            assert cost(distances, labels) == pytest.approx(least_cost(distances, k))


def test_the_search_by_swaps_nearly_always_finds_the_best(monkeypatch):
    rng = np.random.default_rng(1)
    cases = [(random_distances(rng, 18, -0.3), k) for k in (2, 4, 7, 12) * 10]
    best = [cost(distances, best_medoids(distances, k)) for distances, k in cases]
    monkeypatch.setattr(medoids, "_EXHAUSTIVE_UP_TO", 0)
    found = [cost(distances, best_medoids(distances, k)) for distances, k in cases]
    assert np.isclose(found, best).sum() >= 38


def test_planted_clusters_among_the_most_strings():
    rng = np.random.default_rng(2)
    truth = by_first_member(rng.permutation(128) % 20)
    assert np.array_equal(best_medoids(random_distances(rng, 128) + 9 * (truth[:, None] != truth), 20), truth)


@pytest.mark.parametrize("size", [5, 40])
def test_equal_distances_still_give_k_clusters(size):
    for distances in (np.zeros((size, size)), np.eye(size) - 1):
        assert best_medoids(distances, size // 2).max() == size // 2 - 1
        assert iterate_medoids(distances, size // 2, 0).max() == size // 2 - 1


def test_the_papers_iteration_ends_at_a_fixed_point_that_may_not_be_best():
    distances = random_distances(np.random.default_rng(3), 30)
    costs = set()
    for seed in range(10):
        labels = iterate_medoids(distances, 3, seed)
        clusters = [np.flatnonzero(labels == label) for label in range(3)]
        centres = [each[distances[np.ix_(each, each)].sum(axis=1).argmin()] for each in clusters]
        assert np.array_equal(distances[centres].argmin(axis=0), labels)
        costs.add(cost(distances, labels))
    assert max(costs) > min(costs) >= cost(distances, best_medoids(distances, 3)) - 1e-12


@pytest.mark.parametrize(("distances", "k"), [(np.zeros((3, 3)), 4), (np.zeros((3, 3)), 0), ([[np.nan]], 1)])
def test_refusals(distances, k):
    with pytest.raises(InputError):
        best_medoids(distances, k)
