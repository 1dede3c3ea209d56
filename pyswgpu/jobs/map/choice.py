"""Looks at the first reads, and makes the job that suits them."""

import logging

from pyswgpu.errors import InputError, OptionError
from pyswgpu.inputs.mates import Reads
from pyswgpu.jobs.map.job import Map
from pyswgpu.jobs.map.long_job import LongMap
from pyswgpu.jobs.map.options import Options
from pyswgpu.model import alphabets
from pyswgpu.model.mapping import presets
from pyswgpu.model.sequences import Sequences

log = logging.getLogger(__name__)

_LEADING_READS = 1 << 13  # so many decide, or fewer if they are long; results depend on it


def job_for(
    options: Options, reads: Reads, output_format: str = "sam", is_plotted: bool = False
) -> Map | LongMap:
    """Waits for the first reads, and says which preset they have decided on."""
    leading, preset, reason = reads.first(_LEADING_READS), options.preset, None
    _check_is_dna(leading)
    if reads.are_said_to_be_pairs:
        if preset not in (None, presets.SHORT):
            raise OptionError(f"mates are mapped with the preset short, not {preset.name}")
        preset = presets.SHORT
    if preset is None:
        preset, reason = presets.chosen(leading, output_format)
    is_sam = output_format == "sam"
    job: Map | LongMap
    if preset != presets.SHORT:
        reads.take_singly()
        job = LongMap(options.for_long_reads(preset), leading, is_sam, is_plotted or not is_sam)
    elif not is_sam:
        raise OptionError(f"mates and the preset short give only SAM or BAM, not {output_format}")
    elif is_plotted:
        raise OptionError("plot is for long reads and contigs, but the preset is short")
    else:
        job = Map(options.for_short_reads(), reads)
    if reason:
        log.info("preset %s, since the first reads have %s", preset.name, reason)
    return job


def check_targets(options: Options, targets: Sequences) -> None:
    """Refuses targets that reads cannot be mapped to."""
    _check_is_dna(targets)
    if not targets.letters.total:
        raise InputError(f"{targets.source}: has no letters to map to")
    options.check_letters(targets)


def _check_is_dna(sequences: Sequences) -> None:
    if alphabets.guess(sequences.sample) == "protein":
        raise InputError(
            f"{sequences.source}: holds protein, and `map` is for DNA; try `pyswgpu homologs`"
        )
