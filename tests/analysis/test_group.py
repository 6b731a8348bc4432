import numpy as np
import pytest
from scipy import stats

from eegprint.analysis.evidence import features
from eegprint.analysis.evidence.beats import Beats
from eegprint.analysis.evidence.questions import Evidence
from eegprint.analysis.group import combined_p, consensus, evened, group_p, mode_tree, paired_p, separation
from eegprint.core.tree import BUILT_IN, built_in

TERNARY = ["00", "01", "10", "11", "2", "20", "21"]


def test_combined_p_is_fishers_without_the_smallest():
    expected = stats.combine_pvalues([0.2, 0.03, 0.6]).pvalue
    assert combined_p(np.array([0.2, 0.001, 0.03, 0.6])) == pytest.approx(expected)


def test_one_extreme_participant_makes_no_group_effect():
    p_values = np.random.default_rng(0).random((20_000, 8))
    p_values[:, 0] = 0
    assert 0.04 < (combined_p(p_values) <= 0.05).mean() < 0.056


def test_many_weak_effects_make_a_group_effect():
    assert combined_p(np.full(19, 0.1)) < 1e-4


@pytest.mark.parametrize(
    ("trees", "expected"),
    [
        ([], []),
        ([[], [], TERNARY], []),
        ([[], TERNARY, TERNARY], TERNARY),
        ([[], ["0", "1", "2"]], ["0", "1", "2"]),  # A descendant that ties with a node outranks it.
        ([["0", "1", "2"], ["0", "01", "21", "2"], ["00", "10", "01", "21", "2"]], ["0", "01", "2", "21"]),
    ],
)
def test_mode_tree(trees, expected):
    assert mode_tree(trees) == expected


def test_separation_counts_only_those_who_saw_both_strings():
    strings, apart = separation([[["a", "b"], ["c"]], [["a"], ["b"]], [["a", "b", "c"]], [["a", "b"]]])
    assert strings == ["a", "b", "c"]
    assert apart.tolist() == [[0, 0.25, 0.5], [0.25, 0, 0.5], [0.5, 0.5, 0]]


def test_consensus_finds_a_partition_that_no_participant_has():
    flawed = [["ab", "cde", "f"], ["a", "b", "cd", "ef"], ["abc", "d", "ef"]]
    assert consensus(*separation(flawed)) == [["a", "b"], ["c", "d"], ["e", "f"]]


@pytest.mark.parametrize("partition", [[], [["a"]], [["a", "b", "c"]], [["a"], ["b"], ["c"]]])
def test_consensus_of_the_unanimous(partition):
    assert consensus(*separation([partition] * 3)) == partition


def test_paired_p_of_one_electrode_is_the_exact_permutation_test():
    differences = np.random.default_rng(1).normal(0.5, 1, 9)
    expected = stats.permutation_test([differences], np.mean, permutation_type="samples").pvalue
    assert paired_p(differences[:, None], np.random.default_rng(0))[0] == pytest.approx(expected)


def test_paired_p_is_calibrated_over_electrodes_and_finds_a_difference():
    rng = np.random.default_rng(2)
    alarms = [paired_p(rng.normal(size=(16, 10)), rng).min() <= 0.05 for _ in range(300)]
    assert 0.02 < np.mean(alarms) < 0.08
    differences = rng.normal(size=(16, 10)) + 2 * (np.arange(10) == 3)
    differences[0, 3] = differences[:, 5] = np.nan
    assert np.flatnonzero(paired_p(differences, rng) <= 0.05).tolist() == [3]


def test_evened_keeps_small_p_values():
    assert evened([1e-4, 1e-50]) == pytest.approx([1e-4, 1e-50], rel=0.01)


def test_participants_p_values_on_noise_add_up_to_no_group_effect_once_evened():
    rng = np.random.default_rng(3)
    raw = []
    for n in range(60):
        text = "".join(map(str, built_in(BUILT_IN[n % 3]).sample(152, rng)))
        histories = [text[start : start + 3] for start in range(150)]
        spectra = features.spectrum(rng.normal(size=(150, 1 + n % 4, 50)).cumsum(axis=2))
        evidence = Evidence(Beats.of(spectra, np.ones(spectra.shape[:2], bool), 125.0), histories, 3)
        raw.append((evidence.response.p_values[-1], evidence.history.p_values[-1]))
    # Fisher's statistic has a mean of 1 for each uniform p-value.
    assert (-np.log(evened(raw))).mean(axis=0).max() < 1.05


def test_group_history_needs_a_response_and_allows_for_every_test():
    strong, none = np.full(5, 0.001), np.full(5, 0.9)
    assert group_p(none, strong, 1)[1] > 0.9
    assert group_p(strong, strong, 36)[1] == pytest.approx(36 * combined_p(strong))
