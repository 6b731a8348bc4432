"""Writes recordings as BIDS, FIF or BrainVision: the recorded samples, and what was stored."""

from eegprint.offline.export.bids import BidsNames
from eegprint.offline.export.files import export

__all__ = ["BidsNames", "export"]
