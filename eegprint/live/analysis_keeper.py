"""Keeps a session's analysis running. The file is the queue, so one that dies starts again from the top."""

import time
from collections.abc import Callable
from dataclasses import replace

from eegprint.core.results import Snapshot
from eegprint.core.settings import Settings
from eegprint.live.analyst import Assignment, Begun, Complete, Concluded, Detail, Reached, analyse
from eegprint.live.child import Child, Failure

MAX_RESTARTS = 3


class AnalysisKeeper:
    def __init__(self, assignment: Assignment) -> None:
        self.assignment = assignment
        self.child = Child("analysis", analyse, assignment)
        self.ready = False
        """It has accepted the settings and the stream."""
        self._before_restart = Snapshot()
        self._restarts = 0
        self._begun = False
        self._detail = Detail(())

    @property
    def snapshot(self) -> Snapshot:
        return self.child.newest(Snapshot) or self._before_restart

    @property
    def reached(self) -> float | None:
        """The newest stamp that it has taken in."""
        reached = self.child.newest(Reached)
        return reached.time if reached else None

    @property
    def concluded(self) -> Concluded | None:
        return self.child.newest(Concluded)

    @property
    def is_over(self) -> bool:
        settled = self.child.newest(Failure) or self.concluded
        return self.child.ended and bool(settled or self._restarts == MAX_RESTARTS)

    @property
    def failure(self) -> str | None:
        """Why it has no result, once it is over."""
        return None if self.concluded else self.child.failure or "The analysis was broken off."

    def begin(self) -> None:
        self._begun = True
        self.child.send(Begun())

    def detail(self, channels: tuple[str, ...]) -> None:
        self._detail = Detail(channels)
        self.child.send(self._detail)

    def step(self) -> None:
        self.ready |= self.child.newest(Reached) is not None
        if self.child.ended and not self.is_over:
            self._restarts += 1
            self._start_again()

    def change(self, settings: Settings) -> None:
        """Starts again with other settings, as when the markers' own description names their symbols."""
        self.assignment = replace(self.assignment, settings=settings)
        self.end()
        self._start_again()

    def conclude(self, hand_over: bool, give_up: Callable[[], bool]) -> None:
        """Waits for the result of the file, which is complete."""
        while not (give_up() or self.is_over):
            self.step()
            self.child.send(Complete(hand_over))
            time.sleep(0.1)

    def end(self) -> None:
        self.child.end(patience=0)

    def _start_again(self) -> None:
        self._before_restart = self.snapshot
        self.child = Child("analysis", analyse, self.assignment)
        self.child.send(self._detail)
        if self._begun:
            self.begin()
