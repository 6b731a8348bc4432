import mne
import numpy as np
import pytest
from scipy import signal

from eegprint.analysis.waves.linear import coefficient_weights
from eegprint.analysis.waves.overlap import ContinuousEeg, Overlap
from eegprint.core.tree import built_in

SFREQ = 100
WINDOW = np.arange(81) / SFREQ


def bump(peak, width):
    return np.exp(-0.5 * ((WINDOW - peak) / width) ** 2)


RESPONSES = np.array([2 * bump(0.15, 0.03), 3 * bump(0.15, 0.03) + 4 * bump(0.5, 0.08), -5 * bump(0.3, 0.06)])


def recording(symbols, steps, rng, noise=1.0):
    """Two channels, of which the second has half the response, and the sample of each onset."""
    onsets = 300 + np.cumsum(steps)
    clean = np.zeros(onsets[-1] + 400)
    for onset, symbol in zip(onsets, symbols, strict=True):
        clean[onset : onset + len(WINDOW)] += RESPONSES[symbol]
    hum = signal.sosfiltfilt(signal.butter(4, 15, fs=SFREQ, output="sos"), rng.normal(size=(2, len(clean))))
    return np.outer([1, 0.5], clean) + noise * hum, onsets


def separate(data, onsets, symbols, first, second, valid=None):
    samples = ContinuousEeg(
        np.arange(data.shape[1]) / SFREQ, data.T, np.ones(data.T.shape, bool) if valid is None else valid
    )
    weights = coefficient_weights(first * 1.0, np.ones((len(first), 1)), (first | second)[:, None])[:, 0]
    return Overlap(samples, onsets / SFREQ, symbols, WINDOW, 30).separate({"": weights}).get("")


@pytest.fixture(scope="module")
def fast():
    rng = np.random.default_rng(0)
    symbols = rng.integers(3, size=600)
    return *recording(symbols, rng.integers(10, 35, 600), rng), symbols


def test_it_agrees_with_mne_and_covers_the_truth(fast):
    data, onsets, symbols = fast
    estimate = separate(*fast, symbols == 1, symbols == 0).estimate
    raw = mne.io.RawArray(data, mne.create_info(2, SFREQ, "eeg"), verbose="error")
    events = np.column_stack([onsets, 0 * onsets, symbols + 1])
    theirs = mne.stats.linear_regression_raw(raw, events, {"0": 1, "1": 2, "2": 3}, 0, 0.8)
    assert np.abs(estimate.values - (theirs["1"].data - theirs["0"].data)).max() < 0.05
    assert np.all(
        np.abs(estimate.values - np.outer([1, 0.5], RESPONSES[1] - RESPONSES[0])) <= estimate.band()
    )
    assert estimate.band().max() < 0.4


def test_the_parts_add_up_and_missing_samples_count_for_nothing(fast):
    data, onsets, symbols = fast
    data, valid = data.copy(), np.ones(data.T.shape, bool)
    data[1, 2000:5000], valid[2000:5000, 1] = 1e6, False
    found = separate(data, onsets, symbols, symbols == 1, symbols == 0, valid)
    assert found.parts.sum(axis=0) == pytest.approx(found.estimate.values, abs=0.01)
    assert found.estimate.values[1] == pytest.approx((RESPONSES[1] - RESPONSES[0]) / 2, abs=0.3)


def test_overlap_and_a_filters_leak_are_no_history():
    rng = np.random.default_rng(1)
    symbols = rng.integers(3, size=900)
    data, onsets = recording(symbols, rng.integers(15, 55, 900), rng, noise=0.3)
    data = signal.sosfiltfilt(signal.butter(4, 1, "highpass", fs=SFREQ, output="sos"), data)
    after_1, after_2 = (np.r_[False, (symbols[:-1] == before) & (symbols[1:] == 0)] for before in (1, 2))
    epochs = data[0, onsets[:, None] + np.arange(len(WINDOW))]
    assert np.abs(epochs[after_1].mean(axis=0) - epochs[after_2].mean(axis=0)).max() > 1
    estimate = separate(data, onsets, symbols, after_1, after_2).estimate
    assert estimate.p_values.min() > 0.05
    assert np.abs(estimate.values).max() < 0.15


def test_a_fixed_interval_separates_random_symbols_but_no_history():
    rng = np.random.default_rng(2)
    symbols = rng.integers(3, size=500)
    data, onsets = recording(symbols, np.full(500, 30), rng)
    estimate = separate(data, onsets, symbols, symbols == 1, symbols == 0).estimate
    assert estimate.values[0] == pytest.approx(RESPONSES[1] - RESPONSES[0], abs=0.3)

    symbols = built_in("ternary").sample(500)
    data, onsets = recording(symbols, np.full(500, 30), rng)
    after_2, after_1 = (np.r_[False, (symbols[:-1] == before) & (symbols[1:] == 1)] for before in (2, 1))
    assert separate(data, onsets, symbols, after_2, after_1) is None
