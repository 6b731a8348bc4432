"""The principal components of a cap's noise. They need no positions, and use no label."""

import numpy as np

from eegprint.analysis.evidence import features
from eegprint.analysis.evidence.features import ratio, squared_lengths

MAX_COMPONENTS = 48
"""Tuned by benchmarks/sensitivity.py: more cost time and found no more."""
SMALLEST_VARIANCE = 1e-5
"""Chosen: a component with this share of the first's variance was lost to a reference, ICA or a bridge."""
RIDGE = 1e-3
"""Chosen: it keeps the guess of a missing channel from resting on components that hardly exist."""
FILLING_ROUNDS = 4
"""Chosen: missing channels are guessed, and the covariance is learned again, so many times."""
LEARNED_FROM = 8000
"""Chosen: so many epochs times cosines settle a covariance between channels."""


class Components:
    """Learned from residuals shaped (channels, epochs, cosines), which are 0 where a channel is missing."""

    def __init__(self, residuals: np.ndarray, valid: np.ndarray) -> None:
        n_channels, n_epochs, n_cosines = residuals.shape
        n_chosen = min(n_epochs, LEARNED_FROM // n_cosines + n_channels)
        chosen = np.linspace(0, n_epochs - 1, n_chosen).astype(int)
        sample, valid = residuals.take(chosen, axis=1), valid[:, chosen]
        self._scale = equalise(sample, valid)[:, None, None]
        self.in_time = features.whiteners(sample.reshape(-1, n_cosines))
        """Whitens the cosines of all channels alike."""
        sample = sample @ self.in_time
        is_whole, n_values = valid.all(axis=0), sample[0].size
        holed = sample[:, ~is_whole]
        sample[:, ~is_whole] = 0
        of_whole = _products(sample)
        covariance = (of_whole + _products(holed)) / n_values
        for _ in range(FILLING_ROUNDS if holed.size else 1):
            self._precision = np.linalg.inv(covariance + RIDGE * np.eye(n_channels))
            covariance = (of_whole + _products(self._filled(holed, valid[:, ~is_whole]))) / n_values
        self.variances, self._unmixing = principal_components(covariance, MAX_COMPONENTS)

    def __call__(self, values: np.ndarray, valid: np.ndarray) -> np.ndarray:
        """(components, epochs, cosines), from values that are centred as the residuals were."""
        mixed, holed = np.tensordot(self._unmixing * self._scale.ravel(), values, 1), ~valid.all(axis=0)
        filled = self._filled(values[:, holed] * self._scale, valid[:, holed])
        mixed[:, holed] = np.tensordot(self._unmixing, filled, 1)
        return mixed

    def _filled(self, values: np.ndarray, valid: np.ndarray) -> np.ndarray:
        """A missing channel gets, in place, what the others predict for it."""
        holed = np.flatnonzero(~valid.all(axis=0))
        for alike, known in features.patterns(valid[:, holed]):
            epochs = holed[alike]
            weights = -np.linalg.solve(
                self._precision[np.ix_(~known, ~known)], self._precision[np.ix_(~known, known)]
            )
            values[np.ix_(~known, epochs)] = np.tensordot(weights, values[np.ix_(known, epochs)], 1)
        return values


def equalise(residuals: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Shortens artefacts and gives all channels one size, in place. It returns each channel's factor."""
    lengths = np.sqrt(squared_lengths(residuals))
    shortening = features.shortening(lengths, 2.0)
    variances = squared_lengths(lengths * shortening) / valid.sum(axis=1).clip(1)
    scale = ratio(1, np.sqrt(variances)).astype(np.float32)
    residuals *= (shortening * scale[:, None])[..., None]
    return scale


def principal_components(covariance: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Their variances, largest first, and the mixture of the channels that gives each a variance of 1."""
    variances, vectors = np.linalg.eigh(covariance)
    kept = np.flatnonzero(variances > SMALLEST_VARIANCE * variances[-1])[::-1][:most]
    return variances[kept], (vectors[:, kept] / np.sqrt(variances[kept])).T.astype(np.float32)


def _products(sample: np.ndarray) -> np.ndarray:
    flat = sample.reshape(len(sample), -1)
    return (flat @ flat.T).astype(float)
