"""When a protocol's stopping rule is met.

The rule spends no error of its own. Findings change only at planned looks and already allow for all of them,
so they hold whenever the session is ended. A bound covers every channel and time at once, so it misses an
effect's own peak far more rarely than 5%, which leaves room for the looks. See benchmarks/stopping.py.
"""

from eegprint.core.protocol import Protocol
from eegprint.core.results import Snapshot
from eegprint.core.waves import Wave

BOUND = "bound"


def reason_to_stop(protocol: Protocol, snapshot: Snapshot) -> str | None:
    """The finding if it is established, `BOUND` if the smallest effect is ruled out, or else None."""
    stop = protocol.stop
    analysed = sum(sum(result.stimuli.values()) for result in snapshot.results.values())
    if stop is None or analysed < stop.min_stimuli:
        return None
    found, wave = _evidence(stop.finding, protocol.stop_condition, snapshot)
    if found:
        return stop.finding
    if wave and stop.smallest_uv and wave.bound_uv < stop.smallest_uv:
        return BOUND
    return None


def _evidence(finding: str, condition: str | None, snapshot: Snapshot) -> tuple[bool, Wave | None]:
    if finding == "prediction":
        prediction = snapshot.prediction
        if prediction is None or prediction.p_value is None:
            return False, None
        return prediction.found, prediction.wave
    result = snapshot.results.get(condition or "")
    if result is None:
        return False, None
    if finding == "history":
        return result.head.verdict == "history", None
    if finding == "response":
        return result.head.verdict in ("last-stimulus", "history"), None
    contrast = result.contrasts.get(finding)
    if contrast is None or contrast.p_value is None:
        return False, None
    return contrast.found, contrast.wave
