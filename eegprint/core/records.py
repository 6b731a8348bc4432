"""What sources yield and what the pipeline makes of it. Volts, seconds, channels by samples."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from eegprint.core.tree import ContextTree

ChannelKind = Literal["eeg", "eog", "misc"]
"""Only "eeg" is analysed or enters a reference. Trigger channels become markers at the source."""

MARKED_BAD = "marked bad"
"""The one fault that concerns the EEG alone, and leaves no doubt about what was heard."""
LONGEST_HISTORY = 8
PUBLISHED_INTERVAL = 0.45
"""Seconds. It also paces the replay of files that keep epochs without their onsets."""


@dataclass(frozen=True)
class Acquisition:
    """Opens a recording. A later one settles all that went before, and its clock may start afresh."""

    names: tuple[str, ...]
    kinds: tuple[ChannelKind, ...]
    sfreq: float
    simulated: bool = False
    bads: tuple[str, ...] = ()
    highpass: float = 0.0
    """Hz, if the data are known to have been filtered before they reached us."""
    derived: bool = False
    """The channels are components or otherwise referenced already."""
    epoch_start: float | None = None
    """For data that come as `Trial`s: the time of their first sample, relative to the stimulus."""
    own_filter: bool = False
    """The trials were written by `--epochs-out`, so their filter is known."""

    def picks(self, kind: ChannelKind) -> list[int]:
        return [n for n, own in enumerate(self.kinds) if own == kind]


@dataclass(frozen=True, eq=False)
class Chunk:
    """Samples of every channel of the acquisition, each with its stamp as it arrived."""

    data: np.ndarray
    stamps: np.ndarray


@dataclass(frozen=True)
class Marker:
    """An event, on the clock of the samples' stamps. It may come before or after its samples."""

    time: float
    label: str
    sample: int | None = None
    """Its place among the samples of this acquisition, where the source knows it. This outranks `time`."""
    condition: str = ""
    run: str = ""
    index: int | None = None
    """The presenter's count within the run. A jump means that a marker was lost."""
    fault: str = ""
    """Why it must not be epoched, such as "audio underflow". Any but `MARKED_BAD` ends the history too."""


@dataclass(frozen=True)
class Gap:
    """The samples before and after this record do not join. No epoch or history spans it."""

    reason: str


@dataclass(frozen=True)
class Condition:
    """The tree that a condition's stimuli are drawn from, where the source knows it."""

    name: str
    tree: ContextTree


@dataclass(frozen=True)
class Plan:
    """How many stimuli are to come, where that is known before the first. Without one, the end is open."""

    stimuli: int
    by_condition: Mapping[str, int] = field(default_factory=dict)
    """Empty where only the total is known."""


@dataclass(frozen=True, eq=False)
class Trial:
    """A stimulus of a file that holds epochs only. `data` is None where its epoch was removed."""

    time: float
    label: str
    data: np.ndarray | None
    condition: str = ""
    run: str = ""
    history: str | None = None
    """The symbols up to and including this one, where the file stores them."""
    reason: str = "removed earlier"
    beat: np.ndarray | None = None
    """As in `Epoch`, where the file stores it."""


Record = Acquisition | Chunk | Marker | Gap | Condition | Plan | Trial


@dataclass(frozen=True)
class Stimulus:
    """A marker that stands for a symbol."""

    time: float
    symbol: int
    history: str
    """Up to `LONGEST_HISTORY` unbroken symbols, oldest first, ending with this one."""
    condition: str = ""
    run: str = ""


@dataclass(frozen=True, eq=False)
class Epoch:
    """The response to a stimulus on each analysed channel, in two forms."""

    stimulus: Stimulus
    data: np.ndarray
    """Filtered and baselined as published. It is drawn and exported, and holds a trace of its neighbours."""
    beat: np.ndarray
    """Made from the samples of this beat alone. Verdicts rest on it."""
    valid: np.ndarray
    """For each channel, whether it can be used in this epoch."""


@dataclass(frozen=True)
class Dropped:
    stimulus: Stimulus
    reason: str


Outcome = Epoch | Dropped
