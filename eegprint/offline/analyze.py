"""One participant's epochs, from Python."""

from collections.abc import Sequence
from typing import Any

from eegprint.core.errors import InputError
from eegprint.core.records import Condition
from eegprint.core.results import Result
from eegprint.core.settings import Settings
from eegprint.core.tree import ContextTree, load_tree
from eegprint.pipeline.pipeline import run
from eegprint.stream.epoching.trials import as_labels, from_arrays, from_epochs
from eegprint.stream.events.labels import plain


def analyze(
    epochs: Any,
    symbols: Any = None,
    sfreq: float = 250.0,
    *,
    selection: Any = None,
    breaks: Sequence[int] = (),
    names: Sequence[str] | None = None,
    tmin: float = 0.0,
    tree: ContextTree | str | None = None,
    **settings: Any,
) -> Result:
    """Whether and how these epochs depend on the stimuli. They are taken as already cleaned.

    Args:
        epochs: (n, times), (n, channels, times) or `mne.Epochs`, which knows the next four itself.
        symbols: every stimulus in order, 0 to 9, whether or not it has an epoch.
        sfreq: samples a second.
        selection: the place of each epoch among the stimuli, if some have none.
        names: of the channels.
        tmin: the time of an epoch's first sample, relative to its stimulus.
        breaks: the places of the stimuli that start a new run. No string spans a break.
        tree: the stimulus tree or its name, if it is not one of the published chains.
        settings: `method`, `k`, `depth`, `seed`, `channels` and the other fields of `Settings`.
    """
    symbols = None if symbols is None else as_labels(symbols)
    settings["events"] = {str(label): symbol for label, symbol in (settings.get("events") or {}).items()}
    if hasattr(epochs, "drop_log"):
        records = list(from_epochs(epochs, symbols, breaks, selection))
    elif symbols is None:
        raise InputError("Give the symbol of every stimulus, in order, beside the epochs.")
    else:
        records = list(
            from_arrays(epochs, symbols, sfreq, names=names, selection=selection, breaks=breaks, tmin=tmin)
        )
    if tree is not None:
        records.append(Condition("", load_tree(tree) if isinstance(tree, str) else tree))
    if symbols is not None and not settings["events"]:
        settings["events"] = _digits(symbols)
    results = run(records, Settings().changed(**settings)).finish().results
    if len(results) > 1:
        raise InputError(
            f"The epochs hold the conditions {', '.join(results)}. Select one by their metadata."
        )
    return next(iter(results.values()))


def _digits(symbols: list[str]) -> dict[str, int]:
    labels = {plain(label) for label in symbols}
    if unknown := sorted(labels - set("0123456789")):
        raise InputError(
            f"Symbols are the digits 0 to 9, not {', '.join(unknown[:8])}. Map others with `events`."
        )
    return {label: int(label) for label in labels}
