"""A stand-in for a sound device, paced by the clock."""

import numpy as np
from mne_lsl.lsl import local_clock

from eegprint.stimulus.mixer import Mixer

RATE = 48_000
LEAD = 0.2
"""Seconds of wall time by which it renders ahead, so that a simulated participant hears in time."""


class SilentOutput:
    """Its stamps are in experiment time, which is the clock times `speed`."""

    def __init__(self, mixer: Mixer, speed: float) -> None:
        self._mixer, self._speed = mixer, speed
        self._block = np.empty((round(RATE * 0.01 * max(1, speed)), 2), np.float32)
        self._start = self._horizon()

    def step(self) -> bool:
        horizon = self._horizon()
        while (heard_at := self._start + self._mixer.frame / RATE) < horizon:
            self._mixer.render(self._block, heard_at)
        return True

    def close(self) -> None:
        pass

    def _horizon(self) -> float:
        return (local_clock() + LEAD) * self._speed
