"""Equal ambiguity codes are identical columns, except in SAM."""

import random

import pytest
from reference import Scheme, check_hit, reverse_complement, runs
from support import CASES, mutated, random_letters, table

LETTERS = "ACGT" * 8 + "NNNNRYKMSWBDHVXU"


def strains(rng, count, rate):
    founder = random_letters(rng, 120, LETTERS)
    copies = (mutated(rng, founder, LETTERS, rate) for _ in range(count))
    return [reverse_complement(each) if rng.random() < 0.5 else each for each in copies]


@pytest.mark.parametrize("mode", ["local", "global"])
def test_every_column_is_labelled_by_its_letters(cpu, mode):
    rng, scheme = random.Random(mode), Scheme(mode, match=2, mismatch=-3)
    queries, targets = [*strains(rng, 8, 0.2), "ACGT" * 9, "", "NNRY"], strains(rng, 2, 0.2)
    targets += [*queries[:3], ""]
    with cpu.aligner(alphabet="dna", **scheme.options) as aligner:
        hits = aligner.search(queries, targets, hits_per_pair=1 + (mode == "local"))
        for hit, query, target in zip(hits, hits.query_index, hits.target_index, strict=True):
            check_hit(hit, queries[query], targets[target], scheme)
        check_hit(aligner.align(*queries[:2]), *queries[:2], scheme)


@pytest.mark.parametrize("mode", ["local", "semiglobal", "global"])
def test_no_bound_on_identity_loses_a_hit(cpu, mode):
    family = strains(random.Random(mode), 14, 0.03)
    with cpu.aligner(alphabet="dna", mode=mode) as aligner:
        every = list(aligner.search(family, family, top=0))
        for least in (0.85, 0.95, 1):
            passing = aligner.search(family, family, top=0, min_identity=least, min_length=100)
            long = [hit for hit in every if sum(n for n, _ in runs(hit.cigar)) >= 100]
            assert list(passing) == [hit for hit in long if hit.identity >= least] != []


@pytest.mark.parametrize("verb", [[], ["homologs"]])
def test_a_genome_is_identical_to_itself(cli, verb):
    genome = CASES / "misleading/ambiguous.fa"
    (row, *_) = table(cli(*verb, genome, genome, "--min-identity=1", "--format=paf").out)
    assert row[1] == row[9] == row[10] and (row[12], row[-1]) == ("NM:i:0", f"cg:Z:{row[1]}=")


@pytest.mark.parametrize("matrix", [None, "NUC.4.4"])
@pytest.mark.parametrize("turned", [str, reverse_complement])
def test_in_sam_only_bases_match(cpu, tmp_path, matrix, turned):
    flank = random_letters(random.Random(1), 60)
    target = flank[:20] + "N" + flank[20:40] + "RY" + flank[40:]
    with cpu.aligner(matrix=matrix) as aligner:
        hits = aligner.search([turned(target), flank[:20]], [target])
        hits.write(tmp_path / "hits.sam")
    first, second = table((tmp_path / "hits.sam").read_text())[-2:]
    assert hits[0].cigar == "63=" and second[5] == "20="
    assert [first[5], *first[-2:]] == ["20=1X20=2X20=", "NM:i:3", "MD:Z:20N20R0Y20"]
