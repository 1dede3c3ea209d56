"""What `Aligner.trim` returns."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, overload

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.base.output import Output
from pyswgpu.errors import OptionError
from pyswgpu.jobs.trim.adapter_outputs import PLACEHOLDER, check_distinct
from pyswgpu.jobs.trim.cutting import Trimmed
from pyswgpu.jobs.trim.job import Trim
from pyswgpu.jobs.trim.neighbours import FIRST
from pyswgpu.jobs.trim.output_format import OutputFormat
from pyswgpu.jobs.trim.quality import PHRED_OFFSET
from pyswgpu.model.sequences import Sequences

if TYPE_CHECKING:
    from Bio.SeqRecord import SeqRecord


class TrimmedReads(Sequence["SeqRecord"]):
    """The reads that trimming keeps, in their order, each as a Biopython `SeqRecord`. A pair's
    second read follows its first.

    The NumPy columns say what was cut. A slice, a Boolean mask or an array of rows gives another
    `TrimmedReads`. `inputs` are the files that `write` must not overwrite.
    """

    def __init__(
        self, trimmed: Trimmed, rows: Array, adapter_names: list[str], inputs: list[str]
    ) -> None:
        self._trimmed, self._rows = trimmed, rows
        self._adapter_names, self._inputs = adapter_names, inputs

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        return f"<TrimmedReads: {len(self):,}>"

    @overload
    def __getitem__(self, rows: int) -> "SeqRecord": ...

    @overload
    def __getitem__(self, rows: slice | Array) -> "TrimmedReads": ...

    def __getitem__(self, rows: int | slice | Array) -> "SeqRecord | TrimmedReads":
        if isinstance(rows, int | np.integer):
            return self._record(int(self._rows[rows]))
        return TrimmedReads(self._trimmed, self._rows[rows], self._adapter_names, self._inputs)

    @property
    def read_index(self) -> Array:
        """Each read's number in its source, from 0. Mates from two sources have the same."""
        reads = self._trimmed.reads
        return np.asarray((self._rows + reads.first) // (2 if reads.mates_source else 1))

    @property
    def mate(self) -> Array:
        """1 for the first read of a pair, 2 for its second, and 0 for a single read."""
        return np.asarray(self._trimmed.marks.mate[self._rows])

    @property
    def adapter(self) -> Array:
        """The name of the adapter that each read has lost, or None."""
        cuts = self._trimmed.cuts[self._rows]
        return np.array([*self._adapter_names, None], object)[
            np.where(cuts.found, cuts.adapter, -1)
        ]

    @property
    def start(self) -> Array:
        """Where the part that is left begins in each original read, from 0."""
        return np.asarray(self._trimmed.start[self._rows])

    @property
    def end(self) -> Array:
        """Where that part ends in each original read; the end is excluded."""
        return np.asarray(self.start + self._trimmed.rest.lengths[self._rows])

    def write(
        self, path: str | os.PathLike[str], mates_output: str | os.PathLike[str] | None = None
    ) -> None:
        """Write these reads as the command line would: to one file, or each pair's second read to
        `mates_output`."""
        paths = [os.fspath(each) for each in (path, mates_output) if each is not None]
        for each in paths:
            if PLACEHOLDER in each:
                raise OptionError(
                    f"{each}: only the command line fills in {PLACEHOLDER}; here, write "
                    "reads[reads.adapter == name] for each name, or for pairs "
                    "reads[reads.adapter[::2].repeat(2) == name]"
                )
        if mates_output is not None:
            check_distinct(paths, self._inputs)
            self._check_pairs()
        formats = [OutputFormat(each) for each in paths]
        with ExitStack() as stack:
            outputs = [stack.enter_context(Output(each, self._inputs)) for each in paths]
            sides = self._trimmed.sides(self._rows, len(paths))
            for output, named, rows in zip(outputs, formats, sides, strict=True):
                named.check(self._trimmed.reads)
                output.start()
                output.write(self._trimmed.text(rows, named.keeps_qualities))
            for output in outputs:
                output.finish()

    def _check_pairs(self) -> None:
        firsts, following = self._rows[::2], np.append(self._rows, -1)[1::2]
        if not (whole := (self.mate[::2] == FIRST) & (following == firsts + 1)).all():
            raise OptionError(
                f"{self._trimmed.reads.place(int(firsts[whole.argmin()]))}: is not followed by its "
                "mate here, but mates_output needs whole pairs"
            )

    def _record(self, row: int) -> "SeqRecord":
        from Bio.Seq import Seq
        from Bio.SeqRecord import SeqRecord

        reads, rest = self._trimmed.reads, self._trimmed.rest
        name = reads.ids.text(row)
        title = f"{name} {reads.descriptions.text(row)}".rstrip()  # as Biopython's parsers have it
        record = SeqRecord(Seq(rest.text(row)), name, name, title)
        if reads.qualities is not None:
            spelled = reads.qualities[rest.starts[row] :][: rest.lengths[row]]
            record.letter_annotations["phred_quality"] = (spelled - PHRED_OFFSET).tolist()
        return record


def of_batch(job: Trim, inputs: list[str], batch: Trimmed) -> TrimmedReads:
    """Returns the reads that the job keeps of one batch."""
    return TrimmedReads(batch, batch.kept, [adapter.name for adapter in job.adapters], inputs)


def joined(job: Trim, inputs: list[str], reads: Sequences, batches: list[Trimmed]) -> TrimmedReads:
    """Returns the reads that the job keeps of all the batches, into which `reads` were cut."""
    return of_batch(job, inputs, Trimmed.concatenate(batches, reads))
