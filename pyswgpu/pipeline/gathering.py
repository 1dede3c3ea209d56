"""Joins a run's batches into one `Results`, each as it comes, while the device does the next."""

import sys
from collections.abc import Iterator
from dataclasses import fields
from itertools import chain

import numpy as np

from pyswgpu.base.arrays import Array, Ragged
from pyswgpu.base.background import THREADS, Pool
from pyswgpu.base.limits import LIMITS
from pyswgpu.base.spool import Spool
from pyswgpu.model.parts import unfinished
from pyswgpu.model.results import Results
from pyswgpu.model.sequences import Sequences
from pyswgpu.model.tables import HitTable, Paths

_PAIR = ("query", "target", "frame", "score")
_OPTIONAL = tuple(field.name for field in fields(HitTable) if field.default is None)
_OF_PATHS = tuple(field.name for field in fields(Paths) if field.name != "runs")


def gathered(parts: Iterator[Results], queries: Sequences, targets: Sequences) -> Results:
    """Returns the hits of all the parts, numbered for `queries` and `targets`, which must hold the
    sequences of every part."""
    first = next(parts)
    if len(first.queries) == len(queries) and not unfinished(first) and next(parts, None) is None:
        return first
    spools: dict[str, Spool] = {}
    pairs = cells = runs = 0
    graders = []
    with Pool(THREADS) as pool:
        for part in chain([first], parts):
            growth = 1.25 * max(len(queries) / max(part.queries.stop - queries.first, 1), 1)
            columns = _columns(part, queries, targets, runs)
            appending = []
            for name, column in columns.items():
                spool = spools[name] = _able_to_hold(column, spools.get(name))
                # New memory is slow to fill, unless several threads touch it.
                if len(part) > LIMITS.hits_gathered_alone:
                    appending.append(pool.submit(spool.append, column, growth))
                else:
                    spool.append(column, growth)
            for future in appending:
                future.result()
            pairs, cells = pairs + part.pair_count, cells + part.cells
            graders += [part.grader] if part.grader else []
            runs += len(columns.get("runs", ()))

    whole = {name: spool.finish() for name, spool in spools.items()}
    paths = None
    if first.hits.paths is not None:
        all_runs = Ragged(whole["runs"], whole["first_runs"], whole["run_counts"])
        paths = Paths(**{name: whole[name] for name in _OF_PATHS}, runs=all_runs)
    columns = {name: whole[name] for name in whole.keys() & {*_PAIR, *_OPTIONAL}}
    hits = HitTable(paths=paths, **columns)
    grader = graders[0].joined(graders[1:]) if graders else None
    return Results(
        first.scoring,
        first.statistics,
        queries,
        targets,
        hits,
        pairs,
        cells,
        grader,
        first.site_rule,
    )


def _able_to_hold(column: Array, spool: Spool | None) -> Spool:
    """Returns a spool that is wide enough for the column, with what the given one holds. A large
    pair's CIGAR runs need 64 bits, where the others' have 32."""
    if spool and np.can_cast(column.dtype, spool.dtype):
        return spool
    wider = Spool(column.dtype, sys.maxsize)
    if spool:
        wider.append(spool.finish())
    return wider


def _columns(part: Results, queries: Sequences, targets: Sequences, runs: int) -> dict[str, Array]:
    hits = part.hits.shifted(part.queries.first - queries.first, part.targets.first - targets.first)
    columns = {name: getattr(hits, name) for name in _PAIR}
    columns |= {name: column for name in _OPTIONAL if (column := getattr(hits, name)) is not None}
    if (paths := hits.paths) is not None:
        columns |= {name: getattr(paths, name) for name in _OF_PATHS}
        columns["runs"], columns["run_counts"] = paths.runs.data, paths.runs.lengths
        columns["first_runs"] = paths.runs.starts + runs
    return columns
