"""A run's gain multiplies every sensory term, so it is measured and divided out."""

import numpy as np

from eegprint.analysis.learning.terms import Projection, crossed

GAIN_SPREAD = 0.2
"""Chosen: how much runs are expected to differ. It matters only where the response is too weak to say."""
MOST_GAIN = 2.5
"""Chosen: a run with no response must not have its noise blown up."""
STEPS = 3
"""Chosen: the steps shrink fast, since the fit is nearly linear."""


def block_gains(sizes: np.ndarray, steady: Projection, blocks: np.ndarray) -> np.ndarray:
    """The gain of each response's block, by Gauss and Newton's method for sizes = gain * sensory fit."""
    blocks = np.unique(blocks, return_inverse=True)[1]
    logs = np.zeros(blocks.max() + 1)
    for _ in range(STEPS):
        levelled = sizes / np.exp(logs[blocks])
        misfit = steady.residuals(levelled)
        columns = steady.residuals(crossed(blocks, (levelled - misfit)[:, None]))
        ridge = misfit @ misfit / steady.freedom / GAIN_SPREAD**2
        curvature = columns.T @ columns + ridge * np.eye(len(logs))
        logs += np.linalg.lstsq(curvature, columns.T @ misfit - ridge * logs)[0]
        logs = (logs - logs[blocks].mean()).clip(-np.log(MOST_GAIN), np.log(MOST_GAIN))
    return np.exp(logs[blocks])
