"""Tests of whether epochs differ along some contrasts, at each electrode and over the whole head.

The null distribution is that of permuting epochs within strata, taken from its first three moments. So there
are no random permutations, and a p-value can be as small as a whole cap and an early look require.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from eegprint.analysis.evidence import features
from eegprint.analysis.evidence.beats import Beats
from eegprint.analysis.evidence.features import squared_lengths
from eegprint.analysis.evidence.moments import Design, moments, tail
from eegprint.analysis.evidence.scores import (
    Family,
    Waves,
    electrode_families,
    lagged_products,
    pooled_families,
)
from eegprint.analysis.evidence.spatial import Components

SINGLE_SHARE = 0.3
"""Of the head's test, for an effect at one electrode. Tuned by benchmarks/sensitivity.py."""
ASSURED = 2.0
"""Chosen: an effect's size is given less so many standard errors, which leaves noise at 0."""


@dataclass(frozen=True, eq=False)
class Sums:
    """For each family, its `moments`. All three add up over orthogonal contrasts."""

    families: list[np.ndarray]

    def of(self, contrasts: slice) -> "Sums":
        return Sums([one[:, contrasts] for one in self.families])

    def total(self) -> "Sums":
        """All the contrasts as one."""
        return Sums([one.sum(axis=1, keepdims=True) for one in self.families])

    @staticmethod
    def joined(parts: Sequence["Sums"]) -> "Sums":
        return Sums([np.concatenate(each, axis=1) for each in zip(*(p.families for p in parts), strict=True)])


class Tester:
    """Its answers are arrays with an entry for each channel, and then one for the head.

    The residuals are those of a null model, and no permutation under it changes what is learned from them.
    The head pools the `pooled` channels. `leak` holds waveforms, as cosines, that must not count.
    """

    def __init__(
        self,
        residuals: np.ndarray,
        beats: Beats,
        strings: np.ndarray,
        pooled: np.ndarray,
        leak: np.ndarray,
        components: Components,
    ) -> None:
        self.leak, self._n_epochs = leak, residuals.shape[1]
        self._present = squared_lengths(residuals) > 0
        self._pooled = pooled[self._present[pooled].any(axis=1)]
        _, patterns = np.unique(np.packbits(self._present[pooled].T, axis=1), axis=0, return_inverse=True)
        self._alike = patterns.ravel() == np.bincount(patterns.ravel()).argmax()
        """The epochs that have the usual set of channels."""
        self._of_electrodes = electrode_families(Waves(residuals, beats, strings, leak))
        self._of_head: list[Family] = []
        if len(components.variances) > 1:
            mixed = components(residuals[pooled], beats.valid[pooled])
            self._of_head = pooled_families(Waves(mixed, beats, strings, leak), components, self._alike)
        self._families = self._of_electrodes + self._of_head

    def within(self, rows: np.ndarray, contrasts: np.ndarray, strata: np.ndarray) -> Sums:
        """For unit contrasts of these rows, each summing to 0 in every stratum."""
        order = np.argsort(strata, kind="stable")
        rows, contrasts = rows[order], contrasts[order]
        _, strata, sizes = np.unique(strata[order], return_inverse=True, return_counts=True)
        leverage = contrasts**2 * (sizes / np.maximum(sizes - 1, 1))[strata, None]
        usual = features.group_means(leverage, strata).mean(axis=1)[strata]
        design = Design(contrasts, leverage, usual, self._lingering(rows, contrasts))
        present, everywhere = self._present.T[rows], np.ones((len(rows), 1), bool)
        presences = [present] * len(self._of_electrodes)
        presences += [self._alike[rows, None] if one.is_power else everywhere for one in self._of_head]
        return Sums(
            [
                moments(family, _centred(family.values[rows], sizes, here), design)
                for family, here in zip(self._families, presences, strict=True)
            ]
        )

    def beside(self, terms: np.ndarray, contrasts: np.ndarray, blocks: np.ndarray) -> Sums:
        """For unit contrasts of all rows, orthogonal to the blocks and to the null model's other terms."""
        fitted = squared_lengths(terms) + 1 / np.bincount(blocks)[blocks]
        leverage = contrasts**2 / (1 - fitted[:, None]).clip(0.05)
        usual, rows = np.full(len(contrasts), leverage.mean()), np.arange(len(contrasts))
        design = Design(contrasts, leverage, usual, self._lingering(rows, contrasts))
        return Sums([moments(one, features.unexplained(one.values, terms), design) for one in self._families])

    def strengths(self, sums: Sums, powers: bool = True) -> np.ndarray:
        """(contrasts, channels and the head): the weighted mean of 1/p over all the tests of each."""
        single, pooled = [], []
        for n, (family, own) in enumerate(zip(self._families, sums.families, strict=True)):
            if powers or not family.is_power:
                by_unit = 1 / tail(*own) @ family.shares
                if n < len(self._of_electrodes):
                    single.append(by_unit)
                else:
                    pooled.append(by_unit.mean(axis=1))
        channels = np.sum(single, axis=0)
        head = channels[:, self._pooled].mean(axis=1) if len(self._pooled) else np.ones(len(channels))
        if pooled:
            head = SINGLE_SHARE * head + (1 - SINGLE_SHARE) * np.sum(pooled, axis=0)
        return np.column_stack([channels, head])

    def strength(self, sums: Sums) -> np.ndarray:
        """That of these contrasts together."""
        return self.strengths(sums.total())[0]

    def effect(self, sums: Sums) -> np.ndarray:
        """A lower bound on the root of the shares of variance explained, summed over smooth directions."""

        def sizes(smooth: np.ndarray) -> np.ndarray:
            excess, second, _ = smooth.sum(axis=1)[..., 0]
            return np.sqrt((excess - ASSURED * np.sqrt(2 * second)).clip(0) / self._n_epochs)

        channels = sizes(sums.families[0])
        if self._of_head:
            return np.r_[channels, sizes(sums.families[len(self._of_electrodes)])]
        return np.r_[channels, channels[self._pooled].max(initial=0)]

    def _lingering(self, rows: np.ndarray, contrasts: np.ndarray) -> np.ndarray:
        in_time = np.zeros((self._n_epochs, contrasts.shape[1]), np.float32)
        in_time[rows] = contrasts
        return lagged_products(in_time).T


def _centred(values: np.ndarray, sizes: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Takes out each stratum's mean in place. Absent epochs stay 0, so that absence itself shows nothing."""
    edges = [0, *sizes.cumsum().tolist()]
    counts = np.add.reduceat(present, edges[:-1], dtype=np.float32).clip(1)[..., None]
    for (start, stop), count in zip(pairwise(edges), counts, strict=True):
        stratum = values[start:stop]
        stratum -= stratum.sum(axis=0) / count
    if not present.all():
        values[~np.broadcast_to(present, values.shape[:2])] = 0
    return values
