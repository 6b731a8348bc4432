"""The findings in a few lines of text, for a terminal or a script. The answer comes first."""

from collections.abc import Iterator

from eegprint.core.channels import listing
from eegprint.core.results import ChannelResult, Result, Snapshot
from eegprint.core.waves import ContrastResult

MOST_CONTRASTS = 3
"""Of those that the user did not name. The report and the JSON have all."""
MOST_STRINGS = 27


def summary(snapshot: Snapshot) -> str:
    results = snapshot.results
    notes = dict.fromkeys(note for result in results.values() for note in (*result.steps, *result.warnings))
    conditions = ["\n".join(_condition(name, result)) for name, result in results.items()]
    session = "\n".join(_session(snapshot))
    tested = snapshot.prediction and snapshot.prediction.finding != "not-testable"
    parts = [session, *conditions] if tested else [*conditions, session]
    text = "\n\n".join(filter(None, [*parts, "\n".join(f"Note: {note}" for note in notes)]))
    return f"SIMULATED DATA\n{text}" if any(result.simulated for result in results.values()) else text


def electrodes(result: Result) -> str:
    """Which channels have which verdict, the strongest first."""
    sentences = []
    for verdict in ("history", "last-stimulus"):
        having = {name: one for name, one in result.channels.items() if one.verdict == verdict}
        if names := sorted(having, key=lambda name: having[name].p_value or 0):
            sentences.append(f"{verdict} at {len(names)} of {len(result.channels)} ({listing(names)})")
    return "; ".join(sentences) or f"none of the {len(result.channels)} shows it alone"


def leading_contrasts(result: Result) -> list[ContrastResult]:
    """Those that the user named, and the clearest of the others."""
    contrasts = sorted(result.contrasts.values(), key=lambda one: 1 if one.p_value is None else one.p_value)
    found = [one for one in contrasts if one.found and not one.named] or contrasts[:1]
    return list(dict.fromkeys([*(one for one in contrasts if one.named), *found[:MOST_CONTRASTS]]))


def _session(snapshot: Snapshot) -> Iterator[str]:
    if prediction := snapshot.prediction:
        label = "" if prediction.finding == "not-testable" else "Prediction: "
        yield label + prediction.sentence()
    if snapshot.stopped:
        yield f"The stopping rule ended the session early ({snapshot.stopped})."
    if snapshot.task:
        yield f"Task: {snapshot.task}"


def _condition(name: str, result: Result) -> Iterator[str]:
    head, dropped = result.head, "".join(f", {n} dropped ({why})" for why, n in result.dropped.items())
    counts = f"{sum(result.stimuli.values())} stimuli, {result.used} epochs used{dropped}."
    yield f"{name}: {counts}" if name else counts
    yield _line("Verdict", f"{head.verdict}. {head.sentence()}")
    if head.order is not None:
        yield _line("Clusters", _clusters(head))
        yield _line("Order", f"The sequence of clusters has order {head.order}. {head.sensory_note()}")
    if len(result.channels) > 1 and head.verdict in ("history", "last-stimulus"):
        yield _line("Channels", electrodes(result))
    if result.evoked_response:
        yield _line("Response", result.evoked_response.sentence())
    for contrast in leading_contrasts(result):
        yield _line("Contrast", contrast.sentence())


def _clusters(head: ChannelResult) -> str:
    if len(head.strings) > MOST_STRINGS:
        return f"{head.k} among {len(head.strings)} strings"
    return " | ".join(" ".join(cluster) for cluster in head.clusters)


def _line(label: str, text: str) -> str:
    return f"  {label:<9} {text}".rstrip()
