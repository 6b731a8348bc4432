"""Chooses the reader for a file, and turns its failures into plain sentences."""

import filecmp
import re
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from eegprint.core.errors import InputError
from eegprint.stream.files.recording import Reading, Recording

if TYPE_CHECKING:
    import mne

FORMATS = {
    **{
        ".bdf": "BDF",
        ".edf": "EDF",
        ".vhdr": "BrainVision",
        ".fif": "FIF",
        ".fif.gz": "FIF",
        ".set": "EEGLAB",
    },
    **{".raw": "EGI", ".mff": "EGI", ".xdf": "XDF", ".mat": "MATLAB", ".gdf": "GDF", ".cnt": "CNT"},
    **dict.fromkeys((".csv", ".tsv", ".txt"), "text"),
}
_MAIN_FILES = {".eeg": ".vhdr", ".vmrk": ".vhdr", ".dat": ".vhdr", ".fdt": ".set"}
_NOT_RECORDINGS = re.compile(
    r".*(events|channels|electrodes|scans|sessions|participants|readme|notes|licen[cs]e|changes).*\.(csv|tsv|txt)"
    r"|.*stimuli.*\.mat|.*[-_](ave|cov|ica|eve|annot|fwd|inv|trans|proj)\.fif(\.gz)?|\..*",
    re.IGNORECASE,
)
_PASSED_ON = {
    r"Omitted (\d+) annotation": "{} markers lie past the end of the samples and are left out.",
    r"not unique.*\{(.*)\}": "Several channels share a name, so they are numbered: {}.",
    r"Invalid tag with only": "The file is cut short. The samples before the cut are read.",
}


def is_recording(path: Path) -> bool:
    """Whether a search of a folder should open this file. Parts and sidecars of a recording are not."""
    first_part = path.with_name(re.sub(r"-\d+\.fif$", ".fif", path.name))
    if first_part != path and first_part.exists():
        return False  # MNE splits a large FIF file, and reads the parts through the first
    if path.suffix.lower() in (".eeg", ".fdt"):  # samples that lost their header must not go unreported
        main = _MAIN_FILES[path.suffix.lower()]
        return not any(path.with_suffix(ending).exists() for ending in (main, main.upper()))
    return _format(path) is not None and not _NOT_RECORDINGS.fullmatch(path.name)


def open_recording(path: Path | str, reading: Reading = Reading()) -> Recording:  # noqa: B008  (it is frozen)
    """Opens a file, or a BIDS folder with one run. The samples of a continuous one stay on disk."""
    runs = _runs(Path(path))
    if len(runs) > 1:
        raise InputError(f"{Path(path).name} holds {len(runs)} runs. Name one, such as {runs[0]}.")
    recording = _open(runs[0], reading)
    return recording.only(reading.condition) if reading.condition else recording


def open_raw(raw: "mne.io.BaseRaw", reading: Reading = Reading()) -> Recording:  # noqa: B008
    """Opens a `Raw` as its file would be opened. It is neither copied nor changed."""
    from eegprint.stream.files import raws, signals

    path = Path("The recording")
    if reading.stream:
        raise InputError("--stream chooses among the streams of an XDF file, which a Raw is not.")
    recording = signals.assemble(path, raws.from_raw(raw, "MNE"), reading)
    return recording.only(reading.condition) if reading.condition else recording


def open_recordings(paths: Iterable[Path | str], reading: Reading = Reading()) -> list[Recording]:  # noqa: B008
    """One participant's runs. A run that is named twice, or copied, is opened once."""
    runs: list[Path] = []
    repeats = []
    named = list(dict.fromkeys(map(Path, paths)))
    for run in (run for path in named for run in _runs(path)):
        if not any(_is_same(run, earlier) for earlier in runs):
            runs.append(run)
        elif not any(map(run.samefile, runs)):
            repeats.append(f"{run.name} is a copy of an earlier file, so it is left out.")
    reading.check_fits(len(runs))
    recordings = [_open(run, reading) for run in runs]
    if wanted := reading.condition:
        having = [one for one in recordings if wanted.strip().casefold() in map(str.casefold, one.conditions)]
        recordings = [recording.only(wanted) for recording in having or recordings]
    for recording in recordings[:1]:
        recording.warnings.extend(repeats)
    return recordings


def _format(path: Path) -> str | None:
    return next((name for ending, name in FORMATS.items() if path.name.lower().endswith(ending)), None)


def _runs(path: Path) -> list[Path]:
    """The main file of each recording that a path stands for."""
    from eegprint.stream.files import bids, neuromat

    if not path.exists():
        raise InputError(f"There is no file {path}.")
    if path.is_dir() and _format(path) != "EGI":
        return bids.runs_in(path)
    if ending := _MAIN_FILES.get(path.suffix.lower()):
        if path.with_suffix(ending).is_file():
            return [path.with_suffix(ending)]
        if path.suffix.lower() != ".dat":
            raise InputError(
                f"{path.name} is one part of a recording, and its {ending} file is not beside it."
            )
    if path.suffix != path.suffix.lower() in _MAIN_FILES.values():  # MNE insists on lower case for these
        path = path.with_suffix(path.suffix.lower())
        if not path.exists():
            raise InputError(f"Rename the file to {path.name}, with its ending in lower case.")
    pair = neuromat.pair_of(path)
    return [pair[1] if pair else path]


def _is_same(one: Path, other: Path) -> bool:
    # The headers of two BrainVision or EEGLAB runs can be equal while their samples differ.
    whole = one.is_file() and one.suffix.lower() not in _MAIN_FILES.values()
    return one.samefile(other) or (whole and filecmp.cmp(one, other, shallow=False))


def _open(path: Path, reading: Reading) -> Recording:
    import mne

    format_ = _format(path)
    if format_ is None:
        advice = (
            "Save it as CSV."
            if path.suffix.lower() in (".xlsx", ".xls", ".ods")
            else f"The endings read are {', '.join(FORMATS)}."
        )
        raise InputError(f"{path.name} is not a kind of recording that eegprint reads. {advice}")
    if path.is_file() and not path.stat().st_size:
        raise InputError(f"{path.name} is empty.")
    if reading.stream and format_ != "XDF":
        raise InputError(f"--stream chooses among the streams of an XDF file, which {path.name} is not.")
    with warnings.catch_warnings(record=True) as caught, mne.utils.catch_logging("warning"):
        warnings.simplefilter("always")
        try:
            recording = _read(path, format_, reading)
        except (InputError, MemoryError, PermissionError):
            raise
        except FileNotFoundError as error:
            raise InputError(f"A file that belongs to {path.name} is missing. {error}") from None
        except ImportError as error:
            raise InputError(f"Reading {path.name} needs another package. {error}") from None
        except Exception as error:  # on damaged files, other people's parsers raise anything
            detail = str(error).strip().partition("\n")[0].rstrip(".")[:150]
            raise InputError(
                f"{path.name} cannot be read as {format_}: it is damaged, cut short or of another kind"
                + (f" ({detail})." if detail else ".")
            ) from error
    for pattern, sentence in _PASSED_ON.items():
        found = next(filter(None, (re.search(pattern, str(one.message)) for one in caught)), None)
        if found and not (format_ in ("EDF", "BDF") and "Omitted" in pattern):
            recording.warnings.append(sentence.format(*found.groups()))
    return recording


def _read(path: Path, format_: str, reading: Reading) -> Recording:
    from eegprint.stream.files import bids, edf, epochs, neuromat, own, raws, signals, text, xdf
    from eegprint.stream.xdf import is_recording as is_own

    if format_ == "MATLAB":
        return neuromat.read_neuromat(path, reading)
    if format_ == "FIF" and epochs.is_fif_epochs(path):
        return epochs.read_fif_epochs(path, reading)
    if format_ == "EEGLAB" and epochs.is_eeglab_epochs(path):
        return epochs.read_eeglab_epochs(path, reading)
    # Options that overrule how our own recording chose its streams make it an XDF file like any other.
    if format_ == "XDF" and is_own(path) and not (reading.events_table or reading.markers or reading.stream):
        return own.read_own(path, reading)
    readers: dict[str, Callable[[Path], signals.Signal]] = {
        **dict.fromkeys(("BDF", "EDF"), edf.read_edf),
        "BrainVision": raws.read_brainvision,
        "FIF": raws.read_fif,
        "EEGLAB": raws.read_eeglab,
        "EGI": raws.read_egi,
        "XDF": lambda path: xdf.read_xdf(path, reading),
        "text": lambda path: text.read_text(path, reading),
    }
    signal = readers.get(format_, raws.read_other)(path)
    bids.add_sidecars(path, signal, reading)
    return signals.assemble(path, signal, reading)
