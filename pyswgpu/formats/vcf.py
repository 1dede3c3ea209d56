"""VCF: the substitutions and indels of each query's primary and supplementary hits."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, cut_by_cost, translate
from pyswgpu.base.limits import LIMITS
from pyswgpu.base.output import Output
from pyswgpu.errors import OptionError
from pyswgpu.formats import aligned, escaping, joining, origins, sam_names, text
from pyswgpu.formats.base import Writer
from pyswgpu.formats.vcf_output import VcfOutput, draft_heads
from pyswgpu.model.results import Results
from pyswgpu.model.scoring.scheme import Scoring
from pyswgpu.model.sequences import Sequences
from pyswgpu.model.variants import SPELLED, Alignments, Variants

_FIRST_LINES = b"##fileformat=VCFv4.2\n##source=pyswgpu\n"
_LAST_LINES = b"""\
##INFO=<ID=QNAME,Number=1,Type=String,Description="Query of the hit with the highest MAPQ">
##INFO=<ID=QSTART,Number=1,Type=Integer,Description="First new letter in that query as given, \
or the letter before a deletion">
##INFO=<ID=QSTRAND,Number=1,Type=String,Description="Strand of that hit">
##INFO=<ID=MAPQ,Number=1,Type=Integer,Description="Mapping quality of that hit">
##INFO=<ID=HITS,Number=1,Type=Integer,Description="Number of hits that have this variant">
##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">
#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tsample
"""
_RESERVED_IN_INFO = b"%;=," + bytes([*range(ord("!")), *range(ord("~") + 1, 256)])


class Vcf(Writer):
    """Its rows are drafts, which only the output that it has `opened` turns into VCF."""

    name = "vcf"
    lists_targets = shows_quality = omits_unaligned = True

    def check(self, scoring: Scoring) -> None:
        if scoring.alphabet != "dna":
            raise OptionError("VCF is for nucleotides against nucleotides; use tsv")

    def opened(self, path: str | None, inputs: Iterable[str]) -> Output:
        return VcfOutput(path, inputs)

    def prepare(self, targets: Sequences) -> None:
        self._targets, self._names = targets, sam_names.reference_names(targets, "VCF", b"#")

    def header(self) -> Iterator[bytes]:
        names, lengths = self._names, text.integers(self._targets.lengths)
        yield _FIRST_LINES
        yield from joining.lines(
            [b"##contig=<ID=", names, b",length=", lengths, b">\n"], len(names)
        )
        yield _LAST_LINES

    def hits_written(self, results: Results) -> int:
        return len(_pieces(results))

    def rows(self, results: Results) -> Iterator[bytes]:
        found = _pieces(results)
        graded = replace(found.hits, quality=found.mapping_quality)
        _, found = origins.as_alignments(replace(found, hits=graded, grader=None))
        found = found[found.hits.traced.query_span > 0]
        for rows in cut_by_cost((found.hits.traced.length, LIMITS.formatted_letters)):
            yield from self._drafts(found[rows])

    def _drafts(self, found: Results) -> Iterator[bytes]:
        hits, queries = found.hits, aligned.query_letters(found)
        starts = hits.traced.target_start.astype(np.int64)
        alignments = Alignments(queries, found.targets.letters[hits.target], starts, found.runs)
        variants = alignments.variants()
        hit, position = variants.hit, variants.target_start - variants.is_indel + 1
        old, new = _alleles(alignments, variants)
        target = (hits.target + found.targets.first - self._targets.first)[hit]
        quality = found.mapping_quality[hit]
        head = draft_heads(target, position, old, new, quality)
        info = (
            *(b"QNAME=", _escaped(found.queries.ids[hits.query])[hit]),
            *(b";QSTART=", text.integers(_query_positions(found, variants))),
            *(b";QSTRAND=", text.choose(hits.reverse[hit], [b"+", b"-"])),
            *(b";MAPQ=", text.integers(quality)),
        )
        columns = self._names[target], text.integers(position), b".", old, new, b".", b".", info
        return self.lines([head, *text.tab_separated(columns)], len(variants))


def _pieces(results: Results) -> Results:
    ranked = results[np.lexsort((-results.hits.score, results.hits.query))]
    return ranked[ranked.pieces]


def _alleles(alignments: Alignments, variants: Variants) -> tuple[Ragged, Ragged]:
    """Returns REF and ALT. Those of an indel begin with the target's letter before it."""
    targets, start = alignments.targets[variants.hit], variants.target_start - variants.is_indel
    first, stop = variants.query_start.clip(0), variants.query_end.clip(0)
    before_the_hit = variants.inserted - (stop - first)
    old = targets.part(start, variants.target_end)
    kept = targets.part(start, variants.target_start + before_the_hit)
    new = joining.joined(kept, b"", alignments.queries[variants.hit].part(first, stop))
    return _spelled(old), _spelled(new)


def _spelled(letters: Ragged) -> Ragged:
    return Ragged.packed(translate(letters.flat(), SPELLED), letters.lengths)


def _query_positions(found: Results, variants: Variants) -> Array:
    paths, hit = found.hits.traced, variants.hit
    first, stop = variants.query_start.clip(0), variants.query_end.clip(0)
    reverse = found.hits.reverse[hit]
    before = np.where(reverse, paths.query_end[hit] - stop, paths.query_start[hit] + first)
    return np.asarray(before + (stop > first))


def _escaped(ids: Ragged) -> Ragged:
    """A lone dot would mean that the value is missing."""
    names = escaping.anywhere(ids, _RESERVED_IN_INFO)
    is_dot = (names.data == ord(".")) & np.repeat(names.lengths == 1, names.lengths)
    return text.or_else(escaping.percent_escaped(names, is_dot) if is_dot.any() else names, b".")
