import numpy as np
import pytest

from eegprint.core.records import Chunk
from eegprint.core.settings import Settings
from eegprint.core.tree import built_in
from eegprint.offline.study.parallel import Workers
from eegprint.offline.study.power import _p_values, power
from eegprint.pipeline.pipeline import run
from eegprint.stream.simulator.profile import Profile
from eegprint.stream.simulator.recording import simulated_recording
from tests.helpers import document, invoke, refusal

TERNARY = built_in("ternary")
SMALL = ("--stimuli", 130, "--runs", 6, "--participants", 1, "--participants", 12, "--jobs", 1)


def test_power_grows_with_strength_and_participants(tmp_path):
    strengths = ("--strength", 0, "--strength", 3, "--strength", 40)
    found = document("power", *SMALL, *strengths, "--channels", "Fz,Pz", "--sfreq", 125, "--out", tmp_path)
    chance = {
        (c["strength_uv"], c["participants"]): c["power"] for c in found["table"] if c["stimuli"] == 120
    }
    assert chance[0, 1] == 0 and chance[0, 12] < 0.1
    assert chance[3, 1] < chance[3, 12]
    assert chance[40, 1] == chance[40, 12] == 1
    assert all(cell["low"] <= cell["power"] <= cell["high"] for cell in found["table"])
    needed = {(row["strength_uv"], row["participants"]): row["stimuli"] for row in found["needed"]}
    assert (needed[0, 12], needed[40, 12]) == (None, 72)
    assert (tmp_path / "figures" / "power.svg").stat().st_size
    assert len((tmp_path / "tables" / "power.csv").read_text().splitlines()) == 1 + len(found["table"])


def test_a_simulated_participant_gets_the_p_value_that_analyze_gives():
    profile = Profile(channels=("Fz", "Pz"), strength_uv=14, sfreq=125)
    looks = run(simulated_recording(profile, 120), Settings()).finish().results[""].channels["Fz"].looks
    assert looks[-1].p_history < 0.5
    assert [row[0] for row in _p_values(profile, TERNARY, 120, None)] == pytest.approx(
        [look.p_history for look in looks], rel=1e-4
    )


def test_a_pilots_own_responses_do_not_pass_for_an_effect():
    profile = Profile(channels=("Fz",), strength_uv=12, sfreq=125)
    pilot = np.hstack([one.data for one in simulated_recording(profile, 1000) if isinstance(one, Chunk)])
    table = power(profile, [0], TERNARY, stimuli=190, runs=8, background=pilot, workers=Workers(1))
    assert max(cell.power for cell in table.cells) <= 1 / 8


@pytest.mark.parametrize("pilot", ["neuromat/V09_response.mat", "bdf/Newtest17-256.bdf"])
def test_a_real_pilot(data, tmp_path, pilot):
    result = invoke(
        "power", *SMALL, "--runs", 2, "--strength", 60, "--pilot", data / pilot, "--out", tmp_path
    )
    assert result.stdout.splitlines()[-3].split() == ["12", "100%", "100%", "72"]


def test_refusals(tmp_path):
    assert "first verdict" in refusal("power", "--stimuli", 20, "--out", tmp_path)
    assert "strength_uv" in refusal("power", "--strength", -1, "--out", tmp_path)
