"""Whether and how the EEG tracks the structure of a rhythm."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Imported on first use, so that the command line starts without NumPy, numba or MNE.
_HOMES = {
    "ContextTree": "core.tree",
    "InputError": "core.errors",
    "ProjectiveDistance": "analysis.distance.projective",
    "analyze": "offline.analyze",
    "blinks": "offline.companions.blinks",
    "components": "offline.companions.components",
    "ctw": "analysis.entropy",
    "decode": "offline.companions.decode",
    "entropy": "offline.companions.entropy",
    "states": "offline.companions.states",
    "victor_purpura": "analysis.spikes.victor_purpura",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'eegprint' has no attribute {name!r}")
    return getattr(import_module(f"eegprint.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
