"""Wall and CPU time of a function or of a whole process."""

import subprocess
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

import psutil


class Seconds(NamedTuple):
    wall: float
    cpu: float
    """Of all threads and child processes. Windows does not report that of children which have ended."""


def timed(work: Callable[[], object]) -> Seconds:
    wall, cpu = time.perf_counter(), _cpu()
    work()
    return Seconds(time.perf_counter() - wall, _cpu() - cpu)


def _cpu() -> float:
    own = psutil.Process()
    return sum(sum(process.cpu_times()[:4]) for process in [own, *own.children(recursive=True)])


def python(*arguments: object) -> None:
    """Runs a new interpreter, and shows what it said only if it fails."""
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, encoding="utf-8")
    if done.returncode:
        raise SystemExit(done.stderr)
