import subprocess
import sys

import numpy as np
import pytest

from eegprint.analysis.blinks.dependence import blink_dependence
from eegprint.core.records import Acquisition, Gap, Marker, Stimulus
from eegprint.pipeline.companions import Companions
from tests.blinking import blinking, bumps, found_share, pink, records

NAMES = ("Fp1", "Fp2", "Cz", "T7", "Pz", "O1")
GAINS = (1, 0.9, 0.2, 0.1, 0, 0)
pytestmark = pytest.mark.filterwarnings("error")


def follow(*sources):
    companions = Companions()
    for source in sources:
        for record in source:
            companions.push(record)
    return companions


@pytest.mark.parametrize(("sfreq", "sign"), [(64.0, 1), (250.0, -1), (2048.0, 1)])
def test_blinks_are_marked_despite_offset_drift_and_mains(sfreq, sign):
    data, peaks = blinking(0, 60, sfreq, GAINS)
    times = np.arange(data.shape[1]) / sfreq
    data = sign * data + 0.02 + 1e-4 * times + 2e-4 * np.sin(2 * np.pi * 50 * times) * (sfreq > 100)
    found = np.array(follow(records(data, sfreq, NAMES, start=1000)).blink_times) - 1000
    assert found_share(peaks, found) > 0.9 and found_share(found, peaks) > 0.9


def test_a_blink_is_known_within_a_second():
    data, peaks = blinking(1, 30)
    companions, delays = Companions(), []
    for record in records(data, 128.0, ["VEOG"], size=4):
        companions.push(record)
        delays += [record.stamps[-1] - time for time in companions.blink_times[len(delays) :]]
    assert len(delays) == len(peaks) and max(delays) < 1


def test_noise_glances_and_glitches_are_not_blinks():
    data = pink(np.random.default_rng(0), 1, 300, 250.0, rms=8e-6)
    data[0, 5000:5400] += 150e-6
    data[0, 9000] += 800e-6
    assert follow(records(data, 250.0, ["Fp1"])).blink_times == ()


def test_chunk_sizes_change_nothing():
    data, _ = blinking(2, 40, 250.0, GAINS)
    whole, *others = (follow(records(data, 250.0, NAMES, size)) for size in (10**6, 7, 333))
    for other in others:
        assert other.blink_times == whole.blink_times != ()
        np.testing.assert_equal(vars(other.states()), vars(whole.states()))


def test_the_strip_shows_drowsiness_tension_movement_and_a_lost_signal_but_ignores_blinks():
    rng = np.random.default_rng(3)
    data, _ = blinking(3, 240, 250.0, GAINS)
    seconds = np.arange(data.shape[1]) / 250

    def during(start, stop):
        return (seconds >= start) & (seconds < stop)

    data += 20e-6 * np.sin(2 * np.pi * 6 * seconds) * during(60, 120)
    data[2:4] += 40e-6 * rng.standard_normal((2, len(seconds))) * during(150, 170)
    data += 500e-6 * np.sin(2 * np.pi * 2 * seconds) * during(190, 193)
    data[:, during(210, 215)] = np.nan
    strip = follow(records(data, 250.0, NAMES)).states()
    spans = [(0, 60), (75, 120), (130, 150), (152, 170), (190, 193), (210, 215), (216, 240)]
    assert [{strip.names[state] for state in strip.states[start:stop]} for start, stop in spans] == [
        {name} for name in ("quiet", "drowsy", "quiet", "muscle", "movement", "no signal", "quiet")
    ]
    assert np.median(strip.band_power["theta"][60:120]) == pytest.approx(23.6, abs=1)


@pytest.mark.parametrize("value", [0.0, 0.01, np.nan, np.inf, 1e300])
@pytest.mark.parametrize(
    ("names", "sfreq"), [(["Fp1"], 50.0), (NAMES, 256.3), (["A1"], 30.0), (["Fp1"], 1.0)]
)
def test_useless_data_raise_nothing(value, names, sfreq):
    companions = follow(records(np.full((len(names), round(20 * sfreq)), value), sfreq, names))
    strip = companions.states()
    assert companions.blink_times == ()
    assert strip is None or {strip.names[state] for state in strip.states} == {"no signal"}


def test_a_dead_frontal_channel_leaves_the_other_to_speak():
    data, peaks = blinking(4, 60, 128.0, GAINS)
    data[0], data[4] = np.nan, np.nan
    assert found_share(peaks, follow(records(data, 128.0, NAMES)).blink_times) > 0.9


def test_gaps_and_further_recordings_keep_time_rising():
    data, peaks = blinking(5, 30, 128.0, GAINS)
    companions = follow(
        records(data, 128.0, NAMES),
        [Gap("lost"), Marker(31, "1")],
        list(records(data + 0.001, 128.0, NAMES, start=40))[1:],
        records(data[:1], 128.0, ["EEG FP1-REF"], start=80),
        [Acquisition(("Fp1",), ("eeg",), 250.0, epoch_start=0.0)],
    )
    planted = np.concatenate([peaks, peaks + 40, peaks + 80])
    assert found_share(planted, companions.blink_times) == found_share(companions.blink_times, planted) == 1
    assert len(companions.states().times) == 90 and (np.diff(companions.states().times) > 0).all()


def test_blinks_after_one_symbol_are_reported_only_if_the_eyes_can_be_seen():
    rng = np.random.default_rng(6)
    stimuli = [
        Stimulus(2 + 0.45 * n, symbol, str(symbol)) for n, symbol in enumerate(rng.integers(3, size=300))
    ]
    peaks = [stimulus.time + 0.3 for stimulus in stimuli if stimulus.symbol == 0 and rng.random() < 0.3]
    data = pink(rng, 1, 140, 128.0) + bumps(rng, peaks, 140, 128.0)
    assert follow(records(data, 128.0, ["Fp1"])).blink_finding(stimuli, 1, 0).p_value < 0.01
    assert follow(records(data, 128.0, ["Oz"])).blink_finding(stimuli, 1, 0) is None


def test_a_response_that_lifts_small_blinks_does_not_make_them_depend_on_it():
    rng = np.random.default_rng(0)
    symbols = rng.integers(2, size=1200)
    stimuli = [Stimulus(2 + 0.45 * n, symbol, str(symbol)) for n, symbol in enumerate(symbols)]
    peaks = np.cumsum(rng.uniform(1, 3, 260))
    data = pink(rng, 1, 545, 100.0, rms=2e-6) + 0.25 * bumps(rng, peaks, 545, 100.0)
    data[0, 200 : 200 + 45 * 1200] += np.outer(symbols - 0.5, 16e-6 * np.hanning(45)).ravel()
    companions = follow(records(data, 100.0, ["Fz"]))
    assert blink_dependence(companions.blink_times, stimuli, 1, 0).p_value < 0.01
    assert companions.blink_finding(stimuli, 1, 0).p_value > 0.1


def test_a_blink_after_every_stimulus_of_a_kind_is_not_taken_for_a_response():
    rng = np.random.default_rng(0)
    symbols = rng.integers(8, size=300)
    stimuli = [Stimulus(2 + 0.45 * n, symbol, str(symbol)) for n, symbol in enumerate(symbols)]
    peaks = [stimulus.time + 0.2 for stimulus in stimuli if stimulus.symbol == 0]
    data = pink(rng, 1, 140, 128.0, rms=8e-6) + bumps(rng, peaks, 140, 128.0)
    finding = follow(records(data, 128.0, ["Fp1"])).blink_finding(stimuli, 1, 0)
    assert finding.p_value < 0.01 and finding.blinks > 0.8 * len(peaks)


def test_the_live_path_imports_nothing_heavy():
    code = "import sys, eegprint.pipeline.companions; print(*{'mne', 'sklearn', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
