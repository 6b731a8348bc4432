"""The rate and the gaps of a text recording, from its title, its stamps and its sample counter."""

import re

import numpy as np

from eegprint.core.errors import InputError
from eegprint.stream.epoching.epocher import BREAK_SECONDS
from eegprint.stream.files.recording import MAX_SFREQ
from eegprint.stream.files.timeline import Timeline
from eegprint.stream.tables.table import Block, Table, plain

USUAL_RATES = (
    100,
    125,
    128,
    160,
    200,
    220,
    250,
    256,
    300,
    400,
    500,
    512,
    600,
    1000,
    1024,
    2000,
    2048,
    4096,
    5000,
)
SLOWEST_RATE = 20.0
LONGEST_BURST_SECONDS = 2.0
_RATE = re.compile(
    r"(?:sampl\w*[ _]?(?:rate|freq\w*)|\bsfreq|\bsrate|\bfs)(?:\W*hz)?\W+(\d+(?:[.,]\d+)?)\s*(k?)",
    re.IGNORECASE,
)
_DATE = re.compile(
    r"(?:(\d{4}-\d\d-\d\d)[ T]|\d+[./]\d+[./]\d+ )?(\d\d?):(\d\d):(\d\d(?:[.,]\d+)?)(?:Z|[+-]\d\d:?\d\d)?"
)


def read_stamps(block: Block, column: int) -> np.ndarray:
    """Numbers as they are, and times of day as seconds."""
    clock = [_DATE.fullmatch(cell) for cell in block.texts(column)]
    if not clock or not all(clock):
        return block.numbers(column)
    try:
        days = np.array([one[1] or "1970-01-01" for one in clock if one], dtype="datetime64[D]").astype(float)
    except ValueError as error:
        raise InputError(f"{block.table.path.name} has an impossible date. {error}.") from None
    seconds = [
        3600 * int(one[2]) + 60 * int(one[3]) + float(one[4].replace(",", ".")) for one in clock if one
    ]
    return 86400 * days + seconds


def timeline(
    table: Table,
    n_samples: int,
    times: tuple[str, np.ndarray] | None,
    counts: np.ndarray | None,
    given_rate: float | None,
) -> Timeline:
    """`times` are a column's name and values."""
    stated = _RATE.search("\n".join(table.title))
    sfreq = given_rate or (stated and float(stated[1].replace(",", ".")) * (1000 if stated[2] else 1)) or None
    stamps = _seconds(table, *times, sfreq) if times else None
    if sfreq is None and stamps is not None:
        sfreq = _usual_rate(1 / _period(stamps), n_samples)
    if sfreq is None or not 1 <= sfreq <= MAX_SFREQ:
        raise InputError(f"{table.path.name} does not give its sampling rate. Give it with --sfreq.")
    if stamps is not None and abs(_period(stamps) * sfreq - 1) > 0.1 and n_samples > 10 * sfreq:
        raise InputError(
            f"The times in {table.path.name} imply {1 / _period(stamps):.4g} Hz, not {sfreq:g} Hz. "
            "Correct --sfreq."
        )
    lost = {} if counts is None else _skips(counts)
    if (
        stamps is not None
        and (counts is None or not stated)
        and np.quantile(np.diff(stamps), 0.999) < BREAK_SECONDS
    ):
        return Timeline.from_stamps(stamps, sfreq, dict.fromkeys(lost, "samples were lost"))

    # These stamps are coarse, or tell when a burst arrived, so they show long pauses and nothing else.
    delays = {sample: count / sfreq for sample, count in lost.items()}
    if stamps is not None:
        steps = np.diff(stamps)
        delays |= {int(n) + 1: abs(steps[n]) for n in np.flatnonzero(np.abs(steps) > LONGEST_BURST_SECONDS)}
    if not delays:
        return Timeline(sfreq, n_samples)
    late = np.zeros(n_samples)
    late[list(delays)] = list(delays.values())
    gaps = {sample: f"{seconds:.3g} s without samples" for sample, seconds in delays.items()}
    return Timeline(sfreq, n_samples, np.arange(n_samples) / sfreq + late.cumsum(), gaps)


def _seconds(table: Table, name: str, times: np.ndarray, sfreq: float | None) -> np.ndarray | None:
    """The column in seconds, or None if it tells nothing."""
    known = np.flatnonzero(np.isfinite(times))
    if len(known) < 2 or known[-1] - known[0] < len(times) / 2:
        return None
    times = np.interp(np.arange(len(times)), known, times[known]) if len(known) < len(times) else times
    period = _period(times)
    if not period > 0:
        return None
    if re.search(r"(?<!sta)(ms|msec|milliseconds)$", plain(name)):
        return times / 1000
    if (np.diff(times) == 1).mean() > 0.9:  # samples, or milliseconds at 1,000 Hz
        return times / sfreq if sfreq else None
    units = 1000.0 ** -np.arange(4)
    if sfreq:
        return times * units[np.abs(np.log(period * units * sfreq)).argmin()]
    return next((times * unit for unit in units if period * unit <= 1 / SLOWEST_RATE), None)


def _period(times: np.ndarray) -> float:
    """The usual step, measured over many samples because single stamps scatter."""
    lag = max(1, min(len(times) // 8, 2000))
    return float(np.median(times[lag:] - times[:-lag]) / lag)


def _usual_rate(measured: float, n_samples: int) -> float:
    """Stamps can be 50 ms off, which matters in a short recording."""
    tolerance = 0.005 + min(0.05, 0.05 * measured / n_samples)
    nearest = min(USUAL_RATES, key=lambda rate: abs(rate - measured))
    return float(nearest) if abs(measured / nearest - 1) < tolerance else float(f"{measured:.5g}")


def _skips(counts: np.ndarray) -> dict[int, int]:
    """How many samples are missing before each skip of a counter, which may wrap round."""
    steps = np.diff(counts)
    step = np.median(steps)
    if not np.isfinite(counts).all() or step <= 0:
        return {}
    missing = (steps - step) % (np.ptp(counts) + step) / step
    skips = np.flatnonzero(missing >= 1)
    return {int(n) + 1: int(missing[n]) for n in skips} if len(skips) < 0.05 * len(counts) else {}
