"""Defines what every step of the engine works with: a device, a scoring and some sequences."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from pyswgpu.base.arrays import Array
from pyswgpu.base.limits import LIMITS
from pyswgpu.device.device import Device
from pyswgpu.engine.clues import Notebook
from pyswgpu.engine.mirror import Mirror, Mirrors
from pyswgpu.engine.windows import SweptWindows
from pyswgpu.errors import KernelFault
from pyswgpu.model import ambiguity
from pyswgpu.model.scoring.scheme import Scoring
from pyswgpu.model.sequences import Sequences
from pyswgpu.model.statistics.karlin_altschul import Statistics
from pyswgpu.model.tables import HitTable
from pyswgpu.plan.classes import Among

# A sample has one in so many targets. No result depends on it, and it is not tuned.
_SAMPLING_STEPS = range(8, 129)


@dataclass
class BoundsTally:
    """Counts how well upper bounds have served a run, so that it can stop using a loose one.

    It has `given_up` so many kinds of bound. The kind now in use has `screened` so many query
    letters, and for `in_vain` of them it left too many candidates to save any time. Seeds have been
    tried for so many `seeded` queries, and have left so many `unsettled`. Likewise so many long
    reads have been probed to be `sliced`, some of them in vain.
    """

    given_up: int = 0
    screened: int = 0
    in_vain: int = 0
    seeded: int = 0
    unsettled: int = 0
    sliced: int = 0
    sliced_in_vain: int = 0


@dataclass(frozen=True)
class Setup:
    """Holds what a run's batches share. It travels to workers, so it holds no sequences."""

    scoring: Scoring
    strands: tuple[bool, ...]  # for each strand to try, whether it is the reverse one
    statistics: Statistics | None = None
    bounds: BoundsTally = field(default_factory=BoundsTally)
    mirrors: Mirrors | None = None


@dataclass(frozen=True)
class Task:
    """A task is one batch on one device. Steps name its sequences by their rows.

    The optional parts let a search reuse its work. In `swept_windows` the sweep keeps its windows'
    scores, for finding further hits. A `mirror` passes upper bounds on to later batches, when a
    file is searched against itself. In a `notebook` the search notes likely rivals, for MAPQ.
    A sweep takes only the targets that the task is `among`.
    """

    device: Device
    setup: Setup
    queries: Sequences
    targets: Sequences
    swept_windows: SweptWindows | None = None
    mirror: Mirror | None = None
    notebook: Notebook | None = None
    among: Among = Among()  # noqa: RUF009 (it is frozen)
    holds_records: bool = True  # false if the engine made its sequences, which no user would know

    @property
    def scoring(self) -> Scoring:
        return self.setup.scoring

    @property
    def strands(self) -> tuple[bool, ...]:
        return self.setup.strands

    def derived(
        self,
        *,
        scoring: Scoring | None = None,
        queries: Sequences | None = None,
        targets: Sequences | None = None,
        strands: tuple[bool, ...] | None = None,
    ) -> "Task":
        """Returns a task on the same device for a side calculation, with these things changed. If
        it has other sequences, a fault in it names the records that this task has in flight."""
        setup = replace(
            self.setup, scoring=scoring or self.scoring, strands=strands or self.strands
        )
        return Task(
            self.device,
            setup,
            self.queries if queries is None else queries,
            self.targets if targets is None else targets,
            among=self.among if targets is None else Among(),
            holds_records=self.holds_records and queries is None and targets is None,
        )

    def sampled(self) -> "Task | None":
        """Returns the task among a sample of its targets, on which a sweep can be *rehearsed*, or
        None if they are too few for that."""
        step = min(len(self.targets) // LIMITS.rehearsed_targets, _SAMPLING_STEPS[-1])
        return (
            replace(self, among=replace(self.among, step=step)) if step in _SAMPLING_STEPS else None
        )

    def spaces(self, hits: HitTable) -> Array:
        """Returns the search space behind each hit's E-value, in the plain search."""
        assert self.setup.statistics
        lengths = self.queries.lengths[hits.query], self.targets.lengths[hits.target]
        return self.setup.statistics.spaces(*lengths)

    def with_equal_codes_identical(self, hits: HitTable) -> HitTable:
        """Counts two equal ambiguity codes as an identical column, which the kernels cannot. Every
        traced hit needs this before its identity is judged."""
        return ambiguity.with_equal_codes_identical(hits, self.scoring, self.queries, self.targets)

    @contextmanager
    def in_flight(self, queries: Array, targets: Array) -> Iterator[None]:
        """Names these rows' records in any kernel fault that does not name records yet."""
        try:
            yield
        except KernelFault as fault:
            if self.holds_records and fault.query_range is None and len(queries) and len(targets):
                fault.query_range = _covering(self.queries, queries)
                fault.target_range = _covering(self.targets, targets)
            raise


def _covering(sequences: Sequences, rows: Array) -> tuple[int, int]:
    return sequences.first + int(rows.min()), sequences.first + int(rows.max()) + 1
