"""What a script holds of a live session or a replay."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

from eegprint.core.api import public
from eegprint.core.errors import InputError
from eegprint.core.results import Snapshot
from eegprint.live.feed import Status
from eegprint.live.replay import Replay
from eegprint.live.supervisor import Supervisor
from eegprint.offline.findings import Findings

TURN_SECONDS = 0.02


class LiveSession:
    """A session that is under way in processes of its own. `demo`, `watch` and `replay` start one.

    Iterate over it for snapshots of the analysis. Leaving its ``with`` block stops it, and waits until the
    recording, the result and the report are on disk. A slow script misses snapshots, and never samples.

    Examples
    --------
    >>> with eegprint.demo(speed=10) as session:
    ...     for snapshot in session:
    ...         if any(one.head.verdict == "history" for one in snapshot.results.values()):
    ...             break
    >>> result = session.result()
    """

    def __init__(self, feed: Supervisor | Replay, warnings: Sequence[str] = ()) -> None:
        self.feed = feed
        feed.hand_over = True
        self.warnings = list(warnings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def __iter__(self) -> Iterator[Snapshot]:
        """The newest snapshot whenever there is one, up to the final one. A failure raises `InputError`."""
        seen = None
        while not self.feed.wait(TURN_SECONDS):
            snapshot = self.feed.snapshot()
            if snapshot is not seen and snapshot.time is not None and not snapshot.final:
                yield (seen := snapshot)
        self._raise_failure()
        if self.feed.snapshot().final:
            yield self.feed.snapshot()

    def __repr__(self) -> str:
        status = self.status
        return f"<LiveSession: {status.phase}{', ' if status.source else ''}{status.source}>"

    @property
    def status(self) -> Status:
        """Its `phase`, a `message` on anything that is wrong, and the seconds by which the analysis lags."""
        return self.feed.status()

    @property
    def recording(self) -> Path | None:
        """The file that is written. A replay has none."""
        path = self.status.recording
        return Path(path) if path else None

    @property
    def ended(self) -> str:
        """Why it has ended, as a sentence. It is empty until then."""
        return self.feed.ended

    def stop(self) -> None:
        """Ends the session, and waits for its files. Ctrl-C skips the analysis and keeps the recording."""
        self.feed.stop()
        try:
            self.feed.wait()
        except KeyboardInterrupt:
            self.feed.abandon()
            self.feed.wait()
            raise

    @public
    def result(self) -> Findings:
        """Waits until the session has ended, and returns what `analyze` gives for its recording.

        Raises
        ------
        InputError
            If the session broke off, or ended before the first stimulus.
        """
        self.feed.wait()
        self._raise_failure()
        if self.feed.findings is None:
            raise InputError("The session ended before the first stimulus, so there is no result.")
        return self.feed.findings

    @public
    def _raise_failure(self) -> None:
        if self.feed.failure:
            raise InputError(self.feed.failure)
