"""Time and peak memory of `analyze` on BDF files of a quarter, half and all of a length.

python benchmarks/long_file.py                # an hour of 64 channels at 2,048 Hz: 1.4 GB on disk
python benchmarks/long_file.py --minutes 2
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import numpy as np
import psutil

from eegprint.core.tree import built_in

INTERVAL = 0.45
MEMORY_LIMIT_GB = 2


def write_bdf(path: Path, seconds: int, n_channels: int, sfreq: int) -> None:
    """Noise on electrode offsets, with the ternary rhythm as codes 10 to 12 on Status."""
    rng = np.random.default_rng(0)
    onsets = (np.arange(2, seconds - 2, INTERVAL) * sfreq).astype(int)
    status = np.full(seconds * sfreq, 0x1CFF00, np.int32)
    status[onsets[:, None] + np.arange(8)] += 10 + built_in("ternary").sample(len(onsets))[:, None]
    count = n_channels + 1

    def fields(size: int, *values: object) -> bytes:
        return "".join(str(value).ljust(size) for value in values).encode()

    header = b"\xffBIOSEMI" + fields(80, "", "") + fields(8, "01.01.20", "00.00.00", 256 * (count + 1))
    header += fields(44, "24BIT") + fields(8, seconds, 1) + fields(4, count)
    header += fields(16, *(f"A{n + 1}" for n in range(n_channels)), "Status")
    for size, value in ((80, ""), (8, "uV"), (8, -262144), (8, 262143), (8, -8388608), (8, 8388607)):
        header += fields(size, *[value] * count)
    header += fields(80, *[""] * count) + fields(8, *[sfreq] * count) + fields(32, *[""] * count)
    offsets = rng.integers(-500_000, 500_000, (n_channels, 1), np.int32)
    with path.open("wb") as file:
        file.write(header)
        for codes in status.reshape(seconds, sfreq):
            record = np.vstack([offsets + rng.integers(-1000, 1000, (n_channels, sfreq), np.int32), codes])
            file.write(record.astype("<i4").view(np.uint8).reshape(-1, 4)[:, :3].tobytes())


def measure(path: Path) -> tuple[float, float, int]:
    """Seconds, peak gigabytes and epochs used."""
    events = [word for symbol in range(3) for word in ("--event", f"1{symbol}={symbol}")]
    start, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile() as output:
        process = psutil.Popen(
            [sys.executable, "-m", "eegprint", "analyze", path, *events, "--json"], stdout=output
        )
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, "eegprint analyze")
        output.seek(0)
        return time.perf_counter() - start, peak / 1e9, json.load(output)["epochs"]["used"]


@click.command(help=__doc__)
@click.option("--minutes", default=60.0)
@click.option("--channels", default=64)
@click.option("--sfreq", default=2048)
@click.option("--tiny", is_flag=True, help="One short file of few channels, to check the script.")
def main(minutes: float, channels: int, sfreq: int, tiny: bool) -> None:
    lengths = (minutes / 4, minutes / 2, minutes)
    if tiny:
        lengths, channels, sfreq = (0.25,), 4, 256
    click.echo("minutes  epochs  seconds  per minute  peak GB")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "long.bdf"
        for length in lengths:
            write_bdf(path, round(60 * length), channels, sfreq)
            seconds, peak, used = measure(path)
            click.echo(f"{length:7.1f} {used:7d} {seconds:8.1f} {seconds / length:11.2f} {peak:8.2f}")
    if peak > MEMORY_LIMIT_GB:
        raise click.ClickException(f"The peak is over {MEMORY_LIMIT_GB} GB.")


if __name__ == "__main__":
    main()
