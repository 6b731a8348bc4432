"""The report on a group."""

from dataclasses import astuple
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from eegprint.core.channels import positions
from eegprint.core.palette import VERDICT_COLOURS
from eegprint.core.settings import ALPHA
from eegprint.offline.figures import style
from eegprint.offline.report import methods, panels
from eegprint.offline.report.page import Page
from eegprint.offline.report.panels import WIDTH
from eegprint.offline.report.participant import MOST_DETAILED, RANKS, headline
from eegprint.offline.report.tables import braces
from eegprint.offline.study import GroupElectrode, Study

MOST_NAMES = 70
OWN_FINDINGS = ("verdict", "p_response", "p_history", "history_effect", "order", "problem")


def write_group_report(study: Study, out_dir: Path, title: str) -> Path:
    """Writes report.html, figures/ and tables/, and returns the page's path. Nothing is overwritten."""
    page = Page(out_dir, study.simulated)
    _write_tables(page, study)
    return page.write(
        "group.html",
        title=title,
        study=study,
        warnings=study.warnings,
        conditions=[_condition(page, study, name) for name in study.conditions],
        methods=_methods(study),
    )


def _condition(page: Page, study: Study, name: str) -> dict[str, Any]:
    electrodes = study.conditions[name]
    verdicts = {own: electrode.verdict for own, electrode in electrodes.items()}
    ranked = sorted(
        (own for own, electrode in electrodes.items() if electrode.clusters or electrode.mode_tree),
        key=lambda own: (-RANKS[verdicts[own]], -(electrodes[own].history_effect or 0)),
    )
    trees = {tuple(summary["stimulus_tree"] or ()) for summary in study.summaries(name)} - {()}
    contexts = trees.pop() if len(trees) == 1 else None
    return {
        "name": name,
        "electrodes": electrodes,
        "verdict": max(verdicts.values(), key=RANKS.__getitem__),
        "headline": headline(verdicts),
        "scalp": page.figure(_scalp(electrodes), "scalp", name),
        "verdicts": page.figure(_verdicts(study, name), "participants", name),
        "detailed": {
            own: page.figure(_detail(electrodes[own], contexts), "electrode", name, own)
            for own in ranked[:MOST_DETAILED]
        },
    }


@style()
def _scalp(electrodes: dict[str, GroupElectrode]) -> Figure | None:
    tested = {name: one for name, one in electrodes.items() if one.history_effect is not None}
    if len(positions(tested)) < 2:
        return None
    figure, (verdicts, shares, sizes) = panels.heads(
        "The group's verdict", "Share with history on their own", "Mean effect size: history"
    )
    panels.verdict_map(verdicts, {name: one.verdict for name, one in electrodes.items()})
    panels.size_map(
        shares, {name: one.verdicts.get("history", 0) / one.participants for name, one in tested.items()}, 1
    )
    effects = {name: one.history_effect or 0 for name, one in tested.items()}
    panels.size_map(sizes, effects, max(effects.values()))
    return figure


@style()
def _verdicts(study: Study, condition: str) -> Figure:
    """Each participant's own verdict at each electrode."""
    names, order = list(study.conditions[condition]), list(VERDICT_COLOURS)
    rows = {
        member.name: {
            name.casefold(): order.index(own["verdict"]) for name, own in summary["channels"].items()
        }
        for member in study.members
        for title, summary in member.conditions.items()
        if title.casefold() == condition.casefold()
    }
    figure = Figure((WIDTH, 0.9 + 0.17 * min(len(rows), MOST_NAMES)))
    axes = figure.subplots()
    cells = [[row.get(name.casefold(), np.nan) for name in names] for row in rows.values()]
    axes.pcolormesh(
        cells,
        cmap=ListedColormap(list(VERDICT_COLOURS.values())),
        vmin=-0.5,
        vmax=len(order) - 0.5,
        edgecolor="white",
        linewidth=0.5,
    )
    for axis, labels in ((axes.xaxis, names), (axes.yaxis, list(rows))):
        shown = [label[:24] for label in labels] if len(labels) <= MOST_NAMES else []
        axis.set_ticks(np.arange(len(shown)) + 0.5, shown, fontsize=7.5)
    axes.tick_params(length=0)
    axes.tick_params("x", labelrotation=90 * (len(names) > 24))
    axes.set(frame_on=False, ylim=(len(rows), 0))
    figure.legend(handles=panels.verdict_key(order), loc="outside upper right", ncols=len(order))
    return figure


@style()
def _detail(electrode: GroupElectrode, contexts: tuple[str, ...] | None) -> Figure:
    figure = panels.canvas(2.9)
    apart = panels.titled(figure, (0.05, 0.13, 0.22, 0.76), "Share who separate two strings")
    if len(electrode.strings) > 1:
        panels.matrix(
            apart,
            np.array(electrode.separation),
            electrode.strings,
            electrode.clusters,
            cmap="Greys",
            vmin=0,
            vmax=1,
        )
    else:
        panels.absent(apart, "No consensus")
    panels.stimulus_tree(
        panels.titled(figure, (0.39, 0.13, 0.32, 0.76), "Stimulus tree, with consensus clusters"),
        contexts,
        electrode.clusters,
    )
    panels.tree(panels.titled(figure, (0.78, 0.13, 0.2, 0.76), "Mode tree"), electrode.mode_tree)
    return figure


def _write_tables(page: Page, study: Study) -> None:
    columns = ("participants", "verdict", "p_response", "p_history", "history_effect")
    page.table(
        "electrodes",
        ("condition", "channel", *columns, "with_history", "mode_tree", "clusters"),
        (
            (
                condition,
                name,
                *(getattr(one, column) for column in columns),
                one.verdicts.get("history", 0),
                braces(one.mode_tree),
                " ".join(map(braces, one.clusters)),
            )
            for condition, electrodes in study.conditions.items()
            for name, one in electrodes.items()
        ),
    )
    page.table(
        "participants",
        (
            "participant",
            "condition",
            "channel",
            "epochs",
            *(key.replace("p_", "uncorrected_p_") for key in OWN_FINDINGS),
            "tree",
        ),
        (
            (
                member.name,
                condition,
                name,
                summary["used"],
                *(own[key] for key in OWN_FINDINGS),
                braces(own["tree"]),
            )
            for member in study.members
            for condition, summary in member.conditions.items()
            for name, own in summary["channels"].items()
        ),
    )
    page.table(
        "comparisons",
        ("first", "second", "channel", "participants", "difference", "p_value"),
        map(astuple, study.comparisons),
    )
    page.table("exclusions", ("participant", "reason", "file"), map(astuple, study.excluded))


def _methods(study: Study) -> methods.Methods:
    preparation, analysis, software = (
        dict.fromkeys(step) for step in zip(*(one["methods"] for one in study.summaries()), strict=True)
    )
    first, *others = preparation
    compared = (
        "Conditions were compared by each participant's difference in the size of the history effect, with a "
        f"sign-flip test (seed {study.seed}) corrected by the largest statistic over electrodes and by "
        "Bonferroni's rule over pairs of conditions, where the group showed history in either."
    )
    return methods.paragraph(
        [
            "The data were simulated." if study.simulated else "",
            f"{len(study.members)} participants were analysed, each on their own.",
            first,
            *(f"In other recordings: {other}" for other in others),
            *analysis,
            "At each electrode, participants' uncorrected p-values from their last planned look were made "
            "conservative by the Landau law (Wilson 2019) and combined by Fisher's method without the "
            "smallest, which tests for an effect in at least two participants (Benjamini and Heller 2008). "
            f"An error rate of {ALPHA:.0%} was divided equally among electrodes and conditions. Trees were "
            "summarised by the mode tree (Hernández et al. 2021). Consensus clusters came from Ward's "
            "method on the share of participants who separated each pair of strings (Najman et al. 2025), "
            "cut where it contradicted them least.",
            compared if study.comparisons else "",
            *software,
        ]
    )
