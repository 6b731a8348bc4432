"""What the columns of an amplifier's stream are: their names, kinds and units, and which holds triggers."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from eegprint.core.errors import InputError
from eegprint.core.records import Acquisition
from eegprint.stream.units import channel_kind, volts_per_unit
from eegprint.stream.xdf.format import Stream

BIOSEMI_CAPS = {
    32: "Fp1 AF3 F7 F3 FC1 FC5 T7 C3 CP1 CP5 P7 P3 Pz PO3 O1 Oz "
    "O2 PO4 P4 P8 CP6 CP2 C4 T8 FC6 FC2 F4 F8 AF4 Fp2 Fz Cz",
    64: "Fp1 AF7 AF3 F1 F3 F5 F7 FT7 FC5 FC3 FC1 C1 C3 C5 T7 TP7 "
    "CP5 CP3 CP1 P1 P3 P5 P7 P9 PO7 PO3 O1 Iz Oz POz Pz CPz "
    "Fpz Fp2 AF8 AF4 AFz Fz F2 F4 F6 F8 FT8 FC6 FC4 FC2 FCz Cz "
    "C2 C4 C6 T8 TP8 CP6 CP4 CP2 P2 P4 P6 P8 P10 PO8 PO4 O2",
}


def biosemi_labels(count: int) -> list[str]:
    """A1 to A32, B1 and so on."""
    return [f"{chr(ord('A') + n // 32)}{n % 32 + 1}" for n in range(count)]


@dataclass(frozen=True, eq=False)
class Columns:
    acquisition: Acquisition
    columns: list[int]
    """The column of each of the layout's channels."""
    volts: np.ndarray
    trigger: int | None

    @classmethod
    def of(cls, stream: Stream, units: str | None = None) -> "Columns":
        """`units` outranks those that the stream declares."""
        if stream.role == "markers":
            raise InputError(
                f"'{stream.name}' sends events, not samples at a steady rate. Choose an EEG stream."
            )
        labels = [channel.label or f"Ch{n}" for n, channel in enumerate(stream.channels, 1)]
        kinds = [channel_kind(label, own.type) for label, own in zip(labels, stream.channels, strict=True)]
        if "eeg" not in kinds:
            raise InputError(f"The stream '{stream.name}' has no EEG channel. Choose another stream.")
        signals = {n: kind for n, kind in enumerate(kinds) if kind != "trigger"}
        cap = _cap_names([labels[n] for n, kind in signals.items() if kind == "eeg"])
        volts = {n: volts_per_unit(units or stream.channels[n].unit) for n in signals}
        if unknown := [n for n, kind in signals.items() if kind == "eeg" and volts[n] is None]:
            unit = stream.channels[unknown[0]].unit
            raise InputError(
                f"The stream '{stream.name}' "
                + (f"has the unknown unit '{unit}'" if unit else "does not state its units")
                + ". Give them with --units uV, mV or V."
            )
        usual = volts[kinds.index("eeg")]
        names = _distinct([cap.get(labels[n], labels[n]) for n in signals])
        return cls(
            Acquisition(names, tuple(signals.values()), stream.sfreq),
            list(signals),
            np.array([volts[n] or (usual if kind == "eog" else 1.0) for n, kind in signals.items()]),
            kinds.index("trigger") if "trigger" in kinds else None,
        )

    def signals(self, values: np.ndarray) -> np.ndarray:
        """Samples by columns, as sent, become channels by samples in volts."""
        with np.errstate(invalid="ignore"):
            return np.multiply(values.T[self.columns], self.volts[:, None], order="C")


def _cap_names(labels: list[str]) -> dict[str, str]:
    if len(labels) in BIOSEMI_CAPS and labels == biosemi_labels(len(labels)):
        return dict(zip(labels, BIOSEMI_CAPS[len(labels)].split(), strict=True))
    return {}


def _distinct(names: list[str]) -> tuple[str, ...]:
    counts = Counter(names)
    return tuple(f"{name}-{n}" if counts[name] > 1 else name for n, name in enumerate(names, 1))
