import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

from eegprint.analysis import group
from eegprint.core.errors import InputError
from eegprint.core.records import Chunk
from eegprint.core.tree import built_in
from eegprint.core.waves import Wave
from eegprint.offline.study.parallel import Workers
from eegprint.offline.study.power import chances, power
from eegprint.offline.study.power.estimating import estimate_power
from eegprint.offline.study.power.participant import final_looks
from eegprint.offline.study.power.scenario import Scenario
from eegprint.pipeline.pipeline import run
from eegprint.stream.simulator.profile import Profile
from eegprint.stream.simulator.recording import simulated_recording
from tests.helpers import document, invoke, refusal

TERNARY = built_in("ternary")
SMALL = ("--stimuli", 120, "--runs", 6, "--participants", 1, "--participants", 12, "--jobs", 1)
QUICK = {"channels": ["Fz", "Cz", "Pz"], "sfreq": 125}


def test_power_grows_with_strength_and_participants(tmp_path):
    strengths = ("--strength", 0, "--strength", 3, "--strength", 40)
    found = document("power", *SMALL, *strengths, "--channels", "Fz,Pz", "--sfreq", 125, "--out", tmp_path)
    chance = {
        (c["strength_uv"], c["participants"]): c["power"] for c in found["table"] if c["stimuli"] == 120
    }
    assert chance[0, 1] <= 1 / 6 and chance[0, 12] < 0.2
    assert chance[3, 1] < chance[3, 12]
    assert chance[40, 1] == chance[40, 12] == 1
    needed = {(row["strength_uv"], row["participants"]): row["stimuli"] for row in found["needed"]}
    assert (needed[0, 12], needed[40, 12]) == (None, 60)
    assert (tmp_path / "figures" / "power.svg").stat().st_size
    assert len((tmp_path / "tables" / "power.csv").read_text().splitlines()) == 1 + len(found["table"])


def test_a_groups_interval_covers_the_true_power_without_covering_everything():
    rng = np.random.default_rng(0)

    def p_values(*shape):
        return stats.norm.sf(rng.normal(1, 1, shape))

    population = p_values(20_000, 5)
    truth = np.mean(group.group_p(population, population, 1)[1] <= 0.05)
    found = [chances.combined(pool, pool, 5, 1, seed) for seed, pool in enumerate(p_values(40, 40))]
    assert np.mean([one.low <= truth <= one.high for one in found]) >= 0.85
    assert np.mean([one.high - one.low for one in found]) < 0.6


def test_groups_do_not_find_the_noise_that_their_pool_shares():
    def wave(values):
        return Wave(("a", "b"), np.arange(40) / 100, values, values, (0, 0), (0, 0), ())

    noise = np.random.default_rng(0).normal(size=(24, 2, 40))
    bump = 2 * np.exp(-0.5 * ((np.arange(40) - 20) / 4) ** 2)
    noises = list(map(wave, noise))
    assert chances.of_waves(noises, noises, 24, 0.05, 0).power <= 0.15
    assert chances.of_waves(list(map(wave, noise + bump)), noises, 24, 0.05, 0).power == 1


@pytest.mark.parametrize(
    ("heard", "finding", "strength", "stimuli"),
    [
        (TERNARY, "history", 6, 160),
        (TERNARY, "response", 6, 160),
        (TERNARY, "21-11", 6, 160),
        ("reversal", "prediction", 1.5, 532),
    ],
)
def test_a_simulated_participant_gets_the_p_value_that_analyze_gives(heard, finding, strength, stimuli):
    scenario = Scenario.of(heard, Profile(**QUICK), finding=finding, stimuli=stimuli)
    person = scenario.person(0, strength)
    session = scenario.session(person)
    snapshot = run(session.records(), session.settings).finish()
    result = snapshot.results[session.runs[0].condition]
    expected = {
        "history": lambda: result.head.looks[-1].p_history,
        "response": lambda: result.head.looks[-1].p_response,
        "21-11": lambda: result.contrasts["21-11"].p_value,
        "prediction": lambda: snapshot.prediction.p_value,
    }[finding]()
    assert expected < 1
    assert final_looks(person, scenario, [stimuli])[0].p_value == pytest.approx(expected, rel=1e-3)


def test_prediction_from_python(tmp_path):
    result = power(
        "reversal", "prediction", strength_uv=6, participants=[1, 6], stimuli=532, runs=3, jobs=1, **QUICK
    )
    frame = result.to_data_frame().set_index(["participants", "stimuli"])
    assert frame.power[1, 133] == frame.power[6, 133] == 0  # one rule so far
    assert frame.power[1, 532] == frame.power[6, 532] == 1
    assert f"prediction in one participant (80%): {result.stimuli_needed(6)} at 6 µV a bit" in repr(result)
    axes = Figure().add_subplot()
    assert result.plot(ax=axes) is axes.figure
    assert axes.lines[1].get_ydata().tolist() == frame.power[1].tolist()
    assert "6 µV a bit" in result.save(tmp_path).read_text(encoding="utf-8")
    with pytest.raises(InputError, match="strengths are 6"):
        result.plot(1)


def test_a_session_longer_than_its_protocol_goes_round_again():
    scenario = Scenario.of("reversal", Profile(), stimuli=2000, condition="DOWN")
    assert (scenario.condition, len(scenario.session(scenario.person(0, 1)).markers)) == ("down", 2000)


def test_a_pilots_own_responses_do_not_pass_for_an_effect():
    profile = Profile(channels=("Fz",), strength_uv=12, sfreq=125)
    pilot = np.hstack([one.data for one in simulated_recording(profile, 1000) if isinstance(one, Chunk)])
    table = estimate_power(Scenario.of(TERNARY, profile, pilot, stimuli=190), [0], [1], 1, 8, 0.8, Workers(1))
    assert max(cell.power for cell in table.cells) <= 1 / 8


@pytest.mark.parametrize("pilot", ["neuromat/V09_response.mat", "bdf/Newtest17-256.bdf"])
def test_a_real_pilot(data, tmp_path, pilot):
    result = invoke(
        "power", *SMALL, "--runs", 2, "--strength", 60, "--pilot", data / pilot, "--out", tmp_path
    )
    assert result.stdout.splitlines()[-3].split() == ["12", "100%", "100%", "100%", "60"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--stimuli", 20], "first verdict"),
        (["--strength", -1], "strength_uv"),
        (["--finding", "prediction"], "one rule"),
        (["--finding", "22-11"], "ends in 22"),
        (["--protocol", "reversal", "--tree", "ternary"], "protocol sets"),
        (["--protocol", "reversal", "--condition", "left"], "no condition 'left'"),
    ],
)
def test_refusals(tmp_path, arguments, message):
    assert message in refusal("power", *arguments, "--out", tmp_path)
