"""Drawings on one pair of axes, which the reports' figures are made of."""

from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from statistics import fmean
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from eegprint.core.palette import CLUSTER_COLOURS, VERDICT_COLOURS
from eegprint.offline.figures import FAINT, INK, MUTED, head_map

WIDTH = 10.0
MOST_LABELS = 32
Clusters = Sequence[Sequence[str]]


def cluster_colour(number: int) -> str:
    return CLUSTER_COLOURS[number % len(CLUSTER_COLOURS)]


def canvas(height: float) -> Figure:
    """A figure whose axes are placed by hand, which is several times quicker than a layout engine."""
    figure = Figure((WIDTH, height))
    figure.set_layout_engine("none")
    return figure


def titled(figure: Figure, box: tuple[float, float, float, float], title: str) -> Axes:
    figure.text(box[0], box[1] + box[3] + 0.13 / figure.get_figheight(), title, fontsize=10)
    return figure.add_axes(box)


def heads(*titles: str) -> tuple[Figure, list[Axes]]:
    figure = canvas(3.7)
    row = figure.subplots(
        1, len(titles), gridspec_kw={"left": 0.01, "right": 0.99, "top": 0.93, "bottom": 0.12}
    )
    for axes, title in zip(row, titles, strict=True):
        axes.set_title(title, loc="center")
    return figure, list(row)


def verdict_key(verdicts: Collection[str]) -> list[Patch]:
    return [Patch(color=colour, label=name) for name, colour in VERDICT_COLOURS.items() if name in verdicts]


def verdict_map(axes: Axes, verdicts: Mapping[str, Any]) -> None:
    head_map(axes, {name: VERDICT_COLOURS[verdict] for name, verdict in verdicts.items()})
    axes.legend(
        handles=verdict_key(verdicts.values()),
        loc="upper center",
        bbox_to_anchor=(0.5, 0.04),
        ncols=2,
        handlelength=1,
    )


def size_map(axes: Axes, sizes: Mapping[str, float], top: float) -> None:
    discs = head_map(axes, sizes, cmap="viridis", vmin=0, vmax=top or 1)
    axes.figure.colorbar(discs, cax=axes.inset_axes((0.2, -0.03, 0.6, 0.03)), orientation="horizontal")


def matrix(
    axes: Axes, values: np.ndarray, strings: Sequence[str], clusters: Clusters, **colouring: Any
) -> None:
    """A value for each pair of strings, ordered by cluster."""
    ordered = [string for cluster in clusters for string in cluster] or list(strings)
    order = [strings.index(string) for string in ordered]
    shown = np.where(np.eye(len(order)), np.nan, values[np.ix_(order, order)])
    image = axes.imshow(shown, interpolation="none", **colouring)
    axes.figure.colorbar(image, cax=axes.inset_axes((1.03, 0, 0.04, 1))).outline.set_visible(False)  # type: ignore[operator]
    axes.set_axis_off()
    edges = np.cumsum([0, *map(len, clusters)]) - 0.5
    for n, (start, stop) in enumerate(pairwise(edges)):
        axes.plot(
            [start, stop, stop, start, start],
            [start, start, stop, stop, start],
            color=cluster_colour(n),
            clip_on=False,
        )
    if len(ordered) <= MOST_LABELS:
        font: Any = {"fontsize": min(7.5, 130 / len(ordered)), "color": MUTED}
        for n, string in enumerate(ordered):
            axes.text(-0.8, n, string, ha="right", va="center", **font)
            axes.text(n, len(ordered) - 0.2, string, ha="center", va="top", rotation=90, **font)


def tree(axes: Axes, contexts: Sequence[str], colours: Mapping[str, str] | None = None) -> None:
    """From the root, each step goes one stimulus back. A leaf lists the coloured strings that end in it."""
    leaves = sorted(contexts or [""], key=lambda context: context[::-1])
    depth, size = max(1, *map(len, leaves)), min(8.0, 130 / len(leaves))
    nodes = {leaf[cut:] for leaf in leaves for cut in range(len(leaf) + 1)}
    height = {node: fmean([n for n, leaf in enumerate(leaves) if leaf.endswith(node)]) for node in nodes}
    for node in sorted(nodes):
        x, y = len(node) / depth, height[node]
        if node:
            axes.plot([x - 1 / depth, x], [height[node[1:]], y], color=FAINT, zorder=1)
        box = {
            "boxstyle": "round,pad=0.25",
            "fc": "white",
            "ec": INK if node in leaves else "none",
            "lw": 0.8,
        }
        axes.text(
            x,
            y,
            node or "root",
            ha="center",
            va="center",
            fontsize=size,
            color=INK if node in leaves else MUTED,
            bbox=box,
        )
    rows = [[string for string in sorted(colours or {}) if string.endswith(leaf)] for leaf in leaves]
    widest = max(4, *map(len, rows))
    for y, strings in enumerate(rows):
        for n, string in enumerate(strings):
            assert colours
            box = {"boxstyle": "round,pad=0.25", "fc": colours[string], "ec": "none", "alpha": 0.55}
            axes.text(
                1.25 + 1.2 * (n + 0.5) / widest,
                y,
                string,
                ha="center",
                va="center",
                fontsize=size * 4 / widest,
                bbox=box,
            )
    axes.set(xlim=(-0.2, 2.45 if colours else 1.5), ylim=(len(leaves) - 0.4, -0.6))
    axes.set_axis_off()


def stimulus_tree(axes: Axes, contexts: Sequence[str] | None, clusters: Clusters) -> None:
    if contexts:
        tree(
            axes,
            contexts,
            {string: cluster_colour(n) for n, cluster in enumerate(clusters) for string in cluster},
        )
    else:
        absent(axes, "The stimulus tree is not known")


def strength(p_values: Sequence[float]) -> np.ndarray:
    """The height of each p-value on `p_axis`."""
    return -np.log10(np.maximum(p_values, 1e-8))


def p_axis(axes: Axes) -> None:
    axes.set_yticks([0, 2, 4, 6, 8], ["1", "0.01", "10⁻⁴", "10⁻⁶", "≤10⁻⁸"])
    axes.set(xlabel="Stimuli", ylim=(-0.4, 8.4))
    axes.legend(loc="best")


def absent(axes: Axes, reason: str) -> None:
    axes.text(0.5, 0.5, reason, ha="center", va="center", color=MUTED, transform=axes.transAxes)
    axes.set_axis_off()
