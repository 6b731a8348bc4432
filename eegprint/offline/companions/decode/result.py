"""What `decode` finds: as objects, as a JSON document and as text."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from eegprint.core.settings import ALPHA
from eegprint.offline.companions.decode.trials import Trials

LEAK = (
    "This reproduces the published rule, which lets a trial vote for itself and chooses q on the test "
    "trials. Its accuracy is inflated: compare it with that on shuffled labels."
)


@dataclass(frozen=True, eq=False)
class Decoding:
    """One set of trials. Accuracies are shares, from 0 to 1."""

    method: str
    classes: tuple[str, ...]
    confusion: np.ndarray
    """Votes by true class (rows) and decoded class."""
    timescales: np.ndarray
    accuracies: np.ndarray
    """Leave-one-out, at each timescale."""
    best: int
    p_value: float
    """How often shuffled labels do as well at their own best timescale."""
    shuffled_best: float
    self_votes: int
    trials: Trials | None = None

    @property
    def accuracy(self) -> float:
        return float(np.trace(self.confusion) / self.confusion.sum())

    @property
    def chance(self) -> float:
        """The chance that another trial has the same label."""
        sizes = self.confusion.sum(axis=1)
        return float(sizes @ (sizes - 1) / (sizes.sum() * (sizes.sum() - 1)))

    @property
    def name(self) -> str:
        return ", ".join(f"{key} {value}" for key, value in self.trials.group.items()) if self.trials else ""

    def to_dict(self) -> dict[str, Any]:
        """JSON has no infinity, so that timescale is "inf"."""
        timescales = [value if np.isfinite(value) else "inf" for value in self.timescales.tolist()]
        return {
            "accuracy": self.accuracy,
            "chance": self.chance,
            "p_value": self.p_value,
            "trials": round(self.confusion.sum()),
            "events": self.trials and sum(map(len, self.trials.trains)),
            "classes": list(self.classes),
            "confusion": self.confusion.round(6).tolist(),
            "best": {
                "accuracy": float(self.accuracies[self.best]),
                "timescale_s": timescales[self.best],
                "shuffled": self.shuffled_best,
            },
            "timescales_s": timescales,
            "accuracies": self.accuracies.round(6).tolist(),
            "self_votes": self.self_votes,
        }


@dataclass(frozen=True, eq=False)
class Decodings:
    groups: tuple[Decoding, ...]
    simulated: bool
    warnings: tuple[str, ...]

    @property
    def reproduction(self) -> bool:
        return self.groups[0].method == "paper"

    @property
    def accuracy(self) -> float:
        """The mean over the groups."""
        return float(np.mean([group.accuracy for group in self.groups]))

    @property
    def p_value(self) -> float:
        """The smallest of the groups', with Bonferroni's correction."""
        return min(map(self._corrected, self.groups))

    def to_dict(self) -> dict[str, Any]:
        """One group's document, or the summary and a document for each group."""
        groups = [
            {"group": one.trials and one.trials.group, **one.to_dict(), "p_corrected": self._corrected(one)}
            for one in self.groups
        ]
        return {
            "method": self.groups[0].method,
            "reproduction": self.reproduction,
            "accuracy": self.accuracy,
            "p_value": self.p_value,
            **(groups[0] if len(groups) == 1 else {"groups": groups}),
            "simulated": self.simulated,
            "warnings": self._notes(),
        }

    def __str__(self) -> str:
        lines = ["SIMULATED DATA."] if self.simulated else []
        for one in self.groups:
            evidence = "above chance" if self._corrected(one) <= ALPHA else "no evidence"
            lines.append(
                f"{one.name + ': ' if one.name else ''}{one.accuracy:.1%} of {one.confusion.sum():.0f} "
                f"trials decoded (chance {one.chance:.1%}), p = {one.p_value:.2g}: {evidence}.\n"
                f"  At the best timescale in hindsight, {one.timescales[one.best]:g} s: "
                f"{one.accuracies[one.best]:.1%}, and {one.shuffled_best:.1%} with shuffled labels."
            )
        if len(self.groups) > 1:
            lines.append(f"The mean is {self.accuracy:.1%}. The verdicts allow for {len(self.groups)} tests.")
        return "\n".join([*lines, *(f"Note: {note}" for note in self._notes())])

    def _corrected(self, group: Decoding) -> float:
        return min(1.0, group.p_value * len(self.groups))

    def _notes(self) -> list[str]:
        return [LEAK, *self.warnings] if self.reproduction else list(self.warnings)
