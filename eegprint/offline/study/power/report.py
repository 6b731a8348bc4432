"""The plots and the report of a power analysis."""

import math
from dataclasses import astuple, fields
from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from eegprint.offline.figures import INK, style
from eegprint.offline.report.page import Page
from eegprint.offline.report.panels import WIDTH
from eegprint.offline.study.power.scenario import SENSORY_UV
from eegprint.offline.study.power.table import Cell, PowerTable

COLUMNS = 3


def write_power_report(table: PowerTable, out_dir: Path) -> Path:
    page = Page(out_dir, simulated=True)
    page.table("power", [field.name for field in fields(Cell)], map(astuple, table.cells))
    plot = page.figure(power_figure(table, table.values("strength_uv")), "power")
    title = "Stimuli and participants needed"
    return page.write("power.html", title=title, table=table, plot=plot, methods=None, sensory_uv=SENSORY_UV)


@style()
def power_figure(table: PowerTable, strengths: list[float]) -> Figure:
    columns = min(COLUMNS, len(strengths))
    rows = math.ceil(len(strengths) / columns)
    figure = Figure((WIDTH, 3.3 * rows))
    for place, strength in enumerate(strengths):
        axes = figure.add_subplot(rows, columns, place + 1)
        draw_power(table, strength, axes)
        if place % columns:
            axes.set_ylabel("")
    figure.legend(*axes.get_legend_handles_labels(), title="Participants", loc="outside right center")
    return figure


def draw_power(table: PowerTable, strength: float, axes: Axes) -> None:
    axes.set(xlabel="Stimuli", ylim=(-0.02, 1.02), title=f"{strength:g} {table.scenario.unit}")
    axes.set_ylabel(f"Chance of finding {table.sought}", parse_math=False)
    axes.axhline(table.target, color=INK, linewidth=0.7, linestyle="--")
    sizes = table.values("participants")
    for size, colour in zip(sizes, mpl.colormaps["viridis"](np.linspace(0, 0.9, len(sizes))), strict=True):
        _, stimuli, _, power, low, high = zip(*map(astuple, table.row(strength, size)), strict=True)
        axes.fill_between(stimuli, low, high, color=colour, alpha=0.1, linewidth=0)
        axes.plot(stimuli, power, "o-", color=colour, markersize=2.5, label=str(size))
