"""The published cleaning, and the features of each window."""

import numpy as np
from scipy import signal

from eegprint.analysis.glitches import deglitched

HIGHPASS, NOTCH_HALF_WIDTH = 1.0, 3.0
LOWEST, HIGHEST = 1.0, 40.0
SUMMARIES = ("peak frequency", "mean frequency", "magnitude", "power")
MAINS_RATIO = 3.0


def find_mains(data: np.ndarray, sfreq: float) -> int | None:
    """50 or 60, whichever stands further above its neighbours in the first minutes, or None."""
    excerpt = np.array([deglitched(row[: round(120 * sfreq)]) for row in data])
    frequencies, power = signal.welch(excerpt, sfreq, nperseg=min(round(2 * sfreq), excerpt.shape[1]))
    power = np.median(power, axis=0)

    def prominence(hum: int) -> float:
        away = np.abs(frequencies - hum)
        around = np.median(power[(away > 2) & (away < 7)])
        return float(power[away <= 1].max() / around) if around > 0 else 0.0

    heard = {hum: prominence(hum) for hum in (50, 60) if hum + NOTCH_HALF_WIDTH < sfreq / 2}
    return max((hum for hum in heard if heard[hum] > MAINS_RATIO), key=heard.__getitem__, default=None)


def clean(samples: np.ndarray, sfreq: float, mains: int | None) -> np.ndarray:
    """Causal Butterworth filters: a high-pass, and band-stops at the mains and its first harmonic."""
    hums = [hum for hum in (mains, 2 * mains) if hum + NOTCH_HALF_WIDTH < sfreq / 2] if mains else []
    stops = [[hum - NOTCH_HALF_WIDTH, hum + NOTCH_HALF_WIDTH] for hum in hums]
    sections = [
        signal.butter(2, HIGHPASS, "highpass", fs=sfreq, output="sos"),
        *(signal.butter(3, stop, "bandstop", fs=sfreq, output="sos") for stop in stops),
    ]
    # Without a mirrored run-up, the filters' start would be a state of its own.
    run_up = round(3 * sfreq)
    return signal.sosfilt(np.vstack(sections), np.pad(deglitched(samples), (run_up, 0), "reflect"))[run_up:]


def windows(samples: np.ndarray, length: int) -> np.ndarray:
    """The last axis, cut into whole windows."""
    count = samples.shape[-1] // length
    return samples[..., : count * length].reshape(*samples.shape[:-1], count, length)


def summaries(pieces: np.ndarray, sfreq: float) -> np.ndarray:
    """The four `SUMMARIES` of each window's amplitude spectrum, in Hz, µV and µV². NaN where it is flat."""
    frequencies = np.fft.rfftfreq(pieces.shape[-1], 1 / sfreq)
    wanted = (frequencies >= LOWEST - 0.05) & (frequencies <= HIGHEST + 0.05)
    spectrum = 2e6 / pieces.shape[-1] * np.abs(np.fft.rfft(pieces))[..., wanted]
    magnitude = spectrum.sum(axis=-1)
    with np.errstate(invalid="ignore"):
        mean = spectrum @ frequencies[wanted] / magnitude
    found = np.stack(
        [frequencies[wanted][spectrum.argmax(axis=-1)], mean, magnitude, (spectrum**2).sum(-1)], -1
    )
    return np.where(magnitude[..., None] > 1e-3, found, np.nan)


def acceleration(axes: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
    """Each window's mean and SD on each axis, as shares of gravity. Without any reading there are no axes.

    OpenBCI writes zeros between its readings, which are skipped.
    """
    size = np.linalg.norm(axes.astype(float), axis=0)
    if not (read := size > 0).any():
        return np.empty((len(size) // length, 0)), np.empty((len(size) // length, 0))
    pieces = windows(np.ma.masked_invalid(np.where(read, axes, np.nan) / np.median(size[read])), length)
    return pieces.mean(axis=-1).filled(np.nan).T, pieces.std(axis=-1).filled(0).T
