"""Damages small tables at random. A reader may succeed or raise `InputError`; anything else is a finding.

python benchmarks/fuzz_tables.py --seconds 120
"""

import random
import tempfile
import time
import traceback
import warnings
from pathlib import Path

import click
import numpy as np

from eegprint.core.errors import InputError
from eegprint.stream.files import Reading
from eegprint.stream.files.event_table import read_events
from eegprint.stream.files.signals import Signal, assemble
from eegprint.stream.files.text import read_text
from eegprint.stream.files.timeline import Timeline

ROWS = range(24)
RECORDINGS = (
    "timestamps,TP9,AF7,AF8,TP10,Right AUX,Marker0\n"
    + "".join(f"{100 + n / 256:.3f},1.5,-{n},3,4,5,{n % 9 // 8}\n" for n in ROWS),
    "%OpenBCI Raw EEG Data\n%Number of channels = 4\n%Sample Rate = 200.0 Hz\n"
    + "".join(f"{n}, 1.5, 2, 3, {n}, 0, 0, 0, 12:00:53.329, {1557936053329 + 5 * n}\n" for n in ROWS),
    "Session 1\ntime (ms);Fz [uV];Status\n" + "".join(f"{4 * n};{n},25;{n // 4 % 2}\n" for n in ROWS),
    "TimeStamp\tRAW_TP9\tElements\n" + "".join(f"2024-05-01 10:00:{n / 256:06.3f}\t80{n}\t\n" for n in ROWS),
    "Time:250Hz,Epoch,Fz,Event Id,Event Date,Event Duration\n"
    + "".join(f"{n / 250},0,{n % 5},{'1:2' if n == 9 else ''},,\n" for n in ROWS),
    "title:a, sampling:128, labels:COUNTER INTERPOLATED AF3 MARKER, chan:4\n"
    + "".join(f"{n},0,4200.{n % 5},0\n" for n in ROWS),
    "".join(f"{n}\t1\t2\t3\t{n % 5}\t0\t{1.7e9 + n // 4 / 64:.6f}\t0\n" for n in ROWS),
)
EVENTS = (
    "onset\tduration\ttrial_type\tcondition\n1.5\t0\ta\tx\n2.25\tn/a\tb\tx\n3\t0.5\tboundary\ty\n",
    "sample,label\n300,2\n412,1\n524,0\n",
    'time;event\n00:01,5;"a;b"\n00:02,0;c\n',
    "onset,duration,description\n1970-01-01 00:00:04.500,0.0,10\n1970-01-01 00:00:05.000,0.0,11\n",
    "1.5 \tEXP \ttone: on\n2.5 \tDATA \tKeypress: s\n",
)
PIECES = (
    *',;\t \n\r"#%.-+e0919:/',
    "",
    "\0",
    "\ufeff",
    "é",
    "²",
    "nan",
    "1e308",
    "-1e308",
    "1e-320",
    "9" * 30,
)


def damaged(text: str, rng: random.Random) -> str:
    for _ in range(rng.choice((1, 1, 2, 3, 8))):
        start = rng.randrange(len(text) + 1)
        stop = start + rng.choice((0, 1, 1, 4, 40, len(text)))
        if rng.random() < 0.2:
            text = text.replace(text[start : start + 1] or "0", rng.choice(PIECES))
        else:
            text = text[:start] + rng.choice((rng.choice(PIECES), text[start:stop] * 2)) + text[stop:]
    return text


def read(path: Path, is_events: bool, rng: random.Random) -> None:
    """Below `open_recording`, which would turn every crash into a sentence."""
    if is_events:
        signal = Signal("none", [], Timeline(250.0, 2500), lambda *_: np.empty(0))
        signal.timeline.place(read_events(path, signal, Reading()).markers)
    else:
        reading = Reading(sfreq=rng.choice((None, None, 250.0)))
        list(assemble(path, read_text(path, reading), reading).records())


@click.command(help=__doc__)
@click.option("--seconds", default=120.0)
@click.option("--seed", default=0)
@click.option("--tiny", is_flag=True, help="One second, to see that it runs.")
def main(seconds: float, seed: int, tiny: bool) -> None:
    seconds = 1.0 if tiny else seconds
    rng, deadline, tried = random.Random(seed), time.monotonic() + seconds, 0
    findings: dict[str, str] = {}
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        path = Path(folder) / "table.csv"
        while time.monotonic() < deadline:
            original = rng.choice(RECORDINGS + EVENTS)
            path.write_bytes((text := damaged(original, rng)).encode())
            tried += 1
            try:
                read(path, original in EVENTS, rng)
            except InputError:
                pass
            except Exception as error:
                frames = [
                    one for one in traceback.extract_tb(error.__traceback__) if "eegprint" in one.filename
                ]
                place = f"{type(error).__name__} at {Path(frames[-1].filename).name}:{frames[-1].lineno}"
                findings[place] = min(findings.get(place, text), text, key=len)
    for place, text in findings.items():
        click.echo(f"{place}: {text[:300]!r}")
    click.echo(f"{tried} tables, {len(findings)} findings")
    raise SystemExit(bool(findings))


if __name__ == "__main__":
    main()
