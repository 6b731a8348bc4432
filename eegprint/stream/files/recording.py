"""An opened recording, whatever its format, and the user's say in how to read it."""

import json
import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from eegprint.core import channels
from eegprint.core.errors import NO_MARKERS, InputError
from eegprint.core.records import Acquisition, Chunk, Condition, Gap, Marker, Plan, Record, Trial
from eegprint.core.settings import Settings
from eegprint.stream.files.timeline import Timeline
from eegprint.stream.units import volts_per_unit

if TYPE_CHECKING:
    import mne

SIMULATED = "Simulated by eegprint"
"""Written into exported files, so that they stay labelled."""
NOTE = "note: "
BOUNDARY = "BAD boundary"
MAX_SFREQ = 1e6
NAME = "{name}"


@dataclass(frozen=True)
class Reading:
    """What a file may leave open."""

    events_table: Path | None = None
    """With "{name}" in it, the table lies beside each recording and is named after it."""
    stream: str | None = None
    markers: str | None = None
    """The one source of events to use: a stream, channel or column, or "annotations"."""
    trigger_mask: int | None = None
    units: str | None = None
    sfreq: float | None = None
    condition: str | None = None
    labels: Mapping[str, int] = field(default_factory=dict)
    """The user's `--event` options. Our own recordings need them to pair markers with triggers."""

    def __post_init__(self) -> None:
        if self.units is not None and volts_per_unit(self.units) is None:
            raise InputError(f"'{self.units}' is no unit of voltage. Give --units V, mV or uV.")
        if self.sfreq is not None and not 1 <= self.sfreq <= MAX_SFREQ:
            raise InputError(f"--sfreq must lie between 1 and {MAX_SFREQ:,.0f} Hz.")

    def table_for(self, recording: Path) -> Path | None:
        if self.events_table is None:
            return None
        table = Path(self.events_table)
        if NAME in str(table) and not recording.exists():
            raise InputError(f"{recording.name} is no file, so --events-table cannot be named after it.")
        if NAME in str(table):
            table = recording.parent / str(table).replace(NAME, stem(recording))
        if not table.is_file():
            raise InputError(f"There is no table of events {table}.")
        return table

    def check_fits(self, n_runs: int) -> None:
        """One run's events would give the others wrong labels, and a false verdict of history."""
        if n_runs > 1 and self.events_table and NAME not in str(self.events_table):
            raise InputError(
                "One table of events fits one recording. Put a table beside each, named after it, and give "
                f'--events-table "{NAME}_events.csv".'
            )


@dataclass(frozen=True, eq=False, repr=False)
class Recording:
    """An opened recording, whatever its format.

    Attributes
    ----------
    acquisition : Acquisition
        The channels' ``names`` and ``kinds``, the ``bads`` among them, and the rate ``sfreq``.
    markers : list of Marker
        The events, each with its ``time``, ``label``, ``condition`` and ``run``.
    warnings : list of str
        What was noticed or assumed in reading it.
    participant : str
        The ID that eegprint or BIDS stored with it, if any.
    """

    path: Path
    format: str
    acquisition: Acquisition
    n_samples: int
    """Of each channel. For a file of epochs, of all its epochs together."""
    markers: list[Marker]
    source: Callable[[], Iterator[Record]] = field(repr=False)
    warnings: list[str] = field(default_factory=list)
    settings: Settings | None = None
    """The analysis settings that were stored with the recording."""
    participant: str = ""
    """The ID that was stored with it."""
    event_sources: dict[str, int] = field(default_factory=dict)
    """Each choice for `Reading.markers`, and its number of events."""
    trigger_masks: dict[str, int] = field(default_factory=dict)
    gaps: dict[int, str] = field(default_factory=dict)
    """The cause of each, by the first sample after it."""
    durations: dict[tuple[float, str], float] = field(default_factory=dict)
    """Seconds, by the time and label of each marker that lasts."""
    stated_sfreq: float | None = None
    """The rate in the file's header, where that of the layout was checked against stamps."""
    info: "mne.Info | None" = None
    """What MNE read beyond the layout, such as the electrodes' positions."""
    notes: list[Marker] = field(default_factory=list)
    """The experimenter's timed notes, on the clock of the markers. The label is the text."""
    continues: bool = False
    """It goes on with a session that an earlier recording began."""

    def __repr__(self) -> str:
        size = f"{len(self.acquisition.names)} channels at {self.acquisition.sfreq:g} Hz"
        seconds = self.n_samples / self.acquisition.sfreq
        return f"<Recording | {self.path.name}, {size}, {seconds:.1f} s, {len(self.markers)} markers>"

    @property
    def epoched(self) -> bool:
        return self.acquisition.epoch_start is not None

    @property
    def conditions(self) -> list[str]:
        return list(dict.fromkeys(marker.condition for marker in self.markers if marker.condition))

    @property
    def bads(self) -> list[str]:
        """The channels that are marked bad, in the file or in its stored settings."""
        names = self.acquisition.names
        chosen = channels.respell(self.settings.bads, names) if self.settings else []
        return [name for name in names if name in (*self.acquisition.bads, *chosen)]

    @property
    def remarks(self) -> str:
        """What most formats have no field for, as lines for an export's comment. See `read_remarks`."""
        acquisition = self.acquisition
        eog = [acquisition.names[n] for n in acquisition.picks("eog")]
        facts = {
            "participant": " ".join(self.participant.split()),
            "highpass": acquisition.highpass,
            "lowpass": acquisition.lowpass,
            "bads": self.bads and json.dumps(self.bads),
            "eog": eog and json.dumps(eog),
        }
        lines = [f"eegprint {name}={value}" for name, value in facts.items() if value]
        return "\n".join([SIMULATED, *lines] if acquisition.simulated else lines)

    def records(self) -> Iterator[Record]:
        """The whole recording in time order, from its `Acquisition` on. Each call starts afresh."""
        return self.source()

    def only(self, condition: str) -> "Recording":
        """The same samples with the stimuli of one condition."""
        chosen = [name for name in self.conditions if name.casefold() == condition.strip().casefold()]
        if not chosen:
            choices = f"Choose from {', '.join(self.conditions)}" if self.conditions else "Leave it out"
            raise InputError(f"{self.path.name} has no condition '{condition}' for --condition. {choices}.")

        def wanted(record: Record) -> bool:
            if isinstance(record, Marker | Trial):
                return record.condition in ("", *chosen)
            return not isinstance(record, Condition) or record.name in chosen

        markers = [marker for marker in self.markers if wanted(marker)]
        return replace(self, markers=markers, source=lambda: filter(wanted, self.source()))

    def with_events_of(self, other: "Recording") -> "Recording":
        """The same samples and stored choices, with the events that another reading of the file found."""
        if other.n_samples != self.n_samples:
            raise InputError(
                f"The amplifier's stream restarted in {self.path.name}, so other events cannot be placed. "
                "Export it first, and give the option with the export."
            )
        placed = [(marker.sample, marker) for marker in other.markers if marker.sample is not None]

        def records() -> Iterator[Record]:
            waiting, count, origin = deque(placed), 0, 0
            for record in self.source():
                if not isinstance(record, Marker | Plan):
                    yield record
                if isinstance(record, Acquisition):
                    origin = count
                elif isinstance(record, Chunk):
                    count += len(record.stamps)
                    while waiting and waiting[0][0] < count:
                        sample, marker = waiting.popleft()
                        yield replace(
                            marker, time=float(record.stamps[sample - count]), sample=sample - origin
                        )

        markers = [record for record in records() if isinstance(record, Marker)]
        durations = {
            (ours.time, ours.label): other.durations[theirs.time, theirs.label]
            for ours, (_, theirs) in zip(markers, placed, strict=True)
            if (theirs.time, theirs.label) in other.durations
        }
        return replace(
            self,
            markers=markers,
            source=records,
            durations=durations,
            warnings=list(
                dict.fromkeys([*(one for one in self.warnings if one != NO_MARKERS), *other.warnings])
            ),
            event_sources=other.event_sources,
            trigger_masks=other.trigger_masks,
        )

    def to_raw(self, montage: bool = True) -> "mne.io.RawArray":
        """Load every sample into memory.

        Parameters
        ----------
        montage : bool
            Whether electrodes get their standard positions, where the file gives none.

        Returns
        -------
        mne.io.Raw
            The samples in volts, unfiltered. Markers and notes are annotations, and so is each gap, as
            "BAD boundary".
        """
        import mne

        if self.epoched:
            raise InputError(f"{self.path.name} holds epochs, and this needs a continuous recording.")
        data, markers, gaps = self._gather()
        raw = mne.io.RawArray(data, self._info(), verbose="error")
        if montage and raw.get_montage() is None:
            electrodes = [self.acquisition.names[n] for n in self.acquisition.picks("eeg")]
            if (standard := channels.montage(electrodes)).ch_names:
                raw.set_montage(standard, on_missing="ignore", verbose="error")
        joins = [Marker(np.nan, label, gap) for gap in gaps for label in (BOUNDARY, "EDGE boundary")]
        events = [marker for marker in [*joins, *markers] if marker.sample is not None]
        annotations = mne.Annotations(
            onset=np.array([event.sample for event in events], dtype=float) / self.acquisition.sfreq,
            duration=[self.durations.get((event.time, event.label), 0.0) for event in events],
            description=[event.label for event in events],
            extras=[_extras(event) for event in events],
        )
        return raw.set_annotations(annotations, emit_warning=False, verbose="error")

    def _gather(self) -> tuple[np.ndarray, list[Marker], list[int]]:
        """The samples end to end, the markers with their places in them, and the places of gaps."""
        data, stamps = np.empty((len(self.acquisition.names), self.n_samples)), np.empty(self.n_samples)
        markers, gaps, count, origin = [], {}, 0, 0
        for record in self.records():
            match record:
                case Chunk():
                    place = slice(count, count + len(record.stamps))
                    data[:, place], stamps[place], count = record.data, record.stamps, place.stop
                case Marker():
                    markers.append(
                        record if record.sample is None else replace(record, sample=origin + record.sample)
                    )
                case Gap():
                    gaps[count] = record.reason
                case Acquisition():
                    if (record.names, record.sfreq) != (self.acquisition.names, self.acquisition.sfreq):
                        raise InputError(
                            f"The channels or rate change within {self.path.name}, so it cannot be one array."
                        )
                    origin = count
        timeline = Timeline.from_stamps(stamps, self.acquisition.sfreq, gaps)
        markers += [replace(note, label=NOTE + note.label) for note in self.notes]
        return data, timeline.place(markers), list(timeline.gaps)

    def _info(self) -> "mne.Info":
        import mne

        acquisition = self.acquisition
        info = mne.create_info(
            list(acquisition.names), acquisition.sfreq, list(acquisition.kinds), verbose="error"
        )
        info["bads"] = self.bads
        info["description"] = self.remarks or None
        with info._unlock():
            info["highpass"] = acquisition.highpass
            info["lowpass"] = acquisition.lowpass or info["lowpass"]
            if self.info is not None:
                for key in ("meas_date", "line_freq", "dig"):
                    info[key] = self.info[key]
                places = {channel["ch_name"]: channel["loc"] for channel in self.info["chs"]}
                for channel in info["chs"]:
                    channel["loc"] = places.get(channel["ch_name"], channel["loc"]).copy()
        return info


def read_remarks(comment: str | None) -> dict[str, str]:
    """What `Recording.remarks` wrote into an export's comment."""
    return dict(re.findall(r"^eegprint (\w+)=(.*?)\s*$", comment or "", re.MULTILINE))


def stem(path: Path) -> str:
    """A recording's name without its ending, or MNE's "_raw" before that."""
    return re.sub(r"([-_]raw)?\.\w+(\.gz)?$", "", path.name, flags=re.IGNORECASE)


def _extras(marker: Marker) -> dict[str, str]:
    known = {"condition": marker.condition, "run": marker.run, "fault": marker.fault}
    return {name: value for name, value in known.items() if value}
