"""Difference waves: when, where and how large an effect is."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from eegprint.core.contrast_names import is_column, unit_of
from eegprint.core.settings import ALPHA


def p_text(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"


@dataclass(frozen=True, eq=False)
class Leak:
    """What a filter that was applied before we read the data may have spread into a wave."""

    sources: np.ndarray
    """How its sides differ in the responses around them, (channels, neighbours, times)."""
    cutoff: float
    """The highest high-pass that the data may have been through, in Hz."""
    has_level: bool
    """Whether the wave is as the epochs were given, and not measured from its first moments."""


@dataclass(frozen=True, eq=False)
class Wave:
    """An effect at each channel and time. Arrays are in volts, channels by times."""

    names: tuple[str, ...]
    """The channels that had enough epochs."""
    times: np.ndarray
    values: np.ndarray
    band: np.ndarray
    """In 95% of experiments, the truth is within `values` ± `band` at every channel and time at once."""
    peak: tuple[int, int]
    """The row and the column at which the effect is clearest."""
    stretch: tuple[int, int]
    """The first and the last column of the deflection around the peak."""
    electrodes: tuple[str, ...]
    """Those that show the deflection, clearest first."""
    leak: Leak | None = None
    """The band allows for it already. A group needs it to do the same."""

    @property
    def channel(self) -> str:
        return self.names[self.peak[0]]

    @property
    def peak_ms(self) -> int:
        return round(1000 * self.times[self.peak[1]])

    @property
    def stretch_ms(self) -> tuple[int, int]:
        first, last = self.stretch
        return round(1000 * self.times[first]), round(1000 * self.times[last])

    @property
    def size_uv(self) -> float:
        return 1e6 * float(self.values[self.peak])

    @property
    def interval_uv(self) -> tuple[float, float]:
        """The band at the peak. It holds everywhere at once, so it holds wherever the peak was chosen."""
        margin = 1e6 * float(self.band[self.peak])
        return self.size_uv - margin, self.size_uv + margin

    @property
    def bound_uv(self) -> float:
        """A 95% upper bound on the effect's size at any channel and time."""
        return 1e6 * float(np.max(np.abs(self.values) + self.band))

    @property
    def scalp_uv(self) -> dict[str, float]:
        """Each channel's mean over the stretch."""
        means = 1e6 * self.values[:, self.stretch[0] : self.stretch[1] + 1].mean(axis=1)
        return dict(zip(self.names, means.tolist(), strict=True))

    def sentence(self, found: bool, unit: str = "µV") -> str:
        digits = int(np.clip(1 - np.floor(np.log10(self.bound_uv or 1)), 1, 9))  # a slope can be very small
        if not found:
            return f"It is at most {self.bound_uv:.{digits}f} {unit} anywhere."
        (low, high), (start, end) = self.interval_uv, self.stretch_ms
        described = (
            f"It is {self.size_uv:+.{digits}f} {unit} (95% interval {low:+.{digits}f} to {high:+.{digits}f}) "
            f"at {self.channel}, {self.peak_ms} ms after the stimulus, and lasts from about {start} to "
            f"{end} ms."
        )
        if low <= 0 <= high:
            return f"{described} No single point shows it alone: the test adds up electrodes and times."
        return described

    def to_dict(self) -> dict[str, Any]:
        """The summary, and the wave with its band at the peak's channel."""
        row = self.peak[0]
        return {
            "channel": self.channel,
            "peak_ms": self.peak_ms,
            "size_uv": self.size_uv,
            "interval_uv": list(self.interval_uv),
            "bound_uv": self.bound_uv,
            "stretch_ms": list(self.stretch_ms),
            "electrodes": list(self.electrodes),
            "scalp_uv": {name: round(value, 4) for name, value in self.scalp_uv.items()},
            "times_ms": (1000 * self.times).round(1).tolist(),
            "wave_uv": (1e6 * self.values[row]).round(4).tolist(),
            "band_uv": (1e6 * self.band[row]).round(4).tolist(),
        }


def wave_dict(wave: Wave | None) -> dict[str, Any]:
    """`Wave.to_dict`, with the main keys present and null where there is no wave."""
    return (
        wave.to_dict()
        if wave
        else dict.fromkeys(["channel", "peak_ms", "size_uv", "interval_uv", "bound_uv"])
    )


@dataclass(frozen=True, eq=False)
class ContrastResult:
    """One contrast of one condition, at the latest look."""

    name: str
    named: bool = False
    """Whether the user asked for it."""
    p_value: float | None = None
    """It allows for all channels, times, looks and contrasts. None where there was nothing to test."""
    wave: Wave | None = None
    counts: tuple[int, ...] = ()
    """The epochs on each side, or in all for a slope."""
    overlap_removed: bool = False
    """Whether regression on the continuous data separated the responses of neighbouring stimuli."""
    note: str = ""
    """Why there is no wave, or why it ends early."""
    looks: tuple[tuple[int, float], ...] = ()
    """The stimuli at each look at which it was tested, and `p_value` as it stood then."""

    @property
    def found(self) -> bool:
        return self.p_value is not None and self.p_value <= ALPHA

    @property
    def unit(self) -> str:
        return unit_of(self.name)

    def sentence(self) -> str:
        if self.p_value is None or self.wave is None:
            return f"{self.name}: {self.note}"
        effect = "a slope" if is_column(self.name) else "a difference"
        finding = f"There is {effect}" if self.found else f"No evidence of {effect}"
        size = self.wave.sentence(self.found, self.unit)
        return f"{self.name}: {finding} ({p_text(self.p_value)}). {size} {self.note}".rstrip()

    def to_dict(self) -> dict[str, Any]:
        return {
            "p_value": self.p_value,
            **wave_dict(self.wave),
            "unit": self.unit,
            "named": self.named,
            "epochs": list(self.counts),
            "overlap_removed": self.overlap_removed,
            "note": self.note or None,
        }


@dataclass(frozen=True, eq=False)
class EvokedResponse:
    """Whether the EEG responds to the stimuli at all, alike or not: the first check of a set-up."""

    p_value: float
    wave: Wave
    """The mean of all beats, less its straight line, since a drifting electrode would give one too."""

    @property
    def found(self) -> bool:
        return self.p_value <= ALPHA

    def sentence(self) -> str:
        size, p = self.wave.sentence(self.found), p_text(self.p_value)
        if self.found:
            return f"The stimuli evoke a response ({p}). {size}"
        return f"No evidence yet of any evoked response ({p}). {size} Check the sound and the markers."

    def to_dict(self) -> dict[str, Any]:
        return {"found": self.found, "p_value": self.p_value, **self.wave.to_dict()}
