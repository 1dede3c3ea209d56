"""The two rows of each alignment, with '-' in the gaps."""

import numpy as np

from pyswgpu import cigars
from pyswgpu.arrays import Array, Ragged, translate
from pyswgpu.results import Results
from pyswgpu.sequences import COMPLEMENT

GAP = ord("-")


def on_strand(items: Ragged, reverse: Array, table: bytes | None = COMPLEMENT) -> Ragged:
    """A packed copy, with the items on `reverse` rows turned round and put through `table`."""
    packed = items.compacted()
    if not reverse.any():
        return packed
    mirror = packed.data[::-1] if table is None else translate(packed.data[::-1], table)
    starts = np.where(reverse, 2 * len(mirror) - packed.starts - packed.lengths, packed.starts)
    return Ragged(np.concatenate([packed.data, mirror]), starts, packed.lengths)


def operations(results: Results) -> Ragged:
    """The operation of each column."""
    runs = results.runs
    return Ragged.packed(
        np.repeat((runs.data & 3).astype(np.uint8), runs.data >> 2), cigars.columns(runs)
    )


def query_rows(results: Results) -> Ragged:
    paths = results.traced
    letters = results.queries.letters[results.query].part(paths.query_start, paths.query_end)
    return _gapped(on_strand(letters, results.reverse), results, cigars.DELETION)


def target_rows(results: Results) -> Ragged:
    paths = results.traced
    letters = results.targets.letters[results.target].part(paths.target_start, paths.target_end)
    return _gapped(letters, results, cigars.INSERTION)


def _gapped(letters: Ragged, results: Results, gap: int) -> Ragged:
    columns = operations(results)
    rows = np.full(len(columns.data), GAP, np.uint8)
    rows[columns.data != gap] = letters.flat()
    return Ragged.packed(rows, columns.lengths)
