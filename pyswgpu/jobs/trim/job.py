"""Finds each read's adapter on a device, and says which reads stay."""

from collections import deque
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pyswgpu.base import options
from pyswgpu.base.arrays import Array
from pyswgpu.base.background import THREADS, bounded, in_order
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.batches import Order
from pyswgpu.engine.task import Setup
from pyswgpu.errors import OptionError
from pyswgpu.inputs.blocks import Blocks
from pyswgpu.inputs.mates import Reads
from pyswgpu.inputs.reading import Source
from pyswgpu.jobs.trim import adapter_file, neighbours
from pyswgpu.jobs.trim.adapters import Adapter, Tolerance
from pyswgpu.jobs.trim.aligning import as_records, of_words
from pyswgpu.jobs.trim.cutting import Marks, Rules, Trimmed
from pyswgpu.jobs.trim.edits import EditScores
from pyswgpu.jobs.trim.finding import Cuts, Finder
from pyswgpu.jobs.trim.quality import Cutoffs
from pyswgpu.model.sequences import Sequences
from pyswgpu.pipeline.batching import Pass
from pyswgpu.pipeline.job import Run

# An order needs a scoring, though the adapters' kernel counts edits by itself. Under this one every
# letter has a score, and no read is too long.
_EDITS = EditScores.for_adapter(1, 0).scoring()
_SETUP = Setup(replace(_EDITS, matrix=0 * _EDITS.matrix, extend=0), (False,))


_Marked = tuple[Sequences, Marks, Sequences]  # reads, their marks, and their good parts
_Batches = Generator[Trimmed, None, None]


@dataclass(frozen=True)
class Trim:
    """This job cuts the poor ends off each read, and then the best of the `adapters`.

    The reads are the run's queries. Unless they come `in_pairs`, their names tell which are mates.
    The job itself skips the reads that are `done`, since their names bear on those that follow.
    """

    adapters: list[Adapter]
    cutoffs: Cutoffs | None
    rules: Rules
    in_pairs: bool
    done: int = 0

    @cached_property
    def targets(self) -> Sequences:
        """The adapters' letters. They are the run's targets, by which it sizes the batches."""
        return of_words([part.letters for adapter in self.adapters for part in adapter.parts])

    def reads(self, first: Source, mates: Source | None) -> Source | Reads:
        """Returns what to feed the job. `Reads` would refuse single reads among pairs, so it is
        only for reads that are said to be pairs."""
        return Reads(first, mates, mates is None) if self.in_pairs else first

    def results(self, run: Run) -> _Batches:
        """Yields batches that divide no pair."""
        threads = bounded(THREADS)
        blocks = in_order(self._marked, self._left(run.queries), threads, ahead=lambda: threads)
        return _whole_pairs(self._searched(run, blocks) if self.adapters else self._as_is(blocks))

    def _left(self, blocks: Blocks) -> neighbours.Numbered:
        """Yields the reads that are not done, or one empty block."""
        if self.in_pairs:
            numbered = neighbours.in_pairs(blocks)
        else:
            numbered = neighbours.by_name(blocks, warn=self.rules.separate_reads)
        with closing(numbered):
            for block, mate in numbered:
                if left := block.between(self.done, None):
                    yield left, mate[-len(left) :]
        if block.stop <= self.done:
            yield left, mate[:0]

    def _marked(self, numbered: tuple[Sequences, Array]) -> _Marked:
        reads, mate = numbered
        if not self.cutoffs:
            return reads, Marks(mate, np.zeros(len(reads), np.int64), reads.lengths), reads
        start, stop = self.cutoffs.good_parts(reads)
        good = as_records(reads.letters.part(start, stop)).letters
        return reads, Marks(mate, start, stop), replace(reads, letters=good, qualities=None)

    def _as_is(self, blocks: Generator[_Marked, None, None]) -> _Batches:
        with closing(blocks):
            for reads, marks, _ in blocks:
                yield Trimmed(reads, marks, Cuts.none(len(reads)), self.rules)

    def _searched(self, run: Run, blocks: Generator[_Marked, None, None]) -> _Batches:
        under_way: deque[tuple[Sequences, Marks]] = deque()

        def good_parts() -> Blocks:
            with closing(blocks):
                for reads, marks, good in blocks:
                    under_way.append((reads, marks))
                    yield good

        order, together = Order(Finder(self.adapters).best_cuts, _SETUP), 1 + self.in_pairs
        work = Pass(order, lambda: LIMITS.batch_candidates, together=together, sharded=False)
        with closing(run.batches(good_parts(), lambda _: work)) as found:
            for ((batch, cuts),) in found:
                reads, marks = under_way[0]
                if batch.queries.stop == reads.stop:
                    under_way.popleft()
                rows = slice(batch.queries.first - reads.first, batch.queries.stop - reads.first)
                yield Trimmed(reads[rows], marks[rows], cuts, self.rules)


def _whole_pairs(batches: _Batches) -> _Batches:
    """Moves a batch's last read to the next batch, if its mate is there."""
    held: Trimmed | None = None
    with closing(batches):
        for batch in batches:
            whole, held = Trimmed.concatenate([held, batch]) if held else batch, None
            if neighbours.FIRST in whole.marks.mate[-1:]:
                whole, held = whole[:-1], whole[-1:]
            if whole.reads or not held:
                yield whole


def job_of(
    adapters: Source | None,
    *,
    mates: Source | None = None,
    interleaved: bool = False,
    quality_cutoff: object = None,
    min_overlap: int,
    max_error_rate: float,
    min_length: int,
    discard_untrimmed: bool,
    by_adapter: bool = False,
) -> Trim:
    """Checks the user's options, reads the adapters, and returns their job."""
    min_overlap = options.count("min-overlap", min_overlap, 1)
    rules = Rules(options.count("min-length", min_length), bool(discard_untrimmed), by_adapter)
    error_rate = options.number("max-error-rate", max_error_rate)
    if not 0 <= error_rate < 1:
        raise OptionError(f"max-error-rate must be at least 0 and below 1, not {max_error_rate:g}")
    if mates is not None and interleaved:
        raise OptionError("give either mates or interleaved, not both")
    cutoffs = None if quality_cutoff is None else Cutoffs.of(quality_cutoff)
    if adapters is not None:
        sought = adapter_file.read(adapters, Tolerance(error_rate, min_overlap))
    elif not cutoffs:
        raise OptionError("there is nothing to trim; give adapters, a quality-cutoff or both")
    elif discard_untrimmed or by_adapter:
        needy = "discard-untrimmed" if discard_untrimmed else "an output for each adapter"
        raise OptionError(f"{needy} needs adapters")
    else:
        sought = []
    return Trim(sought, cutoffs, rules, mates is not None or bool(interleaved))
