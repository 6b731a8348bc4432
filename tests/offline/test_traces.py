import numpy as np
import pytest
from scipy import signal

from eegprint import InputError
from eegprint.offline.preprocess.continuous import as_recording, load, timed_markers
from tests.helpers import invoke


@pytest.mark.parametrize("length", [100, 8192, 8193, 8232, 20_001])
def test_reducing_in_blocks_equals_reducing_at_once(length):
    data = 1e-5 * np.random.default_rng(0).standard_normal((2, length))
    traces = load(as_recording(data, sfreq=1024), [0], 250, unfiltered=[1])
    assert traces.acquisition.sfreq == 256
    np.testing.assert_allclose(
        traces.data[0], signal.resample_poly(data[0], 1, 4, padtype="edge"), atol=1e-11
    )
    np.testing.assert_allclose(traces.data[1], data[1, ::4], atol=1e-11)


def test_excerpts_come_from_all_over_and_their_joins_are_marked():
    data = 1e-7 * np.arange(100_000.0)
    (row,) = load(as_recording(data, sfreq=100), [0], 100, longest=200).data
    assert len(row) < 21_000 and np.nanmax(row) > 0.9 * data[-1]
    assert np.nanmax(np.diff(row)) < 2e-7


def test_the_markers_of_our_own_recordings_are_placed_among_the_samples(tmp_path):
    invoke("simulate", "--stimuli", 10, "--channels", "Fz,Pz", "--out", tmp_path / "run.xdf")
    times = [time for time, _ in timed_markers(as_recording(tmp_path / "run.xdf"))]
    assert times == pytest.approx(3 + 0.45 * np.arange(10), abs=0.003)


@pytest.mark.parametrize(
    ("source", "sfreq", "message"),
    [
        (np.zeros((500, 2)), 100, "channels by samples"),
        ([[1, 2], [3]], 100, "`source` must be"),
        ([], 100, "`source` must be"),
        (np.zeros(500), None, "sfreq"),
        (np.zeros(500), 10, "30 Hz"),
    ],
)
def test_bad_arrays(source, sfreq, message):
    with pytest.raises(InputError, match=message):
        as_recording(source, sfreq=sfreq)
