from dataclasses import replace

import numpy as np
import pytest

from eegprint.core.channels import PUBLISHED_ELECTRODES as NAMES
from eegprint.core.errors import InputError
from eegprint.core.records import Acquisition, Chunk, Marker, Trial
from eegprint.core.settings import Settings
from eegprint.offline.preprocess import spatial
from eegprint.offline.preprocess.spatial import fit_components
from eegprint.pipeline.pipeline import run
from eegprint.stream.simulator.profile import Profile
from eegprint.stream.simulator.recording import simulated_recording
from tests.helpers import invoke

SFREQ = 250.0
LAYOUT = Acquisition((*NAMES, "VEOG"), ("eeg",) * 18 + ("eog",), SFREQ)
MAPS = np.linalg.qr(np.column_stack([np.ones(18), np.random.default_rng(0).normal(size=(18, 2))]))[0].T[1:]


def eeg(seconds=60):
    rng, times = np.random.default_rng(1), np.arange(int(seconds * SFREQ)) / SFREQ
    sources = np.array([40 * np.sin(2 * np.pi * 7.1 * times), 20 * np.sin(2 * np.pi * 13.3 * times)])
    return 1e-6 * np.vstack([MAPS.T @ sources + rng.normal(0, 3, (18, len(times))), times])


def records(data, size=1000, acquisition=LAYOUT):
    stamps = np.arange(data.shape[1]) / SFREQ
    return [
        acquisition,
        *(Chunk(data[:, n : n + size], stamps[n : n + size]) for n in range(0, len(stamps), size)),
    ]


def likeness(fit):
    planted = MAPS[:, [NAMES.index(name) for name in fit.eeg.electrodes]]
    return min(
        abs(np.corrcoef(found, true)[0, 1])
        for found, true in zip(fit.principal.patterns, planted, strict=False)
    )


def test_maps_survive_offsets_mains_artefacts_and_bad_channels():
    rng, data = np.random.default_rng(2), eeg()
    data += rng.normal(0, 0.02, (19, 1)) + rng.normal(0, 2e-4, (19, 1)) * np.sin(
        np.arange(15000) * np.pi * 0.4
    )
    data[3], data[5, 4000:] = 0.1, np.nan
    data[7] += rng.normal(0, 3e-4, 15000)
    data[9, 100] = np.inf
    for start in range(200, 14000, 900):
        data[:2, start : start + 60] += 4e-4 * np.hanning(60)
    fit = fit_components(records(data), 2, Settings(bads=("o2",)))
    assert fit.eeg.excluded == {"F3": "flat", "F4": "often missing", "T7": "noisy", "O2": "marked as bad"}
    assert likeness(fit) > 0.98
    assert fit.settings.bads == ()
    assert np.isfinite(list(fit.transform(records(data)))[-1].data).all()


def test_the_fit_ignores_markers_and_chunk_sizes_and_is_bounded(monkeypatch):
    monkeypatch.setattr(spatial, "MOST_WINDOWS", 32)
    data = eeg()
    plain = fit_components(records(data), 2, Settings())
    marked = fit_components([*records(data, 37), Marker(1.0, "2")], 2, Settings())
    assert marked.principal.patterns[:2] == pytest.approx(plain.principal.patterns[:2])
    assert 16 <= plain.eeg.data.shape[1] / spatial.WINDOW_LENGTH <= 32


def test_a_component_has_the_volts_of_its_largest_electrode():
    fit, marker = fit_components(records(eeg()), 2, Settings()), Marker(0.0, "1")
    sample = np.append(MAPS[0] + 0.3, 7.0)[:, None]
    acquisition, chunk, same = fit.transform([LAYOUT, Chunk(sample, np.zeros(1)), marker])
    assert (acquisition.names, acquisition.kinds, acquisition.derived) == (
        ("PC1", "PC2", "VEOG"),
        ("eeg", "eeg", "eog"),
        True,
    )
    assert np.abs(chunk.data[:, 0]) == pytest.approx([np.abs(MAPS[0]).max(), 0, 7], abs=0.02)
    assert same is marker


def test_recordings_are_matched_by_name():
    data = eeg(30)
    other = Acquisition(NAMES[:0:-1], ("eeg",) * 17, SFREQ, bads=("Pz",))
    both = [*records(data, 7500), *records(data[17:0:-1], 7500, other)]
    fit = fit_components(both, 2, Settings())
    assert fit.eeg.excluded == {"Fp1": "not in every recording", "Pz": "marked as bad"}
    _, first, _, second = fit.transform(both)
    assert second.data == pytest.approx(first.data[:2])


def test_chosen_channels_and_reference_are_applied_first():
    fit = fit_components(records(eeg()), 1, Settings(channels=("Fz", "C3"), reference=("O1",)))
    assert (fit.eeg.electrodes, fit.eeg.inputs) == (("Fz", "C3"), ("Fz", "C3", "O1"))
    assert fit.eeg.reference.tolist() == [[1, 0, -1], [0, 1, -1]]
    assert (fit.settings.channels, fit.settings.reference) == ((), "auto")


def test_epochs_in_any_unit_become_components():
    epochs = np.split(eeg() * 1e6, 150, axis=1)
    epochs[4][2] += np.linspace(0, 1e5, 100)
    trials = [replace(LAYOUT, epoch_start=0.0), Trial(0, "1", None), *(Trial(0, "1", one) for one in epochs)]
    fit = fit_components(trials, 2, Settings())
    assert likeness(fit) > 0.98
    assert [getattr(one.data, "shape", None) for one in list(fit.transform(trials))[1:3]] == [None, (3, 100)]


@pytest.mark.parametrize(
    ("data", "n", "settings", "cause"),
    [
        (eeg(10), 18, {}, "1 to 17"),
        (eeg(2), 1, {}, "too short"),
        (eeg(10) * 0, 1, {}, "Fp1 is flat"),
        (eeg(10) * 1e6, 1, {}, "noisy"),
        (eeg(10), 1, {"channels": ("Fz",)}, "two usable"),
        (eeg(10), 1, {"regions": {"front": ("Fz",)}}, "regions"),
    ],
)
def test_impossible_fits_are_explained(data, n, settings, cause):
    with pytest.raises(InputError, match=cause):
        fit_components(records(data), n, Settings(**settings))


def verdicts(kind, seed):
    profile = Profile(kind=kind, channels=NAMES[::2], sfreq=125, seed=seed)
    recording = list(simulated_recording(profile, 100))
    fit = fit_components(recording, 2, Settings(directions=8))
    result = run(fit.transform(recording), fit.settings).finish().results[""]
    assert list(result.channels) == ["PC1", "PC2"]
    return {channel.verdict for channel in result.channels.values()}


def test_figures_of_a_simulated_recording_say_so(tmp_path):
    invoke("simulate", "--out", path := tmp_path / "made.xdf", "--stimuli", 40, "--channels", 4)
    for command in ("components", "entropy"):
        invoke(command, path, "--out", tmp_path / command)
        figures = list((tmp_path / command).glob("*.svg"))
        assert figures and all("SIMULATED" in figure.read_text(encoding="utf-8") for figure in figures)


def test_verdicts_on_components_are_calibrated_and_find_an_effect():
    """At a true rate of 5%, more than 3 false verdicts in 20 would happen in under 2% of trials."""
    assert sum(verdicts("none", seed) != {"no-evidence"} for seed in range(20)) <= 3
    responding = [verdicts("last-stimulus", seed) for seed in range(20)]
    assert sum("history" in found for found in responding) <= 3
    assert sum("last-stimulus" in found for found in responding) >= 17
    assert "history" in verdicts("context", 0)
