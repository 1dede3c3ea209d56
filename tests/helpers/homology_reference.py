"""The documented correction, translation and choice of hits, written out plainly."""

import math
from dataclasses import dataclass

import pydustmasker
from Bio.Data.CodonTable import unambiguous_dna_by_id
from Bio.Seq import Seq
from reference import Scheme, plain_alignment, reverse_complement, runs

_COUNTS = """7805 5129 4487 5364 1925 4264 6295 7377 2199 5142
9019 5744 2243 3856 5203 7120 5841 1330 3216 6441"""
ROBINSON = dict(zip("ARNDCQEGHILKMFPSTWYV", map(int, _COUNTS.split()), strict=True))
BLASTP = Scheme(gap_open=11, gap_extend=1, matrix="BLOSUM62")
BLASTN = Scheme(match=2, mismatch=-3)


def plain_rows(query, scheme):
    return [{b: scheme.pairs[a, b] for b in scheme.table.alphabet} for a in scheme.as_scored(query)]


def corrected_rows(query, scheme):
    plain = plain_rows(query, scheme)
    rows = [dict(row) for row in plain]
    if scheme.is_dna:
        masked = pydustmasker.DustMasker(query).intervals if len(query) >= 4 else ()
    else:
        found = pydustmasker.TantanMasker(query or "A", protein=True, max_period=16).intervals
        masked = [(start, stop) for start, stop in found if stop - start >= 20]
        for b in scheme.table.alphabet:
            usual = sum(n * scheme.pairs[a, b] for a, n in ROBINSON.items()) / sum(
                ROBINSON.values()
            )
            for at, row in enumerate(rows):
                others = [
                    each[b] - usual
                    for each in plain[max(at - 50, 0) : at] + plain[at + 1 : at + 51]
                ]
                row[b] -= math.floor(max(sum(others), 0) / max(len(others), 50) + 0.2)
    for start, stop in masked:
        for row in rows[start:stop]:
            row |= {b: 0 if scheme.is_dna else s // 3 for b, s in row.items() if s > 0}
    return rows


def posterior_mean(mixture, counts):
    """Of a Dirichlet mixture, given as rows of a weight and pseudocounts."""

    def log_beta(values):
        return sum(map(math.lgamma, values)) - math.lgamma(sum(values))

    sums = [0] * len(counts)
    for weight, *prior in mixture:
        after = [a + b for a, b in zip(prior, counts, strict=True)]
        chance = weight * math.exp(log_beta(after) - log_beta(prior))
        sums = [total + chance * each / sum(after) for total, each in zip(sums, after, strict=True)]
    return [total / sum(sums) for total in sums]


@dataclass(frozen=True)
class _ByPosition:
    """Stands in for a Scheme, with a query of positions."""

    scheme: Scheme
    letters: str
    pairs: dict

    def __getattr__(self, name):
        return getattr(self.scheme, name)

    def as_scored(self, letters):
        return self.scheme.as_scored(letters) if isinstance(letters, str) else letters

    def identical(self, position, letter):
        return self.scheme.identical(self.letters[position], letter)


def alignments(query, rows, target, scheme, least, count):
    """After Waterman and Eggert."""
    pairs = {(at, b): score for at, row in enumerate(rows) for b, score in row.items()}
    by_position, forbidden, found = _ByPosition(scheme, query, pairs), set(), []
    while query and target and (not count or len(found) < count):
        best = plain_alignment(range(len(query)), target, by_position, forbidden)
        if best[0] < least:
            break
        found.append(best)
        row, column = best[1], best[3]
        for length, operation in runs(best[5]):
            if operation in "=X":
                forbidden |= {(row + k, column + k) for k in range(length)}
            row, column = row + length * (operation != "D"), column + length * (operation != "I")
    return found


def readings(letters, translated, both_strands, code=1):
    """Frames and their letters."""
    strands = [(1, letters), (-1, reverse_complement(letters))][: 1 + both_strands]
    if not translated:
        return strands
    return [
        (
            sign * (1 + skip),
            str(Seq(bases[skip:][: max(len(bases) - skip, 0) // 3 * 3]).translate(code)),
        )
        for sign, bases in strands
        for skip in range(3)
    ]


def on_record(start, end, frame, length, step):
    start, end = (abs(frame) - 1 + step * each for each in (start, end))
    return (start, end) if frame > 0 else (length - end, length - start)


def expected_hits(
    queries, targets, scheme, least, count, translated=None, rows_of=corrected_rows, code=1
):
    """A set of query, target, frame, score, coordinates and CIGAR."""
    found = set()
    of_query, of_target = translated == "query", translated == "target"
    for q, query in enumerate(queries):
        for query_frame, letters in readings(query, of_query, of_query or scheme.is_dna, code):
            rows = rows_of(letters, scheme)
            for t, target in enumerate(targets):
                for target_frame, other in readings(target, of_target, of_target, code):
                    for score, *ends, cigar in alignments(
                        letters, rows, other, scheme, least, count
                    ):
                        down = on_record(*ends[:2], query_frame, len(query), 1 + 2 * of_query)
                        across = on_record(*ends[2:], target_frame, len(target), 1 + 2 * of_target)
                        found.add((q, t, query_frame * target_frame, score, *down, *across, cigar))
    return found


def rows_of_hits(hits):
    frames = [
        frame or (-1 if sign == "-" else 1)
        for frame, sign in zip(hits.frame, hits.strand, strict=True)
    ]
    ends = hits.query_start, hits.query_end, hits.target_start, hits.target_end
    columns = hits.query_index, hits.target_index, frames, hits.score, *ends, hits.cigar
    return list(zip(*(list(map(_plain, column)) for column in columns), strict=True))


def _plain(value):
    return value.item() if hasattr(value, "item") else value


def encoded(rng, protein, code=1):
    """One of the genes for it."""
    table = unambiguous_dna_by_id[code].forward_table
    return "".join(rng.choice([codon for codon in table if table[codon] == a]) for a in protein)
