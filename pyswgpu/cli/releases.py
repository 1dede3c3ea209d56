"""What each release changes in the results, so that no run resumes into a mixture of two.

A release that changes any output adds an entry to `_CHANGES`. An entry may err only towards
starting afresh.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from pyswgpu.base import streams
from pyswgpu.base.arrays import Ragged
from pyswgpu.errors import InputError
from pyswgpu.formats import bed, escaping, gff3
from pyswgpu.inputs.blocks import Range
from pyswgpu.inputs.parsers import sniffing
from pyswgpu.inputs.reading import PATTERNS, read_blocks
from pyswgpu.model.scoring.source import ScoringSource
from pyswgpu.model.sequences import Sequences, terminated


@dataclass(frozen=True)
class Side:
    """The records of one input that the finished part of a run has used."""

    path: str
    role: str
    records: Range

    def blocks(self) -> Iterator[Sequences]:
        start, stop = self.records
        with closing(read_blocks(self.path, self.role, used=self.records)) as blocks:
            for block in blocks:
                yield block.between(start, stop)
                if stop is not None and block.stop >= stop:
                    return

    def holds(self, field: str, is_sought: Callable[[Ragged], object]) -> bool:
        """Whether the ids, descriptions or letters of any block are what is sought."""
        return any(is_sought(getattr(block, field)) for block in self.blocks())


@dataclass(frozen=True)
class Run:
    """An unfinished run. Its `options` are those of its resume record."""

    verb: str | None
    options: Mapping[str, Any]
    in_folder: bool
    scoring: ScoringSource
    queries: Side
    targets: Side

    @cached_property
    def is_dna(self) -> bool:
        firsts = (next(side.blocks()) for side in (self.queries, self.targets))
        return self.scoring.for_sequences(*firsts).alphabet == "dna"

    def shows(self, usually: str, columns: str) -> bool:
        """Whether it has one of the `columns`, or if none were chosen, a format that `usually`
        shows such a thing. Both are words with spaces between."""
        if "columns" not in self.options:
            return self.options["format"] in usually.split()
        chosen = self.options["columns"].lower().replace(",", " ").split()
        return not set(columns.split()).isdisjoint(["std"] if chosen == ["6"] else chosen)

    def either_holds(self, field: str, is_sought: Callable[[Ragged], object]) -> bool:
        return self.queries.holds(field, is_sought) or self.targets.holds(field, is_sought)


def changed_since(release: str, run: Run) -> str | None:
    """Why this release would not write what that one wrote, if that may be so."""
    later = (change for change in _CHANGES if numbers(change[0]) > numbers(release))
    return next((what for _, what, applies in later if applies(run)), None)


def numbers(release: str) -> list[int]:
    return [int(number) for number in release.split(".")[:3]]


def _matching(pattern: bytes) -> Callable[[Ragged], object]:
    return lambda items: re.search(pattern, items.flat().tobytes())


def _has_corrected_evalues(run: Run) -> bool:
    if run.verb or not run.scoring.mode.local or run.options.get("no_correction"):
        return False
    return "max_evalue" in run.options or run.shows("tsv blast6 gff3 pairwise", "evalue std")


def _may_have_pieces(run: Run) -> bool:
    """Whether a query may have several hits, on different parts of it, in SAM or PAF."""
    name, given = run.options["format"], run.options
    if run.verb == "find" or name not in ("sam", "paf"):
        return False
    has_one_target = given.get("paired") or given.get("top", 1 if name == "sam" else 0) == 1
    return bool(run.verb) or not has_one_target or given.get("hits_per_pair", 1) != 1


def _counts_equal_codes(run: Run) -> bool:
    columns = "identity cigar matches mismatches edits std pident nident mismatch positive ppos"
    shown = run.shows("tsv blast6 gff3 pairwise", columns) and "score_only" not in run.options
    if run.verb or not (shown or "min_identity" in run.options) or not run.is_dna:
        return False
    return all(side.holds("letters", _matching(b"[^ACGTU]")) for side in (run.queries, run.targets))


def _lists_operations(run: Run) -> bool:
    if not run.shows("", "btop"):
        return False
    return bool(run.verb) or (run.is_dna and run.either_holds("letters", _matching(b"[^ACGT]")))


def _spells_rna(run: Run) -> bool:
    shown = run.shows("a3m stockholm pairwise", "query_aligned qseq sseq")
    return shown and run.is_dna and run.either_holds("letters", _matching(b"U"))


def _escapes_titles(run: Run) -> bool:
    name = run.options["format"]
    if name == "gff3":
        return run.queries.holds("ids", _matching(b"[^%s]" % re.escape(gff3.SEQID_BYTES)))
    if name == "bed":
        return run.targets.holds(
            "ids", lambda ids: escaping.begins_with(ids, bed.HEADER_MARKS).any()
        )

    def is_markup(items: Ragged) -> bool:
        is_quoted = name == "tsv" and _matching(b'"')(items)
        return bool(is_quoted or escaping.begins_with(items, escaping.COMMENT).any())

    if run.shows("", "query_description target_description") and run.either_holds(
        "descriptions", is_markup
    ):
        return True
    return name in ("tsv", "blast6") and run.either_holds("ids", is_markup)


def _reads_marks(run: Run) -> bool:
    """Whether the patterns differ from what the same file gives as plain queries."""
    if run.queries.role != PATTERNS:
        return False
    try:
        now, before = (
            b"".join(terminated(block.letters).data.tobytes() for block in side.blocks())
            for side in (run.queries, replace(run.queries, role="queries"))
        )
    except InputError:
        return True
    return now != before


def _drops_annotations(run: Run) -> bool:
    for side in (run.queries, run.targets):
        with suppress(*streams.READ_ERRORS), streams.opened(side.path) as stream:
            if sniffing.profile_format(stream.head) == "A3M":
                return True
    return False


# The first that applies is reported, so those that need not read the inputs come first.
_CHANGES: list[tuple[str, str, Callable[[Run], bool]]] = [
    ("0.2.0", "the hits and E-values of homologs", lambda run: run.verb == "homologs"),
    ("0.2.0", "how a folder's files are named and checked", lambda run: run.in_folder),
    ("0.2.0", "MAPQ", lambda run: run.options["format"] in ("sam", "paf")),
    ("0.2.0", "E-values, which now allow for composition", _has_corrected_evalues),
    ("0.2.0", "how dots and marks in patterns are read", _reads_marks),
    ("0.2.0", "how HH-suite's annotation rows are read", _drops_annotations),
    ("0.2.0", "the identity of equal ambiguity codes", _counts_equal_codes),
    ("0.2.0", "which columns btop lists", _lists_operations),
    ("0.2.0", "how RNA is spelled", _spells_rna),
    ("0.2.0", "how some of these ids or descriptions are written", _escapes_titles),
    ("0.3.0", "which hits are supplementary, and their MAPQ", _may_have_pieces),
]
