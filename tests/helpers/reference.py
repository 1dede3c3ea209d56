"""Independent references: Biopython for scores, and a plain matrix for the tie rule."""

import itertools
import math
import re
from collections import defaultdict
from dataclasses import asdict, dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np
from Bio.Align import PairwiseAligner, substitution_matrices

MODES = ("local", "global", "semiglobal", "overlap")
ENDS = ("query-start", "query-end", "target-start", "target-end")
DEFINITE = "ACGT"
MINUS_INFINITY = float("-inf")


def reverse_complement(letters):
    return letters.translate(str.maketrans("ACGTURYKMBVDH", "TGCAAYRMKVBHD"))[::-1]


@dataclass(frozen=True)
class Scheme:
    mode: str = "local"
    gap_open: float = 5
    gap_extend: float = 2
    match: float | None = None
    mismatch: float | None = None
    matrix: str | None = None
    free_ends: str | None = None
    long_gap_open: float | None = None
    long_gap_extend: float | None = None

    def is_free(self, end):
        of_mode = {"global": "", "semiglobal": "target-start,target-end"}.get(self.mode, end)
        return end in (self.free_ends or of_mode)

    @property
    def options(self):
        return {name: value for name, value in asdict(self).items() if value is not None}

    @cached_property
    def table(self):
        if self.matrix:
            return substitution_matrices.load(self.matrix)
        table = substitution_matrices.Array("ACGTN", dims=2)
        for a, b in itertools.product("ACGTN", repeat=2):
            table[a, b] = -1 if "N" in (a, b) else self.match if a == b else self.mismatch
        return table

    @property
    def is_dna(self):
        return "E" not in self.table.alphabet

    @cached_property
    def pairs(self):
        return {(a, b): self.table[a, b] for a in self.table.alphabet for b in self.table.alphabet}

    def as_scored(self, letters):
        letters = letters.upper().replace("U", "T") if self.is_dna else letters.upper()
        return re.sub(f"[^{self.table.alphabet}]", "N" if self.is_dna else "X", letters)

    @cached_property
    def gap_costs(self):
        pairs = (self.gap_open, self.gap_extend), (self.long_gap_open, self.long_gap_extend)
        return pairs[: 1 + (self.long_gap_open is not None)]

    def gap(self, length):
        return (
            -min(opening + length * extend for opening, extend in self.gap_costs) if length else 0
        )

    def identical(self, a, b):
        a, b = a.upper(), b.upper()
        if self.is_dna and self.matrix:
            a, b = self.as_scored(a), self.as_scored(b)
        elif self.is_dna:
            a, b = (a + b).translate(str.maketrans("UXI", "TNN"))
        return a == b

    @cached_property
    def biopython(self):
        aligner = PairwiseAligner(mode="local" if self.mode == "local" else "global")
        aligner.substitution_matrix = self.table
        aligner.open_gap_score, aligner.extend_gap_score = self.gap(1), -self.gap_extend
        gaps = ("left_insertion", "right_insertion", "left_deletion", "right_deletion")
        for end, gap in zip(ENDS, gaps, strict=True):
            if self.mode != "local" and self.is_free(end):
                setattr(aligner, f"{gap}_score", 0)
        return aligner

    def score(self, query, target):
        if query and target:
            return self.biopython.score(self.as_scored(target), self.as_scored(query))
        return self.gap(
            len(query + target) * (not any(map(self.is_free, ENDS[2 * (not query) :][:2])))
        )

    def best_strand(self, query, target, strand="both"):
        """Score and strand."""
        strands = {"both": "+-" if self.is_dna else "+", "forward": "+", "reverse": "-"}[strand]
        scored = [(self.score(on_strand(query, sign), target), sign) for sign in strands]
        return max(scored, key=lambda pair: pair[0])


def on_strand(query, strand):
    return reverse_complement(query.upper()) if strand == "-" else query


def runs(cigar):
    return [(int(length), operation) for length, operation in re.findall(r"(\d+)([=XID])", cigar)]


def check_hit(hit, query, target, scheme):
    """The CIGAR fits the coordinates, the letters and the mode, and adds up to the score."""
    ends = (hit.query_start, hit.query_end, hit.target_start, hit.target_end)
    if hit.cigar == "*":
        assert (hit.score, *ends) == (0, 0, 0, 0, 0)
        return
    rows = iter(on_strand(query[hit.query_start : hit.query_end], hit.strand))
    columns = iter(target[hit.target_start : hit.target_end])
    total = identical = 0
    operations = runs(hit.cigar)
    assert "".join(f"{n}{op}" for n, op in operations) == hit.cigar
    assert all(a[1] != b[1] for a, b in itertools.pairwise(operations))
    for length, operation in operations:
        if operation in "ID":
            total += scheme.gap(length)
            assert (
                len(list(itertools.islice(rows if operation == "I" else columns, length))) == length
            )
            continue
        for _ in range(length):
            a, b = next(rows), next(columns)
            assert (operation == "=") == scheme.identical(a, b)
            total += scheme.pairs[scheme.as_scored(a), scheme.as_scored(b)]
            identical += operation == "="
    assert next(rows, None) is None and next(columns, None) is None
    assert round(total, 6) == hit.score
    assert hit.identity == identical / sum(length for length, _ in operations)
    if scheme.mode in ("global", "semiglobal"):
        assert ends[:2] == (0, len(query))
    if scheme.mode == "global":
        assert ends[2:] == (0, len(target))
    if scheme.mode == "overlap":
        first, last = hit.query_start == 0, hit.query_end == len(query)
        first, last = (last, first) if hit.strand == "-" else (first, last)
        assert (first or hit.target_start == 0) and (last or hit.target_end == len(target))


def plain_alignment(query, target, scheme, forbidden=frozenset(), moves="MDI", last_end=False):
    """Score, query start and end, target start and end, and CIGAR, by the documented tie rule.
    No two letters whose 0-based positions are in `forbidden` are aligned."""
    m, n, local = len(query), len(target), scheme.mode == "local"
    free_query, free_target = scheme.is_free("query-start"), scheme.is_free("target-start")
    rows, columns = scheme.as_scored(query), scheme.as_scored(target)
    best, deletion, insertion, diagonal = np.full((4, m + 1, n + 1), MINUS_INFINITY)
    opening, extend = np.array(scheme.gap_costs).T[:, :, None]  # a row for each pair of costs
    first, inserting = -opening - extend, MINUS_INFINITY
    best[:, 0] = [0 if free_query else scheme.gap(i) for i in range(m + 1)]
    best[0] = [0 if free_target else scheme.gap(j) for j in range(n + 1)]
    scores = {a: np.array([scheme.pairs[a, b] for b in columns]) for a in set(rows)}
    forbidden_in, slope = defaultdict(list), extend * np.arange(n)
    for i, j in forbidden:
        forbidden_in[i + 1].append(j + 1)
    for i in range(1, m + 1):
        inserting = np.maximum(best[i - 1, 1:] + first, inserting - extend)
        insertion[i, 1:] = inserting.max(axis=0)
        diagonal[i, 1:] = best[i - 1, :-1] + scores[rows[i - 1]]
        diagonal[i, forbidden_in[i]] = MINUS_INFINITY
        best[i, 1:] = np.maximum(diagonal[i, 1:], insertion[i, 1:]).clip(
            0 if local else None, np.inf
        )
        # The best of all deletions that end here. None need begin with another.
        deleting = np.maximum.accumulate(best[i, :-1] + slope, axis=1) - slope + first
        deletion[i, 1:] = deleting.max(axis=0)
        best[i] = np.maximum(best[i], deletion[i])

    may_end = np.full(best.shape, local)
    may_end[m, :] |= scheme.is_free("target-end")
    may_end[:, n] |= scheme.is_free("query-end")
    may_end[m, n] = True
    ends = np.argwhere((may_end & (best == best[may_end].max())).T)
    i, j = end = tuple(ends[-1 if last_end else 0, ::-1].tolist())
    path = ""
    while i and j and not (local and best[i][j] == 0):
        sources = {"M": diagonal, "D": deletion, "I": insertion}
        move = next(move for move in moves if sources[move][i][j] == best[i][j])
        if move == "M":
            i, j = i - 1, j - 1
            path += "=" if scheme.identical(query[i], target[j]) else "X"
        else:  # the shortest gap that gives the cell's score
            before = best[i, j::-1] if move == "D" else best[i::-1, j]
            k = next(k for k in range(1, len(before)) if before[k] + scheme.gap(k) == before[0])
            i, j, path = i - k * (move == "I"), j - k * (move == "D"), path + move * k
    if not free_query:
        i, path = 0, path + "I" * i
    if not free_target:
        j, path = 0, path + "D" * j
    cigar = "".join(
        f"{len(list(run))}{operation}" for operation, run in itertools.groupby(path[::-1])
    )
    score = best[end[0]][end[1]]
    return (score, i, end[0], j, end[1], cigar) if cigar else (score, 0, 0, 0, 0, "*")


def waterman_eggert(query, target, scheme, count, least=1):
    strands = "+-" if scheme.is_dna else "+"
    forbidden, hits = {"+": set(), "-": set()}, []
    while len(hits) < count:
        options = [
            (plain_alignment(on_strand(query, s), target, scheme, forbidden[s]), s) for s in strands
        ]
        (score, i, end, j, *rest), strand = max(options, key=lambda option: option[0][0])
        if score < least:
            break
        span = (i, end) if strand == "+" else (len(query) - end, len(query) - i)
        hits.append((strand, (score, *span, j, *rest)))
        for operation in "".join(operation * length for length, operation in runs(rest[-1])):
            if operation in "=X":
                forbidden[strand].add((i, j))
            i, j = i + (operation != "D"), j + (operation != "I")
    return hits


def alignment_of(hit):
    return hit.score, hit.query_start, hit.query_end, hit.target_start, hit.target_end, hit.cigar


def cover_the_same(a, b):
    shared = min(a.query_end, b.query_end) - max(a.query_start, b.query_start)
    shorter = min(hit.query_end - hit.query_start for hit in (a, b))
    return a.query_id == b.query_id and 2 * shared > shorter


def plain_pieces(hits):
    """Whether each of the ranked hits is primary or supplementary."""
    pieces, marks = [], []
    for hit in hits:
        is_mapped = hit.query_end > 0 and hit.target_end > hit.target_start
        marks.append(is_mapped and not any(cover_the_same(hit, piece) for piece in pieces))
        pieces += [hit] * marks[-1]
    return marks


def plain_quality(hit, query, targets, scheme):
    """The documented MAPQ of a query's first hit. `targets` are those that count, by their ids."""
    usual = DEFINITE if scheme.is_dna else "ACDEFGHIKLMNPQRSTVWY"
    equal = [Fraction(scheme.pairs[a, a]) for a in usual]
    unequal = [Fraction(scheme.pairs[pair]) for pair in itertools.permutations(usual, 2)]
    full = math.ceil((sum(equal) / len(equal) - sum(unequal) / len(unequal)) * 15 / 2)
    start, stop = hit.query_start, hit.query_end
    if scheme.mode == "local":
        full = min(full, math.ceil(Fraction(hit.score) * 2 / 5))
        wider = int(hit.score / 4 / max(scheme.pairs.values()))
        start, stop = max(start - wider, 0), min(stop + wider, len(query))
    first_row = stop - hit.query_end if hit.strand == "-" else hit.query_start - start
    inserted, deleted = (sum(n for n, op in runs(hit.cigar) if op == gap) for gap in "ID")
    shifts = range(-inserted, deleted + 1)
    rival = hit.score - full
    for (name, target), strand in itertools.product(targets.items(), "+-"[: 1 + scheme.is_dna]):
        part = on_strand(query[start:stop], strand)
        if (name, strand) != (hit.target_id, hit.strand):
            rival = max(rival, scheme.score(part, target))
        elif scheme.is_free("target-start") or scheme.is_free("target-end"):
            cells = itertools.product(range(len(part)), shifts)
            own = {(i, i + hit.target_start - first_row + shift) for i, shift in cells}
            own = {(i, j) for i, j in own if 0 <= j < len(target)}
            rival = max(rival, plain_alignment(part, target, scheme, own)[0])
    return max(math.ceil(60 * Fraction(hit.score - rival) / full), 0)


def expected_scores(queries, targets, scheme, strand="both"):
    return [
        [scheme.best_strand(query, target, strand)[0] for target in targets] for query in queries
    ]
