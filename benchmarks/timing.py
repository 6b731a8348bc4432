"""Sound minus marker while the whole demo runs: presenter, simulator, recorder, analysis and window.

    python -m benchmarks.timing --stimuli 500

The sound goes to a PulseAudio null sink and is timed by its arrival at `parec`, so this measures the
software path alone. The baseline plays into a second sink at the same time, with the same block size and
latency, and stamps each sound with the bare time of its callback.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np

from eegprint.core.protocol import Audio
from eegprint.core.records import Marker
from eegprint.stimulus.clicks import ClickTiming
from eegprint.stream.xdf import RecordingReader
from tests.pulse import RATE, onsets, sound_server

INTERVAL_FRAMES = 21_600


class Ear:
    """Records a sink, and notes when each part arrives. On Linux, LSL's clock is the monotonic one."""

    def __init__(self, sink: str, env: dict[str, str]) -> None:
        command = ["parec", "-d", f"{sink}.monitor", "--raw", "--format=float32le", "--channels=1"]
        self._process = subprocess.Popen(
            [*command, f"--rate={RATE}", "--latency-msec=5"], env=env, stdout=subprocess.PIPE, bufsize=0
        )
        self._bytes = bytearray()
        self._arrivals: list[tuple[float, float]] = []
        self._thread = threading.Thread(target=self._listen, daemon=True)
        self._thread.start()

    def finish(self) -> tuple[np.ndarray, np.ndarray]:
        """The frame and the time of each onset."""
        self._process.kill()
        self._process.wait()
        self._thread.join()
        frames = onsets(np.frombuffer(self._bytes, "<f4", len(self._bytes) // 4))
        counts, times = np.array(self._arrivals).T
        starts = times - counts / RATE
        # Reading can only be late, so the earliest arrival within a second of an onset is the truest.
        return frames, np.array([starts[abs(counts - frame) < RATE].min() + frame / RATE for frame in frames])

    def _listen(self) -> None:
        while data := self._process.stdout.read(1 << 16):
            now = time.monotonic()
            self._bytes += data
            self._arrivals.append((len(self._bytes) / 4, now))


def play_baseline() -> None:
    """Prints a stamp for each click until it is ended."""
    import sounddevice

    frame = -RATE

    def fill(out: np.ndarray, frames: int, *_: object) -> None:
        nonlocal frame
        out.fill(0)
        if frame >= 0 and (at := -frame % INTERVAL_FRAMES) < frames:
            print(time.monotonic(), flush=True)
            out[at] = 0.5
        frame += frames

    with sounddevice.OutputStream(RATE, RATE // 100, "pulse", 1, latency=Audio().latency, callback=fill):
        signal.pause()


def measure(stimuli: int, folder: Path) -> dict[str, object]:
    with sound_server() as server:
        sink = ["module-null-sink", "sink_name=baseline", f"rate={RATE}", "channels=1", "norewinds=1"]
        subprocess.run(["pactl", "load-module", *sink], env=server.env, check=True, capture_output=True)
        ear, baseline_ear = Ear("out", server.env), Ear("baseline", server.env)
        baseline = subprocess.Popen(
            [sys.executable, "-m", "benchmarks.timing", "--baseline"],
            env=server.env | {"PULSE_SINK": "baseline"},
            stdout=subprocess.PIPE,
        )
        demo = subprocess.Popen(
            [sys.executable, "-m", "eegprint", "demo", "--stimuli", str(stimuli), "--out", folder],
            env=server.env | {"QT_QPA_PLATFORM": os.environ.get("QT_QPA_PLATFORM", "offscreen")},
            stdout=subprocess.DEVNULL,
        )
        try:
            # The window stays open at the end, so the report is the sign that the session is over.
            deadline = time.monotonic() + stimuli * INTERVAL_FRAMES / RATE + 180
            while demo.poll() is None and not any(folder.rglob("report.html")):
                if time.monotonic() > deadline:
                    sys.exit("The demo did not finish.")
                time.sleep(1)
        finally:
            demo.terminate()
            baseline.terminate()
            demo.wait()
        bare_stamps = np.array(baseline.communicate()[0].split(), dtype=float)
        (frames, heard), (_, bare_heard) = ear.finish(), baseline_ear.finish()

    (path,) = folder.rglob("*.xdf")
    markers = [record for record in RecordingReader(path).records() if isinstance(record, Marker)]
    claps = [marker for marker in markers if marker.label != "0"]
    if len(markers) != stimuli or len(claps) != len(heard):
        sys.exit(f"{len(markers)} of {stimuli} markers, and {len(heard)} sounds for {len(claps)} claps.")
    stamps, bare_stamps = np.array([marker.time for marker in claps]), bare_stamps[: len(bare_heard)]
    planned = INTERVAL_FRAMES * np.diff([marker.index for marker in claps])
    return {
        "stimuli": stimuli,
        "claps": len(claps),
        "underflows": sum(bool(marker.fault) for marker in markers),
        "wrong_intervals": int(np.count_nonzero(np.diff(frames) != planned)),
        "eegprint": ClickTiming(stamps, heard - stamps).summary(),
        "baseline": ClickTiming(bare_stamps, bare_heard - bare_stamps).summary(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--stimuli", type=int, default=500)
    parser.add_argument("--baseline", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.baseline:
        play_baseline()
    with tempfile.TemporaryDirectory() as folder:
        result = measure(arguments.stimuli, Path(folder))
    print(json.dumps(result, indent=2))
    if result["underflows"] or result["wrong_intervals"] or result["eegprint"]["jitter_ms"] > 1:
        sys.exit("The target is an SD of at most 1 ms, with no underflow.")


if __name__ == "__main__":
    main()
