"""Launches the kernels in which a team of threads takes each read. See kernels/mapping/team.h."""

from dataclasses import dataclass

import numpy as np

from pyswgpu.backends.base import Buffer
from pyswgpu.base.arrays import Array, Ragged
from pyswgpu.engine.mapping.genomes import INDEX_PARTS, Genome, genome_of
from pyswgpu.engine.task import Task
from pyswgpu.model.mapping.inserts import Inserts
from pyswgpu.model.mapping.rules import Rules
from pyswgpu.plan.mapping import SPAN, TeamPlan, kernel_rules, plan_teams, team_constants


@dataclass(frozen=True)
class Teams:
    """Holds what these launches share. It is valid only inside one `replanning` of the device."""

    task: Task
    genome: Genome
    installed: dict[str, Buffer | None]
    plan: TeamPlan
    rules: Array

    @classmethod
    def of(
        cls, task: Task, rules: Rules, inserts: Inserts | None, lengths: Array, swept: bool = False
    ) -> "Teams":
        """Installs the task's targets, and plans for reads of these lengths."""
        device, genome = task.device, genome_of(task.targets)
        index, installed = genome.index, genome.on(device)
        plan = plan_teams(device.info, device.budget, rules, index, lengths, swept)
        return cls(task, genome, installed, plan, kernel_rules(rules, index, task.strands, inserts))

    def run(self, name: str, buffers: dict[str, Buffer], *arguments: Buffer | int | None) -> None:
        """Runs a kernel on the reads in the buffers `text` and `spans`."""
        device = self.task.device
        kernel = device.kernel(name, name, team_constants(device.info, self.genome.index))
        with device.workspace(self.plan.sizes) as own:
            device.run(
                kernel,
                self.plan.teams,
                *(self.installed[part] for part in INDEX_PARTS),
                device.upload(own["index_sizes"], self.genome.sizes(device.info)),
                device.upload(own["sizes"], self.plan.kernel_sizes),
                device.upload(own["rules"], self.rules),
                own["scratches"],
                device.zero(own["taken"]),
                buffers["text"],
                buffers["spans"],
                *arguments,
            )


def spans_of(letters: Ragged, given: Ragged | None = None) -> Array:
    """Returns the kernels' Span for each read, with no name and no tags. Offsets count from the
    start of the items' extent. A read that has no keys `given` has a length of -1 there."""
    spans = np.zeros(len(letters), SPAN)
    spans["letters"], spans["length"] = letters.starts - letters.extent.start, letters.lengths
    spans["given"] = -1
    if given is not None:
        spans["given"] = np.where(given.lengths < 0, -1, given.starts - given.starts[0])
        spans["given_count"] = given.lengths
    return spans


def given_keys(given: Ragged) -> Array:
    """Returns the keys to which `spans_of` points. The items must lie in order."""
    return given.data[given.starts[0] : given.starts[-1] + max(given.lengths[-1], 0)]
