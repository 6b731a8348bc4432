"""A recording day from the window, with a real sound server and a simulated amplifier."""

import os
import uuid
from contextlib import contextmanager

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox

from eegprint.core.protocol import Protocol, single_run
from eegprint.core.records import RESPONSE
from eegprint.core.tree import built_in
from eegprint.gui.run.window import RunWindow
from eegprint.live.experiment import Session
from eegprint.live.inputs import Inputs
from eegprint.stream.simulator.profile import Profile
from tests.amplifiers import local_clock
from tests.pulse import sound_server
from tests.sessions import log_of, markers_in
from tests.simulator import spawned

LEFT = Qt.MouseButton.LeftButton
ID = "<i>P01</i>"


@pytest.fixture
def amplifier(monkeypatch):
    with sound_server() as server:
        for name, value in server.env.items() - os.environ.items():
            monkeypatch.setenv(name, value)
        with spawned(Profile(sfreq=250), name=f"amplifier-{uuid.uuid4().hex}") as name:
            yield name


@contextmanager
def opened(qtbot, folder, protocol=None, **options):
    session = Session(protocol or single_run(built_in("ternary"), 400), folder, Inputs(), **options)
    try:
        qtbot.addWidget(window := RunWindow(session))
        window.resize(1366, 730)
        with qtbot.waitActive(window):
            window.show()
        yield window, session
    finally:
        session.stop()
        if session.live:
            session.live.abandon()
            session.live.wait()


def until(qtbot, condition):
    qtbot.waitUntil(lambda: bool(condition()), timeout=120_000)


def begin(qtbot, window, amplifier, participant):
    page = window.start_page
    until(qtbot, lambda: page.sources.findItems(amplifier, Qt.MatchFlag.MatchExactly))
    page.sources.setCurrentItem(*page.sources.findItems(amplifier, Qt.MatchFlag.MatchExactly))
    page.participant.clear()
    qtbot.keyClicks(page.participant, participant)
    until(qtbot, page.begin.isEnabled)
    qtbot.mouseClick(page.begin, LEFT)


def answer(qtbot, window, button):
    (question,) = (box for box in window.findChildren(QMessageBox) if box.isVisible())
    qtbot.mouseClick(question.button(button), LEFT)


@pytest.mark.realtime
def test_a_session_is_set_up_run_interrupted_and_offered_again(qtbot, amplifier, tmp_path):
    with opened(qtbot, tmp_path, blind=True) as (window, session):
        assert window.focusWidget() is window.start_page.participant
        assert not window.start_page.begin.isEnabled()
        begin(qtbot, window, amplifier, "x" * 500)
        assert "ID" in window.start_page.problem.text()
        begin(qtbot, window, amplifier, ID)

        setup = window.setup_page
        until(qtbot, lambda: "T7" in setup.signal.head.targets and not session.live.obstacle)
        assert window.participant.text() == ID
        qtbot.mouseClick(setup.signal.head, LEFT, pos=setup.signal.head.targets["T7"].center().toPoint())
        assert "Marked as bad: T7" in setup.findings.text()
        quiet = session.level_db
        qtbot.mouseClick(setup.louder, LEFT)
        qtbot.mouseClick(setup.play, LEFT)
        until(qtbot, setup.start.isEnabled)
        qtbot.mouseClick(setup.start, LEFT)
        until(qtbot, lambda: window.dashboard.isVisible() and session.progress().played >= 5)
        assert window.banner.verdict.finding.text() == "Blind"

        qtbot.keyClick(window, Qt.Key.Key_M)
        qtbot.keyClick(window, Qt.Key.Key_N)
        qtbot.keyClicks(window.focusWidget(), "Made <b>noise</b>\r")
        assert window.reply.text() == "Noted: Made <b>noise</b>"
        window.choose_channel("Fz")
        qtbot.keyClick(window, Qt.Key.Key_N)
        for shown in ("Fz", ""):  # The first Esc only leaves the note.
            qtbot.keyClick(window.focusWidget(), Qt.Key.Key_Escape)
            assert window.view.name == shown
        qtbot.mouseClick(window.pause, LEFT)
        until(qtbot, lambda: window.pause.text() == "Resume")
        qtbot.mouseClick(window.check, LEFT)
        assert setup.isVisible()
        assert not setup.louder.isEnabled()
        paused_at = session.progress().played
        until(qtbot, lambda: not session.live.obstacle)
        qtbot.mouseClick(window.pause, LEFT)
        until(qtbot, lambda: session.progress().played > paused_at + 1)
        qtbot.mouseClick(window.repeat, LEFT)
        answer(qtbot, window, QMessageBox.StandardButton.Yes)
        until(qtbot, lambda: 1 < session.progress().played < paused_at)

        qtbot.mouseClick(window.stop, LEFT)
        answer(qtbot, window, QMessageBox.StandardButton.No)
        assert not session.live.stopped
        qtbot.mouseClick(window.stop, LEFT)
        answer(qtbot, window, QMessageBox.StandardButton.Yes)
        until(qtbot, lambda: "Finished" in window.footer.phase.text())

    (path,) = tmp_path.glob("*.xdf")
    assert [entry["text"] for entry in log_of(path, "note")] == ["movement", "Made <b>noise</b>"]
    assert log_of(path, "bads")[-1]["names"] == ("T7",)
    assert log_of(path, "sound")[-1]["level_db"] == quiet + 2

    with opened(qtbot, tmp_path) as (window, session):
        begin(qtbot, window, amplifier, ID)
        until(qtbot, window.setup_page.isVisible)
        assert window.setup_page.start.text() == "Continue"
        assert not window.setup_page.louder.isEnabled()


@pytest.mark.realtime
def test_the_participants_key_responds_and_ends_a_break(qtbot, amplifier, tmp_path):
    protocol = Protocol.of(
        version=2,
        interval=0.3,
        stimuli_per_run=12,
        runs_per_block=2,
        conditions=[{"name": "a", "tree": "ternary"}],
        breaks=[{"after_runs": 1, "pause": "key", "instructions": "Rest <b>your</b> eyes."}],
        task={"key": "m", "window": (0.1, 0.8)},
        audio={"level_db": -16},
    )
    with opened(qtbot, tmp_path, protocol) as (window, session):
        begin(qtbot, window, amplifier, "P01")
        until(qtbot, lambda: window.setup_page.start.isEnabled() and not session.live.obstacle)
        assert window.setup_page.level.text() == "−16 dB"
        qtbot.mouseClick(window.setup_page.start, LEFT)
        until(qtbot, lambda: session.progress().played >= 2)
        pressed = local_clock()
        qtbot.keyClick(window, Qt.Key.Key_M)
        released = local_clock()
        qtbot.mouseClick(window.stop, LEFT)
        qtbot.wait(100)  # or it would count as the same press, still held
        qtbot.keyClick(window.findChild(QMessageBox), Qt.Key.Key_M)
        answer(qtbot, window, QMessageBox.StandardButton.No)
        until(qtbot, window.go_on.isVisible)
        assert window.notices.instructions.text() == "Rest <b>your</b> eyes."
        qtbot.keyClick(window, Qt.Key.Key_Space)
        until(qtbot, lambda: session.progress().played and session.progress().run == 2)
        until(qtbot, lambda: not window.notices.instructions.isVisible())
    (path,) = tmp_path.glob("*.xdf")
    press, _during_the_question = (marker for marker in markers_in(path) if marker.label == RESPONSE)
    assert pressed - 0.02 < press.time < released + 0.02
    assert not log_of(path, "note")  # M is also the key of a quick note
