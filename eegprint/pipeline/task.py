"""Scores the task from the markers alone, so that a lost epoch never costs a hit."""

import math
from bisect import bisect_left, bisect_right, insort
from operator import attrgetter

from eegprint.core.records import RESPONSE, TARGET, Marker
from eegprint.core.task import ScoredTarget, TaskScore

_TIME = attrgetter("time")


class TaskScorer:
    """The markers share one clock, and may come in any order."""

    def __init__(self, window: tuple[float, float]) -> None:
        self._window = window
        self._sounds: list[Marker] = []
        self._targets: list[Marker] = []
        self._presses: list[float] = []

    def add(self, marker: Marker) -> None:
        if marker.label == RESPONSE:
            insort(self._presses, marker.time)
            return
        insort(self._sounds, marker, key=_TIME)
        if marker.fault == TARGET:
            insort(self._targets, marker, key=_TIME)

    def score(self, now: float = math.inf) -> TaskScore | None:
        """None if no marker is a target. A target whose window is still open at `now` is not yet a miss.

        Further presses in a target's window count for nothing, and so do presses in a break.
        """
        if not self._targets:
            return None
        (earliest, latest), presses = self._window, self._presses
        scored, unused = [], 0
        in_a_window: set[int] = set()
        for target in self._targets:
            first = bisect_left(presses, target.time + earliest)
            end = bisect_right(presses, target.time + latest)
            in_a_window.update(range(first, end))
            if (answer := max(first, unused)) < end:
                scored.append(ScoredTarget(target.time, target.condition, presses[answer] - target.time))
                unused = answer + 1
            elif target.time + latest <= now:
                scored.append(ScoredTarget(target.time, target.condition, None))
        false_alarms = []
        for press in (press for place, press in enumerate(presses) if place not in in_a_window):
            heard = bisect_right(self._sounds, press, key=_TIME)
            if heard and press <= self._sounds[heard - 1].time + latest:
                false_alarms.append(self._sounds[heard - 1].condition)
        return TaskScore(self._window, tuple(scored), tuple(false_alarms))
