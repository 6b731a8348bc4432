"""Starts a live session's processes, watches over them, and ends them in the order that loses nothing."""

import threading
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from eegprint.core.errors import InputError
from eegprint.core.records import Marker
from eegprint.core.results import Snapshot
from eegprint.live import workers
from eegprint.live.analyst import FINISH, READ, Assignment, Concluded, Findings, Reached, analyse
from eegprint.live.child import Child, Failure, Heartbeat
from eegprint.live.feed import Phase, Status, Traces
from eegprint.live.recorder import Job, RecorderState, record
from eegprint.live.trace_buffer import TraceBuffer
from eegprint.stimulus.state import Setup, State
from eegprint.stream.xdf import RecordingReader, log

if TYPE_CHECKING:
    from eegprint.stream.simulator.profile import Profile

TURN_SECONDS = 0.02
FILTER_SECONDS = 2.2
"""The EEG after the last epoch's end that its filter uses."""
USUAL_STIMULI = 900
MAX_RESTARTS = 3


class LiveSession:
    """A `Feed`. With a `presenter` it plays too, and otherwise it only listens.

    Unless it is `attended`, the sound starts once all is ready and resumes once a fault has passed.
    With `patience`, it gives up after so many seconds without its streams.
    """

    def __init__(
        self,
        job: Job,
        conclude: Callable[[Findings], None],
        *,
        presenter: Setup | None = None,
        simulator: tuple["Profile", dict[str, Any]] | None = None,
        earlier: tuple[Path, ...] = (),
        attended: bool = False,
        patience: float | None = None,
    ) -> None:
        self.job, self.trace_buffer = job, TraceBuffer(job.header.settings.events)
        self.failure: str | None = None
        """Why the session broke off or has no result."""
        self.stopped = False
        """The user has ended it."""
        self._attended, self._patience = attended, patience
        self._planned = presenter.plan.n_stimuli if presenter else job.header.stimuli
        self._assignment = Assignment(
            (*earlier, job.path), job.header.settings, self._planned or USUAL_STIMULI, conclude
        )
        self._recording: RecordingReader | None = None
        self._published = self._snapshot = Snapshot()
        self.ending = self._abandoned = self._ready = False
        self._restarts = 0
        self._logged: set[str] = set()
        self._trigger_warnings: list[str] = []
        self._arrivals, self._sound_phase = (0, 0), "ready"
        self._opened_at = self._arrived_at = self._resumed_at = time.monotonic()

        job.path.parent.mkdir(parents=True, exist_ok=True)
        heartbeat = Heartbeat()
        self.recorder = Child("recorder", record, job, heartbeat)
        self.presenter = Child("presenter", workers.present, presenter, heartbeat) if presenter else None
        self.simulator = Child("simulator", workers.simulate, *simulator) if simulator else None
        self.analyst = Child("analysis", analyse, self._assignment)
        self._supervisor = threading.Thread(target=self._supervise)
        self._supervisor.start()

    def status(self) -> Status:
        phase, message = self._phase()
        eeg, sound, reached = self._inputs.eeg.stream, self.sound, self.analyst.newest(Reached)
        markers = None if self.presenter else self._inputs.markers.stream
        newest = self._recording and self._recording.time
        lag = newest - reached.time if newest and reached and reached.time and not self.ending else 0.0
        return Status(
            phase,
            source=" + ".join(stream.name for stream in (eeg, markers) if eeg and stream),
            message=message,
            simulated=bool(self.simulator or (eeg and eeg.simulated)),
            recording=str(self.job.path) if self._recording else None,
            lag=max(0.0, lag / self.job.header.speed),
            stimuli_planned=self._planned,
            seconds_left=sound.seconds_left if sound and not self.ending else None,
            fault=bool(sound and sound.fault and not self.ending),
        )

    def traces(self) -> Traces | None:
        return self.trace_buffer.traces()

    def snapshot(self) -> Snapshot:
        if (newest := self.analyst.newest(Snapshot)) and newest is not self._published:
            self._published = self._snapshot = newest
            # Markers are not missing while our own presenter has yet to start.
            if self.presenter and not any(result.stimuli for result in newest.results.values()):
                self._snapshot = replace(newest, problem=None)
        return self._snapshot

    def stop(self) -> None:
        self.stopped = self.stopped or not self.ending

    def abandon(self) -> None:
        """Stops without waiting for the analysis. The recording is still closed properly."""
        self.stop()
        self._abandoned = True

    def wait(self, seconds: float | None = None) -> bool:
        """Whether every process has ended."""
        self._supervisor.join(seconds)
        return not self._supervisor.is_alive()

    def log(self, entry: log.Entry) -> None:
        self.recorder.send(entry)

    @property
    def sound(self) -> State | None:
        return self.presenter.newest(State) if self.presenter else None

    @property
    def stimuli(self) -> int:
        """How many this session has recorded."""
        return self._recording.stimuli if self._recording else 0

    @property
    def obstacle(self) -> str:
        """Why the sound cannot play now, if it cannot."""
        inputs = self._inputs
        if self.ending:
            return "The session has ended."
        if not inputs.flowing:
            return self._missing_eeg()
        if not (self._ready and self.sound and inputs.markers.connected):
            return "Getting ready. The very first start takes longer, as the analysis is compiled."
        return ""

    @property
    def _inputs(self) -> RecorderState:
        return self.recorder.newest(RecorderState) or RecorderState()

    def _missing_eeg(self) -> str:
        eeg = self._inputs.eeg
        if eeg.samples:
            paused = "The sound is paused, and the" if self.presenter else "The"
            return f"The EEG has stopped. {paused} gap is recorded. {eeg.trouble or 'Check the amplifier.'}"
        if eeg.stream and time.monotonic() - self._opened_at > 5:
            return f"The stream '{eeg.stream.name}' has sent no EEG. Start the amplifier."
        return (not self.simulator and eeg.trouble) or "Waiting for the EEG."

    def _phase(self) -> tuple[Phase, str]:
        inputs, sound = self._inputs, self.sound
        if not self._supervisor.is_alive():
            return ("failed", self.failure) if self.failure else ("finished", "")
        if self.ending:
            return "running", "Finishing the analysis and writing the report." if self.stimuli else ""
        notes = " ".join(dict.fromkeys(filter(None, self._notes())))
        if not inputs.eeg.samples or (self.presenter and (sound is None or sound.phase == "ready")):
            return "waiting", (sound and sound.fault) or self.obstacle or notes
        if not inputs.flowing:
            return "stalled", self._missing_eeg()
        if sound and sound.phase == "paused":
            advice = "The sound is paused. Press Resume to go on. " if self._attended else ""
            return "paused", sound.fault or f"{advice}{notes}".strip()
        return "running", notes

    def _notes(self) -> list[str]:
        inputs, sound = self._inputs, self.sound
        notes = [inputs.warning, *(sound.notes if sound else ())]
        if self.analyst.ended:
            notes.append(f"The analysis has stopped, but the recording goes on. {self.analyst.failure}")
        if not (self.presenter or inputs.has_triggers or inputs.markers.connected):
            notes.append(inputs.markers.trouble)
        elif self.stimuli or not inputs.markers.connected:
            notes += self._trigger_warnings
        return notes

    def _supervise(self) -> None:
        try:
            while threading.main_thread().is_alive() and not (self.stopped or self._is_over()):
                time.sleep(TURN_SECONDS)
                self._read()
                self._mind_analysis()
                self._mind_sound()
            self.ending = True
            self._wind_down()
        except (InputError, OSError) as error:
            self.failure = f"The recording cannot be read back. {error}"
        finally:
            self.ending = True
            for child in filter(None, (self.presenter, self.recorder, self.simulator)):
                child.end(patience=5)
            self.analyst.end(patience=0)

    def _read(self) -> None:
        inputs = self.recorder.newest(RecorderState)
        if inputs is None:
            return
        if self._recording is None:
            self._recording = RecordingReader(self.job.path)
            self.analyst.send(READ)
            self._arrived_at = time.monotonic()
        if not inputs.eeg.stream:
            self._opened_at = time.monotonic()
        if (
            inputs.eeg.samples
            and (arrivals := (inputs.eeg.samples, inputs.markers.samples)) != self._arrivals
        ):
            self._arrivals, self._arrived_at = arrivals, time.monotonic()
        for item in self._recording.read():
            self.trace_buffer.push(item)
        self._trigger_warnings = self._recording.trigger_warnings

    def _mind_analysis(self) -> None:
        """The file is the queue, so an analysis that has died can start again from its beginning."""
        self._ready |= self.analyst.newest(Reached) is not None
        if self.analyst.ended and not self._analysis_is_over:
            self._restarts += 1
            self.snapshot()
            self.analyst = Child("analysis", analyse, self._assignment)
            if self._recording:
                self.analyst.send(READ)

    def _mind_sound(self) -> None:
        if not (self.presenter and (sound := self.sound)):
            return
        if sound.phase != self._sound_phase:
            self._sound_phase = sound.phase
            self.log(
                log.SoundEntry(
                    phase=sound.phase,
                    run=sound.run + 1,
                    played=sound.played,
                    level_db=sound.level_db,
                    output=sound.output,
                )
            )
        fault = sound.fault and f"The sound was held up by this fault: {sound.fault}"
        for text in {fault, *sound.notes} - self._logged - {""}:
            self._logged.add(text)
            self.log(log.WarningEntry(text=text))
        wanted = not self._attended and sound.phase in ("ready", "paused")
        if wanted and not self.obstacle and time.monotonic() - self._resumed_at > 1:
            self._resumed_at = time.monotonic()
            self.presenter.send(("start",))

    def _is_over(self) -> bool:
        # Once it has accepted the settings, an analysis that fails is no reason to stop recording.
        analyst = self.analyst if self._analysis_is_over and not self._ready else None
        for child in (self.recorder, self.presenter, self.simulator, analyst):
            if child and child.ended:
                self.failure = child.failure
                return True
        if self.presenter:
            if self.sound and self.sound.phase == "finished":
                return True
        elif self.stimuli == self._planned:
            return True
        return self._has_given_up()

    @property
    def _analysis_is_over(self) -> bool:
        settled = self.analyst.newest(Failure) or self.analyst.newest(Concluded)
        return self.analyst.ended and bool(settled or self._restarts == MAX_RESTARTS)

    def _has_given_up(self) -> bool:
        inputs, now = self._inputs, time.monotonic()
        if self._patience is None or self._recording is None:
            return False
        if now - self._arrived_at > self._patience and not inputs.eeg.samples:
            self.failure = self._missing_eeg()
        elif self.presenter:
            return False
        elif now - self._opened_at > self._patience and not (inputs.markers.stream or inputs.has_triggers):
            self.failure = (
                f"No markers, and the EEG has no trigger channel. {inputs.markers.trouble} "
                "--wait gives it more time."
            )
        return bool(self.failure) or now - self._arrived_at > self._patience

    def _wind_down(self) -> None:
        if self.presenter:
            self.presenter.end(patience=5)
        self._await_last_epoch()
        self.recorder.end(patience=30)
        if self.simulator:
            self.simulator.end(patience=3)
        self.failure = self.failure or self.recorder.failure
        self._read()
        if self._recording is None:
            return
        unplaced = any(isinstance(item, Marker) for item in self._recording.finish())
        has_eeg = self._recording.time is not None
        # Without stimuli, the analysis is of use only to say why someone else's presenter gave none.
        if has_eeg and (self.stimuli or not (self.failure or self.presenter)):
            self._await_result()
        self.analyst.end(patience=0)
        if not (has_eeg or unplaced):
            self._recording = None
            self.job.path.unlink()
        elif not has_eeg:
            self.failure = self.failure or f"There are markers but no EEG. {self._missing_eeg()}"

    def _await_result(self) -> None:
        while not (self._abandoned or self._analysis_is_over):
            self._mind_analysis()
            self.analyst.send(FINISH)
            time.sleep(0.1)
        if not self.analyst.newest(Concluded):
            self.failure = self.failure or self.analyst.failure or "The analysis was broken off."

    def _await_last_epoch(self) -> None:
        self._read()
        recording = self._recording
        if recording is None or recording.time is None or recording.last_onset is None:
            return
        seconds = self.job.header.settings.latest_tmax + (0.3 if self.stopped else FILTER_SECONDS)
        until, deadline = max(recording.time, recording.last_onset) + seconds, time.monotonic() + seconds + 5
        while recording.time < until and self._inputs.flowing and time.monotonic() < deadline:
            if self.recorder.ended:
                return
            time.sleep(TURN_SECONDS)
            self._read()
