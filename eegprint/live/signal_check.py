"""Whether each electrode is fit to record, judged from a few seconds of unfiltered signal."""

from dataclasses import dataclass

import numpy as np
from scipy import signal

SHORTEST = 2.0
FLAT_UV = 0.1
NOISY_UV = 50.0
NOISY_RATIO = 4.0
MAINS_UV = 20.0
OFFSET_MV = 40.0
_FEWEST_FOR_REFERENCE = 8


@dataclass(frozen=True)
class ChannelCheck:
    offset_mv: float
    noise_uv: float
    """Root mean square from 1 to 40 Hz."""
    mains_uv: float
    """Root mean square at 50 or 60 Hz, whichever is stronger."""
    alpha: float
    """The share of the power from 1 to 40 Hz that lies from 8 to 13 Hz. It rises when the eyes close."""
    problem: str | None
    """The first that applies of "missing", "flat", "noisy", "mains" and "offset"."""


SignalCheck = dict[str, ChannelCheck]


def check_signal(names: tuple[str, ...], data: np.ndarray, sfreq: float) -> SignalCheck | None:
    """Checks channels by samples in volts. None if they are too short to judge."""
    if not names or data.shape[1] < SHORTEST * sfreq:
        return None
    missing = ~np.isfinite(data).all(axis=1)
    microvolts = np.where(missing[:, None], 0.0, data * 1e6)
    offsets = microvolts.mean(axis=1)
    wave = signal.detrend(microvolts)
    alive = wave.std(axis=1) >= FLAT_UV
    # What all electrodes share, such as a BioSemi's common-mode mains, goes with any reference.
    if alive.sum() >= _FEWEST_FOR_REFERENCE:
        wave[alive] -= np.median(wave[alive], axis=0)
    second = round(sfreq)
    frequencies, _, density = signal.spectrogram(wave, sfreq, "hann", second, second // 2)

    def power(low: float, high: float) -> np.ndarray:
        """In the median second, so that a blink does not make an electrode noisy."""
        band = (frequencies > low - 0.5) & (frequencies < high + 0.5)
        return np.median(density[:, band].sum(axis=1), axis=1) * frequencies[1]

    noise = np.sqrt(power(1, 40))
    mains = np.sqrt(np.maximum(power(49, 51), power(59, 61)))
    alpha = power(8, 13) / np.maximum(noise**2, 1e-12)
    typical = np.median(noise[alive]) if alive.any() else 0.0
    problems = {
        "missing": missing,
        "flat": ~alive,
        "noisy": noise > np.clip(NOISY_RATIO * typical, NOISY_UV / 2, NOISY_UV),
        "mains": mains > MAINS_UV,
        "offset": np.abs(offsets) > OFFSET_MV * 1e3,
    }
    return {
        name: ChannelCheck(
            float(offsets[n] / 1e3),
            float(noise[n]),
            float(mains[n]),
            float(alpha[n]),
            next((problem for problem, found in problems.items() if found[n]), None),
        )
        for n, name in enumerate(names)
    }
