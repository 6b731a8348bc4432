"""A simulated participant who is served by a process of its own."""

import multiprocessing
from contextlib import contextmanager
from multiprocessing.connection import wait

from eegprint.stream.simulator.server import serve


@contextmanager
def spawned(profile, wire="lsl", **options):
    """It ends with the block, or with this process. Gives the stream's name or HOST:PORT."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(theirs, profile, wire, options), daemon=True)
    process.start()
    theirs.close()
    try:
        yield ours.recv()
    finally:
        ours.close()
        process.join(10)
        process.kill()
        process.join()


def _serve(parent, profile, wire, options):
    # The pipe becomes readable when its other end closes, however the parent went.
    serve(profile, wire, should_stop=lambda: bool(wait([parent], 0)), on_ready=parent.send, **options)
