"""The search for homologues: its options, its checks, and one round of it."""

import logging
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache, partial

from pyswgpu.base import options
from pyswgpu.engine.batches import Order
from pyswgpu.engine.selection import Selection
from pyswgpu.errors import InputError, OptionError
from pyswgpu.inputs.blocks import Blocks
from pyswgpu.jobs import notices
from pyswgpu.jobs.filters import Filters, selection_of
from pyswgpu.model.scoring.choices import ALPHABETS, ScoringOptions
from pyswgpu.model.scoring.homology import HomologRule, HomologScoring
from pyswgpu.model.scoring.scheme import UNSCORED, Scoring
from pyswgpu.model.sequences import Sequences
from pyswgpu.model.statistics.background import AMINO_ACIDS
from pyswgpu.model.tables import HitTable
from pyswgpu.model.translation import checked_code
from pyswgpu.pipeline.batching import Pass
from pyswgpu.pipeline.job import Run, Stream
from pyswgpu.pipeline.setups import setup_for, with_statistics
from pyswgpu.plan.pacing import TRANSPOSED_SHARES

log = logging.getLogger(__name__)

_MAX_EVALUE = 0.001  # the documented default, for reporting a hit and for including it
_LARGEST_DATABASE = 10**18  # letters; their number must fit 64 bits


class HomologOptions(Filters, total=False):
    """These are the keywords that `homologs` takes beside the filters."""

    top: int
    query_alphabet: str
    target_alphabet: str
    db_size: int | None
    genetic_code: int
    rounds: int
    inclusion_evalue: float
    reciprocal: bool


@dataclass(frozen=True)
class Homologs:
    """This job gives every local hit within the selection's E-value, ranked by E-value."""

    scoring: HomologScoring
    selection: Selection
    rule: HomologRule

    def results(self, run: Run) -> Stream:
        found = self._of_all_rounds(run)
        return notices.counting_short_queries(found, self.selection.max_evalue, self.scoring)

    def _of_all_rounds(self, run: Run) -> Stream:
        search = partial(self._of_one_round, run, cache(_announce))
        if self.rule.rounds > 1:
            from pyswgpu.jobs.homologs import rounds  # it takes a while

            found = rounds.iterated(self.rule, self.selection, search, run.queries, run.workers)
        elif self.rule.reciprocal:
            from pyswgpu.jobs.homologs import reciprocal

            found = reciprocal.best_hits(run, self._for_best_hits)
        else:
            found = search(self.selection, run.queries)
        with closing(found) as batches:
            for results in batches:
                yield from results.in_parts()

    def _for_best_hits(self, run: Run, first_queries: Sequences, swapped: bool) -> Stream:
        """Finds at least the hits in each query's best targets. The filters keep to the sides that
        the user meant, even if those are `swapped`."""
        from pyswgpu.engine.homologs import ranking

        job, selection = self, self.selection
        if swapped:
            job = replace(self, scoring=self.scoring.swapped())
            selection = replace(
                selection,
                min_coverage=selection.min_target_coverage,
                min_target_coverage=selection.min_coverage,
                graded=False,
            )
        if not ranking.by_intervals(job.scoring.for_sequences(first_queries, run.targets)):
            selection = replace(selection, top=1, with_ties=True)
        announce = (lambda _: None) if swapped else _announce
        return job._of_one_round(run, announce, selection, run.queries)

    def _of_one_round(
        self, run: Run, announce: Callable[[Scoring], None], selection: Selection, queries: Blocks
    ) -> Stream:
        from pyswgpu.engine.homologs import ranking, searching  # they take a while

        rule, targets, (letters, records) = self.rule, run.targets, run.database_size

        def begin(first: Sequences) -> Pass[HitTable]:
            setup = setup_for(self.scoring, first, targets)
            _check_targets(setup.scoring, targets)
            checked = partial(_checked_queries, rule, setup.scoring)
            checked(first)  # a refusal comes before the announcement, as the only message
            announce(setup.scoring)
            database = rule.db_size or letters, records
            setup = with_statistics(
                run.workers, self.scoring, setup, selection, database, "homologs"
            )
            return Pass(
                Order(partial(searching.search, rule, selection), setup),
                partial(searching.most_queries, selection, setup.scoring, len(targets)),
                checked,
                needs_ids=selection.skip_self,
                fillings=(1, *TRANSPOSED_SHARES),
                judges_hits=True,
                tapers=rule.rounds == 1,
            )

        with closing(run.batches(queries, begin)) as done:
            for shards in done:
                results = run.joined(shards)
                if len(shards) > 1:
                    results = replace(results, hits=ranking.ordered(results.hits))
                yield replace(results, hits=ranking.finished(results, selection))


def job_of(scoring: ScoringOptions, given: HomologOptions, graded: bool) -> Homologs:
    """Checks the user's options and returns their job. If `graded`, hits get mapping qualities."""
    scoring.refuse_long_gaps("homologs")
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
        reciprocal=bool(filters.pop("reciprocal", False)),
    )
    top = options.count("top", filters.pop("top", 0))
    clashing = {"top": top, "rounds": rule.rounds > 1, "db-size": size}
    clashing["target-range"] = filters.get("target_range") is not None
    if rule.reciprocal and (name := next(filter(clashing.get, clashing), None)):
        raise OptionError(f"reciprocal compares the best hits of two whole files; leave {name} out")
    if filters.get("max_evalue") is None:
        filters["max_evalue"] = _MAX_EVALUE
    return Homologs(source, selection_of(top, filters, scoring.mode, graded), rule)


def _announce(scoring: Scoring) -> None:
    """Says which search the letters and the options have led to."""
    sides = ["DNA" if scoring.alphabet == "dna" else "protein"] * 2
    if way := scoring.translation:
        sides[not way.of_queries] = "translated DNA"
    code = f", by genetic code {way.code}" if way else ""
    log.info("searching %s queries against %s targets%s", *sides, code)


def _check_targets(scoring: Scoring, targets: Sequences) -> None:
    if scoring.steps[1] > 1:
        ScoringOptions().scoring("dna").check_letters(targets)


def _checked_queries(rule: HomologRule, scoring: Scoring, queries: Sequences) -> Sequences:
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
