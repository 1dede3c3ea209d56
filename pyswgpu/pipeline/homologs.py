"""What the search for homologues adds to a run: its options and its checks."""

import logging
from dataclasses import replace

from pyswgpu.base import options
from pyswgpu.engine.selection import Selection
from pyswgpu.errors import InputError, OptionError
from pyswgpu.model.scoring.choices import ALPHABETS, ScoringOptions
from pyswgpu.model.scoring.homology import HomologRule, HomologScoring
from pyswgpu.model.scoring.scheme import UNSCORED, Scoring
from pyswgpu.model.sequences import Sequences
from pyswgpu.model.statistics.background import AMINO_ACIDS
from pyswgpu.model.translation import checked_code
from pyswgpu.pipeline.filters import Filters, selection_of

log = logging.getLogger(__name__)

_MAX_EVALUE = 0.001
_LARGEST_DATABASE = 10**18


class HomologOptions(Filters, total=False):
    """What `homologs` takes beside the filters."""

    top: int
    query_alphabet: str
    target_alphabet: str
    db_size: int | None
    genetic_code: int
    rounds: int
    inclusion_evalue: float


def job_of(
    scoring: ScoringOptions, given: HomologOptions, graded: bool
) -> tuple[HomologScoring, Selection]:
    filters = given.copy()
    code = None
    if "genetic_code" in filters:
        code = checked_code(options.count("genetic-code", filters.pop("genetic_code")))
    named = (
        options.choice("query-alphabet", filters.pop("query_alphabet", "auto"), ALPHABETS),
        options.choice("target-alphabet", filters.pop("target_alphabet", "auto"), ALPHABETS),
    )
    source = HomologScoring(scoring, code, [None if name == "auto" else name for name in named])
    inclusion, size = filters.pop("inclusion_evalue", _MAX_EVALUE), filters.pop("db_size", None)
    if options.number("inclusion-evalue", inclusion) <= 0:
        raise OptionError(f"inclusion-evalue must be above 0, not {inclusion}")
    if size is not None and not 1 <= options.number("db-size", size) <= _LARGEST_DATABASE:
        raise OptionError(f"db-size must be a number of letters from 1 to 1e18, not {size:g}")
    rule = HomologRule(
        chooses_hits="hits_per_pair" not in filters,
        db_size=size and int(size),
        rounds=options.count("rounds", filters.pop("rounds", 1), 1),
        inclusion_evalue=float(inclusion),
    )
    top = options.count("top", filters.pop("top", 0))
    if filters.get("max_evalue") is None:
        filters["max_evalue"] = _MAX_EVALUE
    return source, replace(selection_of(top, filters, scoring.mode, graded), homologs=rule)


def announce(scoring: Scoring) -> None:
    """Says which search the letters and the options have led to."""
    sides = ["DNA" if scoring.alphabet == "dna" else "protein"] * 2
    if way := scoring.translation:
        sides[not way.of_queries] = "translated DNA"
    code = f", by genetic code {way.code}" if way else ""
    log.info("searching %s queries against %s targets%s", *sides, code)


def check_targets(scoring: Scoring, targets: Sequences) -> None:
    if scoring.steps[1] > 1:
        ScoringOptions().scoring("dna").check_letters(targets)


def checked_queries(rule: HomologRule, scoring: Scoring, queries: Sequences) -> Sequences:
    if scoring.steps[0] > 1:
        ScoringOptions().scoring("dna").check_letters(queries)
    if rule.rounds > 1 or (queries.profiles and queries.profiles.total):
        if scoring.alphabet == "dna" or scoring.steps[0] > 1:
            raise InputError(
                f"{queries.source}: is taken for DNA; profiles and rounds are for proteins"
            )
        if UNSCORED in AMINO_ACIDS.encode().translate(scoring.codes):
            raise OptionError(f"profiles need all 20 amino acids, which {scoring.name} lacks")
    return scoring.check_letters(queries)
