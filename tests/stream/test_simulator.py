import numpy as np
import pytest
from scipy import signal

from eegprint.core.channels import PUBLISHED_ELECTRODES
from eegprint.core.errors import InputError
from eegprint.core.records import Chunk, Condition, Marker
from eegprint.core.tree import built_in
from eegprint.stream.simulator.paper import paper_epochs
from eegprint.stream.simulator.participant import Participant
from eegprint.stream.simulator.profile import Profile
from eegprint.stream.simulator.recording import simulated_recording

TERNARY = built_in("ternary")
KINDS = ["none", "last-stimulus", "overlap", "context", "average", "autoregressive"]
FZ = PUBLISHED_ELECTRODES.index("Fz")


def contexts(symbols):
    text = "".join(map(str, symbols))
    return np.array([str(TERNARY.context_of(text[: n + 1])) for n in range(len(text))])


def samples_and_markers(profile, stimuli=200, **options):
    records = list(simulated_recording(profile, stimuli, **options))
    data = np.hstack([record.data for record in records if isinstance(record, Chunk)])
    return data, [record for record in records if isinstance(record, Marker)]


def beats_by_string(kind):
    """The noise-free beats at Fz, under their last three symbols."""
    data, markers = samples_and_markers(Profile(kind=kind, noise_uv=0), 400)
    text, beats = "".join(marker.label for marker in markers), {}
    for n, marker in enumerate(markers[2:]):
        onset = round(marker.time * 500)
        beats.setdefault(text[n : n + 3], []).append(data[FZ, onset : onset + 225])
    return beats


@pytest.mark.parametrize(("noise", "variance"), [("variance", 0.3), ("sd", 0.09)])
def test_average_model_is_a_mean_for_each_context_plus_white_noise(noise, variance):
    symbols = TERNARY.sample(3000, 1)
    epochs = paper_epochs("average", TERNARY, symbols, 5, noise)
    assert epochs.shape == (3000, 250)
    cycles = np.random.default_rng(5).uniform(0, 40, (7, 40))
    for context, own in zip(TERNARY.contexts, cycles, strict=True):
        mean = [sum(np.sin(t / 250 * 2 * np.pi * own)) / 40 for t in range(1, 251)]
        assert np.mean((epochs[contexts(symbols) == context] - mean) ** 2) == pytest.approx(
            variance, rel=0.05
        )


def test_autoregressive_model_follows_its_recursion():
    symbols = TERNARY.sample(1000, 1)
    epochs = paper_epochs("autoregressive", TERNARY, symbols, 5)
    assert not epochs[:, 0].any()
    thetas = np.random.default_rng(5).uniform(-1, 1, (7, 2))
    for context, (level, slope) in zip(TERNARY.contexts, thetas, strict=True):
        own = epochs[contexts(symbols) == context]
        assert np.mean((own[:, 1:] - level - slope * own[:, :-1]) ** 2) == pytest.approx(0.05, rel=0.06)


@pytest.mark.parametrize("kind", KINDS)
def test_any_chunking_gives_the_same_samples(kind):
    symbols, rng = TERNARY.sample(20), np.random.default_rng(0)
    whole, pieces = Participant(Profile(kind=kind)), Participant(Profile(kind=kind))
    parts = []
    for n, symbol in enumerate(symbols):
        whole.hear(225 * n, symbol, TERNARY)
        pieces.hear(225 * n, symbol, TERNARY)
        parts += [pieces.read(size) for size in rng.multinomial(225, [0.9, 0.098, 0.002])]
    assert np.array_equal(np.hstack(parts), whole.read(225 * 20))


@pytest.mark.parametrize(
    ("kind", "decides"),
    [
        ("none", lambda string: 0),
        ("last-stimulus", lambda string: string[-1]),
        ("context", TERNARY.context_of),
        ("average", TERNARY.context_of),
        ("overlap", lambda string: string),
    ],
)
def test_a_beat_depends_on_what_its_kind_says_and_nothing_else(kind, decides):
    beats = beats_by_string(kind)
    for string, own in beats.items():
        assert np.allclose(own, own[0], atol=1e-12)
        for other, theirs in beats.items():
            assert np.allclose(own[0], theirs[0], atol=1e-9) == (decides(string) == decides(other))


def test_overlapping_tails_add_up():
    beats = beats_by_string("overlap")
    assert np.allclose(beats["211"][0] - beats["210"][0], beats["201"][0] - beats["200"][0], atol=1e-12)


@pytest.mark.parametrize("kind", ["last-stimulus", "context", "average", "autoregressive"])
def test_responses_have_their_strength_lie_in_the_band_and_end_within_the_beat(kind):
    means = np.array([np.mean(own, axis=0) for own in beats_by_string(kind).values()])
    assert not means[:, 200:].any()
    peaks = np.abs(means).max(axis=1) / (Profile().strength_uv * 1e-6)
    assert peaks.mean() < 1.3 and peaks.max() > 0.8
    frequencies, power = signal.periodogram(means, 500, nfft=2000, detrend=False)
    assert power[:, (frequencies >= 1) & (frequencies <= 30)].sum() > 0.8 * power.sum()


@pytest.mark.parametrize("planted", [(), ("Fz", "Pz"), ("F3", "F4", "O1")])
def test_the_pattern_survives_the_average_reference(planted):
    data, _ = samples_and_markers(Profile(noise_uv=0, planted=planted), 20)
    assert np.abs(data.mean(axis=0)).max() < 1e-15
    responding = [name for name, row in zip(PUBLISHED_ELECTRODES, data, strict=True) if row.any()]
    assert responding == list(planted or PUBLISHED_ELECTRODES)


@pytest.mark.parametrize("sfreq", [250, 2048])
def test_noise_has_its_size_slope_alpha_mains_and_blinks(sfreq):
    names = ("C3", "O1", "Fp1")
    data = Participant(Profile(channels=names, sfreq=sfreq, mains_hz=60)).read(120 * sfreq) * 1e6
    _, (central, occipital, _) = signal.welch(data, sfreq, nperseg=sfreq)
    assert np.sqrt(central[1:31].sum()) == pytest.approx(6, rel=0.2)
    assert central[3:6].mean() / central[25:40].mean() == pytest.approx(8, rel=0.35)
    assert occipital[9:12].max() > 3 * occipital[6]
    assert central[60] > 5 * central[55]
    assert 5 < len(signal.find_peaks(data[2], prominence=75, distance=sfreq, wlen=sfreq)[0]) < 30


def test_a_real_recording_can_be_the_noise():
    ramp = np.tile(np.arange(1000.0), (2, 1))
    data, _ = samples_and_markers(Profile(kind="none", channels=("a", "b")), 20, background=ramp)
    assert data.shape[1] > 5000
    assert set(np.diff(data[0])) == {-1, 0, 1}


def test_a_recording_is_labelled_and_has_a_run_for_each_condition():
    trees = {name: built_in(name) for name in ("ternary", "independent")}
    records = list(simulated_recording(Profile(), 30, trees))
    assert records[0].simulated
    assert [record.name for record in records if isinstance(record, Condition)] == list(trees)
    stamps = np.concatenate([record.stamps for record in records if isinstance(record, Chunk)])
    assert np.allclose(np.diff(stamps), 1 / 500)
    markers = [record for record in records if isinstance(record, Marker)]
    assert [(m.condition, m.index) for m in markers] == [(name, n) for name in trees for n in range(30)]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"planted": ("Fz",)}, "two electrodes"),
        ({"planted": ("Fz", "Oz")}, "no channel Oz"),
        ({"strength_uv": float("nan")}, "strength_uv"),
        ({"channels": ("a", "a")}, "name of its own"),
    ],
)
def test_bad_profiles_are_refused(values, message):
    with pytest.raises(InputError, match=message):
        Profile(**values)
