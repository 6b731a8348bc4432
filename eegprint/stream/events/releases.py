"""Tells the release of a trigger port, which some apps report as a marker "0", from the symbol 0.

Releases follow nearly every code, after a short or a steady time, and divide its interval unevenly.
A symbol 0 comes on the beat. All constants are judgements; the tests try them on rhythms of every kind.
"""

from collections import defaultdict, deque
from collections.abc import Iterable
from itertools import pairwise
from statistics import median

from eegprint.core.records import Marker
from eegprint.stream.events.labels import code_of

FEWEST_PULSES = 4
MOST_UNRELEASED = 3
"""So many codes in a row with no 0 between them end the wait for releases."""
FIRST_CODES, RECENT_CODES = 16, 64
JITTER_SECONDS, JITTER_SHARE = 0.02, 0.1
EVEN = 0.9
"""Two intervals are alike if the shorter is this share of the longer."""


class ReleaseFilter:
    """Passes on all markers but releases. From the first 0 they wait, until a few codes have shown which."""

    def __init__(self) -> None:
        self.count = 0
        self._recent: deque[tuple[float, bool]] = deque(maxlen=RECENT_CODES)  # times, and which are 0
        self._waiting: list[Marker] = []
        self._is_opening = True
        self._onset = -float("inf")

    def push(self, markers: Iterable[Marker]) -> list[Marker]:
        passed = []
        for marker in markers:
            if (code := code_of(marker.label)) is not None:
                self._recent.append((marker.time, code == 0))
                self._is_opening = self._is_opening and self._is_in_doubt()
            self._waiting.append(marker)
            if not (self._is_opening and code_of(self._waiting[0].label) == 0):
                passed += self._pass(FEWEST_PULSES)
        return passed

    def finish(self) -> list[Marker]:
        return self._pass(2)

    def notes(self) -> list[str]:
        note = f"{self.count} markers '0' only release the code before them, so they are no stimuli."
        return [note] if self.count else []

    def _pass(self, fewest: int) -> list[Marker]:
        passed = []
        for marker in self._waiting:
            code = code_of(marker.label)
            if code == 0 and 0 <= marker.time - self._onset < self._longest_pulse(fewest):
                self.count += 1
                continue
            if code is not None:
                self._onset = marker.time
            passed.append(marker)
        self._waiting = []
        return passed

    def _intervals(self) -> dict[tuple[bool, bool], list[float]]:
        """Between neighbouring codes, by whether the first and the second are 0."""
        found: dict[tuple[bool, bool], list[float]] = defaultdict(list)
        for (start, first), (end, second) in pairwise(self._recent):
            found[first, second].append(end - start)
        return found

    def _is_in_doubt(self) -> bool:
        intervals, last = self._intervals(), list(self._recent)[-3:]
        on_the_beat = (
            len(last) == 3
            and any(is_zero for _, is_zero in last)
            and _are_even(last[1][0] - last[0][0], last[2][0] - last[1][0])
        )
        return (
            not on_the_beat
            and len(self._recent) < FIRST_CODES
            and len(intervals[False, True]) < FEWEST_PULSES
            and len(intervals[False, False]) < MOST_UNRELEASED
        )

    def _longest_pulse(self, fewest: int) -> float:
        """The time after a code within which a 0 is its release. It is 0 unless the markers show releases."""
        intervals = self._intervals()
        pulses, rests = intervals[False, True], intervals[True, False]
        if len(pulses) < fewest or not rests or 4 * len(intervals[False, False]) > len(pulses):
            return 0.0
        alternates = not (intervals[True, True] or intervals[False, False])
        if alternates and max(pulses) < min(rests) / 2:  # they may last as long as each sound
            return 1.5 * max(pulses)
        pulse, rest = median(pulses), median(rests)
        jitter = JITTER_SECONDS + JITTER_SHARE * pulse
        is_steady = sum(abs(one - pulse) <= jitter for one in pulses) >= 0.8 * len(pulses)
        # Only strict alternation makes a long pulse credible: a rare stimulus among 0s is followed by 0 too.
        is_uneven = pulse < rest / 3 or not (intervals[True, True] or _are_even(pulse, rest))
        if not (is_steady and is_uneven):
            return 0.0
        return pulse + min(2 * jitter, rest / 2)


def _are_even(one: float, other: float) -> bool:
    return min(one, other) > EVEN * max(one, other)
