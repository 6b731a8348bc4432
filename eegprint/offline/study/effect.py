"""One claim about the population: a mean wave, or how it differs between conditions, groups or people."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from eegprint.analysis.waves.population import Prevalence
from eegprint.core.contrast_names import SURPRISE, unit_of
from eegprint.core.settings import ALPHA
from eegprint.core.waves import Wave, p_text, wave_dict

PREDICTION = "prediction"
Question = Literal["mean", "conditions", "groups", "covariate"]


@dataclass(frozen=True, eq=False)
class Effect:
    """Participants are the random effect. The p-value allows for all effects of its question."""

    measure: str
    """A contrast's name, or "prediction"."""
    condition: str = ""
    question: Question = "mean"
    compared: tuple[str, ...] = ()
    """Two conditions or groups, the first less the second; or one covariate."""
    named: bool = False
    p_value: float | None = None
    wave: Wave | None = None
    values_uv: dict[str, float | None] = field(default_factory=dict)
    """Each participant's own value at the wave's peak. None for one who lacks that channel."""
    prevalence: Prevalence | None = None
    note: str = ""
    """Why it could not be tested."""

    @property
    def found(self) -> bool:
        return self.p_value is not None and self.p_value <= ALPHA

    @property
    def finding(self) -> str:
        if self.p_value is None:
            return "not-testable"
        if not self.found:
            return "no-evidence"
        return PREDICTION if (self.measure, self.question) == (PREDICTION, "mean") else "difference"

    @property
    def own_unit(self) -> str:
        """That of a participant's value."""
        return unit_of(SURPRISE if self.measure == PREDICTION else self.measure)

    @property
    def unit(self) -> str:
        return f"{self.own_unit} per unit" if self.question == "covariate" else self.own_unit

    @property
    def title(self) -> str:
        title = f"{self.measure} in {self.condition}" if self.condition else self.measure
        if self.question == "covariate":
            return f"{title}, against {self.compared[0]}"
        return f"{title}, {' less '.join(self.compared)}" if self.compared else title

    def sentence(self) -> str:
        title = self.title.replace(PREDICTION, "Prediction", 1) if self.measure == PREDICTION else self.title
        if self.p_value is None or self.wave is None:
            return f"{title}: Not testable. {self.note}"
        finding = "The population shows it" if self.found else "No evidence"
        evidence = f"{len(self.values_uv)} participants, {p_text(self.p_value)}"
        return f"{title}: {finding} ({evidence}). {self.wave.sentence(self.found, self.unit)}"

    def to_dict(self) -> dict[str, Any]:
        return {
            "measure": self.measure,
            "condition": self.condition,
            "compared": list(self.compared),
            "finding": self.finding,
            "p_value": self.p_value,
            **wave_dict(self.wave),
            "unit": self.unit,
            "named": self.named,
            "participants": len(self.values_uv),
            "values_uv": self.values_uv,
            "prevalence": self.prevalence and asdict(self.prevalence),
            "note": self.note or None,
        }
