"""The figures of a study."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from eegprint.core.channels import positions
from eegprint.core.palette import VERDICT_COLOURS
from eegprint.offline.figures import MUTED, style
from eegprint.offline.report import panels
from eegprint.offline.report.panels import WIDTH
from eegprint.offline.study.effect import Effect
from eegprint.offline.study.result import GroupElectrode, StudyResults
from eegprint.offline.wave_figures import draw_scalp, draw_wave

MOST_NAMES = 70


@style()
def effect_figure(effect: Effect, groups: Mapping[str, str]) -> Figure:
    """The grand average with its band, its scalp map, and each participant's value."""
    assert effect.wave
    figure = Figure((WIDTH, 2.9))
    course, head, people = figure.subplots(1, 3, width_ratios=(2.4, 1.3, 1))
    draw_effect(effect, course)
    draw_scalp(effect.wave, head, effect.unit)
    _draw_people(effect, groups, people)
    return figure


@style()
def draw_effect(effect: Effect, ax: Axes) -> None:
    assert effect.wave
    draw_wave(effect.wave, ax, effect.found, effect.unit)
    ax.set_title(effect.title)


def _draw_people(effect: Effect, groups: Mapping[str, str], ax: Axes) -> None:
    assert effect.wave
    values: dict[str, list[float]] = {}
    for who, value in effect.values_uv.items():
        if value is not None:
            values.setdefault(groups.get(who, ""), []).append(value)
    ax.axhline(0, color=MUTED, linewidth=0.8)
    for n, own in enumerate(values.values()):
        ax.plot(
            n + np.linspace(-0.25, 0.25, len(own)), own, "o", markersize=4, color=panels.cluster_colour(n)
        )
    ax.set_xticks(range(len(values)), [label[:12] for label in values])
    ax.set(xlim=(-0.6, len(values) - 0.4), ylabel=effect.own_unit)
    ax.set_title(f"Each person, at {effect.wave.peak_ms} ms")


@style()
def scalp(electrodes: dict[str, GroupElectrode]) -> Figure | None:
    tested = {name: one for name, one in electrodes.items() if one.history_effect is not None}
    if len(positions(tested)) < 2:
        return None
    figure, (kinds, shares, sizes) = panels.heads(
        "The group's verdict", "Share with history on their own", "Mean effect size: history"
    )
    panels.verdict_map(kinds, {name: one.verdict for name, one in electrodes.items()})
    panels.size_map(
        shares, {name: one.verdicts.get("history", 0) / one.participants for name, one in tested.items()}, 1
    )
    effects = {name: one.history_effect or 0 for name, one in tested.items()}
    panels.size_map(sizes, effects, max(effects.values()))
    return figure


@style()
def verdicts(study: StudyResults, condition: str) -> Figure:
    """Each participant's own verdict at each electrode."""
    names, order = list(study.conditions[condition]), list(VERDICT_COLOURS)
    rows = {
        member.name: {
            name.casefold(): order.index(own["verdict"]) for name, own in summary["channels"].items()
        }
        for member in study.members
        if (summary := member.conditions.get(condition))
    }
    figure = Figure((WIDTH, 0.9 + 0.17 * min(len(rows), MOST_NAMES)))
    axes = figure.subplots()
    cells = [[row.get(name.casefold(), np.nan) for name in names] for row in rows.values()]
    axes.pcolormesh(
        cells,
        cmap=ListedColormap(list(VERDICT_COLOURS.values())),
        vmin=-0.5,
        vmax=len(order) - 0.5,
        edgecolor="white",
        linewidth=0.5,
    )
    for axis, labels in ((axes.xaxis, names), (axes.yaxis, list(rows))):
        shown = [label[:24] for label in labels] if len(labels) <= MOST_NAMES else []
        axis.set_ticks(np.arange(len(shown)) + 0.5, shown, fontsize=7.5)
    axes.tick_params(length=0)
    axes.tick_params("x", labelrotation=90 if len(names) > 24 else 0)
    axes.set(frame_on=False, ylim=(len(rows), 0))
    figure.legend(handles=panels.verdict_key(order), loc="outside upper right", ncols=len(order))
    return figure


@style()
def detail(electrode: GroupElectrode, contexts: tuple[str, ...] | None) -> Figure:
    figure = panels.canvas(2.9)
    apart = panels.titled(figure, (0.05, 0.13, 0.22, 0.76), "Share who separate two strings")
    if len(electrode.strings) > 1:
        panels.matrix(
            apart,
            np.array(electrode.separation),
            electrode.strings,
            electrode.clusters,
            cmap="Greys",
            vmin=0,
            vmax=1,
        )
    else:
        panels.absent(apart, "No consensus")
    panels.stimulus_tree(
        panels.titled(figure, (0.39, 0.13, 0.32, 0.76), "Stimulus tree, with consensus clusters"),
        contexts,
        electrode.clusters,
    )
    panels.tree(panels.titled(figure, (0.78, 0.13, 0.2, 0.76), _tree_title(electrode)), electrode.mode_tree)
    return figure


def _tree_title(electrode: GroupElectrode) -> str:
    standing = electrode.mode_tree_standing
    return "Mode tree" if standing in (None, "majority") else f"Mode tree (a {standing})"
