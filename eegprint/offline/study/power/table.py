"""The chance of a finding, by strength, stimuli and participants."""

from dataclasses import asdict, dataclass
from typing import Any

from eegprint import __version__
from eegprint.offline.study.power.scenario import Scenario


@dataclass(frozen=True)
class Cell:
    """The chance of the finding, with a 95% interval. One participant stands for that person's own result."""

    strength_uv: float
    stimuli: int
    participants: int
    power: float
    low: float
    high: float


@dataclass(frozen=True)
class PowerTable:
    scenario: Scenario
    conditions: int
    runs: int
    target: float
    cells: list[Cell]

    @property
    def sought(self) -> str:
        """The finding, in words."""
        scenario = self.scenario
        words = {"response": "any response", "history": "history", "prediction": "prediction"}
        finding = words.get(scenario.finding, f"the contrast {scenario.finding}")
        one_of_several = scenario.condition and len(scenario.protocol.conditions) > 1
        return f"{finding} in '{scenario.condition}'" if one_of_several else finding

    def values(self, field: str) -> list[Any]:
        return sorted({getattr(cell, field) for cell in self.cells})

    def row(self, strength_uv: float, participants: int) -> list[Cell]:
        return [
            one for one in self.cells if (one.strength_uv, one.participants) == (strength_uv, participants)
        ]

    def stimuli_needed(self, strength_uv: float, participants: int = 1) -> int | None:
        """The fewest from which on the target is met, or None if those simulated are not enough."""
        needed = None
        for cell in self.row(strength_uv, participants):
            needed = (needed or cell.stimuli) if cell.power >= self.target else None
        return needed

    def to_dict(self) -> dict[str, Any]:
        scenario = self.scenario
        return {
            "version": __version__,
            "simulated": True,
            "verdict": self.sought,
            "finding": scenario.finding,
            "condition": scenario.condition,
            "unit": scenario.unit,
            "profile": scenario.profile.model_dump(mode="json", exclude={"strength_uv", "per_bit_uv"}),
            "protocol": scenario.protocol.name,
            "tree": ", ".join(tree.name for tree in scenario.protocol.trees.values()),
            "pilot": scenario.background is not None,
            **{name: getattr(self, name) for name in ("conditions", "runs", "target")},
            "table": list(map(asdict, self.cells)),
            "needed": [
                {
                    "strength_uv": strength,
                    "participants": size,
                    "stimuli": self.stimuli_needed(strength, size),
                }
                for strength in self.values("strength_uv")
                for size in self.values("participants")
            ],
        }
