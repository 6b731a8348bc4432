from itertools import islice

import numpy as np
import pytest
from scipy import signal

from eegprint.analysis.evidence import cycle, features, leak
from eegprint.analysis.evidence.beats import Beats
from eegprint.analysis.evidence.cycle import cycle_strata
from eegprint.analysis.evidence.looks import PlannedLook, Schedule
from eegprint.analysis.evidence.questions import Evidence
from eegprint.analysis.evidence.verdicts import HEAD, Verdicts
from eegprint.core.symbols import spelled
from eegprint.core.tree import built_in

SFREQ, TIMES = 100.0, np.arange(45) / 100
WAVE = np.exp(-0.5 * ((TIMES - 0.2) / 0.04) ** 2)


def histories(symbols):
    text = "00" + spelled(symbols)
    return [text[max(0, end - 8) : end] for end in range(3, len(text) + 1)]


def evidence_of(epochs, symbols, depth=3):
    beats = Beats.of(features.spectrum(np.nan_to_num(epochs)), np.isfinite(epochs).all(axis=2), SFREQ)
    return Evidence(beats, histories(symbols), depth)


def verdicts_of(epochs, symbols):
    verdicts = Verdicts(epochs.shape[1], epochs.shape[1], 3)
    verdicts.look(PlannedLook(len(symbols), 0.8), evidence_of(epochs, symbols))
    return [verdicts.verdict(unit) for unit in range(epochs.shape[1])], verdicts.verdict(HEAD)


def noise(seed, n=400, channels=8):
    """Stimuli, epochs whose channels share much of their noise, and which epochs end in 21."""
    rng = np.random.default_rng(seed)
    symbols = built_in("ternary").sample(n, rng)
    mixing = np.eye(channels) + rng.normal(size=(channels, channels)) / np.sqrt(channels)
    epochs = mixing @ rng.normal(size=(n, channels, len(TIMES)))
    return symbols, epochs, (symbols == 1) & (np.roll(symbols, 1) == 2)


@pytest.mark.parametrize("planned", [None, 1, 50, 300, 793, 100_000])
def test_looks_share_one_error_rate(planned):
    sizes, shares = zip(*islice(Schedule(planned), 300), strict=True)
    assert list(sizes) == sorted(set(sizes))
    assert 0.8 < sum(shares) <= 1


def test_the_last_look_sees_every_stimulus_and_stopping_early_earns_nothing():
    schedule = Schedule(800)
    for n in (770, 800):
        assert schedule.ending_at(n)[-1].stimuli == n
        assert schedule.ending_at(n)[-1].level >= 0.04
    assert schedule.ending_at(300, completed=1)[-1].level >= 0.04
    for look in schedule.until(799):
        assert schedule.ending_at(look.stimuli + 1)[-1].share < 1.03 * look.share
    for n in (10, 500, 900):
        looks = schedule.ending_at(n)
        assert looks[:-1] == schedule.until(n)
        assert looks[-1].stimuli == n
        assert sum(look.share for look in looks) <= 1
    assert Schedule().ending_at(500)[-1] == PlannedLook(500, 0.05)


def test_sums_have_the_mean_and_variance_of_real_permutations():
    rng = np.random.default_rng(1)
    blocks = features.blocks(192)
    epochs = rng.standard_t(3, (192, 4, 20)).cumsum(axis=2) * (1 + blocks[:, None, None])
    tester = evidence_of(epochs, rng.integers(2, size=192))._tester_for(history=False)
    for family in tester._families:
        family.memory[:] = 0  # permutations have none
    groups, scores = rng.random((4, 48)) < 0.15, []
    for _ in range(8):
        design = np.array([rng.permuted(groups, axis=1).ravel() for _ in range(100)], float).T
        design = features.centred(design, blocks)
        sums = tester.within(np.arange(192), design / np.linalg.norm(design, axis=0), blocks)
        scores.append([(one[0] / np.sqrt(2 * one[1])).reshape(100, -1) for one in sums.families])
    for family in zip(*scores, strict=True):
        assert np.vstack(family).mean() == pytest.approx(0, abs=0.1)
        assert np.vstack(family).var() == pytest.approx(0.95, abs=0.25)


def test_noise_gives_no_finding_and_no_effect_size():
    found = [evidence_of(*noise(seed, 200, 4)[1::-1]).response for seed in range(30)]
    assert sum(one.p_values[HEAD] <= 0.05 for one in found) <= 3
    assert np.mean([one.effect for one in found]) < 0.01


def test_the_head_finds_what_no_electrode_can():
    symbols, epochs, carries = noise(2, channels=24)
    epochs[carries] += 0.1 * np.random.default_rng(0).choice([-1, 1], (24, 1)) * WAVE
    channels, head = verdicts_of(epochs, symbols)
    assert (head, channels.count("history")) == ("history", 0)


@pytest.mark.parametrize("kind", ["one electrode", "power", "three deep"])
def test_other_kinds_of_effect_are_found_where_they_are(kind):
    symbols, epochs, carries = noise(3)
    if kind == "three deep":
        carries = np.array([one.endswith("012") for one in histories(symbols)])
    phases = np.random.default_rng(0).random((carries.sum(), 1))
    epochs[carries, 5] += np.sin(2 * np.pi * (10 * TIMES + phases)) if kind == "power" else 1.5 * WAVE
    channels, head = verdicts_of(epochs, symbols)
    assert head == "history"
    assert [n for n, verdict in enumerate(channels) if verdict != "no-evidence"] == [5]


def test_no_electrode_claims_more_than_the_head():
    symbols, epochs, carries = noise(4)
    epochs[carries, 7] += 2 * WAVE
    beats = Beats.of(features.spectrum(epochs), np.ones(epochs.shape[:2], bool), SFREQ)
    verdicts = Verdicts(8, 8, 3)
    verdicts.look(PlannedLook(400, 0.8), Evidence(beats, histories(symbols), 3, pooled=np.arange(7)))
    assert verdicts.raw[7][1] < 1e-10
    assert verdicts.verdict(7) == verdicts.verdict(HEAD) == "no-evidence"


def damage(kind, epochs):
    if kind == "artefact":
        epochs[77] *= 1e30
    elif kind == "lost rank":
        epochs[:, 1] = epochs[:, 0]
        epochs -= epochs.mean(axis=1, keepdims=True)
    elif kind == "holes":
        epochs[:250, 0] = epochs[::3, 1] = epochs[:, 2] = np.nan
        epochs[:, 3] = 0
    elif kind == "offsets":
        epochs += 3e4 * np.arange(epochs.shape[1])[:, None]
    return epochs


@pytest.mark.parametrize("kind", ["artefact", "lost rank", "holes", "offsets", "more channels than epochs"])
def test_bad_data_give_neither_a_false_finding_nor_a_lost_one(kind):
    symbols, epochs, carries = noise(5, *((70, 128) if kind.startswith("more") else ()))
    pattern = np.random.default_rng(0).normal(size=(epochs.shape[1], 1))
    epochs += symbols[:, None, None] * pattern * WAVE
    assert verdicts_of(damage(kind, epochs.copy()), symbols)[1] == "last-stimulus"
    epochs[carries] += pattern[::-1] * np.roll(WAVE, -8)
    evidence = evidence_of(damage(kind, epochs), symbols)
    assert evidence.history.p_values[HEAD] < 0.01
    assert np.isfinite(
        [evidence.response.p_values, evidence.response.effect, evidence.beyond_overlap()]
    ).all()


def high_passed(epochs, both_ways, cutoff=1):
    stream = np.hstack(list(epochs))
    sos = signal.butter(4, cutoff, "high", fs=SFREQ, output="sos")
    stream = (signal.sosfiltfilt if both_ways else signal.sosfilt)(sos, stream)
    return stream.reshape(len(stream), len(epochs), -1).swapaxes(0, 1)


@pytest.mark.parametrize("both_ways", [False, True])
def test_an_earlier_filter_makes_no_history_and_hides_none(both_ways, monkeypatch):
    symbols, epochs, carries = noise(6, channels=3)
    epochs += 4 * symbols[:, None, None] * WAVE
    sensory = high_passed(epochs, both_ways)
    assert verdicts_of(sensory, symbols) == (["last-stimulus"] * 3, "last-stimulus")
    epochs[carries] += WAVE
    assert verdicts_of(high_passed(epochs, both_ways), symbols)[1] == "history"
    monkeypatch.setattr(leak, "MOST_LEFT_OUT", 0)
    assert verdicts_of(sensory, symbols)[1] == "history"


@pytest.mark.parametrize("cutoff", [2, 3])
def test_a_higher_cutoff_that_nobody_stated_is_read_from_the_noise(cutoff, monkeypatch):
    symbols, epochs, carries = noise(6, channels=3)
    epochs += 4 * symbols[:, None, None] * WAVE
    assert evidence_of(epochs, symbols).cutoff == leak.USUAL_CUTOFF
    sensory = high_passed(epochs, True, cutoff)
    assert cutoff <= evidence_of(sensory, symbols).cutoff <= 1.7 * cutoff
    assert verdicts_of(sensory, symbols)[1] == "last-stimulus"
    epochs[carries] += 2 * WAVE
    assert verdicts_of(high_passed(epochs, True, cutoff), symbols)[1] == "history"
    monkeypatch.setattr(leak, "WEAKENED", 0)
    assert verdicts_of(sensory, symbols)[1] == "history"


def test_nothing_is_left_out_where_the_responses_are_alike():
    symbols, epochs, _ = noise(7)
    assert not len(evidence_of(high_passed(epochs + 5 * WAVE, True), symbols).leak)


@pytest.mark.parametrize(("tree", "length"), [("ternary", 1), ("quaternary", 2), ("independent", 1)])
def test_the_cycle_is_found_through_lost_epochs_and_fresh_starts(tree, length):
    rng = np.random.default_rng(0)
    symbols = np.concatenate([built_in(tree).sample(133, rng) for _ in range(6)])
    places = np.flatnonzero(rng.random(len(symbols)) > 0.1)
    blocks = features.blocks(len(places))
    strata = cycle_strata(symbols[places], places, blocks)
    assert len(set(strata[blocks == 0])) == length


def test_a_pulse_on_every_other_beat_is_no_response_and_hides_none(monkeypatch):
    rng = np.random.default_rng(9)
    symbols, since_pulse = built_in("quaternary").sample(400, rng), np.arange(400)[:, None] % 2 * 0.45 + TIMES
    pulse = 2 * np.exp(-0.5 * ((since_pulse - 0.1) / 0.01) ** 2) + 0.5 * np.sin(2 * np.pi * since_pulse / 0.9)
    epochs = rng.normal(size=(400, 2, len(TIMES))) + pulse[:, None]
    assert evidence_of(epochs, symbols, depth=1).response.p_values[HEAD] > 0.05
    for symbol in range(3):
        response = (symbols == symbol)[:, None, None] * np.roll(WAVE, 10)
        assert evidence_of(epochs + response, symbols, depth=1).response.p_values[HEAD] < 1e-4
    monkeypatch.setattr(cycle, "LONGEST_CYCLE", 1)
    assert evidence_of(epochs, symbols, depth=1).response.p_values[HEAD] < 1e-10


@pytest.mark.parametrize("hertz", [50, 50.01, 60])
def test_mains_in_step_with_the_cycle_gives_no_finding(hertz):
    rng = np.random.default_rng(0)
    symbols, times = built_in("quaternary").sample(200, rng), np.arange(100) / 250
    seconds = np.arange(200)[:, None] * 22.5 / round(hertz) + times
    epochs = rng.normal(size=(200, 1, 100)) + 20 * np.sin(2 * np.pi * hertz * seconds)[:, None]
    beats = Beats.of(features.spectrum(epochs), np.ones((200, 1), bool), 250.0)
    assert Evidence(beats, histories(symbols), 3).response.p_values[HEAD] > 0.05


def test_drift_shows_that_data_were_never_high_passed():
    _, epochs, _ = noise(8)
    assert leak.highest_cutoff(epochs.mean(axis=2), 1, 0) == leak.UNSEEN_CUTOFF
    assert leak.highest_cutoff(high_passed(epochs, True)[..., :43].mean(axis=2), 0.95, 0) == leak.USUAL_CUTOFF
    assert leak.highest_cutoff(epochs.mean(axis=2), 1, 2.0) == 2
