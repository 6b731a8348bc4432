"""The state of each window of a recording, and the features behind it."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from eegprint.analysis.quantiles import quantile
from eegprint.analysis.states.agreement import Agreement
from eegprint.analysis.states.clustering import StateClusters
from eegprint.analysis.states.vocabulary import State

NO_SIGNAL = -1


@dataclass(frozen=True, eq=False)
class FoundStates:
    states: np.ndarray
    """For each window, a place in `names`, or -1 where there is no signal."""
    names: tuple[str, ...]
    window: float
    clustering: StateClusters
    features: str
    mains: int | None
    channels: tuple[str, ...]
    cleaned: np.ndarray
    sfreq: float
    band_power: np.ndarray
    summaries: np.ndarray
    """Windows by channels by features, as is `band_power`."""
    shake: np.ndarray
    labels: np.ndarray | None
    agreement: Agreement | None
    simulated: bool
    warnings: tuple[str, ...]

    @property
    def k(self) -> int:
        return len(self.names)

    @property
    def times(self) -> np.ndarray:
        """The start of each window, in seconds from the first sample."""
        return (self.window * np.arange(len(self.states))).round(6)

    def name_of(self, state: int) -> str:
        return State.NO_SIGNAL.value if state == NO_SIGNAL else self.names[state]

    def timeline(self) -> list[tuple[float, float, int]]:
        """The start, stop and state of each run."""
        edges = [0, *(np.flatnonzero(np.diff(self.states)) + 1).tolist(), len(self.states)]
        return [
            (round(a * self.window, 6), round(b * self.window, 6), int(self.states[a]))
            for a, b in pairwise(edges)
        ]

    def median_channel(self) -> np.ndarray:
        """For each window, the median over channels of each band power and then of each summary."""
        return quantile(np.dstack([self.band_power, self.summaries]).swapaxes(0, 1), 0.5)
