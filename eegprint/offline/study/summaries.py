"""What the group needs of one participant, as JSON, so that it can be stored."""

import base64
from typing import Any

import numpy as np

from eegprint.analysis.evidence.leak import UNSEEN_CUTOFF
from eegprint.core.results import ChannelResult, Result, Snapshot
from eegprint.core.waves import Wave
from eegprint.offline.report import methods

Summary = dict[str, Any]


def summarise(result: Result) -> Summary:
    """Of one condition."""
    blinks = "Where ICA found a blink component, it was removed. " if result.steps else ""
    return {
        "simulated": result.simulated,
        "reproduction": result.reproduction,
        "stimuli": sum(result.stimuli.values()),
        "used": result.used,
        "dropped": result.dropped,
        "warnings": [*result.steps, *result.warnings],
        "stimulus_tree": result.tree and list(result.tree.contexts),
        "methods": [
            blinks + methods.preparation(result),
            methods.analysis(result),
            methods.software(result.settings),
        ],
        "head": _channel(result.head),
        "channels": {name: _channel(channel) for name, channel in result.channels.items()},
        "contrasts": {
            name: summarise_finding(one.p_value, one.wave, one.note, result.used)
            | {"named": one.named, "overlap_removed": one.overlap_removed}
            for name, one in result.contrasts.items()
        },
    }


def summarise_prediction(snapshot: Snapshot) -> Summary | None:
    if (prediction := snapshot.prediction) is None:
        return None
    used = sum(result.used for result in snapshot.results.values())
    return summarise_finding(prediction.p_value, prediction.wave, prediction.reason or "", used)


def unpacked(text: str, wave: Summary) -> np.ndarray:
    """An array of a stored wave, as (channels, anything, times)."""
    return np.frombuffer(base64.b64decode(text), "<f4").reshape(len(wave["names"]), -1, len(wave["times"]))


def summarise_finding(p_value: float | None, wave: Wave | None, note: str, epochs: int) -> Summary:
    return {"p_value": p_value, "wave": wave and _packed(wave), "note": note, "epochs": epochs}


def _packed(wave: Wave) -> Summary:
    leak = wave.leak if wave.leak and wave.leak.cutoff > UNSEEN_CUTOFF else None
    return {
        "names": list(wave.names),
        "times": wave.times.tolist(),
        "values": _text(wave.values),
        "leak": leak and {"sources": _text(leak.sources), "cutoff": leak.cutoff, "has_level": leak.has_level},
    }


def _text(array: np.ndarray) -> str:
    return base64.b64encode(array.astype("<f4").tobytes()).decode()


def _channel(channel: ChannelResult) -> Summary:
    return {
        "verdict": channel.verdict,
        "problem": channel.problem,
        "p_response": channel.p_response_raw,
        "p_history": channel.p_history_raw,
        "history_effect": channel.looks[-1].history_effect if channel.looks else None,
        "beyond_overlap": channel.beyond_overlap,
        "tree": list(channel.tree),
        "clusters": [list(cluster) for cluster in channel.clusters],
        "order": channel.order,
    }
