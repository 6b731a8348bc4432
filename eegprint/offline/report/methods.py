"""The methods paragraph, from the values that an analysis really used. It cites only what it used."""

import platform
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from itertools import pairwise

import numpy as np

from eegprint import __version__
from eegprint.analysis.clustering import clusters
from eegprint.analysis.evidence import features
from eegprint.analysis.order import sequence
from eegprint.analysis.order.bootstrap import RESAMPLES
from eegprint.analysis.waves.contrasts import NAMED_SHARE
from eegprint.core.records import LONGEST_HISTORY, Outcome
from eegprint.core.results import Result, Snapshot
from eegprint.core.settings import ALPHA, Settings

REFERENCES = {
    "Benjamini and Heller 2008": (
        "Benjamini Y, Heller R (2008). Screening for partial conjunction hypotheses. Biometrics 64, "
        "1215–1222."
    ),
    "Duarte et al. 2019": (
        "Duarte A, Fraiman R, Galves A, Ost G, Vargas CD (2019). Retrieving a context tree from EEG data. "
        "Mathematics 7, 427. doi:10.3390/math7050427"
    ),
    "Galves et al. 2012": (
        "Galves A et al. (2012). Context tree selection and linguistic rhythm retrieval from written "
        "texts. Annals of Applied Statistics 6, 186–209."
    ),
    "Hernández et al. 2021": (
        "Hernández N et al. (2021). Retrieving the structure of probabilistic sequences of auditory "
        "stimuli from EEG data. Scientific Reports 11, 3520. doi:10.1038/s41598-021-83119-x"
    ),
    "Ince et al. 2021": (
        "Ince RAA, Paton AT, Kay JW, Schyns PG (2021). Bayesian inference of population prevalence. "
        "eLife 10, e62461."
    ),
    "Najman et al. 2020": (
        "Najman FA, Galves A, Vargas CD (2020). Fingerprints of data compression in EEG sequences. "
        "arXiv:2008.10760"
    ),
    "Najman et al. 2025": (
        "Najman FA, Galves A, Svarc M, Vargas CD (2025). Extracting the fingerprints of sequences of "
        "random rhythmic auditory stimuli from electrophysiological data. PLOS Computational Biology. "
        "doi:10.1371/journal.pcbi.1012765"
    ),
    "Wilson 2019": (
        "Wilson DJ (2019). The harmonic mean p-value for combining dependent tests. PNAS 116, 1195–1200."
    ),
}
MOST_CONTEXTS = 16
LIBRARIES = {"numpy": "NumPy", "scipy": "SciPy", "numba": "Numba", "mne": "MNE-Python"}


@dataclass(frozen=True)
class Methods:
    text: str

    @property
    def references(self) -> list[str]:
        return [reference for citation, reference in REFERENCES.items() if citation in self.text]


def for_participant(snapshot: Snapshot, outcomes: Sequence[Outcome], sounds: str) -> Methods:
    results = list(snapshot.results.values())
    return paragraph(
        [
            "The data were simulated." if any(result.simulated for result in results) else "",
            *(_stimuli(name, result, outcomes) for name, result in snapshot.results.items()),
            sounds,
            "Each condition was analysed apart, with an error rate of its own." if len(results) > 1 else "",
            *results[0].steps,
            preparation(results[0]),
            *dict.fromkeys(map(analysis, results)),
            _contrasts(results),
            _prediction(snapshot),
            _looks(results, snapshot.stopped),
            software(results[0].settings),
        ]
    )


def paragraph(sentences: Iterable[str]) -> Methods:
    return Methods(" ".join(filter(None, sentences)))


def preparation(result: Result) -> str:
    """How the epochs were made."""
    settings, times = result.settings, result.times
    span = f"from {times[0] * 1e3:.0f} to {times[-1] * 1e3:.0f} ms at {1 / (times[1] - times[0]):.4g} Hz"
    reference = {"average": "the average of the good channels", "none": ""}.get(
        result.reference, result.reference
    )
    sentences = []
    if reference:
        sentences.append(f"The EEG was referenced to {reference}.")
    elif not result.component_maps:
        sentences.append("The recording's reference was kept.")
    if result.filtered:
        baseline = ", less their mean up to the stimulus" if times[0] < 0 else ""
        sentences += [
            f"The recording was sampled at {result.sfreq:g} Hz and filtered from {settings.highpass:g} to "
            f"{min(settings.lowpass, 0.45 * result.sfreq):g} Hz with the response of a fourth-order "
            f"Butterworth filter run forwards and backwards. Epochs ran {span}{baseline}. Those over "
            f"{settings.reject_uv:g} µV peak to peak were rejected. Tests used each beat's own samples "
            "alone, low-passed and with their level removed, so that the filter could not spread one "
            "response into the next."
        ]
    else:
        sentences += [f"Epochs, {span}, were taken as already filtered and cleaned."]
    sentences += [
        f"Region {name} was the mean of {', '.join(members)}." for name, members in settings.regions.items()
    ]
    return " ".join(sentences)


def analysis(result: Result) -> str:
    """How verdicts, clusters, trees and orders were found."""
    settings = result.settings
    walk = "upwards" if settings.method == "adaptive" else "downwards"
    return (
        f"Epochs were grouped by their last {settings.depth} stimuli. Dependence on the stimuli was tested "
        "on scores of each epoch's waveform and power, pooled over spatial components of all electrodes. "
        f"Their null distribution was that of permuting epochs within blocks of about {features.BLOCK}, "
        "taken from its moments, and p-values were combined by a weighted harmonic mean (Wilson 2019). "
        "An electrode could claim only what the head had. History was tested in the same way within each "
        "current stimulus, leaving out any waveform that an earlier filter could have spread from "
        "neighbouring beats, and "
        f"overlap by first fitting an additive waveform for each of the last {LONGEST_HISTORY} stimuli. "
        f"{_clustering(result)} The Markov order "
        "of the sequence of clusters was chosen by the smallest maximizer criterion (Galves et al. 2012; "
        f"{RESAMPLES} resamples, walking {walk}), and bits per symbol were estimated by context-tree "
        f"weighting to depth {sequence.WEIGHTING_DEPTH}."
    )


def software(settings: Settings) -> str:
    libraries = ", ".join(f"{name} {version(package)}" for package, name in LIBRARIES.items())
    versions = f"Python {platform.python_version()}, {libraries}"
    return f"The analysis used eegprint {__version__} with seed {settings.seed} ({versions})."


def _stimuli(condition: str, result: Result, outcomes: Sequence[Outcome]) -> str:
    where = f"In condition {condition}, " if condition else "In all, "
    sentences = [f"{where}{sum(result.stimuli.values())} stimuli gave {result.used} usable epochs."]
    stimuli = [one.stimulus for one in outcomes if one.stimulus.condition == condition]
    steps = [b.time - a.time for a, b in pairwise(stimuli) if len(b.history) > 1 and a.run == b.run]
    if steps and result.filtered:
        low, usual, high = np.round(1000 * np.quantile(steps, [0.01, 0.5, 0.99]))
        spread = f" (from {low:.0f} to {high:.0f})" if high - low > 8 else ""
        sentences.append(f"Their onsets were {usual:.0f} ms apart{spread}.")
    if tree := result.tree:
        rows = "; ".join(
            f"after {context or 'anything'}, {', '.join(f'{p:.3g}' for p in row)}"
            for context, row in tree.transitions.items()
        )
        chances = f": the chances of the symbols, from 0 up, were {rows}"
        sentences.append(
            f"They were drawn from the context tree '{tree.name}'"
            f"{chances if len(tree.contexts) <= MOST_CONTEXTS else ''}."
        )
    return " ".join(sentences)


def _contrasts(results: list[Result]) -> str:
    contrasts = [contrast for result in results for contrast in result.contrasts.values() if contrast.wave]
    if not contrasts:
        return ""
    named = list(dict.fromkeys(contrast.name for contrast in contrasts if contrast.named))
    sentences = [
        "Contrasts were differences of means within those blocks, with 95% bands that hold at all "
        "channels and times at once. In each condition they shared one error rate, by Holm's method."
    ]
    if named:
        sentences.append(f"Of that, {NAMED_SHARE:.0%} went to those that were named: {', '.join(named)}.")
    if any(contrast.overlap_removed for contrast in contrasts):
        sentences.append("Overlapping responses were separated by regression on the continuous data.")
    return " ".join(sentences)


def _prediction(snapshot: Snapshot) -> str:
    if snapshot.prediction is None or snapshot.prediction.finding == "not-testable":
        return ""
    return (
        "Prediction was tested over all conditions together, as the regression of each beat on the surprise "
        "of its stimulus under its condition's tree, beyond terms for the recent stimuli, their overlap, "
        "adaptation and each run's gain."
    )


def _clustering(result: Result) -> str:
    settings = result.settings
    search = "k-medoids" if settings.medoids == "best" else "the k-medoids iteration from a random start"
    distances = (
        f"Distances between groups were mean Kolmogorov-Smirnov statistics over {settings.n_directions:,}"
    )
    stability = (
        f"Stability was the share of {clusters.RESAMPLES} resamples in which two groups stayed together."
    )
    if settings.method == "adaptive":
        k = f"k = {settings.k}" if settings.k else "the smallest k that joined no two groups shown to differ"
        return (
            f"{distances} random directions among discriminant coordinates learned from the epochs, each "
            "less its mean between equal laws; this adapts Najman et al. 2020. Groups were clustered by "
            f"{search} with {k}. {stability} The tree was split wherever a node's own test passed."
        )
    if settings.method == "law" or not (settings.k or (result.tree and result.tree.height)):
        clustering = "by law, with complete linkage and a binomial cut (Najman et al. 2025)"
    else:
        clustering = f"by {search} with k = {settings.k or 'the number of contexts of the stimulus tree'}"
    return (
        f"{distances} Brownian bridges, reproducing Najman et al. 2020. Groups were clustered {clustering}. "
        f"{stability} The tree was pruned as published (Duarte et al. 2019)."
    )


def _looks(results: list[Result], stopped: str | None) -> str:
    counts = sorted({look.stimuli for result in results for look in result.head.looks})
    if not counts:
        return "There were too few epochs for any test."
    spending = (
        "was spent against the planned end, with most of it kept for the last look"
        if results[0].planned
        else "was divided among all looks of a run with no planned end"
    )
    return (
        f"Tests were made at planned looks, after {', '.join(map(str, counts))} stimuli. An error rate of "
        f"{ALPHA:.0%} {spending}.{f' A stopping rule ended the session ({stopped}).' if stopped else ''}"
    )
