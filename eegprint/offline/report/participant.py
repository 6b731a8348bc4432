"""The report on one participant."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from eegprint.core import fields
from eegprint.core.learning import PER_BIT, LearningCurves, ModelRanking
from eegprint.core.records import Acquisition, Epoch, Outcome
from eegprint.core.results import Result, Snapshot
from eegprint.offline.report import learning_plots, methods, plots
from eegprint.offline.report.page import Page
from eegprint.offline.report.tables import states_at, write_tables
from eegprint.offline.session_details import SOUNDS
from eegprint.offline.summary import electrodes, leading_contrasts


@dataclass(frozen=True)
class Background:
    """What a report shows besides the snapshot."""

    sources: Sequence[str] = ()
    details: Mapping[str, Any] = field(default_factory=dict)
    """Listed as they are, such as the participant, protocol, seeds and notes."""
    acquisition: Acquisition | None = None
    outcomes: Sequence[Outcome] = ()
    """Each stimulus gets a row with its fate and the participant's state."""
    curves: LearningCurves = field(default_factory=LearningCurves)
    ranking: ModelRanking | None = None


def write_report(snapshot: Snapshot, folder: Path, background: Background) -> Path:
    """Writes report.html, figures/ and tables/, and returns the page's path. Nothing is overwritten."""
    sources, outcomes, acquisition = background.sources, background.outcomes, background.acquisition
    page = Page(folder, any(result.simulated for result in snapshot.results.values()))
    write_tables(page, snapshot, outcomes)
    states = states_at(np.array([outcome.stimulus.time for outcome in outcomes]), snapshot.states)
    used = Counter(
        state for state, outcome in zip(states, outcomes, strict=True) if state and isinstance(outcome, Epoch)
    )
    sounds = background.details.get(SOUNDS, "")
    return page.write(
        "participant.html",
        title=background.details.get("Participant")
        or (sources[0] if len(sources) == 1 else "One participant"),
        details=({"Recordings": ", ".join(sources)} if sources else {}) | dict(background.details),
        snapshot=snapshot,
        learning=_learning(page, snapshot, background),
        conditions=[_condition(page, name, result, acquisition) for name, result in snapshot.results.items()],
        columns=[column for column in fields.COLUMNS if column.shown],
        states=page.figure(plots.states(snapshot.states), "states"),
        epochs_by_state=used.most_common(),
        methods=methods.for_participant(snapshot, outcomes, sounds) if snapshot.results else None,
    )


def _learning(page: Page, snapshot: Snapshot, background: Background) -> dict[str, Any]:
    prediction, curves, ranking = snapshot.prediction, background.curves, background.ranking
    shown: dict[str, Any] = dict.fromkeys(["wave", "course", "models"])
    if prediction and prediction.wave and prediction.looks:
        title = "The response to one bit of surprise"
        shown["wave"] = page.figure(
            plots.wave(prediction.wave, title, prediction.found, PER_BIT), "prediction"
        )
        shown["course"] = page.figure(learning_plots.course(prediction, curves), "learning")
    if ranking:
        shown["models"] = page.figure(learning_plots.ranking(ranking), "models")
    return shown | {
        "sentences": [] if curves.reason else repr(curves).splitlines()[len(curves.by_run) :],
        "ranking": ranking,
    }


def _condition(page: Page, name: str, result: Result, acquisition: Acquisition | None) -> dict[str, Any]:
    marked = dict.fromkeys(
        [*(acquisition.bads if acquisition else ()), *result.settings.bads], "marked as bad"
    )
    problems = {own: channel.problem for own, channel in result.channels.items() if channel.problem}
    leading = leading_contrasts(result)
    return {
        "name": name,
        "result": result,
        "electrodes": electrodes(result),
        "leading": leading,
        "lacks_stability": any(
            one.distances.size and not one.stability.size for one in result.channels.values()
        ),
        "bad_channels": marked | problems,
        "waves": [
            page.figure(plots.wave(one.wave, one.name, one.found, one.unit), "contrast", name, one.name)
            for one in leading
            if one.wave
        ],
        "head": page.figure(plots.detail(result, result.head), "head", name),
        "scalp": page.figure(plots.scalp(result), "scalp", name),
        "overview": page.figure(plots.overview(result), "evoked", name),
        "blinks": page.figure(plots.blinks(result.blinks), "blinks", name),
    }
