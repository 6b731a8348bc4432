"""What the recorder needs from a live source, be it LSL or ActiView."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from eegprint.core.errors import InputError
from eegprint.stream.xdf.format import Stream, Values


class Absent(InputError):
    """The source is not there, and may yet come. Any other `InputError` is a refusal."""


class Lost(Exception):
    """The samples that follow, if any, will not join those before. The message says why."""


@dataclass(frozen=True)
class Interruption:
    """The source goes on, but something is missing before its newest samples."""

    reason: str
    unplaced: int = 0
    """How many of those samples may lie on either side of the loss, so that their time is unknown."""


class Inlet(Protocol):
    stream: Stream

    def pull(self, last: bool = False) -> tuple[Values, np.ndarray]:
        """The samples that have arrived, and their raw stamps. The `last` holds none back. Raises `Lost`."""

    def interruption(self) -> Interruption | None:
        """Any break before the samples of the last pull."""

    def doubt(self) -> str | None:
        """What looks wrong with the stream, though not enough to refuse it."""

    def clock_offset(self) -> float | None:
        """How far this computer's clock is ahead of the stamps, if that is known."""

    def close(self) -> None: ...


class Source(Protocol):
    @property
    def label(self) -> str:
        """What the user calls it. It is empty until a stream has been named or found."""

    def connect(self) -> Inlet:
        """Takes a second or a few. Raises `Absent` or another `InputError`."""
