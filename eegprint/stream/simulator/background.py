"""A real recording as a simulated participant's noise."""

from collections.abc import Iterable

import numpy as np

from eegprint.core.errors import InputError
from eegprint.core.records import Acquisition, Chunk, Gap, Record, Trial
from eegprint.stream.simulator.profile import Profile

MOST_VALUES = 50_000_000
SHORTEST_SECONDS = 10


def read_background(records: Iterable[Record], profile: Profile) -> tuple[Profile, np.ndarray]:
    """The profile at the recording's good EEG channels and rate, and their samples or epochs end to end."""
    acquisition, joined, values = None, True, 0
    parts: list[np.ndarray] = []
    for record in records:
        if isinstance(record, Acquisition):
            if acquisition and (record.names, record.sfreq) != (acquisition.names, acquisition.sfreq):
                break
            acquisition, joined = record, False
            picks = [n for n in acquisition.picks("eeg") if acquisition.names[n] not in acquisition.bads]
            shift = np.zeros((len(picks), 1))
        elif isinstance(record, Gap):
            joined = False
        elif isinstance(record, Chunk | Trial) and record.data is not None and record.data.size:
            if parts and not joined:  # A step at the join would be an artefact of our making.
                shift = np.nan_to_num(parts[-1][:, -1:] - record.data[picks, :1])
            parts.append((record.data[picks] + shift).astype(np.float32))
            joined = isinstance(record, Chunk)
            if (values := values + parts[-1].size) > MOST_VALUES:
                break
    if acquisition is None or not values or values < SHORTEST_SECONDS * acquisition.sfreq * len(picks):
        raise InputError(f"Use a recording with at least {SHORTEST_SECONDS} s of good EEG as the noise.")
    names = [acquisition.names[n] for n in picks]
    return profile.changed(channels=names, sfreq=acquisition.sfreq), np.hstack(parts)
