"""The measured delay of each sound device, kept in the user's settings folder."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from eegprint.core.config import config_folder
from eegprint.core.errors import InputError, explain

GOOD_JITTER_MS = 1.0


class Calibration(BaseModel):
    """Times are sound minus marker, before any correction."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    version: Literal[1, 2] = 2
    output: str
    input: str
    rate: int
    latency: float
    measured: str
    clicks: int
    clicks_heard: int
    delay_ms: float = Field(ge=-50, le=500)
    """The mean, which the presenter allows for."""
    earliest_ms: float
    latest_ms: float
    jitter_ms: float
    """The standard deviation."""
    worst_ms: float
    """The largest error that remains after the correction."""
    drift_ms_per_minute: float

    @property
    def is_trusted(self) -> bool:
        """Version 1 believed the times of Windows' inputs, and its delays there are 10 or 20 ms too long."""
        return self.version > 1 or not self.input.endswith(("MME", "WASAPI"))


def store_path() -> Path:
    return config_folder() / "calibrations.jsonl"


def store(calibration: Calibration) -> Path:
    """Appends it, so that earlier measurements are kept."""
    path = store_path()
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        file.write(calibration.model_dump_json() + "\n")
    return path


def stored(output: str, rate: int, latency: float) -> Calibration | None:
    """The newest measurement of this device. One at another rate or latency does not hold."""
    path = store_path()
    lines = path.read_bytes().splitlines() if path.exists() else []
    for number, line in reversed(list(enumerate(lines, 1))):
        try:
            found = Calibration.model_validate_json(line) if line.strip() else None
        except ValidationError as error:
            raise InputError(
                f"Line {number} of {path} cannot be read. {explain(error)} Remove it and calibrate again."
            ) from None
        if (
            found
            and found.is_trusted
            and (found.output, found.rate, found.latency) == (output, rate, latency)
        ):
            return found
    return None
