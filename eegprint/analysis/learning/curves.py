"""How the response to surprise changes over a session, along a run, and after a change of rule."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from eegprint.analysis.evidence.features import indicators
from eegprint.analysis.learning.regression import SurpriseRegression
from eegprint.analysis.learning.sequence import HeardSequence
from eegprint.analysis.learning.terms import Projection, crossed
from eegprint.core.learning import Growth, LearningCurves, Measured, StretchEffect
from eegprint.core.settings import ALPHA

PARTS_OF_A_RUN = 4
LEAST_INFORMATION = 2.0
"""Squared bits. Chosen: a stretch with less has an interval too wide to draw."""
HALFWAYS = (0, 1, 2, 3, 4, 6, 8, 11, 16, 23, 32, 45, 64, 90, 128)
"""The numbers of stimuli that are tried, for the response to go halfway from one rule to the next."""
MOST_BITS = 8.0
"""Chosen: the surprise at a stimulus that the rule before calls impossible."""
STEADINESS = 0.05
"""The share of the effect that is added to each error, since capped artefacts and measured gains scale it
a little. Tuned by the curves of benchmarks/prediction.py, where a large steady effect seemed to change."""
GROWTH_TESTS = 2
"""Over the session and along a run. Their p-values and intervals allow for both."""
Z = float(special.ndtri(1 - ALPHA / 2))
TOO_FAINT = "The effect is too faint to be followed through parts of the session."


class _Slope(NamedTuple):
    value: float
    error: float

    def scaled(self, scale: float) -> Measured:
        return Measured.around(scale * self.value, scale * Z * self.error)

    def growth(self, scale: float) -> Growth:
        two_sided = 2 * special.ndtr(-abs(self.value) / self.error)
        reach = special.ndtri(1 - ALPHA / 2 / GROWTH_TESTS)
        change = Measured.around(scale * self.value, scale * reach * self.error)
        return Growth(change, min(1.0, GROWTH_TESTS * float(two_sided)))


def learning_curves(regression: SurpriseRegression, height_uv: float) -> LearningCurves:
    """For a participant in whom prediction was found. `height_uv` is the whole effect, and sets the scale."""
    heard, places = regression.heard, regression.places
    meter, blocks = _Meter(regression), heard.blocks[places]
    by_run = meter.slopes(blocks)
    precisions = np.array([slope.error**-2 for slope in by_run.values()])
    total = precisions @ [slope.value for slope in by_run.values()]
    if total <= Z * math.sqrt(precisions.sum()):
        return LearningCurves(reason=TOO_FAINT)
    scale = abs(height_uv) * precisions.sum() / total

    runs = []
    for block, slope in by_run.items():
        first, last = np.flatnonzero(heard.blocks == block)[[0, -1]].tolist()
        runs.append(StretchEffect(first + 1, last + 1, heard.conditions[first], slope.scaled(scale)))

    position = heard.within_run[places]
    parts = position * PARTS_OF_A_RUN // (position.max() + 1)
    along = []
    for part, slope in meter.slopes(parts).items():
        own = position[parts == part]
        along.append(StretchEffect(int(own.min()) + 1, int(own.max()) + 1, "", slope.scaled(scale)))

    trends = [meter.trend(time / max(1, time.max())) for time in (places, position)]
    over_runs, along_run = (trend.growth(scale) if trend else None for trend in trends)
    return LearningCurves(tuple(runs), tuple(along), over_runs, along_run, meter.halfway())


class _Meter:
    """Measures slopes against surprise, each through a filter that was learned without that slope's noise."""

    def __init__(self, regression: SurpriseRegression) -> None:
        self._regression = regression
        self._beats = regression.noise.even_components()
        # Sensory responses that fade along a run must not pass for a change in the response to surprise.
        heard, places = regression.heard, regression.places
        sensory = np.column_stack([indicators(heard.symbols), regression.terms.depletion])
        fading = regression.projection.residuals((heard.within_run[:, None] * sensory)[places])
        self._fading = Projection(np.zeros(len(places), int), fading)

    def slopes(self, stretches: np.ndarray) -> dict[int, _Slope]:
        """By stretch, for those that hold enough information."""
        columns = self._unexplained(crossed(stretches, self._regression.surprise[:, None]))
        found = {
            int(stretch): self._slope(columns[:, n], np.delete(columns, n, axis=1))
            for n, stretch in enumerate(np.unique(stretches))
        }
        return {stretch: slope for stretch, slope in found.items() if slope}

    def trend(self, time: np.ndarray) -> _Slope | None:
        """The change in the slope as `time` goes from 0 to 1."""
        surprise = self._regression.surprise
        return self._slope(self._unexplained(surprise * time), self._unexplained(surprise[:, None]))

    def halfway(self) -> Measured:
        """By profile likelihood, if the old rule's surprise gives way to the new one's exponentially."""
        heard, places = self._regression.heard, self._regression.places
        new, old = self._regression.surprise, surprise_by_last_rule(heard)[places]
        # Beyond a third of a rule's reign, following it late looks like following it with the other sign.
        reign = len(heard) / (1 + np.count_nonzero(np.diff(heard.rules)))
        tried, fits = [n for n in HALFWAYS if n <= max(1, reign / 3)], []
        for halfway in tried:
            lingering = 0.5 ** (heard.since_change[places] / halfway) if halfway else 0
            column = self._unexplained(new + lingering * (old - new))
            fits.append(np.linalg.norm(np.tensordot(column, self._beats, 1), 2) ** 2 / (column @ column))
        # The interval reaches the first values that are ruled out, since those between were not tried.
        likely = np.flatnonzero(np.array(fits) >= max(fits) - Z**2)
        ends = [0, *tried, math.inf]
        return Measured(tried[int(np.argmax(fits))], ends[likely[0]], ends[likely[-1] + 2])

    def _unexplained(self, columns: np.ndarray) -> np.ndarray:
        return self._fading.residuals(self._regression.projection.residuals(columns))

    def _slope(self, column: np.ndarray, others: np.ndarray) -> _Slope | None:
        others = others[:, np.linalg.norm(others, axis=0) > 1e-6]
        own = column - others @ np.linalg.lstsq(others, column, rcond=1e-6)[0]
        if own @ own < LEAST_INFORMATION:
            return None
        weights, whole = own / (own @ own), self._regression.unexplained
        elsewhere = whole - own * (weights @ whole)
        scalp, _, course = np.linalg.svd(np.tensordot(elsewhere, self._beats, 1))
        sizes = scalp[:, 0] @ self._beats @ course[0]
        overall = whole @ sizes / (whole @ whole)
        squares = (sizes - overall * whole) ** 2
        projection = self._regression.projection
        pooled = weights @ weights * squares.sum() / projection.freedom
        unequal = weights**2 @ (squares / (1 - projection.leverage).clip(0.05))
        return _Slope(
            float(weights @ sizes), math.hypot(math.sqrt(max(pooled, unequal)), STEADINESS * overall)
        )


def surprise_by_last_rule(heard: HeardSequence) -> np.ndarray:
    """Under the rule before the present one, or under the present one where that gives no chance."""
    before = np.arange(len(heard)) - heard.since_change - 1
    bits = heard.surprise_under([heard.conditions[place] for place in before.clip(0)]).clip(max=MOST_BITS)
    return np.where((before < 0) | np.isnan(bits), heard.surprise, bits)
