"""All the channels of one condition."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from joblib import cpu_count
from tqdm import tqdm

from eegprint.analysis.evidence.looks import next_look
from eegprint.analysis.order.sequence import LabelSequence
from eegprint.core.results import Result
from eegprint.pipeline.channel import ChannelAnalysis
from eegprint.pipeline.epoch_store import EpochStore
from eegprint.stream.epoching.epocher import Epocher


class ConditionAnalysis:
    def __init__(self, store: EpochStore, epocher: Epocher) -> None:
        self.store, self._epocher = store, epocher
        names = epocher.cleaner.names
        self._channels = {
            name: ChannelAnalysis(row, store, epocher.sfreq, len(names)) for row, name in enumerate(names)
        }
        self._updated_at = 0
        self._alphabet: dict[str, int] = {}
        self._stimuli: LabelSequence | None = None

    def update(self) -> None:
        if self._updated_at < len(self.store.epochs):
            self._updated_at = len(self.store.epochs)
            # With few directions the work is mostly Python's, and threads would only wait for each other.
            threads = cpu_count() if self.store.settings.n_directions >= 1000 else 1
            self._each_channel(ChannelAnalysis.update, threads)

    def refine(self) -> bool:
        jobs = [job for channel in self._channels.values() if (job := channel.job())]
        if jobs:
            min(jobs, key=lambda job: job.rank).run()
        return bool(jobs)

    def finish(self, progress: bool) -> None:
        self._updated_at = len(self.store.epochs)
        self._each_channel(ChannelAnalysis.finish, cpu_count(), progress)

    def result(self) -> Result:
        store, epocher = self.store, self._epocher
        cleaner, acquisition = epocher.cleaner, epocher.acquisition
        return Result(
            settings=store.settings,
            stimuli=dict(sorted(store.symbols.items())),
            used=len(store.epochs),
            dropped=dict(store.dropped),
            channels={name: one.result(partial(cleaner.fault, name)) for name, one in self._channels.items()},
            times=epocher.times,
            tree=store.tree,
            bits_per_symbol=self._stimulus_rate(),
            next_look=next_look(len(store.histories)),
            sfreq=acquisition.sfreq,
            filtered=acquisition.epoch_start is None,
            reference=cleaner.reference,
        )

    def _stimulus_rate(self) -> float | None:
        if self._stimuli is None or len(self._alphabet) < len(self.store.symbols):
            self._alphabet = {symbol: n for n, symbol in enumerate(sorted(self.store.symbols))}
            self._stimuli = LabelSequence(self._alphabet)
        self._stimuli.follow(self.store.histories)
        return self._stimuli.bits_per_symbol

    def _each_channel(
        self, work: Callable[[ChannelAnalysis], None], threads: int, progress: bool = False
    ) -> None:
        channels = self._channels.values()
        pool = ThreadPoolExecutor(threads)
        try:
            done = pool.map(work, channels) if min(threads, len(channels)) > 1 else map(work, channels)
            list(
                tqdm(done, "Analysing", len(channels), unit="channel", leave=False, disable=None)
                if progress
                else done
            )
        finally:
            pool.shutdown(cancel_futures=True)
