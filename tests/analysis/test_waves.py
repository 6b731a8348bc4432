import numpy as np
import pytest
from scipy import ndimage, signal, stats

from eegprint import InputError
from eegprint.analysis.evidence.features import indicators
from eegprint.analysis.group import standing
from eegprint.analysis.waves.contrasts import comparison, default_contrasts, holm, shares
from eegprint.analysis.waves.describe import described
from eegprint.analysis.waves.linear import LinearModel, coefficient_weights, without_artefacts
from eegprint.analysis.waves.population import People, effect, prevalence
from eegprint.core.contrast_names import checked_contrasts
from eegprint.core.tree import built_in

TIMES = np.arange(40) / 100
BUMP = np.exp(-0.5 * ((TIMES - 0.2) / 0.03) ** 2)


def smooth_noise(rng, *shape):
    return 2.7 * ndimage.gaussian_filter1d(rng.normal(size=(*shape, len(TIMES))), 2)


def slope(epochs, column, nuisance, valid=None, **options):
    valid = np.ones(epochs.shape[:2], bool) if valid is None else valid
    model = LinearModel(epochs, valid, np.column_stack([column, nuisance]), **options)
    return model.estimate(coefficient_weights(column, nuisance, valid))


def test_a_coefficient_and_its_error_are_those_of_least_squares_on_each_channels_own_epochs():
    rng = np.random.default_rng(0)
    column, nuisance = rng.normal(size=90), indicators(rng.integers(4, size=90))
    epochs, valid = (
        smooth_noise(rng, 90, 3) * np.abs(column)[:, None, None],
        rng.random((90, 3)) > [0, 0.3, 1],
    )
    epochs[~valid] = 1e9
    estimate = slope(epochs, column, nuisance, valid, independent=True)
    assert estimate.rows.tolist() == [0, 1]
    for channel in (0, 1):
        design, data = (
            np.column_stack([column, nuisance])[valid[:, channel]],
            epochs[valid[:, channel], channel],
        )
        inverse = np.linalg.pinv(design)
        squares = (data - design @ inverse @ data) ** 2
        own = inverse[0] ** 2 / (1 - np.diag(design @ inverse)) @ squares
        pooled = inverse[0] @ inverse[0] * squares.sum(axis=0) / (len(data) - 5)
        assert estimate.values[channel] == pytest.approx(inverse[0] @ data)
        assert estimate.errors[channel] == pytest.approx(np.sqrt(np.maximum(own, pooled)), rel=1e-4)


@pytest.mark.parametrize("case", ["plain", "rare and noisier", "lingering"])
def test_the_band_covers_the_whole_truth(case):
    rng, covered = np.random.default_rng(1), []
    for _ in range(200):
        noise, column = smooth_noise(rng, 120, 3), (np.arange(120) % 3 == 0) * 1.0
        if case == "rare and noisier":
            column = (np.arange(120) % 10 == 0) * 1.0
            noise *= 1 + 0.4 * column[:, None, None]
        if case == "lingering":
            noise, column = signal.lfilter([1], [1, -0.5], noise, axis=0), (np.arange(120) // 6 % 2) * 1.0
        estimate = slope(noise + column[:, None, None] * BUMP, column, np.ones((120, 1)))
        covered.append(np.all(np.abs(estimate.values - BUMP) <= estimate.band()))
    assert np.mean(covered) >= 0.92
    assert case != "plain" or np.mean(covered) < 0.995


def test_a_wave_says_when_and_where():
    rng = np.random.default_rng(2)
    column = np.arange(600) % 2 * 1.0
    epochs = 1e-6 * (smooth_noise(rng, 600, 4) + column[:, None, None] * np.outer([0, -2, 1, 0], BUMP))
    wave = described(slope(epochs, column, np.ones((600, 1))), "ABCD", TIMES)
    assert (wave.channel, wave.electrodes[:2]) == ("B", ("B", "C"))
    assert abs(wave.peak_ms - 200) <= 10
    assert 100 < wave.stretch_ms[0] < 170 < 230 < wave.stretch_ms[1] < 300
    assert wave.interval_uv[0] < -2 < wave.interval_uv[1] < 0
    assert 2 < wave.bound_uv < 2.6
    assert wave.scalp_uv["B"] < 0 < wave.scalp_uv["C"]


def test_a_huge_artefact_is_left_out_and_a_huge_rare_response_is_not():
    epochs, groups = smooth_noise(np.random.default_rng(3), 100, 2), np.arange(100) < 4
    epochs[groups] += 100
    epochs[50, 1] += 1000
    assert np.argwhere(~without_artefacts(epochs, np.ones((100, 2), bool), groups)).tolist() == [[50, 1]]


def test_the_default_contrasts_are_the_symbols_the_splits_and_surprise():
    ternary = ["2-1", "2-0", "1-0", "20-10", "20-00", "10-00", "21-11", "21-01", "11-01"]
    assert default_contrasts("012", built_in("ternary")) == ternary
    assert default_contrasts("012", built_in("quaternary"))[-4:] == [
        "200-100",
        "200-000",
        "100-000",
        "surprise",
    ]
    assert default_contrasts("012", None, ["1-2", "2-0"]) == ["1-0"]
    assert default_contrasts("0123a", None) == ["a-rest", "3-rest", "2-rest", "1-rest", "0-rest"]


def test_the_rest_ends_as_the_first_side_does():
    assert comparison("21-rest", ["021", "011", "001", "002", "1"], None).members.tolist() == [1, 1, 1, 0, 0]


def test_names_as_people_type_them():
    assert checked_contrasts((" 21 – 11", "21-11", "A-Rest", "Surprise")) == ("21-11", "a-rest", "surprise")
    for name, message in (
        ("21-1", "overlap"),
        ("2-2", "overlap"),
        ("21", "no contrast"),
        ("2+1-0", "no contrast"),
    ):
        with pytest.raises(InputError, match=message):
            checked_contrasts((name,))


def test_a_named_contrast_pays_the_same_for_any_number_of_default_ones():
    for n in (1, 100):
        defaults = [f"{n}" for n in range(n)]
        adjusted = holm({"named": 0.018} | dict.fromkeys(defaults, 0.5), shares(["named"], defaults))
        assert adjusted["named"] == pytest.approx(0.02)
    assert holm({"a": 0.01, "b": 0.04, "c": 0.03}, shares([], "abc")) == pytest.approx(
        {"a": 0.03, "b": 0.06, "c": 0.06}
    )


def test_prevalence_has_the_published_values():
    found = prevalence(7, 12)
    assert (found.mode, found.lower_bound) == pytest.approx((0.5614, 0.3208), abs=1e-4)
    assert prevalence(0, 12).mode == 0
    assert 0 < prevalence(0, 5000).lower_bound < 0.001


def people(waves):
    return People(waves, np.ones(waves.shape[:2], bool), TIMES, np.ones(len(waves)))


def test_a_shared_wave_is_found_and_random_signs_or_one_extreme_person_are_not():
    rng = np.random.default_rng(4)
    assert effect(people(smooth_noise(rng, 16, 4) + 0.8 * BUMP), 0)[1] < 0.01
    sizes = [2 * rng.choice((-1, 1), 16) + 100 * (np.arange(16) < n % 2) for n in range(80)]
    p_values = [effect(people(smooth_noise(rng, 16, 4) + size[:, None, None] * BUMP), 0)[1] for size in sizes]
    assert np.mean(np.array(p_values) <= 0.05) <= 0.1


def test_a_small_group_can_pass_the_floor_of_its_signs_and_seldom_by_chance():
    rng = np.random.default_rng(7)
    assert effect(people(smooth_noise(rng, 6, 8) + 2 * BUMP), 0)[1] < 0.005
    p_values = np.array([effect(people(smooth_noise(rng, 4, 2)), 0)[1] for _ in range(100)])
    assert np.mean(p_values <= 0.05) <= 0.09


def test_a_populations_t_is_students():
    waves = smooth_noise(np.random.default_rng(5), 9, 2)
    assert effect(people(waves), 0)[0].t == pytest.approx(stats.ttest_1samp(waves, 0).statistic, rel=1e-4)


def test_a_covariate_takes_away_a_difference_that_it_explains():
    rng = np.random.default_rng(6)
    group, ones = np.arange(24) % 2 * 1.0, np.ones((24, 1))
    age = 3 * group + rng.normal(size=24)
    waves = people(smooth_noise(rng, 24, 3) + 2 * age[:, None, None] * BUMP)
    assert effect(waves, 0, group, ones)[1] < 0.01
    assert effect(waves, 0, group, np.c_[ones, age])[1] > 0.05
    assert effect(waves, 0, group, np.c_[ones, group]) is None


@pytest.mark.parametrize(
    ("trees", "expected"),
    [
        ("ab ab c", (2, "majority")),
        ("ab c d", (1, "tie")),
        ("ba ab c d e", (2, "minority")),
        ("c d", (0, "minority")),
    ],
)
def test_a_mode_tree_that_few_have_is_called_so(trees, expected):
    assert standing("ab", trees.split()) == expected
