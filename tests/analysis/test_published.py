import itertools

import numpy as np
import pytest

from eegprint.analysis.clustering.published import brownian_bridges, clusters_by_law, pruned_tree
from eegprint.core.tree import built_in


def responses(chain, law_of, seed=0):
    """Independent projections, for which the published tests do hold their level, and their strings."""
    rng = np.random.default_rng(seed)
    text = "".join(map(str, built_in(chain).sample(900, rng)))
    strings = [text[n : n + 3] for n in range(898)]
    laws = np.unique([law_of(string) for string in strings], return_inverse=True)[1]
    return rng.normal(size=(400, laws.max() + 1))[:, laws] + rng.normal(size=(400, 898)), strings


def test_bridges_are_pinned_and_have_the_right_covariance():
    bridges, times = brownian_bridges(20_000, 11, 0), np.linspace(0, 1, 11)
    assert not bridges[:, [0, -1]].any()
    expected = np.minimum.outer(times, times) - np.outer(times, times)
    np.testing.assert_allclose(np.cov(bridges.T), expected, atol=0.01)
    assert np.array_equal(bridges, brownian_bridges(20_000, 11, 0))


@pytest.mark.parametrize("chain", ["ternary", "quaternary"])
def test_both_procedures_retrieve_the_contexts(chain):
    tree = built_in(chain)
    projections, strings = responses(chain, tree.context_of)
    assert set(pruned_tree(projections, strings)) == set(tree.contexts)
    labels = dict(zip(sorted(set(strings)), clusters_by_law(projections, strings), strict=True))
    for a, b in itertools.combinations(labels, 2):
        assert (labels[a] == labels[b]) == (tree.context_of(a) == tree.context_of(b))


def test_simpler_responses_give_smaller_trees():
    assert pruned_tree(*responses("ternary", lambda string: string[-1])) == ("0", "1", "2")
    assert pruned_tree(*responses("ternary", lambda string: "")) == ()


def test_a_child_with_one_epoch_is_ignored():
    strings = ["00"] * 30 + ["10"] + ["11"] * 30
    projections = np.tile([*range(30), -99, *range(50, 80)], (20, 1))
    assert pruned_tree(projections, strings) == ("0", "1")


def test_one_string_or_none():
    for strings in ([], ["21"] * 5):
        assert pruned_tree(np.ones((3, len(strings))), strings) == ()
        assert list(clusters_by_law(np.ones((3, len(strings))), strings)) == [0] * len(set(strings))
