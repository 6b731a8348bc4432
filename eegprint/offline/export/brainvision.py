"""BrainVision files, through pybv: MNE's export rounds onsets down, and can move an event by a sample."""

import re
from pathlib import Path
from typing import Any

from eegprint.core.records import MARKED_BAD
from eegprint.offline.export.raw import exported_raw
from eegprint.stream.events.labels import CONDITION
from eegprint.stream.files import Recording


def write_brainvision(recording: Recording, header: Path) -> None:
    import pybv

    raw, events, condition = exported_raw(recording), [], ""
    for annotation in raw.annotations:
        onset = round(annotation["onset"] * raw.info["sfreq"])
        label, extras = str(annotation["description"]), annotation["extras"]
        if extras.get("condition", condition) != condition:
            condition = extras["condition"]
            events.append(_event(f"{CONDITION}{condition}", onset, 1))
        if extras.get("fault", MARKED_BAD) != MARKED_BAD:
            label = f"{label} ({extras['fault']})"
        length = min(max(1, round(annotation["duration"] * raw.info["sfreq"])), raw.n_times - onset)
        events.append(_event(label, onset, length))
    pybv.write_brainvision(
        data=raw.get_data(),
        sfreq=raw.info["sfreq"],
        ch_names=raw.ch_names,
        fname_base=header.stem,
        folder_out=header.parent,
        events=events or None,
        unit=["n/a" if kind == "misc" else "µV" for kind in recording.acquisition.kinds],
        meas_date=raw.info["meas_date"],
    )
    add_remarks(header, recording)


def add_remarks(header: Path, recording: Recording) -> None:
    with header.open("a", encoding="utf-8") as file:
        file.write(f"{recording.remarks}\n")  # the last section is the comment


def _event(label: str, onset: int, length: int) -> dict[str, Any]:
    event = {"onset": int(onset), "duration": int(length)}
    if coded := re.fullmatch(r"(Stimulus)/S *(\d+)|(Response)/R *(\d+)", label):
        return event | {"type": coded[1] or coded[3], "description": int(coded[2] or coded[4])}
    return event | {"type": "Comment", "description": label.removeprefix("Comment/").replace(",", r"\1")}
