"""What pypaswas must write with linear gaps and llimit 1, from a plain matrix; and a reader."""

from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

from Bio.Align import substitution_matrices
from Bio.Seq import Seq

NO_FILTERS = {
    "minimum": "1",
    "filter_factor": "0",
    "relative_score": "0",
    "base_score": "0",
    "query_coverage": "0",
    "query_identity": "0",
}
DEFAULTS = {
    "matrixname": "DNA-RNA",
    "match_score": "5",
    "mismatch_score": "-3",
    "any": "0",
    "other": "-1",
    "gap_score": "-5",
    "minimum": "30",
    "filter_factor": "0.2",
    "relative_score": "2",
    "base_score": "2",
    "query_coverage": "0.2",
    "query_identity": "0.2",
}
_MATCHING = ("KG", "KT", "MA", "MC", "RA", "RG", "YC", "YT", "SC", "SG", "WA", "WT")


def flags(options):
    return [f"--{name}={value}" for name, value in options.items()]


@dataclass
class Hit:
    fields: list
    query_row: str
    markers: str
    target_row: str

    @property
    def key(self):
        return *self.fields[:2], float(self.fields[6])

    @property
    def place(self):
        return tuple(map(int, self.fields[2:6]))

    def rescored(self, score, gap_open, gap_extend):
        total, previous = 0, None
        for a, b in zip(self.query_row, self.target_row, strict=True):
            kind = (a + b).find("-")
            total += score(a, b) if kind < 0 else gap_extend + gap_open * (kind != previous)
            previous = kind
        return total


def parsed(txt):
    """The hits, which must be in order. Those with equal keys are put in an order of ours."""
    lines = txt.split("\n")
    assert lines.pop() == "" and len(lines) % 4 == 0
    hits = [Hit(lines[at].split(", "), *lines[at + 1 : at + 4]) for at in range(0, len(lines), 4)]
    assert [hit.key for hit in hits] == sorted(hit.key for hit in hits)
    return sorted(hits, key=lambda hit: (hit.key, hit.place, hit.query_row))


def scorer(options):
    given = DEFAULTS | options
    name = given["matrixname"]
    match, mismatch, with_n, other = (
        float(given[key]) for key in ("match_score", "mismatch_score", "any", "other")
    )
    table = substitution_matrices.load("BLOSUM80" if name == "BLOSUM80" else "BLASTP")

    def score(a, b):
        if name == "BLOSUM62":
            return -4.0 if {a, b} & set("OU") else float(table[a, b])
        if name == "BLOSUM80":
            return -8.0 if {a, b} & set("JOU") else float(table[a, b])
        if a == b:
            return match
        if name != "DNA-RNA":
            return mismatch * (abs(ord(a) - ord(b)) if name == "IRYS" else 1)
        if a + b in _MATCHING or b + a in _MATCHING:
            return match
        return with_n if "N" in a + b else mismatch if {a, b} & set("ACGT") else other

    return score


def _best_paths(query, target, score, gap):
    """The best score, and a path for each group of best ends whose paths share cells."""
    table = [[0.0] * (len(target) + 1)]
    for a in query:
        row = [0.0]
        for j, b in enumerate(target):
            row.append(max(0.0, table[-1][j] + score(a, b), table[-1][j + 1] + gap, row[j] + gap))
        table.append(row)
    best, paths, taken = max(map(max, table)), [], set()
    ends = [(j, i) for i, row in enumerate(table) for j, cell in enumerate(row) if cell == best > 0]
    for j, i in sorted(ends, reverse=True):
        cells = []
        while table[i][j] > 0:
            cells.append((i, j))
            if table[i][j] == table[i - 1][j] + gap:
                i -= 1
            elif table[i][j] == table[i][j - 1] + gap:
                j -= 1
            else:
                i, j = i - 1, j - 1
        if taken.isdisjoint(cells):
            paths.append([(i, j), *reversed(cells)])
        taken.update(cells)
    return best, paths


def _lines(names, query, target, score, path, given):
    steps = list(pairwise(path))
    upper = "".join(query[i] if next_i > i else "-" for (i, _), (next_i, _) in steps)
    lower = "".join(target[j] if next_j > j else "-" for (_, j), (_, next_j) in steps)
    markers = "".join(
        " " if "-" in a + b else "|" if a == b else "." for a, b in zip(upper, lower, strict=True)
    )
    (query_start, target_start), (query_end, target_end) = path[0], path[-1]
    span, shorter, exact = query_end - query_start, min(len(query), len(target)), Fraction(score)
    top = {"BLOSUM62": 4, "BLOSUM80": 7}.get(given["matrixname"], given["match_score"])
    measures = {
        "minimum": exact,
        "filter_factor": exact / Fraction(top) / shorter,
        "relative_score": exact / shorter,
        "base_score": exact / len(markers),
        "query_coverage": Fraction(span, len(query)),
        "query_identity": Fraction(markers.count("|"), span),
    }
    if any(value < Fraction(given[name]) for name, value in measures.items()):
        return None
    fields = [
        *(*names, query_start, query_end - 1, target_start, target_end - 1, score),
        *(*map(markers.count, "|. "), len(markers), score / len(markers)),
        *(len(query), len(target), score / len(query), score / len(target), None),
    ]
    return Hit(list(map(str, fields)), upper, markers, lower)


def expected_hits(queries, targets, options):
    """From lists of (id, letters), in the order of `parsed`. Scores must be exact as floats."""
    given, score = DEFAULTS | options, scorer(options)
    if given["matrixname"] == "DNA-RNA":
        targets = targets + [(n + "_RC", str(Seq(t).reverse_complement())) for n, t in targets]
    if given["matrixname"] == "IRYS":
        targets = targets + [(name + "_RC", letters[::-1]) for name, letters in targets]
    hits = []
    for query_id, query in queries:
        for target_id, target in targets:
            if query_id != target_id:
                best, paths = _best_paths(query, target, score, float(given["gap_score"]))
                hits += (
                    _lines((query_id, target_id), query, target, best, p, given) for p in paths
                )
    return sorted(filter(None, hits), key=lambda hit: (hit.key, hit.place, hit.query_row))
