"""Joins a run's batches into one `Results`, each as it comes, while the device does the next."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from pyswgpu.arrays import Array, Ragged
from pyswgpu.background import THREADS, Pool
from pyswgpu.engine.tables import Pairs, Paths, ScoredPairs
from pyswgpu.inputs.spool import Spool
from pyswgpu.results import Results
from pyswgpu.sequences import Sequences

_MANY_HITS = 1 << 15
_COORDINATES = ("query_start", "query_end", "target_start", "target_end")


def gathered(parts: Iterator[Results], queries: Sequences, targets: Sequences) -> Results:
    """`queries` and `targets` hold those of every part."""
    first = next(parts)
    spools: dict[str, Spool] = {}
    pairs = cells = runs = 0
    with Pool(THREADS) as pool:
        for part in chain([first], parts):
            growth = 1.25 * max(len(queries) / max(part.queries.stop - queries.first, 1), 1)
            columns = _columns(part, queries, targets, runs)
            appending = []
            for name, column in columns.items():
                spool = spools[name] = _able_to_hold(column, spools.get(name))
                if len(part) > _MANY_HITS:  # new memory is slow, unless several threads touch it
                    appending.append(pool.submit(spool.append, column, growth))
                else:
                    spool.append(column, growth)
            for future in appending:
                future.result()
            pairs, cells = pairs + part.pair_count, cells + part.cells
            runs += 0 if part.paths is None else len(part.paths.runs.data)

    whole = {name: spool.finish() for name, spool in spools.items()}
    unused = np.broadcast_to(np.int64(0), len(whole["score"]))  # the engine's stretches and windows
    pair = Pairs(whole["query"], whole["target"], whole["reverse"], unused, unused)
    paths = None
    if first.paths is not None:
        all_runs = Ragged(whole["runs"], whole["first_runs"], whole["run_counts"])
        paths = Paths(**{name: whole[name] for name in _COORDINATES}, runs=all_runs)
    return replace(
        first,
        queries=queries,
        targets=targets,
        scored=ScoredPairs(pair, whole["score"], unused, unused),
        paths=paths,
        unique=whole["unique"],
        pair_count=pairs,
        cells=cells,
    )


def _able_to_hold(column: Array, spool: Spool | None) -> Spool:
    """A large pair's runs need 64 bits, where the others' have 32."""
    if spool and np.can_cast(column.dtype, spool.dtype):
        return spool
    wider = Spool(column.dtype, sys.maxsize)
    if spool:
        wider.append(spool.finish())
    return wider


def _columns(part: Results, queries: Sequences, targets: Sequences, runs: int) -> dict[str, Array]:
    columns = {
        "query": part.query + (part.queries.first - queries.first),
        "target": part.target + (part.targets.first - targets.first),
        "reverse": part.reverse,
        "score": part.scored.score,
        "unique": part.unique,
    }
    if (paths := part.paths) is not None:
        columns |= {name: getattr(paths, name) for name in _COORDINATES}
        columns["runs"], columns["run_counts"] = paths.runs.data, paths.runs.lengths
        columns["first_runs"] = paths.runs.starts + runs
    return columns
