"""Wall and CPU time of a function or of a whole process."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from typing import NamedTuple


class Seconds(NamedTuple):
    wall: float
    cpu: float
    """Of all threads and finished child processes. Windows does not report the children's."""


def timed(work: Callable[[], object]) -> Seconds:
    wall, cpu = time.perf_counter(), sum(os.times()[:4])
    work()
    return Seconds(time.perf_counter() - wall, sum(os.times()[:4]) - cpu)


def python(*arguments: object) -> None:
    """Runs a new interpreter, and shows what it said only if it fails."""
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, encoding="utf-8")
    if done.returncode:
        raise SystemExit(done.stderr)
