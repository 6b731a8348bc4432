"""Whether a signal goes on without a seam, which tells stamps that slipped from samples that were lost."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

ORDER, SEAM = 8, 8
"""The samples that a prediction uses, and the samples after a seam whose predictions are judged."""
MARGIN = 2
"""Tuned on resting EEG, where without it 1 loss in 120 looked seamless on a single channel."""
MOST_CHANNELS = 32


def is_seamless(before: np.ndarray, after: np.ndarray, n_lost: int, reach: int) -> bool:
    """Whether it is sure that these many samples were not lost within `reach` samples of the join.

    Each sample is predicted from the ones before it. The same loss is then staged at every earlier sample.
    The join is seamless if every staged loss upsets the prediction far more than anything near the join.
    A rough signal, such as white noise, hides a loss, and is never called seamless.
    """
    samples = np.hstack([before, after[:, :reach]])[:MOST_CHANNELS].astype(float)
    samples = samples[np.isfinite(samples).all(axis=1)]
    samples = samples[np.ptp(samples, axis=1) > 0]
    clear = before.shape[1] - reach - ORDER - SEAM
    if not len(samples) or clear - n_lost < 4 * reach:
        return False
    samples -= samples.mean(axis=1, keepdims=True)
    samples /= np.diff(samples).std(axis=1, keepdims=True) + 1e-9 * samples.std(axis=1, keepdims=True)
    windows = sliding_window_view(samples, ORDER + 1, axis=1)[:, :clear].reshape(-1, ORDER + 1)
    to_error = np.append(-np.linalg.lstsq(windows[:, :-1], windows[:, -1])[0], 1)
    to_errors = np.array([np.pad(to_error, (n, SEAM - 1 - n)) for n in range(SEAM)]).T
    windows = sliding_window_view(samples, ORDER + SEAM, axis=1)
    from_past, from_present = (
        windows[..., :ORDER] @ to_errors[:ORDER],
        windows[..., ORDER:] @ to_errors[ORDER:],
    )
    errors = from_past + from_present
    covariance = errors[:, :clear, 0] @ errors[:, :clear, 0].T / clear
    precision = np.linalg.pinv(covariance + 1e-3 * np.diag(np.diag(covariance)), hermitian=True)

    def upset(errors: np.ndarray) -> np.ndarray:
        return np.sum(errors * np.tensordot(precision, errors, 1), axis=(0, 2))

    staged = upset(from_past[:, : clear - n_lost] + from_present[:, n_lost:clear])
    return bool(MARGIN * upset(errors[:, clear:]).max() < staged.min())
