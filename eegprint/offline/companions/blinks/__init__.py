"""Blinks in a whole recording."""

from eegprint.offline.companions.blinks.finding import blinks
from eegprint.offline.companions.blinks.result import BlinkResult

__all__ = ["BlinkResult", "blinks"]
