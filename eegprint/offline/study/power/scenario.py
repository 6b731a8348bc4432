"""What a power analysis assumes: who listens, to what, and which finding is sought."""

import math
from dataclasses import dataclass, replace
from os import PathLike, fspath

import numpy as np

from eegprint.analysis.evidence.looks import EARLIEST
from eegprint.core.contrast_names import SURPRISE
from eegprint.core.errors import InputError
from eegprint.core.protocol import Protocol, load_protocol, single_run
from eegprint.core.protocol.tables import checked_finding
from eegprint.core.tree import ContextTree
from eegprint.offline.simulate import Stimulation
from eegprint.offline.study.design import planned_sequence, question
from eegprint.stream.simulator.profile import Kind, Profile
from eegprint.stream.simulator.recording import SimulatedSession

USUAL_STIMULI, MOST_STIMULI = 800, 20_000
FRACTIONS = (0.125, 0.25, 0.375, 0.5, 0.75, 1.0)
"""Of the most stimuli: the lengths of session that are tried."""
SENSORY_UV = 10.0
"""Chosen: the response to the sounds themselves, where the strength is that of the response to surprise."""
PILOT_JITTER = 0.5
PER_BIT_KINDS = ("surprise", "learning")


@dataclass(frozen=True, eq=False)
class Scenario:
    protocol: Protocol
    finding: str
    condition: str | None
    """None for prediction, which takes all conditions together."""
    stimuli: int
    """The longest session, over all conditions."""
    profile: Profile
    background: np.ndarray | None = None

    @classmethod
    def of(
        cls,
        heard: Protocol | str | PathLike | ContextTree,
        profile: Profile,
        background: np.ndarray | None = None,
        *,
        kind: Kind | None = None,
        finding: str | None = None,
        condition: str | None = None,
        stimuli: int | None = None,
    ) -> "Scenario":
        """Whichever of the kind and the finding is not given follows from the other."""
        if stimuli is not None and not EARLIEST <= stimuli <= MOST_STIMULI:
            raise InputError(
                f"The first verdict comes at {EARLIEST}. Give --stimuli from that to {MOST_STIMULI:,}."
            )
        if isinstance(heard, ContextTree):
            protocol = single_run(heard, stimuli or USUAL_STIMULI, interval=profile.interval)
        else:
            protocol = heard if isinstance(heard, Protocol) else load_protocol(fspath(heard))
        finding = checked_finding(finding) if finding else _usual_finding(protocol, kind)
        kind = kind or ("surprise" if finding in ("prediction", SURPRISE) else "context")
        condition = _condition(protocol, finding, condition)
        planned = protocol.runs_per_block * sum(map(protocol.run_length, protocol.blocks))
        stimuli = stimuli or min(MOST_STIMULI, protocol.rounds * planned)
        protocol = protocol.changed(rounds=max(protocol.rounds, math.ceil(stimuli / planned)))
        if reason := question(planned_sequence(protocol), finding, condition).reason:
            raise InputError(f"This design cannot test {finding}. {reason}")
        scenario = cls(protocol, finding, condition, stimuli, profile.changed(kind=kind), background)
        scenario.profile.check_used()
        if scenario.is_contrast:
            named = protocol.analysis.changed(contrasts=(*protocol.settings.contrasts, finding))
            return replace(scenario, protocol=protocol.changed(analysis=named))
        return scenario

    @property
    def is_contrast(self) -> bool:
        return self.has_wave and self.finding != "prediction"

    @property
    def has_wave(self) -> bool:
        return self.finding not in ("response", "history")

    @property
    def unit(self) -> str:
        return "µV a bit" if self.profile.kind in PER_BIT_KINDS else "µV"

    @property
    def lengths(self) -> list[int]:
        lengths = {round(fraction * self.stimuli) for fraction in FRACTIONS}
        return sorted(length for length in lengths if length >= min(EARLIEST, self.stimuli))

    def person(self, number: int, strength: float | None) -> Profile:
        """With a strength of None, the same person's noise alone."""
        person = self.profile.member(number)
        if strength is None:
            return person.changed(kind="none")
        if person.kind in PER_BIT_KINDS:
            return person.changed(strength_uv=SENSORY_UV, per_bit_uv=strength)
        return person.changed(strength_uv=strength)

    def session(self, person: Profile) -> SimulatedSession:
        """The seed is the person's ID too, so each hears sequences of their own."""
        whole = Stimulation(self.protocol, self.protocol.trees).session(
            person, self.background, str(person.seed)
        )
        rng, runs, left = np.random.default_rng([person.seed, 4]), [], self.stimuli
        for run in whole.runs:
            if left <= 0:
                break
            intervals = run.intervals[:left]
            if self.background is not None and not self.protocol.timings[run.condition].jitter:
                # A pilot holds responses to a beat of its own, which must not pass for the planted ones.
                intervals = intervals * (1 + rng.uniform(0, PILOT_JITTER, len(intervals)))
            runs.append(replace(run, symbols=run.symbols[:left], intervals=intervals))
            left -= len(intervals)
        return replace(whole, runs=runs)


def _usual_finding(protocol: Protocol, kind: Kind | None) -> str:
    if kind is None:
        return protocol.stop.finding if protocol.stop else "history"
    if kind in PER_BIT_KINDS:
        return "prediction"
    return "response" if kind in ("none", "last-stimulus") else "history"


def _condition(protocol: Protocol, finding: str, name: str | None) -> str | None:
    if finding == "prediction":
        if name:
            raise InputError("Prediction is tested over all conditions. Leave --condition out.")
        return None
    try:
        return protocol.condition(
            name or protocol.stop_condition or protocol.conditions[0].name, "--condition"
        ).name
    except ValueError as error:
        raise InputError(f"{error}.") from None
