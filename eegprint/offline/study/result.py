"""What a study found."""

from dataclasses import asdict, dataclass, field
from typing import Any

from eegprint import __version__
from eegprint.analysis import group
from eegprint.core.results import Verdict
from eegprint.core.settings import ALPHA
from eegprint.offline.study.folder import Exclusion
from eegprint.offline.study.members import Member


@dataclass(frozen=True)
class GroupElectrode:
    """The group at one electrode in one condition. The p-values allow for all electrodes and conditions."""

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
    mode_tree: list[str] = field(default_factory=list)
    clusters: list[list[str]] = field(default_factory=list)
    """The consensus of those participants who have clusters."""
    strings: list[str] = field(default_factory=list)
    separation: list[list[float]] = field(default_factory=list)


@dataclass(frozen=True)
class Comparison:
    """The history effect in the first condition less that in the second, within participants."""

    first: str
    second: str
    channel: str
    participants: int
    difference: float
    p_value: float


@dataclass(frozen=True)
class Study:
    members: list[Member]
    excluded: list[Exclusion]
    conditions: dict[str, dict[str, GroupElectrode]]
    comparisons: list[Comparison]
    seed: int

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
    def differences(self) -> list[Comparison]:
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
        return warnings

    def to_dict(self) -> dict[str, Any]:
        conditions = {
            condition: {"channels": {name: asdict(electrode) for name, electrode in electrodes.items()}}
            for condition, electrodes in self.conditions.items()
        }
        participants = {
            member.name: {
                "files": member.files,
                "reused": member.reused,
                "conditions": {
                    condition: {key: summary[key] for key in ("stimuli", "used", "dropped", "warnings")}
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
            "conditions": conditions,
            **(next(iter(conditions.values())) if len(conditions) == 1 else {}),
            "comparisons": list(map(asdict, self.comparisons)),
            "warnings": self.warnings,
        }
