"""Whether a signal goes on without a seam, which tells stamps that slipped from samples that were lost."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

ORDER = 8
MOST_CHANNELS = 32


def is_seamless(before: np.ndarray, after: np.ndarray, n_lost: int, reach: int) -> bool:
    """Whether it is sure that these many samples were not lost within `reach` samples of the join.

    Each sample is predicted from the ones before it. The same loss is then staged at every earlier sample.
    The join is seamless if every staged loss upsets the prediction more than any sample near the join does.
    A rough signal, such as white noise, hides a loss, and is never called seamless.
    """
    samples = np.hstack([before, after[:, :reach]])[:MOST_CHANNELS].astype(float)
    samples = samples[np.isfinite(samples).all(axis=1)]
    samples = samples[np.ptp(samples, axis=1) > 0]
    clear = before.shape[1] - reach - ORDER
    if not len(samples) or clear - n_lost < 4 * reach:
        return False
    samples -= samples.mean(axis=1, keepdims=True)
    samples /= np.diff(samples).std(axis=1, keepdims=True) + 1e-9 * samples.std(axis=1, keepdims=True)
    past, present = sliding_window_view(samples[:, :-1], ORDER, axis=1), samples[:, ORDER:]
    weights = np.linalg.lstsq(past[:, :clear].reshape(-1, ORDER), present[:, :clear].ravel())[0]
    predicted = past @ weights
    errors = present - predicted
    covariance = errors[:, :clear] @ errors[:, :clear].T / clear
    precision = np.linalg.pinv(covariance + 1e-3 * np.diag(np.diag(covariance)), hermitian=True)

    def upset(errors: np.ndarray) -> np.ndarray:
        return np.sum(errors * (precision @ errors), axis=0)

    staged = upset(present[:, n_lost:clear] - predicted[:, : clear - n_lost])
    return bool(upset(errors[:, clear:]).max() < staged.min())
