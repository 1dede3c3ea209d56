"""Counts what a run has trimmed and discarded, for its closing lines."""

from collections.abc import Iterator

import numpy as np

from pyswgpu.jobs.trim.cutting import Trimmed
from pyswgpu.jobs.trim.job import Trim
from pyswgpu.jobs.trim.neighbours import SINGLE


class Summary:
    def __init__(self, job: Trim) -> None:
        self._job, adapters = job, job.adapters
        self._trimmed, self._complete, self._bases = np.zeros((3, len(adapters)), np.int64)
        self.reads = self._poor_reads = self._poor_bases = 0
        # These count the reads that came, were trimmed, were written and were too short.
        self._of_singles, self._of_pairs = np.zeros((2, 4), np.int64)

    def add(self, batch: Trimmed) -> None:
        cuts = batch.cuts[batch.cuts.found]
        np.add.at(self._trimmed, cuts.adapter, 1)
        np.add.at(self._complete, cuts.adapter, cuts.complete)
        np.add.at(self._bases, cuts.adapter, cuts.front + cuts.back)
        self.reads += len(batch.reads)
        poor = batch.reads.lengths - (batch.marks.stop - batch.marks.start)
        self._poor_reads += int(np.count_nonzero(poor))
        self._poor_bases += int(poor.sum())
        single, trimmed = batch.marks.mate == SINGLE, batch.cuts.found | (poor > 0)
        for counts, own in (self._of_singles, single), (self._of_pairs, ~single):
            flags = own, own & trimmed, own[batch.kept], own & batch.too_short
            counts += [np.count_nonzero(each) for each in flags]

    def lines(self) -> Iterator[str]:
        """Yields a line for the poor ends and for each adapter, and then the totals."""
        if self._job.cutoffs:
            yield (
                f"low quality: {self._poor_reads:,} reads trimmed, "
                f"{self._poor_bases:,} bases removed"
            )
        for adapter, reads, complete, bases in zip(
            self._job.adapters, self._trimmed, self._complete, self._bases, strict=True
        ):
            if adapter.linked:
                kind, shares = "linked", f"{complete:,} at both ends, {reads - complete:,} at one"
            else:
                kind = "5'" if adapter.parts[0].five_prime else "3'"
                shares = f"{complete:,} whole, {reads - complete:,} partial"
            yield (
                f"{adapter.name} ({kind}): {reads:,} reads trimmed ({shares}), "
                f"{bases:,} bases removed"
            )
        has_pairs = self._job.in_pairs or self._of_pairs.any()
        if has_pairs:
            pairs, _, written, too_short = self._of_pairs // 2
            yield (
                f"{pairs:,} pairs: {self._of_pairs[1]:,} reads trimmed, {written:,} pairs written; "
                + _discarded(pairs - written, too_short)
            )
        if self._of_singles.any() or not has_pairs:
            reads, trimmed, written, too_short = self._of_singles
            yield (
                f"{reads:,} {'single reads' if has_pairs else 'reads'}: {trimmed:,} trimmed, "
                f"{written:,} written; " + _discarded(reads - written, too_short)
            )


def _discarded(count: int, too_short: int) -> str:
    return f"discarded {too_short:,} too short and {count - too_short:,} untrimmed"
