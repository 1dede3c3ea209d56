"""Whether trimmed reads keep their qualities, going by the output's name."""

import logging
from collections.abc import Generator, Iterable
from dataclasses import replace

from pyswgpu.base import compression
from pyswgpu.model.sequences import Sequences

log = logging.getLogger(__name__)

_FASTA = {"fa", "fasta", "fas", "fna", "ffn", "frn", "fsa", "fst", "mfa", "faa"}
_FASTQ = {"fq", "fastq"}


def as_named(blocks: Iterable[Sequences], path: str | None) -> Generator[Sequences, None, None]:
    name = compression.split_name((path or "").lower())[0]
    extension = name.rpartition(".")[2] if "." in name else ""
    needs_qualities = extension in _FASTQ
    for reads in blocks:
        if needs_qualities and len(reads) and reads.qualities is None:
            log.warning("%s will hold FASTA, not FASTQ: %s has no qualities", path, reads.source)
            needs_qualities = False
        yield replace(reads, qualities=None) if extension in _FASTA else reads
