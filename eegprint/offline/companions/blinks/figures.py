"""The signal with its blinks, their shapes, and the map of their component."""

import math

import numpy as np
from matplotlib.figure import Figure

from eegprint.analysis.blinks.blinker import SACCADE_AVR
from eegprint.core.channels import positions
from eegprint.core.palette import CLUSTER_COLOURS
from eegprint.offline.companions.blinks.found import FoundBlinks
from eegprint.offline.figures import FAINT, INK, MUTED, head_map
from eegprint.offline.preprocess.continuous import outline

MOST_OVERLAID = 100
MARK = CLUSTER_COLOURS[5]


def blink_figures(result: FoundBlinks) -> list[tuple[str, Figure]]:
    figures = [("blinks", _signal(result))]
    if len(result.times):
        figures.append(("blink-shapes", _shapes(result)))
    if result.weights and positions(result.weights):
        figures.append(("blink-component", _component(result.source.name, result.weights)))
    return figures


def _signal(result: FoundBlinks) -> Figure:
    figure = Figure((11, 3))
    axes = figure.subplots()
    axes.plot(*outline(1e6 * result.source.signal, result.sfreq), color=MUTED, linewidth=0.5)
    axes.plot(result.times, [1e6 * blink.amplitude for blink in result.detection.blinks], ".", color=MARK)
    name = result.source.name + (", turned over" if result.source.inverted else "")
    axes.set(
        title=f"{len(result.times)} blinks on {name}",
        xlabel="Time (s)",
        ylabel="µV",
        xlim=(0, result.seconds),
    )
    return figure


def _shapes(result: FoundBlinks) -> Figure:
    figure = Figure((11, 2.8))
    overlay, widths, speeds, intervals = figure.subplots(1, 4)
    blinks = result.detection.blinks
    around = np.arange(-round(0.5 * result.sfreq), round(0.7 * result.sfreq))
    places = np.round(result.times * result.sfreq).astype(int)[:, None] + around
    waves = 1e6 * result.source.signal.take(places, mode="clip")
    overlay.plot(
        around / result.sfreq, waves[:: math.ceil(len(waves) / MOST_OVERLAID)].T, color=FAINT, linewidth=0.5
    )
    overlay.plot(around / result.sfreq, np.median(waves, axis=0), color=INK)
    overlay.set(title="Blinks and their median", xlabel="Time from the peak (s)", ylabel="µV")
    widths.hist([1000 * blink.half_duration for blink in blinks], 15)
    widths.set(title="Width at half height", xlabel="ms", ylabel="Blinks")
    speeds.plot([blink.closing_avr for blink in blinks], [1e6 * blink.amplitude for blink in blinks], ".")
    speeds.axvline(SACCADE_AVR, color=MUTED, linestyle=":")
    speeds.set(title="Saccades lie to the lower left", xlabel="Amplitude / velocity (cs)", ylabel="µV")
    intervals.hist(np.diff(result.times), 15)
    intervals.set(title="Intervals", xlabel="s", ylabel="Blinks")
    return figure


def _component(name: str, weights: dict[str, float]) -> Figure:
    figure = Figure((4.2, 3.6))
    axes = figure.subplots()
    figure.colorbar(head_map(axes, weights, cmap="RdBu_r", vmin=-1, vmax=1), shrink=0.7, label="Weight")
    axes.set_title(name)
    return figure
