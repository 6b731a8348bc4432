"""Where and when an estimated wave is clearest. Its band holds everywhere, so these choices cost nothing."""

from collections.abc import Sequence

import numpy as np

from eegprint.analysis.evidence.features import bells
from eegprint.analysis.waves.band import Estimate
from eegprint.core.waves import Wave

SMOOTHING = 0.015
"""Seconds. Chosen: a deflection is sought in t smoothed so much, the width of the narrowest auditory wave."""
CLEAR = 2.0
"""The t at which one point, taken alone, differs from zero at about 5%."""
OBVIOUS = 4.5
"""Chosen, in its channel's usual standard errors: noise seldom gives a deflection this large."""
NEARLY_AS_CLEAR = 0.85
"""Chosen: the peak is the largest of the points that are this nearly as clear as the clearest."""
RIDGE = 0.01
"""Chosen, as a share of the noise's variance, so that what a low-pass has emptied is not magnified."""
ONSET = 0.02
"""Seconds after a stimulus in which the cortex has not yet responded to it."""


def described(estimate: Estimate, names: Sequence[str], times: np.ndarray) -> Wave:
    """`names` are those of all channels, estimated or not."""
    kernel = bells(times, times, SMOOTHING)
    smooth, sizes = np.array([estimate.t, estimate.values]) @ kernel / kernel.sum(axis=0).max()
    matched = _matched(estimate, times, np.sign(sizes))
    plain = np.abs(sizes) / np.median(estimate.errors, axis=1, keepdims=True)
    clearness = plain if plain.max() >= OBVIOUS else matched
    candidates = clearness >= NEARLY_AS_CLEAR * clearness.max()
    row, centre = map(int, np.unravel_index(np.argmax(np.abs(sizes) * candidates), smooth.shape))
    sign = np.sign(smooth[row, centre]) or 1
    first, last = _run_around(sign * smooth[row] >= min(abs(smooth[row, centre]) / 2, CLEAR), centre)
    near = np.arange(first, last + 1)
    near = near[np.abs(times[near] - times[centre]) <= SMOOTHING]
    column = int(near[np.argmax(sign * estimate.values[row, near])])

    heights = np.maximum(np.abs(smooth), matched)[:, near].max(axis=1)
    own_names = tuple(names[n] for n in estimate.rows)
    electrodes = tuple(own_names[n] for n in np.argsort(-heights) if heights[n] >= min(heights[row], CLEAR))
    return Wave(own_names, times, estimate.values, estimate.band(), (row, column), (first, last), electrodes)


def _matched(estimate: Estimate, times: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """The z of the best bump of this sign at each channel and time. It finds a weak one more often than t."""
    variances = estimate.in_time.diagonal()
    covariance = estimate.in_time + (RIDGE * variances.mean() or 1) * np.eye(len(times))
    scales = np.sqrt(np.mean(estimate.errors**2, axis=1, keepdims=True) / covariance.diagonal().mean())
    best = np.zeros_like(estimate.values)
    for width in (SMOOTHING, 2 * SMOOTHING, 4 * SMOOTHING):
        # Less its start, a bump can be seen in beats that are measured from their first moments too.
        bumps = from_onset(bells(times, times, width), times).T
        filters = np.linalg.solve(covariance, bumps)
        z = estimate.values / scales @ filters / np.sqrt(np.sum(bumps * filters, axis=0)).clip(1e-12)
        best = np.maximum(best, signs * z)
    return best


def from_onset(beats: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Beats measured from their first moments. A baseline before the stimulus would hold the last beat."""
    return beats - onset_level(beats, times)


def onset_level(beats: np.ndarray, times: np.ndarray) -> np.ndarray:
    return beats[..., : np.count_nonzero(times <= times[0] + ONSET)].mean(axis=-1, keepdims=True)


def _run_around(inside: np.ndarray, centre: int) -> tuple[int, int]:
    """The first and last place of the unbroken run that holds the centre."""
    outside = np.concatenate([[-1], np.flatnonzero(~inside), [len(inside)]])
    return int(outside[outside < centre].max()) + 1, int(outside[outside > centre].min()) - 1
