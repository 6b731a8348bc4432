"""A whole simulated session, as the records that any other source yields."""

from collections.abc import Iterator, Mapping

import numpy as np

from eegprint.core.records import Chunk, Condition, Marker, Record
from eegprint.core.symbols import LETTERS
from eegprint.core.tree import ContextTree, built_in
from eegprint.stream.simulator.participant import Participant
from eegprint.stream.simulator.profile import Profile

REST_SECONDS = 3.0
STIMULI_PER_CHUNK = 8


def simulated_recording(
    profile: Profile,
    stimuli: int = 600,
    trees: ContextTree | Mapping[str, ContextTree] | None = None,
    background: np.ndarray | None = None,
    jitter: float = 0.0,
) -> Iterator[Record]:
    """One run of `stimuli` for each named condition, with a rest on either side.

    A lone tree, by default the ternary one, is the condition "". Stamps start at 0, and each stimulus falls
    on a sample. The profile's seed also draws the stimuli. Each interval is longer by up to `jitter` of
    itself, at random, which keeps the stimuli out of step with any rhythm in a `background`.
    """
    conditions = trees if isinstance(trees, Mapping) else {"": trees or built_in("ternary")}
    participant = Participant(profile, background)
    rest = round(REST_SECONDS * profile.sfreq)

    def chunk(until: int) -> Chunk:
        stamps = np.arange(participant.position, until) / profile.sfreq
        return Chunk(participant.read(len(stamps)), stamps)

    yield participant.acquisition
    for run, (name, tree) in enumerate(conditions.items(), 1):
        yield Condition(name, tree)
        participant.forget()
        delays = np.random.default_rng([profile.seed, 4, run]).uniform(0, jitter, stimuli).cumsum()
        beats = np.arange(stimuli) + delays
        onsets = participant.position + rest + np.round(beats * profile.interval * profile.sfreq)
        for index, symbol in enumerate(tree.sample(stimuli, [profile.seed, 2, run])):
            onset = int(onsets[index])
            if index % STIMULI_PER_CHUNK == 0:
                yield chunk(onset)
            participant.hear(onset, symbol, tree)
            yield Marker(onset / profile.sfreq, LETTERS[symbol], condition=name, run=str(run), index=index)
        yield chunk(int(onsets[-1]) + rest)
