"""The states of a whole recording, found by k-means."""

from eegprint.offline.companions.states.finding import states
from eegprint.offline.companions.states.result import StateResult

__all__ = ["StateResult", "states"]
