"""Runs a live command in a process group of its own, so that a test can signal, freeze and kill it."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile

import psutil

from eegprint.core.errors import InputError
from eegprint.core.records import Marker
from eegprint.stream.xdf import RecordingReader
from tests.pulse import wait_for


class Command:
    def __init__(self, *arguments, out, env=None):
        self.out, self._before = out, set(out.glob("*.xdf"))
        self._stdout, self._stderr = (tempfile.TemporaryFile("w+", encoding="utf-8") for _ in range(2))  # noqa: SIM115
        self.process = psutil.Popen(
            [sys.executable, "-m", "eegprint", *map(str, arguments), "--out", str(out), "--json"],
            stdin=subprocess.DEVNULL,
            stdout=self._stdout,
            stderr=self._stderr,
            env=env,
            start_new_session=True,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.members():
            self.signal_all(signal.SIGKILL)
        self.process.wait()
        self._stdout.close()
        self._stderr.close()

    @property
    def path(self):
        (path,) = self.until(lambda: set(self.out.glob("*.xdf")) - self._before)
        return path

    @property
    def stderr(self):
        return os.pread(self._stderr.fileno(), 10**6, 0).decode()

    def until(self, condition):
        def check():
            assert self.process.poll() is None, self.stderr
            return condition()

        return wait_for(check, timeout=120)

    def until_markers(self, count):
        self.until(lambda: len(markers_in(self.path)) >= count)

    def signal_all(self, number):
        os.killpg(self.process.pid, number)

    def members(self):
        """The processes of the group that are still alive, orphans too."""
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(OSError, psutil.Error):
                if os.getpgid(process.pid) == self.process.pid and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(process)
        return found

    def end(self):
        code = self.process.wait(200)
        wait_for(lambda: not self.members(), timeout=10)
        assert "Traceback" not in self.stderr, self.stderr
        self._stdout.seek(0)
        return code, self._stdout.read()

    def result(self):
        code, printed = self.end()
        assert code == 0, self.stderr
        return json.loads(printed)

    def refusal(self):
        assert self.end() == (1, ""), self.stderr
        return self.stderr.rpartition("Error: ")[2]


def markers_in(path):
    try:
        return [
            record for record in RecordingReader(path, samples=False).records() if isinstance(record, Marker)
        ]
    except InputError:  # the header is on its way
        return []


def log_of(path, kind):
    recording = RecordingReader(path, samples=False)
    list(recording.records())
    return [entry.model_dump() for entry in recording.log if entry.kind == kind]


def findings(document):
    return {key: document[key] for key in ("stimuli", "epochs", "channels", "warnings")}
