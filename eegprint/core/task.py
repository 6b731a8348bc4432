"""How well a participant responded to rare target sounds."""

from collections import Counter
from dataclasses import dataclass
from statistics import median
from typing import Any

RESPONSE_WINDOW = (0.15, 1.5)
"""Chosen: the seconds after a target's onset within which a response is a hit, unless a protocol says."""


@dataclass(frozen=True)
class ScoredTarget:
    time: float
    condition: str
    response_time: float | None
    """Seconds to the first response in its window. None is a miss."""


@dataclass(frozen=True)
class TaskScore:
    window: tuple[float, float]
    targets: tuple[ScoredTarget, ...] = ()
    """Those that have been answered, or whose window has closed."""
    false_alarms: tuple[str, ...] = ()
    """The condition of each response that came during the rhythm, but in no target's window."""

    @property
    def response_times(self) -> list[float]:
        return [target.response_time for target in self.targets if target.response_time is not None]

    @property
    def hits(self) -> int:
        return len(self.response_times)

    @property
    def misses(self) -> int:
        return len(self.targets) - self.hits

    @property
    def median_ms(self) -> float | None:
        return round(1000 * median(self.response_times), 1) if self.hits else None

    @property
    def by_condition(self) -> dict[str, "TaskScore"]:
        alarms = Counter(self.false_alarms)
        names = dict.fromkeys([*(target.condition for target in self.targets), *alarms])
        return {
            name: TaskScore(
                self.window,
                tuple(target for target in self.targets if target.condition == name),
                (name,) * alarms[name],
            )
            for name in names
        }

    def __str__(self) -> str:
        speed = f", median {self.median_ms:.0f} ms" if self.hits else ""
        return f"Hits: {self.hits} of {len(self.targets)}{speed}. False alarms: {len(self.false_alarms)}."

    def to_dict(self) -> dict[str, Any]:
        return self._counts() | {
            "window_s": list(self.window),
            "response_times_ms": [round(1000 * seconds, 1) for seconds in self.response_times],
            "conditions": {name: own._counts() for name, own in self.by_condition.items()},
        }

    def _counts(self) -> dict[str, Any]:
        return {
            "targets": len(self.targets),
            "hits": self.hits,
            "misses": self.misses,
            "false_alarms": len(self.false_alarms),
            "median_ms": self.median_ms,
        }
