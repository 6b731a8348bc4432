"""Protocols, plans and calibrations that release 0.1.0 read or wrote."""

import json
from pathlib import Path

import pytest

from eegprint.core.protocol import Protocol, load_protocol
from eegprint.stimulus.calibration import stored
from eegprint.stimulus.schedule import SessionPlan, duration, make_plan

RELEASED = Path(__file__).with_name("released")
EXPECTED = json.loads((RELEASED / "expected.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    ("file", "participant", "key"),
    [
        (RELEASED / "small.toml", "P01", "small.toml for P01"),
        (RELEASED / "published.toml", "P07", "published for P07"),
        ("published", "P07", "published for P07"),
    ],
)
def test_the_same_plan_for_the_same_id(file, participant, key):
    plan = make_plan(load_protocol(file), participant)
    assert [[run.condition, run.symbols] for run in plan.runs] == EXPECTED[key]


def test_a_stored_plan_is_the_one_that_its_stored_protocol_gives():
    about = json.loads((RELEASED / "stored.json").read_text(encoding="utf-8"))
    plan = SessionPlan.model_validate(about["plan"])
    assert plan == make_plan(Protocol.model_validate(about["protocol"]), "P01")
    assert plan == make_plan(load_protocol(RELEASED / "small.toml"), "P01")


def test_no_pause_in_version_1_is_still_a_break_of_one_second():
    protocol = load_protocol(RELEASED / "small.toml").changed(pause=0)
    plan = make_plan(protocol, "P01")
    assert [[run.condition, run.symbols] for run in plan.runs] == EXPECTED["small.toml for P01"]
    assert duration(protocol, plan) == pytest.approx(160 * 0.45 + 1)


def test_a_stored_calibration_applies(monkeypatch):
    monkeypatch.setenv("EEGPRINT_CONFIG", str(RELEASED))
    assert stored("pulse, ALSA", 48_000, 0.2).delay_ms == -1.316
