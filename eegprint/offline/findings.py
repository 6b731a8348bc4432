"""What `analyze` returns: one participant's results, with the ways to read, draw and save them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from eegprint.core.api import for_python, public
from eegprint.core.errors import InputError
from eegprint.core.records import Dropped, Outcome
from eegprint.core.results import ChannelResult, Result, Snapshot
from eegprint.core.settings import Settings
from eegprint.core.writing import whole_file
from eegprint.offline.summary import summary
from eegprint.pipeline.pipeline import Pipeline
from eegprint.stream.epoching.epoch_file import to_epochs
from eegprint.stream.epoching.epocher import Epocher

if TYPE_CHECKING:
    import mne


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """One participant's results. With several conditions, ``findings["name"]`` selects one.

    Attributes
    ----------
    conditions : dict of Result
        The results of each condition. A recording without conditions has the one name "".
    head, channels, contrasts
        Those of the only condition.
    warnings : list of str
        The caveats on these results.
    """

    snapshot: Snapshot
    outcomes: Sequence[Outcome]
    """What became of each stimulus, in order."""
    settings: Settings
    epocher: Epocher
    sources: Sequence[str] = ()
    info: "mne.Info | None" = None
    """What the recording said of its electrodes."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """Listed in the report as they are, such as the participant, the protocol and notes."""
    reports: list[Path] = field(default_factory=list)
    """The pages that `save` has written."""

    @classmethod
    def of(
        cls,
        pipeline: Pipeline,
        sources: Sequence[str] = (),
        info: "mne.Info | None" = None,
        details: Mapping[str, Any] | None = None,
    ) -> "Findings":
        snapshot = pipeline.finish()
        assert pipeline.epocher
        return cls(
            snapshot, pipeline.outcomes, pipeline.settings, pipeline.epocher, sources, info, details or {}
        )

    @property
    def conditions(self) -> dict[str, Result]:
        return self.snapshot.results

    @property
    def head(self) -> ChannelResult:
        return self._only.head

    @property
    def channels(self) -> dict[str, ChannelResult]:
        return self._only.channels

    @property
    def used(self) -> int:
        """How many stimuli gave an epoch."""
        return sum(result.used for result in self.conditions.values())

    @property
    def dropped(self) -> dict[str, int]:
        """How many did not, by reason."""
        return dict(Counter(outcome.reason for outcome in self.outcomes if isinstance(outcome, Dropped)))

    @property
    def reproduction(self) -> bool:
        return self.settings.method != "adaptive"

    @property
    def warnings(self) -> list[str]:
        return list(dict.fromkeys(note for result in self.conditions.values() for note in result.warnings))

    def __getitem__(self, condition: str) -> "Findings":
        if condition not in self.conditions:
            raise InputError(f"There is no condition {condition!r}. Choose from {list(self.conditions)}.")
        snapshot = replace(
            self.snapshot, results={condition: self.conditions[condition]}, condition=condition
        )
        outcomes = [outcome for outcome in self.outcomes if outcome.stimulus.condition == condition]
        return replace(self, snapshot=snapshot, outcomes=outcomes, reports=[])

    def __repr__(self) -> str:
        return for_python(summary(self.snapshot))

    def to_dict(self) -> dict[str, Any]:
        """Everything as plain dicts and lists, exactly as ``--json`` prints it."""
        return self.snapshot.to_dict()

    def to_epochs(self) -> "mne.EpochsArray":
        """The cleaned epochs. ``epochs["2"]`` selects a symbol, and the metadata hold their histories."""
        epocher = self.epocher
        return to_epochs(
            self.outcomes, epocher.cleaner.names, epocher.times, epocher.acquisition, self.settings
        )

    def save_epochs(self, path: str | PathLike) -> None:
        """Writes `to_epochs` to a new file, whose name should end in -epo.fif."""
        with whole_file(Path(path)) as partial:
            self.to_epochs().save(partial, verbose="error")

    @public
    def save(self, folder: str | PathLike) -> Path:
        """Writes report.html, with its figures and tables, and returns the page's path.

        Nothing is overwritten: if the folder holds a report, this one goes into report-2 inside it.
        """
        from eegprint.offline.report import write_report

        page = write_report(
            self.snapshot,
            Path(folder),
            sources=self.sources,
            details=self.details,
            acquisition=self.epocher.acquisition,
            outcomes=self.outcomes,
        )
        self.reports.append(page)
        return page

    @property
    def _only(self) -> Result:
        if len(self.conditions) > 1:
            first = next(iter(self.conditions))
            raise InputError(
                f"There are the conditions {list(self.conditions)}. Select one: result[{first!r}]."
            )
        return next(iter(self.conditions.values()))
