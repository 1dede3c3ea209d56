"""What pyPaSWAS asks of hits. Their `query` and `target` are rows of `Records.queries` and
`Records.searched`, their scores are in the scheme's units, and their runs are compacted."""

import numpy as np

from pyswgpu.base.arrays import Array, begins_group
from pyswgpu.model import cigars
from pyswgpu.model.tables import HitTable


def columns(hits: HitTable, *operations: int) -> Array:
    return cigars.columns(hits.traced.runs, *operations)


def without_crossings(hits: HitTable) -> HitTable:
    """Without the hits whose path shares a cell with an earlier hit of their pair. A pair's hits
    must be neighbours. The engine keeps them apart only where they align two letters."""
    pair = np.cumsum(begins_group(hits.query, hits.target))
    rivals = np.flatnonzero(np.bincount(pair)[pair] > 1)
    paths = hits[rivals].compacted().traced
    operations = cigars.operations(paths.runs)
    hit = np.repeat(rivals, operations.lengths)

    def places(starts: Array, gap: int) -> Array:
        steps = np.append(0, np.cumsum(operations.data != gap))
        origins = np.repeat(starts - steps[operations.starts], operations.lengths)
        reached: Array = origins + steps[1:]
        return reached

    rows = places(paths.query_start, cigars.DELETION)
    across = places(paths.target_start, cigars.INSERTION)
    order = np.lexsort((across, rows, pair[hit]))
    taken = ~begins_group(pair[hit][order], rows[order], across[order])
    return hits[np.setdiff1d(np.arange(len(hits)), hit[order][taken])]
