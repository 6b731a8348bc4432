"""Runs a live command in processes of its own, which a test can interrupt, freeze and kill."""

import contextlib
import json
import os
import secrets
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from eegprint.core.errors import InputError
from eegprint.core.records import Marker
from eegprint.stream.xdf import RecordingReader
from tests.pulse import wait_for

MARK = "EEGPRINT_TEST_COMMAND"
need_signals = pytest.mark.skipif(
    sys.platform == "win32", reason="Windows cannot send a signal to one process"
)


class Command:
    def __init__(self, *arguments, out, env=None):
        self.out, self._before = out, set(out.glob("*.xdf"))
        self._folder, self._mark = tempfile.TemporaryDirectory(), secrets.token_hex(8)
        self._stdout, self._stderr = (Path(self._folder.name, name) for name in ("stdout", "stderr"))
        with self._stdout.open("wb") as stdout, self._stderr.open("wb") as stderr:
            self.process = psutil.Popen(
                [sys.executable, "-m", "eegprint", *map(str, arguments), "--out", str(out), "--json"],
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                env={**(env or os.environ), MARK: self._mark},
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill_all()
        self.process.wait()
        wait_for(lambda: not self.members())
        self._folder.cleanup()

    @property
    def path(self):
        (path,) = self.until(lambda: set(self.out.glob("*.xdf")) - self._before)
        return path

    @property
    def stderr(self):
        return self._stderr.read_text(encoding="utf-8", errors="replace")

    def until(self, condition):
        def check():
            assert self.process.poll() is None, self.stderr
            return condition()

        return wait_for(check, timeout=120)

    def until_markers(self, count):
        self.until(lambda: len(markers_in(self.path)) >= count)

    def signal_all(self, number):
        """As a terminal does. Tests that use it `need_signals`."""
        for process in self.members():
            with contextlib.suppress(psutil.Error):
                process.send_signal(number)

    def kill_all(self):
        members = self.members()
        for act in (psutil.Process.suspend, psutil.Process.kill):  # none may see another go
            for process in members:
                with contextlib.suppress(psutil.Error):
                    act(process)

    def members(self):
        """The command's processes that are still alive, orphans too. They inherit its mark."""
        found = psutil.process_iter(["environ"])
        return [process for process in found if (process.info["environ"] or {}).get(MARK) == self._mark]

    def end(self):
        code = self.process.wait(200)
        wait_for(lambda: not self.members(), timeout=10)
        assert "Traceback" not in self.stderr, self.stderr
        return code, self._stdout.read_text(encoding="utf-8")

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
