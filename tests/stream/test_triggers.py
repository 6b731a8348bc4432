import numpy as np
import pytest
from scipy.signal import resample_poly

from eegprint.stream.events.triggers import SmearedTriggers, TriggerDecoder, status_advice


def decode(values, size=10**6, mask=None, sfreq=250):
    decoder, values = TriggerDecoder(sfreq, mask), np.array(values)
    found = [one for n in range(0, len(values), size) for one in decoder.push(values[n : n + size])]
    return found + decoder.finish(), decoder


def events(values, **options):
    return [(trigger.sample, trigger.code) for trigger in decode(values, **options)[0]]


@pytest.mark.parametrize("size", [1, 2, 3, 7, 1000])
@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0x1CFF00] * 5 + [0x1CFFCA] * 10 + [0x1CFF00] * 5, [(5, 202)]),
        ([0, 1, 0, 257, 0, 32769, 0], [(1, 1), (3, 257), (5, 32769)]),
        ([0, 0, 16, 17, 17, 17, 0, 0], [(2, 17)]),
        ([0, 17, 17, 17, 16, 0], [(1, 17)]),
        ([0, 0, 2, 2, 2, 1, 1, 1, 0, 0], [(2, 2), (5, 1)]),
        ([0, 2, 2, 2, 3, 1, 1, 0], [(1, 2), (4, 1)]),
        ([5, 5, 5, 0, 0, 5, 5, 0], [(0, 5), (5, 5)]),
        ([0, 2, 2, 0, 1, 1, 0], [(1, 2), (4, 1)]),
        ([0, 0, 0, 4], [(3, 4)]),
        ([-8191999] * 50, []),
        (([-8191999] * 50 + [-8191997] * 3) * 2 + [-8191999] * 9, [(50, 3), (103, 3)]),
        ([255] * 50 + [254] * 50 + [255] * 50, [(50, 254), (100, 255)]),
        ([0, 256, 256, 258, 258, 256, 256, 0], [(1, 256), (3, 2)]),
        ([0, 2, 2, np.nan, 2, 0], [(1, 2)]),
    ],
)
def test_events(values, expected, size):
    assert events(values, size=size) == expected


def test_only_a_code_that_was_on_at_the_start_is_uncertain():
    first, second = decode([5, 5, 5, 0, 0, 5, 5, 0])[0]
    assert first.uncertain and first.marker(0.0).fault
    assert not second.uncertain and not second.marker(0.0).fault


def test_the_mask_is_stated_and_can_be_set():
    values = [0x1CFF00, 0x1CFFCA, 0x1CFFCA, 0x1CFF00]
    assert decode(values)[1].mask == 0xFF
    assert events(values, mask=0x0F) == [(1, 10)]


def test_lines_that_the_mask_hides_are_reported():
    found, decoder = decode([0, 1, 0, 257, 0, 32769, 0], mask=0xFF)
    assert [trigger.code for trigger in found] == [1, 1, 1]
    assert "--trigger-mask 0x81ff" in decoder.notes()[0]


def test_status_bits_are_neither_events_nor_reported():
    found, decoder = decode([0x100000] * 5 + [0x410000] * 5)
    assert not found
    assert decoder.notes() == ["No triggers seen on the trigger channel."]


@pytest.mark.parametrize("rounded", [False, True])
def test_smeared_triggers_are_refused(rounded):
    smeared = resample_poly(np.tile([0.0] * 900 + [200.0] * 16, 3), 1, 4)
    with pytest.raises(SmearedTriggers):
        decode(np.rint(smeared) if rounded else smeared)


@pytest.mark.parametrize("seed", range(30))
def test_chunking_never_matters(seed):
    rng = np.random.default_rng(seed)
    values = np.repeat(rng.choice([0, 0, 0, 1, 2, 3, 257, 0xFF00, 0xFF02], 60), rng.choice([1, 3, 4, 40], 60))
    sfreq = rng.choice([250, 2048])
    whole, decoder = decode(values, sfreq=sfreq)
    for size in (1, 2, 7):
        pieces, other = decode(values, size, sfreq=sfreq)
        assert (pieces, other.notes(), other.mask) == (whole, decoder.notes(), decoder.mask)


def test_clean_pulses_are_the_rising_edges():
    rng = np.random.default_rng(0)
    codes = np.column_stack([np.zeros(300, int), rng.integers(1, 2**16, 300) | 1]).ravel()
    values = np.repeat(codes, rng.integers(1, 60, 600))
    assert events(values) == [
        (n, values[n]) for n in range(1, len(values)) if values[n] and not values[n - 1]
    ]


def test_status_advice():
    assert status_advice(np.array([1 << 20])) == []
    assert ["CMS" in one for one in status_advice(np.array([1 << 22]))] == [True, False]


@pytest.mark.filterwarnings("error")
def test_a_signalling_nan_is_a_missing_value_like_any_other():
    values = np.array([0, 2, 2, 2, 2, 0], np.float32)
    values.view(np.uint32)[3] = 0x7F800001
    assert events(values) == [(1, 2)]
