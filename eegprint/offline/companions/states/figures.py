"""The timeline of states over the traces, the spectrogram and features, and the choice of k."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import signal

from eegprint.analysis.quantiles import quantile, robust_sd
from eegprint.analysis.states.bands import ALPHA, BANDS
from eegprint.analysis.states.features import HIGHEST, SUMMARIES
from eegprint.core.palette import CLUSTER_COLOURS
from eegprint.offline.companions.states.found import NO_SIGNAL, FoundStates
from eegprint.offline.figures import FAINT, INK, MUTED
from eegprint.offline.preprocess.continuous import outline

MOST_TRACES, MOST_COLUMNS = 16, 2000


def state_figures(result: FoundStates) -> list[tuple[str, Figure]]:
    figures = [("states", _timeline(result)), ("state-features", _features(result))]
    if result.clustering.fits:
        figures.append(("choice-of-k", _choice(result)))
    return figures


def _timeline(result: FoundStates) -> Figure:
    figure = Figure((11, 7))
    strip, traces, spectrogram = figure.subplots(3, sharex=True, height_ratios=(1.5, 4, 2))
    shown = np.unique(result.states).tolist()
    for row, state in enumerate(shown):
        colour = FAINT if state == NO_SIGNAL else CLUSTER_COLOURS[state % len(CLUSTER_COLOURS)]
        spans = [(start, stop - start) for start, stop, own in result.timeline() if own == state]
        strip.broken_barh(spans, (row - 0.4, 0.8), color=colour, linewidth=0)
        traces.broken_barh(
            spans, (0, 1), color=colour, alpha=0.2, linewidth=0, transform=traces.get_xaxis_transform()
        )
    strip.set_yticks(range(len(shown)), map(result.name_of, shown))
    strip.set(title="States", ylim=(len(shown) - 0.5, -0.5), xlim=(0, len(result.states) * result.window))

    picks = range(0, len(result.channels), math.ceil(len(result.channels) / MOST_TRACES))
    spacing = 16 * float(np.median([robust_sd(result.cleaned[n]) for n in picks])) or 1e-4
    for row, n in enumerate(picks):
        times, values = outline(result.cleaned[n], result.sfreq)
        traces.plot(times, (values / spacing).clip(-1, 1) - row, color=INK, linewidth=0.35)
    traces.set_yticks(-np.arange(len(picks)), [result.channels[n] for n in picks])
    traces.set_title(f"Cleaned traces, {1e6 * spacing:.0f} µV apart")
    _spectrogram(spectrogram, result)
    return figure


def _spectrogram(axes: Axes, result: FoundStates) -> None:
    """Of the channel with the clearest alpha, in windows of a second that overlap by three quarters."""
    power = quantile(result.band_power, 0.5)
    n = int(np.nan_to_num(power[:, ALPHA] - np.nan_to_num(power).mean(axis=1), nan=-np.inf).argmax())
    length = round(result.sfreq)
    frequencies, times, density = signal.spectrogram(
        1e6 * result.cleaned[n], result.sfreq, "hann", length, length - length // 4
    )
    starts = np.arange(0, len(times), math.ceil(len(times) / MOST_COLUMNS))
    pooled = np.add.reduceat(density[frequencies <= HIGHEST], starts, axis=1) / np.diff(
        starts, append=len(times)
    )
    decibels = 10 * np.log10(np.maximum(pooled, 1e-12))
    low, high = np.quantile(decibels, (0.1, 0.99))
    extent = (times[0], times[-1], -0.5, len(decibels) - 0.5)
    image = axes.imshow(decibels, aspect="auto", origin="lower", extent=extent, vmin=low, vmax=high)
    axes.figure.colorbar(image, label="dB re 1 µV²/Hz", pad=0.01)
    axes.set(title=f"Spectrogram of {result.channels[n]}", xlabel="Time (s)", ylabel="Hz")


def _features(result: FoundStates) -> Figure:
    values = result.median_channel()
    units = ("Hz", "Hz", "µV", "µV²")
    rows = {
        f"{name} ({unit})".replace(" ", "\n"): row
        for name, unit, row in zip(SUMMARIES, units, values.T[len(BANDS) :], strict=True)
    }
    if result.shake.size:
        rows["movement\n(g)"] = result.shake.max(axis=1)
    if result.labels is not None:
        rows["known label"] = result.labels
    figure = Figure((11, 2 + 1.1 * len(rows)))
    bands, *others = figure.subplots(1 + len(rows), sharex=True, height_ratios=(2, *[1] * len(rows)))
    middles = result.times + result.window / 2
    bands.plot(middles, values[:, : len(BANDS)], label=list(BANDS), linewidth=1)
    bands.set(title="Features of the median channel", ylabel="dB re 1 µV²")
    bands.legend(ncols=len(BANDS), loc="lower right", bbox_to_anchor=(1, 1))
    for axes, (name, row) in zip(others, rows.items(), strict=True):
        axes.plot(middles, row, color=INK, linewidth=1)
        axes.set(ylabel=name, yscale="log" if "µV" in name else "linear")
    others[-1].set_xlabel("Time (s)")
    return figure


def _choice(result: FoundStates) -> Figure:
    figure = Figure((7, 2.6))
    fits = result.clustering.fits
    silhouettes, variances = figure.subplots(1, 2, sharex=True)
    silhouettes.plot(list(fits), [fit.silhouette for fit in fits.values()], "o-", markerfacecolor="white")
    distinct = {k: fit.silhouette for k, fit in fits.items() if fit.distinct}
    silhouettes.scatter(list(distinct), list(distinct.values()), zorder=3)
    silhouettes.set(title="Silhouette (filled: all distinct)", xlabel="k", xticks=list(fits))
    variances.plot(list(fits), [fit.unexplained for fit in fits.values()], "o-")
    variances.set(title="Variance within states", xlabel="k")
    for axes in (silhouettes, variances):
        axes.axvline(result.k, color=MUTED, linestyle=":")
    return figure
