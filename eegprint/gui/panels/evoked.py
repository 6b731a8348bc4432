"""The mean response to each context, chance, stimulus or cluster."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg

from eegprint.core.palette import CLUSTER_COLOURS
from eegprint.core.results import ChannelResult
from eegprint.gui import theme, widgets
from eegprint.gui.canvas import Legend, WavePlot
from eegprint.gui.effects import ANY_RESPONSE
from eegprint.gui.panels.panel import Panel, no_clusters, no_epochs
from eegprint.gui.view import View, cluster_name, steady_colours, usual_channel

_CIRCULAR = "The clusters come from the same data, which exaggerates their differences."


class EvokedPanel(Panel):
    def __init__(self) -> None:
        explanation = (
            "The mean filtered epoch by the stimulus tree's context, by the chance that the tree gave the "
            "stimulus, by stimulus or by cluster. The number of epochs is in brackets. For the head, it is "
            "shown at the electrode of the effect in the Contrast panel, or else of the evoked response."
        )
        super().__init__("Evoked response", explanation, ("Context", "Chance", "Stimulus", "Cluster"))
        self.plot, self.legend = WavePlot(), Legend()
        self.curves: dict[str, pg.PlotCurveItem] = {}
        self.fill(widgets.column(self.plot, self.legend, spacing=2))

    def present(self, view: View) -> str | None:
        channel, kinds = _electrode(view), _kinds(view)
        kind = self.mode if self.mode in kinds else kinds[0]
        for mode, tab in self.tabs.items():
            tab.setVisible(mode in kinds and not view.blind)
            tab.setChecked(mode == kind)
        if view.result is None or not channel.evoked.size or not np.isfinite(channel.evoked).any():
            return no_epochs(view)
        if not (groups := _groups(view, channel.strings, kind)):
            return no_clusters(view)
        counts = np.array(channel.counts)
        sizes = {name: int(counts[rows].sum()) for name, rows in groups.items()}
        colours = _colours(view, channel.strings, groups, sizes)
        for name in self.curves.keys() - groups.keys():
            self.plot.removeItem(self.curves.pop(name))
        times, peak = view.result.times * 1e3, 1e-3
        for name, rows in groups.items():
            if name not in self.curves:
                self.curves[name] = self.plot.curve(theme.INK)
            mean = np.average(channel.evoked[rows], axis=0, weights=counts[rows]) * 1e6
            pen = self.plot.pen(colours[name]) if name in colours else self.plot.pen(theme.LINE, 1)
            self.curves[name].setData(times, mean, pen=pen)
            self.curves[name].setZValue(sizes[name])
            peak = float(np.abs(mean[np.isfinite(mean)]).max(initial=peak))
        self.plot.span(times, peak)
        entries = [(f"{name} ({sizes[name]})", colours[name]) for name in groups if name in colours]
        if rarer := len(groups) - len(colours):
            entries.append((f"{rarer} rarer", theme.LINE))
        self.legend.set(entries)
        self.note.setText(f"{channel.evoked_at} · µV")
        self.footnote.setText(_CIRCULAR if kind == "Cluster" and not view.blind else "")
        return None


def _kinds(view: View) -> list[str]:
    """The ways to group the epochs, the most telling first."""
    result = view.result
    if not (result and result.tree and result.tree.height):
        return ["Stimulus", "Cluster"]
    contexts = ["Context"] if result.tree.height > 1 else []
    chances = ["Chance"] if result.settings.depth > result.tree.height else []
    return [*contexts, *chances, "Stimulus", "Cluster"]


def _electrode(view: View) -> ChannelResult:
    """The chosen one, or one that speaks for the head."""
    if view.name or view.result is None:
        return view.channel
    for name in (view.effect, ANY_RESPONSE):
        effect = view.effects.get(name)
        if effect and effect.found and effect.wave and effect.wave.channel in view.result.channels:
            return view.result.channels[effect.wave.channel]
    return usual_channel(view.result)


def _groups(view: View, strings: Sequence[str], kind: str) -> dict[str, list[int]]:
    """Each curve's name, and the places of its strings."""
    tree = view.result and view.result.tree
    if view.blind:
        return {"All stimuli": list(range(len(strings)))}
    clusters = {string: cluster_name(cluster) for cluster in view.clusters for string in cluster}
    groups = defaultdict(list)
    for row in sorted(range(len(strings)), key=lambda row: strings[row][::-1]):
        string = strings[row]
        if kind == "Stimulus":
            groups[string[-1]].append(row)
        elif kind == "Context" and tree:
            groups[tree.context_of(string) or string].append(row)
        elif kind == "Chance" and tree:
            chance = tree.probability(string)
            groups["Unknown" if chance is None else f"{100 * chance:.3g}%"].append(row)
        elif string in clusters:
            groups[clusters[string]].append(row)
    return groups


def _colours(
    view: View, strings: Sequence[str], groups: dict[str, list[int]], sizes: dict[str, int]
) -> dict[str, str]:
    """For as many of the largest groups as there are colours. One that is also a cluster has its colour."""
    largest = sorted(groups, key=lambda name: -sizes[name])[: len(CLUSTER_COLOURS)]
    members = {name: [strings[row] for row in groups[name]] for name in groups if name in largest}
    numbers = steady_colours(list(members.values()), view.colour_numbers)
    return {name: theme.cluster_colour(numbers[own[0]]) for name, own in members.items()}
