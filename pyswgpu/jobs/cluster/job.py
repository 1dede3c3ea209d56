"""The clustering job: its options, its checks, and the way from ranks back to the sequences."""

import logging
from collections.abc import Generator
from dataclasses import dataclass, field
from typing import TypedDict

import numpy as np

from pyswgpu.base import options
from pyswgpu.base.arrays import Array, Ragged
from pyswgpu.engine.selection import Selection
from pyswgpu.engine.task import Setup
from pyswgpu.errors import OptionError
from pyswgpu.jobs.cluster.linking import Linker, Step
from pyswgpu.jobs.cluster.ranks import ORDERS, Ranks, abundances
from pyswgpu.jobs.filters import Filters, selection_of
from pyswgpu.model import cigars
from pyswgpu.model.clustering import Clustering
from pyswgpu.model.scoring.choices import ScoringOptions
from pyswgpu.model.sequences import Sequences
from pyswgpu.model.tables import HitTable, Paths
from pyswgpu.pipeline.job import Run
from pyswgpu.pipeline.setups import setup_for, with_statistics

log = logging.getLogger(__name__)

LINKAGES = "greedy", "single"
_COVERAGE, _MAX_EVALUE = 0.8, 0.001  # the documented defaults


class ClusterOptions(TypedDict, total=False):
    """These are the keywords that `cluster` takes beside `min_identity`."""

    min_coverage: float
    min_target_coverage: float
    max_evalue: float
    correction: bool
    order: str
    linkage: str


@dataclass(frozen=True)
class Cluster:
    """This job clusters a run's queries. Its targets are the given representatives.

    It yields each `Step`, and then the `Clustering`. To go on with an unfinished run, it takes the
    sum of that run's steps: the ranks that are `done`, and their `links`.
    """

    scoring: ScoringOptions
    selection: Selection
    order: str
    single: bool
    done: int = 0
    links: Array = field(default_factory=lambda: np.zeros((0, 2), np.int64))

    def results(self, run: Run) -> Generator[Step | Clustering, None, None]:
        members, given = run.every_query(), run.targets
        setup = self._setup(run, members, given)
        sides = [setup.scoring.check_letters(side) for side in (given, members) if side]
        sequences = Sequences.concatenate(sides or [members])
        abundance = np.ones(len(sequences), np.int64)
        if self.order == "size":
            abundance[len(given) :] = abundances(members)
        is_dna = setup.scoring.alphabet == "dna"
        ranks = Ranks.of(sequences, len(given), is_dna, abundance, self.order)
        linker = Linker(run, setup, self.selection, sequences, ranks)
        yield from linker.steps(self.single, self.done, self.links)
        if self.selection.max_evalue:
            _warn_of_unlinkable(linker, ranks, members)

        yield Clustering(
            sequences,
            len(given),
            is_dna,
            np.argsort(ranks.rank, kind="stable"),
            ranks.sequence[linker.root[ranks.rank]],
            abundance,
            self.single,
            _alignments(linker, sequences.lengths[ranks.sequence])[ranks.rank],
        )

    def _setup(self, run: Run, members: Sequences, given: Sequences) -> Setup:
        setup = setup_for(self.scoring, members, given or members)
        for queries, targets in ((members, members), (members, given), (given, members)):
            setup.scoring.check_range(queries, targets, paired=False)
        database = members.letters.total + given.letters.total, len(members) + len(given)
        needed_by = "clustering in local mode"
        return with_statistics(
            run.workers, self.scoring, setup, self.selection, database, needed_by
        )


def _warn_of_unlinkable(linker: Linker, ranks: Ranks, members: Sequences) -> None:
    """Names the sequences that are alone, and whose alignment to themselves is no link either."""
    rows = ranks.sequence - (len(ranks.rank) - len(members))
    alone = np.flatnonzero((np.bincount(linker.root, minlength=len(rows)) == 1) & (rows >= 0))
    unlinkable = rows[linker.unlinkable(alone[members.lengths[rows[alone]] > 0])]
    if len(unlinkable):
        log.warning(
            "%s%s: too short or biased for even a perfect match to be a link, so only equal "
            "sequences can join; --mode global needs no E-value",
            members.place(int(unlinkable.min())),
            f", and {len(unlinkable) - 1:,} more" * (len(unlinkable) > 1),
        )


def _alignments(linker: Linker, lengths: Array) -> HitTable:
    """Returns each rank's alignment to its representative. That of a representative pairs each of
    its letters with itself."""
    every, zeros = np.arange(len(lengths)), 0 * lengths
    runs = Ragged(4 * lengths + cigars.IDENTICAL, every, lengths.clip(max=1))
    whole = Paths(zeros, lengths, zeros, lengths, lengths, lengths, zeros, zeros > 0, runs)
    own = HitTable(every, every, np.ones(len(every), np.int8), zeros, whole)
    members, rows = np.flatnonzero(linker.root != every), every.copy()
    rows[members] = len(every) + np.arange(len(members))
    return HitTable.concatenate([own, linker.alignments(members)])[rows]


def job_of(scoring: ScoringOptions, min_identity: float, given: ClusterOptions) -> Cluster:
    """Checks the user's options and returns their job."""
    if unknown := given.keys() - ClusterOptions.__optional_keys__:
        raise TypeError(f"unexpected keyword argument '{min(unknown)}'")
    scoring.refuse_long_gaps("clustering")
    if not options.share("min-identity", min_identity):
        raise OptionError("min-identity must be above 0")
    filters = Filters(
        min_identity=min_identity,
        min_coverage=given.get("min_coverage", _COVERAGE),
        min_target_coverage=given.get("min_target_coverage", _COVERAGE),
        max_evalue=given.get("max_evalue", _MAX_EVALUE if scoring.mode.local else None),
        correction=given.get("correction", True),
        min_length=1,  # the warning below takes the place of that about a lone min-identity
    )
    covers = filters["min_coverage"] or filters["min_target_coverage"]
    if scoring.mode.free_query_ends and not (covers or scoring.mode.local):
        log.warning("without a coverage, a few letters at their ends link two sequences")
    return Cluster(
        scoring,
        selection_of(0, filters, scoring.mode, graded=False),
        options.choice("order", given.get("order", ORDERS[0]), ORDERS),
        options.choice("linkage", given.get("linkage", LINKAGES[0]), LINKAGES) == "single",
    )
