"""What a presenter is given and what it reports. Other processes import these without any device library."""

from dataclasses import dataclass
from typing import Literal

from eegprint.core.lsl import MARKER_STREAM
from eegprint.core.protocol import Protocol
from eegprint.stimulus.schedule import Position, SessionPlan

Sound = Literal["device", "silent", "if-possible"]
Phase = Literal["ready", "waiting", "playing", "resting", "break", "paused", "finished"]


@dataclass(frozen=True)
class Setup:
    protocol: Protocol
    plan: SessionPlan
    stream_name: str = MARKER_STREAM
    first: Position = Position()  # noqa: RUF009  (a tuple)
    sound: Sound = "device"
    speed: float = 1.0
    """Stamps are the clock times this."""
    wait_for_consumer: bool = True


@dataclass(frozen=True)
class PresenterState:
    phase: Phase
    """It is "waiting" while nobody receives the markers, and "break" in a rest that only a key ends."""
    run: int
    """Counts from 0. During a rest it is the run to come."""
    played: int
    total_played: int
    """The place in the whole plan, so it goes back when a run is repeated."""
    seconds_left: float
    last_onset: float | None
    level_db: float
    output: str
    """The sound device. It is empty if nothing is heard."""
    fault: str
    """Why it has paused by itself, and what to do."""
    notes: tuple[str, ...]
    underflows: int
    """How many stimuli were flagged because the sound broke up."""
    instructions: str = ""
    """The line to show before the start and during a break."""
    ended_early: bool = False
    """It has finished at a change of run, because it was told to."""
