import itertools
from collections import Counter, defaultdict

import numpy as np
import pytest

from eegprint.analysis.order.bootstrap import JoinedBlocks, blocks_between
from eegprint.analysis.order.champions import Champions
from eegprint.analysis.order.smc import height, search_depth, smc
from eegprint.core.tree import built_in

# The champions of two corpora of Portuguese rhythm (Galves et al. 2012): log-likelihoods and contexts.
PORTUGUESE = [
    (-128192.662, -139013.855, ""),
    (-81520.255, -87444.293, "00 10 20 30 1 2 3 4"),
    (-77376.354, -83361.171, "000 100 200 300 10 20 30 1 2 3 4"),
    (-77235.130, -83204.150, "000 100 200 300 10 20 30 001 201 21 2 3 4"),
    (-77187.462, -83157.191, "000 100 200 300 010 210 20 30 001 201 21 2 3 4"),
    (-77152.763, -83142.143, "000 100 200 300 0010 2010 210 20 30 001 201 21 2 3 4"),
    (-77129.511, -83129.594, "0000 2000 100 200 300 0010 2010 210 20 30 001 201 21 2 3 4"),
]


def texts(contexts):
    return {"".join(map(str, context)) for context in contexts}


def random_chain(rng, n_symbols, order, length):
    bounds = rng.dirichlet(np.ones(n_symbols), (n_symbols,) * order).cumsum(axis=-1)
    symbols = [0] * order
    for draw in rng.random(length):
        symbols.append(int(bounds[tuple(symbols[len(symbols) - order :])].searchsorted(draw)))
    return symbols


def best_tree(runs, depth, penalty):
    """The contexts that maximise the penalised likelihood, by the plain recursion."""
    following = defaultdict(list)
    for run in runs:
        for n in range(depth, len(run)):
            for length in range(depth + 1):
                following[tuple(run[n - length : n])].append(run[n])

    def best(context):
        counts = np.array(list(Counter(following[context]).values()))
        alone = (counts * np.log(counts / counts.sum())).sum() - penalty
        children = [best(child) for child in following if child and child[1:] == context]
        split = sum(score for score, _ in children)
        if children and split > alone + 1e-9:
            return split, set().union(*(leaves for _, leaves in children))
        return alone, {context}

    return frozenset(best(())[1] - {()})


@pytest.mark.parametrize("seed", range(6))
def test_champions_are_the_trees_that_some_penalty_selects(seed):
    rng = np.random.default_rng(seed)
    runs = [random_chain(rng, 2 + seed % 3, 2, length) for length in (70, 0, 50)]
    champions = Champions(runs, 3)
    slopes = [sum(n.gain for n in step) / sum(len(n.children) - 1 for n in step) for step in champions.steps]
    penalties = np.convolve([slopes[0] + 1, *slopes, 0], [0.5, 0.5], "valid")
    trees = [frozenset(champions.contexts(n)) for n in range(len(penalties))]
    assert trees == [best_tree(runs, 3, penalty) for penalty in penalties]
    assert {best_tree(runs, 3, penalty) for penalty in rng.exponential(size=10)} <= set(trees)


@pytest.mark.parametrize(("column", "name"), [(0, "folha"), (1, "publico")])
def test_the_champions_of_portuguese_rhythm(data, column, name):
    text = "".join((data / "sequences" / f"{name}.txt").read_text(encoding="utf-8").split())
    champions = Champions([list(map(int, part)) for part in text.split(">")], 4)
    found = {
        frozenset(texts(champions.contexts(n))): sum(leaf.likelihood for leaf in champions.leaves(n))
        for n in range(len(champions.steps) + 1)
    }
    for row in PORTUGUESE:
        assert found[frozenset(row[2].split())] == pytest.approx(row[column], abs=1e-3)


@pytest.mark.parametrize("chain", ["ternary", "quaternary"])
def test_contexts_have_order_one_and_symbols_have_the_trees_height(chain):
    tree = built_in(chain)
    number = {string: tree.contexts.index(tree.context_of(string)) for string in tree.strings(3)}
    upward, downward, exact = Counter(), Counter(), 0
    for seed in range(30):
        symbols = tree.sample(900, seed)
        text = "".join(map(str, symbols))
        contexts = [number[text[n : n + 3]] for n in range(898)]
        upward.update(height(smc([contexts[:length]], seed)) for length in (300, 600, 900))
        downward[height(smc([contexts], seed, downward=True))] += 1
        exact += height(smc([symbols], seed)) == tree.height
    assert upward[1] >= 89
    assert downward[1] >= 28
    assert exact >= 29


@pytest.mark.parametrize("order", range(4))
def test_random_chains_of_known_order(order):
    rng = np.random.default_rng(order)
    found = [height(smc([random_chain(rng, 2 + n % 3, order, 4000)], n)) for n in range(12)]
    assert found.count(order) >= 11


def test_no_context_spans_two_runs():
    rng = np.random.default_rng(0)
    symbols = rng.integers(3, size=(400, 2))
    symbols[1:, 0] = symbols[:-1, 1]
    assert smc([symbols.ravel()], 0) != ()
    symbols[:, 1] = rng.integers(3, size=400)
    symbols[1:, 0] = symbols[:-1, 1]
    assert smc(list(symbols), 0) == ()


def test_blocks_stay_within_runs():
    assert blocks_between([[1, 2, 0, 1, 2, 1], [2, 1, 2, 1, 2]], (1, 2)).T.tolist() == [[2, 5], [9, 11]]


def test_joining_blocks_loses_only_the_dependence_across_the_renewal():
    # After a 5 comes the symbol that came before it.
    choices = np.random.default_rng(0).choice([3, 8], 300)
    runs = [[symbol for a, b in itertools.pairwise(choices) for symbol in (5, a, 7, b)]]
    champions = Champions(runs, 2)
    (five,) = (node for node in champions.root.children if node.context == (5,))
    for renewal, expected in (((7,), 1), ((5,), 0)):
        resamples = JoinedBlocks(runs, blocks_between(runs, renewal), 2, np.random.default_rng(0))
        assert resamples.p_falls([five]) == pytest.approx(expected, abs=0.01)


def test_many_short_runs():
    tree = built_in("ternary")
    runs = np.split(tree.sample(2000, 0), 500)
    assert search_depth(runs) == 2
    assert texts(smc(runs, 0)) == set(tree.contexts)


@pytest.mark.parametrize("downward", [False, True])
def test_sequences_without_chance(downward):
    for runs in ([], [[]], [[3]], [[1], [2]], [[5] * 100], [[0, 1]], [[], [4] * 9]):
        assert smc(runs, 0, downward) == ()
    assert smc([[7, 9] * 50], 0, downward) == ((7,), (9,))
    assert texts(smc([[2, 1, 1] * 50], 0, downward)) == {"11", "21", "2"}
    assert height(smc([list(range(128)) * 7], 0, downward)) == 1


def test_many_symbols_without_structure():
    rng = np.random.default_rng(0)
    for n_symbols in (12, 27, 60, 128):
        assert smc([rng.integers(n_symbols, size=900)], 0) == ()
