"""The two rows of each alignment, with '-' in the gaps."""

from dataclasses import replace

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, translate
from pyswgpu.formats import spelling
from pyswgpu.model import cigars, circles, drops
from pyswgpu.model.results import Results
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
    return _letters(results, 0, results.query_reversed)


def target_letters(results: Results) -> Ragged:
    return _letters(results, 1, results.target_reversed)


def _letters(results: Results, side: int, reverse: Array) -> Ragged:
    """The aligned intervals of the queries (side 0) or the targets (side 1). Those on `reverse`
    rows are reverse-complemented, and those of a translated side are translated."""
    paths, scoring = results.hits.traced, results.scoring
    source, rows, start, end = (
        (results.queries, results.hits.query, paths.query_start, paths.query_end),
        (results.targets, results.hits.target, paths.target_start, paths.target_end),
    )[side]
    letters = circles.intervals(source.letters[rows], start, end)
    if reverse.any():
        rna = reverse.copy()  # the complement of A is T, which an RNA spells U
        rna[reverse] = spelling.is_rna(source, rows[reverse])
        letters = spelling.with_u(on_strand(letters, reverse), rna)
    if not scoring.translation or scoring.steps[side] == 1:
        return letters
    return Ragged.packed(translated(letters.flat(), scoring.translation.code), letters.lengths // 3)


def query_rows(results: Results) -> Ragged:
    return gapped(query_letters(results), results.runs, cigars.DELETION)


def target_rows(results: Results) -> Ragged:
    return gapped(target_letters(results), results.runs, cigars.INSERTION)


def runs_along_query(results: Results) -> Ragged:
    """The CIGARs as they read if a DNA query is kept as given and its target is turned round."""
    turned = _turned(results)
    return on_strand(results.runs, turned, None).compacted() if turned.any() else results.runs


def query_rows_along_query(results: Results) -> Ragged:
    letters = _letters(results, 0, results.query_reversed & ~_turned(results))
    return gapped(letters, runs_along_query(results), cigars.DELETION)


def target_letters_along_query(results: Results) -> Ragged:
    return _letters(results, 1, results.target_reversed | _turned(results))


def target_rows_along_query(results: Results) -> Ragged:
    return gapped(target_letters_along_query(results), runs_along_query(results), cigars.INSERTION)


def _turned(results: Results) -> Array:
    return np.asarray(results.hits.reverse & (results.scoring.alphabet == "dna"))


def positives(results: Results) -> Ragged:
    """For each column, whether its letters are identical or score above 0 in the matrix."""
    operations, scoring = cigars.operations(results.runs), results.scoring
    alike = operations.data == cigars.IDENTICAL
    differ = np.flatnonzero(operations.data == cigars.MISMATCH)
    query, target = (rows(results).data[differ] for rows in (query_rows, target_rows))
    alike[differ] = scoring.matrix[scoring.encode(query), scoring.encode(target)] > 0
    return replace(operations, data=alike)


def running_scores(one: Results) -> Array:
    """The matrix's score for one hit before each of its columns, and after the last."""
    letters = query_letters(one), target_letters(one)
    return drops.running_scores(one.scoring, one.runs.item(0), *letters)


def gapped(letters: Ragged, runs: Ragged, gap: int) -> Ragged:
    """`gap` is the operation that uses none of these letters."""
    columns = cigars.operations(runs)
    rows = np.full(len(columns.data), _GAP, np.uint8)
    rows[columns.data != gap] = letters.flat()
    return Ragged.packed(rows, columns.lengths)
