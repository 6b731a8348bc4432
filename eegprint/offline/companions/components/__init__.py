"""Principal and non-negative components of an electrode array's firing rates, or of a recording's EEG."""

from eegprint.offline.companions.components.finding import components
from eegprint.offline.companions.components.result import ComponentsResult

__all__ = ["ComponentsResult", "components"]
