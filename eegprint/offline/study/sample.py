"""Some participants' stored waves, on common channels and times."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from eegprint.analysis.evidence.leak import NEIGHBOURS
from eegprint.analysis.waves.population import People
from eegprint.core.channels import respell
from eegprint.core.waves import Leak
from eegprint.offline.study.summaries import Summary, unpacked


@dataclass(frozen=True, eq=False)
class GroupSample:
    participants: list[str]
    names: list[str]
    people: People

    @classmethod
    def of(cls, participants: list[str], findings: Sequence[Summary], stopped: bool) -> "GroupSample":
        """`stopped` says whether a stopping rule ended any of the study's sessions."""
        waves = [finding["wave"] for finding in findings]
        start, end = max(wave["times"][0] for wave in waves), min(wave["times"][-1] for wave in waves)
        times = np.array([time for time in waves[0]["times"] if start - 1e-9 <= time <= end + 1e-9])
        columns: dict[str, int] = {}
        places = [
            [columns.setdefault(name, len(columns)) for name in respell(wave["names"], list(columns))]
            for wave in waves
        ]
        valid = np.zeros((len(waves), len(columns)), bool)
        values, sources = (
            np.zeros((*valid.shape, len(times))),
            np.zeros((*valid.shape, len(NEIGHBOURS), len(times))),
        )
        for n, (wave, own) in enumerate(zip(waves, places, strict=True)):
            to_common = np.array([np.interp(times, wave["times"], one) for one in np.eye(len(wave["times"]))])
            valid[n, own], values[n, own] = True, unpacked(wave["values"], wave)[:, 0] @ to_common
            if wave["leak"]:
                sources[n, own] = unpacked(wave["leak"]["sources"], wave) @ to_common
        leak = None
        if leaks := [wave["leak"] for wave in waves if wave["leak"]]:
            leak = Leak(sources, max(one["cutoff"] for one in leaks), any(one["has_level"] for one in leaks))
        # A session stops early when its estimate happens to be high. Counting each epoch once undoes that.
        weights = np.array([finding["epochs"] if stopped else 1 for finding in findings], float)
        return cls(participants, list(columns), People(values, valid, times, weights / weights.mean(), leak))

    def only(self, kept: list[bool]) -> "GroupSample":
        return GroupSample(list(compress(self.participants, kept)), self.names, self._rows(kept))

    def paired(self) -> "GroupSample":
        """Of a sample that holds each participant twice: the first waves less the second."""
        n = len(self.participants)
        first, second = self._rows(slice(n)), self._rows(slice(n, None))
        leak = (
            first.leak
            and second.leak
            and replace(first.leak, sources=first.leak.sources - second.leak.sources)
        )
        weights = np.minimum(first.weights, second.weights)
        people = People(first.waves - second.waves, first.valid & second.valid, first.times, weights, leak)
        return replace(self, people=people)

    def _rows(self, rows: list[bool] | slice) -> People:
        people = self.people
        leak = people.leak and replace(people.leak, sources=people.leak.sources[rows])
        return People(people.waves[rows], people.valid[rows], people.times, people.weights[rows], leak)
