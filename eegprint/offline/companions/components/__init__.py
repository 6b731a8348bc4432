"""Principal and non-negative components of an electrode array's firing rates, or of a recording's EEG."""

from eegprint.offline.companions.components.finding import ComponentsResult, components

__all__ = ["ComponentsResult", "components"]
