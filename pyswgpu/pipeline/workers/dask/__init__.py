"""Runs work on a Dask cluster, with one device for each worker. Only `connect` imports Dask.

A *call* is one batch to be carried out (calling.py). The client decides where each call goes
(placement.py), among the workers that there are (roster.py). Dask carries the data and the tasks
(link.py), and frees both when the client is gone. station.py is what runs on a worker.
"""

from importlib.util import find_spec

from pyswgpu.base.options import DeviceNumbers
from pyswgpu.errors import DeviceError, OptionError
from pyswgpu.pipeline.workers.base import Workers


def connect(
    scheduler: object,
    framework: str,
    numbers: DeviceNumbers,
    kind: str | None,
    max_memory: float | int,
    threads: int | None,
    timeout: float | None,
) -> Workers:
    """Connects to a Dask scheduler, waits for a first worker, and returns the workers.

    The choice of device, the memory cap and the threads apply to each worker. `timeout` is how many
    seconds to wait while there is none.
    """
    if numbers == "all" or len(numbers or ()) > 1:
        raise OptionError(
            "on a cluster each worker uses one device, so device must be one number; "
            "start a worker for each device"
        )
    if find_spec("distributed") is None:
        raise DeviceError("a scheduler needs Dask; install pyswgpu with its [cluster] extra")
    from pyswgpu.pipeline.workers.dask.calling import ClusterWorkers
    from pyswgpu.pipeline.workers.dask.station import Settings

    number = numbers[0] if numbers else None
    return ClusterWorkers(
        scheduler, Settings(framework, number, kind, max_memory, threads), timeout
    )
