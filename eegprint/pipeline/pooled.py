"""The part of the epochs that belongs to the electrodes which the head pools."""

from collections.abc import Sequence

import numpy as np

from eegprint.core.records import Epoch
from eegprint.stream.epoching.epocher import Epocher


def pooled_rows(epocher: Epocher) -> list[int]:
    return [epocher.cleaner.names.index(name) for name in epocher.cleaner.pooled]


def pooled_beats(epochs: Sequence[Epoch], epocher: Epocher) -> tuple[np.ndarray, np.ndarray]:
    """The beats, shaped (epochs, channels, times), and which of them are valid."""
    rows, first = np.array(pooled_rows(epocher)), epochs[0].beat
    # It is filled in place, since a list of the beats would be a second copy of so much.
    beats = np.empty((len(epochs), len(rows), first.shape[1]), first.dtype)
    for beat, epoch in zip(beats, epochs, strict=True):
        beat[:] = epoch.beat[rows]
    return beats, np.array([epoch.valid for epoch in epochs])[:, rows]
