"""Tries each candidate signal both ways up, and keeps the one with the best blinks."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, Self

import mne
import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from eegprint.analysis.blinks import blinker
from eegprint.analysis.glitches import deglitched

SMALLEST_VOLTS = 25e-6


class Criteria(BaseModel):
    """What may be set for each person."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    method: Literal["adaptive", "paper"] = "adaptive"
    threshold: float | None = Field(default=None, gt=0)
    """In robust SDs. None means one from the data, or BLINKER's 1.5 for the paper's method."""
    correlation: float | None = Field(default=None, gt=0, le=1)
    highpass: float = Field(default=1.0, ge=0.1, le=5)
    lowpass: float = Field(default=20.0, le=100)

    @model_validator(mode="after")
    def _has_a_band(self) -> Self:
        if self.lowpass < self.highpass + 3:
            raise ValueError("Put the low-pass at least 3 Hz above the high-pass")
        return self

    def filtered(self, samples: np.ndarray, sfreq: float) -> np.ndarray:
        lowpass = self.lowpass if self.lowpass < 0.45 * sfreq else None
        return mne.filter.filter_data(
            deglitched(samples), sfreq, self.highpass, lowpass, pad="reflect", verbose="error"
        )

    def detect(self, signal: np.ndarray, sfreq: float) -> blinker.Detection:
        if self.method == "paper":
            return blinker.published(signal, sfreq, self.threshold, self.correlation or blinker.GOOD_FIT)
        return blinker.adaptive(
            signal, sfreq, self.threshold, self.correlation or blinker.FAIR_FIT, SMALLEST_VOLTS
        )


@dataclass(frozen=True, eq=False)
class Candidate:
    """A filtered channel or component, in volts."""

    name: str
    signal: np.ndarray
    inverted: bool = False

    def both_ways(self) -> tuple["Candidate", "Candidate"]:
        return self, replace(self, signal=-self.signal, inverted=True)


def search(
    candidates: Iterable[Candidate], sfreq: float, criteria: Criteria
) -> tuple[Candidate, blinker.Detection] | None:
    """Without any blinks, the first candidate comes back with none. Only no candidate at all gives None."""
    tried = ((side, criteria.detect(side.signal, sfreq)) for one in candidates for side in one.both_ways())
    return max(tried, key=lambda pair: pair[1].merit if pair[1].blinks else (), default=None)
