"""Runs the job of `pyswgpu map`, and writes what it finds."""

from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import dataclass, replace
from typing import cast

from pyswgpu.base.background import THREADS, bounded, consume, in_order
from pyswgpu.base.output import Output
from pyswgpu.cli.picture import DotPicture
from pyswgpu.cli.progress import Bar
from pyswgpu.cli.resume import Journal
from pyswgpu.formats.base import Writer
from pyswgpu.inputs.mates import Reads
from pyswgpu.jobs.map.job import Map, MappedBatch
from pyswgpu.jobs.map.long_job import LongBatch, LongMap
from pyswgpu.jobs.map.summary import LongSummary, Summary
from pyswgpu.model.mapping.presets import ASSEMBLY
from pyswgpu.model.sequences import Sequences
from pyswgpu.pipeline.feed import Feed
from pyswgpu.pipeline.job import Job, R
from pyswgpu.pipeline.pipeline import Pipeline
from pyswgpu.pipeline.workers.base import Workers


@dataclass(frozen=True)
class Destination:
    """Holds what a run has opened. SAM's header names the `command`."""

    output: Output
    journal: Journal
    bar: Bar
    workers: Workers
    targets: Sequences
    command: str

    def batches(
        self, job: Job[R], reads: Reads, start: int, stop: int | None = None
    ) -> Generator[R, None, None]:
        return Feed(reads, self.targets).through(Pipeline(self.workers, job).part(start, stop))

    def write(self, header: bytes, reads: Sequences, text: Iterable[bytes], progress: str) -> None:
        if self.journal.begin():
            self.output.write([header])
        self.output.write(text)
        self.journal.advance(len(reads))
        self.bar.advance(reads.letters.total, reads.letters_after, progress)


def write_short_reads(job: Map, reads: Reads, destination: Destination) -> str:
    """Returns the closing line."""
    targets, summary = destination.targets, Summary()
    header = job.header(targets, destination.command)

    def write(batch: MappedBatch) -> None:
        own, found = batch
        summary.add(found.placed)
        text = (cast(bytes, part.data) for part in found.lines)
        destination.write(header, own, text, f"{summary.reads:,} reads")

    with closing(destination.batches(job, reads, destination.journal.queries_done)) as batches:
        consume(batches, write)
    destination.journal.finish()
    floor = job.settings.rules.floor_share(targets.letters.total + len(targets))
    return summary.line(job.are_pairs, floor)


def write_long_reads(
    job: LongMap,
    reads: Reads,
    destination: Destination,
    writer: Writer | None,
    picture: DotPicture | None,
) -> str:
    """Returns the closing line. Without a `writer` the format is SAM."""
    targets, summary, done = destination.targets, LongSummary(), destination.journal.queries_done
    noun = "contig" if job.settings.rules.preset == ASSEMBLY else "read"
    if writer:
        writer.lines = destination.workers.lines
        writer.prepare(targets)
    header = b"".join(writer.header()) if writer else job.header(targets, destination.command)
    if picture and done:  # it shows the finished reads too
        (earlier := Reads(job.leading.source, None, False)).take_singly()
        with closing(
            destination.batches(replace(job, spells_sam=False), earlier, 0, done)
        ) as again:
            for batch in again:
                picture.add(job.as_results(batch, targets))

    def formatted(batch: LongBatch) -> tuple[LongBatch, list[bytes]]:
        if writer:
            return batch, list(writer.rows(job.as_results(batch, targets)))
        return batch, [cast(bytes, part.data) for part in batch[1].lines]

    def write(item: tuple[LongBatch, list[bytes]]) -> None:
        (own, found), text = item
        summary.add(own, found.pieces)
        destination.write(header, own, text, f"{summary.reads:,} {noun}s")
        if picture:
            picture.add(job.as_results((own, found), targets))

    with closing(
        in_order(
            formatted, destination.batches(job, reads, done), bounded(THREADS) if writer else 1
        )
    ) as texts:
        consume(texts, write)
    destination.journal.finish()
    if picture:
        picture.write()
    return summary.line(noun)
