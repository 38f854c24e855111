"""Dask clusters for the command."""

import contextlib
import logging
from collections.abc import Iterator
from typing import Any


@contextlib.contextmanager
def dask_client(scheduler: str | None, workers: int | None) -> Iterator[Any]:
    """A client of the scheduler at that address, or of that many processes on this machine."""
    try:
        import distributed
    except ImportError:
        raise ValueError(
            "a cluster needs Dask: install ivbandit with its dask extra, as in "
            "pip install '.[dask]'"
        ) from None
    with contextlib.ExitStack() as stack:
        cluster = scheduler or stack.enter_context(
            distributed.LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                dashboard_address="127.0.0.1:0",  # Any free port, and closed to other hosts.
                scheduler_kwargs={"dashboard": False},
                silence_logs=logging.CRITICAL,
            )
        )
        yield stack.enter_context(distributed.Client(cluster, timeout=10, set_as_default=False))
