"""The figures of one participant's report. Each is None where there is nothing to draw."""

import math
from itertools import islice

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from eegprint.core.channels import positions
from eegprint.core.palette import VERDICT_COLOURS
from eegprint.core.results import BlinkFinding, ChannelResult, Result, StateStrip
from eegprint.core.settings import ALPHA
from eegprint.core.waves import Wave
from eegprint.offline.figures import FAINT, INK, MUTED, head_map, style
from eegprint.offline.report import panels
from eegprint.offline.report.panels import WIDTH
from eegprint.offline.wave_figures import draw_scalp, draw_wave

MOST_CURVES = 8
SMOOTHING = 10
MOST_MAPS = 12


@style()
def wave(effect: Wave, title: str, found: bool, unit: str) -> Figure:
    figure = Figure((WIDTH, 3))
    course, head = figure.subplots(1, 2, width_ratios=(2, 1))
    draw_wave(effect, course, found, unit)
    course.set_title(title)
    draw_scalp(effect, head, unit)
    return figure


@style()
def scalp(result: Result) -> Figure | None:
    if result.component_maps:
        return _components(result)
    looks = {name: channel.looks[-1] for name, channel in result.channels.items() if channel.looks}
    if len(positions(looks)) < 2:
        return None
    figure, (verdicts, response, history) = panels.heads(
        "Verdict", "Effect size: any difference", "Effect size: history"
    )
    panels.verdict_map(verdicts, {name: channel.verdict for name, channel in result.channels.items()})
    top = max(look.response_effect for look in looks.values())
    panels.size_map(response, {name: look.response_effect for name, look in looks.items()}, top)
    panels.size_map(history, {name: look.history_effect for name, look in looks.items()}, top)
    return figure


@style()
def overview(result: Result) -> Figure | None:
    """Every channel's evoked responses on one scale. One pair of axes holds them all, which is quick."""
    waves = {
        name: _evoked(result, channel) for name, channel in result.channels.items() if channel.evoked.size
    }
    if len(waves) < 2:
        return None
    columns = min(len(waves), 6 if len(waves) <= 36 else 8)
    rows = math.ceil(len(waves) / columns)
    peak = max(np.abs(wave).max() for own in waves.values() for _, _, wave in own) or 1.0
    x = 0.9 * (result.times - result.times[0]) / np.ptp(result.times)
    onset = np.interp(0, result.times, x)
    figure = panels.canvas(0.3 + rows * min(1.6, 7.5 / columns))
    axes = figure.add_axes((0.01, 0, 0.98, 1), xlim=(0, columns), ylim=(-rows + 0.3, 0.55))
    axes.set_axis_off()
    guides: list[list[tuple[float, float]]] = []
    lines, colours = [], []
    for n, (name, own) in enumerate(waves.items()):
        row, left = divmod(n, columns)
        guides += [
            [(left, -row), (left + 0.9, -row)],
            [(left + onset, -row - 0.3), (left + onset, 0.3 - row)],
        ]
        lines += [np.column_stack([left + x, 0.38 * wave / peak - row]) for _, _, wave in own]
        colours += [colour for _, colour, _ in own]
        axes.text(left, 0.38 - row, name[:20], fontsize=8, fontweight="bold")
    axes.add_collection(LineCollection(guides, colors=FAINT, linewidths=0.6))
    axes.add_collection(LineCollection(lines, colors=colours, linewidths=0.9))
    key = [Line2D([], [], color=colour, label=label) for label, colour, _ in next(iter(waves.values()))]
    axes.legend(
        handles=key[:MOST_CURVES],
        loc="lower right",
        bbox_to_anchor=(0.92, 0),
        ncols=MOST_CURVES,
        borderaxespad=0,
        handlelength=1,
    )
    scale = f"Vertical lines mark the stimulus and span {0.6 / 0.38 * peak:.3g} µV."
    axes.text(
        0,
        -rows + 0.35,
        f"{result.times[0] * 1e3:.0f} to {result.times[-1] * 1e3:.0f} ms. {scale}",
        fontsize=8,
        color=MUTED,
    )
    return figure


@style()
def detail(result: Result, channel: ChannelResult) -> Figure | None:
    if not channel.evoked.size:
        return None
    figure = panels.canvas(5.8)

    def panel(left: float, bottom: float, width: float, title: str) -> Axes:
        return panels.titled(figure, (left, bottom, width, 0.35), title)

    evoked = panel(0.07, 0.59, 0.33, f"Mean responses at {channel.evoked_at}")
    for label, colour, wave in _evoked(result, channel):
        evoked.plot(result.times * 1e3, wave, color=colour, label=label)
    evoked.axvline(0, color=FAINT, linewidth=0.8, zorder=0)
    evoked.set(xlabel="Time after the stimulus (ms)", ylabel="µV", xmargin=0)
    evoked.legend(ncols=4, handlelength=1, columnspacing=1)

    for axes, values, colouring in (
        (panel(0.46, 0.59, 0.21, "Distances"), channel.distances, {"cmap": "Greys"}),
        (panel(0.745, 0.59, 0.21, "Stability"), channel.stability, {"cmap": "Greys", "vmin": 0, "vmax": 1}),
    ):
        if len(values) > 1:
            panels.matrix(axes, values, channel.strings, channel.clusters, **colouring)
        else:
            panels.absent(axes, "Nothing to compare")

    _evidence(panel(0.06, 0.08, 0.3, "Evidence at each planned look"), channel)
    stimulus = panel(0.43, 0.08, 0.3, "Stimulus tree, with its strings by cluster")
    panels.stimulus_tree(stimulus, result.tree.contexts if result.tree else None, channel.clusters)
    panels.tree(panel(0.78, 0.08, 0.2, "Retrieved tree"), channel.tree)
    return figure


@style()
def blinks(finding: BlinkFinding | None) -> Figure | None:
    if finding is None or not finding.blinks or not 0 < len(finding.rate_by_string) <= panels.MOST_LABELS:
        return None
    strings = sorted(finding.rate_by_string, key=lambda string: string[::-1])
    figure = Figure((WIDTH, 1.9))
    axes = figure.subplots()
    axes.bar(
        range(len(strings)),
        [finding.rate_by_string[string] for string in strings],
        0.6,
        color=MUTED,
        tick_label=strings,
    )
    axes.set(xlabel="Last stimuli", ylabel="Blinks a minute")
    return figure


@style()
def states(strip: StateStrip | None) -> Figure | None:
    if strip is None or len(strip.times) < 2:
        return None
    figure = Figure((WIDTH, 2.9))
    band, power = figure.subplots(2, sharex=True, height_ratios=(1, 5))
    # End to end, without the gaps between runs.
    minutes = np.arange(len(strip.times)) * float(np.median(np.diff(strip.times))) / 60
    colours = [FAINT, *map(panels.cluster_colour, range(len(strip.names) - 1))]
    extent = (0, minutes[-1], 0, 1)
    band.imshow(
        [strip.states],
        ListedColormap(colours),
        vmin=-0.5,
        vmax=len(colours) - 0.5,
        aspect="auto",
        extent=extent,
        interpolation="none",
    )
    band.set_axis_off()
    handles = [Patch(color=colour, label=name) for colour, name in zip(colours, strip.names, strict=True)]
    band.legend(
        handles=handles, loc="lower left", bbox_to_anchor=(0, 1), ncols=len(handles), borderaxespad=0.1
    )
    for n, (name, values) in enumerate(strip.band_power.items()):
        smooth = pd.Series(values).rolling(SMOOTHING, min_periods=1, center=True).median()
        power.plot(minutes, smooth, label=name, linewidth=1, color=panels.cluster_colour(11 - n))
    power.set(xlabel="Minutes of recording", ylabel="Power (dB re 1 µV²)", xmargin=0)
    if strip.band_power:
        power.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return figure


def _components(result: Result) -> Figure | None:
    maps = dict(islice(result.component_maps.items(), MOST_MAPS))
    if len(positions(next(iter(maps.values())))) < 2:
        return None
    columns = 4
    rows = math.ceil(len(maps) / columns)
    figure = panels.canvas(2.6 * rows)
    grid = figure.add_gridspec(
        rows, columns, left=0, right=1, bottom=0, top=1 - 0.1 / rows, wspace=0, hspace=0.1
    )
    for n, (name, weights) in enumerate(maps.items()):
        axes, top = figure.add_subplot(grid[n]), max(map(abs, weights.values()))
        head_map(axes, weights, cmap="coolwarm", vmin=-top, vmax=top)
        verdict = f": {result.channels[name].verdict}" if name in result.channels else ""
        axes.set_title(name + verdict, loc="center")
    return figure


def _evoked(result: Result, channel: ChannelResult) -> list[tuple[str, str, np.ndarray]]:
    """A label, colour and mean in µV for each context of the stimulus tree, or else for each last stimulus.

    Means of the clusters would look apart even in noise, since the clusters were chosen to differ.
    """
    tree = result.tree if result.tree and len(result.tree.contexts) <= MOST_CURVES else None
    groups = [(tree and tree.context_of(string)) or string[-1] for string in channel.strings]
    labels = sorted({(tree and tree.context_of(one)) or one[-1] for one in result.head.strings} | set(groups))
    curves = []
    for n, label in enumerate(labels):
        if any(weights := np.where(np.equal(groups, label), channel.counts, 0)):
            curves.append((label, panels.cluster_colour(n), 1e6 * np.average(channel.evoked, 0, weights)))
    return curves


def _evidence(axes: Axes, channel: ChannelResult) -> None:
    if not channel.looks:
        return panels.absent(axes, "Too few epochs")
    counts = [look.stimuli for look in channel.looks]
    for label, verdict, size, p_values in (
        ("any difference", "last-stimulus", 6, [look.p_response for look in channel.looks]),
        ("history", "history", 3.5, [look.p_history for look in channel.looks]),
    ):
        axes.plot(
            counts,
            panels.strength(p_values),
            "o-",
            color=VERDICT_COLOURS[verdict],
            label=label,
            markersize=size,
        )
    axes.axhline(-np.log10(ALPHA), color=INK, linewidth=0.7, linestyle="--", label=f"p = {ALPHA}")
    panels.p_axis(axes)
