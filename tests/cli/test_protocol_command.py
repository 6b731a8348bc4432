import pytest

from eegprint.core.protocol import load_protocol
from tests.helpers import document, invoke, refusal


def test_a_new_file_is_the_preset_and_is_never_overwritten(tmp_path):
    path = tmp_path / "study.toml"
    assert "no protocol file" in refusal("protocol", path)
    assert "Wrote" in invoke("protocol", "--new", path).stdout
    assert load_protocol(path) == load_protocol("published")
    assert invoke("protocol").stdout == path.read_text(encoding="utf-8")

    path.write_text(path.read_text(encoding="utf-8").replace("rounds = 2", "rounds = 1"), encoding="utf-8")
    assert "exists already" in refusal("protocol", "--new", path)
    checked = document("protocol", path)
    assert (len(checked["runs"]), checked["stimuli"]) == (9, 9 * 133)
    assert checked["seconds"] == pytest.approx(9 * 133 * 0.45 + 8 * 15)


def test_a_missing_sound_is_found_before_the_day(tmp_path):
    path = tmp_path / "study.toml"
    path.write_text(invoke("protocol").stdout.replace('2 = "strong"', '2 = "clap.wav"'), encoding="utf-8")
    assert "sounds.2: There is no file" in refusal("protocol", path)
