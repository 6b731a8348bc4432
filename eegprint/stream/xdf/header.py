"""What a recording says of itself before its first sample."""

import json
import platform
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from eegprint import __version__
from eegprint.core.settings import Settings
from eegprint.core.tree import ContextTree

FORMAT_VERSION = 2
VERSION_1_DEFAULTS = {
    "reference": "auto",
    "highpass": 1.0,
    "lowpass": 30.0,
    "tmin": -0.048,
    "tmax": 0.4,
    "reject_uv": 150.0,
    "method": "adaptive",
    "depth": 3,
    "medoids": "best",
    "seed": 0,
}
"""Version 1 stored only the settings that were given. These are the others, as release 0.1.0 took them."""


class NewerFormat(Exception):
    pass


def _versions() -> dict[str, str]:
    return {"eegprint": __version__, "numpy": np.__version__, "python": platform.python_version()}


class Header(BaseModel):
    """`protocol`, `plan` and `simulation` stay plain JSON, so that no later rule can refuse an old file."""

    model_config = ConfigDict(frozen=True)

    format: int = FORMAT_VERSION
    versions: dict[str, str] = Field(default_factory=_versions)
    settings: Settings = Settings()
    simulated: bool = False
    conditions: dict[str, ContextTree] = {}
    """The trees, unless the marker stream describes them."""
    units: str | None = None
    trigger_mask: int | None = None
    participant: str | None = None
    protocol: dict[str, Any] | None = None
    plan: dict[str, Any] | None = None
    continues: tuple[str, ...] | None = None
    """The earlier files of the same session. Only `run` gives it."""
    stimuli: int | None = None
    """Later stimuli are in the file, but are not analysed."""
    speed: float = 1.0
    """The demo's stamps are so many times the clock."""
    simulation: dict[str, Any] | None = None

    def changed(self, **changes: Any) -> "Header":
        """Changes that are None are left out, as options that were not given."""
        return self.model_copy(update={name: value for name, value in changes.items() if value is not None})

    def to_json(self) -> str:
        given = sorted(self.settings.model_fields_set)
        return json.dumps(self.model_dump(mode="json") | {"given_settings": given})

    @classmethod
    def from_json(cls, text: str) -> "Header":
        stored = json.loads(text)
        if stored["format"] > FORMAT_VERSION:
            raise NewerFormat
        values = stored["settings"]
        if stored["format"] == 1:
            settings = Settings.restored(VERSION_1_DEFAULTS | values, given=values)
        else:
            settings = Settings.restored(values, stored["given_settings"])
        return cls.model_validate(stored | {"settings": settings})
