"""The response to surprise, beside all that a brain which only hears, tires and recovers could do."""

import numpy as np
from scipy import special

from eegprint.analysis.evidence.features import ratio
from eegprint.analysis.learning.design import sensory_projection, shortage
from eegprint.analysis.learning.flips import flip_p_value, flipped
from eegprint.analysis.learning.gains import block_gains
from eegprint.analysis.learning.responses import Responses
from eegprint.analysis.learning.sequence import HeardSequence
from eegprint.analysis.learning.terms import EARLIER, LATER, Projection, SensoryTerms

MARGIN = 1.3
"""Chosen: p-values are raised by this factor, to leave room for adaptation that the terms fit only nearly."""
TOLERANCE = 0.03
"""Chosen: the share of the mean response that always counts as noise. Real responses vary far more."""
SPILL_LEVEL = 0.05
"""Chosen: the p-value under which neighbours count as reaching a beat. See benchmarks/prediction.py."""


class UntestableError(Exception):
    """These epochs allow no test. The message says why."""


class SurpriseRegression:
    """One look at one participant's beats. Its p-value allows for no other look."""

    def __init__(self, heard: HeardSequence, responses: Responses) -> None:
        self.heard, self.responses = heard, responses.where(np.isfinite(heard.surprise))
        self.places, self.terms = self.responses.places, SensoryTerms(heard)
        self.surprise, self.pairs = heard.surprise[self.places], heard.endings(2)[self.places]
        strictest = self._strictest_projection()

        coefficients = _with_tolerance(self.responses.coefficients(self.pairs))
        noise = self.responses.noise(strictest.residuals(coefficients))
        # A beat's level may hold an electrode's offset, which no gain multiplies.
        is_wave = np.arange(coefficients.shape[2]) > 0
        components = noise.components(noise.whitened(coefficients * is_wave))
        steady = Projection(
            self.pairs, np.hstack([self.terms.steady, *self.terms.neighbours(EARLIER + LATER)])[self.places]
        )
        sizes = np.tensordot(components, components.mean(axis=0)).astype(float)
        self.gains = block_gains(sizes, steady, heard.blocks[self.places])
        """Of each epoch's run."""

        sizes /= self.gains
        gains = self.gains[:, None, None].astype(np.float32)
        lags = self._spilling(components / gains, sizes - steady.residuals(sizes))
        self.projection = sensory_projection(self.terms, self.places, lags)
        self.noise = self.responses.noise(self.projection.residuals(coefficients / gains))
        """What the sensory terms leave of the beats."""
        self.unexplained = self.projection.residuals(self.surprise)
        """What they leave of surprise."""
        self.information = float(self.unexplained @ self.unexplained)

    def p_value(self, seed: int) -> float:
        # Flipped weights are made blind to the sensory terms again, as the true ones are.
        others = self.projection.residuals(flipped(self.unexplained, np.random.default_rng(seed)))
        return min(1.0, MARGIN * flip_p_value(self.noise, np.column_stack([self.unexplained, others])))

    def _strictest_projection(self) -> Projection:
        if not len(self.places):
            raise UntestableError(shortage(0, 0))
        projection = sensory_projection(self.terms, self.places)
        if reason := shortage(np.sum(projection.residuals(self.surprise) ** 2), projection.freedom):
            raise UntestableError(reason)
        if not len(self.responses.usable):
            raise UntestableError("No channel varies and is usable in half of the epochs.")
        return projection

    def _spilling(self, components: np.ndarray, fitted_sizes: np.ndarray) -> tuple[int, ...]:
        """The lags from which adapted responses reach a beat, by their tails or by an earlier filter.

        Terms for them cost a third of the information, so they are left out where the beats do not show
        them. A spill shows far more clearly than the bias that it gives, and is sought apart from surprise.
        """
        own = np.column_stack([self.terms.steady, self.terms.blocks, self.heard.surprise])[self.places]
        projection = Projection(self.pairs, own)
        residuals = projection.residuals(components)
        sizes = np.zeros(len(self.heard))
        sizes[self.places] = fitted_sizes - fitted_sizes.mean()
        sensory_pattern = np.linalg.svd(components.mean(axis=0))[0][:, 0]
        views = (residuals.reshape(len(residuals), -1), sensory_pattern @ residuals)

        spilling: tuple[int, ...] = ()
        for lags in (EARLIER, LATER):
            shifted = np.column_stack([self.heard.shifted(sizes, lag) for lag in lags])[self.places]
            basis = np.linalg.qr(projection.residuals(shifted))[0]
            if min(_explained_p_value(basis, view, projection.freedom) for view in views) < SPILL_LEVEL:
                spilling += lags
        return spilling


def _with_tolerance(coefficients: np.ndarray) -> np.ndarray:
    """Adds a little fixed noise with the mean response's scalp pattern and the beats' own spectrum.

    No terms fit every adaptation exactly, and in data with next to no noise their last error would show.
    """
    scalps, sizes, _ = np.linalg.svd(coefficients.mean(axis=0), full_matrices=False)
    noise = np.random.default_rng(0).normal(0, TOLERANCE * sizes[0], coefficients[:, :1].shape)
    scalp = scalps[:, :1] * np.sign(scalps[np.abs(scalps[:, 0]).argmax(), 0])
    spectrum = coefficients.std(axis=0).mean(axis=0)
    return coefficients + scalp * (noise * spectrum / spectrum.max()).astype(np.float32)


def _explained_p_value(basis: np.ndarray, values: np.ndarray, freedom: int) -> float:
    """Whether orthonormal columns explain any of these independent ones."""
    squares = ratio((basis.T @ values) ** 2, np.sum(values**2, axis=0) / freedom)
    return float(special.chdtrc(squares.size, squares.sum()))
