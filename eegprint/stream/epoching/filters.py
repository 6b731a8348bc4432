"""Linear maps from the raw samples around a stimulus to its epoch.

They hold no state, so an epoch cannot depend on how its samples were chunked.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eegprint.core.errors import InputError
from eegprint.core.settings import Settings

ANALYSIS_RATE = 250.0
LOWEST_RATE, HIGHEST_RATE = 50.0, 50_000.0
MAINS = (50, 60, 100, 120, 150, 180)


def epoch_times(sfreq: float, settings: Settings) -> np.ndarray:
    """The times of an epoch's samples: every n-th raw one, at about 250 Hz."""
    if not LOWEST_RATE <= sfreq <= HIGHEST_RATE:
        raise InputError(
            f"The sampling rate is {sfreq:g} Hz. It must lie between {LOWEST_RATE:g} and {HIGHEST_RATE:g} Hz."
        )
    rate = sfreq / max(1, round(sfreq / ANALYSIS_RATE))
    return np.arange(round(settings.tmin * rate), round((settings.tmax or 0.4) * rate) + 1) / rate


def band_pass(sfreq: float, highpass: float, lowpass: float) -> np.ndarray:
    """The published filter (Butterworth, order 4, forward and backward) as a symmetric kernel."""
    reach = round(2 / highpass * sfreq)
    size = 16 * reach
    # The bilinear transform's warping, so that the gain is that of the digital filter.
    frequency = np.tan(np.pi * np.fft.rfftfreq(size)[1:-1])
    low, high = np.tan(np.pi * np.array([highpass, min(lowpass, 0.45 * sfreq)]) / sfreq)
    gain = 1 / (1 + ((frequency**2 - low * high) / (frequency * (high - low))) ** 8)
    kernel = np.roll(np.fft.irfft(np.pad(gain, 1), size), reach)[: 2 * reach + 1]
    taper = np.sin(np.pi / 2 * np.minimum(1, 4 * (1 - np.abs(np.linspace(-1, 1, len(kernel)))))) ** 2
    kernel *= taper
    return kernel - taper * kernel.sum() / taper.sum()  # passes no offset at all


@dataclass(frozen=True, eq=False)
class EpochFilter:
    """The published band-pass and baseline, without a shift in latency."""

    sfreq: float
    times: np.ndarray
    settings: Settings

    @cached_property
    def offsets(self) -> np.ndarray:
        return np.round(self.times * self.sfreq).astype(int)

    @cached_property
    def _kernel(self) -> np.ndarray:
        return band_pass(self.sfreq, self.settings.highpass, self.settings.lowpass)

    @property
    def span(self) -> tuple[int, int]:
        """The raw samples needed, relative to the onset, as the bounds of a slice."""
        reach = len(self._kernel) // 2
        return int(self.offsets[0]) - reach, int(self.offsets[-1]) + reach + 1

    @cached_property
    def _matrix(self) -> np.ndarray:
        matrix = np.zeros((len(self.times), self.span[1] - self.span[0]))
        for row, start in zip(matrix, self.offsets - self.offsets[0], strict=True):
            row[start : start + len(self._kernel)] = self._kernel
        if self.times[0] < 0:
            matrix -= matrix[self.times <= 0].mean(axis=0)
        return matrix.T

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            epoch = samples @ self._matrix
        for channel in np.flatnonzero(~np.isfinite(epoch[:, 0])):
            # A hole near the epoch must not spoil it.
            known = np.flatnonzero(np.isfinite(samples[channel]))
            if len(known):
                epoch[channel] = (
                    np.interp(np.arange(samples.shape[1]), known, samples[channel, known]) @ self._matrix
                )
        return epoch


class BeatFilter:
    """A low-pass that sees one beat's samples alone, and removes their level and the mains.

    An ordinary filter or baseline spreads each response into its neighbours, which then seem to depend on
    history. This one cannot. It fits slow cosines and mains sinusoids together, and keeps the cosines.
    """

    def __init__(self, sfreq: float, times: np.ndarray, lowpass: float) -> None:
        offsets = np.round(times * sfreq).astype(int)
        self.length = int(offsets[-1]) + 1
        phase = (np.arange(self.length) + 0.5) / self.length
        lowpass = min(lowpass, 0.45 * sfreq)
        cosines = np.cos(np.pi * np.outer(phase, np.arange(int(2 * lowpass * self.length / sfreq) + 1)))
        hums = [hum for hum in MAINS if abs(hum - sfreq * round(hum / sfreq)) > lowpass + 4]
        angles = 2 * np.pi * np.outer(np.arange(self.length) / sfreq, hums)
        mains = np.hstack([np.sin(angles), np.cos(angles)])
        # The ramped copies allow for mains that is a little off its nominal frequency.
        fit = np.linalg.pinv(np.hstack([cosines, mains, mains * (phase[:, None] - 0.5)]), rtol=1e-3)
        self._matrix = (cosines[offsets, 1:] @ fit[1 : cosines.shape[1]]).T

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return (samples - samples[:, :1]) @ self._matrix


def trial_beats(times: np.ndarray, tmax: float, own_filter: bool) -> np.ndarray | None:
    """The matrix that reduces an epoch cut elsewhere to its own beat, or None if it starts at its stimulus.

    The time before the stimulus belongs to the previous beat, and a baseline carries it into the level.
    Our own band-pass spreads neighbours as a slow curve and into the first 60 ms, so those go as well.
    """
    if times[0] >= 0 and not own_filter:
        return None
    start, degree = (0.06, 4) if own_filter else (0.0, 0)
    inside = (times >= start - 1e-9) & (times <= tmax + 0.004)
    if inside.sum() < degree + 3:
        raise InputError("The epochs hold too few samples after the stimulus. Cut them up to about 0.4 s.")
    slow = np.linalg.qr(np.polynomial.legendre.legvander(np.linspace(-1, 1, inside.sum()), degree))[0]
    return np.eye(len(times))[:, inside] @ (np.eye(len(slow)) - slow @ slow.T)
