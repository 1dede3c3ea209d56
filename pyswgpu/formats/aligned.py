"""The two rows of each alignment, with '-' in the gaps."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, translate
from pyswgpu.model import cigars
from pyswgpu.model.results import Results
from pyswgpu.model.scoring.scheme import Scoring
from pyswgpu.model.sequences import COMPLEMENT
from pyswgpu.model.translation import translated

_GAP = ord("-")


def on_strand(items: Ragged, reverse: Array, table: bytes | None = COMPLEMENT) -> Ragged:
    """A packed copy, with the items on `reverse` rows turned round and put through `table`."""
    packed = items.compacted()
    if not reverse.any():
        return packed
    mirror = packed.data[::-1] if table is None else translate(packed.data[::-1], table)
    starts = np.where(reverse, 2 * len(mirror) - packed.starts - packed.lengths, packed.starts)
    return Ragged(np.concatenate([packed.data, mirror]), starts, packed.lengths)


def query_letters(results: Results) -> Ragged:
    """As they were aligned."""
    paths = results.hits.traced
    letters = results.queries.letters[results.hits.query].part(paths.query_start, paths.query_end)
    return _as_read(letters, results.query_reversed, results.scoring, side=0)


def target_letters(results: Results) -> Ragged:
    paths, letters = results.hits.traced, results.targets.letters[results.hits.target]
    letters = letters.part(paths.target_start, paths.target_end)
    return _as_read(letters, results.target_reversed, results.scoring, side=1)


def _as_read(letters: Ragged, reverse: Array, scoring: Scoring, side: int) -> Ragged:
    letters = on_strand(letters, reverse) if reverse.any() else letters
    if not scoring.translation or scoring.steps[side] == 1:
        return letters
    return Ragged.packed(translated(letters.flat(), scoring.translation.code), letters.lengths // 3)


def query_rows(results: Results) -> Ragged:
    return gapped(query_letters(results), results.runs, cigars.DELETION)


def target_rows(results: Results) -> Ragged:
    return gapped(target_letters(results), results.runs, cigars.INSERTION)


def along_query(rows: Callable[[Results], Ragged], results: Results) -> Ragged:
    """Packed, and as they read if a DNA query is kept as given and its target is turned round."""
    turned = results.hits.reverse & (results.scoring.alphabet == "dna")
    return on_strand(rows(results), turned).compacted()


def positives(results: Results) -> Ragged:
    """For each column, whether its letters are identical or score above 0 in the matrix."""
    operations, scoring = cigars.operations(results.runs), results.scoring
    alike = operations.data == cigars.IDENTICAL
    differ = np.flatnonzero(operations.data == cigars.MISMATCH)
    query, target = (rows(results).data[differ] for rows in (query_rows, target_rows))
    alike[differ] = scoring.matrix[scoring.encode(query), scoring.encode(target)] > 0
    return replace(operations, data=alike)


def gapped(letters: Ragged, runs: Ragged, gap: int) -> Ragged:
    """`gap` is the operation that uses none of these letters."""
    columns = cigars.operations(runs)
    rows = np.full(len(columns.data), _GAP, np.uint8)
    rows[columns.data != gap] = letters.flat()
    return Ragged.packed(rows, columns.lengths)
