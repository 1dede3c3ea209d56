"""The two inputs of a streaming run. Reading begins at once, so it can overlap a device's start."""

from functools import cached_property
from typing import TYPE_CHECKING

from pyswgpu.base.background import THREADS, at_most, bounded, prefetched
from pyswgpu.inputs.blocks import Blocks, Range, chained
from pyswgpu.inputs.reading import ALL_RECORDS, Source, read_all, read_blocks
from pyswgpu.model.sequences import Sequences
from pyswgpu.pipeline.pipeline import Pipeline, Stream

if TYPE_CHECKING:
    from pyswgpu.inputs.profiles.queries import ProfileQueries

_BLOCKS_AHEAD = 2
_THREADS_IN_STEP = 3  # for each of two readers; more only keep the GIL from the other stages


class Feed:
    """Good for one run. Unless `whole_targets`, paired targets stream like the queries. Its
    pipeline must keep to the ranges of queries and targets that are `used`. `role` says what
    the queries are."""

    def __init__(
        self,
        queries: Source,
        targets: Source,
        paired: bool,
        whole_targets: bool = False,
        profiles: "ProfileQueries | None" = None,
        used: tuple[Range, Range] = (ALL_RECORDS, ALL_RECORDS),
        role: str = "queries",
    ) -> None:
        self._paired, self._streams_targets = paired, paired and not whole_targets
        blocks = (
            read_blocks(targets, "targets", used=used[1])
            if self._streams_targets
            else _whole(targets, used[1])
        )
        with at_most(bounded(_THREADS_IN_STEP if paired else THREADS)):
            self._queries = prefetched(read_blocks(queries, role, profiles, used[0]), _BLOCKS_AHEAD)
            self._targets = prefetched(blocks, _BLOCKS_AHEAD)

    @cached_property
    def _first_queries(self) -> Sequences:
        return next(self._queries)

    @cached_property
    def targets(self) -> Sequences:
        """Waits for them all. Bad queries show first, without waiting for a database."""
        self._first_queries  # noqa: B018
        return next(self._targets)

    def through(self, pipeline: Pipeline) -> Stream:
        queries = chained(self._first_queries, self._queries)
        if not self._paired:
            return pipeline.search(queries, self.targets)
        return pipeline.paired(
            queries, self._targets if self._streams_targets else chained(self.targets)
        )


def _whole(targets: Source, used: Range) -> Blocks:
    yield read_all(targets, "targets", used)
