"""Tests each contrast and prediction over a study's participants, and compares conditions and groups."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from eegprint.analysis.evidence.features import indicators
from eegprint.analysis.waves import contrasts, population
from eegprint.analysis.waves.describe import described
from eegprint.analysis.waves.population import FEWEST_PEOPLE
from eegprint.core.channels import listing
from eegprint.core.settings import ALPHA
from eegprint.offline.study.effect import PREDICTION, Effect
from eegprint.offline.study.members import Member
from eegprint.offline.study.sample import GroupSample
from eegprint.offline.study.summaries import Summary

Covariates = Mapping[str, Mapping[str, float] | Mapping[str, str]]
"""By covariate, each participant's value."""
MOST_GROUPS = 8


def effects(
    members: Sequence[Member], groups: Mapping[str, str], covariates: Covariates, seed: int
) -> list[Effect]:
    measured = _measured(members)
    stopped = any(member.stopped for member in members)
    found = []
    for (measure, condition), findings in measured.items():
        base = Effect(measure, condition, named=any(one.get("named") for one in findings.values()))
        testable = {who: one for who, one in findings.items() if one["wave"]}
        if len(testable) < FEWEST_PEOPLE:
            found.append(replace(base, note=_too_few(findings, len(testable))))
            continue
        sample = GroupSample.of(list(testable), list(testable.values()), stopped)
        alone = sum(one["p_value"] <= ALPHA for one in testable.values())
        found.append(
            _tested(replace(base, prevalence=population.prevalence(alone, len(testable))), sample, seed)
        )
        found += _between_people(base, sample, groups, covariates, seed)
    found += _between_conditions(measured, stopped, seed)
    return _adjusted(found)


def _measured(members: Sequence[Member]) -> dict[tuple[str, str], dict[str, Summary]]:
    """By measure and condition, each participant's finding."""
    measured: dict[tuple[str, str], dict[str, Summary]] = {(PREDICTION, ""): {}}
    for member in members:
        if member.prediction:
            measured[PREDICTION, ""][member.name] = member.prediction
        for condition, summary in member.conditions.items():
            for name, finding in summary["contrasts"].items():
                measured.setdefault((name, condition), {})[member.name] = finding
    return measured


def _too_few(findings: Mapping[str, Summary], n_testable: int) -> str:
    reasons = Counter(one["note"] for one in findings.values() if not one["wave"])
    reason = reasons.most_common(1)[0][0] if reasons else ""
    count = f"A test of the population needs {FEWEST_PEOPLE} participants who can show it, not {n_testable}."
    return f"{count} {reason}".strip() if n_testable or not reason else reason


def _tested(
    effect: Effect,
    sample: GroupSample,
    seed: int,
    column: np.ndarray | None = None,
    nuisance: np.ndarray | None = None,
) -> Effect:
    people = sample.people
    found = population.effect(people, seed, column, nuisance)
    if found is None:
        cause = "share too few channels" if column is None else "are too few to tell it from the covariates"
        return replace(effect, note=f"The participants {cause}.")
    estimate, p_value = found
    wave = described(estimate, sample.names, people.times)
    row = estimate.rows[wave.peak[0]]
    values = {
        who: 1e6 * float(people.waves[n, row, wave.peak[1]]) if people.valid[n, row] else None
        for n, who in enumerate(sample.participants)
    }
    return replace(effect, p_value=p_value, wave=wave, values_uv=values)


def _between_conditions(
    measured: Mapping[tuple[str, str], Mapping[str, Summary]], stopped: bool, seed: int
) -> Iterator[Effect]:
    """Within participants."""
    for ((measure, first), ours), ((other, second), theirs) in combinations(measured.items(), 2):
        both = [who for who in ours if ours[who]["wave"] and who in theirs and theirs[who]["wave"]]
        if measure != other or len(both) < FEWEST_PEOPLE:
            continue
        sample = GroupSample.of(both, [side[who] for side in (ours, theirs) for who in both], stopped)
        effect = Effect(
            measure, "", "conditions", (first, second), any(ours[who].get("named") for who in both)
        )
        yield _tested(effect, sample.paired(), seed)


def _between_people(
    base: Effect, sample: GroupSample, groups: Mapping[str, str], covariates: Covariates, seed: int
) -> Iterator[Effect]:
    """Each pair of groups beside the covariates, and each numeric covariate beside the rest."""
    labels = list(dict.fromkeys(groups.values()))
    for pair in combinations(labels, 2) if len(labels) <= MOST_GROUPS else ():
        effect = replace(base, question="groups", compared=pair)
        own = sample.only([groups.get(who) in pair for who in sample.participants])
        sizes = Counter(groups[who] for who in own.participants)
        smallest = min(pair, key=lambda label: sizes[label])
        if sizes[smallest] < FEWEST_PEOPLE:
            yield replace(
                effect,
                note=f"A group needs {FEWEST_PEOPLE} participants, and {smallest} has {sizes[smallest]}.",
            )
        elif problem := _missing(covariates, own.participants):
            yield replace(effect, note=problem)
        else:
            column = np.array([groups[who] == pair[0] for who in own.participants], float)
            yield _tested(effect, own, seed, column, _terms(covariates, own.participants))
    for name, values in covariates.items():
        effect = replace(base, question="covariate", compared=(name,))
        if problem := _missing(covariates, sample.participants):
            yield replace(effect, note=problem)
        elif not isinstance(values[sample.participants[0]], str):
            others = {other: own for other, own in covariates.items() if other != name}
            nuisance = _terms(
                others | {"": {who: groups.get(who, "") for who in values}}, sample.participants
            )
            column = np.array([values[who] for who in sample.participants], float)
            yield _tested(effect, sample, seed, column - column.mean(), nuisance)


def _missing(covariates: Covariates, participants: Sequence[str]) -> str:
    for name, values in covariates.items():
        if lacking := [who for who in participants if who not in values]:
            return (
                f"'{name}' has no value for {listing(lacking)}. Fill it in, or leave them out with --exclude."
            )
    return ""


def _terms(covariates: Covariates, participants: Sequence[str]) -> np.ndarray:
    """A constant, each number in units of its spread, and a column for each label."""
    columns = [np.ones((len(participants), 1))]
    for values in covariates.values():
        own = np.array([values[who] for who in participants])
        is_label = own.dtype.kind == "U"
        columns.append(indicators(own) if is_label else ((own - own.mean()) / (own.std() or 1))[:, None])
    return np.hstack(columns)


def _adjusted(found: Sequence[Effect]) -> list[Effect]:
    """The effects of one question share an error rate. The mean prediction has its own."""
    families: dict[tuple[str, bool], dict[int, Effect]] = {}
    for n, effect in enumerate(found):
        if effect.p_value is not None:
            alone = (effect.measure, effect.question) == (PREDICTION, "mean")
            families.setdefault((effect.question, alone), {})[n] = effect
    p_values: dict[int, float] = {}
    for family in families.values():
        named = [n for n, effect in family.items() if effect.named]
        shares = contrasts.shares(named, [n for n in family if n not in named])
        p_values |= contrasts.holm({n: effect.p_value or 0.0 for n, effect in family.items()}, shares)
    return [replace(effect, p_value=p_values.get(n)) for n, effect in enumerate(found)]
