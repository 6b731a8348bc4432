"""The sources of a file's events, merged so that no event counts twice."""

import unicodedata
from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from eegprint.core.errors import NO_MARKERS, InputError
from eegprint.core.records import Marker
from eegprint.stream.events.labels import plain
from eegprint.stream.events.triggers import SmearedTriggers, TriggerDecoder
from eegprint.stream.files.timeline import Timeline

SAME_EVENT_SECONDS = 0.1
SAME_EVENTS_SHARE = 0.8
_DECODED_AT_ONCE = 2**18


@dataclass(eq=False)
class EventSource:
    name: str
    markers: list[Marker]
    durations: dict[tuple[float, str], float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    mask: int | None = None
    """For a trigger channel, the lines that were read."""
    on_request: bool = False
    """It is used only if the user names it."""


def of_trigger_channel(name: str, values: np.ndarray, timeline: Timeline, mask: int | None) -> EventSource:
    decoder = TriggerDecoder(timeline.sfreq, mask)
    pieces = (values[n : n + _DECODED_AT_ONCE] for n in range(0, len(values), _DECODED_AT_ONCE))
    try:
        triggers = [trigger for piece in pieces for trigger in decoder.push(piece)] + decoder.finish()
    except SmearedTriggers as error:
        return EventSource(name, [], notes=[f"{name}: {error}"])
    notes = decoder.notes()
    if triggers and triggers[0].uncertain:
        notes.append(
            f"Code {triggers[0].code} was on from the start, so its onset is uncertain and it has no epoch."
        )
    markers = [trigger.marker(timeline.time(trigger.sample)) for trigger in triggers]
    return EventSource(name, markers, notes=[f"{name}: {note}" for note in notes], mask=decoder.mask)


def label_text(value: object) -> str:
    """A label that reads the same whether it was stored as an integer, a float or text."""
    text = f"{value:.7g}" if isinstance(value, float | np.floating) and value % 1 else str(value)
    text = unicodedata.normalize("NFC", text).strip()
    whole, _, fraction = text.replace(",", ".").partition(".")
    return whole if whole.lstrip("-").isdecimal() and not fraction.strip("0") else text


def merge(sources: list[EventSource], choice: str | None, warnings: list[str]) -> list[Marker]:
    """The events of the chosen source, or of all. Earlier sources give the labels; triggers, the onsets."""
    used = [source for source in sources if not source.on_request]
    if choice is not None:
        used = [source for source in sources if source.name.casefold() == choice.strip().casefold()]
        if not used:
            choices = ", ".join(f"'{source.name}'" for source in sources) or "none"
            raise InputError(
                f"There is no source of events '{choice}' for --markers. The choices: {choices}."
            )
    warnings += [note for source in used for note in source.notes]
    distinct: list[EventSource] = []
    for source in (replace(source) for source in used if source.markers):
        for earlier in distinct:
            _take_shared(earlier, source, warnings)
        if source.markers:
            distinct.append(source)
    markers = _tell_apart(distinct, warnings)
    if not markers:
        warnings.append(NO_MARKERS)
    if others := [f"'{source.name}'" for source in sources if source.on_request and source not in used]:
        warnings.append(f"Not taken as markers: {', '.join(others)}. To use one, name it with --markers.")
    return markers


def _take_shared(first: EventSource, second: EventSource, warnings: list[str]) -> None:
    """Removes from `second` the events that `first` holds too."""
    if not second.markers:
        return
    ordered = sorted(first.markers, key=lambda marker: marker.time)
    times, others = (np.array([one.time for one in markers]) for markers in (ordered, second.markers))
    intervals = np.diff(others)
    reach = min(SAME_EVENT_SECONDS, np.median(np.abs(intervals)) / 3 if intervals.size else 0.01)
    twins: dict[int, int] = {}
    taken: set[int] = set()
    for n, (start, stop) in enumerate(
        zip(times.searchsorted(others - reach), times.searchsorted(others + reach, "right"), strict=True)
    ):
        label, time = plain(second.markers[n].label), others[n]
        near = [
            (plain(ordered[m].label) != label, abs(times[m] - time), m)
            for m in range(start, min(stop, start + 20))
            if m not in taken
        ]
        if near:
            twins[n] = min(near)[2]
            taken.add(twins[n])
    alike = {n: m for n, m in twins.items() if plain(ordered[m].label) == plain(second.markers[n].label)}
    # Two names for the same events are told from chance meetings by one steady lag.
    lags = np.array([others[n] - times[m] for n, m in twins.items()])
    renamed = (
        len(twins) >= SAME_EVENTS_SHARE * len(others)
        and len(alike) < SAME_EVENTS_SHARE * len(twins)
        and np.median(np.abs(lags - np.median(lags))) < reach / 4
    )
    shared = twins if renamed else alike
    if not shared:
        return
    if second.mask is not None:
        for n, m in shared.items():
            trigger = second.markers[n]
            ordered[m] = replace(
                ordered[m], time=trigger.time, sample=trigger.sample, fault=ordered[m].fault or trigger.fault
            )
        first.markers = ordered
    second.markers = [marker for n, marker in enumerate(second.markers) if n not in shared]
    if not renamed and len(shared) >= SAME_EVENTS_SHARE * min(len(times), len(others)):
        first.markers, second.markers = first.markers + second.markers, []
    warnings.append(
        f"'{first.name}' and '{second.name}' hold {len(shared)} of the same events, which count once."
        + (
            f" They have the labels of '{first.name}'; for the others give --markers '{second.name}'."
            if renamed
            else ""
        )
    )


def _tell_apart(sources: list[EventSource], warnings: list[str]) -> list[Marker]:
    """A label that two sources use for different events gets its source's name in front."""
    users = Counter(label for source in sources for label in {plain(one.label) for one in source.markers})
    if shared := sorted(label for label, count in users.items() if count > 1):
        names = " and ".join(f"'{source.name}'" for source in sources)
        warnings.append(
            f"{names} use the same labels ({', '.join(shared[:6])}) for different events, so those have "
            "their source's name in front. Choose one source with --markers."
        )
    return [
        replace(marker, label=f"{source.name}/{marker.label}") if users[plain(marker.label)] > 1 else marker
        for source in sources
        for marker in source.markers
    ]
