"""Whether a participant's responses follow the stimuli's probabilities, by which model, and since when."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from eegprint.core.settings import ALPHA
from eegprint.core.waves import Wave, p_text, wave_dict

PER_BIT = "µV a bit"


class Measured(NamedTuple):
    """A value with its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def around(cls, value: float, margin: float) -> "Measured":
        return cls(float(value), float(value - margin), float(value + margin))

    def text(self, unit: str) -> str:
        return f"{self.value:+.1f} {unit} (95% interval {self.low:+.1f} to {self.high:+.1f})"


class PredictionLook(NamedTuple):
    """The evidence at one look. Prediction is established once a p-value is at or under its boundary."""

    stimuli: int
    p_value: float
    """Of this look alone."""
    boundary: float


@dataclass(frozen=True, eq=False)
class Prediction:
    """Over all conditions together, at the latest look."""

    looks: tuple[PredictionLook, ...] = ()
    """Those at which the stimuli so far allowed a test."""
    wave: Wave | None = None
    """The response to one bit of surprise."""
    height: Measured | None = None
    """µV a bit: of a bell-shaped wave fitted at the peak. It has far less noise than the one sample there."""
    information: float = 0.0
    """The squared bits of surprise that no sensory term explains, in the epochs that were used."""
    reason: str | None = None
    """Why it cannot be tested, and a design that can."""

    @property
    def p_value(self) -> float | None:
        """It allows for all channels, times and looks."""
        if self.reason or not self.looks:
            return None
        return min(1.0, *(look.p_value * ALPHA / look.boundary for look in self.looks))

    @property
    def finding(self) -> Literal["prediction", "no-evidence", "not-testable"]:
        if self.p_value is None:
            return "not-testable"
        return "prediction" if self.p_value <= ALPHA else "no-evidence"

    @property
    def found(self) -> bool:
        return self.finding == "prediction"

    def sentence(self) -> str:
        if self.p_value is None:
            return f"Prediction cannot be tested. {self.reason}"
        claim = "The response follows" if self.found else "No evidence that the response follows"
        return (
            f"{claim} the trees' probabilities, beyond the sounds themselves, overlap and adaptation "
            f"({p_text(self.p_value)}). {self._size_sentence()}"
        ).rstrip()

    def _size_sentence(self) -> str:
        if self.wave is None or self.height is None:
            return ""
        if not self.found:
            return self.wave.sentence(False, PER_BIT)
        return (
            f"Its clearest deflection is {self.height.text(PER_BIT)} at {self.wave.channel}, "
            f"{self.wave.peak_ms} ms after the stimulus."
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "finding": self.finding,
            "p_value": self.p_value,
            "reason": self.reason,
            **wave_dict(self.wave),
            "height_uv": self.height._asdict() if self.height else None,
            "unit": PER_BIT,
            "information": self.information,
            "looks": [look._asdict() for look in self.looks],
        }
