"""The figures on prediction: its evidence, its course over time, and the ranking of models."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from eegprint.core.learning import PER_BIT, LearningCurves, ModelRanking, Prediction, StretchEffect
from eegprint.offline.figures import INK, MUTED, style
from eegprint.offline.report import panels
from eegprint.offline.report.panels import WIDTH


@style()
def course(prediction: Prediction, curves: LearningCurves) -> Figure:
    figure = Figure((WIDTH, 2.8))
    evidence, by_run, along_run = figure.subplots(1, 3)
    stimuli, p_values, boundaries = zip(*prediction.looks, strict=True)
    evidence.plot(stimuli, panels.strength(p_values), "o-", label="evidence")
    evidence.plot(stimuli, panels.strength(boundaries), "--", color=INK, linewidth=0.8, label="boundary")
    panels.p_axis(evidence)
    evidence.set_title("Evidence at each planned look")
    _stretches(by_run, curves.by_run, "In each run", "Stimulus in the session")
    _stretches(along_run, curves.along_run, "Along a run", "Stimulus in its run")
    return figure


@style()
def ranking(models: ModelRanking) -> Figure:
    figure = Figure((WIDTH, 0.7 + 0.24 * len(models.models)))
    axes = figure.subplots()
    axes.barh(
        np.arange(len(models.models)),
        [model.score for model in models.models],
        xerr=[model.error for model in models.models],
        color=[panels.cluster_colour(0) if model.tied else MUTED for model in models.models],
        tick_label=[model.name for model in models.models],
    )
    axes.invert_yaxis()
    axes.set_xlabel("Held-out gain over the current stimulus (nats, ± standard error)")
    return figure


def _stretches(axes: Axes, stretches: Sequence[StretchEffect], title: str, label: str) -> None:
    if not stretches:
        axes.set_axis_off()
        return
    conditions = list(dict.fromkeys(one.condition for one in stretches))
    for n, condition in enumerate(conditions):
        own = [one for one in stretches if one.condition == condition]
        value, low, high = np.transpose([one.effect for one in own])
        middles = [(one.first + one.last) / 2 for one in own]
        errors = (value - low, high - value)
        axes.errorbar(middles, value, errors, fmt="o", color=panels.cluster_colour(n), label=condition)
    axes.axhline(0, color=MUTED, linewidth=0.8)
    axes.set(title=title, xlabel=label, ylabel=PER_BIT)
    if len(conditions) > 1:
        axes.legend(ncols=2)
