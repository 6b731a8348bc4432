"""The findings of a folder of participants, taken together."""

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from eegprint.analysis import group
from eegprint.core.errors import InputError
from eegprint.core.results import Verdict
from eegprint.core.settings import ALPHA, Settings
from eegprint.offline.study.folder import Exclusion, find_runs
from eegprint.offline.study.members import Member, Summary, analyze_members
from eegprint.offline.study.parallel import Workers
from eegprint.offline.study.result import Comparison, GroupElectrode, Study
from eegprint.stream.epoching.cleaning import respell
from eegprint.stream.files import Reading

Findings = dict[str, dict[str, Any]]
"""At one electrode in one condition: the summary of each participant who has a verdict there."""


def analyze_group(
    folder: Path,
    out_dir: Path,
    changes: Mapping[str, Any] | None = None,
    reading: Reading | None = None,
    workers: Workers | None = None,
    exclude: Sequence[str] = (),
    remove_blinks: bool = False,
) -> Study:
    """Analyses every participant who is not yet stored in `out_dir`, and then the group."""
    seed = Settings().changed(**(changes or {})).seed
    runs, excluded = find_runs(folder, out_dir)
    names = {run.participant.casefold(): run.participant for run in runs}
    if unknown := [name for name in exclude if name.casefold() not in names]:
        raise InputError(
            f"There is no participant '{unknown[0]}' to exclude. They are {', '.join(names.values())}."
        )
    unwanted = dict.fromkeys(names[name.casefold()] for name in exclude)
    excluded += [Exclusion(name, "Excluded on request.") for name in unwanted]
    runs = [run for run in runs if run.participant not in unwanted]
    reading = reading or Reading()
    reading.check_fits(len(runs))
    members, failed = analyze_members(
        runs, changes or {}, reading, remove_blinks, out_dir, workers or Workers()
    )
    return combine(members, excluded + failed, seed)


def combine(members: Sequence[Member], excluded: Sequence[Exclusion] = (), seed: int = 0) -> Study:
    members, unfit = _screen(_spelled_alike(members))
    excluded = [*excluded, *unfit]
    if not members:
        reasons = " ".join(f"{one.participant}: {one.reason}" for one in excluded[:3])
        raise InputError(f"No participant could be analysed. {reasons}")
    findings = _by_electrode(members)
    n_tests = sum(
        len(own) >= group.FEWEST_PARTICIPANTS for each in findings.values() for own in each.values()
    )
    conditions = {
        condition: {name: _electrode(own, n_tests) for name, own in each.items()}
        for condition, each in findings.items()
    }
    return Study(members, excluded, conditions, _compare(findings, conditions, seed), seed)


def _spelled_alike(members: Sequence[Member]) -> list[Member]:
    """Each electrode gets the name that it first had, so that "FZ" and "EEG Fz" are pooled with "Fz"."""
    known: dict[str, None] = {}

    def respelled(summary: Summary) -> Summary:
        names = respell(list(summary["channels"]), list(known))
        known.update(dict.fromkeys(names))
        return summary | {"channels": dict(zip(names, summary["channels"].values(), strict=True))}

    return [
        replace(member, conditions={name: respelled(one) for name, one in member.conditions.items()})
        for member in members
    ]


def _screen(members: Sequence[Member]) -> tuple[list[Member], list[Exclusion]]:
    def simulated(member: Member) -> bool:
        return any(summary["simulated"] for summary in member.conditions.values())

    kept, excluded, any_real = [], [], not all(map(simulated, members))
    for member in members:
        channels = [own for summary in member.conditions.values() for own in summary["channels"].values()]
        if any_real and simulated(member):
            excluded.append(Exclusion(member.name, "Simulated data are never pooled with real ones."))
        elif not any(map(_counts, channels)):
            excluded.append(Exclusion(member.name, "There are too few usable epochs for a verdict."))
        else:
            kept.append(member)
    return kept, excluded


def _counts(channel: dict[str, Any]) -> bool:
    return channel["p_response"] is not None


def _by_electrode(members: Sequence[Member]) -> dict[str, dict[str, Findings]]:
    """Conditions that differ in letter case alone are one condition."""
    findings: dict[str, dict[str, Findings]] = {}
    conditions: dict[str, str] = {}
    for member in members:
        for condition, summary in member.conditions.items():
            each = findings.setdefault(conditions.setdefault(condition.casefold(), condition), {})
            for name, channel in summary["channels"].items():
                own = each.setdefault(name, {})
                if _counts(channel):
                    own[member.name] = channel
    return findings


def _electrode(findings: Findings, n_tests: int) -> GroupElectrode:
    own = list(findings.values())
    if len(own) < group.FEWEST_PARTICIPANTS:
        return GroupElectrode(len(own))
    response, history = (group.evened([one[test] for one in own]) for test in ("p_response", "p_history"))
    p_response, p_history = map(float, group.group_p(response, history, n_tests))
    verdict: Verdict = (
        "no-evidence" if p_response > ALPHA else "last-stimulus" if p_history > ALPHA else "history"
    )
    # Without a group effect, the few who have clusters are no consensus.
    partitions = [one["clusters"] for one in own if one["order"] is not None]
    strings, apart = group.separation(
        partitions if p_response <= ALPHA or len(partitions) == len(own) else []
    )
    return GroupElectrode(
        participants=len(own),
        verdict=verdict,
        p_value=p_history if verdict == "history" else p_response,
        p_response=p_response,
        p_history=p_history,
        history_effect=float(np.mean([one["history_effect"] for one in own])),
        verdicts=dict(Counter(one["verdict"] for one in own)),
        orders=dict(Counter(one["order"] for one in own if one["order"] is not None).most_common()),
        mode_tree=group.mode_tree(one["tree"] for one in own),
        clusters=group.consensus(strings, apart),
        strings=strings,
        separation=apart.round(4).tolist(),
    )


def _compare(
    findings: dict[str, dict[str, Findings]], conditions: dict[str, dict[str, GroupElectrode]], seed: int
) -> list[Comparison]:
    """A difference counts only where one condition shows history, so it cannot raise an alarm of its own."""
    pairs = list(itertools.combinations(findings, 2))
    comparisons = []
    for first, second in pairs:
        differences = {}
        for name, ours in findings[first].items():
            theirs = findings[second].get(name, {})
            own = {
                who: ours[who]["history_effect"] - theirs[who]["history_effect"]
                for who in ours
                if who in theirs
            }
            if len(own) >= group.FEWEST_PARTICIPANTS:
                differences[name] = own
        if not differences:
            continue
        people = sorted({who for own in differences.values() for who in own})
        table = np.array([[own.get(who, np.nan) for own in differences.values()] for who in people])
        p_values = len(pairs) * group.paired_p(table, np.random.default_rng(seed))
        for (name, own), column, p in zip(differences.items(), table.T, p_values, strict=True):
            shown = any(conditions[condition][name].verdict == "history" for condition in (first, second))
            p_value = min(1.0, float(p)) if shown else 1.0
            comparisons.append(Comparison(first, second, name, len(own), float(np.nanmean(column)), p_value))
    return comparisons
