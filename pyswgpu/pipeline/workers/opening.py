"""Opens the workers that the user's options for devices ask for."""

from collections.abc import Iterable

from pyswgpu.backends import cuda_start, discovery
from pyswgpu.base import options
from pyswgpu.errors import OptionError
from pyswgpu.pipeline.workers.base import Workers
from pyswgpu.pipeline.workers.local import LocalWorkers


def open_workers(
    framework: str = "auto",
    device: int | str | Iterable[int] | None = None,
    device_type: str | None = None,
    max_memory: float | str = 0.8,
    scheduler: object = None,
    threads: int | None = None,
    worker_timeout: float | None = None,
) -> Workers:
    """Checks the options, and returns the workers of the Dask cluster at `scheduler`, or without
    one the chosen devices of this machine. The caller must close them."""
    cap = options.memory_cap(max_memory)
    choice = options.device_choice(framework, device, device_type)
    threads = options.threads(threads)
    timeout = options.seconds("worker-timeout", worker_timeout)
    if scheduler is not None:
        from pyswgpu.pipeline.workers import dask

        return dask.connect(scheduler, *choice, cap, threads, timeout)
    if timeout is not None:
        raise OptionError("worker-timeout is for a cluster, so it needs a scheduler")
    try:
        return LocalWorkers(discovery.choose_all(*choice), cap, threads)
    finally:
        cuda_start.let_go()
