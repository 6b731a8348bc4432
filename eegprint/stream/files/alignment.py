"""Places a table's events, timed by another computer's clock, by the recording's own triggers."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from eegprint.core.errors import InputError
from eegprint.stream.description import describe
from eegprint.stream.files.event_sources import EventSource, of_trigger_channel
from eegprint.stream.files.signals import Signal

TOLERANCE = 0.035
"""Seconds. Chosen: a presenter's log and its triggers can be two frames of the screen apart."""
FOLLOWING = 0.1
"""Chosen: the share of each error by which an offset follows the clocks as they drift apart."""
FEWEST_EVENTS, LEAST_SHARE = 10, 0.8
"""Chosen: so many of a table's stimuli, and such a share of those in the recording, must meet a trigger."""
ANCHORS = 6
"""So many rows are tried, since some have no trigger or have lost it."""
MOST_KINDS = 40


@dataclass(frozen=True, eq=False)
class Alignment:
    source: str
    times: np.ndarray
    """Of every row of the table, on the recording's timeline."""
    matched: int
    score: int
    """The stimuli that meet a trigger with the usual code of their label."""
    is_unique: bool


def aligned(
    seconds: np.ndarray, labels: Sequence[str], is_stimulus: np.ndarray, signal: Signal, mask: int | None
) -> Alignment | None:
    """None if no events of the recording fit the stimuli. If none is known as one, all rows are tried."""
    rows = np.flatnonzero(is_stimulus) if is_stimulus.any() else np.arange(len(labels))
    rows = rows[np.argsort(seconds[rows], kind="stable")]
    found = [
        one
        for source in _own_sources(signal, mask)
        if min(len(rows), len(source.markers)) >= FEWEST_EVENTS
        and (one := _against(source, seconds, rows, _kinds([labels[row] for row in rows.tolist()])))
    ]
    best = max(found, key=lambda one: one.score, default=None)
    if best and not best.is_unique:
        raise InputError(
            f"The table's events fit those of '{best.source}' in more than one place, since the rhythm is "
            "steady and the codes do not tell the stimuli apart. Give a table whose column 'onset' counts "
            "from the first sample."
        )
    return best


def fitting_best(readings: Sequence[np.ndarray], signal: Signal) -> np.ndarray | None:
    """Of several readings of a table's onsets, the one that the recording's own events bear out, if any."""
    own = np.sort([marker.time for source in _own_sources(signal, None) for marker in source.markers])
    counts = np.array(
        [
            np.sum(own.searchsorted(times + TOLERANCE) > own.searchsorted(times - TOLERANCE))
            for times in readings
        ]
    )
    is_clear = counts.max() >= LEAST_SHARE * len(readings[0]) and np.sum(counts == counts.max()) == 1
    return readings[int(counts.argmax())] if is_clear else None


def _own_sources(signal: Signal, mask: int | None) -> list[EventSource]:
    """Trigger channels come first, since their onsets are the best."""
    timeline, codes = signal.timeline, signal.codes or signal.whole
    sources = [
        of_trigger_channel(signal.channels[n].name, codes(n), timeline, mask)
        for n in describe(signal.channels, timeline.sfreq, signal.bads).triggers
    ]
    sources += [EventSource(one.name, list(one.markers)) for one in signal.sources]
    for source in sources:
        source.drop_releases()
        source.markers.sort(key=lambda marker: marker.time)
    return sources


def _against(
    source: EventSource, seconds: np.ndarray, rows: np.ndarray, kinds: np.ndarray
) -> Alignment | None:
    """Tries every trigger as that of a middle stimulus. In a steady rhythm the codes and ends decide."""
    triggers, onsets = np.array([marker.time for marker in source.markers]), seconds[rows]
    codes = _kinds([marker.label for marker in source.markers])
    offsets = np.ravel(triggers - onsets[len(onsets) // 2 :][:ANCHORS, None])
    met = np.zeros((len(offsets), kinds.max() + 1, codes.max() + 1), np.int32)
    for row, nearest, is_met, _ in _followed(triggers, onsets, offsets):
        met[np.arange(len(offsets)), kinds[row], codes[nearest]] += is_met
    scores = met.max(axis=2).sum(axis=1)
    # A log may have several rows for a stimulus, such as its start and its end. The trigger marks the first.
    best = int(np.lexsort((offsets, scores))[-1])
    rivals = np.abs(offsets - offsets[best]) > max(2 * TOLERANCE, np.median(np.diff(triggers)) - TOLERANCE)

    shifts, matched = np.zeros(len(onsets)), 0
    for row, nearest, is_met, offset in _followed(triggers, onsets, offsets[[best]]):
        shifts[row] = triggers[nearest[0]] - onsets[row] if is_met[0] else offset[0]
        matched += int(is_met[0])
    times = seconds + np.interp(seconds, onsets, shifts)
    inside = np.sum((times[rows] >= triggers[0]) & (times[rows] <= triggers[-1]))
    if matched < max(
        FEWEST_EVENTS, LEAST_SHARE * min(inside, len(triggers)), min(len(onsets), len(triggers)) / 2
    ):
        return None
    return Alignment(
        source.name, times, matched, int(scores[best]), scores[rivals].max(initial=0) < scores[best]
    )


def _followed(
    triggers: np.ndarray, onsets: np.ndarray, starts: np.ndarray
) -> Iterator[tuple[int, np.ndarray, np.ndarray, np.ndarray]]:
    """From the middle outwards: each onset's place, its nearest trigger, whether they meet, and the offset.

    The last three have an entry for each offset in `starts`.
    """
    middle, borders = len(onsets) // 2, (triggers[1:] + triggers[:-1]) / 2
    for half in (range(middle, len(onsets)), reversed(range(middle))):
        offsets = starts
        for row in half:
            nearest = borders.searchsorted(onsets[row] + offsets)
            errors = triggers[nearest] - onsets[row] - offsets
            is_met = np.abs(errors) <= TOLERANCE
            yield row, nearest, is_met, offsets
            offsets = offsets + FOLLOWING * errors * is_met


def _kinds(labels: list[str]) -> np.ndarray:
    """Numbers the labels. The rarest of very many share a number."""
    numbers = {label: n for n, (label, _) in enumerate(Counter(labels).most_common(MOST_KINDS))}
    return np.array([numbers.get(label, MOST_KINDS) for label in labels])
