"""How far LSL reaches, and what our marker stream carries."""

import contextlib
import functools
import json
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from eegprint.core.errors import InputError, explain
from eegprint.core.records import TARGET, Marker, Plan
from eegprint.core.tree import ContextTree

LOCAL_CONFIG = str(Path(__file__).resolve().with_name("lsl_local.cfg"))

MARKER_STREAM = "eegprint-markers"
DETAILS_SUFFIX, DETAILS_TYPE = "-details", "eegprint-details"
"""Other programs expect one channel of labels, so whole markers go in a twin stream of this name and type."""
DESCRIPTION_TAG = "eegprint"
"""The child of the stream's `desc` that holds its `Description` as JSON."""
_DETAILS_PREFIX = "eegprint:"
_MARKER = TypeAdapter(Marker)


def configure(network: bool = False) -> None:
    """Keeps liblsl on this computer, here and in processes started from here. Call it before any use of LSL.

    With `network`, liblsl follows the lab's own lsl_api.cfg, or else searches the local network.
    """
    if not network:
        # The variable outranks every file that liblsl looks for.
        os.environ["LSLAPICFG"] = LOCAL_CONFIG
    elif os.environ.get("LSLAPICFG") == LOCAL_CONFIG:
        del os.environ["LSLAPICFG"]


@functools.cache
def enforce() -> None:
    """Call it before a stream is described or sought, which is when liblsl reads its settings.

    On Windows liblsl cannot open a path with letters from outside the code page, and would then broadcast.
    """
    if os.environ.get("LSLAPICFG") == LOCAL_CONFIG and not LOCAL_CONFIG.isascii():
        from mne_lsl.lsl import set_config_content

        set_config_content(Path(LOCAL_CONFIG).read_text(encoding="utf-8"))


def encode(marker: Marker) -> list[str]:
    """A sample of the details stream. Its stamp carries the time."""
    text = _MARKER.dump_json(marker, exclude_defaults=True, exclude={"time"}).decode()
    return [_DETAILS_PREFIX + text]


def labels(marker: Marker) -> list[str]:
    """The events that other programs see. A target sounds on top of its beat, so it is one more."""
    return [marker.label, TARGET] if marker.fault == TARGET else [marker.label]


def decode(sample: Sequence[str], time: float) -> Marker:
    """The marker in a sample of strings. Of another presenter's sample, the first channel is the label."""
    if sample[0].startswith(_DETAILS_PREFIX):
        with contextlib.suppress(ValueError, TypeError):
            return _MARKER.validate_python(
                json.loads(sample[0].removeprefix(_DETAILS_PREFIX)) | {"time": time}
            )
    if len(sample) == 5 and sample[3].isdecimal():  # as release 0.1.0 sent them
        label, condition, run, index, fault = sample
        return Marker(time, label, condition=condition, run=run, index=int(index), fault=fault)
    return Marker(time, sample[0])


def sound_numbers(keys: Mapping[str, str]) -> dict[str, int]:
    """`Description.sounds`, from a text for each condition that may hold the paths of its files."""
    texts = list(keys.values())
    return {condition: texts.index(text) for condition, text in keys.items()}


class Description(BaseModel):
    """What a recorder elsewhere needs to know. Anyone can read it, so it holds no ID and no seed."""

    model_config = ConfigDict(frozen=True)

    version: Literal[1, 2] = 2
    """Version 1 sent five channels, and had no details stream."""
    trees: dict[str, ContextTree]
    """By condition."""
    interval: float
    intervals: dict[str, tuple[float, float]] = {}
    """The shortest and the longest interval of each condition."""
    runs: tuple[tuple[str, int], ...]
    """The condition and number of stimuli of each planned run."""
    symbols: tuple[int, ...] = ()
    sounds: dict[str, int] = {}
    """By condition, a number that two conditions share only if they sound the same."""
    trigger_codes: dict[int, int] = {}
    """The code of each symbol, if serial triggers are sent."""
    output: str = ""
    """The sound device. It is empty if nothing is heard."""
    delay_ms: float = 0.0
    """The device's fixed delay, which stamps and triggers already allow for."""
    calibration: dict[str, str | float] | None = None
    """The measurement that the delay comes from."""

    @property
    def plan(self) -> Plan:
        """The whole session, also where a recording holds only a part of it."""
        counts: Counter[str] = Counter()
        for condition, stimuli in self.runs:
            counts[condition] += stimuli
        shortest = {name: self.intervals.get(name, (self.interval,))[0] for name in counts}
        return Plan(counts.total(), dict(counts), shortest)

    @classmethod
    def parse(cls, text: str | None) -> "Description | None":
        """Reads the text of `DESCRIPTION_TAG`. Other presenters' streams have none."""
        try:
            return cls.model_validate_json(text) if text else None
        except ValidationError as error:
            raise InputError(
                f"The marker stream's description cannot be read. {explain(error)} "
                "Use the same version of eegprint on both computers."
            ) from None
