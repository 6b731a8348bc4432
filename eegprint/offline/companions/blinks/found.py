"""The blinks of a recording, and the signal on which they were found."""

from dataclasses import dataclass

import numpy as np

from eegprint.analysis.blinks.blinker import Detection
from eegprint.offline.preprocess.blinks.search import Candidate, Criteria


@dataclass(frozen=True, eq=False)
class FoundBlinks:
    detection: Detection
    source: Candidate
    sfreq: float
    criteria: Criteria
    corrected: bool
    """The blinks are those of the user's table."""
    weights: dict[str, float] | None
    """For a component, its map."""
    scores: dict[str, dict[str, float | None]] | None
    simulated: bool
    warnings: tuple[str, ...]

    @property
    def times(self) -> np.ndarray:
        """The peaks, in seconds from the first sample."""
        return np.array([blink.time for blink in self.detection.blinks])

    @property
    def seconds(self) -> float:
        return len(self.source.signal) / self.sfreq

    @property
    def per_minute(self) -> float:
        return 60 * len(self.times) / self.seconds
