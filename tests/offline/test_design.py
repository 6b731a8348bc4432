import tomllib
from pathlib import Path

import numpy as np
import pytest

from eegprint.core.errors import InputError
from eegprint.core.protocol import Protocol, load_protocol
from eegprint.offline.study import design
from eegprint.offline.study.design import check_design, planned_sequence, question, questions
from eegprint.offline.study.design_search import search_design
from tests.helpers import document, invoke, refusal

PUBLISHED, REVERSAL = load_protocol("published"), load_protocol("reversal")
STUDY = Path(__file__).parents[1] / "stimulus" / "study.toml"


def per_stimulus(protocol, name="prediction", condition=None):
    found = [question(planned_sequence(protocol, f"P{n}"), name, condition) for n in range(3)]
    return np.mean([one.information / one.stimuli for one in found])


def searched(*arguments, **options):
    return Protocol.of(**tomllib.loads(search_design(*arguments, **options)))


def test_information_is_that_of_a_difference_of_two_means():
    cycle = Protocol.of(version=2, stimuli_per_run=400, conditions=[{"name": "a", "symbols": "2110" * 100}])
    found = {one.name: one for one in questions(cycle.changed(analysis={"contrasts": ["21-11", "00-10"]}))}
    assert found["2-1"].information == pytest.approx(100 * 200 / 300)
    assert found["21-11"].information == found["history"].information == pytest.approx(50)
    assert found["response"].information == pytest.approx(75)
    assert "ends in 00" in found["00-10"].reason
    assert found["prediction"].stimuli_needed(1, 8) is None
    assert found["2-1"].stimuli_needed(0.25, 8) == pytest.approx(
        4 * found["2-1"].stimuli_needed(0.5, 8), rel=0.01
    )


def test_a_fixed_cycle_has_no_history():
    cycle = Protocol.of(
        version=2, conditions=[{"name": "a", "contexts": {"0": [0, 1], "1": [1, 0]}}], rounds=2
    )
    with pytest.raises(InputError, match=r"stop.finding: .*history"):
        check_design(cycle.changed(stop={"finding": "history"}))


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"order": ["up"] * 4, "conditions": REVERSAL.conditions[:1]}, "one rule"),
        ({"order": ["up", "up", "down", "down"]}, "taking turns"),
        (
            {"conditions": [REVERSAL.conditions[0], REVERSAL.conditions[1].changed(sounds={0: "weak"})]},
            "sounds",
        ),
        (
            {"conditions": [REVERSAL.conditions[0], REVERSAL.conditions[1].changed(interval=0.9)]},
            "stimuli come every",
        ),
    ],
)
def test_a_stopping_rule_that_the_design_cannot_test(changes, reason):
    with pytest.raises(InputError, match=f"stop.finding: .*{reason}"):
        check_design(REVERSAL.changed(stop={"finding": "prediction"}, **changes))


def test_a_part_of_a_long_session_stands_for_the_whole(monkeypatch):
    long = REVERSAL.changed(rounds=2)
    whole = per_stimulus(long)
    monkeypatch.setattr(design, "MOST_ASSESSED", 14)
    assert per_stimulus(long) == pytest.approx(whole, rel=0.15)


@pytest.mark.parametrize("symbols", [2, 3])
def test_the_searched_design_holds_ten_times_the_published_and_does_not_follow_time(symbols):
    protocol = searched("prediction", symbols, 800)
    assert per_stimulus(protocol) > 10 * per_stimulus(PUBLISHED)
    heard = planned_sequence(protocol)
    assert len(heard) == 800
    assert np.corrcoef(heard.rules, np.arange(800))[0, 1] == pytest.approx(0, abs=1e-9)


def test_a_search_for_a_contrast_beats_the_ternary_chain():
    ternary = PUBLISHED.changed(conditions=PUBLISHED.conditions[:1])
    protocol = searched("21–11")
    assert protocol.settings.contrasts == ("21-11",)
    assert per_stimulus(protocol, "21-11", "rule") > per_stimulus(ternary, "21-11", "ternary")


def test_the_command(tmp_path):
    asked = {(one["condition"], one["name"]): one for one in document("protocol", STUDY)["questions"]}
    assert asked[None, "prediction"]["stimuli_needed"] < 1596
    assert {("up", "response"), ("up", "history"), ("down", "surprise")} <= set(asked)

    file = tmp_path / "best.toml"
    assert "Wrote" in invoke("protocol", file, "--search", "history", "--symbols", 12).stdout
    assert len(load_protocol(file).symbols) == 12
    assert "exists already" in refusal("protocol", file, "--search", "history")
    assert "--search" in refusal("protocol", file, "--symbols", 4)
    assert "--symbols" in refusal("protocol", "--search", "prediction", "--symbols", 37)
    assert "--symbols" in refusal("protocol", "--search", "51-11")
    invoke("protocol", "--new", tmp_path / "new.toml", "--preset", "reversal")
    assert load_protocol(tmp_path / "new.toml") == REVERSAL
