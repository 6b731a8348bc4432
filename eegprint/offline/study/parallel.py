"""Independent jobs on all cores, or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import joblib
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from eegprint.core.errors import InputError

Job = TypeVar("Job")
Output = TypeVar("Output")

_CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Workers:
    """Where jobs run: in `jobs` processes (None for one on each core), or on the Dask scheduler at `dask`."""

    jobs: int | None = None
    dask: str | None = None

    def map(
        self, function: Callable[[Job], Output], jobs: Sequence[Job], label: str = ""
    ) -> Iterator[tuple[Job, Output]]:
        """Yields each job with its result as it finishes, in any order, under a progress bar."""
        if not jobs:
            return
        finished = _on_cluster(function, jobs, self.dask) if self.dask else _here(function, jobs, self.jobs)
        for number, output in tqdm(finished, desc=label, total=len(jobs), disable=None):
            yield jobs[number], output


def _run(number: int, job: Job, function: Callable[[Job], Output]) -> tuple[int, Output]:
    # The workers already fill the cores, and results must not depend on how BLAS splits its sums.
    with threadpool_limits(1):
        return number, function(job)


def _here(
    function: Callable[[Job], Output], jobs: Sequence[Job], processes: int | None
) -> Iterator[tuple[int, Output]]:
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        parallel = joblib.Parallel(
            min(processes or joblib.cpu_count(), len(jobs)), return_as="generator_unordered"
        )
    return parallel(joblib.delayed(_run)(number, job, function) for number, job in enumerate(jobs))


def _on_cluster(
    function: Callable[[Job], Output], jobs: Sequence[Job], address: str
) -> Iterator[tuple[int, Output]]:
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise InputError("--dask needs Dask. Install eegprint with its extra: eegprint[dask].") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(
            f"No Dask scheduler answers at {address}. Give its address as tcp://HOST:PORT."
        ) from None
    with client:
        futures = client.map(_run, range(len(jobs)), list(jobs), function=function, pure=False)
        for future in as_completed(futures, loop=client.loop):
            yield future.result()
