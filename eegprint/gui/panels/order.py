"""The order of the clusters' sequence over the course of the recording."""

import numpy as np

from eegprint.gui import theme, widgets
from eegprint.gui.canvas import Plot
from eegprint.gui.panels.panel import Panel, no_clusters
from eegprint.gui.view import View


class OrderPanel(Panel):
    def __init__(self) -> None:
        explanation = (
            "The Markov order of the sequence of clusters, against the number of stimuli. "
            "Order 1 is predicted if the clusters are the tree's contexts."
        )
        super().__init__("Order", explanation)
        self.plot = Plot("0")
        self.plot.rule(0, 1, theme.FAINT)
        self.curve = self.plot.curve(theme.INK, 2)
        self.now = self.plot.dots(theme.INK, 7)
        self.fill(widgets.row(self.plot))

    def present(self, view: View) -> str | None:
        if not view.orders:
            return no_clusters(view)
        starts, orders = np.array(view.orders, dtype=float).T
        self.curve.setData(
            np.repeat([*starts, view.stimuli], 2)[1:-1], np.repeat(orders, 2), connect="finite"
        )
        order, second = view.channel.order, view.channel.map_order
        self.now.setData(pos=[] if order is None else [(view.stimuli, order)])
        top = max(3, int(np.nanmax(orders)))
        self.plot.ticks("left", [(n, str(n)) for n in range(0, top + 1, 1 + top // 5)])
        self.plot.over_stimuli(view.stimuli, (-0.3, top + 0.3))
        self.note.setText("" if order is None or second is None else f"SMC {order} · MAP {second}")
        self.footnote.setText(view.caution)
        return None
