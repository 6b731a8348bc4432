"""Feeds damaged recordings and ActiView bytes to their parsers, which may refuse but never crash or hang.

python benchmarks/fuzz_live.py --seconds 120
"""

import argparse
import contextlib
import itertools
import socket
import tempfile
import time
import traceback
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np

from eegprint.core import lsl
from eegprint.core.errors import InputError
from eegprint.core.records import Chunk, Marker
from eegprint.core.tree import built_in
from eegprint.stream.sources.biosemi import ActiView, ActiViewInlet
from eegprint.stream.sources.source import Lost
from eegprint.stream.xdf import Channel, Header, RecordingReader, RecordingWriter, Stream, log

SLOW_SECONDS = 2.0
ENTRIES = (
    log.GapEntry(reason="r"),
    log.BadsEntry(names=("Fz",)),
    log.NoteEntry(text="t"),
    log.WarningEntry(text="t"),
)


def sound_recording(path: Path) -> bytes:
    channels = (Channel("Trig1", "uV", "Trigger"), Channel("Fz", "uV"), Channel("Cz", "mV"))
    values = np.random.default_rng(0).normal(size=(20, 3))
    values[:, 0] = 11 * (np.arange(20) // 3 == 2)
    with RecordingWriter(path, Header(conditions={"t": built_in("ternary")}, stimuli=9)) as writer:
        eeg = writer.add(Stream("amp", "EEG", 50, "float32", channels))
        texts = writer.add(Stream("ours", "Markers", 0, "string", (Channel("label"),), detailed=True))
        numbers = writer.add(Stream("theirs", "Markers", 0, "int32", (Channel(""),)))
        for n in range(8):
            writer.samples(eeg, values, 0.4 * n + np.arange(20) / 50)
            writer.samples(
                texts, [lsl.encode(Marker(0, "1", condition="t", run="1-a", index=n))], [0.4 * n + 0.1]
            )
            writer.samples(numbers, np.array([[7]]), [0.4 * n])
            writer.log(ENTRIES[n % 4], n)
    return path.read_bytes()


def mutated(content: bytes, rng: np.random.Generator) -> bytes:
    changed = bytearray(content)
    for _ in range(rng.integers(1, 5)):
        at, size = rng.integers(len(changed) + 1), rng.integers(1, 10)
        source = rng.integers(len(content))
        pieces = (rng.bytes(size), b"\xff" * size, bytes(size), b"9" * size, content[source : source + size])
        piece = pieces[rng.integers(len(pieces))]
        changed[at : at + (len(piece) if rng.random() < 0.9 else rng.integers(200))] = piece
    return bytes(changed)


def read_recording(content: bytes, path: Path) -> None:
    path.write_bytes(content)
    recording = RecordingReader(path)
    for record in recording.records():
        if isinstance(record, Chunk):
            assert record.data.shape[1] == len(record.stamps) and np.isfinite(record.stamps).all()
    assert all(isinstance(text, str) for text in recording.warnings)


def read_actiview(content: bytes, n_channels: int) -> None:
    ours, theirs = socket.socketpair()
    with ours, contextlib.suppress(Lost):
        with theirs:
            theirs.sendall(content)
        inlet = ActiViewInlet(ours, ActiView("127.0.0.1", 0, n_channels, 256), time.monotonic)
        while True:
            values, stamps = inlet.pull()
            assert values.shape == (len(stamps), n_channels) and (np.diff(stamps) > 0).all()


def fuzz(name: str, attempt: Callable[[np.random.Generator], None], seconds: float) -> int:
    until, failures, refused = time.monotonic() + seconds, 0, 0
    for seed in itertools.count():
        if (start := time.monotonic()) > until or failures == 5:
            break
        try:
            attempt(np.random.default_rng(seed))
            assert time.monotonic() - start < SLOW_SECONDS, "slow"
        except InputError:
            refused += 1
        except Exception:
            failures += 1
            print(f"{name}, seed {seed}:\n{traceback.format_exc(limit=-2)}")
    print(f"{name}: {seed} inputs, {refused} refused, {failures} failures")
    return failures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=120, help="for each parser")
    parser.add_argument("--tiny", action="store_const", dest="seconds", const=0.5)
    seconds = parser.parse_args().seconds
    warnings.simplefilter("error")
    counts = np.random.default_rng(0).integers(-(2**23), 2**23, (200, 9), dtype="<i4")
    counts[:, -1] = -8191999
    frames = counts[..., None].view(np.uint8)[..., :3].tobytes()

    def actiview(rng: np.random.Generator) -> None:
        n_channels = 9 if rng.random() < 0.7 else int(rng.integers(2, 314))
        read_actiview(mutated(frames, rng)[: rng.integers(len(frames))], n_channels)

    with tempfile.TemporaryDirectory() as folder:
        content, path = sound_recording(Path(folder, "sound.xdf")), Path(folder, "damaged.xdf")
        failures = fuzz("XDF", lambda rng: read_recording(mutated(content, rng), path), seconds)
    raise SystemExit(failures + fuzz("ActiView", actiview, seconds))


if __name__ == "__main__":
    main()
