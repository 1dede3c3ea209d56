"""Maps a batch of long reads on a device, and spells them as SAM."""

from dataclasses import dataclass, replace

import numpy as np

from pyswgpu.base.arrays import Array, Ragged
from pyswgpu.engine.long_reads import describing, finding, grading, proving, trimming
from pyswgpu.engine.long_reads.launching import Job
from pyswgpu.engine.long_reads.tables import Alignments
from pyswgpu.engine.task import Task
from pyswgpu.formats import long_sam, sam_names, sam_tags
from pyswgpu.model.cigars import IDENTICAL, INSERTION
from pyswgpu.model.mapping.long_rules import LongRules
from pyswgpu.model.mapping.pieces import MappedPieces, PieceTable
from pyswgpu.model.tables import HitTable, Paths


@dataclass(frozen=True)
class LongMapper:
    """Says how long reads are mapped. SAM is spelled only if there are `tags` for it, and the
    pieces are handed back with their runs only if it `keeps_runs`."""

    rules: LongRules
    tags: sam_tags.Tags | None
    keeps_runs: bool

    def map(self, task: Task) -> MappedPieces:
        """Maps the task's queries to its targets."""
        job = Job(task, self.rules)
        routes, chosen = finding.pieces(job)
        found = chosen.alignments
        paths, inserted, deleted = _measured(found)
        is_optimal = proving.are_optimal(job, found)
        quality = grading.qualities(
            job, routes, chosen, paths.matches, paths.edits - inserted - deleted, is_optimal
        )

        hits = HitTable(
            found.boxes.query,
            found.boxes.record,
            1 - 2 * found.boxes.reverse.astype(np.int8),
            found.score,
            paths,
            quality,
        )
        rival = np.where(chosen.rival > 0, found.score - chosen.lead, 0).clip(0)
        order = np.lexsort((-found.score, found.boxes.query))
        pieces, reads = PieceTable(hits, rival, is_optimal, inserted, deleted)[order], task.queries
        names, renamed = sam_names.legal_read_names(reads.ids)
        lines: tuple[list[Array], Array] = [], np.arange(0)
        if self.tags:
            texts = describing.described(job, found[order], paths.edits[order])
            records = Ragged.packed(job.genome.record_names, np.diff(job.genome.name_starts))
            lines = long_sam.lines(
                reads, names, pieces, records, texts, self.tags, self.rules.preset.clips_hard
            )
        if not self.keeps_runs:
            paths = replace(pieces.hits.traced, runs=Ragged.blank(len(pieces), np.int32))
            pieces = replace(pieces, hits=replace(pieces.hits, paths=paths))
        return MappedPieces(replace(pieces, hits=pieces.hits.compacted()), *lines, renamed)


def _measured(found: Alignments) -> tuple[Paths, Array, Array]:
    """Returns the paths, and the letters that each inserts and deletes in gaps too long to count
    as aligned."""
    boxes, runs = found.boxes, found.runs.compacted()
    lengths, operations = runs.data >> 2, runs.data & 3
    columns, matches = (
        np.add.reduceat(each, runs.starts).astype(np.int64)
        for each in (lengths, lengths * (operations == IDENTICAL))
    )
    which, gaps = trimming.long_gaps(runs)
    skipped = np.zeros((2, len(found)), np.int64)
    np.add.at(skipped, (INSERTION - operations[gaps], which), lengths[gaps])
    paths = Paths(
        *boxes.interval,
        boxes.column,
        boxes.column_end,
        matches,
        columns,
        found.score,
        columns < 0,
        runs,
    )
    return paths, skipped[0], skipped[1]
