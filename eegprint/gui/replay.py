"""The main window, with a pause button and a choice of speed."""

import math

from PySide6.QtGui import QKeySequence, QShortcut

from eegprint.gui import widgets
from eegprint.gui.window import Window
from eegprint.live.feed import Status
from eegprint.live.replay import Replay

_SPEEDS = (0.5, 1.0, 2.0, 5.0, 10.0, 30.0, math.inf)


class ReplayWindow(Window):
    def __init__(self, replay: Replay) -> None:
        super().__init__(replay)
        self.replay = replay
        self.pause = widgets.Button("Pause", self._toggle, explanation="Or press the space bar.")
        self.pause.setMinimumWidth(76)
        QShortcut(QKeySequence("Space"), self.pause, self._toggle)
        speeds = sorted({*_SPEEDS, replay.speed})
        self.speed = widgets.Picker()
        self.speed.addItems(["Fastest" if math.isinf(speed) else f"{speed:g}×" for speed in speeds])
        self.speed.setCurrentIndex(speeds.index(replay.speed))
        self.speed.currentIndexChanged.connect(lambda place: setattr(replay, "speed", speeds[place]))
        for widget in (widgets.Label("Speed", "muted"), self.speed, self.pause):
            self.controls.addWidget(widget)

    def draw_status(self, status: Status) -> None:
        super().draw_status(status)
        self.pause.setText("Resume" if status.phase == "paused" else "Pause")
        for widget in (self.speed, self.pause):
            widget.setEnabled(self.stop.isEnabled())

    def _toggle(self) -> None:
        self.replay.paused = not self.replay.paused
