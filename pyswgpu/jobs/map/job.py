"""Maps short reads, alone or in pairs, after learning the insert size from the first of them."""

import logging
from collections.abc import Generator
from contextlib import closing

import numpy as np

from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.batches import Order
from pyswgpu.engine.mapping.placing import Mapper
from pyswgpu.errors import InputError, OptionError
from pyswgpu.formats import sam_names
from pyswgpu.inputs.blocks import Blocks, chained
from pyswgpu.inputs.mates import Reads, refuse_if_partly_paired
from pyswgpu.jobs.map import header
from pyswgpu.jobs.map.options import Settings
from pyswgpu.model.mapping import inserts
from pyswgpu.model.mapping.inserts import Inserts
from pyswgpu.model.mapping.placed import Mapped
from pyswgpu.model.mapping.rules import LONGEST_READ
from pyswgpu.model.sequences import Sequences
from pyswgpu.pipeline.batching import Pass
from pyswgpu.pipeline.job import Run

log = logging.getLogger(__name__)

# The insert size comes from so many first reads, or from the larger number if those hold fewer than
# enough sure pairs. Results depend on these, and they are estimates, not tuned.
_LEADING_READS, _ENOUGH_PAIRS = (1 << 13, 1 << 16), 500
# A letter of a read takes about as long as so many cells of the sweep, and with `exhaustive` this
# share of the genome more. They size the first batch, so no result depends on them.
_CELLS_FOR_A_LETTER, _SWEPT_SHARE = 300, 0.2

MappedBatch = tuple[Sequences, Mapped]


class Map:
    """This job places the run's queries on its targets, and spells them as SAM. The queries must
    be the `reads`, or the rest of them. Making the job waits for the first of those."""

    def __init__(self, settings: Settings, reads: Reads) -> None:
        self.settings, self.are_pairs = settings, reads.are_pairs
        self._leading = first = reads.leading(_LEADING_READS[self.are_pairs])
        if not self.are_pairs:
            refuse_if_partly_paired(first)
        if settings.inserts and not self.are_pairs:
            raise OptionError(f"insert-size is for mates, but {first.source} holds single reads")

    def header(self, targets: Sequences, command: str | None = None) -> bytes:
        own = self.settings
        return header.header(targets, self._leading, own.tags, own.circular, command)

    def results(self, run: Run) -> Generator[MappedBatch, None, None]:
        settings, names = self.settings, sam_names.ReadNames()
        sizes = (settings.inserts or self._estimated(run)) if self.are_pairs else None
        tags = header.tags_for(self._leading, settings.tags)
        mapper = Mapper(settings.rules, sizes, settings.exhaustive, tags, settings.circular)
        with closing(self._mapped(run, run.queries, mapper)) as batches:
            for reads, found in batches:
                names.warn(reads, found.renamed)
                yield reads, found

    def _estimated(self, run: Run) -> Inserts:
        """Maps the file's first pairs as single reads, so that no batch or resumed run matters."""
        for count in _LEADING_READS:
            leading = self._leading[:count]
            batches = self._mapped(run, chained(leading), Mapper(self.settings.rules))
            placed = np.concatenate([found.placed for _, found in batches])
            sizes = inserts.sizes_of(placed, leading.lengths)
            if len(sizes) >= _ENOUGH_PAIRS or len(leading) < count:
                break
        found = inserts.estimated(sizes)
        basis = f"{found.mean:,} ± {found.deviation:,} in {found.pairs:,} of the first pairs"
        log.info(
            "insert size %s; proper pairs span %s to %s",
            basis if found.pairs else "unknown, since too few of the first pairs were placed",
            *(f"{found.shortest:,}", f"{found.longest:,}"),
        )
        return found

    def _mapped(
        self, run: Run, reads: Blocks, mapper: Mapper
    ) -> Generator[MappedBatch, None, None]:
        together = 2 if mapper.inserts else 1
        work = Pass(
            Order(mapper.map, self.settings.setup),
            lambda: max(LIMITS.mapped_reads // together, 1),
            _checked,
            needs_ids=True,
            needs_whole_queries=True,
            together=together,
            sharded=False,
            columns=_CELLS_FOR_A_LETTER
            + _SWEPT_SHARE * run.targets.letters.total * mapper.exhaustive,
        )
        with closing(run.batches(reads, lambda _: work)) as done:
            for ((batch, found),) in done:
                yield batch.queries, found


def _checked(reads: Sequences) -> Sequences:
    if reads.letters.longest > LONGEST_READ:
        row = int((reads.lengths > LONGEST_READ).argmax())
        raise InputError(
            f"{reads.place(row)}: has {reads.lengths[row]:,} letters, but mates and the preset "
            f"short take up to {LONGEST_READ:,}; give --preset nanopore, hifi or assembly"
        )
    return reads
