from dataclasses import replace

import numpy as np
import pytest

from eegprint.analysis.learning.design import assess
from eegprint.analysis.learning.terms import RECOVERIES, Projection, SensoryTerms
from eegprint.core.tree import BUILT_IN, ContextTree
from tests.learners import MIRRORED, TREES, ring, sequence

PUBLISHED = [name for name in (*BUILT_IN, *BUILT_IN[::-1]) for _ in range(3)]


@pytest.mark.parametrize(
    ("order", "expected"),
    [
        (["ternary"] * 6, (0, 0, 0, 0)),
        (["quaternary"] * 6, (290, 0, 0, 0)),
        (PUBLISHED, (262, 118, 103, 92)),
        (MIRRORED, (1012, 984, 385, 339)),
    ],
)
def test_information_is_near_that_of_an_independent_prototype(order, expected):
    found = [assess(sequence(order, seed)).information for seed in range(3)]
    means = np.mean([(one.current, one.overlap, one.adaptation, one.pair) for one in found], axis=0)
    assert means == pytest.approx(expected, rel=0.25, abs=1e-3)
    assert assess(sequence(order)).testable == (expected[-1] > 0)


def test_a_projection_is_least_squares_with_a_mean_for_each_group():
    rng = np.random.default_rng(0)
    groups, columns, values = rng.integers(4, size=50) * 3, rng.normal(size=(50, 5)), rng.normal(size=50)
    columns = np.column_stack([columns, columns[:, 0] - columns[:, 1], np.ones(50)])
    design = np.column_stack([groups[:, None] == np.unique(groups), columns])
    hat, projection = design @ np.linalg.pinv(design), Projection(groups, columns)
    assert projection.residuals(values) == pytest.approx(values - hat @ values)
    assert projection.leverage == pytest.approx(np.diag(hat))
    assert projection.freedom == 50 - 4 - 5


def test_traces_are_sums_over_all_earlier_sounds():
    heard = sequence(["up", "down"], length=20)
    terms = SensoryTerms(heard).adaptation.reshape(40, 3, 3, -1)
    for place, earlier in np.ndindex(40, 3):
        ago = heard.onsets[place] - heard.onsets[:place][heard.symbols[:place] == earlier]
        expected = np.exp(-ago[:, None] / RECOVERIES).sum(axis=0)
        assert terms[place, heard.symbols[place], earlier] == pytest.approx(expected)


def test_no_history_or_lag_spans_a_break():
    heard = sequence(["up", "down"], length=3)
    assert list(map(len, heard.histories)) == [1, 2, 3, 1, 2, 3]
    assert heard.shifted(np.arange(1, 7), 1).tolist() == [0, 1, 2, 0, 4, 5]
    assert heard.shifted(np.arange(1, 7), -2).tolist() == [3, 0, 0, 6, 0, 0]
    assert np.isnan(heard.surprise).tolist() == [True, False, False] * 2


def slower_when_down(heard):
    extra = np.cumsum([0.1 * (name == "down") for name in heard.conditions])
    return replace(heard, onsets=heard.onsets + extra)


NO_REPEATS = ContextTree({"0": [0, 0.9, 0.1], "1": [0.1, 0, 0.9], "2": [0.9, 0.1, 0]})
FLIPPED = {"up": ContextTree({"": [0.8, 0.2]}), "down": ContextTree({"": [0.2, 0.8]})}


@pytest.mark.parametrize(
    ("heard", "reason"),
    [
        (sequence(trees={"up": ring(1), "down": ring(1)}), "one rule"),
        (replace(sequence(), trees={"up": ring(1)}), "'down' has no tree"),
        (replace(sequence(), trees=TREES | {"up": NO_REPEATS}), "calls impossible"),
        (replace(sequence(), trees={"up": ring(-1), "down": ring(1)}), "do not follow its tree"),
        (replace(sequence(), sounds={"up": "tones", "down": "claps"}), "different sounds"),
        (slower_when_down(sequence()), "every 0.55 s in 'down'"),
        (sequence(["up"] * 3 + ["down"] * 3), "change with time"),
        (sequence(["up"] * 9 + ["down"]), "change with time"),
        (sequence(["up"] * 5 + ["down", "up"] + ["down"] * 5), "change with time"),
        (sequence(trees=FLIPPED), "explain nearly all"),
        (sequence(length=10), "too few epochs"),
    ],
)
def test_a_confounded_design_is_not_testable(heard, reason):
    assert reason in assess(heard).reason
