"""Opens the recordings that labs have."""

from eegprint.stream.files.opening import is_recording, open_recording, open_recordings
from eegprint.stream.files.recording import Reading, Recording

__all__ = ["Reading", "Recording", "is_recording", "open_recording", "open_recordings"]
