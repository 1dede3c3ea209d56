"""Feeds blocks of sequences through the engine, and yields results batch by batch."""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from pyswgpu.arrays import Ragged
from pyswgpu.engine import flow
from pyswgpu.engine.device import Device
from pyswgpu.engine.flow import Finished, Selection
from pyswgpu.engine.pacing import Pacer
from pyswgpu.engine.tables import Paths, ScoredPairs
from pyswgpu.engine.task import Task
from pyswgpu.errors import InputError
from pyswgpu.options import ScoringOptions
from pyswgpu.results import Results
from pyswgpu.sequences import Sequences

Blocks = Generator[Sequences, None, None]
Range = tuple[int, int | None]


@dataclass(frozen=True)
class Run:
    """Each method yields at least once, so that even a run without queries has a header."""

    device: Device
    options: ScoringOptions
    selection: Selection
    query_range: Range = (0, None)
    target_range: Range = (0, None)

    def task(self, queries: Sequences, targets: Sequences) -> Task:
        self.device.check_usable()
        scoring = self.options.for_sequences(queries, targets)
        scoring.check_letters(queries)
        scoring.check_letters(targets)
        return Task(self.device, scoring, self.options.strands(scoring), queries, targets)

    def search(self, query_blocks: Blocks, all_targets: Sequences) -> Iterator[Results]:
        targets = all_targets.between(*self.target_range)
        target_letters = int(targets.lengths.sum())
        pacer, task = Pacer(self.device.info), None
        with closing(_within(query_blocks, self.query_range)) as blocks:
            for queries in blocks:
                task = replace(task, queries=queries) if task else self.task(queries, targets)
                task.scoring.check_letters(queries)
                for done in (
                    flow.search(task, self.selection, pacer) if queries else [self._nothing()]
                ):
                    some = queries[done.rows]
                    cells = int(some.lengths.sum()) * target_letters * len(task.strands)
                    scored = done.scored.shifted(-done.rows.start, 0)
                    yield Results(
                        task.scoring,
                        some,
                        targets,
                        scored,
                        done.paths,
                        len(some) * len(targets),
                        cells,
                    )

    def paired(self, query_blocks: Blocks, target_blocks: Blocks) -> Iterator[Results]:
        pacer = Pacer(self.device.info)
        with (
            closing(_within(query_blocks, self.query_range)) as query_side,
            closing(_within(target_blocks, self.target_range)) as target_side,
        ):
            for queries, targets in _in_step(query_side, target_side):
                task = self.task(queries, targets)
                for done in (
                    flow.paired(task, self.selection, pacer) if queries else [self._nothing()]
                ):
                    some, partners = queries[done.rows], targets[done.rows]
                    cells = int(np.dot(some.lengths, partners.lengths * 1.0)) * len(task.strands)
                    scored = done.scored.shifted(-done.rows.start, -done.rows.start)
                    yield Results(
                        task.scoring, some, partners, scored, done.paths, len(some), cells
                    )

    def _nothing(self) -> Finished:
        none = np.arange(0)
        paths = Paths(none, none, none, none, Ragged(none, none, none))
        return Finished(
            slice(0, 0), ScoredPairs.empty(), None if self.selection.score_only else paths
        )


def _within(blocks: Blocks, records: Range) -> Blocks:
    """The blocks' records in this range. If there are none, one empty block."""
    start, stop = records
    any_found = False
    with closing(blocks):
        for block in blocks:
            if wanted := block.between(start, stop):
                any_found = True
                yield wanted
            if stop is not None and block.stop >= stop:
                break
    if not any_found:
        yield wanted


def _in_step(query_blocks: Blocks, target_blocks: Blocks) -> Iterator[tuple[Sequences, Sequences]]:
    """Blocks of equal counts. Looking a block ahead refuses most unequal files before any work."""
    sides = [query_blocks, target_blocks]
    current = [next(side) for side in sides]
    following = [next(side, None) for side in sides]
    done = 0
    while True:
        counts = [len(block) for block in current]
        if any(
            following[a] is None
            and (counts[a] < counts[b] or (counts[a] == counts[b] and following[b]))
            for a, b in ((0, 1), (1, 0))
        ):
            totals = [
                done + sum(len(block or ()) for block in chain([now, ahead], side))
                for now, ahead, side in zip(current, following, sides, strict=True)
            ]
            raise InputError(
                f"paired alignment needs equal counts, but {current[0].source} has {totals[0]} "
                f"records and {current[1].source} has {totals[1]}"
            )
        count = min(counts)
        yield current[0][:count], current[1][:count]
        done += count
        if following == [None, None]:
            return
        for at, side in enumerate(sides):
            current[at] = current[at][count:]
            if not current[at] and (ahead := following[at]):
                current[at], following[at] = ahead, next(side, None)
