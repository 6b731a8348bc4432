"""What is made sure of before a live run: enough memory, and compiled kernels."""

import numpy as np
import psutil

from eegprint.analysis.distance.projective import memory_needed
from eegprint.core.errors import InputError
from eegprint.core.settings import Settings
from eegprint.core.tree import built_in
from eegprint.pipeline.pipeline import Pipeline
from eegprint.stream.epoching.filters import ANALYSIS_RATE
from eegprint.stream.epoching.trials import from_arrays

BYTES_A_SAMPLE = 24
"""An epoch, its beat and its cosines at 4 bytes each, and as much again while a look works on them."""


def check_memory(settings: Settings, n_channels: int, n_stimuli: int) -> None:
    """Refuses a live run whose analysis would not fit in the memory that is free now."""
    n_times = round((settings.latest_tmax - settings.tmin) * ANALYSIS_RATE)
    needed = BYTES_A_SAMPLE * n_stimuli * n_channels * n_times
    if settings.method != "adaptive":
        n_analysed = (len(settings.channels) or n_channels) + len(settings.regions)
        needed += memory_needed(n_stimuli, n_analysed, settings.n_directions, n_times=n_times)
    if needed > (free := psutil.virtual_memory().available):
        raise InputError(
            f"Analysing {n_stimuli:,} stimuli on {n_channels} channels needs about {needed / 1e9:.1f} GB of "
            f"memory, and {free / 1e9:.1f} GB are free. Use fewer --directions, or choose --channels; all "
            "are still recorded."
        )


def warm_up(settings: Settings) -> None:
    """Compiles or loads the kernels, by analysing a short made-up run both bit by bit and at once."""
    symbols = built_in("ternary").sample(300)
    epochs = np.random.default_rng(0).normal(size=(len(symbols), 20)) + symbols[:, None]
    pipeline = Pipeline(Settings(method=settings.method, medoids=settings.medoids, directions=16))
    for n, record in enumerate(from_arrays(epochs, symbols)):
        pipeline.push(record)
        while n == 80 and pipeline.refine():
            pass
        if n == 90:
            pipeline.snapshot()
    pipeline.finish()
