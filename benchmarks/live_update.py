"""How long the analysis takes between two beats, and for a whole file, against a NumPy recomputation.

python benchmarks/live_update.py [--channels 64] [--stimuli 900] [--method adaptive] [--directions M]
"""

import argparse
import resource
import time

import numpy as np

import eegprint
from eegprint.core.settings import Settings
from eegprint.core.tree import built_in
from eegprint.pipeline.pipeline import Pipeline, warm_up
from eegprint.stream.simulator.profile import Profile
from eegprint.stream.simulator.recording import simulated_recording

INTERVAL = 0.45


def live(settings: Settings, n_channels: int, n_stimuli: int, sfreq: float) -> None:
    """Steps the pipeline as a session does, on a clock that skips the idle time."""
    profile = Profile(channels=tuple(f"E{n + 1}" for n in range(n_channels)), sfreq=sfreq)
    pipeline, updates, delays = Pipeline(settings), [], []
    pushing, behind_since = 0.0, None
    for record in simulated_recording(profile, n_stimuli):
        start = time.perf_counter()
        settled = len(pipeline.push(record))
        pushing += time.perf_counter() - start
        if not settled:
            continue
        start = time.perf_counter()
        snapshot = pipeline.snapshot()
        updates.append((pushing + time.perf_counter() - start) / settled)
        deadline, pushing = start - pushing + INTERVAL * settled, 0.0
        while time.perf_counter() < deadline and pipeline.refine():
            pass
        result, seen = snapshot.results[snapshot.condition], len(pipeline.outcomes)
        looks = {len(channel.looks) for channel in result.channels.values()}
        if len(looks) > 1:
            behind_since = behind_since or seen - settled
        elif behind_since:
            delays.append((seen - behind_since) * INTERVAL)
            behind_since = None
    start = time.perf_counter()
    pipeline.finish()
    last = np.array(updates[-len(updates) // 4 :]) * 1000
    print(
        f"Last quarter: median {np.median(last):.0f} ms, 99% within {np.quantile(last, 0.99):.0f} ms "
        f"({np.quantile(last, 0.99) / 1000 / INTERVAL:.0%} of the interval). All verdicts within "
        f"{max(delays, default=INTERVAL):.1f} s of a look. Final result {time.perf_counter() - start:.1f} s. "
        f"Peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB."
    )


def whole(n_channels: int) -> None:
    symbols = built_in("ternary").sample(800)
    rng = np.random.default_rng(0)
    epochs = rng.normal(size=(800, n_channels, 113)) + rng.normal(size=(3, 113))[np.roll(symbols, 1), None]
    start = time.perf_counter()
    eegprint.analyze(epochs, symbols)
    default = time.perf_counter() - start
    eegprint.analyze(epochs, symbols, method="paper")
    paper = time.perf_counter() - start - default
    print(f"800 epochs, {n_channels} channel(s): {default:.2f} s, {default / paper:.2f} of method='paper'.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--channels", type=int, default=64)
    parser.add_argument("--stimuli", type=int, default=900)
    parser.add_argument("--sfreq", type=float, default=2048)
    parser.add_argument("--method", default="adaptive")
    parser.add_argument("--directions", type=int)
    parser.add_argument("--whole", action="store_true", help="time eegprint.analyze instead")
    options = parser.parse_args()
    settings = Settings().changed(method=options.method, directions=options.directions)
    warm_up(settings)
    if options.whole:
        warm_up(Settings(method="paper"))
        whole(1)
        whole(18)
    else:
        live(settings, options.channels, options.stimuli, options.sfreq)


if __name__ == "__main__":
    main()
