"""Patterns that channels share: principal components, their test on held-out data, and non-negative parts.

Data are channels by samples. Patterns are rows of unit length.
"""

import warnings
from dataclasses import dataclass

import numpy as np

from eegprint.core.settings import ALPHA

LONGEST_CURVE = 100
MOST_TESTED = 20
SHIFTS = 99
"""Chosen: the smallest p-value is then 0.01."""


@dataclass(frozen=True, eq=False)
class Principal:
    patterns: np.ndarray
    variances: np.ndarray
    mean: np.ndarray

    @property
    def shares(self) -> np.ndarray:
        return self.variances / self.variances.sum()


@dataclass(frozen=True, eq=False)
class SplitHalf:
    """Components of the first half, tried on the second. Errors are for 0, 1, 2 ... components."""

    first: Principal
    error: np.ndarray
    """The share of the second half's sum of squares, about the first half's mean, that is left."""
    infinity_norm: np.ndarray
    """The paper's measure: the largest sum of absolute errors on any channel."""


def principal_components(data: np.ndarray) -> Principal:
    """The eigenvectors of the covariance, strongest first, each with its largest weight positive."""
    variances, vectors = np.linalg.eigh(np.atleast_2d(np.cov(data)))
    patterns = vectors.T[::-1]
    peaks = patterns[np.arange(len(patterns)), np.abs(patterns).argmax(axis=1)]
    return Principal(patterns * np.sign(peaks)[:, None], variances[::-1].clip(0), data.mean(axis=1))


def halves(data: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return data[:, : data.shape[1] // 2], data[:, data.shape[1] // 2 :]


def split_half(data: np.ndarray) -> SplitHalf:
    early, late = halves(data)
    first = principal_components(early)
    patterns = first.patterns[:LONGEST_CURVE]
    squares, sums = np.empty((2, len(data), len(patterns) + 1))
    centred = late - first.mean[:, None]
    scores = patterns @ centred
    for channel, residual in enumerate(centred):
        for n in range(len(patterns) + 1):
            if n:
                residual -= patterns[n - 1, channel] * scores[n - 1]
            squares[channel, n], sums[channel, n] = residual @ residual, np.abs(residual).sum()
    return SplitHalf(first, squares.sum(axis=0) / squares[:, 0].sum(), sums.max(axis=0))


def shuffled(data: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each channel turned round in time by its own amount. It keeps its rate and bursts, but no partner."""
    return np.array([np.roll(row, rng.integers(len(row))) for row in data])


def shared_p_values(patterns: np.ndarray, unseen: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each leading pattern, how often shuffled channels vary as much along it as the real ones do.

    The patterns must have been fitted without these samples.
    """
    patterns = patterns[:MOST_TESTED]
    real = (patterns @ unseen).var(axis=1)
    weights = patterns * _unreferenced_gains(unseen)
    control = np.array([(weights @ shuffled(unseen, rng)).var(axis=1) for _ in range(SHIFTS)])
    return (1 + (control >= real * (1 - 1e-9)).sum(axis=0)) / (1 + SHIFTS)


def _unreferenced_gains(data: np.ndarray) -> np.ndarray:
    """Undoes the shrinking of each channel by an average reference, and is 1 without such a reference.

    The patterns get that variance back from the real channels, but not from shuffled ones.
    """
    n, variances = len(data), data.var(axis=1)
    if n < 3 or data.sum(axis=0).var() > 1e-9 * variances.sum() or not variances.all():
        return np.ones(n)
    own = (variances - variances.mean() / (n - 1)) * n / (n - 2)
    return np.sqrt(own.clip(0) / variances)


def count_shared(p_values: np.ndarray) -> int:
    """Testing in order and stopping at the first failure needs no further correction."""
    return int(np.cumprod(p_values <= ALPHA).sum())


@dataclass(frozen=True, eq=False)
class Parts:
    """Rates as sums of non-negative patterns, strongest first (Lee and Seung, 1999)."""

    patterns: np.ndarray
    activations: np.ndarray
    held_out_error: float
    """As `SplitHalf.error`, for parts of the first half."""


def non_negative_parts(rates: np.ndarray, n_parts: int, seed: int) -> Parts:
    from sklearn.decomposition import NMF
    from sklearn.exceptions import ConvergenceWarning

    early, late = halves(rates)
    model = NMF(n_parts, init="nndsvda", max_iter=400, random_state=seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # The error reported is that of the fit reached.
        model.fit(early.T)
        left = np.square(late.T - model.transform(late.T) @ model.components_).sum()
        activations = model.fit_transform(rates.T).T
    lengths = np.linalg.norm(model.components_, axis=1, keepdims=True)
    patterns, activations = model.components_ / np.where(lengths, lengths, 1), activations * lengths
    order = np.argsort(-np.linalg.norm(activations, axis=1))
    total = np.square(late - early.mean(axis=1, keepdims=True)).sum()
    return Parts(patterns[order], activations[order], float(left / total))
