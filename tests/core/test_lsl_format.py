import os
import subprocess
import sys
from pathlib import Path

import pytest

from eegprint.core import lsl
from eegprint.core.errors import InputError
from eegprint.core.records import Marker
from eegprint.core.tree import built_in


def test_a_marker_survives_the_wire():
    marker = Marker(3.5, "2", condition="a <b> & é", run="3-abc123", index=0, fault="audio underflow")
    assert len(lsl.encode(marker)) == 1
    assert lsl.decode(lsl.encode(marker), 3.5) == marker


@pytest.mark.parametrize("sample", [["S 1"], ["S 1", "x"], ["S 1", "a", "b", "c", "d"]])
def test_other_presenters_give_a_label(sample):
    assert lsl.decode(sample, 1.0) == Marker(1.0, "S 1")


def test_the_five_channels_of_the_first_release_are_still_read():
    assert lsl.decode(["2", "a", "1-f", "7", ""], 1.0) == Marker(1.0, "2", condition="a", run="1-f", index=7)


def test_description():
    description = lsl.Description(trees={"t": built_in("ternary", 0.3)}, interval=0.45, runs=[("t", 9)])
    assert lsl.Description.parse(description.model_dump_json()) == description
    assert lsl.Description.parse("") is None
    with pytest.raises(InputError, match="same version"):
        lsl.Description.parse(description.model_dump_json().replace('"version":2', '"version":3'))


def test_network_gives_the_choice_back_to_the_lab(monkeypatch):
    monkeypatch.setenv("LSLAPICFG", "lab.cfg")
    lsl.configure(network=True)
    assert os.environ["LSLAPICFG"] == "lab.cfg"
    lsl.configure()
    lsl.configure(network=True)
    assert "LSLAPICFG" not in os.environ


def test_a_child_ignores_config_files_that_lie_around(tmp_path, monkeypatch):
    stray = tmp_path / "lsl_api.cfg"
    ours = Path(lsl.LOCAL_CONFIG).read_text(encoding="utf-8")
    stray.write_text(ours.replace("SessionID = default", "SessionID = stray"), encoding="utf-8")
    monkeypatch.setenv("LSLAPICFG", str(stray))
    lsl.configure()
    script = (
        "from mne_lsl.lsl import *\n"
        "outlet = StreamOutlet(StreamInfo('config-test', 'Test', 1, 0.0, 'string', 'config-test'))\n"
        "info = outlet.get_sinfo()\n"
        "print(info.session_id, '<v6data_port>0<' in info.as_xml)"
    )
    child = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert child.stdout.split() == ["default", "True"]
    assert list(tmp_path.iterdir()) == [stray]
