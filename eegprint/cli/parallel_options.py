"""The options of commands that run many independent jobs."""

import functools
from typing import Any

import click

from eegprint.cli.options import Command


def parallel_options(command: Command) -> Command:
    """Adds --jobs and --dask. The command gets them as `workers`, an `offline.study.parallel.Workers`."""

    @click.option("--jobs", type=click.IntRange(min=1), help="Number of processes.  [default: all cores]")
    @click.option("--dask", metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")
    @functools.wraps(command)
    def collect(jobs: int | None, dask: str | None, **values: Any) -> Any:
        from eegprint.offline.study.parallel import Workers

        return command(workers=Workers(jobs, dask), **values)

    return collect
