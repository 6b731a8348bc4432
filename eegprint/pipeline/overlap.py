"""Contrasts whose window holds later stimuli, from the continuous EEG that the epochs were cut from."""

from dataclasses import replace

import numpy as np

from eegprint.analysis.evidence.features import indicators
from eegprint.analysis.waves import shared
from eegprint.analysis.waves.contrasts import comparison
from eegprint.analysis.waves.describe import described
from eegprint.analysis.waves.linear import coefficient_weights
from eegprint.analysis.waves.overlap import ContinuousEeg, Overlap
from eegprint.core.contrast_names import is_column
from eegprint.core.records import Epoch
from eegprint.core.waves import ContrastResult
from eegprint.pipeline.epoch_store import EpochStore
from eegprint.pipeline.pooled import pooled_rows
from eegprint.stream.epoching.epocher import Epocher

SAMPLES_A_CYCLE = 4
"""Of the low-pass frequency. More would add time and no information."""
INSEPARABLE = (
    "The wave ends with the beat, since this sequence cannot tell later responses from the next stimuli's. "
    "That takes a random order or widely varied intervals, and a few minutes of EEG."
)


def without_overlap(
    results: dict[str, ContrastResult], store: EpochStore, epocher: Epocher, n_stimuli: int
) -> dict[str, ContrastResult]:
    """The beats' results, each replaced by that of the whole window if the design can separate it."""
    settings, stimuli = store.settings, store.stimuli[:n_stimuli]
    onsets = np.array([stimulus.time for stimulus in stimuli])
    # Live, the newest epochs still wait for the samples that their filter needs.
    settled = onsets[-1] - 2 / settings.highpass - epocher.times[-1] - 1
    epochs = [
        (place, one) for place, one in store.epochs[:n_stimuli] if one.stimulus.time < settled and one.ready
    ]
    histories, weights = [stimulus.history for stimulus in stimuli], {}
    for name in (name for name, result in results.items() if result.p_value is not None):
        compared = comparison(
            name, histories, store.tree_at(n_stimuli), [stimulus.values for stimulus in stimuli]
        )
        members = compared.members[:, None]
        weights[name] = coefficient_weights(compared.column, indicators(compared.groups), members)[:, 0]
    separated = {}
    if epochs and weights:
        symbols = np.unique([stimulus.symbol for stimulus in stimuli], return_inverse=True)[1]
        signal = _stitched(epochs, onsets, epocher)
        overlap = Overlap(signal, onsets, symbols, epocher.times, settings.lowpass)
        separated = overlap.separate({name: own for name, own in weights.items() if not is_column(name)})
        for name in filter(is_column, weights):
            separated |= overlap.slope(name, weights[name])

    updated = results | {name: replace(results[name], note=INSEPARABLE) for name in weights}
    for name, one in separated.items():
        flips = shared.sign_flips(len(one.parts))
        p_value = shared.p_value(one.parts, epocher.times, flips, one.estimate.p_values.min(), settings.seed)
        wave = described(one.estimate, epocher.cleaner.pooled, epocher.times)
        updated[name] = replace(results[name], p_value=p_value, wave=wave, overlap_removed=True)
    return updated


def _stitched(epochs: list[tuple[int, Epoch]], onsets: np.ndarray, epocher: Epocher) -> ContinuousEeg:
    """Each epoch, with its baseline put back, up to where the next stimulus's epoch starts."""
    rows, settings, times = pooled_rows(epocher), epocher.settings, epocher.times
    step = max(1, int(epocher.sfreq / (SAMPLES_A_CYCLE * settings.lowpass)))
    moments, values, valid = [], [], []
    for place, epoch in epochs:
        assert epoch.baseline is not None
        own = slice(0, np.searchsorted(times - times[0], onsets[place + 1] - onsets[place] - 1e-4), step)
        data = epoch.data[rows]
        # A beat of a fast rhythm is too short to show a blink, so the whole window is judged.
        usable = epoch.valid[rows] & (np.ptp(data, axis=1) <= settings.reject_uv * 1e-6)
        moments.append(onsets[place] + times[own])
        values.append(data[:, own].T + epoch.baseline[rows])
        valid.append(np.tile(usable, (len(moments[-1]), 1)))
    return ContinuousEeg(np.concatenate(moments), np.concatenate(values).astype(float), np.concatenate(valid))
