"""The presenter with real LSL and a silent output."""

import time
import uuid
from contextlib import closing
from itertools import groupby

import numpy as np
import pytest
from mne_lsl.lsl import local_clock

from eegprint.core import lsl
from eegprint.core.errors import InputError
from eegprint.core.protocol import load_protocol
from eegprint.core.runs import run_number
from eegprint.stimulus import devices
from eegprint.stimulus.presenter import Presenter
from eegprint.stimulus.schedule import Position, make_plan
from eegprint.stimulus.state import Setup
from tests.listener import Listener

PROTOCOL = load_protocol("published").changed(stimuli_per_run=40, runs_per_block=1, rounds=1, pause=5)
PLAN = make_plan(PROTOCOL, "Jo Bloggs")


def presenting(**options):
    lsl.configure()
    name = f"test-{uuid.uuid4().hex}"
    options = {"sound": "silent", "speed": 40} | options
    return closing(Presenter(Setup(PROTOCOL, PLAN, name, **options))), name


def step_until(presenter, reached):
    deadline = time.monotonic() + 60
    while not reached(presenter.state()):
        assert time.monotonic() < deadline
        presenter.step()
        time.sleep(0.005)


def stretches(markers):
    return [list(group) for _, group in groupby(markers, lambda marker: marker.run)]


def test_a_whole_plan_in_experiment_time():
    opened, name = presenting()
    with opened as presenter:
        presenter.start()
        time.sleep(0.1)
        presenter.step()
        assert (presenter.state().phase, presenter.state().total_played) == ("waiting", 0)
        assert presenter.state().seconds_left == pytest.approx((120 * 0.45 + 10) / 40)
        listener = Listener(name)
        before = local_clock()
        step_until(presenter, lambda state: state.phase == "finished")
        assert (presenter.state().total_played, presenter.state().seconds_left) == (120, 0)
    runs = stretches(listener.markers(120))
    for run, planned in zip(runs, PLAN.runs, strict=True):
        assert "".join(marker.label for marker in run) == planned.symbols
        assert [(m.condition, m.index, m.fault) for m in run] == [
            (planned.condition, n, "") for n in range(40)
        ]
        assert np.diff([marker.time for marker in run]) == pytest.approx(0.45)
    assert runs[1][0].time - runs[0][-1].time > 5
    assert before < runs[0][0].time / 40 < local_clock()
    assert listener.description.trees == PROTOCOL.trees
    assert "bloggs" not in listener.xml.lower()
    assert str(PLAN.runs[0].seed) not in listener.xml


def test_continue_pause_and_repeat():
    opened, name = presenting(first=Position(2, 7), speed=10)
    with opened as presenter:
        listener = Listener(name)
        presenter.play_sample()
        presenter.start()
        step_until(presenter, lambda state: state.played > 9)
        presenter.set_level(-3)
        presenter.pause()
        paused = presenter.state()
        time.sleep(0.2)
        presenter.step()
        assert (presenter.state().phase, presenter.state().played) == ("paused", paused.played)
        assert paused.level_db == -12
        presenter.start()
        step_until(presenter, lambda state: state.phase == "finished")
        presenter.repeat()
        step_until(presenter, lambda state: state.played > 2)
    first, resumed, repeated = stretches(listener.markers(33 + presenter.state().played))
    assert [marker.index for marker in first + resumed] == list(range(7, 40))
    assert resumed[0].time - first[-1].time > 0.9
    assert [marker.index for marker in repeated] == list(range(presenter.state().played))
    for marker in first + resumed + repeated:
        assert marker.label == PLAN.runs[2].symbols[marker.index]
        assert run_number(marker.run) == 2


def test_the_sound_waits_while_its_recorder_is_away():
    opened, name = presenting(speed=5)
    with opened as presenter:
        listener = Listener(name)
        presenter.start()
        step_until(presenter, lambda state: state.played > 1)
        listener.leave()
        step_until(presenter, lambda state: state.phase == "waiting")
        reached = presenter.state().total_played
        listener = Listener(name)
        step_until(presenter, lambda state: state.total_played > reached + 1)
    assert presenter.state().played - 1 == listener.markers(2)[-1].index


def test_only_the_demo_may_run_without_portaudio(monkeypatch):
    def missing():
        raise InputError("The PortAudio library is missing.")

    monkeypatch.setattr(devices, "portaudio", missing)
    with pytest.raises(InputError, match="PortAudio"):
        presenting(sound="device", speed=1)
    with presenting(sound="if-possible", speed=1)[0] as presenter:
        assert presenter.state().output == ""
        assert presenter.state().notes == ("The PortAudio library is missing. Running without sound.",)
