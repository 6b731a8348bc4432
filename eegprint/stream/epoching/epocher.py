"""Gives every stimulus exactly one outcome: an epoch, or the reason why not."""

from collections import Counter
from itertools import pairwise

import numpy as np

from eegprint.core.errors import InputError
from eegprint.core.records import (
    MARKED_BAD,
    Acquisition,
    Chunk,
    Dropped,
    Gap,
    Marker,
    Outcome,
    Plan,
    Record,
    Stimulus,
    Trial,
)
from eegprint.core.settings import Settings
from eegprint.core.symbols import number
from eegprint.stream.epoching.breaks import BREAK_SECONDS
from eegprint.stream.epoching.cleaning import Cleaner
from eegprint.stream.epoching.cutter import Cut, Cutter
from eegprint.stream.epoching.filters import BeatFilter, EpochFilter, epoch_times, trial_beats
from eegprint.stream.events.history import History
from eegprint.stream.events.labels import is_pause, symbol_of

PACE_STIMULI, PACE_SECONDS = 8, 12.0
"""The first epoch waits for so many stimuli or so long, to learn the interval between them."""
SAME_ONSET = 0.002


class Epocher:
    """The first recording fixes the channels and the times of an epoch; later ones are matched to it."""

    def __init__(self, acquisition: Acquisition, settings: Settings, plan: Plan | None = None) -> None:
        self.settings, self.plan = settings, plan
        self.cleaner = Cleaner(acquisition, settings)
        self.acquisition = acquisition
        self.sfreq = acquisition.sfreq
        """Of the epochs, not of the recording."""
        self.times = np.empty(0)
        self.beat_end: float | None = None
        self._beat_length = 0
        self.shift = 0.0
        """Added to the current recording's stamps, so that time keeps rising from one to the next."""
        self.now: float | None = None
        self.labels: Counter[str] = Counter()
        self.gaps: list[str] = []
        self.overlapped = 0
        """Stimuli that came within the beat of the one before."""
        if acquisition.epoch_start is None:
            self.times = epoch_times(acquisition.sfreq, settings)
            self.sfreq = 1 / (self.times[1] - self.times[0])
        self._open(acquisition)

    def push(self, record: Record) -> list[Outcome]:
        match record:
            case Chunk():
                return self._add_samples(record)
            case Marker():
                self.labels[record.label] += 1
                symbol = symbol_of(record.label, self.settings.events)
                if (symbol is not None or is_pause(record.label)) and np.isfinite(record.time):
                    self._cutter.mark(record, symbol)
            case Gap():
                self.gaps.append(record.reason)
                self._cutter.interrupt()
                self._history_of_trials.end()
                return self._settle()
            case Trial():
                return self._add_trial(record)
            case Acquisition():
                outcomes = self.finish()
                self._open(record)
                return outcomes
        return []

    def finish(self) -> list[Outcome]:
        return self._settle(final=True)

    @property
    def waiting(self) -> int:
        return len(self._cutter.pending)

    @property
    def rate_error(self) -> float:
        """The share by which the latest samples came faster than their stated rate."""
        return (self._cutter.measured_rate or self._current.sfreq) / self._current.sfreq - 1

    def _open(self, acquisition: Acquisition) -> None:
        if (acquisition.epoch_start is None) != (self.acquisition.epoch_start is None):
            raise InputError(
                "Continuous recordings and files of epochs cannot be pooled. Analyse them apart."
            )
        place = {name: n for n, name in enumerate(acquisition.names) if name not in acquisition.bads}
        self._picks = np.array([place.get(name, -1) for name in self.cleaner.inputs])
        self._absent = self._picks < 0
        self.cleaner.mark(acquisition.bads)
        if not set(self.cleaner.inputs) & set(acquisition.names):
            raise InputError("The recordings have no channel in common. Analyse them apart.")
        self._current = acquisition
        self._history, self._history_of_trials = History(), History()
        self._previous: Cut | None = None
        self._beat_filter: BeatFilter | None = None
        self._new_clock = True
        epoch = needed = (0, 0)
        if acquisition.epoch_start is None:
            epoch_times(acquisition.sfreq, self.settings)  # refuses an impossible rate
            self._filter = EpochFilter(acquisition.sfreq, self.times, self.settings)
            epoch, needed = (self._filter.offsets[0], self._filter.offsets[-1] + 1), self._filter.span
        self._cutter = Cutter(len(self._picks), acquisition.sfreq, epoch, needed)

    def _inputs(self, data: np.ndarray) -> np.ndarray:
        data = data[self._picks]
        return np.where(self._absent[:, None], np.nan, data) if self._absent.any() else data

    def _advance(self, first: float, last: float) -> None:
        if self._new_clock and self.now is not None and first + self.shift <= self.now:
            self.shift = self.now + 10 - first
        self.now, self._new_clock = last + self.shift, False

    def _add_samples(self, chunk: Chunk) -> list[Outcome]:
        if not len(chunk.stamps):
            return []
        # Settling comes first, because the markers of a chunk may follow it.
        outcomes = self._settle()
        data, stamps = self._inputs(chunk.data), chunk.stamps
        edges = np.flatnonzero(np.abs(np.diff(stamps)) > BREAK_SECONDS) + 1
        for start, stop in pairwise([0, *edges, len(stamps)]):
            last = self._cutter.last_stamp
            step = 0.0 if last is None else stamps[start] - last
            if abs(step) > BREAK_SECONDS:
                if self._cutter.is_open:
                    self.gaps.append(f"{step:.1f} s without samples" if step > 0 else "the clock was reset")
                self._cutter.interrupt()
            if step < -BREAK_SECONDS:
                outcomes += self.finish()
                self._cutter.restart_clock()
                self._previous, self._history, self._new_clock = None, History(), True
            self._advance(stamps[start], stamps[stop - 1])
            self._cutter.append(data[:, start:stop], stamps[start:stop])
        return outcomes

    def _settle(self, final: bool = False) -> list[Outcome]:
        if self._beat_filter is None and not self._learn_pace(final):
            return []
        return [outcome for cut in self._cutter.cuts(final) if (outcome := self._outcome(cut))]

    def _learn_pace(self, final: bool) -> bool:
        """Ends the beat before the next stimulus in a fast rhythm, whose response would pass for history."""
        onsets = np.array([marker.time for marker, symbol in self._cutter.pending[:50] if symbol is not None])
        if not len(onsets):
            return False
        onsets = onsets[onsets < onsets[0] + PACE_SECONDS - 3][:PACE_STIMULI]
        waited = (self._cutter.last_stamp or -np.inf) > onsets[0] + PACE_SECONDS
        if not (final or waited or len(onsets) == PACE_STIMULI):
            return False
        intervals = np.diff(onsets)[np.diff(onsets) > SAME_ONSET]
        self._history.expect(intervals)
        if self.beat_end is None:
            usual = np.median(intervals) if len(intervals) > 2 else np.inf
            self.beat_end = float(min(self.times[-1], max(0.92 * usual, 0.08)))
        beat_times = self.times[(self.times >= 0) & (self.times <= self.beat_end)]
        self._beat_filter = BeatFilter(self._current.sfreq, beat_times, self.settings.lowpass)
        return True

    def _outcome(self, cut: Cut) -> Outcome | None:
        marker, symbol = cut.marker, cut.symbol
        if symbol is None:
            self._history.end()
            return None
        alone = Stimulus(marker.time + self.shift, symbol, "", marker.condition, marker.run)
        interval = marker.time - self._previous.marker.time if self._previous else np.inf
        if interval < SAME_ONSET:
            repeated = (
                interval > -SAME_ONSET and self._previous is not None and symbol == self._previous.symbol
            )
            if not repeated:
                self._history.end()
            return Dropped(alone, "too late" if interval <= -SAME_ONSET else "shares an onset")
        self._previous = cut
        self.overlapped += interval < (self.beat_end or 0)

        history = self._history.add(
            symbol, (cut.part, marker.condition, marker.run), marker.index, marker.time
        )
        stimulus = Stimulus(alone.time, symbol, history, marker.condition, marker.run, marker.values)
        if marker.fault not in ("", MARKED_BAD) or cut.reason == "gap":
            self._history.end()
        if marker.fault or cut.reason:
            return Dropped(stimulus, marker.fault or cut.reason)

        assert cut.stretch is not None and self._beat_filter is not None
        first, last = self._filter.span
        data = self._filter(cut.stretch.samples(cut.onset + first, cut.onset + last))
        beat = self._beat_filter(cut.stretch.samples(cut.onset, cut.onset + self._beat_filter.length))
        outcome = self.cleaner.clean(stimulus, data, beat)
        return Dropped(stimulus, "no history") if len(history) < self.settings.depth else outcome

    def _add_trial(self, trial: Trial) -> list[Outcome]:
        self.labels[trial.label] += 1
        # A stored history is already in symbols.
        symbol = number(trial.history[-1]) if trial.history else symbol_of(trial.label, self.settings.events)
        if symbol is None:
            return []
        self._advance(trial.time, trial.time)
        history = trial.history or self._history_of_trials.add(symbol, (trial.condition, trial.run))
        stimulus = Stimulus(trial.time + self.shift, symbol, history, trial.condition, trial.run)
        if trial.data is None:
            return [Dropped(stimulus, trial.reason)]
        acquisition = self._current
        times = (acquisition.epoch_start or 0) + np.arange(trial.data.shape[-1]) / acquisition.sfreq
        if not len(self.times):
            self.times, self._to_beat = (
                times,
                trial_beats(times, self.settings.tmax or 0.4, acquisition.own_filter),
            )
        if len(times) != len(self.times) or abs(times[[0, -1]] - self.times[[0, -1]]).max() > 1e-4:
            raise InputError(
                "The files' epochs differ in length or rate. Cut them alike, or analyse them apart."
            )
        if len(history) < self.settings.depth:
            return [Dropped(stimulus, "no history")]
        data = self._inputs(trial.data)
        if trial.beat is not None:
            beat = self._inputs(trial.beat)
        else:
            with np.errstate(invalid="ignore"):
                beat = data if self._to_beat is None else data @ self._to_beat
        self._beat_length = self._beat_length or beat.shape[1]
        if beat.shape[1] != self._beat_length:
            raise InputError("The files' epochs were not cleaned alike. Analyse them apart.")
        return [self.cleaner.accept(stimulus, data, beat)]
