"""For each group: its raster, its accuracy at each timescale, and its confusion matrix."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from eegprint.core.palette import CLUSTER_COLOURS
from eegprint.offline.companions.decode.result import Decoding, Decodings
from eegprint.offline.figures import INK, MUTED

MOST_WRITTEN_CLASSES = 10


def decode_figures(result: Decodings) -> list[tuple[str, Figure]]:
    figures = []
    for number, group in enumerate(result.groups, 1):
        figure = Figure((12, 3.8))
        raster, curve, matrix = figure.subplots(1, 3, width_ratios=(4, 3, 2.4))
        _raster(raster, group)
        _curve(curve, group)
        _confusion(matrix, group)
        caveat = "Reproduction, with its leak" if result.reproduction else ""
        figure.suptitle(". ".join(filter(None, [group.name, caveat])))
        figures.append((f"decode-{number}" if len(result.groups) > 1 else "decode", figure))
    return figures


def _raster(axes: Axes, group: Decoding) -> None:
    assert group.trials is not None
    row, middles = 0, []
    for n, name in enumerate(group.classes):
        trains = [
            one for one, label in zip(group.trials.trains, group.trials.labels, strict=True) if label == name
        ]
        rows = row + np.repeat(np.arange(len(trains)), [len(train) for train in trains])
        axes.vlines(np.concatenate(trains), rows, rows + 1, color=CLUSTER_COLOURS[n % len(CLUSTER_COLOURS)])
        middles.append(row + len(trains) / 2)
        row += len(trains)
    axes.set_yticks(middles, group.classes)
    axes.set(title="Events in each trial", xlabel="Time (s)", ylabel="Trials by label", ylim=(row, 0))


def _curve(axes: Axes, group: Decoding) -> None:
    finite = group.timescales[:-1]
    beyond = 1.1 * finite[-1]
    axes.plot(finite, 100 * group.accuracies[:-1], color=CLUSTER_COLOURS[0])
    axes.plot(beyond, 100 * group.accuracies[-1], "o", color=CLUSTER_COLOURS[0])
    axes.axhline(100 * group.shuffled_best, color=MUTED, linestyle="--", label="Best with shuffled labels")
    axes.axhline(100 * group.chance, color=MUTED, linestyle=":", label="Chance")
    axes.set_xticks([*finite[::10], beyond], [*(f"{value:g}" for value in finite[::10]), "∞"])
    axes.set(
        title=f"Leave-one-out accuracy (p = {group.p_value:.2g})", xlabel="Timescale 1/q (s)", ylabel="%"
    )
    axes.set_ylim(bottom=0)
    axes.legend(loc="lower right")


def _confusion(axes: Axes, group: Decoding) -> None:
    shares = group.confusion / group.confusion.sum(axis=1, keepdims=True)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    if len(group.classes) <= MOST_WRITTEN_CLASSES:
        axes.set_xticks(range(len(shares)), group.classes)
        axes.set_yticks(range(len(shares)), group.classes)
        for (row, column), votes in np.ndenumerate(group.confusion):
            ink = "white" if shares[row, column] > 0.6 else INK
            axes.text(column, row, f"{round(votes, 1):g}", ha="center", va="center", color=ink)
    axes.set(title=f"{group.accuracy:.1%} decoded", xlabel="Decoded", ylabel="True")
