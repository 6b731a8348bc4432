"""An experimenter's session: choose, check, play, pause, note. It is a `Feed`."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from eegprint.core import lsl
from eegprint.core.errors import InputError
from eegprint.core.protocol import QUIETEST_DB, Protocol
from eegprint.core.results import Snapshot
from eegprint.core.settings import Settings
from eegprint.live import archive, workers
from eegprint.live.analyst import Findings
from eegprint.live.child import Child
from eegprint.live.feed import Status, Traces
from eegprint.live.recorder import Inputs, Job
from eegprint.live.signal_check import SignalCheck
from eegprint.live.supervisor import LiveSession
from eegprint.stimulus.schedule import duration, make_plan
from eegprint.stimulus.state import Setup
from eegprint.stream.sources.biosemi import ActiView
from eegprint.stream.xdf import Header, log

FIRST_LEVEL_DB = -30.0
SET_UP_SECONDS = 600.0
"""Recording time that is allowed for beyond the plan, when the disk is checked."""
LONGEST_NOTE = 2000


@dataclass(frozen=True)
class Progress:
    run: int
    """Counts from 1."""
    runs: int
    condition: str
    played: int
    length: int
    resting: bool
    continued: bool


class Session:
    """Without a window (`attended` is False) it plays at the protocol's level as soon as all is ready."""

    def __init__(
        self,
        protocol: Protocol,
        out: Path,
        conclude: Callable[[Findings], None],
        inputs: Inputs,
        *,
        blind: bool = False,
        attended: bool = True,
        patience: float | None = None,
    ) -> None:
        self.protocol, self.blind = protocol, blind
        self.bads = protocol.settings.bads
        self.level_db = min(FIRST_LEVEL_DB, protocol.audio.level_db) if attended else protocol.audio.level_db
        self.level_locked = False
        self.live: LiveSession | None = None
        self._out, self._conclude, self._inputs = out, conclude, inputs
        self._attended, self._patience = attended, patience
        self._participant = ""
        self._plan, self._past = make_plan(protocol), archive.Past()
        self._search: Child | None = None
        self._nothing = Snapshot()

    @property
    def participant(self) -> str:
        """Empty until the session has begun, and again if it failed with nothing recorded."""
        status = self.status()
        return "" if status.phase == "failed" and status.recording is None else self._participant

    def sources(self) -> tuple[str, ...]:
        """The EEG streams on offer, or the one that the command named."""
        if isinstance(eeg := self._inputs.eeg, ActiView):
            return (f"ActiView at {eeg.host}:{eeg.port}",)
        if eeg:
            return (eeg,)
        self._search = self._search or Child("search", workers.search)
        offer = self._search.newest(workers.Offer)
        return offer.names if offer else ()

    def begin(self, participant: str, source: str | None = None) -> None:
        """Starts recording. A session of this participant that was interrupted is continued."""
        if self.participant:
            raise InputError("The session has begun already.")
        participant = archive.checked_id(participant)
        plan = make_plan(self.protocol, participant)
        past = archive.past_of(self._out, participant, plan)
        level_db = self.level_db if past.level_db is None else past.level_db
        stream = f"{lsl.MARKER_STREAM}-{secrets.token_hex(3)}"
        inputs = replace(self._inputs, eeg=self._inputs.eeg or source, markers=stream)
        header = Header(
            settings=self._settings(past),
            participant=participant,
            protocol=self.protocol.model_dump(mode="json"),
            plan=plan.model_dump(mode="json"),
            continues=tuple(path.name for path in past.paths),
        )
        job = Job(
            archive.new_path(self._out, participant),
            inputs,
            header,
            duration(self.protocol, plan) + SET_UP_SECONDS,
            # Simulated EEG is taken only if it was asked for by name.
            simulated=past.simulated if past.paths or inputs.eeg else False,
        )
        protocol = self.protocol.changed(audio=self.protocol.audio.changed(level_db=level_db))
        self.live = LiveSession(
            job,
            self._conclude,
            presenter=Setup(protocol, plan, stream, past.next),
            earlier=past.paths,
            attended=self._attended,
            patience=self._patience,
        )
        self._participant, self._plan, self._past = participant, plan, past
        self.level_db, self.level_locked = level_db, past.level_db is not None
        if past.bads:
            self.set_bads(tuple(sorted({*past.bads, *self.bads})))
        self._end_search()

    def signal_check(self) -> SignalCheck | None:
        return self.live.trace_buffer.check() if self.live else None

    def set_bads(self, names: tuple[str, ...]) -> None:
        """They are left out from now on. During a run, the epochs around the change are lost."""
        if fixed := set(self.protocol.settings.bads) - set(names):
            raise InputError(f"{min(fixed)} is left out by the protocol or by --bads. Change it there.")
        self._begun().log(log.BadsEntry(names=names))
        self.bads = tuple(names)

    def set_level(self, level_db: float) -> None:
        if self.level_locked:
            raise InputError("The level is locked, so that every run sounds the same.")
        self.level_db = min(0.0, max(QUIETEST_DB, level_db))
        self._tell_presenter("set_level", self.level_db)

    def play_sample(self) -> None:
        self._tell_presenter("play_sample")

    def start(self) -> None:
        self._play("start")

    resume = start

    def repeat(self) -> None:
        """Plays the current or last run again. Both takes are kept and analysed."""
        self._play("repeat")
        self._begun().log(log.RepeatEntry(run=self.progress().run))

    def pause(self) -> None:
        self._tell_presenter("pause")

    def note(self, text: str) -> None:
        if len(text) > LONGEST_NOTE:
            raise InputError(f"Keep a note under {LONGEST_NOTE:,} characters.")
        self._begun().log(log.NoteEntry(text=text))

    def progress(self) -> Progress:
        sound = self.live and self.live.sound
        run, played = (sound.run, sound.played) if sound else self._past.next
        planned = self._plan.runs[run]
        resting = bool(sound and sound.phase == "resting")
        return Progress(
            run + 1,
            len(self._plan.runs),
            planned.condition,
            played,
            len(planned.symbols),
            resting,
            bool(self._past.paths),
        )

    def status(self) -> Status:
        return self.live.status() if self.live else Status("waiting", "")

    def traces(self) -> Traces | None:
        return self.live.traces() if self.live else None

    def snapshot(self) -> Snapshot:
        return self.live.snapshot() if self.live else self._nothing

    def stop(self) -> None:
        self._end_search()
        if self.live:
            self.live.stop()

    def _settings(self, past: archive.Past) -> Settings:
        """A session that is continued after an update keeps the defaults that it began with."""
        given = self.protocol.settings
        return past.settings.changed(**given.model_dump(exclude_unset=True)) if past.settings else given

    def _begun(self) -> LiveSession:
        if self.live is None or self.live.ending:
            raise InputError("No session is being recorded.")
        return self.live

    def _play(self, method: str) -> None:
        if obstacle := self._begun().obstacle:
            raise InputError(obstacle)
        self._tell_presenter(method)
        self.level_locked = True

    def _tell_presenter(self, *command: Any) -> None:
        if presenter := self._begun().presenter:
            presenter.send(command)

    def _end_search(self) -> None:
        if self._search:
            self._search.end(patience=0)
            self._search = None
