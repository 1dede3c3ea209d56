"""Reciprocal best hits are those of two whole searches."""

import random

import cluster_reference as plain
import pytest
from Bio.Data.CodonTable import standard_dna_table
from support import DNA, PROTEIN, write_fasta

from pyswgpu import OptionError
from pyswgpu.base.limits import LIMITS
from pyswgpu.cli.main import main

CODONS = {residue: codon for codon, residue in standard_dna_table.forward_table.items()}


def sides(kind):
    sequences = plain.families(DNA if kind == "dna" else PROTEIN, 7)
    queries, targets = sequences[::2], sequences[1::2]
    queries, targets = queries + targets[:6] * 3, targets + targets[3:9] * 3
    if kind == "translated":
        queries = ["".join(map(CODONS.get, each)) for each in queries]
    return queries, random.Random(1).sample(targets, len(targets))


def best(hits):
    firsts = {}
    for hit in hits:
        if firsts.setdefault(hit.query_id, (hit.evalue, hit.score)) == (hit.evalue, hit.score):
            yield hit.query_id, hit.target_id


@pytest.mark.parametrize("kind", ["protein", "dna", "translated"])
def test_against_two_whole_searches(device, kind, monkeypatch):
    queries, targets = sides(kind)
    with device.aligner() as aligner:
        forward = aligner.homologs(queries, targets, min_coverage=0.9)
        back = aligner.homologs(targets, queries, min_target_coverage=0.9)
        pairs = set(best(forward)) & {pair[::-1] for pair in best(back)}
        expected = [hit for hit in forward if (hit.query_id, hit.target_id) in pairs]
        assert 10 < len(pairs) < len(set(best(forward))) and len(dict(pairs)) < len(pairs) - 3
        for name in ("sliced_cells", "sliced_target_letters", "cells_for_seeking_copies"):
            monkeypatch.setattr(LIMITS, name, {"cpu": 0, "gpu": 0})
        for name, value in (("targets_per_pilot", 4), ("word_rows", 1e9)):
            monkeypatch.setattr(LIMITS, name, value)
        found = aligner.homologs(queries, targets, min_coverage=0.9, reciprocal=True)
    assert list(found) == expected


def test_a_range_of_queries_competes_with_the_others(cpu, tmp_path, capfd):
    files = [
        str(write_fasta(tmp_path / f"{at}.fa", own)) for at, own in enumerate(sides("protein"))
    ]
    texts = []
    for own in (":", ":20", "20:"):
        assert main(["homologs", *files, "--reciprocal", "--query-range", own, *cpu.flags]) == 0
        texts.append(capfd.readouterr())
    whole, first, second = (each.out.splitlines()[1:] for each in texts)
    assert first and second and first + second == whole
    assert f"of the {len(whole)} reciprocal pairs share a sequence" in texts[0].err


@pytest.mark.parametrize(
    "options", [{"top": 2}, {"rounds": 2}, {"db_size": 10**6}, {"target_range": (1, 2)}]
)
def test_options_that_do_not_go_with_it(cpu, options):
    with cpu.aligner() as aligner, pytest.raises(OptionError, match="two whole files"):
        aligner.homologs(["MKV"], ["MKV"], reciprocal=True, **options)
