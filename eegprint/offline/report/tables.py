"""The numbers behind one participant's report, as CSV. Every channel is in them."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from eegprint.core import fields
from eegprint.core.fields import HEAD, braces
from eegprint.core.records import Dropped, Outcome
from eegprint.core.results import ChannelResult, Snapshot, StateStrip
from eegprint.core.waves import Wave
from eegprint.offline.report.page import Page

Row = Sequence[Any]


def write_tables(page: Page, snapshot: Snapshot, outcomes: Sequence[Outcome]) -> None:
    for table, header, rows in (
        ("channels", [column.key for column in fields.COLUMNS], _findings),
        ("strings", ("string", "epochs", "cluster"), _strings),
        ("distances", ("first", "second", "distance", "stability"), _pairs),
        ("looks", ("stimuli", "p_response", "p_history", "response_effect", "history_effect"), _looks),
    ):
        page.table(
            table,
            ("condition", "channel", *header),
            (
                (condition, name, *row)
                for condition, result in snapshot.results.items()
                for name, channel in [(HEAD, result.head), *result.channels.items()]
                for row in rows(channel)
            ),
        )
    _write_effects(page, snapshot)
    if snapshot.task:
        targets = ((one.condition, one.time, one.response_time) for one in snapshot.task.targets)
        page.table("task", ("condition", "target_time", "response_time"), targets)
    if snapshot.results:
        times = next(iter(snapshot.results.values())).times
        columns = [f"uV at {1e3 * time:.1f} ms" for time in times]
        page.table("evoked", ("condition", "channel", "string", *columns), _evoked(snapshot))
    if outcomes:
        states = states_at(np.array([outcome.stimulus.time for outcome in outcomes]), snapshot.states)
        page.table(
            "epochs",
            ("condition", "time", "symbol", "history", "outcome", "state"),
            map(_epoch, outcomes, states),
        )


def states_at(times: np.ndarray, strip: StateStrip | None) -> list[str]:
    """The state in the window around each time, or "" where there is none."""
    if strip is None:
        return [""] * len(times)
    nearest = np.searchsorted((strip.times[1:] + strip.times[:-1]) / 2, times)
    near = np.abs(strip.times[nearest] - times) <= 1
    return [
        strip.names[state] if found else "" for state, found in zip(strip.states[nearest], near, strict=True)
    ]


def _findings(channel: ChannelResult) -> Iterator[Row]:
    yield list(fields.row(channel).values())


def _waves(snapshot: Snapshot) -> Iterator[tuple[str, str, float | None, Wave]]:
    if (prediction := snapshot.prediction) and prediction.wave:
        yield "", "prediction", prediction.p_value, prediction.wave
    for condition, result in snapshot.results.items():
        for name, contrast in result.contrasts.items():
            if contrast.wave:
                yield condition, braces([name]), contrast.p_value, contrast.wave


def _write_effects(page: Page, snapshot: Snapshot) -> None:
    waves = list(_waves(snapshot))
    page.table(
        "effects",
        ("condition", "effect", "p_value", "channel", "peak_ms", "size_uv", "low_uv", "high_uv", "bound_uv"),
        (
            (*key, wave.channel, wave.peak_ms, wave.size_uv, *wave.interval_uv, wave.bound_uv)
            for *key, wave in waves
        ),
    )
    if (prediction := snapshot.prediction) and prediction.height:
        header = ("finding", "p_value", "height_uv", "low_uv", "high_uv")
        page.table("prediction", header, [(prediction.finding, prediction.p_value, *prediction.height)])
    page.table(
        "waves",
        ("condition", "effect", "channel", "ms", "uV", "band_uV"),
        (
            (condition, name, wave.channel, *point)
            for condition, name, _, wave in waves
            for point in zip(
                *(wave.to_dict()[key] for key in ("times_ms", "wave_uv", "band_uv")), strict=True
            )
        ),
    )


def _strings(channel: ChannelResult) -> Iterator[Row]:
    cluster_of = {string: n for n, cluster in enumerate(channel.clusters, 1) for string in cluster}
    for string, count in zip(channel.strings, channel.counts, strict=True):
        yield braces([string]), count, cluster_of.get(string)


def _pairs(channel: ChannelResult) -> Iterator[Row]:
    for a, b in itertools.combinations(range(len(channel.distances)), 2):
        stability = float(channel.stability[a, b]) if channel.stability.size else None
        yield (
            braces([channel.strings[a]]),
            braces([channel.strings[b]]),
            round(float(channel.distances[a, b]), 6),
            stability,
        )


def _looks(channel: ChannelResult) -> Iterator[Row]:
    for look in channel.looks:
        yield look.stimuli, look.p_response, look.p_history, look.response_effect, look.history_effect


def _evoked(snapshot: Snapshot) -> Iterator[Row]:
    for condition, result in snapshot.results.items():
        for name, channel in result.channels.items():
            for string, wave in zip(channel.strings, channel.evoked, strict=False):
                yield condition, name, braces([string]), *(wave.astype(float) * 1e6).round(4).tolist()


def _epoch(outcome: Outcome, state: str) -> Row:
    stimulus, fate = outcome.stimulus, outcome.reason if isinstance(outcome, Dropped) else "used"
    return stimulus.condition, stimulus.time, stimulus.symbol, braces([stimulus.history]), fate, state
