import signal
import time
from unittest.mock import Mock

import numpy as np
import pytest
import pyxdf

from eegprint.cli.live import narrate
from eegprint.cli.terminal import Interrupts
from eegprint.core.results import Snapshot
from eegprint.live.feed import Status
from tests.amplifiers import (
    ActiViewStandIn,
    LslAmplifier,
    as_frames,
    bdf_frames,
    counted,
    local_clock,
    marker_outlet,
    unique,
)
from tests.helpers import document, refusal
from tests.sessions import Command, findings, markers_in, need_signals

pytestmark = pytest.mark.realtime


def test_actiview_with_real_samples_and_triggers_ends_after_the_last_epoch(tmp_path, data):
    frames, sfreq = bdf_frames(data / "bdf" / "Newtest17-256.bdf")
    status = np.full(len(frames), 0x1CFF00)
    for n, onset in enumerate(range(256, len(frames) - 10, 115)):
        status[onset : onset + 3] |= (202, 7, 7)[n % 3]
    frames = frames.copy()
    frames[:, -1] = as_frames(status)
    with ActiViewStandIn(frames, sfreq) as server:
        live = document(
            *("watch", "--biosemi", f"127.0.0.1:{server.port}", "--n-channels", 17, "--sfreq", sfreq),
            *("--markers", unique("none"), "--event", "202=2", "--event", "7=1", "--stimuli", 9),
            *("--channels", "A1", "--reject", 1000, "--headless", "--out", tmp_path),
        )
    assert (live["stimuli"], live["epochs"]) == ({"1": 6, "2": 3}, {"used": 7, "dropped": {"no history": 2}})
    assert findings(document("analyze", live["recording"])) == findings(live)
    samples = pyxdf.load_xdf(live["recording"])[0][0]["time_series"].astype(float) * ([32] * 16 + [1])
    assert np.array_equal(as_frames(samples), frames[: len(samples)])


@need_signals
def test_every_sample_and_marker_outlives_a_frozen_window_and_racing_markers(tmp_path):
    markers = marker_outlet(name := unique("psychopy"), "float32", sfreq=10_000)
    with (
        LslAmplifier() as amplifier,
        Command("watch", "--lsl", amplifier.stream_name, "--markers", name, out=tmp_path) as watch,
    ):
        path = watch.path
        watch.until(lambda: markers.has_consumers and amplifier.outlet.has_consumers)
        watch.process.suspend()
        start = local_clock() + 1
        onsets = start + 0.45 * np.arange(8)
        delays = [-0.5, 0, 0, 2, 0, -0.5, 0, 0]
        for n in np.argsort(onsets + delays):
            time.sleep(max(0, onsets[n] + delays[n] - local_clock()))
            markers.push_sample(np.array([(1, 1, 2, 1)[n % 4]], np.float32), onsets[n])
        watch.until_markers(8)
        watch.until(lambda: local_clock() > onsets[-1] + 1)
        watch.process.resume()
        watch.signal_all(signal.SIGTERM)
        live = watch.result()
    assert (live["stimuli"], live["epochs"]) == ({"1": 6, "2": 2}, {"used": 6, "dropped": {"no history": 2}})
    assert sorted(marker.time for marker in markers_in(path)) == list(onsets)
    streams = pyxdf.load_xdf(path, synchronize_clocks=False, dejitter_timestamps=False)[0]
    (eeg,) = (stream for stream in streams if stream["info"]["type"] == ["EEG"])
    numbers = int(eeg["time_series"][0, -1]) + np.arange(len(eeg["time_stamps"]))
    assert np.array_equal(eeg["time_series"], counted(numbers, 3))
    assert np.array_equal(eeg["time_stamps"], amplifier.stamps(numbers))


def test_a_message_is_not_repeated_for_each_count(capsys):
    problems = ["Lost: 'a' ×1, 'b' ×1.", "Lost: 'b' ×2, 'a' ×1.", None, "Lost: 'b' ×3, 'a' ×1."]
    session = Mock(sound=None, stimuli=0, waits_for_keys=False)
    session.status.return_value = Status("running", "amplifier")
    session.wait.side_effect = [False] * len(problems) + [True]
    session.snapshot.side_effect = [Snapshot(problem=problem) for problem in problems]
    narrate(session, Interrupts())
    assert capsys.readouterr().err.splitlines() == [problems[0], problems[3]]


def watching(tmp_path, *options):
    return refusal("watch", "--headless", "--wait", 3, "--out", tmp_path, *options)


def test_markers_without_eeg_are_kept_and_explained(tmp_path):
    markers = marker_outlet(name := unique("markers"))
    with Command(
        "watch", "--lsl", "absent", "--markers", name, "--headless", "--wait", 5, out=tmp_path
    ) as watch:
        path = watch.path
        watch.until(lambda: markers.has_consumers)
        markers.push_sample(["2"])
        assert "no LSL stream named 'absent'" in watch.refusal()
    assert [marker.label for marker in markers_in(path)] == ["2"]


def test_eeg_without_markers_is_kept_and_explained(tmp_path):
    with LslAmplifier() as amplifier:
        message = watching(tmp_path, "--lsl", amplifier.stream_name, "--markers", unique("absent"))
    (path,) = tmp_path.glob("*.xdf")
    assert "No markers" in message and str(path) in message


def test_unknown_units_are_refused_and_leave_no_file(tmp_path):
    with LslAmplifier(unit="counts") as amplifier:
        assert "--units" in watching(tmp_path, "--lsl", amplifier.stream_name, "--wait", 30)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (("--biosemi", "8888", "--n-channels", 17, "--sfreq", 256), "HOST:PORT"),
        (("--biosemi", "localhost:8888"), "--n-channels"),
        (("--sfreq", 256), "--biosemi"),
        (("--units", "furlongs"), "uV"),
        (("--participant", "a\nb"), "printable"),
    ],
)
def test_options_that_make_no_sense_are_refused_at_once(tmp_path, options, advice):
    assert advice in watching(tmp_path, *options)
