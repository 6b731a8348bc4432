"""A study's findings as text for a terminal."""

from eegprint.core.channels import listing
from eegprint.offline.study.result import StudyResults


def summary(study: StudyResults) -> str:
    """What was found, and what was asked for by name."""
    reused = sum(member.reused for member in study.members)
    label = "SIMULATED DATA. " if study.simulated else ""
    lines = [
        f"{label}{len(study.members)} participants, {reused} of them analysed earlier. "
        f"Exclusions: {len(study.excluded)}.",
        study.prediction.sentence(),
    ]
    for condition, electrodes in study.conditions.items():
        head = study.heads[condition]
        lines += ["", f"{condition or 'The head'}: {head.verdict}. {head.sentence()}"]
        for verdict in ("history", "last-stimulus"):
            if names := [name for name, one in electrodes.items() if one.verdict == verdict]:
                lines.append(f"  Electrodes with {verdict}: {listing(names, 12)}")
        if head.mode_tree:
            lines.append(f"  Mode tree: {head.tree_text()}")
        contrasts = study.contrasts(condition).values()
        lines += [f"  {one.sentence()}" for one in contrasts if one.named or one.found]
        if others := [one.measure for one in contrasts if one.finding == "no-evidence" and not one.named]:
            lines.append(f"  No evidence for {listing(others, 12)}.")
    compared = [one for one in study.effects if one.question != "mean" and one.p_value is not None]
    if compared:
        found = sum(one.found for one in compared)
        lines += ["", f"Conditions, groups and covariates: {found} of {len(compared)} tests find an effect."]
        lines += [f"  {one.sentence()}" for one in compared if one.named or one.found]
    pairs: dict[tuple[str, str], list[str]] = {}
    for one in study.differences:
        pair = (one.first, one.second) if one.difference > 0 else (one.second, one.first)
        pairs.setdefault(pair, []).append(one.channel)
    for (larger, smaller), names in pairs.items():
        lines.append(f"At {listing(names)}, the history effect is larger in {larger} than in {smaller}.")
    if study.reproduction:
        lines.append("Note: the trees reproduce a published procedure, which finds structure in noise too.")
    return "\n".join([*lines, *(f"Note: {warning}" for warning in study.warnings)])
