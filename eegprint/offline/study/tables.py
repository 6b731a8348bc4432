"""A study's numbers as tables, for its CSV files and its DataFrames."""

from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import Any

from eegprint.core.fields import HEAD, braces
from eegprint.offline.study.effect import PREDICTION, Effect
from eegprint.offline.study.result import StudyResults

Rows = Iterator[dict[str, Any]]


def _effects(study: StudyResults) -> Rows:
    for effect in study.effects:
        wave, share = effect.wave, effect.prevalence
        low, high = wave.interval_uv if wave else (None, None)
        start, end = wave.stretch_ms if wave else (None, None)
        yield _label(effect) | {
            "finding": effect.finding,
            "p_value": effect.p_value,
            "participants": len(effect.values_uv),
            **{key: getattr(wave, key, None) for key in ("channel", "peak_ms", "size_uv")},
            "low_uv": low,
            "high_uv": high,
            "bound_uv": wave and wave.bound_uv,
            "from_ms": start,
            "to_ms": end,
            "found_alone": share and share.found,
            "prevalence": share and share.mode,
            "prevalence_at_least": share and share.lower_bound,
            "note": effect.note,
        }


def _values(study: StudyResults) -> Rows:
    for effect in study.effects:
        for who, value in effect.values_uv.items():
            yield _label(effect) | {"participant": who, "group": study.groups.get(who), "value_uv": value}


def _waves(study: StudyResults) -> Rows:
    """Each at its clearest channel."""
    for effect in study.effects:
        if wave := effect.wave and effect.wave.to_dict():
            for time, value, band in zip(wave["times_ms"], wave["wave_uv"], wave["band_uv"], strict=True):
                yield _label(effect) | {"channel": wave["channel"], "ms": time, "uv": value, "band_uv": band}


def _electrodes(study: StudyResults) -> Rows:
    columns = ("participants", "verdict", "p_response", "p_history", "history_effect", "beyond_overlap")
    for condition, electrodes in study.conditions.items():
        for name, one in [*electrodes.items(), (HEAD, study.heads[condition])]:
            yield {
                "condition": condition,
                "channel": name,
                **{column: getattr(one, column) for column in columns},
                "with_history": one.verdicts.get("history", 0),
                "mode_tree": braces(one.mode_tree),
                "mode_tree_participants": one.mode_tree_participants,
                "mode_tree_standing": one.mode_tree_standing,
                "clusters": " ".join(map(braces, one.clusters)),
            }


def _participants(study: StudyResults) -> Rows:
    for member in study.members:
        for condition, summary in member.conditions.items():
            for name, own in [*summary["channels"].items(), (HEAD, summary["head"])]:
                yield {
                    "participant": member.name,
                    "condition": condition,
                    "channel": name,
                    "epochs": summary["used"],
                    "verdict": own["verdict"],
                    "uncorrected_p_response": own["p_response"],
                    "uncorrected_p_history": own["p_history"],
                    **{key: own[key] for key in ("history_effect", "beyond_overlap", "order", "problem")},
                    "tree": braces(own["tree"]),
                }


def _label(effect: Effect) -> dict[str, Any]:
    # A spreadsheet would take a contrast such as 21-11 for a date.
    measure = effect.measure if effect.measure == PREDICTION else braces([effect.measure])
    compared = " less ".join(effect.compared)
    return {
        "measure": measure,
        "condition": effect.condition,
        "question": effect.question,
        "compared": compared,
    }


TABLES: dict[str, Callable[[StudyResults], Rows]] = {
    "effects": _effects,
    "values": _values,
    "waves": _waves,
    "electrodes": _electrodes,
    "participants": _participants,
    "comparisons": lambda study: map(asdict, study.comparisons),
    "exclusions": lambda study: map(asdict, study.excluded),
}
