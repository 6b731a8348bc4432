"""Whether a participant's responses follow the stimuli's probabilities, by which model, and since when."""

import math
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
        return f"{self.value:+z.1f} {unit} (95% interval {self.low:+z.1f} to {self.high:+z.1f})"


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


class StretchEffect(NamedTuple):
    """The response to surprise in some stimuli, in µV a bit. Their numbers count from 1."""

    first: int
    last: int
    condition: str
    effect: Measured

    def to_dict(self) -> dict[str, Any]:
        return {"first": self.first, "last": self.last, "condition": self.condition, **self.effect._asdict()}


class Growth(NamedTuple):
    change: Measured
    """µV a bit, from the start to the end of a straight line."""
    p_value: float
    """Like the interval, it allows for there being two tests of growth."""

    def sentence(self, where: str) -> str:
        if self.p_value > ALPHA:
            claim = "There is no evidence that the effect changes"
        else:
            claim = "The effect grows" if self.change.value > 0 else "The effect shrinks"
        return f"{claim} {where} ({p_text(self.p_value)}): {self.change.text(PER_BIT)} from start to end."

    def to_dict(self) -> dict[str, Any]:
        return {**self.change._asdict(), "p_value": self.p_value}


@dataclass(frozen=True)
class LearningCurves:
    """Effects are positive where they have the sign and shape of the whole session's."""

    by_run: tuple[StretchEffect, ...] = ()
    along_run: tuple[StretchEffect, ...] = ()
    """Here the stimuli are counted from the start of their run, and all runs are pooled."""
    growth_over_runs: Growth | None = None
    growth_along_run: Growth | None = None
    reversal: Measured | None = None
    """Stimuli from a change of rule until the response is halfway to the new one. `high` may be infinite."""
    reason: str | None = None
    """Why there are no curves."""

    def __repr__(self) -> str:
        if self.reason:
            return f"There are no learning curves. {self.reason}"
        lines = [
            f"Stimuli {one.first}-{one.last} ({one.condition}): {one.effect.text(PER_BIT)}"
            for one in self.by_run
        ]
        growths = {"over the session": self.growth_over_runs, "along a run": self.growth_along_run}
        lines += [growth.sentence(where) for where, growth in growths.items() if growth]
        if self.reversal:
            value, low, high = self.reversal
            interval = f"{low:g} to {high:g}" if math.isfinite(high) else f"{low:g} or more"
            lines.append(
                f"After a change of rule, the response is halfway to the new one in {value:g} stimuli "
                f"(95% interval {interval})."
            )
        return "\n".join(lines)

    def to_dict(self) -> dict[str, Any]:
        """An interval without an upper end has None there."""
        reversal = self.reversal._asdict() if self.reversal else {}
        return {
            "reason": self.reason,
            "unit": PER_BIT,
            "by_run": [one.to_dict() for one in self.by_run],
            "along_run": [one.to_dict() for one in self.along_run],
            "growth_over_runs": self.growth_over_runs.to_dict() if self.growth_over_runs else None,
            "growth_along_run": self.growth_along_run.to_dict() if self.growth_along_run else None,
            "reversal_stimuli": {key: n if math.isfinite(n) else None for key, n in reversal.items()} or None,
        }


class ModelScore(NamedTuple):
    """Scores are log-likelihoods of held-out beats, in nats, less that of the current stimulus alone."""

    name: str
    score: float
    error: float
    """The score's standard error."""
    behind: float
    """The first model's score less this one's."""
    behind_error: float
    tied: bool
    """Whether these data leave it level with the first."""
    memory: float | None
    """A leaky observer's time constant, in stimuli."""
    mimicked_by: tuple[str, ...]
    """The models that can give the same responses to these stimuli, so the design cannot rule them out."""


@dataclass(frozen=True)
class ModelRanking:
    models: tuple[ModelScore, ...]
    """The best first."""
    left_out: dict[str, str]
    """The models that could not be fitted, each with the reason."""
    epochs: int

    @property
    def leaders(self) -> list[str]:
        """The first model and those tied with it."""
        return [model.name for model in self.models if model.tied]

    def __getitem__(self, name: str) -> ModelScore:
        return {model.name: model for model in self.models}[name]

    def __repr__(self) -> str:
        width = max((len(model.name) for model in self.models), default=0)
        lines = [
            f"Held-out gain over the current stimulus, in nats ± standard error ({self.epochs:,} epochs):"
        ]
        for place, model in enumerate(self.models):
            standing = f"{model.behind:.1f} ± {model.behind_error:.1f} behind" if place else "first"
            notes = [f"{standing}, tied" if place and model.tied else standing]
            if model.memory:
                notes.append(f"memory {model.memory:g} stimuli")
            if model.mimicked_by:
                notes.append(f"on these stimuli a special case of {', '.join(model.mimicked_by)}")
            lines.append(
                f"  {model.name:{width}} {model.score:8.1f} ± {model.error:<5.1f} {'; '.join(notes)}"
            )
        lines += [f"Left out: {name}. {reason}" for name, reason in self.left_out.items()]
        return "\n".join([*lines, "A first place does not show learning. Only the test of prediction can."])

    def to_dict(self) -> dict[str, Any]:
        ranking = [model._asdict() | {"mimicked_by": list(model.mimicked_by)} for model in self.models]
        return {"ranking": ranking, "leaders": self.leaders, "left_out": self.left_out, "epochs": self.epochs}
