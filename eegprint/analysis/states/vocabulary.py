"""The names of a participant's states, the same during a session and afterwards."""

from enum import StrEnum


class State(StrEnum):
    QUIET = "quiet"
    DROWSY = "drowsy"
    MUSCLE = "muscle"
    MOVEMENT = "movement"
    NO_SIGNAL = "no signal"
    ALPHA = "alpha"
    BLINKS = "blinks"
