"""One participant's findings in one figure, or one part of it on the caller's axes."""

from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from eegprint.core.errors import InputError
from eegprint.core.learning import PER_BIT
from eegprint.core.results import Result, Snapshot
from eegprint.core.waves import Wave
from eegprint.offline.figures import figure_of, style
from eegprint.offline.report import panels
from eegprint.offline.wave_figures import draw_scalp, draw_wave

PARTS = ("wave", "scalp", "distances")


@dataclass(frozen=True)
class _Row:
    title: str
    result: Result | None
    """None for prediction, which belongs to no one condition."""
    wave: Wave | None = None
    found: bool = False
    unit: str = ""


@style()
def glance(snapshot: Snapshot, effect: str | None, part: str | None, ax: Axes | None) -> Figure:
    rows = _rows(snapshot, effect)
    if ax:
        parts = [part or "wave"]
        if len(rows) > 1 and rows[0].result:
            raise InputError(
                "`ax` holds one drawing. Select a condition first, as in result['name'].plot(ax=ax)."
            )
        figure, grid = figure_of(ax), [[ax]]
    else:
        parts = [part] if part else list(PARTS)
        widths = [2 if one == "wave" else 1.2 for one in parts]
        figure = Figure((2.4 * sum(widths), 3 * len(rows)))
        grid = figure.subplots(len(rows), len(parts), width_ratios=widths, squeeze=False).tolist()
    for row, row_axes in zip(rows, grid, strict=False):
        for one, axes in zip(parts, row_axes, strict=True):
            _draw(axes, one, row)
    return figure


def _rows(snapshot: Snapshot, effect: str | None) -> list[_Row]:
    """Prediction, where it was tested, and then each condition's clearest contrast or the one asked for."""
    rows, prediction = [], snapshot.prediction
    if effect in (None, "prediction") and prediction and prediction.wave:
        title = "prediction" if prediction.found else f"prediction: {prediction.finding}"
        rows.append(_Row(title, None, prediction.wave, prediction.found, PER_BIT))
    for name, result in snapshot.results.items():
        drawable = [one for one in result.contrasts.values() if one.wave and effect in (None, one.name)]
        if best := min(drawable, key=lambda one: (not one.named, one.p_value or 0), default=None):
            title = best.name if best.found else f"{best.name} (no evidence)"
            rows.append(_Row(f"{name}: {title}" if name else title, result, best.wave, best.found, best.unit))
        elif effect is None:
            rows.append(_Row(name, result))
    if not rows:
        raise InputError(f"There is no wave for '{effect}'. Name it among the `contrasts` of `analyze`.")
    return rows


def _draw(axes: Axes, part: str, row: _Row) -> None:
    if part == "distances":
        if row.result and len(row.result.head.distances) > 1:
            head = row.result.head
            panels.matrix(axes, head.distances, head.strings, head.clusters, cmap="Greys")
            axes.set_title(f"Distances ({head.verdict})")
        else:
            axes.set_axis_off()
    elif row.wave is None:
        panels.absent(axes, "Too few epochs")
    elif part == "wave":
        draw_wave(row.wave, axes, row.found, row.unit)
        axes.set_title(row.title)
    else:
        draw_scalp(row.wave, axes, row.unit)
