"""The report on one participant."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from eegprint.core.records import Acquisition, Epoch, Outcome
from eegprint.core.results import ChannelResult, Result, Snapshot
from eegprint.offline.report import methods, plots
from eegprint.offline.report.page import Page
from eegprint.offline.report.tables import states_at, write_tables

MOST_DETAILED = 4
MOST_NAMED = 12
RANKS = {"history": 3, "last-stimulus": 2, "no-evidence": 1, "insufficient-data": 0}


def write_report(
    snapshot: Snapshot,
    out_dir: Path | str,
    *,
    title: str = "",
    sources: Sequence[Path | str] = (),
    details: Mapping[str, Any] | None = None,
    acquisition: Acquisition | None = None,
    outcomes: Sequence[Outcome] = (),
) -> Path:
    """Writes report.html, figures/ and tables/, and returns the page's path. Nothing is overwritten.

    `details` are listed as they are, such as the participant, protocol, seeds and notes. With `outcomes`,
    each stimulus gets a row with its fate and the participant's state.
    """
    results = list(snapshot.results.values())
    page = Page(
        Path(out_dir),
        any(result.simulated for result in results) or bool(acquisition and acquisition.simulated),
    )
    write_tables(page, snapshot, outcomes)
    names = [Path(source).name for source in sources]
    states = states_at(np.array([outcome.stimulus.time for outcome in outcomes]), snapshot.states)
    used = Counter(
        state for state, outcome in zip(states, outcomes, strict=True) if state and isinstance(outcome, Epoch)
    )
    return page.write(
        "participant.html",
        title=title or (names[0] if len(names) == 1 else "Participant report"),
        details=({"Recordings": ", ".join(names)} if names else {}) | dict(details or {}),
        problem=snapshot.problem,
        conditions=[_condition(page, name, result, acquisition) for name, result in snapshot.results.items()],
        states=page.figure(plots.states(snapshot.states), "states"),
        epochs_by_state=used.most_common(),
        methods=methods.for_participant(snapshot) if results else None,
    )


def headline(verdicts: Mapping[str, str]) -> str:
    """What the channels' verdicts come to, in a sentence or two."""

    def where(verdict: str) -> str:
        names = [name for name, own in verdicts.items() if own == verdict]
        if len(names) == len(verdicts):
            return f"at {names[0]}" if len(names) == 1 else f"at all {len(names)} channels"
        listed = f" ({', '.join(names)})" if len(names) <= MOST_NAMED else ""
        return f"at {len(names)} of {len(verdicts)} channels{listed}"

    found, sentences = set(verdicts.values()), []
    if "history" in found:
        sentences.append(f"The EEG depends on earlier stimuli as well as the current one {where('history')}.")
    if "last-stimulus" in found:
        sentences.append(
            f"The EEG depends on the current stimulus, with no evidence of more, {where('last-stimulus')}."
        )
    if sentences:
        return " ".join(sentences)
    if "no-evidence" in found:
        return "There is no evidence that the EEG depends on the stimuli."
    return "There are too few data for a verdict."


def _condition(page: Page, name: str, result: Result, acquisition: Acquisition | None) -> dict[str, Any]:
    channels = result.channels
    ranked = sorted(
        (own for own in channels if channels[own].evoked.size), key=lambda own: _rank(channels[own])
    )
    marked = dict.fromkeys(
        [*(acquisition.bads if acquisition else ()), *result.settings.bads], "marked as bad"
    )
    return {
        "name": name,
        "result": result,
        "verdict": max(
            (channel.verdict for channel in channels.values()),
            key=RANKS.__getitem__,
            default="insufficient-data",
        ),
        "headline": headline({own: channel.verdict for own, channel in channels.items()}),
        "with_history": sum(channel.verdict == "history" for channel in channels.values()),
        "beyond_overlap": sum(bool(channel.beyond_overlap) for channel in channels.values()),
        "orders": Counter(
            channel.order for channel in channels.values() if channel.order is not None
        ).most_common(),
        "verdict_at": max(
            (channel.looks[-1].stimuli for channel in channels.values() if channel.looks), default=None
        ),
        "bad_channels": marked
        | {own: channel.problem for own, channel in channels.items() if channel.problem},
        "fullest": max(channels.values(), key=lambda channel: sum(channel.counts), default=None),
        "scalp": page.figure(plots.scalp(result), "scalp", name),
        "overview": page.figure(plots.overview(result), "evoked", name),
        "blinks": page.figure(plots.blinks(result.blinks), "blinks", name),
        "detailed": {
            own: page.figure(plots.channel_detail(result, channels[own]), "channel", name, own)
            for own in ranked[:MOST_DETAILED]
        },
    }


def _rank(channel: ChannelResult) -> tuple[int, float]:
    return -RANKS[channel.verdict], -(channel.effect_size or 0)
