"""Families of scores for each epoch, each suited to another kind of effect: at one electrode, or on all."""

from dataclasses import dataclass, replace

import numpy as np

from eegprint.analysis.evidence import features
from eegprint.analysis.evidence.beats import Beats
from eegprint.analysis.evidence.features import ratio, squared_lengths, transposed
from eegprint.analysis.evidence.spatial import Components

LAGS = np.arange(1, 7)
"""Chosen: the beats over which noise may linger."""
LONGEST = 1.0
"""In medians, for a whitened epoch. Tuned by benchmarks/sensitivity.py, as are all the constants below."""
SMOOTH_DIRECTIONS = 16
ELECTRODE_SHARES = {"bumps": 0.45, "smooth": 0.35, "broad": 0.1, "powers": 0.1}
POOLED_SHARES = {"bumps": 0.6, "smooth": 0.33, "powers": 0.07}
EXPONENTS = np.array([0, 0.4, 1])
"""Components are weighted by these powers of their variance, since no one weighting suits every head."""
POOLED_SMOOTH = (20, 14)
"""The components, and the smooth directions of each, that are summed into one test."""


@dataclass(frozen=True, eq=False)
class Family:
    """Scores shaped (epochs, units, columns), and the tests to be made on each unit."""

    values: np.ndarray
    memory: np.ndarray
    """(units, lags, columns): the noise's autocorrelation from beat to beat."""
    weights: np.ndarray
    """(units, sums, columns): each row is a test of a weighted sum of squared z-scores."""
    directions: np.ndarray
    """(units, directions, columns): each row is a test along one direction."""
    shares: np.ndarray
    """Of the error rate, for the sums and then the directions."""
    is_power: bool = False


class Waves:
    """Residuals shaped (units, epochs, cosines), each unit whitened by its own noise, and matched filters."""

    def __init__(self, residuals: np.ndarray, beats: Beats, strings: np.ndarray, leak: np.ndarray) -> None:
        n_wave = beats.n_wave
        to_white = features.whiteners(residuals[..., :n_wave])
        shapes = features.bumps(beats.n_times, beats.sfreq)[:, :n_wave] @ to_white
        shapes *= ratio(1, np.sqrt(squared_lengths(shapes)))[..., None]
        if len(leak):
            spoiled = np.linalg.qr(transposed(leak.astype(np.float32) @ to_white))[0]
            to_white = to_white - to_white @ spoiled @ transposed(spoiled)
            shapes -= shapes @ spoiled @ transposed(spoiled)
        self.white = _by_epoch(residuals[..., :n_wave], to_white)
        """(epochs, units, cosines)"""
        self.white *= features.shortening(np.sqrt(squared_lengths(self.white)).T, LONGEST).T[..., None]
        self.memory = _memory(self.white, strings)
        self.bumps = shapes * ratio(1, np.sqrt(squared_lengths(shapes)))[..., None]
        strength, directions = np.linalg.eigh(transposed(shapes) @ shapes)
        self.smooth = np.ascontiguousarray(transposed(directions)[:, ::-1][:, :SMOOTH_DIRECTIONS])
        """The directions in which any smooth wave is best seen, best first."""
        strength = strength[:, ::-1][:, :SMOOTH_DIRECTIONS].clip(0)
        self.smooth_weights = ratio(strength, strength + strength[:, :1] / 2)
        self.powers = np.ascontiguousarray(_power_scores(residuals, beats, leak).swapaxes(0, 1))
        self.power_memory = _memory(self.powers, strings)

    def along(self, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The scores on each unit's directions, and their memory."""
        columns = transposed(directions)
        white, memory = self.white.swapaxes(0, 1)[: len(columns)], self.memory[: len(columns)]
        return _by_epoch(white, columns), memory @ columns**2


def electrode_families(waves: Waves) -> list[Family]:
    """Each electrode is a unit. The first family also gives the size of an effect."""
    shares, (n_units, n_bumps, n_cosines) = ELECTRODE_SHARES, waves.bumps.shape
    n_powers = waves.powers.shape[-1]
    return [
        _sums(*waves.along(waves.smooth), waves.smooth_weights[:, None], shares["smooth"]),
        Family(
            waves.white,
            waves.memory,
            np.ones((n_units, 1, n_cosines), np.float32),
            waves.bumps,
            np.r_[shares["broad"], np.full(n_bumps, shares["bumps"] / n_bumps)],
        ),
        Family(
            waves.powers,
            waves.power_memory,
            np.empty((n_units, 0, n_powers), np.float32),
            np.eye(n_powers, dtype=np.float32)[None],
            np.full(n_powers, shares["powers"] / n_powers),
            is_power=True,
        ),
    ]


def pooled_families(waves: Waves, components: Components, alike: np.ndarray) -> list[Family]:
    """Sums over the components: for any smooth wave, for each bump, and for each band's power.

    A guessed channel has less power than a real one, so powers count in the epochs that are `alike` alone.
    """
    weights = ((components.variances / components.variances[0]) ** EXPONENTS[:, None]).astype(np.float32)
    n_components, n_directions = POOLED_SMOOTH
    smooth, smooth_memory = waves.along(waves.smooth[:n_components, :n_directions])
    smooth = smooth.reshape(len(smooth), 1, -1)
    smooth_memory = smooth_memory.swapaxes(0, 1).reshape(1, len(LAGS), -1)
    smooth_weights = weights[:, :n_components, None] * waves.smooth_weights[:n_components, :n_directions]
    # Each bump, or each band, becomes a unit whose columns are the components.
    bumps, bump_memory = waves.along(waves.bumps)
    bumps, bump_memory = transposed(bumps).copy(), bump_memory.T
    powers, power_memory = transposed(waves.powers * alike[:, None, None]).copy(), waves.power_memory.T
    return [
        _sums(smooth, smooth_memory, smooth_weights.reshape(1, len(weights), -1), POOLED_SHARES["smooth"]),
        _sums(bumps, bump_memory, weights[None], POOLED_SHARES["bumps"]),
        replace(_sums(powers, power_memory, weights[None], POOLED_SHARES["powers"]), is_power=True),
    ]


def lagged_products(values: np.ndarray) -> np.ndarray:
    """For each of the `LAGS`, the sum of each epoch's values times those of the epoch so much earlier."""
    return np.array([np.einsum("n...,n...->...", values[lag:], values[:-lag]) for lag in LAGS])


def _by_epoch(values: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """Each unit's values times its matrix, with the epochs first, since every test picks and weighs them."""
    scores = np.empty((values.shape[1], len(values), matrices.shape[-1]), np.float32)
    np.matmul(values, matrices, out=scores.swapaxes(0, 1))
    return scores


def _sums(values: np.ndarray, memory: np.ndarray, weights: np.ndarray, share: float) -> Family:
    none = np.empty((1, 0, values.shape[-1]), np.float32)
    return Family(values, memory, weights, none, np.full(weights.shape[1], share / weights.shape[1]))


def _power_scores(residuals: np.ndarray, beats: Beats, leak: np.ndarray) -> np.ndarray:
    """Log powers in their median deviations, cut off at about three standard deviations."""
    if len(leak):
        spoiled = np.linalg.qr(np.pad(leak, ((0, 0), (0, residuals.shape[-1] - leak.shape[1])))[:, 1:].T)[0]
        spoiled = np.pad(spoiled, ((1, 0), (0, 0))).astype(np.float32)
        residuals = residuals @ (np.eye(len(spoiled), dtype=np.float32) - spoiled @ spoiled.T)
    logs = features.powers(residuals, beats.n_times, beats.sfreq)
    present = residuals[..., 1:2] != 0
    count = present.sum(axis=1, keepdims=True).clip(1).astype(np.float32)
    weights = transposed(present / count)
    typical = weights @ logs
    logs = (logs - typical) * present
    spread = weights @ np.abs(logs)
    filled = features.has_power(typical)[:, None]
    return (logs * ratio(filled & (spread > 1e-3), spread)).clip(-3.5, 3.5)


def _memory(values: np.ndarray, strings: np.ndarray) -> np.ndarray:
    """The autocorrelation of what the strings' means leave, under Bartlett's window."""
    members = features.indicators(strings)
    products = lagged_products(features.unexplained(values, members / np.sqrt(members.sum(axis=0))))
    window = (1 - LAGS / (LAGS[-1] + 1)).astype(np.float32)[:, None]
    return window * ratio(products, np.einsum("nuk,nuk->uk", values, values)).swapaxes(0, 1)
