"""Finds each read's adapter on a device, and says which reads stay."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property

from pyswgpu.base import options
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.batches import Order
from pyswgpu.engine.task import Setup
from pyswgpu.errors import OptionError
from pyswgpu.inputs.reading import Source
from pyswgpu.jobs.trim import adapter_file
from pyswgpu.jobs.trim.adapters import Adapter, Tolerance
from pyswgpu.jobs.trim.aligning import of_words
from pyswgpu.jobs.trim.cutting import Trimmed
from pyswgpu.jobs.trim.edits import EditScores
from pyswgpu.jobs.trim.finding import Finder
from pyswgpu.model.sequences import Sequences
from pyswgpu.pipeline.batching import Pass
from pyswgpu.pipeline.job import Run

# An order needs a scoring, though the adapters' kernel counts edits by itself. Under this one every
# letter has a score, and no read is too long.
_EDITS = EditScores.for_adapter(1, 0).scoring()
_SETUP = Setup(replace(_EDITS, matrix=0 * _EDITS.matrix, extend=0), (False,))


@dataclass(frozen=True)
class Trim:
    """This job cuts the best of the `adapters` off each read. The reads are the run's queries."""

    adapters: list[Adapter]
    min_length: int
    discard_untrimmed: bool

    @cached_property
    def targets(self) -> Sequences:
        """The adapters' letters. They are the run's targets, by which it sizes the batches."""
        return of_words([part.letters for adapter in self.adapters for part in adapter.parts])

    def results(self, run: Run) -> Generator[Trimmed, None, None]:
        order = Order(Finder(self.adapters).best_cuts, _SETUP)
        work = Pass(order, lambda: LIMITS.batch_candidates, sharded=False)
        with closing(run.batches(run.queries, lambda _: work)) as done:
            for ((batch, cuts),) in done:
                yield Trimmed(batch.queries, cuts, self.min_length, self.discard_untrimmed)


def job_of(
    adapters: Source,
    min_overlap: int,
    max_error_rate: float,
    min_length: int,
    discard_untrimmed: bool,
) -> Trim:
    """Checks the user's options, reads the adapters, and returns their job."""
    min_overlap = options.count("min-overlap", min_overlap, 1)
    min_length = options.count("min-length", min_length)
    error_rate = options.number("max-error-rate", max_error_rate)
    if not 0 <= error_rate < 1:
        raise OptionError(f"max-error-rate must be at least 0 and below 1, not {max_error_rate:g}")
    sought = adapter_file.read(adapters, Tolerance(error_rate, min_overlap))
    return Trim(sought, min_length, bool(discard_untrimmed))
