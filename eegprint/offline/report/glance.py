"""One participant's findings in one figure, or one part of it on the caller's axes."""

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
Shown = tuple[str, Wave, bool, str]
"""A title, the wave, whether it is a finding, and its unit."""


@style()
def glance(snapshot: Snapshot, effect: str | None, part: str | None, ax: Axes | None) -> Figure:
    rows = _rows(snapshot, effect)
    parts = [part] if part else PARTS[:1] if ax else PARTS
    if ax:
        if len(rows) > 1 and rows[0][0] != "prediction":
            raise InputError(
                "`ax` holds one drawing. Select a condition first, as in result['name'].plot(ax=ax)."
            )
        figure, grid = figure_of(ax), [[ax]]
    else:
        widths = [2 if one == "wave" else 1.2 for one in parts]
        figure = Figure((2.4 * sum(widths), 3 * len(rows)))
        grid = figure.subplots(len(rows), len(parts), width_ratios=widths, squeeze=False).tolist()
    for (name, shown, result), row in zip(rows, grid, strict=False):
        for one, axes in zip(parts, row, strict=True):
            _draw(axes, one, name, shown, result)
    return figure


def _rows(snapshot: Snapshot, effect: str | None) -> list[tuple[str, Shown | None, Result | None]]:
    """Prediction, where it was tested, and then each condition's clearest contrast or the one asked for."""
    rows: list[tuple[str, Shown | None, Result | None]] = []
    prediction = snapshot.prediction
    if effect in (None, "prediction") and prediction and prediction.wave:
        rows.append(("prediction", (prediction.finding, prediction.wave, prediction.found, PER_BIT), None))
    for name, result in snapshot.results.items():
        drawable = [one for one in result.contrasts.values() if one.wave and effect in (None, one.name)]
        best = min(drawable, key=lambda one: (not one.named, one.p_value or 0), default=None)
        if best and best.wave:
            title = best.name if best.found else f"{best.name} (no evidence)"
            rows.append((name, (title, best.wave, best.found, best.unit), result))
        elif effect is None:
            rows.append((name, None, result))
    if not rows:
        raise InputError(f"There is no wave for '{effect}'. Name it among the `contrasts` of `analyze`.")
    return rows


def _draw(axes: Axes, part: str, name: str, shown: Shown | None, result: Result | None) -> None:
    if part == "distances":
        if result and len(result.head.distances) > 1:
            head = result.head
            panels.matrix(axes, head.distances, head.strings, head.clusters, cmap="Greys")
            axes.set_title(f"Distances ({head.verdict})")
        else:
            axes.set_axis_off()
    elif shown is None:
        panels.absent(axes, "Too few epochs")
    else:
        title, wave, found, unit = shown
        if part == "wave":
            draw_wave(wave, axes, found, unit)
            axes.set_title(title if name in ("", title) else f"{name}: {title}")
        else:
            draw_scalp(wave, axes, unit)
