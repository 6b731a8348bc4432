"""What `states` finds: as objects, as a JSON document, as text and as files."""

from dataclasses import asdict, dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from eegprint.analysis.quantiles import quantile
from eegprint.analysis.states.agreement import Agreement
from eegprint.analysis.states.bands import BANDS
from eegprint.analysis.states.clustering import Clustering
from eegprint.analysis.states.features import SUMMARIES
from eegprint.stream.tables.table import write_csv

NO_SIGNAL = -1
_COLUMNS = (
    *(f"{band}_db" for band in BANDS),
    *(
        f"{name.replace(' ', '_')}_{unit}"
        for name, unit in zip(SUMMARIES, ("hz", "hz", "uv", "uv2"), strict=True)
    ),
)


@dataclass(frozen=True, eq=False)
class StateResult:
    states: np.ndarray
    """For each window, a place in `names`, or -1 where there is no signal."""
    names: tuple[str, ...]
    window: float
    clustering: Clustering
    features: str
    mains: int | None
    channels: tuple[str, ...]
    cleaned: np.ndarray
    sfreq: float
    band_power: np.ndarray
    summaries: np.ndarray
    """Windows by channels by features, as is `band_power`."""
    shake: np.ndarray
    labels: np.ndarray | None
    agreement: Agreement | None
    simulated: bool
    warnings: tuple[str, ...]

    @property
    def k(self) -> int:
        return len(self.names)

    @property
    def times(self) -> np.ndarray:
        """The start of each window, in seconds from the first sample."""
        return (self.window * np.arange(len(self.states))).round(6)

    def name_of(self, state: int) -> str:
        return "no signal" if state == NO_SIGNAL else self.names[state]

    def timeline(self) -> list[tuple[float, float, int]]:
        """The start, stop and state of each run."""
        edges = [0, *(np.flatnonzero(np.diff(self.states)) + 1).tolist(), len(self.states)]
        return [
            (round(a * self.window, 6), round(b * self.window, 6), int(self.states[a]))
            for a, b in pairwise(edges)
        ]

    def to_dict(self) -> dict[str, Any]:
        fits = self.clustering.fits
        return {
            "k": self.k,
            "silhouette": fits[self.k].silhouette if self.k > 1 else None,
            "names": list(self.names),
            "window_s": self.window,
            "times": self.times.tolist(),
            "states": self.states.tolist(),
            "timeline": [
                {"start": start, "stop": stop, "state": state, "name": self.name_of(state)}
                for start, stop, state in self.timeline()
            ],
            "profiles": {name: self._profile(state) for state, name in enumerate(self.names)},
            "choice_of_k": [
                {
                    "k": k,
                    "silhouette": fit.silhouette,
                    "unexplained": fit.unexplained,
                    "distinct": fit.distinct,
                }
                for k, fit in fits.items()
            ],
            "agreement": self.agreement and asdict(self.agreement),
            "features": self.features,
            "mains_hz": self.mains,
            "channels": list(self.channels),
            "accelerometer": bool(self.shake.size),
            "simulated": self.simulated,
            "warnings": list(self.warnings),
        }

    def __str__(self) -> str:
        mains = f"{self.mains} Hz mains removed" if self.mains else "no mains found"
        lines = [
            f"{'SIMULATED DATA. ' * self.simulated}{self.k} state{'s' * (self.k > 1)} in {len(self.states)} "
            f"windows of {self.window:.3g} s ({mains})."
        ]
        for state, name in enumerate(self.names):
            runs = [(start, stop) for start, stop, own in self.timeline() if own == state]
            start, stop = max(runs, key=lambda run: run[1] - run[0])
            share = np.mean(self.states == state)
            lines.append(f"  {name:<12}  {share:4.0%}  longest from {start:.0f} to {stop:.0f} s")
        if found := self.agreement:
            lines.append(
                f"The states predict {found.accuracy:.1%} of the labels in held-out fifths of the recording. "
                f"Labels shifted in time give {found.shifted:.1%} (p = {found.p_value:.2g}), "
                f"and the commonest label {found.majority:.1%}."
            )
        return "\n".join([*lines, *(f"Note: {warning}" for warning in self.warnings)])

    def save(self, folder: Path | str) -> Path:
        """Writes states.csv and the figures, and returns their folder, which is a new one if need be."""
        from eegprint.offline.companions.states.figures import state_figures
        from eegprint.offline.figure_folder import save_all

        place = save_all(state_figures(self), Path(folder))[0].parent
        windows = zip(
            self.times.tolist(), self.states.tolist(), self.median_channel().round(2).tolist(), strict=True
        )
        rows = ([time, state, self.name_of(state), *values] for time, state, values in windows)
        write_csv(place / "states.csv", ["start_s", "state", "name", *_COLUMNS], rows)
        return place

    def median_channel(self) -> np.ndarray:
        """For each window, the median over channels of each band power and then of each summary."""
        return quantile(np.dstack([self.band_power, self.summaries]).swapaxes(0, 1), 0.5)

    def _profile(self, state: int) -> dict[str, float | None]:
        own = self.states == state
        values = quantile(self.median_channel()[own], 0.5).round(2).tolist()
        known = {
            name: None if np.isnan(value) else value for name, value in zip(_COLUMNS, values, strict=True)
        }
        return {"share": float(own.mean()), **known}
