import csv

import numpy as np
import pytest

from eegprint.core.observer import LeakyObserver


def surprises(symbols, n_symbols, memory, statistic="transitions"):
    observer = LeakyObserver(n_symbols, memory, statistic)
    return list(map(observer.hear, symbols, [None, *symbols]))


def test_the_reference_sequence():
    expected = [1, 1, 0.5999, 0.4376, 2.2175, 1, 1.4719, 0.6147]
    assert surprises([0, 0, 0, 0, 1, 0, 1, 0], 2, 16) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("statistic", ["items", "alternations", "transitions"])
def test_the_chances_of_all_next_symbols_sum_to_one(statistic):
    past = np.random.default_rng(0).integers(5, size=30).tolist()
    bits = [surprises([*past, symbol], 5, 8, statistic)[-1] for symbol in range(5)]
    assert np.sum(np.exp2(np.negative(bits))) == pytest.approx(1)


def mean_surprise_by_pattern(chance, memory, length, rng):
    """As the authors have it: 200 sequences of 200 that hold every pattern of five, each counting equally."""
    means = []
    while len(means) < 200:
        symbols = (rng.random(200) < chance).astype(int)
        patterns = np.convolve(symbols, 2 ** np.arange(5), "valid")
        if len(set(patterns)) == 32:
            bits, patterns = surprises(symbols.tolist(), 2, memory)[4:], patterns % 2**length
            means.append(np.bincount(patterns, bits) / np.bincount(patterns))
    return np.mean(means, axis=0)


@pytest.mark.parametrize(
    ("study", "memory", "published"), [("SquiresScience1976", 16, 0.767), ("KolossaFIHN2013", 19, 0.890)]
)
def test_it_explains_the_classic_p300_as_published(data, study, memory, published):
    rows = list(csv.DictReader((data / "observers" / f"{study}.csv").read_text().splitlines()))
    length, rng = len(rows[0]["pattern_oldest_first"]), np.random.default_rng(0)
    tables = {
        text: mean_surprise_by_pattern(float(text), memory, length, rng) for text in ("0.3", "0.5", "0.7")
    }
    means = []
    for row in rows:
        pattern = row["pattern_oldest_first"]
        code = int("".join("1" if letter == pattern[-1] else "0" for letter in pattern), 2)
        means.append(tables[row["p_last_symbol"]][code])
    explained = np.corrcoef(means, [float(row["p300"]) for row in rows])[0, 1] ** 2
    assert explained == pytest.approx(published, abs=0.02)
