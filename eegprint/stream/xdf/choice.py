"""Which of several streams holds the EEG, and which the markers, whether on the network or in a file."""

import re
from collections.abc import Mapping
from enum import IntEnum

from eegprint.core.lsl import MARKER_STREAM
from eegprint.stream.xdf.declared import EEG_TYPES, is_unicorn
from eegprint.stream.xdf.format import Stream

_MARKER_WORDS = re.compile(r"mark|event|trig|stim|annot", re.IGNORECASE)
_AMPLIFIER_NEWS = re.compile(r"notification", re.IGNORECASE)
"""EGI's app sends its amplifier's messages as markers too."""


class Fit(IntEnum):
    NONE = 0
    POSSIBLE = 1
    LIKELY = 2
    DECLARED = 3
    OURS = 4


def best(fits: Mapping[int, int]) -> list[int]:
    """The keys that share the highest fit."""
    highest = max(fits.values(), default=Fit.NONE)
    return [key for key, fit in fits.items() if fit == highest > Fit.NONE]


def eeg_fit(stream: Stream) -> Fit:
    if stream.role == "markers":
        return Fit.NONE
    if any(word in stream.type.casefold() for word in EEG_TYPES):
        return Fit.DECLARED if stream.type.casefold() in EEG_TYPES else Fit.LIKELY
    if is_unicorn(stream) or any(channel.type.casefold() == "eeg" for channel in stream.channels):
        return Fit.LIKELY
    return Fit.NONE if _is_called_markers(stream) else Fit.POSSIBLE


def marker_fit(stream: Stream) -> Fit:
    if eeg_fit(stream):
        return Fit.NONE
    if stream.detailed or stream.name.startswith(MARKER_STREAM):
        return Fit.OURS
    if _is_called_markers(stream) and not _AMPLIFIER_NEWS.search(stream.name):
        return Fit.DECLARED
    return Fit.LIKELY if stream.format == "string" or len(stream.channels) == 1 else Fit.POSSIBLE


def _is_called_markers(stream: Stream) -> bool:
    return bool(_MARKER_WORDS.search(f"{stream.type} {stream.name}"))
