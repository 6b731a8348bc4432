"""Work on further cores. NumPy and the kernels let go of the interpreter's lock, so threads are enough."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

Job = Callable[[], object]
Aside = Callable[[Job], None]


@contextmanager
def second_thread() -> Iterator[Aside]:
    """Gives a function that takes jobs. They run in order, and are all done when the block ends."""
    pool = ThreadPoolExecutor(1)
    futures: list[Future[object]] = []
    try:
        yield lambda job: futures.append(pool.submit(job))
        for future in futures:
            future.result()
    finally:
        pool.shutdown(cancel_futures=True)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def one_blas_thread() -> AbstractContextManager[object]:
    """The matrices are small, idle threads spin beside the recorder, and their number could move a tie."""
    return _thread_pools().limit(limits=1, user_api="blas")
