"""What every step of the engine works with."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from pyswgpu.arrays import Array
from pyswgpu.engine.device import Device
from pyswgpu.errors import KernelFault
from pyswgpu.scoring import Scoring
from pyswgpu.sequences import Sequences
from pyswgpu.statistics.karlin_altschul import Statistics


@dataclass
class BoundsTally:
    """Query letters screened by upper bounds in this run, and those for which that was in vain."""

    screened: int = 0
    in_vain: int = 0


@dataclass(frozen=True)
class Task:
    """Steps name sequences by their rows in `queries` and `targets`."""

    device: Device
    scoring: Scoring
    strands: tuple[bool, ...]  # for each strand to try, whether it is the reverse one
    queries: Sequences
    targets: Sequences
    statistics: Statistics | None = None
    bounds: BoundsTally = field(default_factory=BoundsTally)

    @contextmanager
    def in_flight(self, queries: Array, targets: Array) -> Iterator[None]:
        """Puts these records' names on a fault."""
        try:
            yield
        except KernelFault as fault:
            if fault.query_range is None and len(queries) and len(targets):
                fault.query_range = _covering(self.queries, queries)
                fault.target_range = _covering(self.targets, targets)
            raise


def _covering(sequences: Sequences, rows: Array) -> tuple[int, int]:
    return sequences.first + int(rows.min()), sequences.first + int(rows.max()) + 1
