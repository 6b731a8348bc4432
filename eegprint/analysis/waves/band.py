"""A wave's estimate, and the band that holds at all its channels and times at once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from eegprint.core.settings import ALPHA

_HEIGHTS = np.concatenate([np.geomspace(1.9, 12, 200), np.geomspace(12.5, 1e7, 200)])
"""The multiples of the standard error that a band can take."""


@dataclass(frozen=True, eq=False)
class Estimate:
    """Arrays have a row for each channel that could be estimated."""

    rows: np.ndarray
    """The places of those channels among all."""
    values: np.ndarray
    errors: np.ndarray
    """Standard errors, all above zero."""
    freedom: np.ndarray
    """The degrees of freedom of each channel's errors."""
    lengths: np.ndarray
    """How far each channel's noise turns, in radians, from the first time to the last."""
    in_time: np.ndarray
    """The noise's covariance between times, pooled over channels, in any unit."""
    noise: np.ndarray
    """Each channel's variance in one epoch, on average over time."""
    bias: np.ndarray | float = 0.0
    """The most by which the values can be off for another reason than noise."""

    @property
    def t(self) -> np.ndarray:
        return self.values / self.errors

    @cached_property
    def p_values(self) -> np.ndarray:
        """For each channel's largest t, with allowance for all channels and times."""
        heights = ((np.abs(self.values) - self.bias) / self.errors).max(axis=1, keepdims=True)
        return np.minimum(1, len(self.rows) * self._chance(heights.clip(0))[:, 0])

    def band(self, level: float = ALPHA) -> np.ndarray:
        """The half-width of the simultaneous band. The channels share the level equally."""
        low, high = np.zeros((len(self.rows), 1), int), np.full((len(self.rows), 1), len(_HEIGHTS) - 1)
        while (low < high).any():  # bisects for each channel's first height that is enough
            middle = (low + high) // 2
            is_enough = self._chance(_HEIGHTS[middle]) <= level / len(self.rows)
            low, high = np.where(is_enough, low, middle + 1), np.where(is_enough, middle, high)
        return self.errors * _HEIGHTS[high] + self.bias

    def _chance(self, heights: np.ndarray) -> np.ndarray:
        """A bound on the chance that a channel's |t| passes a height at some time.

        It must start above or cross upwards, and Rice's formula for a t process gives the mean number of
        crossings. Bonferroni's bound is the better one for noise that is not smooth.
        """
        freedom, lengths = self.freedom[:, None], self.lengths[:, None]
        at_one_time = 2 * special.stdtr(freedom, -heights)
        crossings = lengths / np.pi * (1 + heights**2 / freedom) ** ((1 - freedom) / 2)
        return np.minimum(at_one_time + crossings, at_one_time * self.values.shape[1])


def path_length(noise: np.ndarray) -> float:
    """The sum of the angles between neighbouring columns of (rows, times)."""
    norms = np.sqrt(np.einsum("nt,nt->t", noise, noise))
    products, scales = np.einsum("nt,nt->t", noise[:, 1:], noise[:, :-1]), norms[1:] * norms[:-1]
    cosines = np.divide(products, scales, out=np.zeros_like(scales), where=scales > 0)
    return float(np.arccos(cosines.clip(-1, 1)).sum())
