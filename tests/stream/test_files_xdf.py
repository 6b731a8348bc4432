import numpy as np
import pytest

from eegprint.core.errors import InputError
from eegprint.core.records import Acquisition
from eegprint.core.settings import Settings
from eegprint.stream.xdf import Channel, Header, RecordingWriter, Stream
from tests.recordings import (
    NAMES,
    counts_of,
    eeg_stream,
    events_of,
    gaps_of,
    marker_stream,
    noise,
    notes_of,
    opened,
    pulses,
    samples_of,
    write_xdf,
)

TIMES = [1.0, 1.1, 1.9, 2.0]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.xdf"


@pytest.mark.parametrize("rate", [0, 10_000])
@pytest.mark.parametrize("values", [[1, 1, 2, 1], [1.0, 1.0, 2.0, 1.0], ["1", "1", "2", "1"]])
def test_markers_keep_their_labels_and_times(path, values, rate):
    recording = opened(write_xdf(path, eeg_stream(), marker_stream(values, TIMES, rate=rate)))
    assert counts_of(recording) == {"1": 3, "2": 1}
    assert [marker.time for marker in recording.markers] == TIMES


def test_clock_offsets_are_applied(path):
    cues = marker_stream(["2"], [5001.0], offset=-5000.0)
    assert events_of(opened(write_xdf(path, eeg_stream(offset=0.0), cues))) == [(250, "2")]


def test_scattered_stamps_are_no_gaps_and_lost_samples_are(path):
    stamps = np.arange(5000) / 250 + np.repeat(np.random.default_rng(0).normal(0, 0.002, 500), 10)
    assert gaps_of(opened(write_xdf(path, eeg_stream(20, stamps=stamps)))) == []
    stamps[3000:] += 0.2
    assert gaps_of(opened(write_xdf(path, eeg_stream(20, stamps=stamps)))) == [3000]


@pytest.mark.parametrize("restart", [0.0, 98.0])
def test_markers_follow_a_clock_that_starts_again(path, restart):
    stamps = np.concatenate([100 + np.arange(1000) / 250, restart + np.arange(1000) / 250])
    cues = marker_stream(["1", "2", "0"], [101, 103, restart + 3])
    recording = opened(write_xdf(path, eeg_stream(8, stamps=stamps), cues))
    assert events_of(recording) == [(250, "1"), (750, "2"), (1750, "0")]


def test_the_status_word_is_never_eeg(path):
    def biosemi(events):
        values = np.column_stack([pulses(events, 1000, -8191999), noise(1000).T * 1e6])
        return opened(write_xdf(path, eeg_stream(values=values, labels=["Trig1", *NAMES])))

    assert biosemi([]).acquisition.names == tuple(NAMES)
    assert "No triggers seen" in notes_of(biosemi([]))
    assert events_of(biosemi([(300, 2), (600, 2)])) == [(300, "3"), (600, "3")]


def test_a_marker_gives_the_label_and_its_trigger_the_onset(path):
    values = np.column_stack([pulses([(260, 11), (385, 12), (510, 11)], 1000), noise(1000).T * 1e6])
    streams = eeg_stream(values=values, labels=["Trig1", *NAMES]), marker_stream(["1", "2", "1"], [1, 1.5, 2])
    assert events_of(opened(write_xdf(path, *streams))) == [(260, "1"), (385, "2"), (510, "1")]


def test_two_amplifiers_need_a_choice(path):
    write_xdf(path, eeg_stream(), eeg_stream(sfreq=500, name="other"))
    with pytest.raises(InputError, match=r"--stream with one of: 1 'amp'.*2 'other'"):
        opened(path)
    assert [opened(path, stream=choice).acquisition.sfreq for choice in ("Other", "1")] == [500, 250]


def test_another_marker_stream_can_be_chosen(data):
    recording = opened(data / "xdf" / "switch_example.xdf", markers="PythonResponse")
    assert len(recording.markers) == 581
    with pytest.raises(InputError, match="UnityMarkerStream"):
        opened(data / "xdf" / "switch_example.xdf", markers="nothing")


def test_a_file_cut_at_any_byte_gives_whole_chunks_only(path):
    eeg = eeg_stream(1, sfreq=120, labels=["Fz"], values=noise(120, 1).T * 1e6)
    content = write_xdf(path, marker_stream(["long label"], [0.1]), eeg).read_bytes()
    whole, sizes = samples_of(opened(path)), set()
    for cut in range(1, content.index(b"<end>"), 13):
        path.write_bytes(content[:cut])
        try:
            recording = opened(path)
        except InputError as error:
            assert "cut short" in str(error) and not sizes
            continue
        sizes.add(recording.n_samples)
        assert "cut short" in notes_of(recording)
        assert counts_of(recording) == {"long label": 1}
        np.testing.assert_array_equal(samples_of(recording), whole[:, : recording.n_samples])
    assert sizes == {50, 100, 120}


def test_our_own_recording_brings_its_settings(path):
    with RecordingWriter(
        path, Header(settings=Settings(depth=2), simulated=True, participant="P7")
    ) as writer:
        eeg = writer.add(Stream("amp", "EEG", 250, "float32", (Channel("Fz", "microvolts", "EEG"),)))
        cues = writer.add(Stream("cues", "Markers", 0, "string", (Channel("marker"),)))
        writer.samples(cues, [["2"]], [11.0])
        writer.samples(eeg, noise(1000, 1).T * 1e6, 10 + np.arange(1000) / 250)
    recording = opened(path)
    assert (recording.settings.depth, recording.n_samples, recording.acquisition.simulated) == (2, 1000, True)
    assert recording.participant == "P7"
    assert isinstance(next(recording.records()), Acquisition)
    raw = recording.to_raw()
    assert (list(raw.annotations.onset), list(raw.annotations.description)) == ([1.0], ["2"])
    np.testing.assert_allclose(raw.get_data(), noise(1000, 1), rtol=1e-6)
    assert opened(path, markers="cues").acquisition.simulated
