"""Many hits of one pair: where a long query is divided changes nothing but the work."""

import random

import numpy as np
import pytest
from homology_reference import (
    BLASTP,
    DEEPEST,
    encoded,
    expected_hits,
    rows_of_hits,
)
from reference import reverse_complement
from support import PROTEIN, random_letters

from pyswgpu import Profile
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.homologs import verifying
from pyswgpu.engine.pairs import windowing
from pyswgpu.model import drops
from pyswgpu.model.statistics.background import AMINO_ACIDS


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.emulated(seed=0)
def test_a_crowded_region_is_divided_only_where_no_hit_crosses(device, seed, monkeypatch):
    """Insertions take the copies across many slices, and some only just reach the least score."""
    monkeypatch.setitem(DEEPEST, False, 10**6)  # so that no hit is split
    monkeypatch.setattr(drops, "deepest_allowed", lambda *_: 10**6)
    rng = random.Random(seed)
    target = random_letters(rng, 30, "CDEFHIKMNWY")

    def copy():
        first, step = rng.choice([0, 0, 22]), rng.choice([2, 3, 10])
        islands = [target[at : at + step] for at in range(first, 30, step)]
        return ("P" * rng.randrange(12 * step - 12)).join(islands)

    def rows_of(query, _=None):
        return [{b: 12 if a == b else -20 for b in AMINO_ACIDS} for a in query]

    query = "".join(copy() + "G" * rng.choice([9, 200, 500]) for _ in range(12))
    expected = expected_hits([query], [target], BLASTP, 60, 0, rows_of=rows_of)
    divided, parts = verifying.divided, []
    monkeypatch.setattr(
        verifying, "divided", lambda *given: parts.append(divided(*given[:-1], 110)) or parts[-1]
    )
    profile = Profile([[*row.values()] for row in rows_of(query)], query)
    monkeypatch.setattr(LIMITS, "fall_per_rise", 0.1)
    with device.aligner() as aligner:
        hits = aligner.homologs(
            profile, [target], correction=False, max_evalue=1e300, min_score=60, hits_per_pair=0
        )
    assert sorted(rows_of_hits(hits)) == sorted(expected)
    assert max(hits.query_end - hits.query_start) > 110
    assert len(parts[0]) > 1


def test_work_on_a_contig_grows_only_as_its_copies_of_a_gene_do(cpu, monkeypatch):
    rng = random.Random(2)
    protein = random_letters(rng, 30, PROTEIN)
    solve, cells = windowing.solve, []

    def counting(task, pairs, *arguments, rows, **keywords):
        heights = rows[1] - rows[0] if rows else task.queries.lengths[pairs.query]
        cells[-1] += int(heights @ (pairs.target_stop - pairs.target_start))
        return solve(task, pairs, *arguments, rows=rows, **keywords)

    monkeypatch.setattr(windowing, "solve", counting)
    with cpu.aligner() as aligner:
        for copies in (100, 400):
            cells.append(0)
            contig = "".join(encoded(rng, protein) + "N" * 60 for _ in range(copies))
            assert np.count_nonzero(aligner.homologs([contig], [protein]).identity == 1) == copies
    assert cells[1] < 6 * cells[0]


@pytest.mark.parametrize("apart", [30, 3000, 90_000])
@pytest.mark.parametrize("sides", ["dna", "query", "target"])
def test_of_equal_copies_the_first_along_their_strand_is_kept(device, sides, apart):
    rng = random.Random(1)
    protein = random_letters(rng, 40, PROTEIN)
    gene = encoded(rng, protein)
    contig = "N" * 3000 + gene + "N" * apart + gene + "N" * 600
    with device.aligner() as aligner:
        for letters, start in ((contig, 3000), (reverse_complement(contig), 720 + apart)):
            given = {
                "dna": ([letters], [gene]),
                "query": ([letters], [protein]),
                "target": ([protein], [letters]),
            }
            (hit,) = aligner.homologs(*given[sides], hits_per_pair=1)
            assert (hit.target_start if sides == "target" else hit.query_start) == start
