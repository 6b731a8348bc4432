"""The folder of recordings: names for new ones, and what earlier ones say of a participant's session."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path

from eegprint.core.errors import InputError
from eegprint.core.records import Marker
from eegprint.core.settings import Settings
from eegprint.stimulus.schedule import Position, SessionPlan
from eegprint.stream.xdf import RecordingReader, is_recording, log

LONGEST_ID = 64


def checked_id(participant: str) -> str:
    participant = unicodedata.normalize("NFKC", participant).strip()
    if not (participant.isprintable() and 1 <= len(participant) <= LONGEST_ID):
        raise InputError(
            f"Give the participant an ID of 1 to {LONGEST_ID} printable characters, such as P01."
        )
    return participant


def new_path(folder: Path, label: str) -> Path:
    """A name that is free, and safe on any system whatever the label holds."""
    safe = re.sub(r"[^\w-]+", "_", label).strip("_-")[:40] or "participant"
    stem = f"{safe}_{datetime.now():%Y%m%d-%H%M%S}"
    names = (stem if n == 1 else f"{stem}_{n}" for n in count(1))
    return folder / f"{next(name for name in names if not any(folder.glob(f'{name}[.-]*')))}.xdf"


@dataclass(frozen=True)
class Past:
    """What has been played to a participant so far. The defaults stand for nothing."""

    paths: tuple[Path, ...] = ()
    next: Position = Position()  # noqa: RUF009  (a tuple)
    bads: tuple[str, ...] = ()
    level_db: float | None = None
    simulated: bool | None = None
    settings: Settings | None = None


def past_of(folder: Path, participant: str, plan: SessionPlan) -> Past:
    """Refuses an ID whose session is complete, or was begun with another protocol."""
    past = Past()
    for recording in sorted(_recordings_of(folder, participant), key=lambda r: len(r.header.continues or ())):
        markers = [record for record in recording.records() if isinstance(record, Marker) and record.run]
        if not markers:
            continue
        name, advice = recording.path.name, "Use another ID, or another folder with --out."
        if SessionPlan.model_validate(recording.header.plan) != plan:
            raise InputError(f"{participant} was recorded with another protocol, in {name}. {advice}")
        if (position := plan.after(markers[-1])) is None:
            raise InputError(f"{participant} has a complete session in {name}, which is kept. {advice}")
        if recording.entries(log.StoppedEntry):
            raise InputError(f"{participant}'s session in {name} was ended by its stopping rule. {advice}")
        bads, sounds = recording.entries(log.BadsEntry), recording.entries(log.SoundEntry)
        past = Past(
            (*past.paths, recording.path),
            position,
            bads[-1].names if bads else past.bads,
            sounds[-1].level_db if sounds else past.level_db,
            recording.simulated,
            past.settings or recording.header.settings,
        )
    return past


def _recordings_of(folder: Path, participant: str) -> list[RecordingReader]:
    found = []
    for path in filter(is_recording, sorted(folder.glob("*.xdf"))):
        try:
            recording = RecordingReader(path, samples=False)
        except InputError:
            continue  # a file that breaks off in its header holds no stimulus
        header = recording.header
        if header.continues is not None and (header.participant or "").casefold() == participant.casefold():
            found.append(recording)
    return found
