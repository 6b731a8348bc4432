from collections import Counter

import numpy as np
import pytest

from eegprint import ContextTree, InputError
from eegprint.core.tree import built_in, load_tree, recognise


@pytest.mark.parametrize(("name", "pattern"), [("ternary", [2, 1, 1]), ("quaternary", [2, 1, 0, 1])])
@pytest.mark.parametrize("epsilon", [0.0, 0.2, 0.5])
def test_published_chains_are_patterns_with_omitted_weak_beats(name, pattern, epsilon):
    symbols = built_in(name, epsilon).sample(6000, seed=1)
    symbols = symbols[np.argmax(symbols == 2) :]
    expected = np.resize(pattern, len(symbols))
    assert (symbols[expected != 1] == expected[expected != 1]).all()
    assert set(symbols[expected == 1]) <= {0, 1}
    assert np.mean(symbols[expected == 1] == 0) == pytest.approx(epsilon, abs=0.03)


def test_sampling_is_seeded_and_follows_any_tree():
    tree = ContextTree({"0": [0.5, 0.5], "01": [0.9, 0.1], "11": [0.3, 0.7]})
    text = "".join(map(str, tree.sample(20_000, seed=3)))
    assert text.startswith("".join(map(str, tree.sample(50, seed=3))))
    assert not text.startswith("".join(map(str, tree.sample(50, seed=4))))
    seen = Counter((tree.context_of(text[n - 2 : n]), text[n]) for n in range(2, len(text)))
    for context, row in tree.transitions.items():
        assert seen[context, "1"] / (seen[context, "0"] + seen[context, "1"]) == pytest.approx(
            row[1], abs=0.02
        )


def test_entropy_rate_is_that_of_the_omissions():
    omission = -0.2 * np.log2(0.2) - 0.8 * np.log2(0.8)
    assert built_in("ternary").entropy_rate() == pytest.approx(omission * 2 / 3)
    assert built_in("quaternary").entropy_rate() == pytest.approx(omission / 2)


def test_trees_outside_the_theorem_say_so():
    assert built_in("ternary").caveat() is None
    assert built_in("quaternary").caveat() is None
    assert "order 1 is not predicted" in built_in("independent").caveat()
    forgetful = ContextTree({"0": [0.5, 0.5], "11": [0.4, 0.6], "001": [0.9, 0.1], "101": [0.2, 0.8]})
    assert "Context 0 followed by 1" in forgetful.caveat()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ({"0": [0.5, 0.4], "1": [0.5, 0.5]}, "sum to 0.9"),
        ({"0": [1.5, -0.5], "1": [0.5, 0.5]}, "between 0 and 1"),
        ({"0": [0.5, 0.5]}, "has no context"),
        ({"0": [0.5, 0.5], "10": [0.5, 0.5], "1": [0.5, 0.5]}, "is the end of"),
        ({"2": [0.5, 0.5]}, "symbols 0 to 1"),
        ({"0": [0.5, 0.5], "1": [1.0]}, "one probability for each"),
        ({"0": "half"}, "list of probabilities"),
        ({}, "one probability for each"),
    ],
)
def test_bad_trees_are_refused(rows, message):
    with pytest.raises(InputError, match=message):
        ContextTree(rows)


def test_trees_load_from_a_name_or_a_file(tmp_path):
    (tmp_path / "mine.toml").write_text('\ufeff"" = [0.8, 0.2]\r\n', encoding="utf-8")
    assert load_tree(str(tmp_path / "mine.toml")).transitions == {"": (0.8, 0.2)}
    assert load_tree("Ternary") == built_in("ternary")
    (tmp_path / "headed.toml").write_text('[conditions.contexts]\n"" = [0.8, 0.2]', encoding="utf-8")
    assert load_tree(str(tmp_path / "headed.toml")).transitions == {"": (0.8, 0.2)}
    with pytest.raises(InputError, match="Choose from"):
        load_tree("waltz")


def test_published_chains_are_recognised_from_their_strings():
    assert recognise(built_in("quaternary").strings(3)).name == "quaternary"
    assert recognise(["211", "112"]).name == "ternary"
    assert recognise(["111", "112"]) is None
