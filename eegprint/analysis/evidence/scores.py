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
    """Scores shaped (units, epochs, columns), and the tests to be made on each unit."""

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
        self.white = features.capped(residuals[..., :n_wave] @ to_white, LONGEST)
        self.memory = _memory(self.white, strings)
        self.bumps = shapes * ratio(1, np.sqrt(squared_lengths(shapes)))[..., None]
        strength, directions = np.linalg.eigh(transposed(shapes) @ shapes)
        self.smooth = np.ascontiguousarray(transposed(directions)[:, ::-1][:, :SMOOTH_DIRECTIONS])
        """The directions in which any smooth wave is best seen, best first."""
        strength = strength[:, ::-1][:, :SMOOTH_DIRECTIONS].clip(0)
        self.smooth_weights = ratio(strength, strength + strength[:, :1] / 2)
        self.powers = _power_scores(residuals, beats, leak)
        self.power_memory = _memory(self.powers, strings)

    def along(self, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The scores on each unit's directions, and their memory."""
        columns = transposed(directions)
        return self.white[: len(columns)] @ columns, self.memory[: len(columns)] @ columns**2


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
    smooth, smooth_memory = (
        one.swapaxes(0, 1).reshape(1, one.shape[1], -1)
        for one in waves.along(waves.smooth[:n_components, :n_directions])
    )
    smooth_weights = weights[:, :n_components, None] * waves.smooth_weights[:n_components, :n_directions]
    bumps, bump_memory = (np.ascontiguousarray(one.T) for one in waves.along(waves.bumps))
    powers, power_memory = (np.ascontiguousarray(one.T) for one in (waves.powers, waves.power_memory))
    powers *= alike[:, None]
    return [
        _sums(smooth, smooth_memory, smooth_weights.reshape(1, len(weights), -1), POOLED_SHARES["smooth"]),
        _sums(bumps, bump_memory, weights[None], POOLED_SHARES["bumps"]),
        replace(_sums(powers, power_memory, weights[None], POOLED_SHARES["powers"]), is_power=True),
    ]


def _sums(values: np.ndarray, memory: np.ndarray, weights: np.ndarray, share: float) -> Family:
    none = np.empty((1, 0, values.shape[-1]), np.float32)
    return Family(values, memory, weights, none, np.full(weights.shape[1], share / weights.shape[1]))


def _power_scores(residuals: np.ndarray, beats: Beats, leak: np.ndarray) -> np.ndarray:
    """Log powers in their median deviations, cut off at about three standard deviations."""
    if len(leak):
        spoiled = np.linalg.qr(np.pad(leak, ((0, 0), (0, residuals.shape[-1] - leak.shape[1])))[:, 1:].T)[0]
        spoiled = np.pad(spoiled, ((1, 0), (0, 0))).astype(np.float32)
        residuals = residuals - residuals @ spoiled @ spoiled.T
    logs = features.powers(residuals, beats.n_times, beats.sfreq)
    present = residuals[..., 1:2] != 0
    count = present.sum(axis=1, keepdims=True).clip(1).astype(np.float32)
    weights = transposed(present / count)
    typical = weights @ logs
    logs = (logs - typical) * present
    spread = weights @ np.abs(logs)
    filled = (typical > typical[..., :1] + np.log(1e-3)) | (np.arange(logs.shape[-1]) < 2)
    return (logs * ratio(filled & (spread > 1e-3), spread)).clip(-3.5, 3.5)


def _memory(values: np.ndarray, strings: np.ndarray) -> np.ndarray:
    """The autocorrelation of what the strings' means leave, under Bartlett's window."""
    basis = features.indicators(strings).astype(np.float32)
    basis /= np.sqrt(basis.sum(axis=0))
    noise = values - basis @ (basis.T @ values)
    products = np.stack([np.einsum("unk,unk->uk", noise[:, lag:], noise[:, :-lag]) for lag in LAGS], axis=1)
    window = (1 - LAGS / (LAGS[-1] + 1)).astype(np.float32)[:, None]
    return window * ratio(products, np.einsum("unk,unk->uk", values, values)[:, None])
