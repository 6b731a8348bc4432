"""Tests of whether epochs differ along some contrasts, at each electrode and over the whole head.

The null distribution is that of permuting epochs within strata, taken from its first three moments. So there
are no random permutations, and a p-value can be as small as a whole cap and an early look require.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import special

from eegprint.analysis.evidence import features
from eegprint.analysis.evidence.beats import Beats
from eegprint.analysis.evidence.features import ratio, squared_lengths, transposed
from eegprint.analysis.evidence.scores import LAGS, Family, Waves, electrode_families, pooled_families
from eegprint.analysis.evidence.spatial import Components

SINGLE_SHARE = 0.3
"""Of the head's test, for an effect at one electrode. Tuned by benchmarks/sensitivity.py."""
ASSURED = 2.0
"""Chosen: an effect's size is given less so many standard errors, which leaves noise at 0."""


@dataclass(frozen=True, eq=False)
class Sums:
    """For each family, an array shaped (3, contrasts, units, tests).

    It holds each sum of squared z-scores less its null mean, and the sums of the second and third powers of
    its null's eigenvalues. All three add up over orthogonal contrasts.
    """

    families: list[np.ndarray]

    def of(self, contrasts: slice) -> "Sums":
        return Sums([one[:, contrasts] for one in self.families])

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
        components: Components | None,
    ) -> None:
        self.leak, self._n_epochs = leak, residuals.shape[1]
        self._present = squared_lengths(residuals) > 0
        self._pooled = pooled[self._present[pooled].any(axis=1)]
        _, patterns = np.unique(np.packbits(self._present[pooled].T, axis=1), axis=0, return_inverse=True)
        self._alike = patterns.ravel() == np.bincount(patterns.ravel()).argmax()
        """The epochs that have the usual set of channels."""
        self._families = electrode_families(Waves(residuals, beats, strings, leak))
        self._n_single = len(self._families)
        if components and len(components.variances) > 1:
            mixed = components(residuals[pooled], beats.valid[pooled])
            self._families += pooled_families(Waves(mixed, beats, strings, leak), components, self._alike)

    def within(self, rows: np.ndarray, design: np.ndarray, blocks: np.ndarray) -> Sums:
        """For unit contrasts of these rows, each summing to 0 in every block. Blocks are in order."""
        blocks = np.unique(blocks, return_inverse=True)[1]
        sizes = np.bincount(blocks)
        leverage = design**2 * (sizes / np.maximum(sizes - 1, 1))[blocks, None]
        usual = features.group_means(leverage, blocks).mean(axis=1)[blocks]
        parts = []
        lingering, present = self._lingering(rows, design), self._present[:, rows]
        for n, family in enumerate(self._families):
            values = family.values.take(rows, axis=1)
            pooled = self._alike[rows] if family.is_power else np.ones(len(rows), bool)
            _centre(values, sizes, present if n < self._n_single else pooled[None])
            parts.append(_sums(family, values, design, leverage, usual, lingering))
        return Sums(parts)

    def beside(self, terms: np.ndarray, design: np.ndarray, blocks: np.ndarray) -> Sums:
        """For unit contrasts of all rows, orthogonal to the blocks and to the null model's other terms."""
        fitted = squared_lengths(terms) + 1 / np.bincount(blocks)[blocks]
        leverage = design**2 / (1 - fitted[:, None]).clip(0.05)
        usual = np.full(len(design), leverage.mean())
        lingering, terms = self._lingering(np.arange(len(design)), design), terms.astype(np.float32)
        return Sums(
            [
                _sums(one, one.values - terms @ (terms.T @ one.values), design, leverage, usual, lingering)
                for one in self._families
            ]
        )

    def strength(self, sums: Sums, powers: bool = True) -> np.ndarray:
        """The weighted mean of 1/p over all tests of these contrasts together."""
        by_unit = [
            (1 / _tail(*one.sum(axis=1))) @ family.shares * (powers or not family.is_power)
            for one, family in zip(sums.families, self._families, strict=True)
        ]
        single = np.sum(by_unit[: self._n_single], axis=0)
        head = single[self._pooled].mean() if len(self._pooled) else 1.0
        if pooled := by_unit[self._n_single :]:
            head = SINGLE_SHARE * head + (1 - SINGLE_SHARE) * sum(one.mean() for one in pooled)
        return np.r_[single, head]

    def effect(self, sums: Sums) -> np.ndarray:
        """A lower bound on the root of the shares of variance explained, summed over smooth directions."""
        excess, second, _ = np.concatenate(
            [one.sum(axis=1)[..., 0] for one in sums.families[:: self._n_single]], axis=1
        )
        sizes = np.sqrt((excess - ASSURED * np.sqrt(2 * second)).clip(0) / self._n_epochs)
        if len(self._families) > self._n_single:
            return sizes
        return np.r_[sizes, sizes[self._pooled].max(initial=0)]

    def _lingering(self, rows: np.ndarray, design: np.ndarray) -> np.ndarray:
        """Each contrast's autocorrelation. Noise that lingers varies more along a contrast that does too."""
        in_time = np.zeros((self._n_epochs, design.shape[1]), np.float32)
        in_time[rows] = design
        return np.array([np.einsum("nq,nq->q", in_time[lag:], in_time[:-lag]) for lag in LAGS]).T


def _centre(values: np.ndarray, sizes: np.ndarray, present: np.ndarray) -> None:
    """Takes out each block's mean in place. Absent epochs stay 0, so that absence itself shows nothing."""
    for start, stop in pairwise(np.r_[0, sizes.cumsum()]):
        block, here = values[:, start:stop], present[:, None, start:stop]
        mean = (here / here.sum(axis=2, keepdims=True).clip(1)).astype(np.float32) @ block
        block -= mean if here.all() else transposed(here) * mean


def _sums(
    family: Family,
    values: np.ndarray,
    design: np.ndarray,
    leverage: np.ndarray,
    usual: np.ndarray,
    lingering: np.ndarray,
) -> np.ndarray:
    """`leverage` is each epoch's weight in each contrast's variance, and `usual` that under permutation.

    An epoch's product with itself is left out of the sums, so that no single one can make a finding.
    """
    design, leverage, usual = (one.astype(np.float32) for one in (design, leverage, usual))
    differences, squares = design.T @ values, values * values
    own = leverage.T @ squares
    weighted = values * np.sqrt(usual)[:, None]
    covariance = transposed(weighted) @ weighted
    variance = np.diagonal(covariance, axis1=1, axis2=2)[:, None]
    inflation = 1 + 2 * lingering @ family.memory

    weights = family.weights * ratio(variance > 1e-6, variance)
    excess = (differences**2 / inflation.clip(1) - own) @ transposed(weights)
    first, second, third = _traces(covariance, weights)
    per_epoch = ratio(usual**2 @ (squares @ transposed(weights)) ** 2, first**2)
    third += first * per_epoch * (2 * first**2 * per_epoch - 3 * second)
    second = (second - first**2 * per_epoch).clip(0)
    third = np.maximum(third, ratio(second**2, first))
    pairs = ((1 - np.sum(design**4, axis=0)) / (1 - np.sum(usual**2)).clip(0.5))[:, None]
    size = ratio(own @ transposed(weights), first[:, None])
    sums = [excess, second[:, None] * pairs * size**2, third[:, None] * pairs * size**3]

    directions = transposed(family.directions)
    spread = np.einsum("uij,uij->uj", covariance @ directions, directions)[:, None]
    size = ratio(own.sum(axis=2, keepdims=True), variance.sum(axis=2, keepdims=True))
    spread = spread * size * (inflation @ directions**2).clip(1)
    alive = spread > 1e-6
    single = [ratio((differences @ directions) ** 2 * alive, spread) - alive, alive, alive]
    return np.concatenate([sums, single], axis=-1, dtype=float).swapaxes(1, 2)


def _traces(covariance: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Of the first three powers of each unit's covariance, under each row of its weights."""
    roots = np.sqrt(weights)
    scaled = covariance[:, None] * roots[..., None]
    scaled *= roots[..., None, :]
    squared = scaled @ transposed(scaled)  # it is symmetric, and BLAS does half the work if it is told so
    first, second = (np.trace(power, axis1=2, axis2=3) for power in (scaled, squared))
    return first, second, np.einsum("uwij,uwij->uw", squared, scaled)


def _tail(excess: np.ndarray, second: np.ndarray, third: np.ndarray) -> np.ndarray:
    """Pearson's chi-square with the first three moments of a weighted sum of squared normals."""
    alive = (third > 1e-9) & (second > 1e-6)
    freedom = np.where(alive, ratio(second**3, third**2), 1)
    statistic = ((freedom + excess * ratio(second, third)) * alive).clip(0)
    # Most tests have one degree of freedom, whose tail is much quicker to find.
    tail, others = special.erfc(np.sqrt(statistic / 2)), freedom != 1
    tail[others] = special.chdtrc(freedom[others], statistic[others])
    return tail.clip(1e-250)


def orthonormal(columns: np.ndarray) -> np.ndarray:
    """A basis of the columns' span, for columns made of counts."""
    values, vectors = np.linalg.eigh(columns.T @ columns)
    kept = values > 1e-7
    return columns @ (vectors[:, kept] / np.sqrt(values[kept]))
