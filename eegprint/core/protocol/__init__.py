"""The description of an experiment that a lab writes once, as TOML."""

from eegprint.core.protocol.loading import PRESETS, load_protocol, single_run
from eegprint.core.protocol.tables import (
    KEY,
    QUIETEST_DB,
    Audio,
    Break,
    ConditionSpec,
    Stop,
    Task,
    Tone,
    Triggers,
)
from eegprint.core.protocol.whole import Protocol, Timing

__all__ = [
    "KEY",
    "PRESETS",
    "QUIETEST_DB",
    "Audio",
    "Break",
    "ConditionSpec",
    "Protocol",
    "Stop",
    "Task",
    "Timing",
    "Tone",
    "Triggers",
    "load_protocol",
    "single_run",
]
