import numpy as np
import pytest
from scipy.io import wavfile

from eegprint.core.errors import InputError
from eegprint.core.protocol import load_protocol
from eegprint.stimulus.sounds import check_sounds, clap, read_wav


def tone(rate, seconds=0.1):
    return 0.5 * np.cos(2 * np.pi * 500 * np.arange(round(rate * seconds)) / rate)


@pytest.mark.parametrize("rate", [44_100, 48_000])
def test_claps_start_at_their_peak_and_differ_in_strength(rate):
    strong, weak = clap(rate, strong=True), clap(rate, strong=False)
    for sound in (strong, weak):
        assert sound[0, 0] == np.abs(sound).max() <= 1
        assert np.abs(sound[-1]).max() < 1e-4
    assert strong.std() > 2.5 * weak.std()


@pytest.mark.parametrize(
    ("rate", "convert"),
    [
        (48_000, np.float32),
        (44_100, lambda wave: np.int16(wave * 2**15)),
        (96_000, lambda wave: np.int32(np.c_[wave, wave] * 2**31)),
        (22_050, lambda wave: np.uint8(wave * 128 + 128)),
    ],
)
def test_any_encoding_gives_the_same_sound_with_no_shift(tmp_path, rate, convert):
    wavfile.write(tmp_path / "a.wav", rate, convert(tone(rate)))
    sound = read_wav(tmp_path / "a.wav", 48_000)
    assert np.abs(sound[50:4700] - tone(48_000)[50:4700, None]).max() < 0.015


def test_unusable_files(tmp_path):
    path = tmp_path / "a.wav"
    with pytest.raises(InputError, match="no file"):
        read_wav(path, 48_000)
    for wave, message in [([np.nan], "full scale"), ([], "empty")]:
        wavfile.write(path, 8000, np.float32(wave))
        with pytest.raises(InputError, match=message):
            read_wav(path, 48_000)
    wavfile.write(path, 8000, np.float32(tone(8000)))
    whole = path.read_bytes()
    for content in [b"ID3 an MP3 file", *(whole[:cut] for cut in range(100))]:
        path.write_bytes(content)
        with pytest.raises(InputError, match=r"a\.wav"):
            read_wav(path, 48_000)


def test_a_late_start_is_reported_and_a_silent_tail_is_not(tmp_path):
    wavfile.write(tmp_path / "late.wav", 8000, np.float32(np.r_[np.zeros(240), tone(8000), np.zeros(8000)]))
    protocol = load_protocol("published")
    assert check_sounds(protocol) == []
    (note,) = check_sounds(protocol.changed(sounds={2: str(tmp_path / "late.wav")}))
    assert "late.wav starts with 30 ms" in note
