"""The methods paragraph of a study."""

from eegprint.analysis.waves.contrasts import NAMED_SHARE
from eegprint.core.settings import ALPHA
from eegprint.offline.report.methods import Methods, paragraph
from eegprint.offline.study.effect import PREDICTION
from eegprint.offline.study.result import StudyResults


def methods(study: StudyResults) -> Methods:
    preparation, analysis, software = (
        dict.fromkeys(step) for step in zip(*(one["methods"] for one in study.summaries()), strict=True)
    )
    first, *others = preparation
    compared = (
        "The size of the history effect was compared between conditions with a sign-flip test, corrected by "
        "the largest statistic over electrodes and by Bonferroni's rule over pairs of conditions, where the "
        "group showed history in either."
    )
    return paragraph(
        [
            "The data were simulated." if study.simulated else "",
            f"{len(study.members)} participants were analysed, each on their own.",
            first,
            *(f"In other recordings: {other}" for other in others),
            *analysis,
            "For the head and at each electrode, participants' uncorrected p-values from their last look "
            "were made conservative by the Landau law (Wilson 2019) and combined by Fisher's method without "
            "the smallest, which tests for an effect in at least two people (Benjamini and Heller 2008). "
            f"An error rate of {ALPHA:.0%} was divided equally among conditions, and then among electrodes, "
            "which could claim no more than the head. Trees were summarised by the mode tree (Hernández et "
            "al. 2021). Consensus clusters came from Ward's method on the share of participants who "
            "separated each pair of strings (Najman et al. 2025), cut where it contradicted them least.",
            compared if study.comparisons else "",
            *_population(study),
            *software,
        ]
    )


def _population(study: StudyResults) -> list[str]:
    tested = [effect for effect in study.effects if effect.p_value is not None]
    if not tested:
        return []
    questions = {effect.question for effect in tested}
    measures = list(dict.fromkeys(effect.measure for effect in tested if effect.measure != PREDICTION))
    named = list(dict.fromkeys(effect.measure for effect in tested if effect.named))
    sentences = [f"Each participant gave a difference wave for the contrasts {', '.join(measures)}."]
    if any(one["overlap_removed"] for own in study.summaries() for one in own["contrasts"].values()):
        sentences.append(
            "Where the design allowed, overlapping responses were separated by regression on the "
            "continuous EEG."
        )
    if study.prediction.p_value is not None:
        sentences.append(
            "Each also gave the response to one bit of surprise over all conditions, beyond the sounds, "
            "overlap and adaptation (prediction), which was tested at an error rate of its own."
        )
    sentences.append(
        "The waves were tested over all channels and times with participants as the random effect: a "
        "statistic that pools electrodes over matched filters of several widths was referred to random flips "
        f"of each participant's sign (seed {study.seed}), beside the largest t. Bands were simultaneous over "
        "channels and times, by Rice's formula for a t process and Bonferroni's rule over channels. The "
        f"contrasts of all conditions shared {ALPHA:.0%} by Holm's method. Prevalence was estimated from the "
        "participants' own tests (Ince et al. 2021)."
    )
    if named:
        sentences.append(
            f"The named contrasts ({', '.join(named)}) had {NAMED_SHARE:.0%} of that error rate."
        )
    if "conditions" in questions:
        sentences.append("Conditions were compared in the same way on each participant's difference.")
    if "groups" in questions:
        beside = f", beside {', '.join(study.covariates)}" if study.covariates else ""
        groups = ", ".join(dict.fromkeys(study.groups.values()))
        sentences.append(f"The groups ({groups}) were compared by permuting participants{beside}.")
    if "covariate" in questions:
        sentences.append("Each numeric covariate's slope was tested by permutation, beside the other terms.")
    if questions != {"mean"}:
        sentences.append(f"Each kind of comparison shared an error rate of {ALPHA:.0%} of its own.")
    if study.stopped:
        sentences.append(
            f"Because a stopping rule ended {len(study.stopped)} of the sessions, participants were weighted "
            "by their epochs."
        )
    return sentences
