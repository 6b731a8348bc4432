import numpy as np
import pytest

from eegprint import victor_purpura
from eegprint.analysis.spikes import decoding as neighbours


def credit(matrix, labels, trial, others):
    others = [other for other in others if other != trial]
    least = min(matrix[trial, others])
    return np.mean(
        [labels[other] == labels[trial] for other in others if matrix[trial, other] <= least + 1e-9]
    )


def nested(distances, labels):
    everyone, credits = range(len(labels)), []
    for held in everyone:
        rest = [trial for trial in everyone if trial != held]
        inner = [sum(credit(matrix, labels, trial, rest) for trial in rest) for matrix in distances]
        best = [matrix for matrix, score in zip(distances, inner, strict=True) if score > max(inner) - 1e-9]
        credits.append(np.mean([credit(matrix, labels, held, everyone) for matrix in best]))
    return np.mean(credits)


@pytest.mark.parametrize("seed", range(8))
def test_matches_plain_loops_where_ties_abound(seed):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.arange(4 + seed) % 3)
    distances = victor_purpura([rng.integers(6, size=rng.integers(4)) for _ in labels], [np.inf, 1, 0.3, 0])
    everyone = range(len(labels))
    ballots = neighbours.shared_ballots(distances)
    expected = [np.mean([credit(matrix, labels, n, everyone) for n in everyone]) for matrix in distances]
    np.testing.assert_allclose(neighbours.accuracies(ballots, labels[None])[0], expected)

    ballot = np.einsum("qj,qji->ji", neighbours.nested_choice(distances, labels), ballots)
    confusion = neighbours.confusion(ballot, labels)
    assert np.trace(confusion) / len(labels) == pytest.approx(nested(distances, labels))
    np.testing.assert_allclose(confusion.sum(axis=1), np.bincount(labels))
