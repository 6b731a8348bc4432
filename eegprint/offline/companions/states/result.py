"""What `states` finds: as objects, as a JSON document, as text and as files."""

from dataclasses import asdict
from typing import Any

import numpy as np

from eegprint.analysis.quantiles import quantile
from eegprint.analysis.states.bands import BANDS
from eegprint.analysis.states.features import SUMMARIES
from eegprint.offline.companions.saving import NamedFigures, Savable, Tables
from eegprint.offline.companions.states.found import FoundStates

_COLUMNS = (
    *(f"{band}_db" for band in BANDS),
    *(
        f"{name.replace(' ', '_')}_{unit}"
        for name, unit in zip(SUMMARIES, ("hz", "hz", "uv", "uv2"), strict=True)
    ),
)


class StateResult(Savable, FoundStates):
    """The states of a recording.

    Attributes
    ----------
    names : tuple of str
        A guess at what each state is.
    states : ndarray
        For each window, a place in `names`, or -1 where there is no signal.
    times : ndarray
        The start of each window, in seconds from the first sample.
    warnings : tuple of str
        What to know before relying on them.
    """

    def to_dict(self) -> dict[str, Any]:
        """The document that `eegprint states --json` prints."""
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
        count = "1 state" if self.k == 1 else f"{self.k} states"
        label = "SIMULATED DATA. " if self.simulated else ""
        lines = [f"{label}{count} in {len(self.states)} windows of {self.window:.3g} s ({mains})."]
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

    def _figures(self) -> NamedFigures:
        from eegprint.offline.companions.states.figures import state_figures

        return state_figures(self)

    def _tables(self) -> Tables:
        windows = zip(
            self.times.tolist(), self.states.tolist(), self.median_channel().round(2).tolist(), strict=True
        )
        rows = [[time, state, self.name_of(state), *values] for time, state, values in windows]
        return {"states.csv": (["start_s", "state", "name", *_COLUMNS], rows)}

    def _profile(self, state: int) -> dict[str, float | None]:
        own = self.states == state
        values = quantile(self.median_channel()[own], 0.5).round(2).tolist()
        known = {
            name: None if np.isnan(value) else value for name, value in zip(_COLUMNS, values, strict=True)
        }
        return {"share": float(own.mean()), **known}
