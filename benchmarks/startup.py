"""Times `eegprint --help`, the demo up to its window and its first sound, and `replay` against `analyze`.

python benchmarks/startup.py

The first sound is timed with nothing compiled, as on the very first start.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# The real command, with an event loop that draws once and then closes.
DEMO = """
import sys
from PySide6.QtWidgets import QApplication
from eegprint.cli import main

def draw_once(application):
    application.processEvents()
    print("drawn", flush=True)

QApplication.exec = draw_once
main(["demo", "--out", sys.argv[1]])
"""
FIRST_SOUND = """
import sys, time
import eegprint

session = eegprint.demo(out=sys.argv[1]).feed
while not (session.sound and session.sound.total_played) and not session.wait(0.02):
    pass
print("sound", flush=True)
session.abandon()
"""


def seconds_to_first_line(*arguments: str, **variables: str) -> float:
    environment = {"QT_QPA_PLATFORM": "offscreen"} | os.environ | variables
    start = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, *arguments], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment
    ) as process:
        assert process.stdout and process.stdout.readline(), "the command printed nothing"
        seconds = time.perf_counter() - start
        process.communicate()
    return seconds


def report(name: str, values: list[float], unit: str = "s") -> None:
    print(f"{name}: median {statistics.median(values):.2f} {unit} ({min(values):.2f} to {max(values):.2f})")


def replay_against_analyze(out: str, stimuli: int, repeats: int) -> list[float]:
    path = str(Path(out, "long.xdf"))
    seconds_to_first_line("-m", "eegprint", "simulate", "--out", path, "--stimuli", str(stimuli), "--json")
    replay, analyze = (("-m", "eegprint", *words, path) for words in (("replay", "--headless"), ("analyze",)))
    return [seconds_to_first_line(*replay) / seconds_to_first_line(*analyze) for _ in range(repeats)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--stimuli", type=int, default=8000, help="of the recording that is replayed")
    parser.add_argument("--tiny", action="store_true")
    given = parser.parse_args()
    repeats = range(1 if given.tiny else given.repeats)
    report("--help", [seconds_to_first_line("-m", "eegprint", "--help") for _ in repeats])
    if given.tiny:
        return
    with tempfile.TemporaryDirectory() as out:
        report("window", [seconds_to_first_line("-c", DEMO, out) for _ in repeats])
        caches = [str(Path(out, f"cache-{n}")) for n in repeats]
        report(
            "first sound",
            [seconds_to_first_line("-c", FIRST_SOUND, out, NUMBA_CACHE_DIR=one) for one in caches],
        )
        report("replay", replay_against_analyze(out, given.stimuli, given.repeats), "times analyze")


if __name__ == "__main__":
    main()
