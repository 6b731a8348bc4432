"""NeuroMat's MATLAB files: a pair of stimuli and responses, or a struct with two conditions."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from eegprint.core.errors import InputError
from eegprint.core.records import PUBLISHED_INTERVAL, Record, Trial
from eegprint.stream.epoching import trials
from eegprint.stream.files.epochs import as_read, of_trials
from eegprint.stream.files.recording import Reading, Recording

SFREQ, BASELINE_SAMPLES, HIGHPASS, LOWPASS = 250.0, 12, 1.0, 30.0
"""As the published experiment prepared its epochs."""
CONDITIONS = {"ter": "ternary", "qua": "quaternary", "ind": "independent"}
_HALF = re.compile(r"(.*)(stimuli|responses?)(.*\.mat)", re.IGNORECASE)


def pair_of(path: Path) -> tuple[Path, Path] | None:
    """The stimuli and the responses that this file is one half of."""
    if not (half := _HALF.fullmatch(path.name)):
        return None
    halves = {}
    for other in sorted(path.parent.iterdir()):
        found = _HALF.fullmatch(other.name)
        if found and found[1] == half[1] and found[3].casefold() == half[3].casefold():
            halves[found[2].casefold().rstrip("s")] = other
    return (halves["stimuli"], halves["response"]) if len(halves) == 2 else None


def read_neuromat(path: Path, reading: Reading, fields: dict[str, Any]) -> Recording:
    sfreq = reading.sfreq or SFREQ
    if pair := pair_of(path):
        symbols, epochs = (_only_array(half) for half in pair)
        records = list(_records(path, symbols, ["EEG"], [epochs], sfreq, ""))
    else:
        records = _struct_records(path, fields, sfreq)
    assumed = (
        f"NeuroMat files state no rate or unit. As published, they are taken as microvolts at {sfreq:g} Hz, "
        f"with {BASELINE_SAMPLES} samples before the stimulus, filtered from {HIGHPASS:g} to {LOWPASS:g} Hz."
    )
    recording = of_trials(path, "NeuroMat", as_read(path, records, reading, 1e-6, (HIGHPASS, LOWPASS)))
    return replace(recording, warnings=[assumed])


def variables(path: Path) -> dict[str, Any]:
    from pymatreader import read_mat

    return {name: value for name, value in read_mat(path).items() if not name.startswith("__")}


def _only_array(path: Path) -> np.ndarray:
    arrays = [value for value in variables(path).values() if isinstance(value, np.ndarray)]
    if len(arrays) != 1:
        raise InputError(f"{path.name} should hold one matrix, and it holds {len(arrays)}.")
    return arrays[0]


def _struct_records(path: Path, fields: dict[str, Any], sfreq: float) -> list[Record]:
    fields = fields["data"] if isinstance(fields.get("data"), dict) else fields
    present = [key for key in CONDITIONS if f"X_{key}" in fields and f"Y_{key}" in fields]
    if not present and (half := _HALF.fullmatch(path.name)):
        other = "response" if half[2].casefold() == "stimuli" else "stimuli"
        raise InputError(f"{path.name} is one half of a pair. Put {half[1]}{other}{half[3]} beside it.")
    if not present:
        raise InputError(
            f"{path.name} is neither FieldTrip's (a struct with trial, time and label) nor NeuroMat's (a "
            "struct with X_ter and Y_ter, or a pair NAME_stimuli.mat and NAME_response.mat)."
        )
    acquisitions: list[Record] = []
    found: list[Trial] = []
    for key in present:
        cells = list(_cells(fields[f"Y_{key}"]))
        names = [cell.strip() for cell in cells if isinstance(cell, str)]
        matrices = [cell for cell in cells if not isinstance(cell, str)]
        acquisition, *rest = _records(path, fields[f"X_{key}"], names, matrices, sfreq, CONDITIONS[key])
        acquisitions.append(acquisition)
        if acquisition != acquisitions[0]:
            raise InputError(f"The conditions in {path.name} have different electrodes.")
        # Each condition starts at time 0, and the next must follow it.
        start = found[-1].time + PUBLISHED_INTERVAL if found else 0.0
        found += [replace(trial, time=start + trial.time) for trial in rest if isinstance(trial, Trial)]
    return [acquisitions[0], *found]


def _cells(cell_array: Any) -> Iterator[Any]:
    if isinstance(cell_array, np.ndarray) and cell_array.dtype.kind in "OU":
        cell_array = cell_array.ravel().tolist()
    if isinstance(cell_array, list):
        for cell in cell_array:
            yield from _cells(cell)
    else:
        yield cell_array


def _records(
    path: Path,
    symbols: np.ndarray,
    names: list[str],
    matrices: list[np.ndarray],
    sfreq: float,
    condition: str,
) -> Iterator[Record]:
    symbols = np.ravel(symbols)
    if (symbols % 1 != 0).any():
        raise InputError(f"The stimuli of {path.name} are not whole numbers.")
    shapes = {np.shape(matrix) for matrix in matrices}
    if len(shapes) != 1 or len(shape := shapes.pop()) != 2 or len(symbols) not in shape:
        sizes = " x ".join(map(str, np.shape(matrices[0]))) if matrices else "none"
        raise InputError(
            f"{path.name} has {len(symbols)} stimuli, so each electrode needs a matrix with as many columns. "
            f"The first is {sizes}."
        )
    epochs = np.array(matrices, dtype=float) * 1e-6
    return trials.from_arrays(
        epochs.transpose(2, 0, 1) if shape[1] == len(symbols) else epochs.transpose(1, 0, 2),
        symbols.astype(int),
        sfreq,
        names=names,
        tmin=-BASELINE_SAMPLES / sfreq,
        condition=condition,
    )
