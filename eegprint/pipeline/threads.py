"""Work on further cores. NumPy and the kernels let go of the interpreter's lock, so threads are enough."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

Job = Callable[[], object]


@contextmanager
def second_thread() -> Iterator[Callable[[Job], None]]:
    """Gives a function that takes jobs. They run in order, and are all done when the block ends."""
    pool = ThreadPoolExecutor(1)
    futures: list[Future[object]] = []
    try:
        yield lambda job: futures.append(pool.submit(job))
        for future in futures:
            future.result()
    finally:
        pool.shutdown(cancel_futures=True)
