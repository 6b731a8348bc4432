"""The state of the session in one line: phase, recording, the participant, progress, time left and lag."""

from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QProgressBar, QWidget

from eegprint.gui import theme, widgets
from eegprint.gui.canvas import RIGHT
from eegprint.gui.view import View
from eegprint.live.feed import Phase, Status

_LATE = 2.0
_COLOURS: dict[Phase, str] = {
    "waiting": theme.MUTED,
    "running": theme.GOOD,
    "paused": theme.WARNING,
    "stalled": theme.ALARM,
    "finished": theme.ACCENT,
    "failed": theme.ALARM,
}


class Footer(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.phase = widgets.Label()
        self.recording, self.stimuli = widgets.Caption(), widgets.Label(style="muted")
        self.time_left, self.lag = widgets.Label(), widgets.Label(style="muted")
        self.participant = widgets.Caption()
        self.participant.setAlignment(RIGHT)
        self.folder = widgets.Button("Open the folder", self._open_folder, "tab", "It holds the report too.")
        self._path = ""
        self.progress = QProgressBar(textVisible=False)
        self.progress.setFixedWidth(120)
        items = (self.phase, self.folder, self.recording, self.participant, self.lag, self.stimuli)
        layout = widgets.row(*items, self.progress, self.time_left, margins=(4, 0, 4, 0), spacing=14)
        layout.setStretchFactor(self.recording, 2)
        layout.setStretchFactor(self.participant, 3)
        self.setLayout(layout)

    def set(self, status: Status, view: View) -> None:
        stimuli, snapshot = view.all_stimuli, view.snapshot
        over = status.phase in ("finished", "failed")
        self.phase.setText(f"● {status.phase.capitalize()}")
        widgets.restyle(self.phase, f"color: {_COLOURS[status.phase]}; font-weight: 600")
        if status.recording:
            self.recording.setText(f"{'Saved in' if over else 'Recording to'} {Path(status.recording).name}")
        else:
            self.recording.setText("Not recording")
        self.recording.setToolTip(widgets.tip(status.recording or ""))
        self._path = status.recording or ""
        self.folder.setVisible(over and bool(self._path))
        planned = status.stimuli_planned
        dropped = sum(sum(result.dropped.values()) for result in snapshot.results.values())
        count = f"{stimuli:,} of {planned:,}" if planned else f"{stimuli:,}"
        self.stimuli.setText(f"{count} stimuli, {dropped:,} dropped")
        strip = None if over else snapshot.states
        state = f"State: {strip.names[strip.states[-1]]}." if strip and len(strip.states) else ""
        self.participant.setText(f"{snapshot.task or ''} {state}".strip())
        self.progress.setVisible(bool(planned))
        self.progress.setValue(min(100, 100 * stimuli // planned) if planned else 0)
        self.time_left.setVisible(status.seconds_left is not None and not over)
        minutes, seconds = divmod(max(0, round(status.seconds_left or 0)), 60)
        self.time_left.setText(f"{minutes}:{seconds:02} left")
        late = status.lag >= _LATE
        self.lag.setVisible(late or status.phase == "running")
        self.lag.setText(
            f"Analysis {status.lag:.0f} s behind; no epoch is skipped" if late else f"Lag {status.lag:.1f} s"
        )
        widgets.restyle(self.lag, f"color: {theme.WARNING if late else theme.MUTED}")

    def _open_folder(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(Path(self._path).resolve().parent))
