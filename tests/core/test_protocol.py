import re

import pytest

from eegprint.core.errors import InputError
from eegprint.core.protocol import PRESETS, Protocol, load_protocol
from eegprint.core.tree import built_in

ONE = '\n[[conditions]]\nname = "a"\ntree = "ternary"\n'
FOUR_SYMBOLS = '\n[[conditions]]\nname = "a"\ncontexts = { "" = [0.25, 0.25, 0.25, 0.25] }\n'


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "p.toml").write_bytes(text.encode(encoding))
        return load_protocol(tmp_path / "p.toml")

    return load


def test_the_preset_is_the_published_experiment_and_survives_storage():
    protocol = load_protocol("Published")
    assert protocol.trees == {name: built_in(name, 0.2) for name in ("ternary", "quaternary", "independent")}
    assert (protocol.interval, protocol.stimuli_per_run, protocol.pause) == (0.45, 133, 15)
    assert Protocol.model_validate(protocol.model_dump(mode="json")) == protocol


def test_every_commented_example_is_valid(load):
    protocol = load(re.sub(r'(?m)^# (\[|["\w]+ = )', r"\1", PRESETS["published"].read_text(encoding="utf-8")))
    assert protocol.trees["march"].contexts == ("0", "1", "2")
    assert protocol.trigger_codes == {0: 10, 1: 11, 2: 12}
    assert protocol.settings.reference == ("M1", "M2")


def test_as_windows_saves_it(load):
    typed = "version = 1" + ONE.replace("ternary", " Ternary")
    assert load(typed.replace("\n", "\r\n"), "utf-8-sig") == load("version = 1" + ONE)
    assert load(typed, "utf-16") == load(typed)
    with pytest.raises(InputError, match="UTF-8"):
        load(typed + "# µV", "cp1252")


def test_sounds_are_found_beside_the_file_and_further_symbols_get_labels(load, tmp_path):
    protocol = load(f"version = 1{FOUR_SYMBOLS}[sounds]\n3 = 'wav\\bell.wav'\n1 = 'Strong'")
    assert protocol.sounds == {0: "silence", 1: "strong", 2: "strong", 3: str(tmp_path / "wav" / "bell.wav")}
    assert protocol.settings.events == {"0": 0, "1": 1, "2": 2, "3": 3}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ONE, "version"),
        ("version = 3" + ONE, "version"),
        ("version = 1", "conditions"),
        ("version = 1\ninterval = 450" + ONE, "interval"),
        ("version = 1\ninterval = nan" + ONE, "interval"),
        ("version = 1\ninterval = true" + ONE, "interval"),
        ("version = 1\ninterval = 0,45" + ONE, "line 2.*decimals with a point"),
        ("version = 1\nintervall = 0.45" + ONE, "intervall.*Did you mean interval"),
        ("version = 1" + ONE + "interval = 0.5", "interval.*version = 2"),
        ("version = 1" + ONE + "pause = 5", "pause.*above"),
        ("version = 1\nrounds = 999\nruns_per_block = 999" + ONE, "at most 1,000 runs"),
        ("version = 1" + ONE + ONE, "name of its own"),
        ("version = 1" + ONE + "epsilon = 20", "conditions.0.epsilon"),
        ("version = 1" + ONE.replace("ternary", "waltz"), "conditions.0.*waltz"),
        ("version = 1" + ONE.replace('tree = "ternary"', 'contexts = { "" = [0.5, 0.4] }'), "sum to 0.9"),
        ("version = 1" + FOUR_SYMBOLS, "sounds: Symbol 3"),
        ("version = 1" + ONE + "[triggers]\nport = 'COM3'\ncodes = { 0 = 0 }", "triggers.codes.0"),
        ("version = 1" + ONE + "[triggers]\nport = 'COM3'\ncodes = { 0 = 11 }", "code of its own"),
        ("version = 1" + ONE + "[audio]\nlevel_db = 70", "audio.level_db"),
        ("version = 1" + ONE + "[analysis]\ndepth = 0", "analysis.depth"),
        ("version = 1" + ONE + "[analysis]\nevents = { 2 = 1 }", "analysis.events"),
        pytest.param("a = " + "[" * 5000, "too deeply", id="nested"),
        pytest.param("#" * 1_000_001, "too large", id="large"),
        pytest.param("seed = " + "9" * 5000, "not valid TOML", id="long number"),
    ],
)
def test_mistakes_are_named(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)
