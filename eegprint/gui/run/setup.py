"""The page before the first run, and for trouble later: signal check, bad channels and sound level."""

import time
from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDockWidget, QWidget

from eegprint.gui import widgets
from eegprint.gui.panels.traces import TracesPanel
from eegprint.gui.run.signal import SignalPanel, findings
from eegprint.live.experiment import Session
from eegprint.live.feed import Status

# The level moves by steps alone, so that no slip of the hand can jump it from quiet to loud.
_STEP_DB = 2.0
_SECONDS_BETWEEN_CHECKS = 1.0


def _decibels(level: float) -> str:
    return f"{level:g} dB".replace("-", "−")


class SetupPage(QWidget):
    def __init__(self, session: Session, attempt: Callable[[Callable[[], object]], bool]) -> None:
        super().__init__()
        self._session, self._attempt = session, attempt
        self._checked_at = 0.0
        self.traces, self.signal = TracesPanel(), SignalPanel()
        for panel in (self.traces, self.signal):
            panel.setFeatures(QDockWidget.DockWidgetFeature.NoDockWidgetFeatures)
        self.signal.head.clicked.connect(self._toggle_bad)
        self.findings = widgets.Label(wrap=True)
        self.level = widgets.Label(style="figure")
        self.level.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.quieter = widgets.Button("Quieter", lambda: self._change_level(-_STEP_DB))
        self.louder = widgets.Button("Louder", lambda: self._change_level(_STEP_DB))
        self.play = widgets.Button("Play the sounds", lambda: attempt(session.play_sample))
        self.lock = widgets.Label(style="muted", wrap=True)
        self.plan = widgets.Label(style="muted", wrap=True)
        self.start = widgets.Button("Start", lambda: attempt(session.start), "primary")
        self.start.setMinimumHeight(34)
        advice = (
            "Ask for a blink, then for closed eyes: alpha should rise at the back. "
            "Click an electrode on the head to mark it as bad."
        )
        signal_step = (
            widgets.Label("1  Signal", "step"),
            self.findings,
            widgets.Label(advice, "muted", wrap=True),
        )
        level = widgets.row(self.quieter, self.level, self.louder)
        sound_step = (widgets.Label("2  Sound", "step"), level, self.play, self.lock)
        run_step = (widgets.Label("3  Run", "step"), self.plan, self.start)
        column = widgets.column(
            *signal_step, 20, *sound_step, 20, *run_step, None, margins=(16, 14, 16, 14), spacing=8
        )
        steps = widgets.box(column, "card")
        steps.setFixedWidth(290)
        layout = widgets.row(self.traces, self.signal, steps)
        layout.setStretch(0, 1)
        layout.setStretch(1, 1)
        self.setLayout(layout)

    def refresh(self, status: Status) -> None:
        session = self._session
        self.traces.simulated = self.signal.simulated = status.simulated
        self.traces.set_traces(session.traces())
        if time.monotonic() - self._checked_at >= _SECONDS_BETWEEN_CHECKS:
            self._check()
        locked = session.level_locked
        self.level.setText(_decibels(session.level_db))
        self.quieter.setEnabled(not locked)
        self.louder.setEnabled(not locked and session.level_db < 0)
        self.play.setEnabled(status.phase in ("waiting", "paused"))
        self.lock.setText(
            "The level is locked, and stored with the recording."
            if locked
            else f"The protocol asks for {_decibels(session.protocol.audio.level_db)}. "
            "Check that it is clear and comfortable. Starting locks it."
        )
        progress, waiting = session.progress(), status.phase == "waiting"
        preface = "This continues an interrupted session. " if progress.continued else ""
        self.plan.setText(f"{preface}Run {progress.run} of {progress.runs}: {progress.condition}.")
        self.start.setText("Continue" if progress.continued else "Start")
        self.start.setEnabled(self.traces.traces is not None)
        self.start.setVisible(waiting)

    def _check(self) -> None:
        check, bads = self._session.signal_check(), tuple(self._session.bads)
        self.signal.set_check(check, bads)
        self.findings.setText(findings(check, bads))
        self._checked_at = time.monotonic()

    def _toggle_bad(self, name: str) -> None:
        self._attempt(lambda: self._session.set_bads(tuple(sorted(set(self._session.bads) ^ {name}))))
        self._check()

    def _change_level(self, step: float) -> None:
        self._attempt(lambda: self._session.set_level(self._session.level_db + step))
