"""What stamps say about a stream: whether its clock was reset, its true rate, and the sample at a time."""

import numpy as np

BREAK_SECONDS = 0.5
"""No stream's stamps scatter by more than this."""
RATE_TOLERANCE = 0.01
"""A stream that is further off its stated rate is described by its true one."""
SPAN_SECONDS = 2.0
"""The rate is measured over spans this long, which hold several chunks of any stream."""
REACH_SECONDS = 0.4
"""The stamps within this time of a marker have a say in its sample."""


def is_reset(step: float) -> bool:
    """Whether time went back between two samples by more than their stamps can scatter."""
    return step < -BREAK_SECONDS


def span_length(stated: float) -> int:
    return max(1, round(SPAN_SECONDS * stated))


def measured_rate(spans: np.ndarray, stated: float) -> float:
    """The rate at which samples come, from the seconds that each `span_length` of them took.

    Spans that lost samples are ignored. It is the stated rate unless the spans clearly differ from it.
    """
    spans = spans[np.isfinite(spans)]
    if len(spans) < 2:
        return stated
    deviations = np.abs(spans - np.median(spans))
    usual = spans[deviations <= 5 * np.median(deviations) + 1e-9]
    excess = usual.mean() - span_length(stated) / stated
    is_clear = abs(excess) > 4 * usual.std() / np.sqrt(len(usual)) + 1e-4 * SPAN_SECONDS
    return float(span_length(stated) / usual.mean()) if is_clear and usual.mean() > 0 else stated


def true_rate(stamps: np.ndarray, stated: float) -> float:
    """The rate by which to describe a whole recording."""
    rate = measured_rate(np.diff(stamps[:: span_length(stated)]), stated)
    return float(f"{rate:.5g}") if abs(rate / stated - 1) > RATE_TOLERANCE else stated


def first_after(stamps: np.ndarray, time: float, sfreq: float) -> int:
    """The first of these unbroken samples that is stamped at this time or later, or their number."""
    # Bisection may end anywhere among scattered stamps, so it only narrows the search.
    scatter = round(2 * BREAK_SECONDS * sfreq) + 1
    start = max(0, int(stamps.searchsorted(time)) - scatter)
    later = stamps[start : start + 2 * scatter] >= time
    return start + int(later.argmax()) if later.any() else len(stamps)


def sample_at(stamps: np.ndarray, time: float, sfreq: float) -> int:
    """The place of a time among these unbroken samples, or beyond their ends."""
    near, reach = min(first_after(stamps, time, sfreq), len(stamps) - 1), round(REACH_SECONDS * sfreq)
    places = np.arange(max(0, near - reach), min(len(stamps), near + reach + 1))
    return near + round(float(np.median(places - near + (time - stamps[places]) * sfreq)))
