"""Where and when an estimated wave is clearest. Its band holds everywhere, so these choices cost nothing."""

from collections.abc import Sequence

import numpy as np

from eegprint.analysis.waves.band import Estimate
from eegprint.core.waves import Wave

SMOOTHING = 0.015
"""Seconds. Chosen: a deflection is sought in t smoothed so much, the width of the narrowest auditory wave."""
CLEAR = 2.0
"""The t at which one point, taken alone, differs from zero at about 5%."""
NEARLY_AS_CLEAR = 0.85
"""Chosen: the peak is the largest of the points whose t is this share of the highest."""
ONSET = 0.02
"""Seconds after a stimulus in which the cortex has not yet responded to it."""


def described(estimate: Estimate, names: Sequence[str], times: np.ndarray) -> Wave:
    """`names` are those of all channels, estimated or not."""
    kernel = np.exp(-0.5 * ((times[:, None] - times) / SMOOTHING) ** 2)
    smooth, sizes = np.array([estimate.t, estimate.values]) @ (kernel / kernel.sum(axis=0))
    # Noise differs between channels and grows along a beat, so t alone would miss the wave's own peak.
    candidates = np.abs(smooth) >= NEARLY_AS_CLEAR * np.abs(smooth).max()
    row, centre = map(int, np.unravel_index(np.argmax(np.abs(sizes) * candidates), smooth.shape))
    sign, height = np.sign(smooth[row, centre]) or 1, abs(smooth[row, centre])
    first, last = _run_around(sign * smooth[row] >= min(height / 2, CLEAR), centre)
    near = np.arange(first, last + 1)
    near = near[np.abs(times[near] - times[centre]) <= SMOOTHING]
    column = int(near[np.argmax(sign * estimate.values[row, near])])

    clearness = np.abs(smooth[:, near]).max(axis=1)
    own_names = tuple(names[n] for n in estimate.rows)
    electrodes = [own_names[n] for n in np.argsort(-clearness) if clearness[n] >= min(height, CLEAR)]
    return Wave(
        own_names, times, estimate.values, estimate.band(), (row, column), (first, last), tuple(electrodes)
    )


def from_onset(beats: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Beats measured from their first moments. A baseline before the stimulus would hold the last beat."""
    return beats - beats[..., times <= times[0] + ONSET].mean(axis=-1, keepdims=True)


def _run_around(inside: np.ndarray, centre: int) -> tuple[int, int]:
    """The first and last place of the unbroken run that holds the centre."""
    outside = np.concatenate([[-1], np.flatnonzero(~inside), [len(inside)]])
    return int(outside[outside < centre].max()) + 1, int(outside[outside > centre].min()) - 1
