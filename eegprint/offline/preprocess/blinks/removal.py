"""Takes the blink component out of a recording.

The fit sees no marker, and the removal mixes channels but never times. So the cleaned EEG cannot depend on
the stimuli, or on their history, unless the recorded EEG does.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from eegprint.analysis.blinks.blinker import FEWEST_BLINKS
from eegprint.core.channels import respell
from eegprint.core.errors import InputError
from eegprint.core.records import Acquisition, Chunk, Record
from eegprint.offline.preprocess.blinks.ica import decompose
from eegprint.offline.preprocess.blinks.search import Criteria, search
from eegprint.offline.preprocess.continuous import as_recording, electrodes, load
from eegprint.stream.files import Recording

FIT_RATE, FIT_SECONDS = 100.0, 900.0


@dataclass(frozen=True, eq=False)
class Removal:
    sentence: str
    """What is removed, or why nothing is."""
    channels: tuple[str, ...] = ()
    unmixing: np.ndarray = field(default_factory=lambda: np.empty(0))
    pattern: np.ndarray = field(default_factory=lambda: np.empty(0))

    def apply(self, records: Iterable[Record]) -> Iterator[Record]:
        """A hole in one of the fitted channels hides the component, so it becomes a hole in all of them."""
        picks: list[int] = []
        for record in records:
            if isinstance(record, Acquisition):
                picks = [record.names.index(name) for name in self.channels]
            if isinstance(record, Chunk) and picks:
                data = record.data.astype(float)
                with np.errstate(invalid="ignore"):
                    data[picks] -= np.outer(self.pattern, (self.unmixing[:, None] * data[picks]).sum(axis=0))
                record = Chunk(data, record.stamps)
            yield record


def fit_removal(recording: Recording, bads: Iterable[str] = (), seed: int = 0) -> Removal:
    """Fits ICA on up to 15 minutes of excerpts. Bad channels take no part, and stay as they are."""
    acquisition, left_out = recording.acquisition, respell(list(bads), recording.acquisition.names)
    picks = [n for n in electrodes(acquisition, "eeg", "eog") if acquisition.names[n] not in left_out]
    nothing = f"No blink component was removed from {recording.path.name}"
    try:
        traces = load(as_recording(recording), picks, FIT_RATE, FIT_SECONDS)
        components = decompose(traces, seed)
    except InputError as error:
        return Removal(f"{nothing}: {error}")
    found = search(components.candidates(traces, Criteria()), traces.acquisition.sfreq, Criteria())
    if found is None or len(found[1].blinks) < FEWEST_BLINKS:
        return Removal(f"{nothing}: none of its {len(components.names)} independent components holds blinks.")
    chosen, blinks = components.names.index(found[0].name), found[1].blinks
    pattern = components.patterns[chosen]
    size = 1e6 * np.median([blink.amplitude for blink in blinks])
    sentence = (
        f"One of {len(components.names)} independent components was removed from {recording.path.name}. "
        f"It holds {len(blinks)} blinks in the {traces.seconds:.0f} s examined, "
        f"of about {size:.0f} µV at {components.channels[pattern.argmax()]}."
    )
    return Removal(sentence, components.channels, components.unmixing[chosen], pattern)
