"""What the reader of each continuous format finds, and how it becomes a `Recording`."""

import re
import tempfile
import weakref
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from eegprint.core.errors import InputError
from eegprint.core.records import Acquisition, Chunk, Condition, Gap, Marker, Record
from eegprint.stream.files import events
from eegprint.stream.files.event_sources import EventSource, merge, of_trigger_channel
from eegprint.stream.files.event_table import read_events
from eegprint.stream.files.recording import Reading, Recording
from eegprint.stream.files.timeline import Timeline
from eegprint.stream.units import Kind, likely_unit, volts_per_unit

if TYPE_CHECKING:
    import mne

BLOCK_VALUES = 2**21
EXCERPTS, EXCERPT_SECONDS, FEWEST_STEPS = 8, 2.5, 4
LISTED = 6
RATE_TOLERANCE = 0.01
_AMPLIFIED = re.compile(r"exg|\bex\d|aux|e[cm]g", re.IGNORECASE)


@dataclass(frozen=True)
class FileChannel:
    name: str
    kind: Kind
    volts: float | None = None
    """The size of one stored unit, if the file says."""
    declared: float = 1.0
    """The part of that size which the reader has applied already."""


@dataclass(eq=False)
class Signal:
    format: str
    channels: list[FileChannel]
    timeline: Timeline
    read: Callable[[Sequence[int], int, int], np.ndarray]
    """These channels, from one sample up to another."""
    sources: list[EventSource] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    codes: Callable[[int], np.ndarray] | None = None
    """A whole trigger channel, where `read` would not give its codes."""
    table: EventSource | None = None
    """Events from a table, which replace the file's own."""
    bads: tuple[str, ...] = ()
    simulated: bool = False
    stated_sfreq: float | None = None
    conditions: list[Condition] = field(default_factory=list)
    info: "mne.Info | None" = None

    def whole(self, channel: int) -> np.ndarray:
        step, total = BLOCK_VALUES // len(self.channels), self.timeline.n_samples
        return np.concatenate(
            [self.read([channel], n, min(n + step, total))[0] for n in range(0, total, step)]
        )


class Spool:
    """Samples that were slow to parse, kept in a temporary file."""

    def __init__(self, n_channels: int, dtype: str = "f8") -> None:
        self.n_channels, self.dtype, self.n_samples = n_channels, np.dtype(dtype), 0
        self._file = tempfile.SpooledTemporaryFile(2**26)  # noqa: SIM115  (it lives as long as the recording)
        weakref.finalize(self, self._file.close)

    def append(self, samples_by_channels: np.ndarray) -> None:
        self._file.write(samples_by_channels.astype(self.dtype, copy=False).tobytes())
        self.n_samples += len(samples_by_channels)

    def read(self, picks: Sequence[int], start: int, stop: int) -> np.ndarray:
        size = self.n_channels * self.dtype.itemsize
        self._file.seek(start * size)
        samples = np.frombuffer(self._file.read((stop - start) * size), self.dtype)
        return samples.reshape(-1, self.n_channels).T[list(picks)].astype(float)


def assemble(path: Path, signal: Signal, reading: Reading) -> Recording:
    timeline, warnings = signal.timeline, signal.warnings
    if not timeline.n_samples:
        raise InputError(f"{path.name} holds no samples.")
    if reading.sfreq and abs(reading.sfreq / timeline.sfreq - 1) > 1e-4:
        raise InputError(f"{path.name} states its rate, {timeline.sfreq:g} Hz. Leave --sfreq out.")
    if table := reading.table_for(path):
        signal.table = read_events(table, timeline, reading.markers)
    stepwise = _set_codes_aside(signal, None if signal.table else reading.markers)
    picks = [n for n, channel in enumerate(signal.channels) if channel.kind != "trigger"]
    if not picks:
        raise InputError(f"{path.name} has trigger channels only, and no EEG.")
    scales = _scales(signal, reading)[picks, None]
    acquisition = Acquisition(
        names=_unique([signal.channels[n].name for n in picks], warnings),
        kinds=tuple(channel.kind for channel in signal.channels if channel.kind != "trigger"),
        sfreq=timeline.sfreq,
        simulated=signal.simulated,
        bads=tuple(signal.channels[n].name for n in picks if signal.channels[n].name in signal.bads),
        highpass=float(signal.info["highpass"]) if signal.info else 0.0,
    )

    sources = [signal.table] if signal.table else [*signal.sources, *_trigger_sources(signal, reading)]
    for source in dict.fromkeys([*signal.sources, *sources]):
        events.take_boundaries(source, timeline)
        source.markers = timeline.place(source.markers)
    markers = merge(sources, None if signal.table else reading.markers, warnings)
    if stepwise and not markers:
        warnings.append(f"These may hold the events: {listing(stepwise)}. Name one with --markers.")
    durations = {key: seconds for source in sources for key, seconds in source.durations.items()}
    markers = events.interpret(timeline.ordered(markers), durations, warnings)
    warnings += _timing_notes(markers, timeline)

    def records() -> Iterator[Record]:
        yield acquisition
        yield from signal.conditions
        yield from _interleave(
            timeline, markers, lambda *span: signal.read(picks, *span) * scales, len(picks)
        )

    return Recording(
        path,
        signal.format,
        acquisition,
        timeline.n_samples,
        markers,
        records,
        warnings,
        event_sources={source.name: len(source.markers) for source in sources},
        trigger_masks={source.name: source.mask for source in sources if source.mask is not None},
        gaps=timeline.gaps,
        durations=durations,
        info=signal.info,
        stated_sfreq=signal.stated_sfreq,
    )


def listing(items: Sequence[str]) -> str:
    more = f" and {len(items) - LISTED} more" if len(items) > LISTED else ""
    return ", ".join(items[:LISTED]) + more


def _interleave(
    timeline: Timeline, markers: list[Marker], read: Callable[[int, int], np.ndarray], n_channels: int
) -> Iterator[Record]:
    """Chunks of at most a second, each followed by its markers."""
    waiting = deque(markers)
    second = max(1, int(timeline.sfreq))
    block = max(1, BLOCK_VALUES // (n_channels * second)) * second
    for first, end in timeline.stretches():
        if first:
            yield Gap(timeline.gaps[first])
        for start in range(first, end, block):
            data = read(start, min(start + block, end))
            for offset in range(0, data.shape[1], second):
                stop = min(start + offset + second, end)
                chunk = Chunk(data[:, offset : offset + second], timeline.times(start + offset, stop))
                yield chunk
                while waiting and _is_due(waiting[0], stop, chunk.stamps[-1]):
                    yield waiting.popleft()
    yield from waiting


def _is_due(marker: Marker, n_samples: int, time: float) -> bool:
    return marker.time <= time if marker.sample is None else marker.sample < n_samples


def _set_codes_aside(signal: Signal, chosen: str | None) -> list[str]:
    """Takes trigger channels with unknown names out of the EEG. Returns the names of all that may be one."""
    total, length = signal.timeline.n_samples, int(EXCERPT_SECONDS * signal.timeline.sfreq) + 1
    channels, found = signal.channels, []
    changes, varies = np.zeros(len(channels)), np.zeros(len(channels), bool)
    whole = np.ones(len(channels), bool)
    for start in range(0, total, max(length, total // EXCERPTS)):
        values = np.nan_to_num(signal.read(range(len(channels)), start, min(start + length, total)))
        moves = np.diff(values) != 0
        changes += moves.sum(axis=1)
        # A code can take a sample or two to settle, but a voltage keeps moving.
        varies |= (moves[:, :-3] & moves[:, 1:-2] & moves[:, 2:-1] & moves[:, 3:]).any(axis=1)
        whole &= (values == np.rint(values)).all(axis=1)
    has_eeg = any(moving and one.kind == "eeg" for one, moving in zip(channels, varies, strict=True))
    for n, one in enumerate(channels):
        is_stepwise = has_eeg and not varies[n] and changes[n] >= FEWEST_STEPS
        if chosen and one.name.casefold() == chosen.strip().casefold():
            channels[n] = replace(one, kind="trigger")
        elif is_stepwise and one.kind == "eeg":
            channels[n] = replace(one, kind="misc")
            signal.warnings.append(f"{one.name} moves in steps, as codes do, so it is not taken as EEG.")
            found.append(one.name)
        elif is_stepwise and one.kind == "misc" and whole[n]:
            found.append(one.name)
    return found


def _trigger_sources(signal: Signal, reading: Reading) -> list[EventSource]:
    chosen = [
        n
        for n, one in enumerate(signal.channels)
        if one.name.casefold() == (reading.markers or "").strip().casefold()
    ]
    triggers = [n for n, channel in enumerate(signal.channels) if channel.kind == "trigger"]
    composite = [n for n in triggers if signal.channels[n].name in ("STI 014", "STI101")]
    known = {source.name for source in signal.sources}
    codes = signal.codes or signal.whole
    return [
        of_trigger_channel(signal.channels[n].name, codes(n), signal.timeline, reading.trigger_mask)
        for n in chosen or composite or triggers
        if signal.channels[n].name not in known
    ]


def _scales(signal: Signal, reading: Reading) -> np.ndarray:
    """For each channel, the factor from what `read` gives to volts."""
    channels, total = signal.channels, signal.timeline.n_samples
    electrodes = [n for n, channel in enumerate(channels) if channel.kind in ("eeg", "eog")]
    scales = np.array([(channel.volts or channel.declared) / channel.declared for channel in channels])
    if not electrodes:
        return scales
    declared = np.array([channel.declared for channel in channels])
    excerpt = signal.read(electrodes, total // 2, min(total // 2 + 2000, total))
    unknown = [n for n in electrodes if channels[n].volts is None]
    if reading.units:
        unit, changed = reading.units, electrodes
    elif unknown:
        unit, changed = likely_unit(excerpt[np.isin(electrodes, unknown)] / declared[unknown, None]), unknown
        signal.warnings.append(
            f"No unit is stated. From their size the samples are taken as {unit} (--units)."
        )
    else:
        if (
            np.ptp(np.nan_to_num(excerpt), axis=1).any()
            and likely_unit(excerpt * scales[electrodes, None]) == "µV"
        ):
            signal.warnings.append(
                "The samples are far too large for EEG. If the file mistakes their unit, give --units."
            )
        return scales
    # Auxiliary inputs without a unit share the amplifier, and may serve as the reference.
    inputs = [n for n, one in enumerate(channels) if one.volts is None and _AMPLIFIED.search(one.name)]
    scales[changed + inputs] = volts_per_unit(unit) / declared[changed + inputs]
    return scales


def _unique(names: list[str], warnings: list[str]) -> tuple[str, ...]:
    """Repeated names are numbered, as MNE does."""
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        warnings.append(f"Several channels share a name, so they are numbered: {listing(repeated)}.")
    taken, unique = set(names), []
    for name in names:
        if name in repeated:
            name = next(f"{name}-{n}" for n in range(2 * len(names)) if f"{name}-{n}" not in taken)
            taken.add(name)
        unique.append(name)
    return tuple(unique)


def _timing_notes(markers: list[Marker], timeline: Timeline) -> list[str]:
    notes = []
    if outside := sum(marker.sample is None for marker in markers):
        notes.append(f"{outside} of {len(markers)} markers lie before the start, past the end or in a gap.")
    if timeline.stamps is not None:
        start, stop = max(timeline.stretches(), key=lambda span: span[1] - span[0])
        seconds = timeline.time(stop - 1) - timeline.time(start)
        if seconds > 5 and abs((rate := (stop - 1 - start) / seconds) / timeline.sfreq - 1) > RATE_TOLERANCE:
            notes.append(f"By their stamps the samples came at {rate:.1f} Hz, not {timeline.sfreq:g} Hz.")
    return notes
