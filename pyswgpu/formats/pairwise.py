"""Alignments for people to read."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from pyswgpu import cigars
from pyswgpu.formats import aligned
from pyswgpu.formats.base import Writer
from pyswgpu.results import Results

_WIDTH = 60
_LONGEST_NAME = 20


class Pairwise(Writer):
    name = "pairwise"

    def rows(self, results: Results) -> Iterable[bytes]:
        for row in range(len(results)):
            yield (view(results, row) + "\n\n").encode(errors="surrogateescape")


def view(results: Results, row: int) -> str:
    hit = results[row : row + 1]
    facts = {}
    for label, side, at in (("Query", hit.queries, hit.query), ("Target", hit.targets, hit.target)):
        facts[label] = f"{side.ids.text(at[0])} (length {side.lengths[at[0]]})"
    if hit.scoring.alphabet == "dna":
        facts["Strand"] = "-" if hit.reverse[0] else "+"
    facts["Score"] = f"{hit.score[0]:.{hit.scoring.decimals}f}"
    if not math.isnan(hit.evalue[0]):
        facts["Bit score"], facts["E-value"] = f"{hit.bitscore[0]:.1f}", f"{hit.evalue[0]:.2e}"
    body: list[str] = []
    if hit.paths is not None and not hit.runs.lengths[0]:
        body = ["", "No alignment."]
    elif hit.paths is not None:
        query, marks, target = _three_rows(hit)
        for label, symbols in (("Identity", "|"), ("Similarity", "|:"), ("Gaps", " ")):
            count = sum(map(marks.count, symbols))
            facts[label] = f"{count}/{len(marks)} ({count / len(marks):.1%})"
        body = list(_wrapped(hit, query, marks, target))
    return "\n".join([f"# {label + ':':<12}{value}" for label, value in facts.items()] + body)


def _three_rows(hit: Results) -> tuple[str, str, str]:
    query, target = aligned.query_rows(hit).data, aligned.target_rows(hit).data
    operations = aligned.operations(hit).data
    marks = np.frombuffer(b"|.  ", np.uint8)[operations]
    differ = np.flatnonzero(operations == cigars.MISMATCH)
    scoring = hit.scoring
    scores = scoring.matrix[scoring.encode(query[differ]), scoring.encode(target[differ])]
    marks[differ[scores > 0]] = ord(":")
    return query.tobytes().decode(), marks.tobytes().decode(), target.tobytes().decode()


def _wrapped(hit: Results, query: str, marks: str, target: str) -> Iterator[str]:
    paths = hit.traced
    names = [
        side.ids.text(at[0])[:_LONGEST_NAME]
        for side, at in ((hit.queries, hit.query), (hit.targets, hit.target))
    ]
    name_width = max(map(len, names))
    digits = len(str(max(paths.query_end[0], paths.target_end[0])))

    def numbered(name: str, letters: str, first: int, step: int) -> Iterator[str]:
        last = first - step
        for start in range(0, len(letters), _WIDTH):
            piece = letters[start : start + _WIDTH]
            count = len(piece) - piece.count("-")
            first, last = last + step * (count > 0), last + step * count
            yield f"{name:<{name_width}} {first:>{digits}} {piece} {last}"

    query_first = (paths.query_end[0], -1) if hit.reverse[0] else (paths.query_start[0] + 1, 1)
    for start, upper, lower in zip(
        range(0, len(marks), _WIDTH),
        numbered(names[0], query, *query_first),
        numbered(names[1], target, paths.target_start[0] + 1, 1),
        strict=True,
    ):
        indent = " " * (name_width + digits + 2)
        yield from ("", upper, (indent + marks[start : start + _WIDTH]).rstrip(), lower)
