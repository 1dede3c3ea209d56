"""With a second pair of gap costs, given pairs get the score and the path of the plain matrix.

Each kind of mode, blocking and alphabet is a kernel to compile, so the tests share a few of them.
"""

import dataclasses
import random
from functools import cache

import pytest
from Bio.Align import PairwiseAligner
from reference import (
    Scheme,
    alignment_of,
    check_hit,
    on_strand,
    plain_alignment,
    plain_quality,
    reverse_complement,
    runs,
)
from support import (
    PROTEIN,
    failing_after,
    force_pair_shape,
    mutated,
    random_letters,
    table,
    write_fasta,
)

from pyswgpu import InputError, OptionError
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.pairs import walking
from pyswgpu.formats import aligned
from pyswgpu.plan.regions import Region


def scheme_of(mode, match, mismatch, *costs):
    names = "gap_open", "gap_extend", "long_gap_open", "long_gap_extend"
    return Scheme(mode, match=match, mismatch=mismatch, **dict(zip(names, costs, strict=True)))


SCORES = {
    "minimap2": (2, -4, 4, 2, 24, 1),
    "many-ties": (1, -2, 0, 2, 2, 1),
    "free-extension": (3, -2, 2, 3, 20, 0),
    "fractional": (1, -1.5, 1.25, 1.5, 9.5, 0.25),
    "all-32-bits": (40_000, -30_001, 1023, 39_999, 2**22 - 1, 999),
}
MINIMAP2 = scheme_of("local", *SCORES["minimap2"])
FLAGS = [f"--{name.replace('_', '-')}={value}" for name, value in MINIMAP2.options.items()]


def planted_pairs(rng):
    """Their gaps cross the borders of stripes, of tiles at 256 and of bands and halves at 512."""
    base, unit = random_letters(rng, 1150), random_letters(rng, 7)
    around_the_tie = "".join(base[at : at + 100] for at in range(0, 1100, 119 + rng.randrange(3)))
    pairs = [
        (mutated(rng, base[:400] + base[700:], rate=0.03), base),
        (base[:500] + base[540:], base),  # the border is crossed before the long gap has won
        (base[:512] + base[768:], base),
        (around_the_tie, base),
        (base[600:], base),
        (base[:300] + random_letters(rng, 300) + base[550:900], base[:900]),  # two gaps touch
        (unit * 60, mutated(rng, unit * 130, rate=0.01)),
        (mutated(rng, base[:600], rate=0.3), base[:600]),
        (base[:30], ""),
    ]
    return pairs + [(target, query) for query, target in pairs]


@cache
def case(name, mode):
    scheme, pairs = scheme_of(mode, *SCORES[name]), planted_pairs(random.Random(name + mode))
    return scheme, *zip(*pairs, strict=True), [plain_alignment(*pair, scheme) for pair in pairs]


def alignments(hits):
    return [alignment_of(hit) for hit in hits]


@pytest.mark.emulated(name="minimap2", mode="global")
@pytest.mark.parametrize(
    ("name", "mode"),
    [
        *(("minimap2", "global"), ("minimap2", "local"), ("fractional", "overlap")),
        *(("many-ties", "local"), ("free-extension", "semiglobal"), ("all-32-bits", "global")),
    ],
)
def test_every_shape_gives_the_plain_matrix_s_path(device, name, mode, monkeypatch):
    scheme, queries, targets, expected = case(name, mode)
    monkeypatch.setattr(LIMITS, "anchored_cells", 100_000)
    monkeypatch.setattr(LIMITS, "band_rows", 64)
    with device.aligner(strand="forward", **scheme.options) as aligner:
        scores = aligner.align_pairs(queries, targets, score_only=True).score
        assert scores.tolist() == [score for score, *_ in expected]
        for shape in ("warps", "threads", "tiles"):
            force_pair_shape(monkeypatch, shape)
            assert alignments(aligner.align_pairs(queries, targets)) == expected, shape


@pytest.mark.parametrize("limit", ["walked_side", "region_side"])
@pytest.mark.parametrize("mode", ["global", "local"])
def test_bands_and_halved_regions_give_that_path(device, mode, limit, monkeypatch):
    scheme, queries, targets, expected = case("minimap2", mode)
    force_pair_shape(monkeypatch, "tiles")
    monkeypatch.setattr(LIMITS, limit, 512)
    with device.aligner(strand="forward", **scheme.options) as aligner:
        assert alignments(aligner.align_pairs(queries, targets)) == expected


@pytest.mark.parametrize("shape", ["warps", "tiles"])
@pytest.mark.parametrize(("name", "mode"), [("minimap2", "global"), ("many-ties", "local")])
def test_a_threshold_at_the_optimum_keeps_its_ties(device, name, mode, shape, monkeypatch):
    scheme, queries, targets, expected = case(name, mode)
    force_pair_shape(monkeypatch, shape)
    with device.aligner(strand="forward", **scheme.options) as aligner:
        for query, target, best in zip(queries, targets, expected, strict=True):
            assert alignments(aligner.align_pairs([query], [target], min_score=best[0])) == [best]


@pytest.mark.parametrize("mode", ["global", "local"])
def test_scores_are_those_of_biopython_s_general_gap_function(device, mode):
    scheme, rng = scheme_of(mode, 3, -3, 2, 2, 5, 1), random.Random(mode)
    peer = PairwiseAligner(mode=mode, substitution_matrix=scheme.table)
    peer.gap_score = lambda _, length: scheme.gap(length)
    targets = [random_letters(rng, rng.randrange(15, 35)) for _ in range(8)]
    queries = [mutated(rng, each[:8] + each[rng.randrange(8, 20) :]) or "A" for each in targets]
    queries = [on_strand(query, rng.choice("+-")) for query in queries]
    with device.aligner(**scheme.options) as aligner:
        for query, target in zip(queries + targets, targets + queries, strict=True):
            hit = aligner.align(query, target)
            assert hit.score == max(peer.score(target, on_strand(query, sign)) for sign in "+-")
            check_hit(hit, query, target, scheme)


def test_proteins_under_a_matrix(device):
    rng = random.Random(1)
    scheme = Scheme("global", 9.5, 2, matrix="BLOSUM62", long_gap_open=20, long_gap_extend=0.25)
    whole = random_letters(rng, 400, PROTEIN)
    short = mutated(rng, whole[:100] + whole[250:], PROTEIN, 0.3)
    with device.aligner(**scheme.options) as aligner:
        for pair in ((short, whole), (whole, short)):
            assert alignment_of(aligner.align(*pair)) == plain_alignment(*pair, scheme)


def test_gaps_of_kilobases_on_the_reverse_strand_under_the_smallest_cap(device, monkeypatch):
    rng = random.Random(2)
    first, second, third = (random_letters(rng, 9000, "ACG") for _ in range(3))
    query = reverse_complement(first + "T" * 5000 + second + third)
    target = first + second + "T" * 12_000 + third
    halves, bands = Region.halves, walking.Lines.band_above
    used = set()
    monkeypatch.setattr(Region, "halves", lambda *given: used.add("halves") or halves(*given))
    monkeypatch.setattr(walking.Lines, "band_above", lambda *it: used.add("bands") or bands(*it))
    scheme = dataclasses.replace(MINIMAP2, mode="global")
    with device.aligner(max_memory="1M", strand="reverse", **scheme.options) as aligner:
        hit = aligner.align(query, target)
    assert (hit.score, hit.cigar) == (54_000 - 5024 - 12_024, "9000=5000I9000=12000D9000=")
    assert used == {"halves", "bands"}


def test_further_hits_span_long_gaps_in_a_target_that_is_cut_into_windows(device):
    rng = random.Random(3)
    query, target = random_letters(rng, 200), ""
    for gap in (165, 0, 160, 90, 155):  # most make a hit longer than the first pair could afford
        copy = query[:100] + random_letters(rng, gap) + query[100:]
        target += random_letters(rng, rng.randrange(1500, 2000)) + copy
    scheme = scheme_of("local", 2, -4, 4, 6, 24, 1)
    with device.aligner(strand="forward", **scheme.options) as aligner:
        hits = aligner.align_pairs([query], [target], hits_per_pair=0, min_score=205)
    assert len(hits) == 5
    forbidden = set()
    for hit in hits:
        assert alignment_of(hit) == plain_alignment(query, target, scheme, forbidden)
        row, column = hit.query_start, hit.target_start
        for length, operation in runs(hit.cigar):
            if operation in "=X":
                forbidden |= {(row + at, column + at) for at in range(length)}
            row, column = row + length * (operation != "D"), column + length * (operation != "I")


def test_a_rival_with_a_long_gap_lowers_the_mapping_quality(cpu, tmp_path):
    rng = random.Random(4)
    query = random_letters(rng, 300)
    best, rival = (query[:150] + random_letters(rng, gap) + query[150:] for gap in (100, 120))
    target = best + random_letters(rng, 500) + rival
    with cpu.aligner(**MINIMAP2.options) as aligner:
        hits = aligner.align_pairs([query], [target])
    hits.write(tmp_path / "hits.paf")
    quality = int(table((tmp_path / "hits.paf").read_text())[0][11])
    assert 0 < quality == plain_quality(hits[0], query, {"0": target}, MINIMAP2) < 60


def test_the_host_rescores_a_path_as_the_kernels_do(cpu):
    scheme, queries, targets, expected = case("minimap2", "global")
    with cpu.aligner(strand="forward", **scheme.options) as aligner:
        results = aligner.align_pairs(queries, targets)._results
    for row, (score, *_) in enumerate(expected):
        assert aligned.running_scores(results[row : row + 1])[-1] == score


def test_a_filter_on_identity_keeps_what_passes(cpu):
    scheme, queries, targets, _ = case("minimap2", "global")
    with cpu.aligner(**scheme.options) as aligner:
        passing = [hit for hit in aligner.align_pairs(queries, targets) if hit.identity >= 0.7]
        assert list(aligner.align_pairs(queries, targets, min_identity=0.7)) == passing
    assert 0 < len(passing) < len(queries)


def test_the_command_resumes_only_under_the_same_costs(cli, tmp_path):
    _, queries, targets, expected = case("minimap2", "local")
    files = write_fasta(tmp_path / "q.fa", queries[:4]), write_fasta(tmp_path / "t.fa", targets[:4])
    words = *files, "--paired", "--strand=forward", *FLAGS, "--columns=score,evalue,cigar"
    words += "-o", tmp_path / "out.tsv"
    with failing_after(2):
        cli(*words, status=1)
    assert "long-gap-open" in cli(*words, "--resume", "--long-gap-open=25", status=1).err
    cli(*words, "--resume")
    wanted = [[f"{score:.0f}", "NA", cigar] for score, *_, cigar in expected[:4]]
    assert table((tmp_path / "out.tsv").read_text())[1:] == wanted


@pytest.mark.parametrize(
    ("words", "remedy"),
    [
        (FLAGS, "--paired"),
        ([*FLAGS, "--paired", "--max-evalue=1"], "use min-score"),
        (["--paired", "--long-gap-open=24"], "give both"),
        (["--paired", "--long-gap-extend=1"], "give both"),
        (["--paired", "--long-gap-open=24", "--long-gap-extend=2"], "below gap-extend (2)"),
        (["--paired", "--long-gap-open=5", "--long-gap-extend=1"], "above gap-open (5)"),
        (["--paired", "--long-gap-open=600", "--long-gap-extend=0.001"], "fewer decimals"),
    ],
)
def test_the_command_refuses_in_one_line(cli, tmp_path, words, remedy):
    file = write_fasta(tmp_path / "one.fa", ["ACGTTGCA"])
    done = cli(file, file, *words, status=2)
    assert remedy in done.err and done.err.count("\n") == 1 and not done.out


def test_what_needs_the_sweep_refuses_them_in_python(cpu):
    with cpu.aligner(**MINIMAP2.options) as aligner:
        for method in (aligner.search, aligner.stream, aligner.scores, aligner.homologs):
            with pytest.raises(OptionError, match="align_pairs"):
                method(["ACGT"], ["ACGT"])


def test_the_range_of_scores_is_judged_by_the_cheaper_costs(device):
    scheme, target = scheme_of("global", 1, -1, 0, 3_000_000, 4_000_000, 1000), "AC" * 1000
    with device.aligner(strand="forward", **scheme.options) as aligner:
        assert alignment_of(aligner.align("G", target)) == plain_alignment("G", target, scheme)
        with pytest.raises(InputError, match="32 bits"):
            aligner.align("G", target * 1100)
