import numpy as np
import pytest

from eegprint.analysis.entropy.weighting import ContextWeighting
from eegprint.analysis.order.sequence import WEIGHTING_DEPTH, Memories, StimulusRate
from eegprint.analysis.order.smc import height, smc
from eegprint.core.tree import built_in


def histories_of(runs):
    return [run[max(0, n - 7) : n + 1] for run in runs for n in range(len(run))]


def slow_rate(runs, n_symbols):
    weighting = ContextWeighting(n_symbols, WEIGHTING_DEPTH)
    for run in runs:
        weighting.extend(run)
        weighting.restart()
    return weighting.bits_per_symbol


@pytest.fixture
def runs():
    text = "".join(map(str, built_in("ternary").sample(400)))
    return [text[:150], text[160:162], text[170:]]


def test_a_break_or_a_string_without_a_label_ends_a_run(runs):
    labels = {"21": 0, "11": 1, "12": 2, "10": 1, "01": 0, "02": 2, "20": 3}
    pieces = [[]]
    for run in runs:
        for n in range(len(run)):
            label = labels.get(run[max(0, n - 1) : n + 1])
            if label is None:
                pieces.append([])
            else:
                pieces[-1].append(label)
    pieces = [piece for piece in pieces if piece]
    histories = histories_of(runs)
    growing = histories[:100]
    memories = Memories(growing, 2, seed=0)
    early = memories.of(labels, downward=False)
    growing += histories[100:]
    memory = memories.of(labels, downward=False)
    assert len(pieces) > len(runs) and memory != early
    assert memory.order == height(smc(pieces, 0))
    assert memory.bits_per_symbol == pytest.approx(slow_rate(pieces, 4))


def test_the_rate_of_the_stimuli_is_the_same_however_often_it_is_asked_for(runs):
    growing = []
    rate = StimulusRate(growing)
    assert rate.bits_per_symbol() is None
    for history in histories_of(runs):
        growing.append(history)
        rate.bits_per_symbol()
    expected = slow_rate([np.array(list(run), int) for run in runs], 3)
    assert rate.bits_per_symbol() == StimulusRate(growing).bits_per_symbol() == pytest.approx(expected)
