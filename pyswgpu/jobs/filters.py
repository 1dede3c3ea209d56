"""Checks the keywords that choose hits, which several jobs share."""

import logging
from typing import TypedDict

from pyswgpu.base import options
from pyswgpu.base.options import RecordRange
from pyswgpu.engine.selection import Selection
from pyswgpu.errors import OptionError
from pyswgpu.inputs.blocks import Range
from pyswgpu.model.scoring.scheme import Mode

log = logging.getLogger(__name__)


class Filters(TypedDict, total=False):
    """These are the keywords that `search`, `align_pairs` and `stream` all take. Each is off
    unless given, save the `correction` for composition."""

    hits_per_pair: int
    min_score: float | None
    max_evalue: float | None
    min_identity: float | None
    min_coverage: float | None
    min_target_coverage: float | None
    min_length: int | None
    skip_self: bool
    score_only: bool
    correction: bool
    query_range: RecordRange | None
    target_range: RecordRange | None


def selection_of(top: int, filters: Filters, mode: Mode, graded: bool) -> Selection:
    """Checks the filters, and returns their selection. `graded` asks for mapping qualities."""
    if unknown := filters.keys() - Filters.__optional_keys__:
        raise TypeError(f"unexpected keyword argument '{min(unknown)}'")
    min_score, max_evalue = filters.get("min_score"), filters.get("max_evalue")
    if max_evalue is not None and options.number("max-evalue", max_evalue) <= 0:
        raise OptionError(f"max-evalue must be above 0, not {max_evalue}")
    selection = Selection(
        top=top,
        hits_per_pair=options.count("hits-per-pair", filters.get("hits_per_pair", 1)),
        min_score=None if min_score is None else options.number("min-score", min_score),
        max_evalue=None if max_evalue is None else float(max_evalue),
        min_identity=options.share("min-identity", filters.get("min_identity") or 0),
        min_coverage=options.share("min-coverage", filters.get("min_coverage") or 0),
        min_target_coverage=options.share(
            "min-target-coverage", filters.get("min_target_coverage") or 0
        ),
        min_length=options.count("min-length", filters.get("min_length") or 0),
        skip_self=bool(filters.get("skip_self")),
        score_only=bool(filters.get("score_only")),
        corrected=bool(filters.get("correction", True)),
        graded=graded and not filters.get("score_only"),
    )
    if selection.score_only and selection.filters_paths:
        raise OptionError(
            "filters on identity, coverage and length need the traceback that score-only skips"
        )
    if not mode.local and max_evalue is not None:
        raise OptionError(f"max-evalue needs E-values, which {mode.name} alignments do not have")
    if selection.hits_per_pair != 1 and mode.name not in ("local", "semiglobal"):
        raise OptionError(
            f"hits-per-pair is for local and semiglobal alignments, not {mode.name} ones"
        )
    if not selection.hits_per_pair and min_score is max_evalue is None:
        thresholds = "min-score or max-evalue" if mode.local else "min-score"
        raise OptionError(f"hits-per-pair 0 keeps every hit, and so needs {thresholds}")
    any_length = not selection.demands_length and min_score is max_evalue is None
    if selection.min_identity and mode.free_query_ends and any_length:
        log.warning(
            "min-identity alone lets %s hits of a few letters pass; add --min-length, "
            "--min-coverage, --min-target-coverage%s",
            mode.name,
            " or --max-evalue" if mode.local else " or --min-score",
        )
    return selection


def ranges_of(filters: Filters) -> tuple[Range, Range]:
    """Returns the ranges of the queries and of the targets."""
    return (
        options.record_range("query-range", filters.get("query_range")),
        options.record_range("target-range", filters.get("target_range")),
    )
