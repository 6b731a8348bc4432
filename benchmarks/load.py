"""Runs `eegprint watch` on a large LSL stream, and checks that the disk holds every sample as it was sent.

python benchmarks/load.py --channels 64 --stimuli 800
python benchmarks/load.py --channels 256 --stimuli 667     (five minutes)
"""

import argparse
import contextlib
import json
import secrets
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from eegprint.core import lsl
from eegprint.core.tree import built_in
from eegprint.stream.xdf import format as xdf
from eegprint.stream.xdf.chunks import ChunkReader

lsl.configure()

from mne_lsl.lsl import StreamInfo, StreamOutlet, local_clock  # noqa: E402

INTERVAL = 0.45
PERIOD = 30_011
"""The noise repeats after this prime number of samples."""


def send(
    watch: psutil.Popen, name: str, noise: np.ndarray, sfreq: int, stimuli: int
) -> tuple[float, int, int]:
    """Sends until `watch` ends. Returns the first stamp, the samples that must be kept, and peak memory."""
    info = StreamInfo(name, "EEG", noise.shape[1], sfreq, "float32", name)
    info.set_channel_names([f"E{n + 1}" for n in range(noise.shape[1])])
    info.set_channel_units("microvolts")
    eeg, markers = (
        StreamOutlet(info),
        StreamOutlet(StreamInfo(f"{name}-markers", "Markers", 1, 0, "string", name)),
    )
    if not (eeg.wait_for_consumers(60) and markers.wait_for_consumers(60)):
        raise SystemExit("watch did not connect")
    symbols = built_in("ternary").sample(stimuli)
    origin, sent, marked, memory, measured = local_clock(), 0, 0, 0, 0.0
    while watch.poll() is None:
        time.sleep(0.013)
        now = local_clock() - origin
        numbers = np.arange(sent, int(now * sfreq))
        eeg.push_chunk(noise[numbers % PERIOD], origin + numbers / sfreq)
        sent += len(numbers)
        while marked < stimuli and 2 + marked * INTERVAL <= now:
            markers.push_sample([str(symbols[marked])], origin + 2 + marked * INTERVAL)
            marked += 1
        if now > measured + 2:
            measured = now
            with contextlib.suppress(psutil.Error):
                memory = max(memory, sum(one.memory_info().rss for one in [watch, *watch.children()]))
    return origin, round((2 + stimuli * INTERVAL) * sfreq), memory


def count_equal(path: Path, noise: np.ndarray, origin: float, sfreq: int) -> int:
    """The number of samples in the file. Each must equal the one sent, from the very first on."""
    count, eeg_id = 0, b""
    for tag, content in ChunkReader(path).read():
        if (
            tag == xdf.Tag.STREAM_HEADER
            and (header := xdf.Stream.from_xml(content[4:].decode())).type == "EEG"
        ):
            eeg_id, stream = content[:4], header
        elif tag == xdf.Tag.SAMPLES and content[:4] == eeg_id:
            values, stamps = xdf.unpack_samples(stream, content[4:])
            numbers = count + np.arange(len(stamps))
            if not (
                np.array_equal(values, noise[numbers % PERIOD])
                and np.array_equal(stamps, origin + numbers / sfreq)
            ):
                raise SystemExit(f"The samples differ after number {count}.")
            count += len(stamps)
    return count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--channels", type=int, default=64)
    parser.add_argument("--sfreq", type=int, default=2048)
    parser.add_argument("--stimuli", type=int, default=800)
    parser.add_argument("options", nargs="*", help="further options for watch, after --")
    parser.add_argument("--tiny", action="store_true")
    given = parser.parse_args()
    if given.tiny:
        given.channels, given.sfreq, given.stimuli = 2, 250, 4
    noise = np.random.default_rng(0).normal(0, 20, (PERIOD, given.channels)).astype(np.float32)
    name = f"load-{secrets.token_hex(4)}"
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "eegprint", "watch", "--lsl", name, "--markers", f"{name}-markers"]
        command += [
            "--stimuli",
            str(given.stimuli),
            "--headless",
            "--wait",
            "60",
            "--out",
            out,
            *given.options,
        ]
        start = time.monotonic()
        watch = psutil.Popen(command, stdout=subprocess.DEVNULL)
        origin, needed, memory = send(watch, name, noise, given.sfreq, given.stimuli)
        seconds = time.monotonic() - start
        (path,) = Path(out).glob("*.xdf")
        count = count_equal(path, noise, origin, given.sfreq)
        epochs = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))["epochs"]
        print(f"{given.channels} channels at {given.sfreq} Hz, {given.stimuli} stimuli: {epochs}")
        print(f"{count:,} samples on disk ({path.stat().st_size / 1e6:.0f} MB), all equal to those sent")
        print(f"{seconds - count / given.sfreq:.0f} s to start and finish; at most {memory / 1e9:.2f} GB")
    raise SystemExit(watch.returncode or count < needed)


if __name__ == "__main__":
    main()
