"""From a recording to its blinks."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from eegprint.analysis.blinks.blinker import PUBLISHED_SDS, Detection
from eegprint.analysis.blinks.channels import eog_channels, frontal_channels
from eegprint.analysis.blinks.shape import measure
from eegprint.analysis.quantiles import robust_sd
from eegprint.core.api import public
from eegprint.core.channels import pick_channels
from eegprint.core.errors import InputError, explain
from eegprint.core.records import Acquisition
from eegprint.offline.companions.blinks import scoring
from eegprint.offline.companions.blinks.result import BlinkResult
from eegprint.offline.companions.blinks.table import read_blinks
from eegprint.offline.preprocess.blinks.ica import decompose
from eegprint.offline.preprocess.blinks.search import Candidate, Criteria, search
from eegprint.offline.preprocess.continuous import as_recording, electrodes, load, reading_notes
from eegprint.stream.files import Reading

RATE, COARSE_RATE = 200.0, 60.0
HEADBAND = 4
"""With so few electrodes the reference may lie on the forehead, and blinks show best away from it."""


@public
def blinks(
    source: "Any",
    sfreq: float | None = None,
    *,
    names: str | Sequence[str] = (),
    channels: str | Sequence[str] = (),
    ica: bool = False,
    iclabel: bool = False,
    table: Path | str | None = None,
    compare: bool = False,
    seed: int = 0,
    reading: Reading | None = None,
    **criteria: Any,
) -> BlinkResult:
    """Finds and measures the blinks of a recording.

    Parameters
    ----------
    source : path, mne.io.Raw or ndarray
        A continuous recording. An array is channels by samples.
    sfreq : float, optional
        The rate of an array, or of a table without times, in Hz.
    names : sequence of str
        The names of an array's channels.
    channels : str or sequence of str
        The channels to try. By default they are the EOG and the frontal ones.
    ica : bool
        Try independent components instead of channels.
    iclabel : bool
        Try only the components that ICLabel gives to the eyes.
    table : path, optional
        A corrected blinks.csv. Its blinks replace the detection, and are measured afresh.
    compare : bool
        Score the blinks against the recording's events, beside MNE's detector.
    seed : int
        The seed of the ICA.
    reading : eegprint.stream.files.Reading
        How to read a recording. It is simpler to give the result of `open_recording` as `source`.
    **criteria
        `method` ("adaptive" or "paper"), `threshold` in robust SDs, `correlation` (the least straightness of
        a flank), and `highpass` and `lowpass` in Hz.

    Returns
    -------
    BlinkResult
        The times and shapes, with `to_dict()` and `save(folder)`.
    """
    try:
        rules = Criteria(**{name: value for name, value in criteria.items() if value is not None})
    except ValidationError as error:
        raise InputError(explain(error)) from None
    recording = as_recording(source, reading, sfreq, names)
    spans = scoring.closures(recording) if compare else None
    notes = reading_notes(recording)
    picks = pick_channels(channels, recording.acquisition.names) or _usual_channels(
        recording.acquisition, ica or iclabel, notes
    )
    traces = load(recording, picks, RATE)
    rate = traces.acquisition.sfreq
    if traces.seconds < 1:
        raise InputError(f"{recording.path.name} lasts under a second, which is too short to show a blink.")
    if rate < COARSE_RATE and table is None:
        notes.append(f"At {rate:g} Hz a quick blink has too few samples to show its shape, and is missed.")

    components = decompose(traces, seed, iclabel) if ica or iclabel else None
    rows = dict(zip(traces.acquisition.names, traces.data, strict=True))
    candidates: Iterable[Candidate] = (
        Candidate(name, rules.filtered(row, rate)) for name, row in rows.items()
    )
    if components:
        candidates = components.candidates(traces, rules)
    if table is None:
        found = search(candidates, rate, rules)
    else:
        found = _remeasure(candidates, rate, rules, *read_blinks(Path(table), traces.seconds))
    chosen, detection = found or (Candidate("", np.zeros(traces.data.shape[1])), Detection())
    if found is None:
        notes.append("None of the independent components looks like the eyes.")
    elif not chosen.signal.any():
        notes.append(f"{chosen.name} is flat or empty, so it could show no blink.")

    scores = None
    if spans is not None:
        theirs = scoring.mne_times(rows.get(chosen.name, chosen.signal), rate)
        ours = [blink.time for blink in detection.blinks]
        scores = {"eegprint": scoring.score(ours, spans), "mne_find_eog_events": scoring.score(theirs, spans)}
    return BlinkResult(
        detection,
        chosen,
        rate,
        rules,
        corrected=table is not None,
        weights=components.weights(chosen.name) if components and detection.blinks else None,
        scores=scores,
        simulated=recording.acquisition.simulated,
        warnings=(*notes, *filter(None, [detection.doubt])),
    )


def _usual_channels(acquisition: Acquisition, every: bool, notes: list[str]) -> list[int]:
    usable, eyes = (
        electrodes(acquisition, "eeg", "eog"),
        [*eog_channels(acquisition), *frontal_channels(acquisition)],
    )
    if not usable:
        raise InputError("The recording has no EEG or EOG channel. Name one with --channels.")
    if not eyes and not every and len(usable) > 1:
        notes.append("No name marks a channel as EOG or frontal, so all were tried. Check the one chosen.")
    return usable if every or not eyes or len(acquisition.picks("eeg")) == HEADBAND else eyes


def _remeasure(
    candidates: Iterable[Candidate], sfreq: float, rules: Criteria, times: np.ndarray, names: set[str]
) -> tuple[Candidate, Detection] | None:
    """On the signal that the table names or, failing that, the one on which these times stand out most."""

    def merit(one: Candidate) -> tuple[bool, float]:
        heights = one.signal[_places(times, sfreq, len(one.signal))]
        return one.name.casefold() in names, float(np.median(heights) if len(times) else 0) / (
            robust_sd(one.signal) or 1
        )

    chosen = max((side for one in candidates for side in one.both_ways()), key=merit, default=None)
    if chosen is None:
        return None
    signal = chosen.signal
    peaks = np.unique([_summit(signal, place) for place in _places(times, sfreq, len(signal))]).astype(int)
    sds = (rules.threshold if rules.method == "paper" else None) or PUBLISHED_SDS
    merged = len(times) - len(peaks)
    doubt = f"{merged} of the table's rows repeat another's peak, and are counted once." if merged else None
    return chosen, Detection(tuple(measure(signal, sfreq, peaks, sds * robust_sd(signal))), doubt=doubt)


def _places(times: np.ndarray, sfreq: float, length: int) -> np.ndarray:
    return np.round(times * sfreq).astype(int).clip(1, length - 2)


def _summit(signal: np.ndarray, place: int) -> int:
    """The top of the slope that this sample lies on."""
    step = 1 if signal[place + 1] > signal[place - 1] else -1
    while 0 < place + step < len(signal) - 1 and signal[place + step] > signal[place]:
        place += step
    return place
