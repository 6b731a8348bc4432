"""What `blinks` finds: as objects, as a JSON document, as text and as files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from eegprint.analysis.blinks.blinker import Detection
from eegprint.offline.companions.blinks.search import Candidate, Criteria
from eegprint.offline.companions.blinks.table import rows, write_blinks

_NOT_SHAPE = ("time_s", "start_s", "end_s")


@dataclass(frozen=True, eq=False)
class BlinkResult:
    detection: Detection
    source: Candidate
    sfreq: float
    criteria: Criteria
    corrected: bool
    """The blinks are those of the user's table."""
    weights: dict[str, float] | None
    """For a component, its map."""
    scores: dict[str, dict[str, float | None]] | None
    simulated: bool
    warnings: tuple[str, ...]

    @property
    def times(self) -> np.ndarray:
        """The peaks, in seconds from the first sample."""
        return np.array([blink.time for blink in self.detection.blinks])

    @property
    def seconds(self) -> float:
        return len(self.source.signal) / self.sfreq

    @property
    def per_minute(self) -> float:
        return 60 * len(self.times) / self.seconds

    def medians(self) -> dict[str, float]:
        table = rows(self.detection.blinks)
        names = [name for name in table[0] if name not in _NOT_SHAPE] if table else []
        known = {name: [value for row in table if (value := row[name]) is not None] for name in names}
        return {name: round(float(np.median(values)), 4) for name, values in known.items() if values}

    def to_dict(self) -> dict[str, Any]:
        return {
            "count": len(self.times),
            "per_minute": self.per_minute,
            "seconds": self.seconds,
            "signal": self.source.name if len(self.times) else None,
            "inverted": self.source.inverted,
            "weights": self.weights,
            "threshold": self.detection.threshold,
            "candidates": self.detection.candidates,
            "saccades": self.detection.saccades,
            "corrected": self.corrected,
            "times": self.times.round(4).tolist(),
            "medians": self.medians(),
            "blinks": rows(self.detection.blinks),
            "comparison": self.scores,
            "settings": self.criteria.model_dump(),
            "simulated": self.simulated,
            "warnings": list(self.warnings),
        }

    def __str__(self) -> str:
        lines = [f"No blinks in {self.seconds:.0f} s."]
        if len(self.times):
            medians = self.medians()
            lines = [
                f"{len(self.times)} blink{'s' * (len(self.times) > 1)} in {self.seconds:.0f} s "
                f"({self.per_minute:.1f} a minute) on "
                f"{self.source.name}{', pointing down' if self.source.inverted else ''}.",
                f"The median blink reaches {medians['amplitude_uv']:.0f} µV and is "
                f"{1000 * medians['half_duration_s']:.0f} ms wide at half height.",
                "They are the rows of your table."
                if self.corrected
                else f"The threshold is {self.detection.threshold:.1f} robust SDs. "
                f"Saccades left out: {self.detection.saccades}.",
            ]
        for name, score in (self.scores or {}).items():
            precision = "undefined" if score["precision"] is None else f"{score['precision']:.1%}"
            lines.append(
                f"  {name:<19}  found {score['found']}, recall {score['recall']:.1%}, precision {precision}"
            )
        text = "\n".join([*lines, *(f"Note: {warning}" for warning in self.warnings)])
        return f"SIMULATED DATA. {text}" if self.simulated else text

    def save(self, folder: Path | str) -> Path:
        """Writes blinks.csv and the figures, and returns their folder, which is a new one if need be."""
        from eegprint.offline.companions.blinks.figures import blink_figures
        from eegprint.offline.figure_folder import save_all

        place = save_all(blink_figures(self), Path(folder))[0].parent
        write_blinks(place / "blinks.csv", self.detection.blinks, self.source.name)
        return place
