"""One effect's wave with its band, its scalp map, and its size or bound."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Signal

from eegprint.core.palette import PREDICTION_COLOUR
from eegprint.core.waves import Wave
from eegprint.gui import theme, widgets
from eegprint.gui.canvas import ColourScale, WavePlot
from eegprint.gui.effects import PREDICTION, ShownEffect
from eegprint.gui.head import Dot
from eegprint.gui.panels.panel import Panel, no_epochs
from eegprint.gui.panels.scalp import untested
from eegprint.gui.topography import SIGNED, Topography
from eegprint.gui.view import View


class ContrastPanel(Panel):
    chosen = Signal(str)

    def __init__(self) -> None:
        explanation = (
            "A difference between kinds of stimuli, or the response to one bit of surprise. The 95% band "
            "holds at all channels and times at once. The shaded stretch carries the effect, and the map is "
            "the mean over it. Without evidence, dashed lines bound the effect. A dot in the list marks a "
            "finding."
        )
        self.picker = widgets.Picker("slim")
        super().__init__("Contrast", explanation, control=self.picker)
        self.picker.chosen.connect(self.chosen)
        self.plot, self.head, self.scale = WavePlot(), Topography(), ColourScale(SIGNED)
        self.stretch = pg.LinearRegionItem(brush=theme.faded(theme.INK, 0.08), pen=pg.mkPen(None))
        self.stretch.setMovable(False)
        self.edges = pg.PlotCurveItem(), pg.PlotCurveItem()
        self.band = pg.FillBetweenItem(*self.edges)
        for item in (self.stretch, self.band):
            self.plot.addItem(item)
        self.bounds = [self.plot.rule(0, colour=theme.MUTED) for _ in range(2)]
        self.curve = self.plot.curve(theme.INK, 2)
        self.map = widgets.box(widgets.column(self.head, self.scale, spacing=0))
        content = widgets.row(self.plot, self.map, spacing=2)
        content.setStretch(0, 7)
        content.setStretch(1, 3)
        self.fill(content)

    def present(self, view: View) -> str | None:
        found = {name for name, effect in view.effects.items() if effect.found}
        self.picker.offer(
            {name: f"{name} •" if name in found else name for name in view.effects}, view.effect
        )
        self.picker.setVisible(bool(view.effects))
        if (effect := view.effects.get(view.effect)) is None:
            waiting = view.result and not view.snapshot.final
            return "Appears at the first look." if waiting else no_epochs(view)
        if (wave := effect.wave) is None:
            return effect.sentence
        name = view.name if view.name in wave.names else wave.channel
        self._draw_wave(wave, name, effect.found, view.effect == PREDICTION)
        self._draw_map(wave, name, effect, view)
        self.map.setVisible(has_map := len(self.head.electrodes) > 1)
        mapped = " · map {} to {} ms".format(*wave.stretch_ms) if has_map else ""
        self.note.setText(f"{name} · {effect.unit}{mapped}")
        self.footnote.setText(f"{effect.sentence} Point here for a note." if effect.note else effect.sentence)
        self.footnote.setToolTip(widgets.tip(effect.note))
        return None

    def _draw_wave(self, wave: Wave, name: str, found: bool, is_prediction: bool) -> None:
        row = wave.names.index(name)
        times, values, band = 1e3 * wave.times, 1e6 * wave.values[row], 1e6 * wave.band[row]
        colour = (PREDICTION_COLOUR if is_prediction else theme.ACCENT) if found else theme.MUTED
        self.curve.setData(times, values, pen=self.plot.pen(colour, 2))
        for edge, line, side in zip(self.edges, self.bounds, (-1, 1), strict=True):
            edge.setData(times, values + side * band)
            line.setPos(side * wave.bound_uv)
            line.setVisible(not found)
        self.band.setBrush(theme.faded(colour, 0.22))
        self.stretch.setRegion(wave.stretch_ms)
        self.stretch.setVisible(found)
        # The peak's channel sets the scale too, so that a click on another shows how much smaller it is.
        reach = 1e6 * float((np.abs(wave.values) + wave.band)[[row, wave.peak[0]]].max())
        self.plot.span(times, reach if found else wave.bound_uv)

    def _draw_map(self, wave: Wave, name: str, effect: ShownEffect, view: View) -> None:
        means = wave.scalp_uv
        # Against the bound, noise looks as pale as it is.
        top = float(np.abs(list(means.values())).max()) if effect.found else wave.bound_uv
        shares = {each: 0.5 + mean / (2 * (top or 1)) for each, mean in means.items()}
        colours = SIGNED.map(np.array(list(shares.values()))).tolist()
        tested = {
            each: Dot("#{:02X}{:02X}{:02X}".format(*colour), f"{mean:+.2f} {effect.unit}")
            for (each, mean), colour in zip(means.items(), colours, strict=True)
        }
        self.head.set_field(shares, wave.electrodes if effect.found else ())
        self.head.set(untested(view) | tested, name)
        self.scale.set(f"−{top:.2g}", f"+{top:.2g}")
