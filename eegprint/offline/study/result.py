"""What a study found."""

from dataclasses import asdict, dataclass, field
from typing import Any

from eegprint import __version__
from eegprint.analysis import group
from eegprint.core.channels import listing
from eegprint.core.results import Verdict, verdict_sentence
from eegprint.core.settings import ALPHA
from eegprint.offline.study.effect import PREDICTION, Effect, Question
from eegprint.offline.study.folder import Exclusion
from eegprint.offline.study.members import Member


@dataclass(frozen=True)
class GroupElectrode:
    """The group at one electrode, or the head, in one condition. The p-values allow for all the others."""

    participants: int
    verdict: Verdict = "insufficient-data"
    p_value: float | None = None
    """For history if that is the verdict; otherwise for any response at all."""
    p_response: float | None = None
    p_history: float | None = None
    history_effect: float | None = None
    """The participants' mean."""
    verdicts: dict[str, int] = field(default_factory=dict)
    orders: dict[int, int] = field(default_factory=dict)
    """How many participants have each verdict and each order on their own."""
    beyond_overlap: int = 0
    """How many have, on their own, a history that overlapping responses cannot explain."""
    mode_tree: list[str] = field(default_factory=list)
    mode_tree_participants: int = 0
    """How many have exactly that tree."""
    mode_tree_standing: group.Standing | None = None
    clusters: list[list[str]] = field(default_factory=list)
    """The consensus of those participants who have clusters."""
    strings: list[str] = field(default_factory=list)
    separation: list[list[float]] = field(default_factory=list)

    def tree_text(self) -> str:
        if self.mode_tree_standing is None:
            return "–"
        support = f"{self.mode_tree_participants} of {self.participants}"
        if self.mode_tree_standing != "majority":
            support = f"a {self.mode_tree_standing}: {support}"
        return f"{' '.join(self.mode_tree) or 'root'} ({support})"

    def sentence(self) -> str:
        if self.p_value is None:
            return "Too few participants for a verdict."
        sentence = verdict_sentence(self.verdict, self.p_value)
        if self.verdict != "history":
            return sentence
        return (
            f"{sentence} Of {self.participants} participants, "
            f"{self.verdicts.get('history', 0)} show that on their own, "
            f"and {self.beyond_overlap} beyond overlap."
        )


@dataclass(frozen=True)
class GroupComparison:
    """The history effect in the first condition less that in the second, within participants."""

    first: str
    second: str
    channel: str
    participants: int
    difference: float
    p_value: float


@dataclass(frozen=True)
class StudyResults:
    members: list[Member]
    excluded: list[Exclusion]
    heads: dict[str, GroupElectrode]
    conditions: dict[str, dict[str, GroupElectrode]]
    comparisons: list[GroupComparison]
    effects: list[Effect]
    seed: int
    groups: dict[str, str] = field(default_factory=dict)
    """The group of each participant who has one."""
    covariates: tuple[str, ...] = ()
    other_files: tuple[str, ...] = ()
    """What else the folder holds: parts of recordings, tables, notes and unknown formats."""
    notes: tuple[str, ...] = ()

    @property
    def prediction(self) -> Effect:
        return next(one for one in self.asked("mean") if one.measure == PREDICTION)

    def contrasts(self, condition: str) -> dict[str, Effect]:
        own = (one for one in self.asked("mean") if one.condition == condition and one.measure != PREDICTION)
        return {one.measure: one for one in own}

    def asked(self, question: Question) -> list[Effect]:
        return [one for one in self.effects if one.question == question]

    def summaries(self, condition: str | None = None) -> list[dict[str, Any]]:
        return [
            one
            for member in self.members
            for name, one in member.conditions.items()
            if condition in (None, name)
        ]

    @property
    def simulated(self) -> bool:
        return any(summary["simulated"] for summary in self.summaries())

    @property
    def reproduction(self) -> bool:
        return any(summary["reproduction"] for summary in self.summaries())

    @property
    def differences(self) -> list[GroupComparison]:
        return [comparison for comparison in self.comparisons if comparison.p_value <= ALPHA]

    @property
    def warnings(self) -> list[str]:
        """Those that every participant shares, and the study's own."""
        first, *others = self.summaries()
        warnings = [text for text in first["warnings"] if all(text in other["warnings"] for other in others)]
        if len(self.members) < group.FEWEST_PARTICIPANTS:
            warnings.append("A group test needs two participants or more.")
        if any(other["methods"][0] != first["methods"][0] for other in others):
            warnings.append("The recordings were not all prepared alike. The report's methods list each way.")
        if self.stopped:
            warnings.append(
                f"A stopping rule ended the sessions of {listing(self.stopped)}. An early stop follows a "
                "high estimate, so the averages weigh participants by their epochs."
            )
        untested: dict[str, list[str]] = {}
        for one in self.effects:
            if one.question != "mean" and one.note:
                untested.setdefault(one.note, []).append(f"'{one.title}'")
        refusals = [
            f"{note} So {listing(titles, 2)} could not be tested." for note, titles in untested.items()
        ]
        return [*warnings, *self.notes, *refusals]

    @property
    def stopped(self) -> list[str]:
        return [member.name for member in self.members if member.stopped]

    def to_dict(self) -> dict[str, Any]:
        conditions = {
            condition: {
                "head": asdict(self.heads[condition]),
                "channels": {name: asdict(electrode) for name, electrode in electrodes.items()},
                "contrasts": {name: one.to_dict() for name, one in self.contrasts(condition).items()},
            }
            for condition, electrodes in self.conditions.items()
        }
        participants = {
            member.name: {
                "files": member.files,
                "reused": member.reused,
                "group": self.groups.get(member.name),
                "stopped": member.stopped,
                "conditions": {
                    condition: {key: summary[key] for key in ("stimuli", "used", "dropped", "warnings")}
                    | {"verdict": summary["head"]["verdict"]}
                    | {"verdicts": {name: own["verdict"] for name, own in summary["channels"].items()}}
                    for condition, summary in member.conditions.items()
                },
            }
            for member in self.members
        }
        return {
            "version": __version__,
            "simulated": self.simulated,
            "reproduction": self.reproduction,
            "participants": participants,
            "excluded": list(map(asdict, self.excluded)),
            "other_files": list(self.other_files),
            "prediction": self.prediction.to_dict(),
            "conditions": conditions,
            **(next(iter(conditions.values())) if len(conditions) == 1 else {}),
            "comparisons": list(map(asdict, self.comparisons)),
            "condition_differences": [one.to_dict() for one in self.asked("conditions")],
            "group_differences": [one.to_dict() for one in self.asked("groups")],
            "covariates": [one.to_dict() for one in self.asked("covariate")],
            "warnings": self.warnings,
        }
