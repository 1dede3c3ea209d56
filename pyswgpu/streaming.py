"""Feeds blocks of sequences through the engine, and yields results batch by batch."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain

from pyswgpu.engine import flow
from pyswgpu.engine.device import Device
from pyswgpu.engine.flow import Finished
from pyswgpu.engine.pacing import Pacer
from pyswgpu.engine.selection import Selection
from pyswgpu.engine.task import Task
from pyswgpu.errors import InputError, OptionError
from pyswgpu.results import Results
from pyswgpu.schemes import FixedScoring, ScoringOptions
from pyswgpu.scoring import Scoring
from pyswgpu.sequences import Sequences
from pyswgpu.statistics import published, simulation
from pyswgpu.statistics.karlin_altschul import Parameters, Statistics

Blocks = Generator[Sequences, None, None]
Range = tuple[int, int | None]


@dataclass(frozen=True)
class Run:
    """Each method yields at least once, so that even a run without queries has a header."""

    device: Device
    options: ScoringOptions | FixedScoring
    parameters: dict[Scoring, Parameters | None]  # found so far, by any run of the Aligner
    selection: Selection = Selection()  # noqa: RUF009 (it is frozen)
    query_range: Range = (0, None)
    target_range: Range = (0, None)

    def part(self, start: int, stop: int | None, paired: bool) -> "Run":
        """The same run for these of its queries, counted from its first."""

        def narrowed(records: Range) -> Range:
            return records[0] + start, records[1] if stop is None else records[0] + stop

        targets = narrowed(self.target_range) if paired else self.target_range
        return replace(self, query_range=narrowed(self.query_range), target_range=targets)

    def task(self, queries: Sequences, targets: Sequences) -> Task:
        self.device.check_usable()
        scoring = self.options.for_sequences(queries, targets)
        scoring.check_letters(queries)
        scoring.check_letters(targets)
        return Task(self.device, scoring, self.options.strands(scoring), queries, targets)

    def search(self, query_blocks: Blocks, all_targets: Sequences) -> Iterator[Results]:
        targets = all_targets.between(*self.target_range)
        database = int(all_targets.lengths.sum()), len(all_targets)
        letters_per_query_letter = int(targets.lengths.sum())
        pacer, task = Pacer(self.device.info), None
        with closing(_within(query_blocks, self.query_range)) as blocks:
            for queries in blocks:
                if task is None:
                    task = self._with_statistics(self.task(queries, targets), database)
                else:
                    task.scoring.check_letters(queries)
                    task = replace(task, queries=queries)
                for done in self._batches(flow.search, task, pacer):
                    some = queries[done.rows]
                    cells = int(some.lengths.sum()) * letters_per_query_letter
                    yield _results(task, done, targets, len(some) * len(targets), cells)

    def paired(self, query_blocks: Blocks, target_blocks: Blocks) -> Iterator[Results]:
        pacer = Pacer(self.device.info)
        with (
            closing(_within(query_blocks, self.query_range)) as query_side,
            closing(_within(target_blocks, self.target_range)) as target_side,
        ):
            for queries, targets in _in_step(query_side, target_side):
                task = self._with_statistics(self.task(queries, targets), None)
                for done in self._batches(flow.paired, task, pacer):
                    partners = targets[done.rows]
                    cells = int((queries.lengths[done.rows] * 1.0 * partners.lengths).sum())
                    yield _results(task, done, partners, len(partners), cells)

    def _batches(
        self, run: Callable[[Task, Selection, Pacer], Iterator[Finished]], task: Task, pacer: Pacer
    ) -> Iterable[Finished]:
        return (
            run(task, self.selection, pacer) if task.queries else [Finished.nothing(self.selection)]
        )

    def _with_statistics(self, task: Task, database: tuple[int, int] | None) -> Task:
        scoring = task.scoring
        if scoring not in self.parameters:
            found = None
            if scoring.mode.local and isinstance(self.options, ScoringOptions):
                found = published.lookup(scoring) or simulation.estimate(self.device, scoring)
            self.parameters[scoring] = found
        if parameters := self.parameters[scoring]:
            return replace(task, statistics=Statistics(parameters, database))
        if self.selection.max_evalue is not None and not self.selection.evalue_optional:
            raise OptionError(
                "max-evalue needs E-values, and this scoring has none: chance alignments under it "
                "grow with the sequences (the linear regime) or never score; raise the penalties"
            )
        return task


def _results(task: Task, done: Finished, targets: Sequences, pairs: int, cells: int) -> Results:
    scored = done.scored.shifted(-done.rows.start, task.targets.first - targets.first)
    return Results(
        task.scoring,
        task.statistics,
        task.queries[done.rows],
        targets,
        scored,
        done.paths,
        done.unique,
        pairs,
        cells * len(task.strands),
    )


def _within(blocks: Blocks, records: Range) -> Blocks:
    """The blocks' records in this range. If there are none, one empty block."""
    start, stop = records
    any_found = False
    with closing(blocks):
        for block in blocks:
            if wanted := block.between(start, stop):
                any_found = True
                yield replace(wanted, letters_after=_letters_until(block, stop))
            if stop is not None and block.stop >= stop:
                break
    if not any_found:
        yield wanted


def _letters_until(block: Sequences, stop: int | None) -> float:
    """An estimate of the letters between the block's end and the record `stop`."""
    if stop is None:
        return block.letters_after
    return min(block.letters_after, max(stop - block.stop, 0) * float(block.lengths.mean()))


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
