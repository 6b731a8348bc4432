"""What `components` finds, as an object, as a JSON document and as text."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from eegprint.analysis.components import Parts, Principal, SplitHalf, count_shared

Positions = dict[str, tuple[float, float]]


@dataclass(frozen=True, eq=False)
class SharedPatterns:
    """Patterns follow the order of `electrodes`."""

    electrodes: tuple[str, ...]
    n_samples: int
    n_components: int
    """How many are listed and drawn."""
    principal: Principal
    """Of the whole record."""
    split: SplitHalf
    control: SplitHalf
    """The same for electrodes that were shifted against one another."""
    p_values: np.ndarray
    parts: Parts | None
    """None for EEG, which is as often negative as positive."""
    excluded: dict[str, str]
    window_seconds: float | None = None
    synchrony: dict[str, float] = field(default_factory=dict)
    positions: Positions = field(default_factory=dict)
    simulated: bool = False
    warnings: tuple[str, ...] = ()

    @property
    def n_shared(self) -> int:
        """The leading components along which the unseen half varies more than shuffled electrodes do."""
        return count_shared(self.p_values)

    def to_dict(self) -> dict[str, Any]:
        return {
            "kind": "spikes" if self.window_seconds else "eeg",
            "simulated": self.simulated,
            "electrodes": list(self.electrodes),
            "excluded": self.excluded,
            "synchrony": self.synchrony,
            "window_ms": self.window_seconds and 1000 * self.window_seconds,
            "n_samples": self.n_samples,
            "variance_share": self.principal.shares.tolist(),
            "components": self.principal.patterns[: self.n_components].tolist(),
            "n_shared": self.n_shared,
            "p_values": self.p_values.tolist(),
            "split_half": _curves(self.split),
            "shuffled": _curves(self.control),
            "nmf": self.parts
            and {"components": self.parts.patterns.tolist(), "held_out_error": self.parts.held_out_error},
            "positions": {name: list(place) for name, place in self.positions.items()},
            "warnings": list(self.warnings),
        }

    def __str__(self) -> str:
        size = (
            f"windows of {1000 * self.window_seconds:g} ms" if self.window_seconds else "samples of clean EEG"
        )
        label = "SIMULATED DATA. " if self.simulated else ""
        lines = [f"{label}{len(self.electrodes)} electrodes, {self.n_samples:,} {size}."]
        lines += [f"  {name} is left out: {why}." for name, why in self.excluded.items()]
        lines.append(f"{'':<6}{'variance':>9}{'held-out error':>16}{'shuffled':>10}  largest at")
        for n, pattern in enumerate(self.principal.patterns[: self.n_components]):
            largest = ", ".join(self.electrodes[place] for place in np.argsort(-np.abs(pattern))[:3])
            errors = f"{self.split.error[n + 1]:>16.1%}{self.control.error[n + 1]:>10.1%}"
            lines.append(f"PC{n + 1:<4}{self.principal.shares[n]:>9.1%}{errors}  {largest}")
        lines.append(
            f"Leading components that beat the shuffled control on the unseen half: {self.n_shared}."
        )
        if self.parts:
            lines.append(
                f"Held-out error of {self.n_components} non-negative parts: {self.parts.held_out_error:.1%}."
            )
        return "\n".join([*lines, *(f"Note: {warning}" for warning in self.warnings)])


def _curves(split: SplitHalf) -> dict[str, list[float]]:
    return {
        "variance_share": split.first.shares.tolist(),
        "held_out_error": split.error.tolist(),
        "infinity_norm": split.infinity_norm.tolist(),
    }
