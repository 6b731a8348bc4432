"""Serves a simulated participant who listens to LSL markers. Call `core.lsl.configure` first."""

import time
from collections.abc import Callable, Mapping
from contextlib import closing
from typing import Literal

import numpy as np
from mne_lsl.lsl import local_clock

from eegprint.core.records import Marker
from eegprint.core.tree import ContextTree
from eegprint.stream.simulator.amplifier import Amplifier
from eegprint.stream.simulator.listener import Listener
from eegprint.stream.simulator.outputs import ActiViewServer, BioSemiOutlet, PlainOutlet
from eegprint.stream.simulator.participant import Participant
from eegprint.stream.simulator.profile import Profile

Wire = Literal["lsl", "biosemi-lsl", "actiview"]

STREAM_NAME = "eegprint-simulated"
TICK_SECONDS = 0.01


def serve(
    profile: Profile,
    wire: Wire = "lsl",
    *,
    name: str = STREAM_NAME,
    markers: str | None = None,
    markers_first: bool = False,
    port: int = 0,
    trees: Mapping[str, ContextTree] | None = None,
    events: Mapping[str, int] | None = None,
    background: np.ndarray | None = None,
    speed: float = 1.0,
    should_stop: Callable[[], bool] = lambda: False,
    on_ready: Callable[[str], None] = lambda _: None,
) -> dict[str, int]:
    """Serves until `should_stop`, and returns the numbers of stimuli that were heard and that came too late.

    Stamps are the clock times `speed`, as are the markers'. `trees` gives the tree of each
    condition that the marker stream does not describe, and under "" that of unknown ones. With
    `markers_first`, the EEG appears only once the markers are heard, so whoever sees it may start playing.
    """

    def now() -> float:
        return local_clock() * speed

    participant = Participant(profile, background)
    with Listener(markers) as listener:
        while markers_first and not listener.connected.wait(0.1) and not should_stop():
            pass
        with closing(_open(profile, wire, name, port)) as output:
            amplifier = Amplifier(
                participant, now(), trees=trees, events=events, speed=speed, stamped=wire != "actiview"
            )
            on_ready(output.address)
            while not should_stop():
                time.sleep(TICK_SECONDS)
                reading = now()
                for item in listener.news():
                    if isinstance(item, Marker):
                        amplifier.hear(item)
                    else:
                        amplifier.describe(item)
                if due := amplifier.read(reading):
                    output.send(*due)
    return {"heard": amplifier.heard, "late": amplifier.late}


def _open(profile: Profile, wire: Wire, name: str, port: int) -> PlainOutlet | BioSemiOutlet | ActiViewServer:
    if wire == "actiview":
        return ActiViewServer(profile, port)
    return BioSemiOutlet(profile, name) if wire == "biosemi-lsl" else PlainOutlet(profile, name)
