"""What the live analysis costs in CPU time: between two beats, at a look, and in all.

python benchmarks/live_update.py [--channels 64] [--stimuli 800] [--sfreq 2048] [--method adaptive] [--tiny]
"""

import argparse
import time

import numpy as np
import psutil

from eegprint.core.settings import Settings
from eegprint.pipeline.pipeline import Pipeline, warm_up
from eegprint.stream.simulator.profile import Profile
from eegprint.stream.simulator.recording import simulated_recording


def live(settings: Settings, n_channels: int, n_stimuli: int, sfreq: float) -> None:
    """Steps the pipeline as a session does, but does all the slow work before the next beat."""
    profile = Profile(channels=tuple(f"E{n + 1}" for n in range(n_channels)), sfreq=sfreq)
    pipeline, pushing, peak = Pipeline(settings), 0.0, 0
    updates: list[float] = []
    slow: list[list[float]] = []
    for record in simulated_recording(profile, n_stimuli):
        start = time.process_time()
        settled = pipeline.push(record)
        pushing += time.process_time() - start
        if not settled:
            continue
        start = time.process_time()
        pipeline.snapshot()
        updates.append(pushing + time.process_time() - start)
        pushing, ends = 0.0, [time.process_time()]
        while pipeline.refine():
            ends.append(time.process_time())
        slow.append(np.diff(ends).tolist())
        peak = max(peak, psutil.Process().memory_info().rss)
    start = time.process_time()
    pipeline.finish()
    finishing = time.process_time() - start
    print(
        f"Update: median {np.median(updates) * 1000:.0f} ms, 99% within "
        f"{np.quantile(updates, 0.99) * 1000:.0f} ms. Longest job {max(map(max, filter(None, slow))):.2f} s. "
        f"All findings within {max(map(sum, slow)):.2f} s of a look. Final result {finishing:.1f} s. "
        f"In all {sum(updates) + sum(map(sum, slow)) + finishing:.1f} s. Memory {peak / 1e9:.2f} GB."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--channels", type=int, default=64)
    parser.add_argument("--stimuli", type=int, default=800)
    parser.add_argument("--sfreq", type=float, default=2048)
    parser.add_argument("--method", default="adaptive")
    parser.add_argument("--directions", type=int)
    parser.add_argument("--tiny", action="store_true")
    options = parser.parse_args()
    settings = Settings().changed(method=options.method, directions=options.directions)
    if options.tiny:
        live(settings, 2, 60, 125)
    else:
        warm_up(settings)
        live(settings, options.channels, options.stimuli, options.sfreq)


if __name__ == "__main__":
    main()
