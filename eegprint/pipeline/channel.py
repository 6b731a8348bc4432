"""One channel of one condition, from its epochs to its findings."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from eegprint.analysis.clustering.adaptive import Adaptive, Geometry, Published
from eegprint.analysis.clustering.clusters import agreement
from eegprint.analysis.evidence.looks import looks_until
from eegprint.analysis.evidence.verdicts import Verdicts
from eegprint.analysis.order.sequence import LabelSequence, Memory
from eegprint.core.results import ChannelResult
from eegprint.pipeline.epoch_store import ChannelEpochs, EpochStore

EARLY_FITS = (24, 48)
"""Directions are learned at each look, and at these numbers of stimuli so that there is something to see."""
ORDER_STRIDE = 1000
"""Finding an order takes longer as a run grows, so it skips a beat for each so many stimuli."""


class Job(NamedTuple):
    rank: int
    """The lowest goes first: looks, then directions, then the oldest order, then stability."""
    run: Callable[[], None]


class ChannelAnalysis:
    """`update` is quick and jobs are slow. Once both are done, the findings depend on the data alone."""

    def __init__(self, row: int, store: EpochStore, sfreq: float, n_channels: int) -> None:
        self._store, self._sfreq, self._settings = store, sfreq, store.settings
        self._adaptive = self._settings.method == "adaptive"
        self._epochs = ChannelEpochs(store, row)
        self._verdicts = Verdicts(self._settings.depth, sfreq, n_channels)
        self._looked = self._fitted_at = 0

        self._geometry: Geometry | None = None
        self._clustered_at: object = None
        self._distances = np.empty((0, 0))
        self._labels: dict[str, int] = {}

        self._reviewed_at: object = None
        self._stability = np.empty((0, 0))
        self._pruned: tuple[str, ...] = ()
        self._law_labels: dict[str, int] = {}

        self._ordered_at = 0
        self._sequence: LabelSequence | None = None
        self._memory = Memory()

    def update(self) -> None:
        """Takes the new epochs into the distances and the clusters."""
        self._epochs.read()
        state = (len(self._epochs), self._looked, self._fitted_at, self._reviewed_at, self._store.tree)
        if not self._epochs.varies or state == self._clustered_at:
            return
        self._clustered_at = state
        if self._geometry is None and not self._adaptive:
            self._geometry = Published(self._epochs.evoked().shape[1], self._settings)
        if geometry := self._geometry:
            for string, epoch in self._epochs.since(len(geometry.strings), filtered=not self._adaptive):
                geometry.add(string, epoch)
            self._distances = geometry.distances(self._settings.depth)
            if (labels := self._cluster(geometry)) != self._labels:
                self._labels, self._sequence = labels, None

    def job(self, final: bool = False) -> Job | None:
        """The next piece of slow work, if there is any."""
        n_stimuli = len(self._store.histories)
        looks = looks_until(n_stimuli)
        if overdue := looks[self._looked :]:
            return Job(-1 - len(overdue), partial(self._look, *overdue[0]))
        fit = max((size for size in (*EARLY_FITS, *dict(looks)) if size <= n_stimuli), default=0)
        if self._adaptive and fit > self._fitted_at:
            return Job(-1, partial(self._fit, fit))
        due = n_stimuli if final else n_stimuli - n_stimuli // ORDER_STRIDE
        if self._ordered_at < due or (self._sequence is None and self._has_clusters):
            return Job(self._ordered_at, self._find_order)
        stage = n_stimuli if final else (fit, len(self._store.strings))
        return Job(n_stimuli + 1, partial(self._review, stage)) if self._reviewed_at != stage else None

    def finish(self) -> None:
        while job := self.job(final=True):
            job.run()
        self._geometry = None  # by far the largest part

    def result(self, fault: Callable[[], str]) -> ChannelResult:
        """`fault` says why the channel was left out of epochs."""
        epochs, strings = self._epochs, sorted(self._epochs.counts)
        problem = fault() if 2 * len(epochs) < epochs.offered else None
        if not epochs.varies:
            return ChannelResult(problem=problem or ("flat" if len(epochs) else None))
        result = ChannelResult(
            looks=self._verdicts.looks,
            p_response_raw=self._verdicts.raw[0],
            p_history_raw=self._verdicts.raw[1],
            strings=tuple(strings),
            counts=tuple(epochs.counts[string] for string in strings),
            evoked=epochs.evoked(),
            tree=self._verdicts.tree if self._adaptive else self._pruned,
            problem=problem,
        )
        if len(self._distances) < len(strings):
            return result
        labels = self._labels
        clusters = (tuple(one for one in labels if labels[one] == n) for n in sorted(set(labels.values())))
        result = replace(result, distances=self._distances.clip(0), clusters=tuple(clusters))
        if not self._has_clusters:
            return result
        return replace(
            result,
            stability=self._stability if len(self._stability) == len(strings) else result.stability,
            agreement=agreement(list(labels.values()), contexts) if (contexts := self._contexts()) else None,
            order=self._memory.order,
            map_order=self._memory.map_order,
            bits_per_symbol=self._memory.bits_per_symbol,
        )

    @property
    def _has_clusters(self) -> bool:
        """The published methods cluster whatever the evidence."""
        return bool(self._labels) and (not self._adaptive or self._verdicts.verdict != "no-evidence")

    @property
    def _ending(self) -> int:
        """How many of a string's last symbols decide its cluster."""
        pooled = self._adaptive and self._verdicts.verdict == "last-stimulus" and not self._settings.k
        return 1 if pooled else self._settings.depth

    @property
    def _published_k(self) -> int:
        """The paper is told k. It is 0 where neither user nor tree tells it, and clustering by law does."""
        return 0 if self._settings.method == "law" else self._settings.k or len(set(self._contexts()))

    def _contexts(self) -> list[str]:
        tree = self._store.tree
        if tree is None or not tree.height:
            return []
        return [tree.context_of(string) or string for string in sorted(self._epochs.counts)]

    def _groups(self) -> np.ndarray:
        endings = [string[-self._ending :] for string in sorted(self._epochs.counts)]
        return np.unique(endings, return_inverse=True)[1]

    def _cluster(self, geometry: Geometry) -> dict[str, int]:
        strings = sorted(self._epochs.counts)
        if not isinstance(geometry, Adaptive):
            if not self._published_k:
                return self._law_labels if len(self._law_labels) == len(strings) else {}
            labels = geometry.medoids(self._distances, self._published_k)
        elif self._verdicts.verdict == "insufficient-data":
            return {}
        elif self._verdicts.verdict == "no-evidence":
            return dict.fromkeys(strings, 0)
        else:
            distances = geometry.distances(1) if self._ending == 1 else self._distances
            labels = geometry.medoids(distances, self._settings.k or geometry.fewest_clusters(distances))
        return dict(zip(strings, labels[self._groups()].tolist(), strict=True))

    def _look(self, n_stimuli: int, share: float) -> None:
        histories, beats = self._epochs.until(n_stimuli)
        self._verdicts.look(n_stimuli, share, beats, histories)
        self._looked += 1

    def _fit(self, n_stimuli: int) -> None:
        histories, beats = self._epochs.until(n_stimuli)
        if len(histories) > 1:
            strings = [history[-self._settings.depth :] for history in histories]
            self._geometry = Adaptive(strings, beats, self._sfreq, self._settings)
        self._fitted_at = n_stimuli
        self.update()

    def _find_order(self) -> None:
        self.update()
        self._ordered_at = len(self._store.histories)
        if self._has_clusters:
            self._sequence = self._sequence or LabelSequence(self._labels)
            self._sequence.follow(self._store.histories)
            self._memory = self._sequence.memory(self._settings.seed, downward=not self._adaptive)

    def _review(self, stage: object) -> None:
        """The findings that need a pass over all the epochs."""
        self.update()
        if isinstance(geometry := self._geometry, Published):
            self._pruned = geometry.pruned_tree()
            if not self._published_k:
                labels = geometry.clusters_by_law().tolist()
                self._law_labels = dict(zip(sorted(self._epochs.counts), labels, strict=True))
        self._reviewed_at = stage
        self.update()
        if geometry and self._has_clusters:
            together = geometry.stability(len(set(self._labels.values())), self._ending)
            self._stability = together[np.ix_(self._groups(), self._groups())]
