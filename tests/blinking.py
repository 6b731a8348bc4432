"""Made-up EEG with blinks at known times. Volts and seconds."""

import numpy as np

from eegprint.core.records import Acquisition, Chunk


def pink(rng, channels, seconds, sfreq, rms=15e-6):
    n = round(seconds * sfreq)
    spectrum = np.fft.rfft(rng.standard_normal((channels, n)))
    noise = np.fft.irfft(spectrum / np.sqrt(np.maximum(np.fft.rfftfreq(n, 1 / sfreq), 0.5)), n)
    return rms * noise / noise.std()


def bumps(rng, peaks, seconds, sfreq):
    """Blinks of 100 to 200 µV, which close faster than they open."""
    times = np.arange(round(seconds * sfreq)) / sfreq
    signal = np.zeros(len(times))
    for peak in peaks:
        near = slice(*times.searchsorted([peak - 0.5, peak + 0.5]))
        lag = times[near] - peak
        signal[near] += rng.uniform(100e-6, 200e-6) * np.exp(
            -0.5 * (lag / np.where(lag < 0, 0.045, 0.08)) ** 2
        )
    return signal


def blinking(seed, seconds=120, sfreq=128.0, gains=(1.0,)):
    """Channels by samples, and the times of the peaks: one about every four seconds."""
    rng = np.random.default_rng(seed)
    peaks = np.arange(3.0, seconds - 2, 4)
    peaks += rng.uniform(-1, 1, len(peaks))
    return pink(rng, len(gains), seconds, sfreq) + np.outer(gains, bumps(rng, peaks, seconds, sfreq)), peaks


def found_share(wanted, among, tolerance=0.08):
    """The share of these times that have one of the others close by."""
    return np.mean(np.abs(np.subtract.outer(wanted, among)).min(axis=1, initial=np.inf) < tolerance)


def records(data, sfreq, names, size=10**9, start=0.0):
    yield Acquisition(tuple(names), tuple("eog" if "EOG" in name else "eeg" for name in names), sfreq)
    stamps = start + np.arange(data.shape[1]) / sfreq
    for first in range(0, len(stamps), size):
        yield Chunk(data[:, first : first + size], stamps[first : first + size])
