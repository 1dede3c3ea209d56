"""Decides whether trimmed reads keep their qualities, going by the output's name."""

import logging

from pyswgpu.formats import extensions
from pyswgpu.model.sequences import Sequences

log = logging.getLogger(__name__)


class OutputFormat:
    """Making one refuses a name that promises some other format than FASTA or FASTQ."""

    def __init__(self, path: str | None) -> None:
        named = extensions.require(path or "", ("FASTA", "FASTQ"), "trim writes .fastq or .fasta")
        self.keeps_qualities = named != "FASTA"
        self._path, self._awaits_qualities = path, named == "FASTQ"

    def check(self, reads: Sequences) -> None:
        """Warns, once, if the name says FASTQ and the reads have no qualities."""
        if self._awaits_qualities and len(reads) and reads.qualities is None:
            log.warning(
                "%s will hold FASTA, not FASTQ: %s has no qualities", self._path, reads.source
            )
            self._awaits_qualities = False
