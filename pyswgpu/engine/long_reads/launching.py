"""Launches the kernels of kernels/long_reads/, on as many of their tasks at a time as fit."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import DTypeLike

from pyswgpu.base.arrays import Array, Ragged, cut_by_cost, starts_of
from pyswgpu.engine.long_reads.tables import Boxes
from pyswgpu.engine.mapping.genomes import INDEX_PARTS, Genome, genome_of
from pyswgpu.engine.task import Task
from pyswgpu.model.mapping.long_rules import LongRules
from pyswgpu.plan import long_reads as plans
from pyswgpu.plan import mapping
from pyswgpu.plan.mapping import MOST_UPLOAD, SPARE_BYTES, too_little_memory

_SMALL_BUFFERS = {"index_sizes": 64, "costs": 64, "counters": 12}
_ROUNDING_BYTES = 4096  # more than the small buffers and the rounding of the others take


@dataclass(frozen=True)
class Output:
    """A kernel writes at `most` so many items for each task. If there is a `counter`, that hands
    out their places."""

    dtype: DTypeLike
    most: Array | int = 1
    counter: int | None = None


@dataclass(frozen=True)
class Work:
    """Lists the `tasks` of a `kernel`, which begin as a Box does. Each has some `letters`, and may
    have `items`. A team needs `scratch` bytes. The kernel's last arguments are the `further` parts
    of the genome, and the number of tasks."""

    kernel: str
    tasks: Array
    letters: Ragged
    items: Ragged | None
    outputs: Sequence[Output]
    scratch: int
    further: tuple[str, ...] = ()

    @cached_property
    def costs(self) -> Array:
        """Returns each task's bytes on the device. Its inputs may take twice their size."""
        costs = 2 * (self.letters.lengths + 1) + self.tasks.itemsize
        if self.items is not None:
            costs += 2 * self.items.lengths * self.items.data.itemsize
        return np.asarray(
            costs + sum(np.dtype(each.dtype).itemsize * each.most for each in self.outputs)
        )


@dataclass(frozen=True)
class Job:
    """Holds a batch of reads, and the rules by which it is mapped."""

    task: Task
    rules: LongRules

    @cached_property
    def genome(self) -> Genome:
        return genome_of(self.task.targets)

    def letters_of(self, boxes: Boxes) -> Ragged:
        return self.task.queries.letters[boxes.query].part(*boxes.interval)

    def records(self, boxes: Boxes, dtype: DTypeLike = plans.BOX) -> Array:
        """Returns the boxes as the kernels take them."""
        records = np.zeros(len(boxes), dtype)
        records["record_start"] = self.genome.starts[boxes.record]
        for name in ("reverse", "row", "rows", "column", "columns"):
            records[name] = getattr(boxes, name)
        return records

    def room(self) -> int:
        """Returns the bytes that one task's inputs and outputs may take, whatever its scratch."""
        budget = self.task.device.budget
        return min(
            budget.size * 7 // 16 - _ROUNDING_BYTES, budget.largest_buffer * 7 // 8, MOST_UPLOAD
        )

    def launches(self, work: Work) -> list[tuple[slice, list[Array]]]:
        """Returns the tasks of each launch, and its outputs."""
        return self.task.device.replanning(partial(self.planned, work))

    def results(self, work: Work) -> Array:
        """Returns the only output, which has one item for each task."""
        found = [results for _, (results,) in self.launches(work)]
        return np.concatenate([np.zeros(0, work.outputs[0].dtype), *found])

    def planned(self, work: Work) -> list[tuple[slice, list[Array]]]:
        """Does what `launches` does, inside the caller's own `replanning`."""
        if not len(work.tasks):
            return []
        self.genome.on(self.task.device)  # which changes the budget
        if (largest := int(work.costs.max())) > (room := self.room()):
            raise too_little_memory(3 * largest)
        return [(rows, self._launch(work, rows)) for rows in cut_by_cost((work.costs, room))]

    def _launch(self, work: Work, rows: slice) -> list[Array]:
        device, genome, tasks = self.task.device, self.genome, work.tasks[rows].copy()
        installed, index = genome.on(device), genome.index
        text, tasks["letters"] = _close_together(work.letters[rows])
        inputs = {"text": text, "tasks": tasks}
        if work.items is not None:
            inputs["items"], tasks["first"] = _close_together(work.items[rows])
            tasks["count"] = work.items.lengths[rows]
        sizes = {name: array.nbytes + SPARE_BYTES for name, array in inputs.items()}
        outputs = {f"output{at}": output for at, output in enumerate(work.outputs)}
        for name, output in outputs.items():
            most = np.broadcast_to(output.most, len(work.tasks))[rows]
            sizes[name] = int(most.sum()) * np.dtype(output.dtype).itemsize
        sizes |= _SMALL_BUFFERS
        scratch = max(-(-work.scratch // 64), 1) * 64
        teams = min(
            mapping.most_teams(device.info), device.budget.room_beside(sizes) // scratch, len(tasks)
        )
        assert teams, "a team's scratch memory is at most half of the budget"

        with device.workspace({**sizes, "scratches": teams * scratch}) as buffers:
            kernel = device.kernel("long_reads", work.kernel, plans.constants(device.info, index))
            for name, array in inputs.items():
                device.upload(buffers[name], array)
            device.run(
                kernel,
                teams,
                *(installed[part] for part in INDEX_PARTS),
                device.upload(buffers["index_sizes"], genome.sizes(device.info)),
                device.upload(
                    buffers["costs"], plans.kernel_costs(self.rules, index, self.task.strands)
                ),
                buffers["scratches"],
                device.upload(buffers["counters"], np.zeros(3, np.int32)),
                *(buffers[name] for name in (*inputs, *outputs)),
                *(installed[part] for part in work.further),
                *(len(getattr(index, part)) for part in work.further),
                len(tasks),
            )
            counts = [len(tasks), *device.download(buffers["counters"], np.int32, 3)[1:].tolist()]
            return [
                device.download(buffers[name], output.dtype, counts[output.counter or 0])
                for name, output in outputs.items()
            ]


def _close_together(items: Ragged) -> tuple[Array, Array]:
    """Returns an array that holds the items, and their starts. Only items that lie far apart are
    copied."""
    extent = items.extent
    if extent.stop - extent.start <= 2 * items.total:
        return items.data[extent], items.starts - extent.start
    return items.flat(), starts_of(items.lengths)
