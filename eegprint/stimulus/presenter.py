"""Plays a plan and marks every stimulus. Give it a process of its own, and step it from one thread."""

import time
from collections.abc import Iterator
from itertools import accumulate

import numpy as np

from eegprint.core import lsl
from eegprint.core.errors import InputError
from eegprint.core.protocol import QUIETEST_DB
from eegprint.core.records import Marker
from eegprint.core.symbols import number
from eegprint.stimulus.mixer import UNDERFLOW, Cue
from eegprint.stimulus.outlet import marker_outlet
from eegprint.stimulus.rig import Rig
from eegprint.stimulus.schedule import Position, lead_in_seconds, new_run_id, rest_seconds
from eegprint.stimulus.state import Phase, Setup, State

STEP_SECONDS = 0.01
LINGER_SECONDS = 0.5
"""An inlet can lose the last marker of an outlet that closes right after it."""
LATE_TRIGGERS = "Some triggers left over 5 ms late, because the computer was busy. Close other programs."


class Presenter:
    """Sounds and triggers do not depend on when `step` is called. Markers and faults wait for it."""

    def __init__(self, setup: Setup) -> None:
        self._setup, self._protocol, self._runs = setup, setup.protocol, setup.plan.runs
        self._before = list(accumulate((len(run.symbols) for run in self._runs), initial=0))
        self._run, self._stimulus = setup.first
        self._phase: Phase = "ready"
        self._first_frame = 0
        self._level_db = setup.protocol.audio.level_db
        self._fault = ""
        self._last_onset: float | None = None
        self._underflows = 0
        self._rig = Rig(setup.protocol, setup.sound, setup.speed, setup.origin)
        self.description = lsl.Description(
            trees=setup.protocol.trees,
            interval=setup.protocol.interval,
            runs=tuple((run.condition, len(run.symbols)) for run in self._runs),
            trigger_codes=setup.protocol.trigger_codes,
            output=self._rig.name,
            delay_ms=self._rig.delay_ms,
            calibration=self._rig.calibration.model_dump() if self._rig.calibration else None,
        )
        try:
            self._outlet = marker_outlet(setup.stream_name, self.description)
        except InputError:
            self._rig.close()
            raise

    def step(self) -> None:
        if fault := self._rig.step():
            self.pause()
            self._fault = fault
        mixer = self._rig.mixer
        for marker in mixer.heard():
            self._outlet.push_sample(lsl.encode(marker), marker.time)
            self._last_onset = marker.time
            self._underflows += marker.fault == UNDERFLOW
        heeded = not self._setup.wait_for_consumer or self._outlet.has_consumers
        if self._phase == "waiting" and heeded:
            self._schedule("playing", lead_in_seconds(self._protocol))
        elif self._going and not heeded:
            self._halt("waiting")
        elif self._phase == "resting" and mixer.started:
            self._phase = "playing"
        elif self._phase == "playing" and mixer.idle:
            self._next_run()

    def start(self) -> None:
        """Starts or resumes. If lost equipment is still missing, `State.fault` says so."""
        if self._phase in ("ready", "paused") and self._reconnected():
            self._phase = "waiting"
            self.step()

    def pause(self) -> None:
        """Sounds that are already in the device are still heard and marked."""
        if self._going or self._phase == "waiting":
            self._halt("paused")

    def repeat(self) -> None:
        """Plays the current run again from its start, or the last one if the next has not begun."""
        self._halt("paused")
        if self._stimulus == 0:
            self._run = max(0, self._run - 1)
        self._stimulus = 0
        self.start()

    def play_sample(self) -> None:
        """Plays each sound once, with no marker or trigger. It is ignored during the experiment."""
        if self._phase in ("ready", "paused", "finished") and self._reconnected():
            sounds = [sound for sound in reversed(self._sounds().values()) if sound.any()]
            first = self._rig.mixer.frame + self._frames(self._protocol.interval)
            self._rig.mixer.play(
                Cue(first + self._frames(n * self._protocol.interval), sound)
                for n, sound in enumerate(sounds)
            )

    def set_level(self, level_db: float) -> None:
        """It is ignored during the experiment, where it would change the stimuli."""
        if not self._going:
            self._level_db = min(0.0, max(QUIETEST_DB, level_db))

    def state(self) -> State:
        mixer = self._rig.mixer
        played = self._stimulus + (mixer.started if self._going else 0)
        total = self._before[self._run] + played
        left = (self._before[-1] - total) * self._protocol.interval
        left += (len(self._runs) - 1 - self._run) * rest_seconds(self._protocol)
        left += max(0, self._first_frame - mixer.frame) / mixer.rate if self._going else 0
        late = self._rig.box.late if self._rig.box else 0
        return State(
            phase=self._phase,
            run=self._run,
            played=played,
            total_played=total,
            seconds_left=left / self._setup.speed,
            last_onset=self._last_onset,
            level_db=self._level_db,
            output=self._rig.name,
            fault=self._fault,
            notes=(*self._rig.notes, *([LATE_TRIGGERS] if late else [])),
            underflows=self._underflows,
        )

    def close(self) -> None:
        """Lets the sounds that are in the device come out, and their markers arrive."""
        self._halt("finished" if self._phase == "finished" else "paused")
        while not self._rig.mixer.idle:
            self.step()
            time.sleep(STEP_SECONDS)
        time.sleep(LINGER_SECONDS)
        self._rig.close()
        del self._outlet

    @property
    def _going(self) -> bool:
        return self._phase in ("playing", "resting")

    def _frames(self, seconds: float) -> int:
        return round(seconds * self._rig.mixer.rate)

    def _sounds(self) -> dict[int, np.ndarray]:
        return {symbol: sound * 10 ** (self._level_db / 20) for symbol, sound in self._rig.sounds.items()}

    def _reconnected(self) -> bool:
        self.step()
        try:
            self._rig.reconnect()
            self._fault = ""
        except InputError as error:
            self._fault = str(error)
        return not self._fault

    def _halt(self, phase: Phase) -> None:
        started = self._rig.mixer.play(())
        if self._going:
            self._stimulus += started
        self._phase = phase

    def _next_run(self) -> None:
        self._halt("finished")
        if self._run + 1 < len(self._runs):
            self._run, self._stimulus = self._run + 1, 0
            self._schedule("resting", rest_seconds(self._protocol))

    def _schedule(self, phase: Phase, wait: float) -> None:
        sounds = self._sounds()
        self._first_frame = self._rig.mixer.frame + self._frames(wait)
        self._rig.mixer.play(self._cues(sounds, self._first_frame, Position(self._run, self._stimulus)))
        self._phase = phase

    def _cues(self, sounds: dict[int, np.ndarray], frame: int, first: Position) -> Iterator[Cue]:
        run, run_id = self._runs[first.run], new_run_id(first.run)
        for n, symbol in enumerate(run.symbols[first.stimulus :]):
            marker = Marker(0.0, symbol, condition=run.condition, run=run_id, index=first.stimulus + n)
            yield Cue(frame + self._frames(n * self._protocol.interval), sounds[number(symbol)], marker)
