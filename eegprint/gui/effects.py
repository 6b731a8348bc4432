"""Prediction, the contrasts and the evoked response in one form, since one panel draws them all."""

from dataclasses import dataclass, replace

from eegprint.core.contrast_names import SURPRISE
from eegprint.core.learning import PER_BIT, Prediction
from eegprint.core.results import Result
from eegprint.core.waves import ContrastResult, Wave, p_text

PREDICTION, ANY_RESPONSE = "Prediction", "Any response"


@dataclass(frozen=True, eq=False)
class ShownEffect:
    wave: Wave | None
    found: bool
    unit: str
    sentence: str
    note: str = ""
    """It is too long to stand under the wave, and goes in a tooltip."""


def effects_of(prediction: Prediction | None, result: Result | None) -> dict[str, ShownEffect]:
    effects = {}
    if prediction and prediction.p_value is not None:
        effects[PREDICTION] = ShownEffect(
            prediction.wave, prediction.found, PER_BIT, prediction_text(prediction)
        )
    if result is None:
        return effects
    for name, contrast in result.contrasts.items():
        effects[name] = _of_contrast(contrast)
    if response := result.evoked_response:
        effects[ANY_RESPONSE] = ShownEffect(response.wave, response.found, "µV", response.sentence())
    return effects


def leading_effect(effects: dict[str, ShownEffect], result: Result | None) -> str:
    """What to show until the user chooses. It ignores the sizes, so that it seldom changes."""
    if PREDICTION in effects:
        return PREDICTION
    contrasts = result.contrasts.values() if result else ()
    named = [one.name for one in contrasts if one.named and one.wave]
    found = [one.name for one in sorted(contrasts, key=_interest, reverse=True) if one.found]
    return next(iter([*named, *found, *reversed(effects)]), "")


def _of_contrast(contrast: ContrastResult) -> ShownEffect:
    if contrast.wave is None or contrast.p_value is None:
        return ShownEffect(None, False, contrast.unit, contrast.sentence())
    sentence = replace(contrast, note="").sentence()
    if contrast.found and contrast.name == SURPRISE:
        sentence += " Adaptation can give this too."
    return ShownEffect(contrast.wave, contrast.found, contrast.unit, sentence, contrast.note)


def _interest(contrast: ContrastResult) -> tuple[bool, int]:
    """Those of earlier stimuli come first, and then those with the most epochs on their smaller side."""
    ending, minus, _ = contrast.name.partition("-")
    return bool(minus) and len(ending) > 1, min(contrast.counts, default=0)


def prediction_text(prediction: Prediction) -> str:
    """A tested prediction in two lines. `Prediction.sentence` has the whole claim."""
    p, wave, height = p_text(prediction.p_value or 0.0), prediction.wave, prediction.height
    if not prediction.found:
        bound = wave.sentence(False, PER_BIT) if wave else ""
        return f"No evidence that the response follows the probabilities ({p}). {bound}"
    size = f": {height.text(PER_BIT)} at {wave.channel}, {wave.peak_ms} ms" if wave and height else ""
    return f"The response follows the probabilities ({p}){size}."
