"""Our cleaned epochs as MNE's, with all that is needed to analyse them again."""

import base64
import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import fft

from eegprint.core.errors import InputError
from eegprint.core.records import PUBLISHED_INTERVAL, Acquisition, Epoch, Outcome, Trial
from eegprint.core.settings import Settings

if TYPE_CHECKING:
    import mne

FORMAT = 1
SPARE_COSINES = 8


def to_epochs(
    outcomes: Sequence[Outcome],
    names: Sequence[str],
    times: np.ndarray,
    acquisition: Acquisition,
    settings: Settings,
) -> "mne.EpochsArray":
    import mne
    import pandas as pd

    used = {n: outcome for n, outcome in enumerate(outcomes) if isinstance(outcome, Epoch)}
    if not used:
        raise InputError("No epoch was used, so there are none to write.")
    epochs, names = list(used.values()), [fif_name(name) for name in names]
    continuous = acquisition.epoch_start is None
    info = mne.create_info(list(names), round((len(times) - 1) / (times[-1] - times[0]), 6), "eeg")
    with info._unlock():
        info["highpass"] = settings.highpass if continuous else acquisition.highpass
        info["lowpass"] = min(info["lowpass"], settings.lowpass if continuous else np.inf)
    info["bads"] = np.array(names)[~np.any([epoch.valid for epoch in epochs], axis=0)].tolist()
    beat_length = epochs[0].beat.shape[1]
    info["description"] = json.dumps(
        {
            "eegprint_epochs": FORMAT,
            "simulated": acquisition.simulated,
            "own_filter": continuous or acquisition.own_filter,
            "channels": list(names),
            "beat_length": beat_length,
            "stimuli": [
                [one.stimulus.symbol, one.stimulus.history, one.stimulus.condition] for one in outcomes
            ],
        }
    )

    onsets = np.array([epoch.stimulus.time for epoch in epochs])
    samples = np.round((onsets - (onsets[0] if onsets[0] > 1e5 else 0)) * info["sfreq"]).astype(int)
    rank = np.arange(len(samples))
    samples = np.maximum.accumulate(samples - rank) + rank  # MNE wants each event on a sample of its own
    symbols = np.array([epoch.stimulus.symbol for epoch in epochs])
    in_band = round(2 * settings.lowpass * beat_length / info["sfreq"]) + SPARE_COSINES
    metadata = {
        "string": [epoch.stimulus.history[-settings.depth :] for epoch in epochs],
        "history": [epoch.stimulus.history for epoch in epochs],
        "condition": [epoch.stimulus.condition for epoch in epochs],
        "time": onsets,
        "unusable": [json.dumps(np.array(names)[~epoch.valid].tolist()) for epoch in epochs],
        "beat": [_packed(epoch, in_band if continuous else beat_length) for epoch in epochs],
    }
    return mne.EpochsArray(
        np.array([epoch.data for epoch in epochs]),
        info,
        events=np.column_stack([samples, np.zeros_like(samples), symbols]),
        tmin=times[0],
        event_id={str(symbol): int(symbol) for symbol in np.unique(symbols)},
        selection=list(used),
        drop_log=tuple(() if isinstance(one, Epoch) else (one.reason,) for one in outcomes),
        metadata=pd.DataFrame(metadata),
        verbose="error",
    )


def fif_name(channel: str) -> str:
    """FIF stores names in ASCII. Escapes keep different names different."""
    return channel.encode("ascii", "backslashreplace").decode()


def header(epochs: "mne.BaseEpochs") -> dict[str, Any]:
    """What we stored with these epochs. It is empty if they are not ours."""
    description = epochs.info["description"] or ""
    if not description.startswith('{"eegprint_epochs"'):
        return {}
    stored = json.loads(description)
    if stored["eegprint_epochs"] > FORMAT:
        raise InputError("These epochs were written by a newer eegprint. Upgrade to read them.")
    has_columns = epochs.metadata is not None and {"unusable", "beat"} <= set(epochs.metadata)
    if len(stored["stimuli"]) != len(epochs.drop_log) or not has_columns:
        raise InputError(
            "These epochs were joined or lost their metadata. Use the files that eegprint wrote."
        )
    return stored


def trials(epochs: "mne.BaseEpochs", data: np.ndarray, stored: dict[str, Any]) -> Iterator[Trial]:
    """Every stimulus with its stored history, whether or not it still has an epoch."""
    rows = {int(stimulus): row for row, stimulus in enumerate(epochs.selection)}
    unusable = [np.isin(epochs.ch_names, json.loads(names)) for names in epochs.metadata["unusable"]]
    beats = _beats(epochs, data, stored)
    for n, (symbol, history, condition) in enumerate(stored["stimuli"]):
        epoch = beat = None
        if (row := rows.get(n)) is not None:
            epoch = np.where(unusable[row][:, None], np.nan, data[row])
            beat = None if beats is None else beats[row]
        reason = next(iter(epochs.drop_log[n]), "")
        yield Trial(
            n * PUBLISHED_INTERVAL, str(symbol), epoch, condition, "", history or str(symbol), reason, beat
        )


def _packed(epoch: Epoch, n_cosines: int) -> str:
    """For each channel, the SD of the epoch as a seal, then the cosine coefficients of its beat."""
    table = np.column_stack([epoch.data.std(axis=1), fft.dct(epoch.beat, norm="ortho")[:, :n_cosines]])
    return base64.b64encode(table.astype("<f4").tobytes()).decode("ascii")


def _beats(epochs: "mne.BaseEpochs", data: np.ndarray, stored: dict[str, Any]) -> np.ndarray | None:
    """The stored beats, unless the epochs have been changed since."""
    if not len(data) or not set(epochs.ch_names) <= set(stored["channels"]):
        return None
    tables = np.array([np.frombuffer(base64.b64decode(text), "<f4") for text in epochs.metadata["beat"]])
    tables = tables.reshape(len(data), len(stored["channels"]), -1)
    tables = tables[:, [stored["channels"].index(name) for name in epochs.ch_names]]
    if not np.allclose(tables[..., 0], data.std(axis=2), rtol=1e-4, atol=0):
        return None
    return fft.idct(tables[..., 1:], n=stored["beat_length"], norm="ortho")
