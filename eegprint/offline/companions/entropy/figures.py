"""The figures of Gao, Kontoyiannis and Bienenstock, for any set of trains."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from eegprint.analysis.entropy.estimators import shannon
from eegprint.core.palette import CLUSTER_COLOURS
from eegprint.offline.companions.entropy.result import Entropies, Firing, SequenceResult
from eegprint.offline.figures import FAINT, INK, MUTED

PANELS_PER_PAGE = 16
MOST_SUFFIXES = 120
_MARKERS = "sx^vo+D*P<"


def entropy_figures(result: Entropies) -> Iterator[tuple[str, Figure]]:
    """Each figure that the result has the data for, with a name for its file."""
    each = result.sequences
    trains = {name: one for name, one in each.items() if one.firing}
    if trains:
        yield "entropy-against-rate", _against_rate(list(trains.values()))
        yield "memory-drop", _memory(list(trains.values()), result.drop_against_fano)
    kinds: list[tuple[str, Any, dict[str, Any]]] = [
        ("estimates", _estimates, {} if trains else each),
        ("suffixes", _suffixes, each),
        ("autocorrelograms", _autocorrelogram, {name: one.firing for name, one in trains.items()}),
        ("intervals", _intervals, trains),
        (
            "renewal-test",
            _renewal,
            {name: one.renewal_test for name, one in each.items() if one.renewal_test},
        ),
    ]
    for kind, draw, items in kinds:
        for page, first in enumerate(range(0, len(items), PANELS_PER_PAGE), 1):
            some = dict(list(items.items())[first : first + PANELS_PER_PAGE])
            yield kind + (f"-{page}" if page > 1 else ""), _panels(draw, some)
    if result.bias:
        yield "bias", _bias(result.bias)


def _panels(draw: Any, items: dict[str, Any]) -> Figure:
    columns = math.ceil(math.sqrt(len(items)))
    rows = math.ceil(len(items) / columns)
    figure = Figure((max(6, 3.4 * columns), max(3.8, 2.5 * rows)))
    for n, (name, item) in enumerate(items.items(), 1):
        axes = figure.add_subplot(rows, columns, n)
        axes.set_title(name)
        draw(axes, item)
    return figure


def _estimates(axes: Axes, one: SequenceResult) -> None:
    known = {name: rate for name, rate in one.bits_per_symbol.items() if rate is not None}
    axes.bar_label(axes.barh(list(known), list(known.values())), fmt="%.4f", padding=3)
    if one.analysis and one.analysis.tree:
        axes.axvline(one.analysis.tree.entropy_rate(), color=INK, linestyle=":", label="true rate")
        axes.legend()
    axes.invert_yaxis()
    axes.set(xlabel="Bits per symbol", xmargin=0.15)


def _suffixes(axes: Axes, one: SequenceResult) -> None:
    leaves = sorted(one.fit.leaves, key=lambda leaf: -one.fit.seen_leaves.get(bytes(leaf), 0))[:MOST_SUFFIXES]
    if not leaves:
        axes.text(0.5, 0.5, "The MAP tree is the root alone.", ha="center", color=MUTED)
        axes.set_axis_off()
        return
    height = max(map(len, leaves))
    cells = np.array([[np.nan] * (height - len(leaf)) + list(leaf) for leaf in leaves])
    colours = np.resize([FAINT, *CLUSTER_COLOURS], len(one.alphabet)).tolist()
    extent = (height + 0.5, 0.5, len(leaves) + 0.5, 0.5)
    limits: Any = {"vmin": -0.5, "vmax": len(colours) - 0.5}
    axes.imshow(
        cells, ListedColormap(colours), aspect="auto", interpolation="nearest", extent=extent, **limits
    )
    for name, colour in list(zip(one.alphabet, colours, strict=True))[:13]:
        axes.plot([], [], "s", color=colour, label=name)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), handletextpad=0, borderaxespad=0)
    axes.locator_params(integer=True, min_n_ticks=1)
    axes.set(xlabel="Symbols back", ylabel="Suffix, commonest first")


def _autocorrelogram(axes: Axes, firing: Firing) -> None:
    pairs = np.concatenate([firing.autocorrelogram[::-1], [0], firing.autocorrelogram])
    edges = (np.arange(len(pairs) + 1) - len(pairs) / 2) * firing.bin_seconds * 1000
    axes.stairs(pairs / firing.occupied / firing.bin_seconds, edges, fill=True)
    axes.set(xlabel="Lag (ms)", ylabel="Rate (Hz)")


def _intervals(axes: Axes, one: SequenceResult) -> None:
    assert one.firing
    intervals, to_ms = one.firing.intervals, 1000 * one.firing.bin_seconds
    longest = max(10, math.ceil(min(1000 / to_ms, np.quantile(intervals, 0.95) if len(intervals) else 0)))
    step = math.ceil(longest / 80)
    edges = np.arange(0.5, longest + step, step)
    shares = np.histogram(intervals, edges)[0] / max(1, len(intervals)) / step / to_ms
    axes.stairs(shares, edges * to_ms, fill=True, color=FAINT)
    if one.mixture:
        lengths = np.linspace(1, longest, 400)
        laws = np.exp(one.mixture.log_densities(lengths)) / to_ms
        axes.plot(lengths * to_ms, laws.T, linewidth=1)
        axes.plot(lengths * to_ms, laws.sum(axis=0), color=INK, label="three-Gamma mixture")
        axes.legend()
    axes.set(xlabel="Interval (ms)", ylabel="Share per ms", ylim=(0, 1.3 * shares.max() or 1))


def _renewal(axes: Axes, test: dict[str, Any]) -> None:
    keys = ("length", "difference", "two_sd", "two_sd_with_overlap")
    lengths, differences, plain, wider = ([one[key] for one in test["segments"]] for key in keys)
    axes.axhline(0, color=MUTED, linewidth=0.8)
    axes.errorbar(
        np.log10(lengths), differences, wider, fmt="none", color=FAINT, lw=5, label="2 SD, with overlap"
    )
    axes.errorbar(np.log10(lengths), differences, plain, fmt="o-", capsize=3, label="2 SD")
    axes.locator_params("x", integer=True, min_n_ticks=1)
    axes.set(xlabel="log10 of the segments' length", ylabel="Real less renewal (bits per bin)")
    axes.legend()


def _against_rate(trains: list[SequenceResult]) -> Figure:
    figure = Figure((7.5, 4.5))
    axes, documents = figure.subplots(), [one.to_dict() for one in trains]
    rates, width = np.array([one["rate_hz"] for one in documents]), documents[0]["bin_ms"] / 1000
    chances = np.linspace(0, min(1, 1.05 * rates.max() * width), 200)
    bound = [shannon(np.array([chance, 1 - chance])) for chance in chances]
    axes.plot(chances / width, bound, color=MUTED, label="independent bins")
    for name, marker in zip(trains[0].bits_per_symbol, _MARKERS, strict=False):
        values = np.array([one.bits_per_symbol[name] for one in trains], float)
        axes.plot(rates, values, marker, fillstyle="none", markersize=5, label=name)
    axes.set(xlabel="Firing rate (Hz)", ylabel=f"Bits per bin of {1000 * width:g} ms", title="Entropy rate")
    figure.legend(loc="outside right upper")
    return figure


def _memory(trains: list[SequenceResult], correlation: dict[str, float] | None) -> Figure:
    figure = Figure((9, 3.8))
    left, right = figure.subplots(1, 2)
    keys = ("rate_hz", "memory_drop_percent", "independent_drop_percent", "fano_factor")
    documents = [one.to_dict() for one in trains]
    rates, drops, controls, fano = (np.array([one[key] for one in documents], float) for key in keys)
    label = f"Drop from depth 1 to {trains[0].fit.depth} (%)"
    left.plot(rates, drops, "o", fillstyle="none", label="trains")
    left.plot(rates, controls, "x", label="independent bins")
    left.set(xlabel="Firing rate (Hz)", ylabel=label, title="Memory drop")
    left.legend()
    right.plot(drops, fano, "o", fillstyle="none")
    title = "r = {r:.2f}, one-sided p = {p_one_sided:.2g}".format(**correlation) if correlation else ""
    right.set(xlabel=label, ylabel="Fano factor in 100 ms", title=title)
    return figure


def _bias(studies: dict[str, Any]) -> Figure:
    figure = Figure((9, 3 * len(studies)))
    for axes, (source, study) in zip(figure.subplots(len(studies)), studies.items(), strict=True):
        lengths = np.log10(study["lengths"])
        band = 2 * np.nanmean(np.array(list(study["sd_percent"].values()), float), axis=0)
        axes.fill_between(lengths, -band, band, color=FAINT, alpha=0.5, label="2 SD, mean of the methods")
        for (name, errors), marker in zip(study["bias_percent"].items(), _MARKERS, strict=False):
            axes.plot(
                lengths, np.array(errors, float), marker=marker, fillstyle="none", linewidth=1, label=name
            )
        axes.axhline(0, color=INK, linewidth=0.8)
        axes.set_yscale("symlog", linthresh=5)
        axes.set_yticks([-50, -20, -5, 0, 5, 20, 50])
        axes.minorticks_off()
        axes.set(xlabel="log10 of the length", ylabel="Bias (%), linear within 5")
        axes.set_title(f"Simulated {source}: {study['true_rate']:.4f} bits per symbol")
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return figure
