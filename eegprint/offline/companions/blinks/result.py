"""What `blinks` finds: as objects, as a JSON document, as text and as files."""

from typing import Any

import numpy as np

from eegprint.offline.companions.blinks.found import FoundBlinks
from eegprint.offline.companions.blinks.table import blink_table, rows
from eegprint.offline.companions.saving import NamedFigures, Savable, Tables

_NOT_SHAPE = ("time_s", "start_s", "end_s")


class BlinkResult(Savable, FoundBlinks):
    """The blinks of a recording.

    Attributes
    ----------
    times : ndarray
        The peaks, in seconds from the first sample.
    per_minute : float
        How many there are in a minute.
    warnings : tuple of str
        What to know before relying on them.
    """

    def medians(self) -> dict[str, float]:
        """The median of each measure of shape, by its column in blinks.csv."""
        table = rows(self.detection.blinks)
        names = [name for name in table[0] if name not in _NOT_SHAPE] if table else []
        known = {name: [value for row in table if (value := row[name]) is not None] for name in names}
        return {name: round(float(np.median(values)), 4) for name, values in known.items() if values}

    def to_dict(self) -> dict[str, Any]:
        """The document that `eegprint blinks --json` prints."""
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
                f"{len(self.times)} blink{'s' if len(self.times) > 1 else ''} in {self.seconds:.0f} s "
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

    def _figures(self) -> NamedFigures:
        from eegprint.offline.companions.blinks.figures import blink_figures

        return blink_figures(self)

    def _tables(self) -> Tables:
        return {"blinks.csv": blink_table(self.detection.blinks, self.source.name)}
