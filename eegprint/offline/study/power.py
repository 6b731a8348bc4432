"""How many stimuli and participants an effect needs, by simulation through the real pipeline."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import stats

from eegprint import __version__
from eegprint.analysis import group
from eegprint.analysis.evidence.looks import looks_until, next_look
from eegprint.analysis.evidence.verdicts import Verdicts
from eegprint.core.errors import InputError
from eegprint.core.records import Epoch
from eegprint.core.settings import ALPHA, Settings
from eegprint.core.tree import ContextTree
from eegprint.offline.study.parallel import Workers
from eegprint.pipeline.pipeline import run
from eegprint.stream.simulator.profile import Profile
from eegprint.stream.simulator.recording import simulated_recording
from eegprint.stream.simulator.topography import response_pattern

POOLS = GROUPS = 100
PILOT_JITTER = 0.5


@dataclass(frozen=True)
class Cell:
    """The chance of the right verdict, with a 95% interval. One participant stands for an own verdict."""

    strength_uv: float
    stimuli: int
    participants: int
    power: float
    low: float
    high: float


@dataclass(frozen=True)
class PowerTable:
    profile: Profile
    tree: str
    pilot: bool
    conditions: int
    runs: int
    target: float
    cells: list[Cell]

    @property
    def verdict(self) -> str:
        return "history" if _has_history(self.profile) else "any response"

    def values(self, field: str) -> list[Any]:
        return sorted({getattr(cell, field) for cell in self.cells})

    def row(self, strength_uv: float, participants: int) -> list[Cell]:
        return [
            cell
            for cell in self.cells
            if (cell.strength_uv, cell.participants) == (strength_uv, participants)
        ]

    def stimuli_needed(self, strength_uv: float, participants: int) -> int | None:
        """The fewest from which on the target is met, or None if those simulated are not enough."""
        needed = None
        for cell in self.row(strength_uv, participants):
            needed = (needed or cell.stimuli) if cell.power >= self.target else None
        return needed

    def to_dict(self) -> dict[str, Any]:
        return {
            "version": __version__,
            "simulated": True,
            "verdict": self.verdict,
            "electrode": _strongest(self.profile),
            "profile": self.profile.model_dump(mode="json", exclude={"strength_uv"}),
            **{name: getattr(self, name) for name in ("tree", "pilot", "conditions", "runs", "target")},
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


def power(
    profile: Profile,
    strengths: Sequence[float],
    tree: ContextTree,
    *,
    stimuli: int = 800,
    participants: Sequence[int] = (1,),
    conditions: int = 1,
    runs: int = 40,
    target: float = 0.8,
    background: np.ndarray | None = None,
    workers: Workers | None = None,
) -> PowerTable:
    """At the strongest electrode, allowing for all the profile's channels, at each planned look.

    `runs` participants are simulated for each strength, and groups are drawn from them with replacement.
    """
    if not (looks := [size for size, _ in looks_until(stimuli)]):
        raise InputError(f"The first verdict comes at {next_look(0)} stimuli. Simulate at least so many.")
    strengths = sorted(set(strengths))
    members = [profile.member(n).changed(strength_uv=strength) for strength in strengths for n in range(runs)]
    simulate = partial(_p_values, tree=tree, stimuli=looks[-1], background=background)
    found = dict((workers or Workers()).map(simulate, members, "Simulating"))
    p_values = np.reshape([found[member] for member in members], (len(strengths), runs, len(looks), -1))

    cells = []
    for strength, pool in zip(strengths, p_values, strict=True):
        for size in sorted(set(participants)):
            for look, (own, response, history) in zip(looks, pool.transpose(1, 2, 0), strict=True):
                if size == 1:
                    estimate = _alone(own)
                else:
                    tested = history if _has_history(profile) else response
                    rng = np.random.default_rng([profile.seed, size])
                    estimate = _together(response, tested, size, len(profile.channels) * conditions, rng)
                cells.append(Cell(strength, look, size, *(round(float(value), 3) for value in estimate)))
    return PowerTable(profile, tree.name, background is not None, conditions, runs, target, cells)


def _has_history(profile: Profile) -> bool:
    return profile.kind not in ("none", "last-stimulus")


def _strongest(profile: Profile) -> str:
    return profile.channels[response_pattern(profile.channels, profile.planted).argmax()]


def _p_values(
    profile: Profile, tree: ContextTree, stimuli: int, background: np.ndarray | None
) -> list[tuple[float, ...]]:
    """At each look: the participant's own corrected p-value, and the two that a group would combine."""
    settings = Settings(channels=(_strongest(profile),), events={str(n): n for n in range(tree.n_symbols)})
    # A pilot holds responses to a beat of its own, which must not pass for the planted ones.
    jitter = 0 if background is None else PILOT_JITTER
    pipeline = run(simulated_recording(profile, stimuli, tree, background, jitter), settings)
    assert pipeline.epocher
    outcomes = [*pipeline.outcomes, *pipeline.epocher.finish()]
    verdicts = Verdicts(settings.depth, pipeline.epocher.sfreq, len(profile.channels))
    rows: list[tuple[float, ...]] = []
    for size, share in looks_until(stimuli):
        epochs = [one for one in outcomes[:size] if isinstance(one, Epoch) and one.valid[0]]
        beats = np.array([epoch.beat[0] for epoch in epochs], dtype=float)
        verdicts.look(size, share, beats, [epoch.stimulus.history for epoch in epochs])
        if verdicts.looks:
            last = verdicts.looks[-1]
            rows.append(
                (
                    last.p_history if _has_history(profile) else last.p_response,
                    *group.evened(np.array(verdicts.raw)),
                )
            )
        else:
            rows.append((1.0, 1.0, 1.0))
    return rows


def _alone(p_values: np.ndarray) -> tuple[float, float, float]:
    test = stats.binomtest(int(np.sum(p_values <= ALPHA)), len(p_values))
    return test.statistic, *test.proportion_ci(method="wilson")


def _together(
    response: np.ndarray, tested: np.ndarray, size: int, n_tests: int, rng: np.random.Generator
) -> tuple[float, float, float]:
    """The interval comes from resampling the simulated participants before drawing groups from them."""
    n = len(response)
    pools = np.vstack([np.tile(np.arange(n), (POOLS // 4, 1)), rng.integers(n, size=(POOLS, n))])
    drawn = np.take_along_axis(pools, rng.integers(n, size=(len(pools), GROUPS * size)), axis=1).reshape(
        -1, GROUPS, size
    )
    found = (group.group_p(response[drawn], tested[drawn], n_tests)[1] <= ALPHA).mean(axis=1)
    estimate, (low, high) = found[:-POOLS].mean(), np.quantile(found[-POOLS:], (0.025, 0.975))
    return estimate, min(low, estimate), max(high, estimate)
