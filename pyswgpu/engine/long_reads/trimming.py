"""Cuts alignments down to what is worth reporting. Any part of an optimal alignment is the optimum
of its own box, so nothing is aligned again."""

import numpy as np

from pyswgpu.base.arrays import Array, Ragged
from pyswgpu.engine.long_reads.launching import Job
from pyswgpu.engine.long_reads.ruler import Ruler
from pyswgpu.engine.long_reads.tables import Alignments
from pyswgpu.model.cigars import DELETION, IDENTICAL, run
from pyswgpu.model.mapping.long_rules import UNALIGNED_GAP


def long_gaps(runs: Ragged) -> tuple[Array, Array]:
    """Returns the alignment of each long gap, and where it lies in the runs' array."""
    at = np.flatnonzero((runs.data & DELETION > 0) & (runs.data >= run(UNALIGNED_GAP, 0)))
    if not len(runs):
        return at[:0], at[:0]
    order = np.argsort(runs.starts)
    which = order[np.searchsorted(runs.starts[order], at, "right") - 1]
    is_used = (at >= runs.starts[which]) & (at < runs.starts[which] + runs.lengths[which])
    return which[is_used], at[is_used]


def trimmed(job: Job, found: Alignments) -> tuple[Array, Alignments]:
    """Cuts the alignments at the long gaps that their flanks do not pay for, and makes each begin
    and end with identical letters. Returns the row that each part comes from, and the parts."""
    runs = found.runs
    is_rough = (runs.data[runs.starts] | runs.data[runs.starts + runs.lengths - 1]) & 3 != IDENTICAL
    is_rough[long_gaps(runs)[0]] = True
    ruler = Ruler(job, found[is_rough])
    runs, merits = ruler.runs, ruler.merits
    which, gaps = long_gaps(runs)
    before = merits[gaps + 1] - merits[runs.starts[which]]
    after = merits[(runs.starts + runs.lengths)[which]] - merits[gaps]
    gaps = gaps[(np.minimum(before, after) < 0) | (ruler.alignments.score[which] < job.rules.least)]

    first, stop = (
        np.sort(np.append(*both))
        for both in ((runs.starts, gaps + 1), (runs.starts + runs.lengths, gaps))
    )
    first, stop = first[first < stop], stop[first < stop]
    which = np.searchsorted(runs.starts, first, "right") - 1
    start, stop = (ruler.start_of(which, each)[0] for each in (first, stop))
    which, start, stop = (each[start < stop] for each in (which, start, stop))
    kept, parts = cut_out(job, ruler, which, start, stop)
    rows = np.append(np.flatnonzero(~is_rough), np.flatnonzero(is_rough)[which[kept]])
    return rows, Alignments.concatenate([found[~is_rough], parts][: 1 + bool(len(parts))])


def cut_out(
    job: Job, ruler: Ruler, which: Array, first: Array, last: Array
) -> tuple[Array, Alignments]:
    """Returns the best that these alignments have between these rows, after the numbers of those
    that have anything there."""
    cut = Ruler(job, ruler.between(which, first, last))
    first, last = cut.best_rows((first > ruler.boxes.row[which], last < ruler.boxes.row_end[which]))
    kept = np.flatnonzero(first < last)
    return kept, Ruler(job, cut.between(kept, first[kept], last[kept])).rescored()
