"""Alignments for people to read."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from pyswgpu.formats import aligned
from pyswgpu.formats.base import Writer
from pyswgpu.model import cigars
from pyswgpu.model.results import Results

# The columns in a line, as in BLAST, and the most characters of an id beside them. They are not
# tuned, and the output depends on them.
_WIDTH = 60
_LONGEST_NAME = 20


class Pairwise(Writer):
    name = "pairwise"
    shows_evalues = True

    def rows(self, results: Results) -> Iterable[bytes]:
        for row in range(len(results)):
            yield (view(results, row) + "\n\n").encode(errors="surrogateescape")


def view(results: Results, row: int) -> str:
    one = results[row : row + 1]
    facts = {}
    for label, side, at in (
        ("Query", one.queries, one.hits.query),
        ("Target", one.targets, one.hits.target),
    ):
        facts[label] = f"{side.ids.text(at[0])} (length {side.lengths[at[0]]})"
    if one.scoring.alphabet == "dna":
        facts["Strand"] = "-" if one.hits.reverse[0] else "+"
    if one.scoring.translation:
        facts["Frame"] = f"{one.frame[0]:+}"
    if one.scoring.counts_edits:
        facts["Edits"] = str(-one.score[0])
    else:
        facts["Score"] = f"{one.score[0]:.{one.scoring.decimals}f}"
    if not math.isnan(one.evalue[0]):
        facts["Bit score"], facts["E-value"] = f"{one.bitscore[0]:.1f}", f"{one.evalue[0]:.2e}"
    body: list[str] = []
    if one.hits.paths is not None and not one.runs.lengths[0]:
        body = ["", "No alignment."]
    elif one.hits.paths is not None:
        query, marks, target = _three_rows(one)
        for label, symbols in (("Identity", "|"), ("Similarity", "|:"), ("Gaps", " ")):
            count = sum(map(marks.count, symbols))
            facts[label] = f"{count}/{len(marks)} ({count / len(marks):.1%})"
        body = list(_wrapped(one, query, marks, target))
    return "\n".join([f"# {label + ':':<12}{value}" for label, value in facts.items()] + body)


def _three_rows(one: Results) -> tuple[str, str, str]:
    query, target = aligned.query_rows(one).data, aligned.target_rows(one).data
    operations = cigars.operations(one.runs).data
    marks = np.frombuffer(b"|.  ", np.uint8)[operations]
    marks[aligned.positives(one).data & (operations == cigars.MISMATCH)] = ord(":")
    return query.tobytes().decode(), marks.tobytes().decode(), target.tobytes().decode()


def _wrapped(one: Results, query: str, marks: str, target: str) -> Iterator[str]:
    paths = one.hits.traced
    names = [
        side.ids.text(at[0])[:_LONGEST_NAME]
        for side, at in ((one.queries, one.hits.query), (one.targets, one.hits.target))
    ]
    name_width = max(map(len, names))
    digits = len(str(max(paths.query_end[0], paths.target_end[0])))

    def numbered(side: int, letters: str, begin: int, end: int, reverse: bool) -> Iterator[str]:
        last, step = (end + 1, -1) if reverse else (begin, 1)
        for start in range(0, len(letters), _WIDTH):
            piece = letters[start : start + _WIDTH]
            count = (len(piece) - piece.count("-")) * one.scoring.steps[side]
            first, last = last + step * (count > 0), last + step * count
            yield f"{names[side]:<{name_width}} {first:>{digits}} {piece} {last}"

    for start, upper, lower in zip(
        range(0, len(marks), _WIDTH),
        numbered(0, query, paths.query_start[0], paths.query_end[0], one.query_reversed[0]),
        numbered(1, target, paths.target_start[0], paths.target_end[0], one.target_reversed[0]),
        strict=True,
    ):
        indent = " " * (name_width + digits + 2)
        yield from ("", upper, (indent + marks[start : start + _WIDTH]).rstrip(), lower)
