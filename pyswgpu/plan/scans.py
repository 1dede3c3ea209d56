"""Divides the table of scores of a class of queries into blocks that fit the device's memory.

The table has a row for each query and strand, and a column for each piece: a target or one of its
windows. Queries that are score rows (a PSSM) have a row for each of their parts. On the device, a
*tournament* picks each query's best targets: in each round, every thread keeps the best of its
share.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, begins_group
from pyswgpu.base.limits import LIMITS
from pyswgpu.plan import sweeps
from pyswgpu.plan.budget import Budget
from pyswgpu.plan.classes import Pieces, QueryClass, WarmUp
from pyswgpu.plan.sweeps import Spans, Sweep

PICK = np.dtype([("key", "i8"), ("query", "i8")])  # the Pick of kernels/select.h
# No result depends on these. They are estimates: no benchmark of them is on record.
MOST_LEADS = 16  # the most scores of a query in one block that are listed as leads to rivals
_TOURNAMENT_FAN_IN = 32  # each round of the tournament keeps one target in so many
# One in 16 of a query's upper bounds may be candidates, and a halved sweep may list one in 4.
_BOUNDS_PER_CANDIDATE, _BOUNDS_PER_LISTED = 16, 4


class Filling(Enum):
    """Says what a table holds, which decides the buffers that are needed to read it.

    - EXACT: exact scores.
    - NOTED: exact scores, of which the best are also listed as leads to a hit's rivals.
    - BOUND: the upper bounds of kernels/bound.h.
    - HALVED: the same for a file against itself, where they are listed for their targets too.
    - LISTED: the same for slices, where they are only listed, and none are picked.
    - NEAR: the upper bounds of kernels/near.h, which come from edit distances.
    """

    EXACT, NOTED, BOUND, HALVED, LISTED, NEAR = range(6)


@dataclass(frozen=True)
class Block:
    """Describes some queries of a class against some of its pieces, whose table is on the device at
    one time.

    The targets' buffer holds the interval `target_extent` of their flat letters. `rounds` has the
    threads that a query gets in each round of the tournament.
    """

    queries: slice
    pieces: Pieces
    target_extent: slice
    rounds: list[int]
    sweep: Sweep
    warm_up: WarmUp | None


def query_spans(queries: Ragged, strands: tuple[bool, ...]) -> Spans:
    """Returns where the sequence of each row of the table lies in the queries' buffer. That holds
    the queries, a separator, and then the reverse complement of them all."""
    extent = queries.extent
    starts = queries.starts - extent.start
    forward = Spans(starts, queries.lengths)
    mirror = 2 * (extent.stop - extent.start) + 1
    reverse = Spans(mirror - starts - queries.lengths, queries.lengths)
    if len(strands) == 2:
        return Spans.concatenate([forward, reverse[::-1]])
    return reverse if strands[0] else forward


def blocks(
    queries: Ragged,
    query_class: QueryClass,
    strands: tuple[bool, ...],
    top: int | None,
    resident: slice | None,
    budget: Budget,
    filling: Filling = Filling.EXACT,
) -> Iterator[Block]:
    """Yields blocks that cover each query and piece of the class once, with a query's pieces in
    order.

    `queries` are the class's own. `top` is how many targets are wanted for each: 0 for every hit,
    and None for every score. The table of score rows has no tournament, and is only listed.
    `resident` is the interval of the targets' letters that is on the device already, if any.
    """
    pending = [(range(len(queries)), range(len(query_class.pieces)))]
    while pending and len(query_class.pieces):
        rows, columns = pending.pop()
        some_queries = queries[rows.start : rows.stop]
        pieces = query_class.pieces[columns.start : columns.stop]
        query_letters = _length(some_queries.starts, some_queries.lengths)
        target_letters = _length(pieces.starts, pieces.lengths)
        targets = min(int(pieces.target[-1] - pieces.target[0]) + 1, len(pieces))
        shape = query_class.shapes[0]
        parts = int(shape.parts(some_queries.lengths).sum()) if shape.positional else len(rows)
        query_bytes = query_letters * queries.data.itemsize
        only_listed = shape.positional or filling is Filling.LISTED
        sizes = {
            "queries": 2 * query_bytes + 1 if any(strands) else query_bytes,
            "targets": 0 if resident else target_letters,
            "table": 4 * parts * len(strands) * len(pieces),
            **({"count": 4} if only_listed else _selection_sizes(len(rows), targets, top)),
        }
        if filling is Filling.NOTED:
            sizes["counts"] = 4 * parts
            sizes["candidates"] = 8 * parts * min(MOST_LEADS, len(strands) * len(pieces))
        if filling is Filling.NEAR:
            sizes["near_spans"] = 16 * (len(rows) * len(strands) + len(pieces))
        if halving := filling is Filling.HALVED:
            sizes["piece_cut_offs"] = 8 * len(pieces)
        if filling is Filling.BOUND or halving or only_listed:
            sizes["counts"], sizes["min_scores"] = 4 * parts, 8 * parts
            sizes["candidates"] = 8 * parts * most_candidates(len(strands) * len(pieces), halving)
        if budget.share(5, 8).holds(sizes) and sizes["targets"] <= LIMITS.block_target_letters:
            first = int(pieces.starts[0])
            extent = resident or slice(first, first + target_letters)
            spans = query_spans(some_queries, strands), pieces.spans(extent.start)
            if sweep := sweeps.plan_sweep(
                *spans, query_class.shapes, query_class.longest_columns, budget, sizes
            ):
                rounds = _rounds(len(pieces.targets), top)
                if warm_up := query_class.warm_up:
                    earlier = query_class.pieces[max(columns.start - 1, 0) : columns.start]
                    sweep = _warmed(sweep, pieces, earlier, warm_up)
                yield Block(slice(rows.start, rows.stop), pieces, extent, rounds, sweep, warm_up)
                continue
        assert len(rows) * len(columns) > 1, "classify() leaves only pairs that fit"
        if len(columns) > 1 and (len(rows) == 1 or target_letters >= sizes["queries"]):
            half = len(columns) // 2
            pending += [(rows, columns[half:]), (rows, columns[:half])]
        else:
            half = len(rows) // 2
            pending += [(rows[half:], columns), (rows[:half], columns)]


def _warmed(sweep: Sweep, pieces: Pieces, earlier: Pieces, warm_up: WarmUp) -> Sweep:
    """Returns the sweep with a warm-up for each segment whose first piece follows another window of
    its target. `earlier` has the piece before these, if there is one."""
    follows = ~begins_group(np.append(earlier.target, pieces.target))[len(earlier) :]
    segments = sweep.segments.copy()
    segments["warm_up"] = follows[segments["first_sequence"]] * warm_up.columns
    segments["boost"] = warm_up.boost
    return replace(sweep, segments=segments)


def most_candidates(bounds: int, halving: bool = False) -> int:
    """Returns how many of one query's upper `bounds` may be listed as candidates.

    Verifying more would cost what an exact sweep does. A `halving` sweep, of a file against itself,
    gets more room, since it lists them before their cut-offs are known.
    """
    return (
        bounds // (_BOUNDS_PER_LISTED if halving else _BOUNDS_PER_CANDIDATE) + LIMITS.few_candidates
    )


def _length(starts: Array, lengths: Array) -> int:
    """Returns the letters from the start of the first sequence to the end of the last."""
    return int(starts[-1] + lengths[-1] - starts[0])


def _rounds(targets: int, top: int | None) -> list[int]:
    """Returns the threads that a query gets in each round of the tournament for its `top`
    targets."""
    rounds = []
    while top and targets > top:
        rounds.append(-(-targets // (top * _TOURNAMENT_FAN_IN)))
        targets = rounds[-1] * top
    return rounds


def _selection_sizes(queries: int, targets: int, top: int | None) -> dict[str, int]:
    """Returns the buffers in which a table is reduced to the scores or the picks that are
    wanted."""
    sizes = {"first_pieces": 4 * (targets + 1), "count": 4}
    if top is None:
        return {**sizes, "scores": 4 * queries * targets}
    rounds = _rounds(targets, top)
    return {
        **sizes,
        "min_scores": 8 * queries,
        "keys": 8 * queries * targets,
        "kept": 8 * queries * rounds[0] * top if rounds else 0,
        "picks": PICK.itemsize * queries * (top if rounds else targets),
    }
