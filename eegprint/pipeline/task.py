"""Scores the task from the markers alone, so that a lost epoch never costs a hit."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable

from eegprint.core.records import RESPONSE, TARGET, Marker
from eegprint.core.task import ScoredTarget, TaskScore


def score_task(
    markers: Iterable[Marker], window: tuple[float, float], now: float = math.inf
) -> TaskScore | None:
    """None if no marker is a target. The markers share one clock, and may come in any order.

    A target whose window is still open at `now` is not yet a miss. Further presses in a target's window count
    for nothing, and so do presses in a break.
    """
    ordered = sorted(markers, key=lambda marker: marker.time)
    sounds = [marker for marker in ordered if marker.label != RESPONSE]
    targets = [sound for sound in sounds if sound.fault == TARGET]
    if not targets:
        return None
    presses = [marker.time for marker in ordered if marker.label == RESPONSE]
    scored, unused = [], 0
    in_a_window: set[int] = set()
    for target in targets:
        first, end = (
            bisect_left(presses, target.time + window[0]),
            bisect_right(presses, target.time + window[1]),
        )
        in_a_window.update(range(first, end))
        if (answer := max(first, unused)) < end:
            scored.append(ScoredTarget(target.time, target.condition, presses[answer] - target.time))
            unused = answer + 1
        elif target.time + window[1] <= now:
            scored.append(ScoredTarget(target.time, target.condition, None))
    false_alarms = []
    for place, press in enumerate(presses):
        heard = bisect_right(sounds, press, key=lambda sound: sound.time)
        if place not in in_a_window and heard and press <= sounds[heard - 1].time + window[1]:
            false_alarms.append(sounds[heard - 1].condition)
    return TaskScore(window, tuple(scored), tuple(false_alarms))
