"""Blinks in a whole recording, and their removal."""

from eegprint.offline.companions.blinks.finding import blinks
from eegprint.offline.companions.blinks.removal import Removal, fit_removal
from eegprint.offline.companions.blinks.result import BlinkResult

__all__ = ["BlinkResult", "Removal", "blinks", "fit_removal"]
