"""What `Aligner.trim` returns."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, overload

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.base.output import Output
from pyswgpu.errors import OptionError
from pyswgpu.jobs.trim.adapter_outputs import PLACEHOLDER
from pyswgpu.jobs.trim.cutting import Trimmed
from pyswgpu.jobs.trim.finding import Cuts
from pyswgpu.jobs.trim.job import Trim
from pyswgpu.jobs.trim.output_format import OutputFormat
from pyswgpu.model.sequences import Sequences

if TYPE_CHECKING:
    from Bio.SeqRecord import SeqRecord

_PHRED_OFFSET = 33  # FASTQ spells a quality of 0 as "!"


class TrimmedReads(Sequence["SeqRecord"]):
    """The reads that trimming keeps, in their order, each as a Biopython `SeqRecord`.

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
        """Each read's number in its source, from 0."""
        return self._rows + self._trimmed.reads.first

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
        return np.asarray(self._trimmed.cuts.front[self._rows])

    @property
    def end(self) -> Array:
        """Where that part ends in each original read; the end is excluded."""
        return np.asarray(self.start + self._trimmed.rest.lengths[self._rows])

    def write(self, path: str | os.PathLike[str]) -> None:
        """Write these reads to one file, as the command line would."""
        if PLACEHOLDER in (path := os.fspath(path)):
            raise OptionError(
                f"{path}: only the command line fills in {PLACEHOLDER}; here, write "
                "reads[reads.adapter == name] for each name"
            )
        named = OutputFormat(path)
        named.check(self._trimmed.reads)
        with Output(path, self._inputs) as output:
            output.start()
            output.write(self._trimmed.text(self._rows, named.keeps_qualities))
            output.finish()

    def _record(self, row: int) -> "SeqRecord":
        from Bio.Seq import Seq
        from Bio.SeqRecord import SeqRecord

        reads, rest = self._trimmed.reads, self._trimmed.rest
        name = reads.ids.text(row)
        title = f"{name} {reads.descriptions.text(row)}".rstrip()  # as Biopython's parsers have it
        record = SeqRecord(Seq(rest.text(row)), name, name, title)
        if reads.qualities is not None:
            spelled = reads.qualities[rest.starts[row] :][: rest.lengths[row]]
            record.letter_annotations["phred_quality"] = (spelled - _PHRED_OFFSET).tolist()
        return record


def of_batch(job: Trim, inputs: list[str], batch: Trimmed) -> TrimmedReads:
    """Returns the reads that the job keeps of one batch."""
    return TrimmedReads(batch, batch.kept, [adapter.name for adapter in job.adapters], inputs)


def joined(job: Trim, inputs: list[str], reads: Sequences, batches: list[Trimmed]) -> TrimmedReads:
    """Returns the reads that the job keeps of all the batches, into which `reads` were cut."""
    cuts = Cuts.concatenate([batch.cuts for batch in batches])
    return of_batch(job, inputs, replace(batches[0], reads=reads, cuts=cuts))
