"""Filters, further hits and mapping quality, against plain references."""

import random

import pytest
from reference import Scheme, alignment_of, on_strand, plain_alignment, reverse_complement, runs
from support import DATA, force_pair_shape, mutated, random_letters, related, table

from pyswgpu.base.limits import LIMITS

AFFINE = Scheme(match=2, mismatch=-3)


def waterman_eggert(query, target, scheme, count):
    forbidden, hits = {"+": set(), "-": set()}, []
    while len(hits) < count:
        options = [
            (plain_alignment(on_strand(query, s), target, scheme, forbidden[s]), s) for s in "+-"
        ]
        (score, i, end, j, *rest), strand = max(options, key=lambda option: option[0][0])
        if score == 0:
            break
        span = (i, end) if strand == "+" else (len(query) - end, len(query) - i)
        hits.append((strand, (score, *span, j, *rest)))
        for operation in "".join(operation * length for length, operation in runs(rest[-1])):
            if operation in "=X":
                forbidden[strand].add((i, j))
            i, j = i + (operation != "D"), j + (operation != "I")
    return hits


@pytest.mark.parametrize("scheme", [AFFINE, Scheme(match=2, mismatch=-1, gap_open=0, gap_extend=2)])
@pytest.mark.emulated(scheme=AFFINE)
def test_further_hits_share_no_aligned_pair(device, scheme, monkeypatch):
    rng = random.Random(1)
    unit = random_letters(rng, 25)
    repeats = "".join(mutated(rng, unit, rate=0.05) for _ in range(3))
    queries = [unit, repeats, "AC", "AAAA", random_letters(rng, 240) + repeats]
    targets = [repeats + reverse_complement(unit), repeats, "AC", "CCCC", repeats]
    expected = [
        hit
        for pair in zip(queries, targets, strict=True)
        for hit in waterman_eggert(*pair, scheme, 5)
    ]

    def found():
        hits = aligner.align_pairs(queries, targets, hits_per_pair=5, min_score=1)
        return [(hit.strand, alignment_of(hit)) for hit in hits]

    with device.aligner(**scheme.options) as aligner:
        assert found() == expected
        hits = aligner.search(queries[:1], targets, top=1, hits_per_pair=5, score_only=True)
        assert hits.score.tolist() == [hit[1][0] for hit in expected[:5]]
        force_pair_shape(monkeypatch, "threads")
        assert found() == expected
        force_pair_shape(monkeypatch, "tiles")
        monkeypatch.setattr(LIMITS, "region_side", 512)
        assert found() == expected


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


@pytest.mark.parametrize("cap", [0.5, "1M"])
@pytest.mark.parametrize("mode", ["local", "semiglobal", "overlap"])
def test_mapping_quality_is_zero_only_for_a_real_tie(device, tmp_path, mode, cap):
    rng = random.Random(3)
    names = ["unique", "near", "adjacent", "far", "strand", "target", "almost", "window-overlap"]
    reads = {name: random_letters(rng, 40) for name in names} | {"shifted": "ACG" * 13}
    gap = [
        random_letters(rng, length) for length in (50, 4090, 700_000 if mode == "local" else 9000)
    ]
    genome = "".join(
        [
            *(
                gap[1],
                reads["window-overlap"],
                reads["unique"],
                reads["near"],
                gap[0],
                reads["near"],
            ),
            *(
                reads["adjacent"] * 2,
                reads["far"],
                reads["strand"],
                reads["target"],
                reads["almost"],
            ),
            *(
                "T" + "ACG" * 20,
                gap[2],
                reads["far"],
                reverse_complement(reads["strand"]),
                reads["almost"][1:],
            ),
        ]
    )
    with device.aligner(mode=mode, max_memory=cap) as aligner:
        aligner.search(reads.items(), [genome, reads["target"]], top=1).write(tmp_path / "hits.paf")
    qualities = {row[0]: row[11] for row in table((tmp_path / "hits.paf").read_text())}
    unique = ("unique", "almost", "window-overlap", "shifted")
    assert qualities == {name: "60" if name in unique else "0" for name in reads}


def test_a_target_range_keeps_the_whole_files_evalues(cpu):
    with cpu.aligner() as aligner:
        files = DATA / "queries.fa", DATA / "proteins.fa"
        whole = aligner.search(*files, top=0, query_range=(0, 1))
        part = aligner.search(*files, top=0, query_range=(0, 1), target_range=(7, 9))
    assert list(part) == list(whole[(whole.target_index >= 7) & (whole.target_index < 9)])
