"""The two rows of each alignment, with '-' in the gaps."""

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, translate
from pyswgpu.model import cigars
from pyswgpu.model.results import Results
from pyswgpu.model.sequences import COMPLEMENT

_GAP = ord("-")


def on_strand(items: Ragged, reverse: Array, table: bytes | None = COMPLEMENT) -> Ragged:
    """A packed copy, with the items on `reverse` rows turned round and put through `table`."""
    packed = items.compacted()
    if not reverse.any():
        return packed
    mirror = packed.data[::-1] if table is None else translate(packed.data[::-1], table)
    starts = np.where(reverse, 2 * len(mirror) - packed.starts - packed.lengths, packed.starts)
    return Ragged(np.concatenate([packed.data, mirror]), starts, packed.lengths)


def query_rows(results: Results) -> Ragged:
    paths = results.hits.traced
    letters = results.queries.letters[results.hits.query].part(paths.query_start, paths.query_end)
    return gapped(on_strand(letters, results.hits.reverse), results.runs, cigars.DELETION)


def target_rows(results: Results) -> Ragged:
    paths = results.hits.traced
    letters = results.targets.letters[results.hits.target].part(
        paths.target_start, paths.target_end
    )
    return gapped(letters, results.runs, cigars.INSERTION)


def gapped(letters: Ragged, runs: Ragged, gap: int) -> Ragged:
    """`gap` is the operation that uses none of these letters."""
    columns = cigars.operations(runs)
    rows = np.full(len(columns.data), _GAP, np.uint8)
    rows[columns.data != gap] = letters.flat()
    return Ragged.packed(rows, columns.lengths)
