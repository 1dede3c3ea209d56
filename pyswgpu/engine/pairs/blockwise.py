"""Runs the kernels that give each job a thread block of its own. See kernels/blockwise.h."""

from collections.abc import Callable, Iterator

import numpy as np

from pyswgpu.base.arrays import Array, Ragged
from pyswgpu.engine.pairs.kernels import PairKernels
from pyswgpu.engine.pairs.packets import Packets
from pyswgpu.engine.pairs.tables import Jobs, Pairs
from pyswgpu.engine.task import Task
from pyswgpu.plan.blockwise import Needs, launches
from pyswgpu.plan.pairs import Dimensions


def results(
    task: Task,
    pairs: Pairs,
    jobs: Jobs,
    kernels: PairKernels,
    name: str,
    needs_of: Callable[[Dimensions], Needs],
    *settings: int,
) -> Iterator[tuple[Array, Ragged]]:
    """Runs the kernel of this `name`, whose last arguments are the `settings`. Yields the numbers
    of each launch's jobs, and their results. A job that does not fit the device is left out.
    `pairs` only name the jobs, in case of a fault."""
    device, shape, packets = task.device, kernels.shapes[-1], Packets(kernels, jobs, paths=False)
    dimensions = packets.dimensions()
    for launch in launches(dimensions, needs_of(dimensions), shape, packets.budget):
        rows, offsets = launch.members, launch.places[:, 1]
        table, arrays, buffers = packets.staged(jobs[rows], shape)
        coded = "query" in buffers, "target" in buffers
        packet = kernels.packed + table.tobytes() + launch.places.tobytes()
        arrays["packet"] = np.frombuffer(packet, np.uint8)
        sizes = {**launch.sizes, **{part: array.nbytes for part, array in arrays.items()}}
        with task.in_flight(pairs.query[rows], pairs.target[rows]), device.workspace(sizes) as own:
            buffers |= own
            for part, array in arrays.items():
                device.upload(buffers[part], array)
            parts = "packet", "query", "target", "scratch", "blocked", "results"
            kernel = kernels.kernel(name, name, shape)
            device.run(kernel, len(rows), *map(buffers.get, parts), len(rows), *coded, *settings)
            words = device.download(buffers["results"], np.int32, int(offsets[-1]))
        yield rows, Ragged.packed(words, np.diff(offsets))
