"""The report on a study."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from eegprint.offline.report.page import Page
from eegprint.offline.study import plots
from eegprint.offline.study.effect import Effect
from eegprint.offline.study.methods import methods
from eegprint.offline.study.result import StudyResults
from eegprint.offline.study.tables import TABLES

MOST_DRAWN = 4
"""Of the electrodes, and of the effects that nobody named, in each section."""


def write_report(study: StudyResults, folder: Path, title: str) -> Path:
    """Writes report.html, figures/ and tables/, and returns the page's path. Nothing is overwritten."""
    page = Page(folder, study.simulated)
    for name, table in TABLES.items():
        rows = list(table(study))
        page.table(name, list(rows[0]) if rows else [], [list(row.values()) for row in rows])
    return page.write(
        "group.html",
        title=title,
        study=study,
        warnings=study.warnings,
        prediction=_section(page, study, [study.prediction]),
        conditions=[_condition(page, study, name) for name in study.conditions],
        compared={
            one: _section(page, study, study.asked(one)) for one in ("conditions", "groups", "covariate")
        },
        methods=methods(study),
    )


def _section(page: Page, study: StudyResults, effects: Sequence[Effect]) -> dict[str, Any]:
    """All the effects for a table, and figures of the named ones and of the clearest others."""
    tested = sorted((one for one in effects if one.wave), key=lambda one: one.p_value or 0)
    others = [one for one in tested if one.found and not one.named]
    drawn = [one for one in tested if one.named] + others[:MOST_DRAWN]
    figures = [
        (one, page.figure(plots.effect_figure(one, study.groups), "wave", one.title))
        for one in drawn or tested[:1]
    ]
    return {"effects": effects, "figures": figures}


def _condition(page: Page, study: StudyResults, name: str) -> dict[str, Any]:
    electrodes, head = study.conditions[name], study.heads[name]
    ranked = sorted(
        (own for own, electrode in electrodes.items() if electrode.clusters or electrode.mode_tree),
        key=lambda own: (electrodes[own].verdict != "history", -(electrodes[own].history_effect or 0)),
    )
    shown = [("The head", head)] if head.clusters or head.mode_tree else []
    shown += [(own, electrodes[own]) for own in ranked[: MOST_DRAWN - 1]]
    trees = {tuple(summary["stimulus_tree"] or ()) for summary in study.summaries(name)} - {()}
    contexts = trees.pop() if len(trees) == 1 else None
    return {
        "name": name,
        "head": head,
        "electrodes": electrodes,
        "contrasts": _section(page, study, list(study.contrasts(name).values())),
        "scalp": page.figure(plots.scalp(electrodes), "scalp", name),
        "verdicts": page.figure(plots.verdicts(study, name), "participants", name),
        "detailed": [
            (own, one, page.figure(plots.detail(one, contexts), "electrode", name, own)) for own, one in shown
        ],
    }
