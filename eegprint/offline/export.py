"""Writes recordings as BIDS, FIF or BrainVision: the samples as they were recorded, and the events."""

import re
import tempfile
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mne

from eegprint.core.errors import InputError
from eegprint.core.records import MARKED_BAD
from eegprint.stream.epoching.epoch_file import fif_name
from eegprint.stream.files import Recording
from eegprint.stream.files.events import CONDITION
from eegprint.stream.files.recording import SIMULATED, stem
from eegprint.stream.files.signals import listing
from eegprint.stream.units import channel_kind

ENDINGS = {"fif": ".fif", "brainvision": ".vhdr"}
_EXTRA_COLUMNS = {
    "condition": "The condition that the stimulus belongs to.",
    "run": "The unbroken sequence that the stimulus belongs to.",
    "fault": "Why the event must not be epoched.",
}


@dataclass(frozen=True)
class BidsNames:
    participant: str | None = None
    session: str | None = None
    task: str = "rhythm"
    run: int | None = None


def export(
    recordings: list[Recording], out: Path, format: str | None = None, names: BidsNames | None = None
) -> tuple[list[Path], list[str]]:
    """The main file written for each recording, and notes for the user. Nothing is overwritten."""
    implied = next((name for name, ending in ENDINGS.items() if out.suffix.lower() == ending), None)
    if implied and format not in (None, implied):
        raise InputError(f"{out.name} is not a name for {format}. Change --out, or leave --format out.")
    if not implied and out.suffix.lower() in (".edf", ".bdf", ".set", ".xdf", ".csv", ".gz", ".eeg", ".vmrk"):
        raise InputError(f"{out.suffix} files cannot be written. Give a BIDS folder, a .fif or a .vhdr file.")
    for recording in recordings:
        if recording.epoched:
            raise InputError(
                f"{recording.path.name} holds epochs, and only continuous recordings are exported. "
                "`analyze --epochs-out` writes epochs as FIF."
            )
    format = format or implied or "bids"
    notes = list(dict.fromkeys(warning for recording in recordings for warning in recording.warnings))
    with mne.use_log_level("error"), warnings.catch_warnings(action="ignore"):
        if format == "bids":
            return _write_bids(recordings, out, names or BidsNames()), notes
        if implied and len(recordings) > 1:
            raise InputError(f"Several runs need a file each. Give a folder as --out, and --format {format}.")
        ending = "_raw.fif" if format == "fif" else ".vhdr"
        own = [out / f"{stem(recording.path)}{ending}" for recording in recordings]
        targets = [out.with_suffix(out.suffix.lower())] if implied else own
        if len(set(targets)) < len(targets):
            raise InputError("Two of the runs have the same name. Export them one at a time.")
        parts = (".vhdr", ".vmrk", ".eeg") if format == "brainvision" else (".fif",)
        _refuse_existing([target.with_suffix(part) for target in targets for part in parts])
        for recording, target in zip(recordings, targets, strict=True):
            _write_file(recording, target)
            notes += _lost_in_brainvision(recording) if format == "brainvision" else []
    return targets, notes


def _refuse_existing(paths: list[Path], advice: str = "Choose another --out") -> None:
    for path in paths:
        if path.exists() or path.is_symlink():
            raise InputError(f"{path} already exists, and is never overwritten. {advice}.")


def _raw(recording: Recording) -> mne.io.RawArray:
    """Tabs and line breaks would end a field in these formats, so they become spaces."""
    raw = recording.to_raw()
    raw.rename_channels(_one_line)
    old = raw.annotations
    extras = [{name: _one_line(value) for name, value in own.items()} for own in old.extras]
    labels = [_one_line(label) for label in old.description]
    return raw.set_annotations(mne.Annotations(old.onset, old.duration, labels, old.orig_time, extras=extras))


def _one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def _write_file(recording: Recording, target: Path) -> None:
    """In a scratch folder first, so that a failure leaves no half-written file."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        if target.suffix == ".fif":
            _raw(recording).rename_channels(fif_name).save(Path(scratch) / target.name, fmt="double")
        else:
            _write_brainvision(recording, Path(scratch) / target.name)
        parts = list(Path(scratch).iterdir())
        _refuse_existing([target.parent / part.name for part in parts])
        for part in parts:
            part.rename(target.parent / part.name)


def _write_brainvision(recording: Recording, header: Path) -> None:
    """Through pybv itself, because MNE's export rounds onsets down and can move an event by a sample."""
    from pybv import write_brainvision

    raw, events, condition = _raw(recording), [], ""
    for annotation in raw.annotations:
        onset = round(annotation["onset"] * raw.info["sfreq"])
        label, extras = str(annotation["description"]), annotation["extras"]
        if len(recording.conditions) > 1 and extras.get("condition", condition) != condition:
            condition = extras["condition"]
            events.append(_brainvision_event(f"{CONDITION}{condition}", onset, 1))
        if extras.get("fault", MARKED_BAD) != MARKED_BAD:
            label = f"{label} ({extras['fault']})"
        length = min(max(1, round(annotation["duration"] * raw.info["sfreq"])), raw.n_times - onset)
        events.append(_brainvision_event(label, onset, length))
    write_brainvision(
        data=raw.get_data(),
        sfreq=raw.info["sfreq"],
        ch_names=raw.ch_names,
        fname_base=header.stem,
        folder_out=header.parent,
        events=events or None,
        unit=["n/a" if kind == "misc" else "µV" for kind in recording.acquisition.kinds],
        meas_date=raw.info["meas_date"],
    )
    _label_if_simulated(recording, header)


def _brainvision_event(label: str, onset: int, length: int) -> dict[str, Any]:
    event = {"onset": int(onset), "duration": int(length)}
    if coded := re.fullmatch(r"(Stimulus)/S *(\d+)|(Response)/R *(\d+)", label):
        return event | {"type": coded[1] or coded[3], "description": int(coded[2] or coded[4])}
    return event | {"type": "Comment", "description": label.removeprefix("Comment/").replace(",", r"\1")}


def _label_if_simulated(recording: Recording, header: Path) -> None:
    if recording.acquisition.simulated:
        with header.open("a", encoding="utf-8") as file:
            file.write(f"{SIMULATED}\n")  # the last section is the comment


def _lost_in_brainvision(recording: Recording) -> list[str]:
    acquisition = recording.acquisition
    kinds = zip(acquisition.names, acquisition.kinds, strict=True)
    lost = [
        *acquisition.bads,
        *(name for name, kind in kinds if kind == "eog" and channel_kind(name) == "eeg"),
    ]
    if not lost:
        return []
    return [
        f"BrainVision stores no bad channels or channel types. Leave these out with --bads: {listing(lost)}."
    ]


def _write_bids(recordings: list[Recording], root: Path, names: BidsNames) -> list[Path]:
    from mne_bids import BIDSPath

    if root.is_dir() and not (root / "dataset_description.json").is_file():
        _refuse_existing(list(root.glob("participants.*")) + list(root.glob("README*")))
    named = re.match(r"sub-([a-zA-Z0-9]+)", recordings[0].path.name)
    known = recordings[0].participant or (named[1] if named else "01")
    participant = _label("participant", "sub-", names.participant or known)
    session = names.session and _label("session", "ses-", names.session)
    base = BIDSPath(participant, session, _label("task", "task-", names.task), root=root, datatype="eeg")
    numbered = names.run is not None or len(recordings) > 1
    paths = [
        base.copy().update(run=f"{run:02d}" if numbered else None, suffix="eeg", extension=".vhdr")
        for run, _ in enumerate(recordings, names.run or 1)
    ]
    for path in paths:
        name = path.basename.removesuffix("eeg.vhdr")
        _refuse_existing(sorted(path.directory.glob(f"{name}[ec]*")), "Give another --participant or --run")
    for recording, path in zip(recordings, paths, strict=True):
        _write_bids_run(recording, path)
    return [path.fpath for path in paths]


def _label(option: str, prefix: str, text: str) -> str:
    label = text.strip().removeprefix(prefix)
    if not re.fullmatch(r"[a-zA-Z0-9]{1,64}", label):
        raise InputError(
            f"BIDS labels are up to 64 letters and digits, so {text!r} cannot be the --{option}."
        )
    return label


def _codes(labels: list[str]) -> dict[str, int]:
    """The `value` of each label in events.tsv. A trigger code stays itself."""
    codes = {label: int(label) for label in labels if re.fullmatch(r"0|[1-9][0-9]{0,8}", label)}
    others = [label for label in labels if label not in codes]
    return codes | {label: code for code, label in enumerate(others, max(codes.values(), default=0) + 1)}


def _write_bids_run(recording: Recording, path: Any) -> None:
    from mne_bids import write_raw_bids

    raw = _raw(recording)
    montage = raw.get_montage()
    if montage and any(montage.get_positions()[point] is None for point in ("nasion", "lpa", "rpa")):
        raw.set_montage(None)  # BIDS takes no positions without landmarks
    columns = {name for extras in raw.annotations.extras for name in extras}
    try:
        write_raw_bids(
            raw,
            path,
            event_id=_codes(sorted(set(map(str, raw.annotations.description)))) or None,
            extra_columns_descriptions={name: _EXTRA_COLUMNS[name] for name in sorted(columns)} or None,
            format="BrainVision",
            allow_preload=True,
        )
    except (ValueError, RuntimeError) as error:
        raise InputError(f"{recording.path.name} does not fit this BIDS dataset. {error}") from error
    _label_if_simulated(recording, path.fpath)
