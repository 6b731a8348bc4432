"""One simulated participant, analysed as if the session had been planned to end at each length."""

from dataclasses import dataclass

from eegprint.analysis import group
from eegprint.analysis.evidence.looks import LAST_SHARE, PlannedLook
from eegprint.analysis.evidence.verdicts import HEAD
from eegprint.core.records import Gap
from eegprint.core.waves import Wave
from eegprint.offline.study.power.scenario import Scenario
from eegprint.pipeline.contrasts import ContrastAnalysis
from eegprint.pipeline.pipeline import Pipeline, run
from eegprint.pipeline.prediction import PredictionAnalysis
from eegprint.pipeline.verdicts import VerdictAnalysis
from eegprint.stream.simulator.profile import Profile


@dataclass(frozen=True, eq=False)
class FinalLook:
    """The defaults stand for a session too short to be tested."""

    p_value: float = 1.0
    """The participant's own, with every allowance."""
    for_group: tuple[float, float] = (1.0, 1.0)
    """Of the head: the p-values for a response and for history that a group would combine."""
    wave: Wave | None = None


def final_looks(person: Profile, scenario: Scenario, lengths: list[int]) -> list[FinalLook]:
    session = scenario.session(person)
    pipeline = run(session.records(), session.settings)
    pipeline.push(Gap("the end"))  # settles the last stimuli, without the slow work of `finish`
    return [_final_look(pipeline, scenario, length) for length in lengths]


def _final_look(pipeline: Pipeline, scenario: Scenario, length: int) -> FinalLook:
    assert pipeline.epocher
    if scenario.condition is None:
        analysis = PredictionAnalysis(pipeline.outcomes, pipeline.stores, pipeline.epocher)
        analysis.look(PlannedLook(length, LAST_SHARE))
        prediction = analysis.result()
        return (
            FinalLook() if prediction.p_value is None else FinalLook(prediction.p_value, wave=prediction.wave)
        )
    own = sum(outcome.stimulus.condition == scenario.condition for outcome in pipeline.outcomes[:length])
    if not own:
        return FinalLook()
    store, look = pipeline.stores[scenario.condition], PlannedLook(own, LAST_SHARE)
    # The channels' verdicts and the test of overlap, which a whole look would add, are not needed.
    evidence = VerdictAnalysis(store, pipeline.epocher).gather(look.stimuli)
    if evidence is None:
        return FinalLook()
    if scenario.is_contrast:
        contrasts = ContrastAnalysis(store, pipeline.epocher)
        contrasts.look(look, evidence)
        contrast = contrasts.contrasts()[scenario.finding]
        return FinalLook() if contrast.p_value is None else FinalLook(contrast.p_value, wave=contrast.wave)
    needed = [evidence.response, evidence.history] if scenario.finding == "history" else [evidence.response]
    p_value = min(1.0, max(float(one.p_values[HEAD]) for one in needed) / look.share)
    response, history = group.evened([evidence.response.raw[HEAD], evidence.history.raw[HEAD]])
    return FinalLook(p_value, (response, history))
