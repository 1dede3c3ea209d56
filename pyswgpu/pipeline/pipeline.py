"""The one way from sequences to results, for the Python interface and for every command."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Generic

from pyswgpu.inputs.blocks import Blocks, Range, chained
from pyswgpu.model.results import Results
from pyswgpu.model.scoring.source import ScoringSource
from pyswgpu.model.sequences import Sequences
from pyswgpu.pipeline.batching import Batcher
from pyswgpu.pipeline.gathering import gathered
from pyswgpu.pipeline.job import Job, R, Run
from pyswgpu.pipeline.workers.base import Workers

# A call with fewer cells has too little to overlap for threads to pay. No result depends on it;
# it is an estimate, not tuned.
_SMALL_CELLS = 1e8


@dataclass(frozen=True)
class Pipeline(Generic[R]):
    """A pipeline runs a job on some workers, for a range of the queries and of the targets."""

    workers: Workers
    job: Job[R]
    query_range: Range = (0, None)
    target_range: Range = (0, None)

    def part(self, start: int, stop: int | None, paired: bool = False) -> "Pipeline[R]":
        """Narrows the run to these of its queries, counted from its first. If the records are
        `paired`, the targets are narrowed alike."""

        def narrowed(records: Range) -> Range:
            return records[0] + start, records[1] if stop is None else records[0] + stop

        targets = narrowed(self.target_range) if paired else self.target_range
        return replace(self, query_range=narrowed(self.query_range), target_range=targets)

    def stream(
        self, queries: Blocks, targets: Blocks, small: bool = False
    ) -> Generator[R, None, None]:
        """Yields the job's results as they become ready. A `small` run starts no thread."""
        batcher = Batcher(self.workers, threads=not small or self.workers.devices > 1)
        ranges = self.query_range, self.target_range
        with closing(Run(self.workers, batcher, queries, targets, ranges)) as run:
            yield from self.job.results(run)

    def whole(
        self: "Pipeline[Results]", queries: Sequences, targets: Sequences, paired: bool = False
    ) -> Results:
        """Returns all the hits at once. `paired` says that the job takes the records in pairs."""
        parts = self.stream(chained(queries), chained(targets), is_small(queries, targets, paired))
        return gathered(
            parts, queries.between(*self.query_range), targets.between(*self.target_range)
        )


def loaded(workers: Workers, source: ScoringSource, targets: Sequences) -> Sequences:
    """Checks the targets and puts them on the devices. Returns them, ready to serve many runs."""
    workers.check_usable()
    scoring = source.for_sequences(targets)
    targets = scoring.check_letters(targets)
    workers.load(targets, scoring)
    return targets


def is_small(queries: Sequences, targets: Sequences, paired: bool = False) -> bool:
    """Tells whether threads would cost this work more than they save."""
    columns = targets.letters.longest if paired else targets.letters.total
    return queries.letters.total * columns < _SMALL_CELLS
