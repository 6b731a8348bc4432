import numpy as np
import pytest

from eegprint.core.records import Marker
from eegprint.stream.events.labels import symbol_of
from eegprint.stream.events.pairing import DISAGREEMENT, CrossCheck

SYMBOLS = [2, 1, 0, 2, 1, 1] * 8


def crossed(markers, triggers, marker_delay=0.0, stated=None):
    """Feeds both in the order in which they would arrive."""
    check = CrossCheck(lambda label: symbol_of(label, {}))
    check.expect(stated or {})
    settled = []
    for tick in range(300):
        start, now = tick / 10, (tick + 1) / 10
        for marker in markers:
            if start <= marker.time + marker_delay < now:
                settled += check.marker(marker)
        for trigger in triggers:
            if start <= trigger.time < now:
                check.trigger(trigger)
        settled += check.release(now)
    return settled + check.release(), check.warnings()


@pytest.fixture
def witnesses():
    onsets = 1 + 0.45 * np.arange(len(SYMBOLS))
    stamps = onsets + np.random.default_rng(0).uniform(-0.05, 0.0, len(onsets))
    markers = [Marker(stamps[n], str(symbol), run="1", index=n) for n, symbol in enumerate(SYMBOLS)]
    return markers, [Marker(onsets[n], str(symbol + 1), 100 * n) for n, symbol in enumerate(SYMBOLS)]


@pytest.mark.parametrize("delay", [-0.5, 0.0, 2.0])
def test_the_trigger_says_when_and_the_marker_says_what(witnesses, delay):
    settled, warnings = crossed(*witnesses, delay)
    assert [(m.label, m.sample, m.index) for m in settled] == [
        (str(s), 100 * n, n) for n, s in enumerate(SYMBOLS)
    ]
    assert warnings == []


def test_either_witness_stands_in_for_the_other_and_is_reported(witnesses):
    markers, triggers = witnesses
    del markers[20], triggers[30:32]
    settled, warnings = crossed(markers, triggers)
    assert [(int(m.label), m.index) for m in settled] == [(s, n) for n, s in enumerate(SYMBOLS)]
    assert [n for n, m in enumerate(settled) if m.sample is None] == [30, 31]
    assert [text.split(".")[0] for text in warnings] == ["Missing triggers: 2", "Missing markers: 1"]


def test_markers_too_late_for_their_triggers_are_not_counted_twice(witnesses):
    markers, triggers = witnesses
    check = CrossCheck(lambda label: symbol_of(label, {}))
    for trigger in triggers:
        check.trigger(trigger)
    for marker in markers[:20]:
        check.marker(marker)
    settled = check.release(now=100)
    for marker in markers[20:]:
        check.marker(marker)
    assert [int(marker.label) for marker in settled + check.release()] == SYMBOLS


@pytest.mark.parametrize(("wrong", "stated"), [(30, None), (0, {"1": "0", "2": "1", "3": "2"})])
def test_a_contradicting_code_is_a_fault(witnesses, wrong, stated):
    markers, triggers = witnesses
    triggers[wrong] = Marker(triggers[wrong].time, "1", 100 * wrong)
    settled, warnings = crossed(markers, triggers, stated=stated)
    assert [(n, m.fault) for n, m in enumerate(settled) if m.fault] == [(wrong, DISAGREEMENT)]
    assert "contradicts" in warnings[0]


def test_one_code_for_every_stimulus_contradicts_nothing(witnesses):
    markers, triggers = witnesses
    settled, warnings = crossed(markers, [Marker(t.time, "1", t.sample) for t in triggers])
    assert [(int(m.label), m.fault) for m in settled] == [(symbol, "") for symbol in SYMBOLS]
    assert warnings == []


def test_a_button_press_is_no_stimulus(witnesses):
    markers, triggers = witnesses
    triggers.insert(20, Marker(markers[20].time, "64", 1999))
    settled, _ = crossed(markers, triggers)
    assert [m.sample for m in settled if m.label != "64"] == [100 * n for n in range(len(SYMBOLS))]


def test_a_silent_trigger_channel_leaves_the_markers_alone(witnesses):
    settled, warnings = crossed(witnesses[0], [])
    assert settled == witnesses[0]
    assert "No triggers seen" in warnings[0]


@pytest.mark.parametrize("seed", range(3))
def test_buttons_alone_on_the_trigger_channel_move_no_onset(witnesses, seed):
    presses = np.sort(np.random.default_rng(seed).uniform(1, 23, 15))
    settled, warnings = crossed(witnesses[0], [Marker(time, "1", n) for n, time in enumerate(presses)])
    assert [marker for marker in settled if marker.label != "trigger 1"] == witnesses[0]
    assert "No trigger matches" in warnings[0]
