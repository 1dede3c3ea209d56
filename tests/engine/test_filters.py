"""Filters and mapping quality, against plain references."""

import random

import pytest
from reference import Scheme
from support import DATA, related

AFFINE = Scheme(match=2, mismatch=-3)


FILTERS = [
    {"min_score": 40},
    {"max_evalue": 0.5},
    {"min_identity": 0.95},
    {"min_coverage": 0.5},
    {"skip_self": True},
    {"min_identity": 0.9, "min_coverage": 0.2, "skip_self": True, "hits_per_pair": 3},
    {"min_identity": 1, "max_evalue": 100, "hits_per_pair": 2},
]


@pytest.mark.parametrize("top", [0, 1, 3])
@pytest.mark.parametrize("filters", FILTERS, ids=lambda filters: "+".join(filters))
def test_filters_come_before_top(cpu, filters, top):
    rng = random.Random(2)
    letters = related(rng, [rng.randrange(20, 90) for _ in range(150)])
    targets = [(f"s{n}" if n % 3 else "s0", sequence) for n, sequence in enumerate(letters)]
    queries = targets[:8]

    def passes(hit, length):
        return (
            hit.score >= filters.get("min_score", 0)
            and hit.evalue <= filters.get("max_evalue", 1e99)
            and hit.identity >= filters.get("min_identity", 0)
            and (hit.query_end - hit.query_start) / length >= filters.get("min_coverage", 0)
            and not (filters.get("skip_self") and hit.query_id == hit.target_id)
        )

    with cpu.aligner() as aligner:
        every = aligner.search(
            queries, targets, top=0, hits_per_pair=filters.get("hits_per_pair", 1)
        )
        found = aligner.search(queries, targets, top=top, **filters)
    expected, seen = [], {}
    for hit, query, target in zip(every, every.query_index, every.target_index, strict=True):
        if passes(hit, len(letters[query])):
            ranks = seen.setdefault(query, {})
            if ranks.setdefault(target, len(ranks)) < (top or len(targets)):
                expected.append(hit)
    assert list(found) == expected and 0 < len(expected) < len(every)


def test_paired_filters_drop_rows(cpu):
    queries, targets = (
        [("a", "ACGTACGTAC"), ("b", "ACGTACGTAC"), ("c", "ACGTGGGGGG")],
        [("a", "ACGTACGTAC")] * 3,
    )
    with cpu.aligner() as aligner:
        hits = aligner.align_pairs(queries, targets, skip_self=True, min_coverage=0.9)
        assert hits.query_id.tolist() == ["b"]
        with pytest.raises(TypeError, match="min_scor"):
            aligner.align_pairs(queries, targets, min_scor=1)


def test_a_target_range_keeps_the_whole_files_evalues(cpu):
    with cpu.aligner() as aligner:
        files = DATA / "queries.fa", DATA / "proteins.fa"
        whole = aligner.search(*files, top=0, query_range=(0, 1))
        part = aligner.search(*files, top=0, query_range=(0, 1), target_range=(7, 9))
    assert list(part) == list(whole[(whole.target_index >= 7) & (whole.target_index < 9)])
