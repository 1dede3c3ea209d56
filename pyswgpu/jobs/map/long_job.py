"""Maps long reads, contigs or genomes."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass

from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.batches import Order
from pyswgpu.engine.long_reads.placing import LongMapper
from pyswgpu.formats import sam_names
from pyswgpu.inputs.blocks import enough_letters
from pyswgpu.jobs.map import header
from pyswgpu.jobs.map.options import LongSettings
from pyswgpu.model.mapping.pieces import MappedPieces
from pyswgpu.model.results import Results
from pyswgpu.model.sequences import Sequences
from pyswgpu.pipeline.batching import Pass
from pyswgpu.pipeline.job import Run

# A letter of a read takes about as long as so many cells of the sweep. It sizes the first batch, so
# no result depends on it.
_CELLS_FOR_A_LETTER = 2000

LongBatch = tuple[Sequences, MappedPieces]


@dataclass(frozen=True)
class LongMap:
    """This job places the run's queries, which begin with the `leading` ones, on its targets. It
    `spells_sam` or not, and hands back the pieces' runs only if it `keeps_runs`."""

    settings: LongSettings
    leading: Sequences
    spells_sam: bool = True
    keeps_runs: bool = False

    def header(self, targets: Sequences, command: str | None = None) -> bytes:
        own = self.settings
        return header.header(targets, self.leading, own.tags, own.rules.circular, command)

    def results(self, run: Run) -> Generator[LongBatch, None, None]:
        tags = header.tags_for(self.leading, self.settings.tags) if self.spells_sam else None
        mapper, names = (
            LongMapper(self.settings.rules, tags, self.keeps_runs),
            sam_names.ReadNames(),
        )
        work = Pass(
            Order(mapper.map, self.settings.setup),
            lambda: LIMITS.mapped_reads,
            needs_ids=True,
            needs_whole_queries=True,
            sharded=False,
            columns=_CELLS_FOR_A_LETTER,
        )
        letters = min(run.workers.first_batch_cells / _CELLS_FOR_A_LETTER, LIMITS.long_read_letters)
        with closing(run.batches(enough_letters(run.queries, letters), lambda _: work)) as done:
            for ((batch, found),) in done:
                if tags:
                    names.warn(batch.queries, found.renamed)
                yield batch.queries, found

    def as_results(self, batch: LongBatch, targets: Sequences) -> Results:
        """Returns the pieces as the other formats and the plot take them."""
        reads, found = batch
        return Results(self.settings.setup.scoring, None, reads, targets, found.pieces.hits, 0, 0)
