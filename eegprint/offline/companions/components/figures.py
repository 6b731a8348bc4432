"""Variance and error against the number of components, and their maps on the array or the scalp."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.spatial import KDTree

from eegprint.core.channels import positions as scalp_positions
from eegprint.offline.companions.components.result import Positions, SharedPatterns
from eegprint.offline.figures import FAINT, MUTED, head_map

MOST_MAPS = 24


def component_figures(result: SharedPatterns) -> list[tuple[str, Figure]]:
    shares, places = result.principal.shares[: result.n_components], (result.electrodes, result.positions)
    titles = [f"PC{n}: {share:.1%} of the variance" for n, share in enumerate(shares, 1)]
    figures = [
        ("split-half", _curves(result)),
        ("components", _maps(titles, result.principal.patterns, *places, signed=True)),
    ]
    if result.parts:
        titles = [f"Part {n + 1}" for n in range(result.n_components)]
        figures.append(("non-negative-parts", _maps(titles, result.parts.patterns, *places, signed=False)))
    return figures


def _curves(result: SharedPatterns) -> Figure:
    figure = Figure((11, 3.6))
    variance, error, norm = figure.subplots(1, 3)
    for split, look in (
        (result.split, {"label": "data"}),
        (result.control, {"label": "shuffled", "color": MUTED}),
    ):
        shares = split.first.shares[: len(split.error) - 1]
        variance.plot(np.arange(len(shares)) + 1, shares, ".-", **look)
        error.plot(split.error, ".-", **look)
        norm.plot(split.infinity_norm, ".-", **look)
    if result.parts:
        error.plot(
            result.n_components, result.parts.held_out_error, "D", color="C1", label="non-negative parts"
        )
    variance.set(title="Variance in the first half", xlabel="Component", ylabel="Share")
    error.set(
        title="Error in the second half", xlabel="Components used", ylabel="Share of the sum of squares"
    )
    unit = "Hz" if result.window_seconds else "V"
    norm.set(
        title="The same by the infinity norm",
        xlabel="Components used",
        ylabel=f"Largest summed error ({unit})",
    )
    for axes in figure.axes:
        axes.locator_params("x", integer=True)
        axes.legend()
    return figure


def _maps(
    titles: list[str], patterns: np.ndarray, electrodes: Sequence[str], array: Positions, signed: bool
) -> Figure:
    """On the array if there is one, or else on the scalp."""
    titles = titles[:MOST_MAPS]
    columns = min(4, len(titles))
    rows = math.ceil(len(titles) / columns)
    figure = Figure((3 * columns + 0.8, 3 * rows))
    on_scalp = not array and 2 * len(scalp_positions(electrodes)) > len(electrodes)
    colouring: Any = {"cmap": "RdBu_r" if signed else "Reds", "vmin": -1 if signed else 0, "vmax": 1}
    for n, (title, pattern) in enumerate(zip(titles, patterns, strict=False), 1):
        axes = figure.add_subplot(rows, columns, n, title=title)
        weights = dict(zip(electrodes, pattern / (pattern.max() or 1), strict=True))
        if array:
            shades = _array_map(axes, weights, array, colouring)
        elif on_scalp:
            shades = head_map(axes, weights, **colouring)
        else:
            shades = axes.scatter(
                list(weights.values()), list(weights), c=list(weights.values()), **colouring
            )
            axes.tick_params("y", labelsize=min(8, 150 / len(weights)))
            axes.invert_yaxis()
    figure.colorbar(shades, ax=figure.axes, shrink=0.6, label="Weight, relative to the largest")
    return figure


def _array_map(axes: Axes, weights: dict[str, float], array: Positions, colouring: dict[str, Any]) -> Any:
    """The first row is at the top. Electrodes that were left out are crosses."""
    places = np.array(list(array.values()))
    used = np.isin(list(array), list(weights))
    pitch = float(np.median(KDTree(places).query(places, 2)[0][:, 1])) or 1
    size = (135 * pitch / (np.ptp(places, axis=0).max() + pitch)) ** 2
    x, y = places.T
    axes.scatter(x[~used], y[~used], s=size / 3, marker="x", color=MUTED)
    shades = [weights[name] for name in array if name in weights]
    (left, top), (right, bottom) = places.min(axis=0) - pitch / 2, places.max(axis=0) + pitch / 2
    axes.set(aspect="equal", xlim=(left, right), ylim=(bottom, top))
    axes.locator_params(integer=True)
    return axes.scatter(
        x[used], y[used], s=size, c=shades, marker="s", edgecolors=FAINT, linewidths=0.5, **colouring
    )
