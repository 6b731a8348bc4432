"""A whole simulated session, as the records that any other source yields."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from eegprint.core.records import Chunk, Condition, Marker, Plan, Record
from eegprint.core.symbols import LETTERS
from eegprint.core.tree import ContextTree, built_in
from eegprint.stream.simulator.participant import Participant
from eegprint.stream.simulator.profile import Profile

REST_SECONDS = 3.0
STIMULI_PER_CHUNK = 8


@dataclass(frozen=True, eq=False)
class PlayedRun:
    condition: str
    symbols: Sequence[int] | np.ndarray
    intervals: np.ndarray
    """Seconds from each stimulus to the next. The last counts only if the next run is joined to this one."""
    rest: float | None = 2 * REST_SECONDS
    """Seconds from the last stimulus of the run before. None joins the two: rhythm and history go on."""


def simulated_recording(
    profile: Profile,
    stimuli: int = 600,
    trees: ContextTree | Mapping[str, ContextTree] | None = None,
    background: np.ndarray | None = None,
    jitter: float = 0.0,
) -> Iterator[Record]:
    """One run of `stimuli` for each named condition, with a rest on either side.

    A lone tree, by default the ternary one, is the condition "". The profile's seed also draws the stimuli.
    Each interval is longer by up to `jitter` of itself, at random, which keeps the stimuli out of step with
    any rhythm in a `background`.
    """
    conditions = trees if isinstance(trees, Mapping) else {"": trees or built_in("ternary")}
    runs = drawn_runs(profile, conditions, [(name, stimuli) for name in conditions], jitter)
    return played_recording(profile, runs, conditions, background)


def drawn_runs(
    profile: Profile, trees: Mapping[str, ContextTree], order: Sequence[tuple[str, int]], jitter: float = 0.0
) -> list[PlayedRun]:
    """A run for each condition and length in `order`, at the profile's interval and from its seed."""
    runs = []
    for run, (name, stimuli) in enumerate(order, 1):
        delays = np.random.default_rng([profile.seed, 4, run]).uniform(0, jitter, stimuli)
        symbols = trees[name].sample(stimuli, [profile.seed, 2, run])
        runs.append(PlayedRun(name, symbols, (1 + delays) * profile.interval))
    return runs


def played_recording(
    profile: Profile,
    runs: Sequence[PlayedRun],
    trees: Mapping[str, ContextTree],
    background: np.ndarray | None = None,
) -> Iterator[Record]:
    """The participant hears these runs. Stamps start at 0, and each stimulus falls on a sample."""
    participant = Participant(profile, background)

    def chunk(until: int) -> Chunk:
        stamps = np.arange(participant.position, until) / profile.sfreq
        return Chunk(participant.read(len(stamps)), stamps)

    planned: Counter[str] = Counter()
    for run in runs:
        planned[run.condition] += len(run.symbols)
    yield participant.acquisition
    yield Plan(planned.total(), dict(planned))
    yield from (Condition(name, trees[name]) for name in planned)
    time, onset = REST_SECONDS, 0
    for number, run in enumerate(runs, 1):
        if number > 1 and run.rest is not None:
            time = onset / profile.sfreq + run.rest
            participant.forget()
        participant.start_run()
        for index, (symbol, interval) in enumerate(zip(run.symbols, run.intervals, strict=True)):
            onset = round(time * profile.sfreq)
            if index % STIMULI_PER_CHUNK == 0:
                yield chunk(onset)
            participant.hear(onset, symbol, trees[run.condition])
            yield Marker(
                onset / profile.sfreq, LETTERS[symbol], condition=run.condition, run=str(number), index=index
            )
            time += interval
    yield chunk(onset + round(REST_SECONDS * profile.sfreq))
