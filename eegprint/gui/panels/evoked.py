"""The mean response of each cluster."""

import numpy as np
import pyqtgraph as pg

from eegprint.core.symbols import number
from eegprint.gui import theme, widgets
from eegprint.gui.canvas import Legend, Plot, round_above
from eegprint.gui.panels.panel import Panel, no_epochs
from eegprint.gui.view import View

_GREYS = (theme.FAINT, theme.MUTED, theme.INK)
_NAMED = 4


class EvokedPanel(Panel):
    def __init__(self) -> None:
        explanation = (
            "The mean filtered epoch of each cluster, or of each stimulus while there are no clusters."
        )
        super().__init__("Evoked response", explanation)
        self.plot, self.legend = Plot(left=30), Legend()
        self.plot.rule(0)
        self.plot.rule(90)
        self.curves: list[pg.PlotCurveItem] = []
        self.fill(widgets.column(self.plot, self.legend, spacing=2))

    def present(self, view: View) -> str | None:
        channel = view.channel
        groups = _groups(view)
        if view.result is None or not channel.evoked.size or not groups:
            return no_epochs(view)
        while len(self.curves) > len(groups):
            self.plot.removeItem(self.curves.pop())
        self.curves += [self.plot.curve(theme.INK) for _ in groups[len(self.curves) :]]
        times, counts, peak = view.result.times * 1e3, np.array(channel.counts), 1e-3
        for curve, (_, colour, rows) in zip(self.curves, groups, strict=True):
            mean = np.average(channel.evoked[rows], axis=0, weights=counts[rows]) * 1e6
            curve.setData(times, mean, pen=self.plot.pen(colour))
            peak = float(np.abs(mean[np.isfinite(mean)]).max(initial=peak))
        step = round_above(peak / 3)
        reach = step * np.ceil(2.1 * peak / step) / 2
        self.plot.limits((times[0], times[-1] + 0.04 * np.ptp(times)), (-reach, reach))
        self.plot.ticks("left", [(n * step, f"{n * step:g}".replace("-", "−")) for n in range(-3, 4)])
        every = round_above(np.ptp(times) / 5)
        self.plot.ticks("bottom", [(n * every, f"{n * every:g}" if n else "0 ms") for n in range(-5, 6)])
        self.legend.set((name, colour) for name, colour, _ in groups)
        kind = "all stimuli" if view.blind else "by cluster" if view.clusters else "by stimulus"
        self.note.setText(f"{view.name} · µV · {kind}")
        return None


def _groups(view: View) -> list[tuple[str, str, list[int]]]:
    """Each curve's name and colour, and the places of its strings."""
    strings = view.channel.strings
    seen = [n for n in view.by_cluster() if view.channel.counts[n]]
    if view.blind:
        return [("All stimuli", theme.ACCENT, seen)] if seen else []
    if not view.clusters:
        symbols = sorted({strings[n][-1] for n in seen})
        return [
            (f"Stimulus {symbol}", _GREYS[number(symbol) % 3], [n for n in seen if strings[n][-1] == symbol])
            for symbol in symbols
        ]
    members = sorted(
        filter(None, ([n for n in seen if strings[n] in cluster] for cluster in view.clusters)),
        key=lambda rows: seen.index(rows[0]),
    )
    return [(_name([strings[n] for n in rows]), view.colours[strings[rows[0]]], rows) for rows in members]


def _name(strings: list[str]) -> str:
    more = f" +{len(strings) - _NAMED + 1}" if len(strings) > _NAMED else ""
    return " ".join(strings[: _NAMED - bool(more)]) + more
