"""The documented correction, translation and choice of hits, written out plainly."""

import math
from collections import Counter
from dataclasses import dataclass
from itertools import accumulate, groupby

import pydustmasker
from Bio.Data.CodonTable import unambiguous_dna_by_id
from Bio.Seq import Seq
from reference import Scheme, plain_alignment, reverse_complement, runs

_COUNTS = """7805 5129 4487 5364 1925 4264 6295 7377 2199 5142
9019 5744 2243 3856 5203 7120 5841 1330 3216 6441"""
ROBINSON = dict(zip("ARNDCQEGHILKMFPSTWYV", map(int, _COUNTS.split()), strict=True))
BLASTP = Scheme(gap_open=11, gap_extend=1, matrix="BLOSUM62")
BLASTN = Scheme(match=2, mismatch=-3)
PER_POINT = 0.3176  # BLOSUM62's lambda without gaps
DEEPEST = {False: 103, True: 110}  # 40 bits under BLASTP, and 100 under BLASTN


def plain_rows(query, scheme):
    return [{b: scheme.pairs[a, b] for b in scheme.table.alphabet} for a in scheme.as_scored(query)]


def corrected_rows(query, scheme):
    plain = plain_rows(query, scheme)
    rows = [dict(row) for row in plain]
    if scheme.is_dna:
        masked = pydustmasker.DustMasker(query).intervals if len(query) >= 4 else ()
    else:
        masked = ()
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
            row |= {b: 0 for b, s in row.items() if s > 0}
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


def column_scores(rows, target, scheme, alignment):
    """The operation and the score of each column."""
    _, row, _, column, _, cigar = alignment
    letters, found = scheme.as_scored(target), []
    for length, operation in runs(cigar):
        for at in range(length):
            gap = -scheme.gap_extend - scheme.gap_open * (at == 0)
            found.append((operation, rows[row][letters[column]] if operation in "=X" else gap))
            row, column = row + (operation != "D"), column + (operation != "I")
    return found


def x_full(scores, deepest):
    """After Zhang, Berman, Wiehe and Miller: the maximal intervals that hold no interval below
    -deepest, and whose beginnings and ends all gain. Of those that differ only by ends that score
    0, the shortest is taken."""
    totals, allowed = [0, *accumulate(scores)], []
    for start in range(len(scores)):
        peak = totals[start]
        for stop in range(start + 1, len(scores) + 1):
            if totals[stop] <= totals[start] or totals[stop] < peak - deepest:
                break
            if totals[stop] > peak:
                peak = totals[stop]
                allowed.append((start, stop))
    found = []
    for start, stop in sorted(allowed, key=lambda ends: (ends[0], -ends[1])):
        if not found or stop > found[-1][1]:
            found.append((start, stop))
    return found


def pieces(plain, rows, target, scheme, alignment, least):
    """Split by the `plain` rows, and scored by the others."""
    operations, scores = zip(*column_scores(plain, target, scheme, alignment), strict=True)
    own = [score for _, score in column_scores(rows, target, scheme, alignment)]
    totals = [0, *accumulate(scores)]
    deepest = DEEPEST[scheme.is_dna]
    if all(
        peak - now <= deepest for peak, now in zip(accumulate(totals, max), totals, strict=True)
    ):
        return [alignment]
    return [
        (
            sum(own[start:stop]),
            *(alignment[1] + at - operations[:at].count("D") for at in (start, stop)),
            *(alignment[3] + at - operations[:at].count("I") for at in (start, stop)),
            "".join(f"{len([*run])}{kind}" for kind, run in groupby(operations[start:stop])),
        )
        for start, stop in x_full(scores, deepest)
        if sum(scores[start:stop]) >= least
    ]


def discount(query, rows, target, alignment):
    """The points of a BLOSUM62 hit that composition or the reversed interval explain."""
    score, first, last, start, stop, cigar = alignment
    query, rows, target = query[first:last], rows[first:last], target[start:stop]
    counts, columns = Counter(b for b in target if b in ROBINSON), sum(n for n, _ in runs(cigar))
    odds = sum(n * math.exp(PER_POINT * row[b]) for row in rows for b, n in counts.items())
    gain = math.log(max(odds / (len(rows) * max(counts.total(), 1)), 1e-9))
    points = max(gain * columns - 9.5, 0) / PER_POINT
    if gain > 0.03 or PER_POINT * score < 0.15 * columns:
        heptads = [target[at : at + 7] for at in range(0, len(target), 7)]
        chance, excess = (math.log(0.041 * len(rows) * len(target)) + 4) / 0.267, 0
        identity = sum(n for n, operation in runs(cigar) if operation == "=") / columns
        for decoy, kept in ((target[::-1], 2), ("".join(heptads[::-1]), 9))[: 1 + (identity < 0.6)]:
            backwards = alignments(query, rows, decoy, BLASTP, 0, 1)[0][0]
            excess = max(excess, backwards - math.ceil(chance + kept * score / columns))
        points = max(points, excess + 1.7 * math.sqrt(excess / PER_POINT))
    return 0 if points < 0.4 * (score - 30 / PER_POINT) else min(points, score)


def side_by_side(query, plain, rows, target, least, goes_on, offset=0):
    """The pieces of the best alignment and, if `goes_on` for all of them, those beside them."""
    best = alignments(query, rows, target, BLASTP, least, 1)
    found = pieces(plain, rows, target, BLASTP, best[0], DEEPEST[False]) if best else []
    edges = [0, *(end for piece in found for end in piece[3:5]), len(target)]
    further = found and all(goes_on(query, rows, target, piece) for piece in found)
    found = [(*piece[:3], piece[3] + offset, piece[4] + offset, piece[5]) for piece in found]
    for start, stop in zip(edges[::2], edges[1::2], strict=True) if further else ():
        rest = target[start:stop]
        found += side_by_side(query, plain, rows, rest, least, goes_on, offset + start)
    return found


def is_mostly_composition(query, rows, target, alignment):
    return 2 * discount(query, rows, target, alignment) > alignment[0]


def readings(letters, translated, both_strands):
    """Frames and their letters."""
    strands = [(1, letters), (-1, reverse_complement(letters))][: 1 + both_strands]
    if not translated:
        return strands
    return [
        (
            sign * (1 + skip),
            str(Seq(bases[skip:][: max(len(bases) - skip, 0) // 3 * 3]).translate()),
        )
        for sign, bases in strands
        for skip in range(3)
    ]


def on_record(start, end, frame, length, step):
    start, end = (abs(frame) - 1 + step * each for each in (start, end))
    return (start, end) if frame > 0 else (length - end, length - start)


def expected_hits(
    queries, targets, scheme, least, count, translated=None, rows_of=corrected_rows, goes_on=None
):
    """A set of query, target, frame, score, coordinates and CIGAR. With `goes_on`, a pair's hits
    lie side by side in its target."""
    found = set()
    of_query, of_target = translated == "query", translated == "target"
    for q, query in enumerate(queries):
        for query_frame, letters in readings(query, of_query, of_query or scheme.is_dna):
            rows = rows_of(letters, scheme)
            plain = plain_rows(letters, scheme) if rows_of is corrected_rows else rows
            for t, target in enumerate(targets):
                for target_frame, other in readings(target, of_target, of_target):
                    if goes_on:
                        own = side_by_side(letters, plain, rows, other, least, goes_on)
                    else:
                        own = [
                            piece
                            for each in alignments(letters, rows, other, scheme, least, count)
                            for piece in pieces(plain, rows, other, scheme, each, least)
                        ]
                    for score, *ends, cigar in (each for each in own if each[0] >= least):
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
