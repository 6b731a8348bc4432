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
from eegprint.pipeline.epoch_store import Ledger
from eegprint.stream.epoching.epocher import Epocher


class ConditionAnalysis:
    def __init__(self, ledger: Ledger, epocher: Epocher) -> None:
        self.ledger, self._epocher = ledger, epocher
        names = epocher.cleaner.names
        self._channels = {
            name: ChannelAnalysis(row, ledger, epocher.sfreq, len(names)) for row, name in enumerate(names)
        }
        self._updated_at = 0
        self._alphabet: dict[str, int] = {}
        self._stimuli: LabelSequence | None = None

    def update(self) -> None:
        if self._updated_at < len(self.ledger.epochs):
            self._updated_at = len(self.ledger.epochs)
            # With few directions the work is mostly Python's, and threads would only wait for each other.
            threads = cpu_count() if self.ledger.settings.n_directions >= 1000 else 1
            self._each_channel(ChannelAnalysis.update, threads)

    def refine(self) -> bool:
        chores = [chore for channel in self._channels.values() if (chore := channel.chore())]
        if chores:
            min(chores, key=lambda chore: chore.rank).run()
        return bool(chores)

    def finish(self, progress: bool) -> None:
        self._updated_at = len(self.ledger.epochs)
        self._each_channel(ChannelAnalysis.finish, cpu_count(), progress)

    def result(self) -> Result:
        ledger, epocher = self.ledger, self._epocher
        cleaner, layout = epocher.cleaner, epocher.layout
        return Result(
            settings=ledger.settings,
            stimuli=dict(sorted(ledger.symbols.items())),
            used=len(ledger.epochs),
            dropped=dict(ledger.dropped),
            channels={name: one.result(partial(cleaner.fault, name)) for name, one in self._channels.items()},
            times=epocher.times,
            tree=ledger.tree,
            bits_per_symbol=self._stimulus_rate(),
            next_look=next_look(len(ledger.histories)),
            sfreq=layout.sfreq,
            filtered=layout.epoch_start is None,
            reference=cleaner.reference,
        )

    def _stimulus_rate(self) -> float | None:
        if self._stimuli is None or len(self._alphabet) < len(self.ledger.symbols):
            self._alphabet = {symbol: n for n, symbol in enumerate(sorted(self.ledger.symbols))}
            self._stimuli = LabelSequence(self._alphabet)
        self._stimuli.follow(self.ledger.histories)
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
