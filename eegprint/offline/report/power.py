"""The report on a power analysis."""

from dataclasses import astuple, fields
from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from eegprint.offline.figures import INK, style
from eegprint.offline.report.page import Page
from eegprint.offline.report.panels import WIDTH
from eegprint.offline.study.power import Cell, PowerTable

COLUMNS = 3


def write_power_report(table: PowerTable, out_dir: Path) -> Path:
    """Writes report.html, figures/power.svg and tables/power.csv. Nothing is overwritten."""
    page = Page(out_dir, simulated=True)
    page.table("power", [field.name for field in fields(Cell)], map(astuple, table.cells))
    plot = page.figure(_plot(table), "power")
    return page.write(
        "power.html", title="Stimuli and participants needed", table=table, plot=plot, methods=None
    )


@style()
def _plot(table: PowerTable) -> Figure:
    strengths, sizes = table.values("strength_uv"), table.values("participants")
    columns = min(COLUMNS, len(strengths))
    rows = -(-len(strengths) // columns)
    figure = Figure((WIDTH, 3.3 * rows))
    for n, strength in enumerate(strengths, 1):
        axes = figure.add_subplot(rows, columns, n, xlabel="Stimuli", ylim=(-0.02, 1.02))
        axes.set_title(f"{strength:g} µV")
        axes.set_ylabel(f"Chance of finding {table.verdict}" if (n - 1) % columns == 0 else "")
        axes.axhline(table.target, color=INK, linewidth=0.7, linestyle="--")
        for size, colour in zip(
            sizes, mpl.colormaps["viridis"](np.linspace(0, 0.9, len(sizes))), strict=True
        ):
            _, stimuli, _, power, low, high = zip(*map(astuple, table.row(strength, size)), strict=True)
            axes.fill_between(stimuli, low, high, color=colour, alpha=0.1, linewidth=0)
            axes.plot(stimuli, power, "o-", color=colour, markersize=2.5, label=str(size))
    figure.legend(*axes.get_legend_handles_labels(), title="Participants", loc="outside right center")
    return figure
