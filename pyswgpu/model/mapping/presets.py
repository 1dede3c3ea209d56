"""The kinds of reads that `map` takes, and how it tells them apart. Results depend on all this."""

from dataclasses import dataclass, replace

import numpy as np

from pyswgpu.model.mapping.rules import LONGEST_READ
from pyswgpu.model.sequences import Sequences


@dataclass(frozen=True)
class Preset:
    """`scores` are the default match, mismatch and two pairs of gap costs.

    A seed is so much `longer` than the index's prefix, has at least `least_letters`, and begins at
    every `stride` letters. A piece breaks where so many letters of both sequences are
    `unexplained`. If it `clips_hard`, a supplementary record has only its own letters.
    """

    name: str
    scores: tuple[int, ...]
    longer: int = 0
    least_letters: int = 0
    stride: int = 0
    unexplained: int = 0
    clips_hard: bool = False


# The scores are those of bwa mem, and of minimap2's map-ont and asm20.
# nucmer too ends an alignment after 200 letters that do not align.
SHORT = Preset("short", (1, -4, 6, 1))
NANOPORE = Preset("nanopore", (2, -4, 4, 2, 24, 1), 3, 13, 8, 500)
HIFI = Preset("hifi", (2, -4, 4, 2, 24, 1), 5, 15, 12, 500)
ASSEMBLY = Preset("assembly", (1, -4, 6, 2, 26, 1), 3, 13, 8, 200, True)
PRESETS = {preset.name: preset for preset in (SHORT, NANOPORE, HIFI, ASSEMBLY)}

_CONTIG_LETTERS = 100_000
_HIFI_ERRORS = 0.01
_QUALITIES_READ = 1 << 18  # in all, from the middles of the first reads


def chosen(leading: Sequences, output_format: str) -> tuple[Preset, str]:
    """Returns the preset for the first reads of a file, and what they have that decides it."""
    longest = leading.letters.longest
    length = f"up to {longest:,} letters"
    if longest <= LONGEST_READ and output_format == "sam":
        return SHORT, length
    if leading.qualities is None:
        are_contigs = longest >= _CONTIG_LETTERS or output_format == "vcf"
        return ASSEMBLY if are_contigs else NANOPORE, f"{length} and no qualities"
    errors = _error_rate(leading)
    return (
        HIFI if errors <= _HIFI_ERRORS else NANOPORE,
        f"{length} and {errors:.1%} expected errors",
    )


def _error_rate(reads: Sequences) -> float:
    assert reads.qualities is not None
    lengths = reads.lengths.clip(max=_QUALITIES_READ // max(len(reads), 1) + 1)
    some = reads.letters.part((reads.lengths - lengths) // 2, (reads.lengths + lengths) // 2)
    counts = np.bincount(replace(some, data=reads.qualities).flat(), minlength=256)
    chances = 10.0 ** (-(np.arange(256) - ord("!")).clip(0) / 10)
    return round(float(counts @ chances) / max(some.total, 1), 6)
