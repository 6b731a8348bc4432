"""A real sound server with no hardware: PulseAudio's null sink, whose monitor is the microphone."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

RATE = 48_000


@dataclass
class SoundServer:
    env: dict[str, str]
    """The whole environment for a process that plays here. PortAudio reads it once, on import."""
    folder: Path
    process: subprocess.Popen | None = None

    def start(self):
        (self.folder / "socket").unlink(missing_ok=True)
        self.process = subprocess.Popen(
            [
                *("pulseaudio", "-n", "--daemonize=no", "--exit-idle-time=-1", "--use-pid-file=no"),
                "--disable-shm=yes",
                *("-L", f"module-native-protocol-unix socket={self.folder / 'socket'} auth-anonymous=1"),
                *(
                    "-L",
                    f"module-null-sink sink_name=out rate={RATE} channels=1 format=float32le norewinds=1",
                ),
            ],
            env=self.env | {"HOME": str(self.folder)},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        wait_for(lambda: subprocess.run(["pactl", "info"], env=self.env, capture_output=True).returncode == 0)

    def kill(self):
        """As if the sound card were unplugged. `start` plugs it in again."""
        self.process.kill()
        self.process.wait()

    @contextmanager
    def listening(self):
        """Records the output. It yields a function that returns all that was heard so far."""
        path = self.folder / f"heard-{time.monotonic_ns()}.f32"
        command = ["parec", "-d", "out.monitor", "--raw", "--format=float32le", f"--rate={RATE}"]
        with path.open("wb") as file:
            recorder = subprocess.Popen(
                [*command, "--channels=1", "--latency-msec=20"], env=self.env, stdout=file
            )
        try:
            wait_for(lambda: path.stat().st_size)
            yield lambda: np.fromfile(path, "<f4")
        finally:
            recorder.kill()
            recorder.wait()


@contextmanager
def sound_server():
    """Its device is called "pulse". Calibrations made under its `env` stay in its folder."""
    if not shutil.which("pulseaudio"):
        import pytest

        (pytest.fail if os.environ.get("CI") and sys.platform == "linux" else pytest.skip)(
            "PulseAudio is not installed"
        )
    # Not pytest's tmp_path, which can be too long for a socket's name.
    with tempfile.TemporaryDirectory() as folder:
        own = {"PULSE_SERVER": f"unix:{folder}/socket", "XDG_RUNTIME_DIR": folder, "EEGPRINT_CONFIG": folder}
        server = SoundServer(os.environ | own, Path(folder))
        try:
            server.start()
            yield server
        finally:
            server.kill()


def onsets(heard, floor=1e-4):
    """The frames at which a sound follows at least 100 ms of silence. A tone's ramp needs a floor of 0."""
    loud = np.flatnonzero(np.abs(heard) > floor)
    return loud[np.diff(loud, prepend=-RATE) > RATE // 10]


def pitches(heard, frames):
    """The strongest frequency in the 50 ms from each frame, to the nearest 20 Hz."""
    return [20 * int(np.abs(np.fft.rfft(heard[frame : frame + RATE // 20])).argmax()) for frame in frames]


def wait_for(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result
