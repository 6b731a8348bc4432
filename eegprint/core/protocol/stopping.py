"""Refuses a stopping rule that could never end its session."""

from collections.abc import Sequence

from eegprint.core.contrast_names import REST, SURPRISE, sides
from eegprint.core.protocol.tables import ConditionSpec, Stop


def check_stop(
    stop: Stop, conditions: Sequence[ConditionSpec], watched: ConditionSpec | None, run_lengths: list[int]
) -> None:
    """Only what the file shows. `offline.study.design` checks what the sequences can tell."""
    if len(run_lengths) == 1:
        raise ValueError("stop: A session stops at a change of run, and this has one run. Make it several")
    if stop.min_stimuli > sum(run_lengths) - min(run_lengths):
        raise ValueError(
            f"stop.min_stimuli: No change of run comes after {stop.min_stimuli:,} of the "
            f"{sum(run_lengths):,} stimuli. Lower it"
        )
    if stop.smallest_uv and stop.finding in ("response", "history"):
        raise ValueError(f"stop.smallest_uv: {stop.finding} has no size. Name a contrast, or leave this out")
    if stop.finding == "prediction":
        if stop.condition:
            raise ValueError("stop.condition: Prediction is tested over all conditions. Leave this out")
        if not any(condition.context_tree for condition in conditions):
            raise ValueError("stop.finding: Prediction needs the conditions' trees, and none has one")
    elif watched is None:
        names = ", ".join(condition.name for condition in conditions)
        raise ValueError(f"stop.condition: Name the condition in which to test {stop.finding}: {names}")
    elif stop.finding == SURPRISE and watched.context_tree is None:
        raise ValueError(f"stop.finding: Surprise needs a tree, and '{watched.name}' has none")
    elif stop.is_contrast and stop.finding != SURPRISE:
        for ending in sides(stop.finding):
            if ending != REST and not _plays(watched, ending):
                raise ValueError(f"stop.finding: The condition '{watched.name}' never plays {ending}")


def _plays(condition: ConditionSpec, ending: str) -> bool:
    if condition.symbols or condition.context_tree is None:
        return ending in (condition.symbols or "")
    return condition.context_tree.can_play(ending)
