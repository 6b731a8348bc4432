import numpy as np
import pytest

from eegprint.core.records import Acquisition, Chunk, Gap, Marker, Trial
from eegprint.live.signal_check import check_signal
from eegprint.live.trace_buffer import SECONDS, TraceBuffer


def acquisition(channels=2, sfreq=2048.0, **more):
    return Acquisition(tuple(f"A{n + 1}" for n in range(channels)), ("eeg",) * channels, sfreq, **more)


def sine(times, hz, microvolts):
    return microvolts * 1e-6 * np.sin(2 * np.pi * hz * times)


def scope_of(opening, data, stamps, size=64):
    trace_buffer = TraceBuffer()
    trace_buffer.push(opening)
    for start in range(0, len(stamps), size):
        trace_buffer.push(Chunk(data[:, start : start + size], stamps[start : start + size]))
    return trace_buffer


@pytest.mark.parametrize("sfreq", [128.0, 250.0, 500.0, 2048.0])
def test_offsets_and_mains_go_and_the_eeg_stays(sfreq):
    times = np.arange(int(4 * sfreq)) / sfreq
    data = np.array([0.2 + sine(times, 10, 20), -0.2 + sine(times, 50, 20)])
    traces = scope_of(acquisition(sfreq=sfreq), data, 100 + times).traces()
    assert np.abs(traces.data).max() < 25e-6
    eeg, mains = traces.data[:, traces.times > 102].std(axis=1) * np.sqrt(2)
    assert eeg == pytest.approx(20e-6, rel=0.05)
    assert mains < 3e-6


@pytest.mark.parametrize("size", [1, 7, 333])
def test_any_chunking_gives_the_same_traces(size):
    data, times = np.random.default_rng(0).normal(0, 1e-5, (9, 1500)), np.arange(1500) / 1000
    whole, parts = (scope_of(acquisition(9, 1000.0), data, times, each).traces() for each in (1500, size))
    np.testing.assert_allclose(parts.times, whole.times, atol=1e-9)
    np.testing.assert_allclose(parts.data, whole.data, atol=1e-11)


def test_only_the_last_seconds_are_kept_and_old_traces_never_change():
    times = np.arange(60 * 250) / 250
    data = sine(times, 7, 10)[None]
    trace_buffer = scope_of(acquisition(1, 250.0), data[:, :2500], times[:2500])
    early = trace_buffer.traces()
    copy = early.data.copy()
    assert trace_buffer.traces() is early
    for start in range(2500, len(times), 100):
        trace_buffer.push(Chunk(data[:, start : start + 100], times[start : start + 100]))
    assert np.ptp(trace_buffer.traces().times) == pytest.approx(SECONDS, abs=0.02)
    np.testing.assert_array_equal(early.data, copy)


def test_jittery_stamps_give_an_unbroken_line():
    stamps = np.arange(2500) / 250 + np.random.default_rng(0).normal(0, 0.02, 2500)
    traces = scope_of(acquisition(1, 250.0), np.ones((1, 2500)), stamps, 5).traces()
    assert (np.diff(traces.times) > 0).all()
    assert traces.times[-1] == pytest.approx(10, abs=0.03)


@pytest.mark.parametrize("announced", [True, False])
def test_a_gap_breaks_the_line_and_a_new_offset_does_not_ring(announced):
    times = np.arange(500) / 250
    trace_buffer = scope_of(acquisition(1, 250.0), np.full((1, 500), 0.1), times)
    if announced:
        trace_buffer.push(Gap("stall"))
    trace_buffer.push(Chunk(np.full((1, 500), -0.1), times + (2 if announced else 4)))
    data = trace_buffer.traces().data
    assert np.isnan(data).sum() == 1
    assert np.nanmax(np.abs(data)) == 0


def test_a_clock_that_steps_back_starts_afresh():
    times = np.arange(500) / 250
    traces = scope_of(acquisition(1, 250.0), np.zeros((1, 1000)), np.r_[times + 900, times], 300).traces()
    assert 0 <= traces.times.min() < traces.times.max() < 2


def test_bad_channels_leave_the_others_alone():
    times = np.arange(1000) / 250
    data = np.random.default_rng(0).normal(0, 5e-6, (10, 1000)) + sine(times, 5, 300)
    data[0], data[1], data[2, 100:200] = 0.01, sine(times, 3, 5000), np.nan
    shown = scope_of(acquisition(10, 250.0), data, times).traces().data
    assert not shown[0].any()
    assert np.abs(shown[3:]).max() < 20e-6
    assert np.isnan(shown[2, 50:100]).all()
    assert np.isfinite(shown[2, 100:]).all()


def test_stimuli_are_marked_and_other_events_are_not():
    trace_buffer = TraceBuffer({"loud": 2})
    for record in (
        acquisition(1, 250.0),
        Marker(11.0, "loud"),
        Chunk(np.zeros((1, 1000)), 10 + np.arange(1000) / 250),
        Marker(12.0, "button"),
        Marker(0.0, "loud", sample=750),
        Marker(20.0, "loud"),
    ):
        trace_buffer.push(record)
    np.testing.assert_allclose(trace_buffer.traces().marks, [(11.0, 2), (13.0, 2)])


def test_trials_are_laid_end_to_end():
    trace_buffer = TraceBuffer()
    trace_buffer.push(acquisition(1, 250.0, epoch_start=-0.048))
    for n, label in enumerate("2101"):
        trace_buffer.push(Trial(0.45 * n, label, None if n == 2 else np.full((1, 113), n + 1.0)))
    traces = trace_buffer.traces()
    assert [symbol for _, symbol in traces.marks] == [2, 1, 0, 1]
    assert [traces.data[0, np.searchsorted(traces.times, 0.45 * n + 0.1)] for n in (0, 1, 3)] == [1, 2, 4]
    assert trace_buffer.check() is None


def test_the_signal_check_names_each_fault_and_measures_it():
    times = np.arange(4 * 2048) / 2048
    data = np.random.default_rng(0).normal(0, 2e-5, (16, len(times))) + sine(times, 50, 500) + 0.01
    data[0] = 0.262
    data[1] += sine(times, 20, 200)
    data[2] += sine(times, 60, 70)
    data[3] -= 0.1
    data[4, 100] = np.nan
    data[5] += sine(times, 10, 25)
    check = scope_of(acquisition(16), data, times).check()
    assert [each.problem for each in check.values()] == ["flat", "noisy", "mains", "offset", "missing"] + [
        None
    ] * 11
    assert check["A2"].noise_uv == pytest.approx(200 / np.sqrt(2), rel=0.05)
    assert check["A3"].mains_uv == pytest.approx(70 / np.sqrt(2), rel=0.15)
    assert check["A4"].offset_mv == pytest.approx(-90, abs=0.1)
    assert check["A6"].alpha > 0.9 > 0.3 > check["A7"].alpha


def test_a_blink_is_not_noise():
    times = np.arange(2000) / 250
    blink = 300e-6 * np.exp(-(((times - 4) / 0.1) ** 2))
    assert check_signal(("Fp1",), (blink + sine(times, 10, 10))[None], 250.0)["Fp1"].problem is None


def test_marking_a_channel_as_bad_keeps_the_traces_and_other_channels_clear_them():
    trace_buffer = scope_of(acquisition(2, 250.0), np.ones((2, 1000)), np.arange(1000) / 250)
    trace_buffer.push(acquisition(2, 250.0, bads=("A1",)))
    assert trace_buffer.traces().data.shape == (2, 500)
    trace_buffer.push(acquisition(3, 250.0))
    assert trace_buffer.traces() is None


def test_too_little_signal_is_not_judged():
    assert check_signal(("Fz",), np.zeros((1, 100)), 250.0) is None
