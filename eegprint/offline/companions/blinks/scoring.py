"""Detections against the eye closures that a recording's annotations mark."""

from collections.abc import Iterable

import mne
import numpy as np

from eegprint.analysis.glitches import deglitched
from eegprint.core.errors import InputError
from eegprint.offline.preprocess.continuous import timed_markers
from eegprint.stream.files import Recording

TOLERANCE = 0.1


def closures(recording: Recording) -> np.ndarray:
    """The start and end of every event. One without a duration marks a peak."""
    spans = [
        (time, time + recording.durations.get((marker.time, marker.label), 0))
        for time, marker in timed_markers(recording)
    ]
    if not spans:
        raise InputError(
            f"{recording.path.name} has no events to compare with. Give them with --events-table."
        )
    return np.array(spans)


def score(times: Iterable[float], spans: np.ndarray) -> dict[str, float | None]:
    """A closure is found by one peak within `TOLERANCE` of it. A second peak counts as false."""
    peaks = np.sort(list(times))
    free = np.ones(len(peaks), bool)
    for start, end in spans[spans[:, 1].argsort()]:
        inside = free & (peaks >= start - TOLERANCE) & (peaks <= end + TOLERANCE)
        free[np.flatnonzero(inside)[:1]] = False
    hits = int((~free).sum())
    return {
        "found": len(peaks),
        "recall": hits / len(spans),
        "precision": hits / len(peaks) if len(peaks) else None,
        "f1": 2 * hits / (len(peaks) + len(spans)),
    }


def mne_times(samples: np.ndarray, sfreq: float) -> np.ndarray:
    """What MNE's `find_eog_events` finds on this signal, with its defaults."""
    if not (signal := deglitched(samples)).any():
        return np.empty(0)
    raw = mne.io.RawArray(signal[None], mne.create_info(["EOG"], sfreq, "eog"), verbose="error")
    return mne.preprocessing.find_eog_events(raw, verbose="error")[:, 0] / sfreq
