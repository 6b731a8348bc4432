"""CPU time and peak memory of reading every sample of a large file, as shares of MNE's `preload=True`.

python benchmarks/reading.py
"""

import tempfile
import time
import tracemalloc
from collections import deque
from collections.abc import Callable
from pathlib import Path

import click
import edfio
import mne
import numpy as np

from eegprint.stream.files import open_recording

SFREQ, CHANNELS = 2048, 64


def write(folder: Path, seconds: int) -> list[Path]:
    microvolts = np.random.default_rng(0).normal(0, 10, (CHANNELS, seconds * SFREQ))
    codes = 11.0 * (np.arange(seconds * SFREQ) % 920 < 20)[::-1]
    names = [f"E{n + 1}" for n in range(CHANNELS)]
    info = mne.create_info([*names, "STI 014"], SFREQ, ["eeg"] * CHANNELS + ["stim"])
    mne.io.RawArray(np.vstack([microvolts * 1e-6, codes]), info).save(folder / "a_raw.fif")
    signals = [
        edfio.BdfSignal(row, SFREQ, label=name, physical_dimension="uV")
        for name, row in zip(names, microvolts, strict=True)
    ]
    status = edfio.BdfSignal(codes, SFREQ, label="Status", physical_range=(-(2**23), 2**23 - 1))
    edfio.Bdf([*signals, status]).write(folder / "a.bdf")
    return [folder / "a_raw.fif", folder / "a.bdf"]


def ours(path: Path) -> None:
    deque(open_recording(path).records(), maxlen=0)


def theirs(path: Path) -> None:
    mne.find_events(mne.io.read_raw(path, preload=True))


def cpu_seconds(read: Callable[[Path], None], path: Path) -> float:
    start = time.process_time()
    read(path)
    return time.process_time() - start


def peak_megabytes(read: Callable[[Path], None], path: Path) -> float:
    tracemalloc.start()
    read(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


@click.command(help=__doc__)
@click.option("--seconds", default=300, help="The length of the recording.")
@click.option("--tiny", is_flag=True, help="A short recording, to see that it runs.")
def main(seconds: int, tiny: bool) -> None:
    mne.set_log_level("error")
    with tempfile.TemporaryDirectory() as folder:
        for path in write(Path(folder), 3 if tiny else seconds):
            memory = [peak_megabytes(read, path) for read in (ours, theirs)]
            ratios = [cpu_seconds(ours, path) / max(cpu_seconds(theirs, path), 1e-3) for _ in range(5)]
            click.echo(
                f"{path.suffix}: {np.median(ratios):.2f} of MNE's time ({min(ratios):.2f} to "
                f"{max(ratios):.2f} in 5 runs), and {memory[0]:.0f} MB against {memory[1]:.0f} MB"
            )


if __name__ == "__main__":
    main()
