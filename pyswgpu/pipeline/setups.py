"""Settles what a run's batches share: the scoring, the strands and the statistics."""

from dataclasses import replace

from pyswgpu.engine.selection import Selection
from pyswgpu.engine.task import Setup
from pyswgpu.errors import OptionError
from pyswgpu.model.scoring.source import ScoringSource
from pyswgpu.model.sequences import Sequences
from pyswgpu.model.statistics import published
from pyswgpu.model.statistics.karlin_altschul import Statistics
from pyswgpu.pipeline import gap_advice, simulation
from pyswgpu.pipeline.workers.base import Workers


def setup_for(source: ScoringSource, queries: Sequences, targets: Sequences) -> Setup:
    """Chooses the scoring for these sequences, and refuses targets with letters that it lacks."""
    scoring = source.for_sequences(queries, targets)
    scoring.check_letters(targets)
    return Setup(scoring, source.strands(scoring))


def with_statistics(
    workers: Workers,
    source: ScoringSource,
    setup: Setup,
    selection: Selection,
    database: tuple[int, int] | None = None,
    needed_by: str = "max-evalue",
) -> Setup:
    """Adds the parameters for E-values, if the scoring has any, published or estimated.

    `database` is the number of letters and of records to count; without it, each pair counts its
    own target. If the selection needs E-values and there are none, the refusal blames `needed_by`.
    """
    scoring = setup.scoring
    needed = selection.max_evalue is not None and not selection.evalue_optional
    if needed and scoring.has_long_gaps:
        raise OptionError(
            f"{needed_by} needs E-values, and there are none with long-gap-open and "
            "long-gap-extend; use min-score, or leave those two out"
        )
    expected = scoring.mode.local and source.has_statistics and not scoring.has_long_gaps
    if expected and (known := published.lookup(scoring) or simulation.estimate(workers, scoring)):
        return replace(setup, statistics=Statistics(known, database, selection.corrected))
    if needed:
        remedy = gap_advice.remedy(workers, scoring) if expected else None
        raise OptionError(
            f"{needed_by} needs E-values, and this scoring has none: chance alignments under it "
            "grow with the sequences (the linear regime) or never score; "
            + (remedy or "raise the penalties")
        )
    if expected:
        gap_advice.warn_once(workers, source, scoring)
    return setup
