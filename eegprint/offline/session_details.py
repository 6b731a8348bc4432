"""What our own recordings say of their session, for the report."""

from collections.abc import Mapping, Sequence
from pathlib import PureWindowsPath
from typing import Any

from eegprint.stream.xdf import RecordingReader, log

SOUNDS = "Sounds"
_BUILT_IN = {"silence": "a silence", "weak": "a weak clap", "strong": "a strong clap"}


def session_details(recordings: Sequence[RecordingReader]) -> dict[str, str]:
    """The recordings must have been read to their ends."""
    header = recordings[-1].header
    notes = [entry for recording in recordings for entry in recording.entries(log.NoteEntry)]
    levels = {entry.level_db for recording in recordings for entry in recording.entries(log.SoundEntry)}
    details = {
        "Participant": header.participant,
        "Protocol": (header.protocol or {}).get("name"),
        SOUNDS: header.protocol and _sounds(header.protocol, sorted(levels)),
        "Seeds of the runs": ", ".join(str(run["seed"]) for run in (header.plan or {}).get("runs", ())),
        "Notes": "; ".join(f"{note.utc[11:19]} UTC {note.text}" for note in notes),
    }
    return {label: text for label, text in details.items() if text}


def _sounds(protocol: Mapping[str, Any], levels: Sequence[float]) -> str:
    def listed(sounds: Mapping[str, Any]) -> str:
        return ", ".join(f"{symbol} was {_sound(sound)}" for symbol, sound in sounds.items())

    sentences = [f"Symbol {listed(protocol['sounds'])}."]
    sentences += [
        f"In condition {one['name']}, {listed(one['sounds'])}."
        for one in protocol["conditions"]
        if one.get("sounds")
    ]
    level = " and ".join(f"{one:g}" for one in levels or [protocol["audio"]["level_db"]])
    return " ".join([*sentences, f"The level was {level} dB relative to the device's full scale."])


def _sound(sound: str | Mapping[str, float]) -> str:
    if isinstance(sound, str):
        return _BUILT_IN.get(sound, f"the file {PureWindowsPath(sound).name}")  # it splits at either slash
    quieter = f", at {sound['level_db']:g} dB" if sound["level_db"] else ""
    ramps = f"{1000 * sound['ramp']:g} ms ramps{quieter}"
    return f"a {sound['tone']:g} Hz tone ({1000 * sound['seconds']:g} ms, with {ramps})"
