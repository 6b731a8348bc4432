"""The participant's state and band power over the whole recording."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF

from eegprint.core.results import StateStrip
from eegprint.gui import theme, widgets
from eegprint.gui.canvas import Legend, Plot, round_above
from eegprint.gui.panels.panel import Panel
from eegprint.gui.view import View

_COLUMNS = 600
_DECIBELS = 8.0
_STATE_COLOURS = (theme.FAINT, theme.ACCENT, theme.ALARM, theme.BLINK, theme.RAISED)
_POWER = pg.ColorMap([0, 0.5, 1], [theme.BACKGROUND, "#2B4160", "#E4F0FA"])


class StatesPanel(Panel):
    def __init__(self) -> None:
        explanation = (
            "The state in each window of the recording, and each band's power. "
            f"The brightest is {_DECIBELS:g} dB above the band's median, and the darkest as far below."
        )
        super().__init__("State", explanation)
        self.plot, self.legend = Plot("gamma"), Legend()
        self.image = pg.ImageItem(axisOrder="row-major")
        self.plot.addItem(self.image)
        self.plot.invertY()
        self.fill(widgets.column(self.plot, self.legend, spacing=0))
        self._strip: StateStrip | None = None

    def present(self, view: View) -> str | None:
        strip = view.snapshot.states
        if strip is None or len(strip.times) < 2:
            return "Needs some seconds of continuous EEG."
        if strip is not self._strip:
            self._strip = strip
            self._draw(strip)
        self.note.setText(f"now: {strip.names[strip.states[-1]]}")
        return None

    def _draw(self, strip: StateStrip) -> None:
        # Drawn window after window, so a clock that steps back or a long pause does no harm.
        minutes = len(strip.times) * float(np.median(np.abs(np.diff(strip.times)))) / 60
        shown = np.linspace(0, len(strip.times) - 1, min(len(strip.times), _COLUMNS)).round().astype(int)
        colours = [_STATE_COLOURS[n % len(_STATE_COLOURS)] for n in range(len(strip.names))]
        rows = [np.array([pg.mkColor(colour).getRgb() for colour in colours])[strip.states[shown]]]
        for power in strip.band_power.values():
            known = np.isfinite(power)
            change = np.where(known, power - np.median(power[known] if known.any() else 0), -_DECIBELS)
            rows.append(_POWER.map(0.5 + change[shown] / (2 * _DECIBELS)))
        lined = np.repeat(np.array(rows, dtype=np.uint8), 8, axis=0)
        lined[7::8, :, 3] = 0
        self.image.setImage(lined, levels=(0, 255))
        self.image.setRect(QRectF(0, 0, minutes, len(rows)))
        self.plot.limits((0, minutes), (0, len(rows)))
        self.plot.ticks("left", [(n + 0.45, name) for n, name in enumerate(["state", *strip.band_power])])
        step = round_above(minutes / 5)
        self.plot.ticks("bottom", [(n * step, f"{n * step:g}" if n else "0 min") for n in range(6)])
        self.legend.set((strip.names[n], colours[n]) for n in np.unique(strip.states))
