"""Whether trimmed reads keep their qualities, going by the output's name."""

import logging
from collections.abc import Generator, Iterable
from dataclasses import replace

from pyswgpu.formats import extensions
from pyswgpu.model.sequences import Sequences

log = logging.getLogger(__name__)


def named_by(path: str | None) -> str | None:
    """FASTA or FASTQ, if the name says which."""
    return extensions.require(path or "", ("FASTA", "FASTQ"), "trim writes .fastq or .fasta")


def as_named(blocks: Iterable[Sequences], path: str | None) -> Generator[Sequences, None, None]:
    named = named_by(path)
    needs_qualities = named == "FASTQ"
    for reads in blocks:
        if needs_qualities and len(reads) and reads.qualities is None:
            log.warning("%s will hold FASTA, not FASTQ: %s has no qualities", path, reads.source)
            needs_qualities = False
        yield replace(reads, qualities=None) if named == "FASTA" else reads
