from dataclasses import replace

import numpy as np
import pytest

from eegprint.analysis.learning.curves import learning_curves, surprise_by_last_rule
from eegprint.analysis.learning.regression import SurpriseRegression, UntestableError
from eegprint.analysis.learning.size import surprise_size
from tests.learners import MIRRORED, SCALP, WAVE, beats, recovered, ring, sequence

GAINS = np.array([1.3, 0.8, 0.7, 1.2, 1.4, 0.82])


def test_surprise_is_found_and_measured_beside_adaptation():
    heard = sequence()
    regression = SurpriseRegression(heard, beats(10 * recovered(heard) + 1.5 * heard.surprise))
    wave, height = surprise_size(regression)
    assert regression.p_value(0) < 1e-6
    assert wave.channel == "Cz" and abs(wave.peak_ms - 240) <= 15
    assert np.all(np.abs(wave.values[1] - 1.5e-6 * WAVE) <= wave.band[1])
    assert 0 < height.low < 1.5 < height.high


@pytest.mark.parametrize("offset", [0, 1e-3])
def test_p_values_of_adapting_listeners_are_not_small(offset):
    p_values = []
    for seed in range(20):
        heard = sequence(seed=seed)
        rising = np.diff(heard.symbols, prepend=0) % 3 == 1
        sizes = (10 * recovered(heard) + 5 * rising) * GAINS[heard.run_numbers]
        responses = beats(sizes, seed, noise_uv=1)
        responses.beats[:] += offset
        p_values.append(SurpriseRegression(heard, responses).p_value(0))
    assert min(p_values) > 0.002 and np.median(p_values) > 0.3


def test_each_runs_gain_is_measured():
    heard = sequence()
    regression = SurpriseRegression(
        heard, beats(10 * recovered(heard) * GAINS[heard.run_numbers], noise_uv=1)
    )
    assert regression.gains == pytest.approx(GAINS[heard.run_numbers[regression.places]], abs=0.03)


@pytest.mark.parametrize("lag", [1, -1])
def test_an_adapted_neighbour_that_spills_into_the_beat_is_no_prediction(lag):
    heard = sequence()
    sizes = 10 * recovered(heard)
    alone, spilled = (
        SurpriseRegression(heard, beats(sizes + share * heard.shifted(sizes, lag), noise_uv=0.5))
        for share in (0, 0.5)
    )
    assert spilled.information < alone.information
    assert spilled.p_value(0) > 0.01


def test_holes_flat_channels_and_wild_epochs_hide_nothing():
    heard = sequence()
    clean = beats(10 * recovered(heard) + 1.5 * heard.surprise)
    data, valid = clean.beats.copy(), clean.valid.copy()
    data[:, 0], data[100:300, 2], valid[100:300, 2] = 0, np.nan, False
    data[500] *= 1e4
    regression = SurpriseRegression(heard, replace(clean, beats=data, valid=valid))
    wave, height = surprise_size(regression)
    assert regression.p_value(0) < 1e-4
    assert wave.names == ("Cz", "Pz", "Oz") and height.low < 1.5 < height.high


def test_flat_beats_cannot_be_tested():
    with pytest.raises(UntestableError, match="No channel varies"):
        SurpriseRegression(sequence(), beats(np.zeros(798), noise_uv=0))


def test_twelve_symbols():
    heard = sequence(trees={"up": ring(1, 12), "down": ring(-1, 12)})
    sizes = 10 * recovered(heard, 5)
    assert SurpriseRegression(heard, beats(sizes)).p_value(0) > 0.01
    assert SurpriseRegression(heard, beats(sizes + 2 * heard.surprise)).p_value(0) < 1e-4


def curves_of(heard, bits):
    regression = SurpriseRegression(heard, beats(10 * recovered(heard) + 3 * bits))
    return learning_curves(regression, surprise_size(regression)[1].value)


def test_a_late_learner_has_no_effect_in_the_early_runs():
    heard = sequence(MIRRORED * 2)
    curves = curves_of(heard, heard.surprise * (heard.run_numbers >= 6))
    effects = [one.effect.value for one in curves.by_run]
    assert effects == pytest.approx([0] * 6 + [3] * 6, abs=1)
    assert (curves.by_run[1].first, curves.by_run[1].last) == (134, 266)
    assert curves.growth_over_runs.p_value < 1e-4 and curves.growth_over_runs.change.low > 0
    assert curves.growth_along_run.p_value > 0.01
    assert "grows over the session" in repr(curves)


def test_the_delay_after_a_reversal_is_measured():
    heard = sequence(MIRRORED * 2)
    lingering = 0.5 ** (heard.since_change / 16) * (surprise_by_last_rule(heard) - heard.surprise)
    curves = curves_of(heard, heard.surprise + lingering)
    assert 6 <= curves.reversal.low <= 16 <= curves.reversal.high <= 45
    assert curves.along_run[0].effect.high < curves.along_run[-1].effect.low
    assert curves.growth_along_run.p_value < 0.01
    assert curves_of(heard, heard.surprise).reversal.high <= 3


def test_a_large_response_without_a_level_or_noise_misleads_neither_test_nor_size():
    heard = sequence()
    sensory = (
        np.cos(np.pi * np.arange(0.5, 40) / 10) * SCALP[:, None] * 20e-6 * recovered(heard)[:, None, None]
    )
    quiet = beats(np.zeros(798), noise_uv=1e-4)
    assert SurpriseRegression(heard, replace(quiet, beats=quiet.beats + sensory)).p_value(0) > 0.01
    noisy = beats(2 * heard.surprise).beats + sensory
    levelled = replace(quiet, beats=noisy - noisy.mean(axis=2, keepdims=True))
    assert surprise_size(SurpriseRegression(heard, levelled))[1].value == pytest.approx(2, abs=0.5)
