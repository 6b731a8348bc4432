"""One condition's stimuli and epochs so far, which all its channels read."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator

import numpy as np

from eegprint.core.errors import InputError
from eegprint.core.records import Epoch, Outcome
from eegprint.core.settings import MAX_STRINGS, Settings
from eegprint.core.symbols import LETTERS
from eegprint.core.tree import ContextTree, recognise


class EpochStore:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.histories: list[str] = []
        """One for every stimulus."""
        self.epochs: list[tuple[int, Epoch]] = []
        """Each with the place of its stimulus."""
        self.symbols: Counter[str] = Counter()
        self.dropped: Counter[str] = Counter()
        self.strings: set[str] = set()
        self.stated_tree: ContextTree | None = None
        self._recognised: ContextTree | None = None

    @property
    def tree(self) -> ContextTree | None:
        return self.stated_tree or self._recognised

    def add(self, outcome: Outcome) -> None:
        stimulus, depth = outcome.stimulus, self.settings.depth
        if isinstance(outcome, Epoch):
            self.epochs.append((len(self.histories), outcome))
        else:
            self.dropped[outcome.reason] += 1
        self.histories.append(stimulus.history)
        self.symbols[LETTERS[stimulus.symbol]] += 1
        if len(stimulus.history) >= depth and stimulus.history[-depth:] not in self.strings:
            self.strings.add(stimulus.history[-depth:])
            if len(self.strings) > MAX_STRINGS:
                raise InputError(
                    f"The stimuli form over {MAX_STRINGS} different strings of length {depth}, too many to "
                    "compare. Use a smaller --depth, or fewer symbols."
                )
            self._recognised = recognise(self.strings)


class ChannelEpochs:
    """The store's epochs in which one channel is usable."""

    def __init__(self, store: EpochStore, row: int) -> None:
        self._store, self._row = store, row
        self.counts: Counter[str] = Counter()
        self.offered = 0
        """The store's epochs read so far, usable or not."""
        self.varies = False
        self._epochs: list[Epoch] = []
        self._places: list[int] = []
        self._sums: dict[str, np.ndarray] = {}

    def __len__(self) -> int:
        return len(self._epochs)

    def read(self) -> None:
        for place, epoch in self._store.epochs[self.offered :]:
            self.offered += 1
            if epoch.valid[self._row]:
                string, data = self._string(epoch), epoch.data[self._row].astype(float)
                self._epochs.append(epoch)
                self._places.append(place)
                self.counts[string] += 1
                self._sums[string] = self._sums.get(string, 0) + data
                self.varies = self.varies or bool(np.ptp(data))

    def evoked(self) -> np.ndarray:
        """The mean of each string, in sorted order."""
        return np.array([self._sums[string] / n for string, n in sorted(self.counts.items())])

    def until(self, n_stimuli: int) -> tuple[list[str], np.ndarray]:
        """The histories and beats that the first stimuli gave."""
        self.read()
        epochs = self._epochs[: bisect_left(self._places, n_stimuli)]
        return [one.stimulus.history for one in epochs], np.array(
            [one.beat[self._row] for one in epochs], float
        )

    def since(self, start: int, filtered: bool) -> Iterator[tuple[str, np.ndarray]]:
        """The string and the samples of each epoch from this one on."""
        for epoch in self._epochs[start:]:
            yield self._string(epoch), (epoch.data if filtered else epoch.beat)[self._row]

    def _string(self, epoch: Epoch) -> str:
        return epoch.stimulus.history[-self._store.settings.depth :]
