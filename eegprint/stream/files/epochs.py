"""Files that hold epochs only: FIF and EEGLAB."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import mne
import numpy as np

from eegprint.core.errors import InputError
from eegprint.core.records import Acquisition, Condition, Marker, Record, Trial
from eegprint.stream.epoching import epoch_file, trials
from eegprint.stream.events.history import is_pause
from eegprint.stream.events.labels import label_text, symbol_of
from eegprint.stream.files.metadata import with_metadata
from eegprint.stream.files.recording import Reading, Recording
from eegprint.stream.units import channel_kind, volts_per_unit

_EEGLAB_EDGES = re.compile(r"\w+, *(?:(?:([\d.]+)|\[\]), *([\d.]+)?)?")
_EEGLAB_NOTCH = re.compile(r"'revfilt', *(1|true)|^\w+(, *([\d.]+|\[\])){3}, *(1|true)\b")


def of_trials(
    path: Path,
    format: str,
    records: Iterable[Record],
    reading: Reading,
    stored_unit: float,
    warnings: list[str],
    band: tuple[float, float] = (0.0, 0.0),
) -> Recording:
    """`records` are an acquisition and its trials, whose numbers were taken to be in `stored_unit`.

    `band` holds the edges of an earlier filter that the acquisition does not know of.
    """
    if reading.events_table or reading.markers:
        raise InputError(
            f"{path.name} holds epochs with their own labels. Leave out --events-table and --markers."
        )
    acquisition, *rest = records
    assert isinstance(acquisition, Acquisition)
    kinds = map(channel_kind, acquisition.names, acquisition.kinds)
    acquisition = replace(acquisition, kinds=tuple("misc" if kind == "trigger" else kind for kind in kinds))
    acquisition = replace(
        acquisition, highpass=band[0] or acquisition.highpass, lowpass=band[1] or acquisition.lowpass
    )
    conditions = [record for record in rest if isinstance(record, Condition)]
    found = [record for record in rest if isinstance(record, Trial)]
    if reading.units:
        scale = (volts_per_unit(reading.units) or stored_unit) / stored_unit
        found = [_scaled(trial, scale) for trial in found]
    markers = [Marker(one.time, one.label, None, one.condition, one.run, values=one.values) for one in found]
    n_samples = sum(trial.data.shape[-1] for trial in found if trial.data is not None)
    return Recording(
        path,
        format,
        acquisition,
        n_samples,
        markers,
        lambda: iter([acquisition, *conditions, *found]),
        warnings,
    )


def _scaled(trial: Trial, scale: float) -> Trial:
    data, beat = (None if form is None else form * scale for form in (trial.data, trial.beat))
    return replace(trial, data=data, beat=beat)


def is_fif_epochs(path: Path) -> bool:
    try:
        mne.read_epochs(path, preload=False)
    except ValueError:
        return bool(re.search(r"[-_]epo\.fif", path.name))
    return True


def describe_eeglab(path: Path) -> tuple[bool, tuple[float, float]]:
    """Whether the file holds epochs, and the band that the filters in its history have left."""
    fields = _eeglab_fields(path, "trials", "history")
    highpasses, lowpasses = [], []
    for call in re.findall(r"pop_eegfiltnew\((.*)\)", str(fields.get("history", ""))):
        if not _EEGLAB_NOTCH.search(call) and (in_order := _EEGLAB_EDGES.match(call)):
            highpasses += [*re.findall(r"'locutoff', *([\d.]+)", call), in_order[1]]
            lowpasses += [*re.findall(r"'hicutoff', *([\d.]+)", call), in_order[2]]
    low, high = ([float(edge) for edge in edges if edge and float(edge)] for edges in (highpasses, lowpasses))
    return bool(fields.get("trials", 1) > 1), (max(low, default=0.0), min(high, default=0.0))


def _eeglab_fields(path: Path, *names: str) -> dict[str, Any]:
    from pymatreader import read_mat

    fields = read_mat(path, variable_names=["EEG", *names])
    return fields.get("EEG", fields)


def read_fif_epochs(path: Path, reading: Reading) -> Recording:
    epochs = mne.read_epochs(path)
    recording = of_trials(
        path, "FIF epochs", with_metadata(trials.from_epochs(epochs), epochs), reading, 1.0, []
    )
    return replace(recording, settings=epoch_file.stored_settings(epochs), info=epochs.info)


def read_eeglab_epochs(path: Path, reading: Reading, band: tuple[float, float]) -> Recording:
    """MNE gives the samples. It joins the labels of all events in an epoch and forgets removed epochs."""
    epochs = mne.read_epochs_eeglab(path)
    fields = _eeglab_fields(path, "event", "urevent")
    events, originals = _columns(fields["event"]), _columns(fields.get("urevent"))
    length, sfreq = len(epochs.times), epochs.info["sfreq"]
    onsets = np.array(events["latency"], dtype=float) - 1 + epochs.tmin * sfreq
    # Of two events at time 0, the first names the epoch.
    locked = {
        round(onset / length): n
        for n, onset in reversed(list(enumerate(onsets)))
        if abs(onset - round(onset / length) * length) <= 1
    }
    if missing := set(range(len(epochs))) - set(locked):
        raise InputError(
            f"Epoch {min(missing) + 1} of {path.name} has no event at time 0, so its stimulus is unknown."
        )
    own = [locked[n] for n in range(len(epochs))]
    labels, warnings = [label_text(events["type"][n]) for n in own], []
    selection: list[int] | None = None
    breaks: list[int] = []
    links = [events["urevent"][n] for n in own] if "urevent" in events and originals else []
    if links and all(np.size(link) == 1 for link in links) and (np.diff(links) > 0).all():
        labels, selection, breaks = _with_removed(labels, [int(link) - 1 for link in links], originals)
    else:
        warnings.append(
            "The file does not list its original events (urevent), so the epochs are taken as consecutive "
            "stimuli. If any were removed, histories are wrong: analyse the continuous recording instead."
        )
    acquisition = trials.acquisition_of(epochs)
    _, *rest = trials.from_arrays(epochs.get_data(), labels, sfreq, selection=selection, breaks=breaks)
    records: Iterable[Record] = [acquisition, *rest]
    kinds = {labels[n] for n in selection or range(len(labels))}

    def is_stimulus(label: object) -> bool:
        return label_text(label) in kinds or symbol_of(label_text(label), reading.labels) is not None

    stimuli = [trial for trial in rest if isinstance(trial, Trial) and is_stimulus(trial.label)]
    if selection:
        times = np.array(originals["latency"], float) / sfreq
        intervals = np.diff(times[list(map(is_stimulus, labels))])
        records = trials.timed(acquisition, stimuli, times[selection], intervals)
    else:
        # Even so, an epoch lists the later stimuli that fall in it. Its beat must end before them.
        inside = np.append(np.sort(onsets[list(map(is_stimulus, events["type"]))]), np.inf)
        intervals = (inside[inside.searchsorted(onsets[own] + 1, "right")] - onsets[own]) / sfreq
        if (intervals <= epochs.tmax).any():
            intervals = np.minimum(intervals, epochs.tmax + 1 / sfreq)
            records = trials.timed(acquisition, stimuli, np.cumsum(intervals) - intervals, intervals)
    return replace(of_trials(path, "EEGLAB epochs", records, reading, 1e-6, warnings, band), info=epochs.info)


def _columns(struct: Any) -> dict[str, list[Any]]:
    """The fields of a MATLAB struct array, which has lost its shape if it has one element."""
    if not isinstance(struct, dict):
        return {}
    return {
        name: values if isinstance(values, list) else np.ravel(values).tolist()
        for name, values in struct.items()
    }


def _with_removed(
    labels: list[str], links: list[int], originals: dict[str, list[Any]]
) -> tuple[list[str], list[int], list[int]]:
    """The label of every original event, the place of each epoch among them, and where runs start."""
    every = [label_text(label) for label in originals["type"]]
    # Events may have been renamed since, and a removed one follows its kind if that is unambiguous.
    renamed: dict[str, set[str]] = {}
    for link, label in zip(links, labels, strict=True):
        renamed.setdefault(every[link], set()).add(label)
    stimuli = np.flatnonzero([label in renamed for label in every])
    unclear = {n for n, label in enumerate(every) if len(renamed.get(label, ())) > 1} - set(links)
    breaks = {n for n, label in enumerate(every) if label in ("boundary", "-99")} | unclear
    intervals = np.diff(np.array(originals["latency"], dtype=float)[stimuli])
    if intervals.size:
        breaks |= set(stimuli[1:][is_pause(intervals, intervals)].tolist())
    named = dict(zip(links, labels, strict=True))
    every = [
        named.get(n) or (min(renamed[label]) if label in renamed and n not in unclear else label)
        for n, label in enumerate(every)
    ]
    return every, links, sorted(breaks)
