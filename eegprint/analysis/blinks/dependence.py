"""Whether blinks depend on the stimuli that came before them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eegprint.analysis.blinks.causal import FALL, Watched
from eegprint.core.records import Stimulus
from eegprint.core.results import BlinkFinding
from eegprint.core.settings import ALPHA

FEWEST_BLINKS = 10
BLOCK = 24
"""Chosen: the beats that are rotated together. benchmarks/companions.py measures the false alarms."""
ROTATIONS = 999
FEWEST_BEATS = 8
"""That are free of blinks, to tell the brain's response to a string."""


def blink_dependence(
    blink_times: Sequence[float],
    stimuli: Sequence[Stimulus],
    depth: int,
    seed: int,
    watched: Watched | None = None,
) -> BlinkFinding | None:
    """Each blink belongs to the beat in which it peaks. Rates are in blinks per minute.

    The brain's response lifts or lowers the blinks that fall on it, and so sways which of them are marked
    and when. Those on the `watched` trace are therefore marked afresh without it.
    """
    stimuli = sorted((s for s in stimuli if len(s.history) >= depth), key=lambda stimulus: stimulus.time)
    onsets = np.array([stimulus.time for stimulus in stimuli])
    intervals = np.diff(onsets)
    if not (intervals > 0).any():
        return None
    beat = float(np.median(intervals[intervals > 0]))
    levels = [np.unique([s.history[-n:] for s in stimuli], return_inverse=True) for n in range(1, depth + 1)]
    strings, codes = levels[-1]
    times = np.sort(blink_times)
    if watched:
        trace = watched.trace - _response(watched, times, onsets, beat, codes)
        times = np.concatenate(
            [times[times < watched.stamps[0]], replace(watched, trace=trace).blink_times()]
        )
    _, owners, delays = _in_beats(times, onsets, beat)
    late = delays >= beat / 2

    rates = 60 / beat * np.bincount(codes[owners], minlength=len(strings)) / np.bincount(codes)
    by_string = dict(zip(strings.tolist(), rates.round(3).tolist(), strict=True))
    if len(owners) < FEWEST_BLINKS or len(strings) < 2:
        lacking = "blinks" if len(strings) > 1 else "kinds of stimulus"
        sentence = f"Too few {lacking} to tell whether blinks depend on the context."
        return BlinkFinding(len(owners), by_string, None, sentence)

    moved = _rotated(owners, len(stimuli), np.random.default_rng(seed))
    scores = np.array([score for _, codes in levels for score in _chi_squares(codes, moved, late)])
    spread = scores.std(axis=1, keepdims=True)
    largest = ((scores - scores.mean(axis=1, keepdims=True)) / np.maximum(spread, 1e-6)).max(axis=0)
    p_value = float(np.mean(largest >= largest[0] - 1e-6))
    sentence = (
        f"Blinks depend on the context (p = {p_value:.3f}), so a frontal effect may come from the eyes."
        if p_value <= ALPHA
        else f"No evidence that blinks depend on the context (p = {p_value:.3f})."
    )
    return BlinkFinding(len(owners), by_string, p_value, sentence)


def _in_beats(
    times: np.ndarray, onsets: np.ndarray, beat: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The places of the times that lie in a beat, the number of that beat, and the delay from its onset."""
    owners = onsets.searchsorted(times, side="right") - 1
    delays = times - onsets[owners]
    inside = np.flatnonzero((owners >= 0) & (delays < beat))
    return inside, owners[inside], delays[inside]


def _response(
    watched: Watched, blink_times: np.ndarray, onsets: np.ndarray, beat: float, codes: np.ndarray
) -> np.ndarray:
    """For each sample, the trace's median at that delay after that string.

    Samples near a blink take no part, or blinks that nearly always follow a string would vanish too.
    """
    inside, owners, delays = _in_beats(watched.stamps, onsets, beat)
    stamps, values = watched.stamps[inside], watched.trace[inside]
    lags = np.round(delays * watched.rate).astype(int)
    cells = np.unique(lags * (codes.max() + 1) + codes[owners], return_inverse=True)[1]
    free = blink_times.searchsorted(stamps - FALL) == blink_times.searchsorted(stamps + FALL)
    free &= np.isfinite(values)
    ordered = values[free][np.lexsort((values[free], cells[free]))]
    counts = np.bincount(cells[free], minlength=cells.max(initial=0) + 1)
    medians, known = np.zeros(len(counts)), counts >= FEWEST_BEATS
    medians[known] = ordered[(counts.cumsum() - counts + counts // 2)[known]]
    response = np.zeros(len(watched.trace))
    response[inside] = medians[cells]
    return response


def _rotated(owners: np.ndarray, n_stimuli: int, rng: np.random.Generator) -> np.ndarray:
    """Each blink's beat as seen (row 0), and with every block of beats rotated by an amount of its own.

    That keeps bursts and slow changes in the rate. One rotation of the whole run would not do: every
    third one puts a ternary rhythm back in step.
    """
    blocks, first = owners // BLOCK, owners - owners % BLOCK
    sizes = np.minimum(BLOCK, n_stimuli - np.arange(0, n_stimuli, BLOCK))
    turns = rng.integers(sizes, size=(ROTATIONS + 1, len(sizes)))
    turns[0] = 0
    return first + (owners - first + turns[:, blocks]) % sizes[blocks]


def _chi_squares(codes: np.ndarray, moved: np.ndarray, late: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row of `moved`: how unevenly blinks fall on the strings, and on their half beats."""
    shares = np.bincount(codes) / len(codes)
    cells = (np.arange(len(moved))[:, None] * len(shares) + codes[moved]) * 2 + late
    counts = np.bincount(cells.ravel(), minlength=len(moved) * len(shares) * 2).reshape(len(moved), -1, 2)
    expected = np.outer(shares, np.bincount(late, minlength=2))
    excess = counts - expected
    # Adding 1 keeps one blink after a rare string from outweighing the rest.
    return (
        (excess.sum(axis=2) ** 2 / (expected.sum(axis=1) + 1)).sum(axis=1),
        (excess**2 / (expected + 1)).sum(axis=(1, 2)),
    )
