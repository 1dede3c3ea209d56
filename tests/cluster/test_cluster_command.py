"""`pyswgpu cluster`: its formats, its files and `--resume`."""

import json
import random
import re
import shutil
from collections import Counter

import cluster_reference as plain
import pytest
from reference import reverse_complement
from support import (
    CASES,
    DATA,
    DNA,
    PROTEIN,
    failing_after,
    letters_by_id,
    random_letters,
    table,
    write_fasta,
)

from pyswgpu.base.limits import LIMITS
from pyswgpu.cli.main import main
from pyswgpu.jobs.cluster.linking import Linker

AMPLICON = "GATTACAGGCTTAACCGGTATCGATCCATGGACTGTCAAGCTAGCTTGCAGTCCGATAAGCTA"


@pytest.fixture
def cluster(cpu, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)

    def call(*words, status=0):
        assert main(["cluster", *map(str, words), *cpu.flags]) == status
        return capfd.readouterr()

    return call


def test_the_formats_as_cd_hit_and_vsearch_spell_them(cluster, tmp_path):
    records = {
        "b;size=2": AMPLICON[:26] + AMPLICON[27:],
        "a;size=5 the first": AMPLICON,
        "#c": "ACGT",
        "d": reverse_complement(AMPLICON[3:]) + "GG",
        "e": AMPLICON,
    }
    (tmp_path / "in.fa").write_text("".join(f">{name}\n{own}\n" for name, own in records.items()))
    words = "in.fa", "--min-identity", 0.9, "--order", "size"
    done = cluster(*words, "--representatives", "kept.fa", "--plot", "sizes.svg")
    assert table(done.out) == [
        ["member", "representative", "identity", "member_coverage", "representative_coverage"],
        ["b;size=2", "a;size=5", "0.9841", "1.0000", "1.0000"],
        ["a;size=5", "a;size=5", "1.0000", "1.0000", "1.0000"],
        ['"#c"', "#c", "1.0000", "1.0000", "1.0000"],
        ["d", "a;size=5", "1.0000", "0.9677", "0.9524"],
        ["e", "a;size=5", "1.0000", "1.0000", "1.0000"],
    ]
    assert "5 sequences in 2 clusters; the largest has 4, and 1 has one" in done.err
    assert (tmp_path / "kept.fa").read_text() == f">a;size=5 the first\n{AMPLICON}\n>#c\nACGT\n"
    picture = (tmp_path / "sizes.svg").read_text()
    assert "10 sequences in 2 clusters" in picture and "mathdefault" not in picture
    cluster(*words, "-o", "out.uc")
    assert [" ".join(row) for row in table((tmp_path / "out.uc").read_text())] == [
        "S 0 63 * * * * * a;size=5 *",
        "H 0 63 100.0 + 0 0 = e a;size=5",
        "H 0 62 98.4 + 0 0 25MI37M b;size=2 a;size=5",
        "S 1 4 * * * * * #c *",
        "H 0 62 100.0 - 0 0 3I2D60M d a;size=5",
        "C 0 9 * * * * * a;size=5 *",
        "C 1 1 * * * * * #c *",
    ]
    assert cluster(*words, "--format", "clstr").out.splitlines() == [
        ">Cluster 0",
        "0\t63nt, >a;size=5... *",
        "1\t63nt, >e... at +/100.00%",
        "2\t62nt, >b;size=2... at +/98.41%",
        "3\t62nt, >d... at -/100.00%",
        ">Cluster 1",
        "0\t4nt, >#c... *",
    ]
    assert {each.name for each in tmp_path.iterdir()} == {"in.fa", "kept.fa", "sizes.svg", "out.uc"}


@pytest.mark.parametrize("linkage", ["greedy", "single"])
@pytest.mark.parametrize("mode", ["local", "overlap"])
def test_alignments_in_uc_span_both_sequences(cluster, tmp_path, mode, linkage):
    path = write_fasta(tmp_path / "in.fa", plain.families(DNA))
    words = "--mode", mode, "--linkage", linkage, "--format", "uc"
    rows, letters = table(cluster(path, "--min-identity", 0.8, *words).out), letters_by_id(path)
    assert sorted(row[8] for row in rows if row[0] != "C") == sorted(letters)
    for *_, cigar, member, representative in (row for row in rows if row[0] == "H"):
        used = Counter()
        for count, operation in re.findall(r"(\d*)(\D)", cigar):
            used[operation] += int(count or 1)
        spans = used["M"] + used["D"], used["M"] + used["I"]
        own = letters[member], letters[representative]
        assert spans == tuple(map(len, own)) or (cigar == "=" and len(own[0]) == len(own[1]))


def test_only_new_representatives_are_written(cluster, tmp_path):
    sequences = plain.families(PROTEIN)
    write_fasta(tmp_path / "train.fa", sequences[:40], "train")
    write_fasta(tmp_path / "test.fa", sequences[40:], "test")
    words = "--min-identity", 0.9, "--representatives-from", "train.fa"
    done = cluster("test.fa", *words, "--representatives", "kept.fa", "--columns", "representative")
    chosen = done.out.split()[1:]
    joined, kept = sum("train" in each for each in chosen), letters_by_id(tmp_path / "kept.fa")
    assert len(chosen) == len(sequences) - 40 and {each for each in chosen if "test" in each} == {
        *kept
    }
    assert joined and f"{joined} joined given representatives, and {len(kept)} became" in done.err
    listed = cluster("test.fa", *words, "--format", "clstr").out
    assert listed.count("*") == listed.count(">Cluster") == len(set(chosen))


@pytest.mark.parametrize(("linkage", "done"), [("greedy", 60), ("single", 60), ("single", 150)])
def test_resuming(cluster, tmp_path, monkeypatch, linkage, done):
    write_fasta(tmp_path / "in.fa", plain.families(PROTEIN))
    words = "in.fa", "--min-identity", 0.9, "--linkage", linkage, "--representatives", "kept.fa"
    whole, kept = cluster(*words).out, (tmp_path / "kept.fa").read_text()
    (tmp_path / "kept.fa").unlink()
    monkeypatch.setattr(LIMITS, "clustered_sequences", 30)
    with failing_after(done), monkeypatch.context() as patch:
        patch.setattr(LIMITS, "batch_paths", 1000)
        patch.setattr(LIMITS, "batch_candidates", 1000)
        cluster(*words, "-o", "out", status=1)
    assert json.loads((tmp_path / "out.resume").read_text())["queries_done"] >= done
    assert (
        "--order was not given"
        in cluster(*words, "-o", "out", "--resume", "--order", "input", status=1).err
    )
    starts, block = [], Linker._block
    monkeypatch.setattr(Linker, "_block", lambda *own: starts.append(own[1]) or block(*own))
    cluster(*words, "-o", "out", "--resume")
    assert ((tmp_path / "out").read_text(), (tmp_path / "kept.fa").read_text()) == (whole, kept)
    assert starts[0] > 0
    assert {each.name for each in tmp_path.iterdir()} == {"in.fa", "kept.fa", "out"}


def test_a_stored_run_is_finished(cluster, tmp_path):
    shutil.copytree(CASES / "resume-3-cluster", tmp_path, dirs_exist_ok=True)
    words = DATA / "proteins.fa", "--min-identity", 0.9
    assert "resuming after" in cluster(*words, "-o", "out", "--resume").err
    assert (tmp_path / "out").read_text() == cluster(*words).out


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ("--order size", 1, "in.fa, record 2 (b;size=many): size= needs a whole number"),
        ("-o kept.fa", 2, "name a FASTA file with --representatives"),
        ("--representatives kept.fq", 2, "representatives are written as FASTA"),
        ("--representatives in.fa", 1, "is an input"),
        ("--representatives out -o out", 2, "need different files"),
        ("--format uc --columns member", 2, "columns are for the tsv format"),
        ("--columns score", 2, "there is no column 'score'"),
        ("--representatives-from gone.fa", 1, "gone.fa"),
    ],
)
def test_refusals(cluster, tmp_path, words, status, cause):
    (tmp_path / "in.fa").write_text(">a;size=2\nACGT\n>b;size=many\nACGA\n")
    assert cause in cluster("in.fa", "--min-identity", 0.9, *words.split(), status=status).err
    assert [each.name for each in tmp_path.iterdir()] == ["in.fa"]


def test_sequences_that_nothing_could_join_are_named(cluster, tmp_path):
    write_fasta(tmp_path / "in.fa", [AMPLICON, "TTAGGG" * 100, "TTAGGG" * 99, "ACG", ""])
    said = cluster("in.fa", "--min-identity", 0.9).err
    assert "record 2 (s1), and 2 more: too short or biased" in said
    said = cluster("in.fa", "--min-identity", 0.9, "--mode", "global").err
    assert "5 sequences in 4 clusters" in said and "biased" not in said
    write_fasta(tmp_path / "in.fa", [AMPLICON, "N" * 100 + AMPLICON[:60] + "N" * 100])
    assert "record 2 (s1): too short or biased" in cluster("in.fa", "--min-identity", 0.9).err


def test_a_chance_alignment_along_a_chain_does_not_pass_for_likeness(cluster, tmp_path):
    rng = random.Random(2)
    letters = random_letters(rng, 600)
    write_fasta(tmp_path / "in.fa", [letters[:300], letters[150:450], letters[300:]])
    words = "--min-coverage", 0.4, "--min-target-coverage", 0.4, "--linkage", "single"
    rows = table(cluster("in.fa", "--min-identity", 0.9, *words, "--format", "uc").out)
    assert rows[1][3] == "33.3" and rows[2][0] == "H" and float(rows[2][3]) < 10
