"""MNE's independent components, and those among them that could be the eyes."""

import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import mne
import numpy as np

from eegprint.analysis.glitches import deglitched
from eegprint.core.channels import montage, positions
from eegprint.core.errors import InputError
from eegprint.core.records import Acquisition
from eegprint.offline.preprocess.blinks.search import Candidate, Criteria
from eegprint.offline.preprocess.continuous import Continuous

FEWEST_CHANNELS, MOST_COMPONENTS = 3, 20
FEWEST_SECONDS, MOST_SAMPLES = 20.0, 40_000
MOST_MISSING = 0.05
FRONT_TO_BACK = 0.4
"""The least correlation of an eye component's map with the electrodes' places from front to back."""


@dataclass(frozen=True, eq=False)
class IndependentComponents:
    """Each is scaled to volts at the channel where it is largest, with the weight 1 there."""

    channels: tuple[str, ...]
    unmixing: np.ndarray
    patterns: np.ndarray
    """Components by channels, as is `unmixing`."""
    ocular: tuple[int, ...]
    """Those whose maps, or ICLabel, allow that they come from the eyes."""

    @property
    def names(self) -> list[str]:
        return [f"ICA{n:03}" for n in range(len(self.patterns))]

    def weights(self, name: str) -> dict[str, float]:
        return dict(zip(self.channels, self.patterns[self.names.index(name)].tolist(), strict=True))

    def candidates(self, traces: Continuous, criteria: Criteria) -> Iterator[Candidate]:
        sources = np.zeros((len(self.ocular), traces.data.shape[1]))
        for name, weights in zip(self.channels, self.unmixing[list(self.ocular)].T, strict=True):
            sources += np.outer(weights, deglitched(traces.data[traces.acquisition.names.index(name)]))
        for n, source in zip(self.ocular, sources, strict=True):
            yield Candidate(self.names[n], criteria.filtered(source, traces.acquisition.sfreq))


def decompose(traces: Continuous, seed: int, iclabel: bool = False) -> IndependentComponents:
    """Reads the samples alone, never a marker. Flat channels and those full of holes are left out."""
    acquisition = traces.acquisition
    used = [
        n
        for n, row in enumerate(traces.data)
        if np.isnan(row).mean() < MOST_MISSING and deglitched(row).any()
    ]
    if iclabel:
        placed = positions(acquisition.names)
        used = [n for n in used if acquisition.names[n] in placed]
    if len(used) < FEWEST_CHANNELS or traces.seconds < FEWEST_SECONDS:
        kind = " with standard names" if iclabel else ""
        raise InputError(
            f"ICA needs {FEWEST_SECONDS:g} s of {FEWEST_CHANNELS} working channels or more"
            f"{kind}, and there are {traces.seconds:.0f} s of {len(used)}."
        )
    names = tuple(acquisition.names[n] for n in used)
    band = Criteria(lowpass=100 if iclabel else 30)
    # ICLabel reads spectra, so it takes the start whole. Otherwise single samples serve, from all over.
    stride = math.ceil(traces.data.shape[1] / MOST_SAMPLES)
    kept = slice(5 * MOST_SAMPLES) if iclabel else slice(None, None, stride)
    data = np.array([band.filtered(traces.data[n], acquisition.sfreq)[kept].copy() for n in used])
    reference = np.eye(len(used)) - (1 / len(used) if iclabel else 0)
    variances = np.linalg.eigvalsh(np.cov(reference @ data))
    rank = int((variances > 2e-6 * variances[-1]).sum())
    if rank < 2:
        raise InputError("ICA needs channels that differ, and these all carry one signal.")

    with warnings.catch_warnings(), mne.use_log_level("error"):
        warnings.simplefilter("ignore")  # Gaussian components never converge, and blinks do not need them to.
        raw = mne.io.RawArray(reference @ data, mne.create_info(list(names), acquisition.sfreq, "eeg"))
        method = {"method": "infomax", "fit_params": {"extended": True}} if iclabel else {"max_iter": 200}
        ica = mne.preprocessing.ICA(min(rank, MOST_COMPONENTS), rng=seed, **method)
        if iclabel:
            raw.set_montage(montage(names))
        ica.fit(raw, decim=math.ceil(data.shape[1] / MOST_SAMPLES))
        patterns = (ica.get_components() * ica.pre_whitener_).T
        ocular = _labelled_eye(raw, ica) if iclabel else _frontal(patterns, names, acquisition)
    unmixing = ica.unmixing_matrix_ @ ica.pca_components_[: len(patterns)] / ica.pre_whitener_.T @ reference
    largest = np.take_along_axis(patterns, np.abs(patterns).argmax(axis=1)[:, None], axis=1)
    return IndependentComponents(names, unmixing * largest, patterns / largest, ocular)


def _frontal(patterns: np.ndarray, names: tuple[str, ...], acquisition: Acquisition) -> tuple[int, ...]:
    """Where the electrodes' places are unknown, any component could be the eyes."""
    places = positions(names)
    known = [n for n, name in enumerate(names) if name in places]
    forward = [places[names[n]][1] for n in known]
    if len(known) < max(FEWEST_CHANNELS, len(names) / 2) or np.ptp(forward) < 0.3:
        return tuple(range(len(patterns)))
    eog = {acquisition.names[n] for n in acquisition.picks("eog")}
    return tuple(
        n
        for n, pattern in enumerate(patterns)
        if names[np.abs(pattern).argmax()] in eog
        or abs(np.corrcoef(pattern[known], forward)[0, 1]) >= FRONT_TO_BACK
    )


def _labelled_eye(raw: mne.io.RawArray, ica: mne.preprocessing.ICA) -> tuple[int, ...]:
    try:
        from mne_icalabel import label_components
    except ImportError:
        raise InputError("ICLabel is an optional extra. Install eegprint[iclabel], or use --ica.") from None
    labels = label_components(raw, ica, "iclabel")["labels"]
    return tuple(n for n, label in enumerate(labels) if label == "eye blink")
