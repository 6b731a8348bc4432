"""When, where and how large the response to one bit of surprise is."""

import numpy as np
from scipy import special

from eegprint.analysis.evidence.features import bump_shapes, indicators
from eegprint.analysis.learning.regression import SurpriseRegression
from eegprint.analysis.waves.describe import from_onset
from eegprint.analysis.waves.linear import LinearModel, coefficient_weights, without_artefacts
from eegprint.core.learning import Measured
from eegprint.core.settings import ALPHA
from eegprint.core.waves import Wave


def surprise_size(regression: SurpriseRegression) -> tuple[Wave, Measured] | tuple[None, None]:
    """The wave, in volts a bit at the typical run's gain, and the height of its clearest deflection."""
    responses, noise = regression.responses, regression.noise
    beats = np.where(responses.valid[..., None], responses.beats, 0)
    beats /= regression.gains[:, None, None].astype(np.float32)
    rules = regression.heard.rules[regression.places]
    valid = without_artefacts(beats, responses.valid, regression.pairs * (rules.max() + 1) + rules)
    sensory = np.hstack([indicators(regression.pairs), regression.projection.basis])
    design = np.column_stack([sensory, regression.surprise])
    weights = coefficient_weights(regression.surprise, sensory, valid)
    estimate = LinearModel(from_onset(beats, responses.times), valid, design).estimate(weights)

    # All channels together see the deflection's latency and width sooner than any one does.
    shapes = bump_shapes(responses.times, spacing=0.5)
    seen = np.tensordot(regression.unexplained.astype(np.float32), noise.white, 1) @ noise.matched(shapes).T
    shape = shapes[np.sum((noise.unmixing @ seen) ** 2, axis=0).argmax()]
    heights = LinearModel((beats @ noise.height_filter(shape))[..., None], valid, design).estimate(weights)
    if estimate is None or heights is None:
        return None, None

    names, clearness = tuple(responses.names[row] for row in estimate.rows), np.abs(heights.t[:, 0])
    row, inside = int(clearness.argmax()), np.flatnonzero(shape >= 0.5)
    wave = Wave(
        names,
        responses.times,
        estimate.values,
        estimate.band(),
        peak=(row, int(shape.argmax())),
        stretch=(int(inside[0]), int(inside[-1])),
        electrodes=tuple(names[n] for n in np.argsort(-clearness) if clearness[n] >= clearness[row] / 2),
    )
    # The interval holds for every channel and shape at once, so it holds for the chosen ones.
    reach = -special.stdtrit(heights.freedom[row], ALPHA / 2 / len(shapes) / len(names))
    return wave, Measured.around(1e6 * heights.values[row, 0], 1e6 * reach * heights.errors[row, 0])
