"""The few learned coordinates of an epoch on which the adaptive method measures its distances."""

import numpy as np
from scipy import special

from eegprint.analysis.clustering.mixture import Mixture
from eegprint.analysis.evidence import features
from eegprint.analysis.evidence.beats import Beats

MAX_COORDINATES = 12
SMALLEST_GROUP = 3
LEAST_WEIGHT = 0.05
NEIGHBOURING_COSINES = 9
"""These four, and the factors in the code below, were tuned on the paper's tables by `eegprint reproduce`."""
LONGEST = 10.0
"""Chosen: an epoch so many medians long is an artefact, and is shortened before it can move a mean."""


class Embedding:
    """Discriminants of the waveform, and of its level and powers, which tell laws with one mean apart.

    Several channels are first mixed into the few in which the groups differ most. `leak` holds waveforms, as
    cosines, that must not count.
    """

    def __init__(self, beats: Beats, groups: np.ndarray, leak: np.ndarray) -> None:
        self._beats, used = beats, beats.valid.any(axis=0)
        spoiled = np.pad(leak, ((0, 0), (0, beats.n_wave)))[:, 1 : beats.n_wave]
        self._spoiled = np.linalg.qr(spoiled.T)[0]
        valid = beats.valid[:, used]
        waveform, summary = self._views(features.capped(beats.values.compress(used, axis=1), LONGEST))
        spread = np.median(np.abs(_centred(summary, groups)[valid]), axis=0)
        has_level = spread[0] > 0.02 * np.median(np.abs(_centred(waveform[..., :8], groups)[valid]), 0).max()
        usable = np.r_[has_level, features.has_power(summary[valid][:, 1:])]
        usable &= spread > 1e-6 * np.abs(summary[valid]).max(axis=0)
        self._scale = np.divide(1, spread, out=np.zeros_like(spread), where=usable)
        self._mixtures = Mixture(waveform, valid, groups), Mixture(summary * self._scale, valid, groups)
        waveform, summary = (mixture.fitted for mixture in self._mixtures)
        self._waveform = Discriminants(waveform, groups, spectrum=True)
        self._summary = Discriminants(summary, groups, spectrum=False)
        self.fitted = _joined(self._waveform.fitted, self._summary.fitted)
        """The coordinates of the epochs that it was learned from."""
        self.p_equal = 2 * np.minimum(
            _p_equal_jointly(waveform @ self._waveform.to_white, groups, self._mixtures[0].inflation),
            _p_equal_singly(summary[:, summary.any(axis=0)], groups, self._mixtures[1].inflation),
        )
        """For each pair of groups, a p-value for equal means that uses no direction learned from them."""

    def __call__(self, beat: np.ndarray, valid: np.ndarray) -> np.ndarray:
        """The coordinates of a later epoch, shaped (channels, times)."""
        waveform, summary = self._views(self._beats.later(beat, valid))
        waveform = self._mixtures[0](waveform, valid[:, None])
        summary = self._mixtures[1](summary * self._scale, valid[:, None])
        return _joined(self._waveform(waveform), self._summary(summary))[0]

    def _views(self, cosines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        beats, cosines = self._beats, cosines.astype(float)
        waveform = cosines[..., 1 : beats.n_wave]
        if self._spoiled.size:
            waveform -= waveform @ self._spoiled @ self._spoiled.T
        powers = features.powers(cosines, beats.n_times, beats.sfreq)
        return waveform, np.concatenate([cosines[..., :1], powers], axis=-1)


def _centred(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return np.array([features.centred(channel, groups) for channel in values])


class Discriminants:
    """The directions in which groups' means differ, each weighted by how far it stands above the noise.

    An epoch helped to find them, and would lie falsely close to its own group. `fitted` has that pull taken
    out, so each group's mean is where it would be had each epoch been left out in turn.
    """

    def __init__(self, values: np.ndarray, groups: np.ndarray, spectrum: bool) -> None:
        counts = np.bincount(groups)
        self._centre = values.mean(axis=0)
        residuals = features.centred(values, groups)
        noise_free = np.abs(residuals).max() <= 1e-9 * np.abs(values).max()
        to_white = features.whitener(values - self._centre if noise_free else residuals)
        scale = np.sqrt(counts) * (counts >= SMALLEST_GROUP)
        means = features.group_means(values - self._centre, groups) @ to_white * scale[:, None]

        relevance = _relevance(means) if spectrum and means.size else np.ones(means.shape[1])
        self.to_white = to_white = to_white * relevance
        left, strength, right = np.linalg.svd(means * relevance, full_matrices=False)
        rank = min(MAX_COORDINATES, len(counts) - 1, int(np.sum(strength > 1e-6)))
        # A singular vector's sign may differ between processors, and would change the random projections.
        signs = np.sign(left[np.abs(left).argmax(axis=0), np.arange(left.shape[1])])[:rank]
        left, strength, right = left[:, :rank] * signs, strength[:rank], right[:rank] * signs[:, None]

        size = np.sum(relevance**2)
        if spectrum:
            # A rare string's direction is little stronger than noise's mean, and must still count in full.
            weights = 1.5 * np.sqrt(np.maximum(1 - size / strength**2, 0))
        else:
            weights = np.sqrt(np.maximum(1 - (np.sqrt(size) + np.sqrt(len(counts))) ** 2 / strength**2, 0))
        weights = weights.clip(LEAST_WEIGHT, 1) / np.linalg.norm(right * relevance, axis=1)
        self._matrix = to_white @ right.T * weights
        pull = np.sum((residuals @ to_white) ** 2, axis=1) * (scale / np.maximum(counts - 1, 1))[groups]
        self.fitted = self(values) - pull[:, None] * (left * weights / strength)[groups]

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return (values - self._centre) @ self._matrix


def _relevance(means: np.ndarray) -> np.ndarray:
    """Near 1 in the bands where the groups differ by more than noise, and small elsewhere."""
    each = np.pad(np.sum(means**2, axis=0) / max(1, len(means) - 1), NEIGHBOURING_COSINES // 2, "symmetric")
    ratio = np.convolve(each, np.ones(NEIGHBOURING_COSINES), "valid") / NEIGHBOURING_COSINES
    return np.sqrt(np.clip(1 - 1.3 / ratio.clip(1e-9), 0.01, 1))


def _squared_t(values: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each pair of groups and each column: the squared difference of means, its variance and freedom."""
    counts, means = np.bincount(groups), features.group_means(values, groups)
    scatter = features.group_means((values - means[groups]) ** 2, groups) * counts[:, None]
    freedom = np.maximum(np.add.outer(counts, counts) - 2, 1)
    variance = (scatter[:, None] + scatter) * (np.add.outer(1 / counts, 1 / counts) / freedom)[..., None]
    return (means[:, None] - means) ** 2, variance + 1e-12 * values.var(axis=0) + 1e-200, freedom


def _p_equal_jointly(values: np.ndarray, groups: np.ndarray, inflation: float) -> np.ndarray:
    squares, variance, freedom = _squared_t(values, groups)
    # Satterthwaite's freedom, for each pair: groups may differ in their spectra.
    spread = features.ratio(variance, variance.sum(axis=2, keepdims=True))
    size = (features.ratio(1 + 2 / freedom, np.sum(spread**2, axis=2)) / inflation).clip(1)
    return special.fdtrc(size, size * freedom, squares.sum(axis=2) / variance.sum(axis=2).clip(1e-200))


def _p_equal_singly(values: np.ndarray, groups: np.ndarray, inflation: float) -> np.ndarray:
    squares, variance, freedom = _squared_t(values, groups)
    return max(1, values.shape[1]) * special.fdtrc(
        1, freedom, (squares / variance / inflation).max(axis=2, initial=0)
    )


def _joined(waveform: np.ndarray, summary: np.ndarray) -> np.ndarray:
    # The zero keeps one coordinate even for a flat channel.
    return np.hstack([waveform, summary, np.zeros((len(waveform), 1))])
