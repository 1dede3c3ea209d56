"""Reads the two inputs of a streaming run. That begins at once, to overlap the device's start."""

from collections.abc import Generator
from functools import cached_property
from typing import TYPE_CHECKING

from pyswgpu.base.background import THREADS, at_most, bounded, prefetched
from pyswgpu.inputs.blocks import Blocks, Range, chained
from pyswgpu.inputs.mates import Reads
from pyswgpu.inputs.reading import ALL_RECORDS, Source, read_all, read_blocks
from pyswgpu.model.sequences import Sequences
from pyswgpu.pipeline.job import R
from pyswgpu.pipeline.pipeline import Pipeline

if TYPE_CHECKING:
    from pyswgpu.inputs.profiles.queries import ProfileQueries

# No result depends on these. They are estimates, not tuned.
_BLOCKS_AHEAD = 2  # so many are read before the run asks for them
_THREADS_IN_STEP = 3  # for each of two readers; more only keep the GIL from the other stages


class Feed:
    """A feed supplies one run with its queries and targets.

    Targets are read whole, but `paired` ones stream like the queries, unless `whole_targets` are
    asked for. The pipeline must keep to the ranges of queries and targets that are `used`, since
    other records may be left out. `role` tells the readers what the queries are. They may come as
    `Reads`, which are then the whole source.
    """

    def __init__(
        self,
        queries: Source | Reads,
        targets: Source | Sequences,
        paired: bool = False,
        whole_targets: bool = False,
        profiles: "ProfileQueries | None" = None,
        used: tuple[Range, Range] = (ALL_RECORDS, ALL_RECORDS),
        role: str = "queries",
    ) -> None:
        self._streams_targets = paired and not whole_targets
        if isinstance(targets, Sequences):
            blocks = chained(targets)
        elif self._streams_targets:
            blocks = read_blocks(targets, "targets", used=used[1], large_chunks=True)
        else:
            blocks = _whole(targets, used[1])
        with at_most(bounded(_THREADS_IN_STEP if paired else THREADS)):
            if isinstance(queries, Reads):
                self._queries = queries.blocks()
            else:
                own = read_blocks(queries, role, profiles, used[0], large_chunks=paired)
                self._queries = prefetched(own, _BLOCKS_AHEAD)
            self._targets = prefetched(blocks, _BLOCKS_AHEAD)

    @cached_property
    def _first_queries(self) -> Sequences:
        return next(self._queries)

    @cached_property
    def targets(self) -> Sequences:
        """Waits for all the targets. Bad queries are refused first, without that wait."""
        self._first_queries  # noqa: B018
        return next(self._targets)

    def through(self, pipeline: Pipeline[R]) -> Generator[R, None, None]:
        """Yields the pipeline's results for these inputs."""
        queries = chained(self._first_queries, self._queries)
        targets = self._targets if self._streams_targets else chained(self.targets)
        return pipeline.stream(queries, targets)


def _whole(targets: Source, used: Range) -> Blocks:
    yield read_all(targets, "targets", used)
