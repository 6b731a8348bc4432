"""A task's targets in a recording that has nothing but trigger codes."""

import time
from contextlib import closing

import numpy as np

import eegprint
from eegprint.core.protocol import Protocol
from eegprint.core.records import TARGET, Marker
from eegprint.stimulus.presenter import Presenter
from eegprint.stimulus.rig import TARGET_LAG
from eegprint.stimulus.schedule import make_plan
from eegprint.stimulus.state import Setup
from eegprint.stream.events.labels import symbol_of
from eegprint.stream.events.pairing import CrossCheck
from tests.amplifiers import unique
from tests.box import Box
from tests.recordings import make_raw, rhythm


def test_a_targets_code_follows_its_symbols(tmp_path):
    box = Box(tmp_path / "port")
    protocol = Protocol.of(
        version=2,
        interval=0.1,
        stimuli_per_run=10,
        conditions=[{"name": "a", "tree": "ternary"}],
        task={"rate": 0.2, "window": (0, 0.15)},
        triggers={"port": str(box.port)},
    )
    plan = make_plan(protocol)
    setup = Setup(protocol, plan, unique("markers"), sound="silent", wait_for_consumer=False)
    with closing(Presenter(setup)) as presenter:
        presenter.start()
        while presenter.state().phase != "finished":
            presenter.step()
            time.sleep(0.01)
    box.unplug()
    (run,), expected = plan.runs, [0]
    for beat, symbol in enumerate(run.symbols):
        expected += [10 + int(symbol), 0, 99, 0] if beat in run.targets else [10 + int(symbol), 0]
    assert len(run.targets) == 2
    assert [code for code, _ in box.received] == expected


def test_the_code_disturbs_no_pair_of_marker_and_trigger():
    check = CrossCheck(lambda label: symbol_of(label, {}))
    check.expect({"10": "0", "11": "1", "12": "2"})
    symbols = [2, 1, 0, 2, 1, 1] * 8
    for n, symbol in enumerate(symbols):
        onset, is_target = 1 + 0.1 * n, n % 5 == 4
        check.marker(Marker(onset + 0.02, str(symbol), index=n, fault=TARGET if is_target else ""))
        check.trigger(Marker(onset, str(10 + symbol), 100 * n))
        if is_target:
            check.trigger(Marker(onset + TARGET_LAG, "99", 100 * n + 30))
    stimuli = [(marker.label, marker.sample) for marker in check.release() if marker.label != "99"]
    assert stimuli == [(str(symbol), 100 * n) for n, symbol in enumerate(symbols)]
    assert check.warnings() == []


def test_targets_are_left_out_of_the_amplifiers_own_file_as_the_manual_says(tmp_path):
    line, beats = np.zeros(24 * 250), rhythm()
    for sample, symbol in beats:
        line[sample : sample + 3] = 10 + symbol
    for sample, _ in (beats[10], beats[25]):
        line[sample + 8 : sample + 11] = 99
    make_raw(trigger=line).save(path := tmp_path / "own_raw.fif", verbose="error")
    raw = eegprint.open_recording(path).to_raw()
    raw.annotations.rename({"99": "BAD_target"})
    result = eegprint.analyze(raw, events={"10": 0, "11": 1, "12": 2})
    assert result.to_dict()["epochs"] == {"used": 36, "dropped": {"no history": 2, "marked bad": 2}}
