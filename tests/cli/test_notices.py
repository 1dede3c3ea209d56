"""What a run says about its search and its results."""

import random
import re
from functools import partial

import pytest
from homology_reference import encoded
from support import CASES, DATA, PROTEIN, mutated, random_letters, table, write_fasta

from pyswgpu.formats import plot

MISLEADING = CASES / "misleading"
ENZYME, CONTIG = MISLEADING / "enzyme.faa", MISLEADING / "contig.fa"
STRAINS = MISLEADING / "strain-b.fa", MISLEADING / "strain-a.fa"


@pytest.mark.parametrize(
    ("sides", "options", "search"),
    [
        ((ENZYME, ENZYME), "", "protein queries against protein targets"),
        ((CONTIG, CONTIG), "--genetic-code 11", "DNA queries against DNA targets"),
        (
            (ENZYME, CONTIG),
            "--alphabet protein --rounds 2",
            "protein queries against translated DNA",
        ),
        ((CONTIG, ENZYME), "--alphabet protein", "translated DNA queries against protein targets"),
        (
            (CONTIG, CONTIG),
            "--query-alphabet protein --target-alphabet PROTEIN",
            "protein queries against protein",
        ),
    ],
)
def test_the_first_message_names_the_search(cli, sides, options, search):
    done = cli("homologs", *sides, *options.split(), "--no-correction")
    assert done.err.startswith(f"pyswgpu: searching {search}")
    assert done.err.count("searching") == 1 and len(table(done.out)) > 1


@pytest.mark.parametrize(
    ("letters", "options"),
    [
        ("MKHRDSWYVCG", ""),
        ("ACGTNACGTKW", "--genetic-code 11"),
        ("ACGT", "--genetic-code 1"),
        ("ACGT", "--alphabet protein"),
        ("ACGT", "--query-alphabet protein"),
    ],
)
def test_a_peptide_spelled_in_nucleotide_codes_is_sought_in_translation(
    cli, tmp_path, letters, options
):
    rng = random.Random(1)
    peptide = random_letters(rng, 50, letters)
    genome = random_letters(rng, 300) + encoded(rng, peptide) + random_letters(rng, 300)
    sides = write_fasta(tmp_path / "q.fa", [peptide]), write_fasta(tmp_path / "t.fa", [genome])
    found = cli("homologs", *sides, *options.split(), "--columns", "target_start,cigar").out
    assert table(found)[1] == ["301", "50="]


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ("--alphabet protein", 1, "--query-alphabet or --target-alphabet"),
        ("--match 1 --query-alphabet protein", 2, "the scoring options are for dna"),
        ("--matrix PAM30 --query-alphabet dna --target-alphabet dna", 2, "are for protein"),
    ],
)
def test_alphabets_that_make_no_search_are_refused(cli, options, status, cause):
    said = cli("homologs", CONTIG, CONTIG, *options.split(), status=status).err
    assert cause in said and said.count("\n") == 1


@pytest.mark.parametrize("verb", ["homologs", "align"])
def test_queries_too_short_for_the_threshold_are_counted(cli, tmp_path, verb):
    (genome,) = re.findall(r"[ACGT\n]{1000,}", (DATA / "lambda.fa").read_text())
    genome = genome.replace("\n", "")
    stranger = random_letters(random.Random(1), 60)
    queries = write_fasta(tmp_path / "q.fa", [genome[:60], genome[900:912], "", stranger, "ACGTAC"])
    words = verb, queries, DATA / "lambda.fa", "--hits-per-pair=1", "--max-evalue"
    (warning,) = re.findall(r"warning: .*too short.*", cli(*words, 0.001).err)
    assert "record 2 (s1), and 1 more" in warning
    assert "pyswgpu find" in warning and "--max-evalue" in warning
    assert "too short" not in cli(*words, 1e6).err


def test_a_translated_query_is_too_short_by_its_residues(cli, tmp_path):
    queries = write_fasta(
        tmp_path / "q.fa", [random_letters(random.Random(2), n) for n in (150, 12)]
    )
    said = cli("homologs", queries, DATA / "proteins.fa").err
    assert "record 2 (s1): this query is too short" in said


@pytest.mark.parametrize("mode", ["local", "global", "semiglobal"])
def test_the_plain_command_says_where_an_alignment_crosses_a_drop(cli, tmp_path, monkeypatch, mode):
    cli = partial(cli, "align", "--mode", mode)
    drawn, paths = [], plot._matching_paths
    monkeypatch.setattr(plot, "_matching_paths", lambda one: drawn.extend(paths(one)) or paths(one))
    done = cli(*STRAINS, "--columns", "query_start,query_end", "--plot", tmp_path / "a.svg")
    assert table(done.out)[1:] == [["1", "7000"]]
    assert "(b) from 2,801 to 4,000, against a: this alignment crosses" in done.err
    assert [path[1, [0, -1]].tolist() for path in drawn] == [[0, 2800], [4000, 7000]]
    assert "crosses" in cli(*STRAINS, "--paired", "--max-memory", "1M").err
    assert "crosses" not in cli(STRAINS[0], STRAINS[0]).err


def test_homologs_counts_the_lists_that_top_cut(cli):
    sides = DATA / "queries.fa", DATA / "proteins.fa"
    rows = table(cli("homologs", *sides, "--columns", "query,target").out)[1:]
    targets = [len({t for q, t in rows if q == query}) for query in {row[0] for row in rows}]
    top = min(targets)
    cut = sum(count > top for count in targets)
    assert (
        1 < cut < len(targets)
        and f"cut the list for {cut} queries" in cli("homologs", *sides, "--top", top).err
    )
    plasmid = MISLEADING / "plasmid.fa", MISLEADING / "alleles.fa"
    assert (
        "wrote 4 hits; --top cut the list for 1 query" in cli("homologs", *plasmid, "--top", 1).err
    )
    assert "cut the list" not in cli("homologs", *plasmid, "--top", 4).err


def test_rounds_say_when_a_target_got_in_and_with_what_evalue(cli, tmp_path):
    rng = random.Random(3)
    chain = [random_letters(rng, 150, PROTEIN)]
    for _ in range(12):
        chain.append(mutated(rng, chain[-1], PROTEIN, 0.22))
    strangers = [random_letters(rng, 150, PROTEIN) for _ in range(30)]
    sides = (
        write_fasta(tmp_path / "q.fa", chain[:1]),
        write_fasta(tmp_path / "t.fa", chain + strangers),
    )
    entries = {}
    for rounds in (1, 2, 3):
        header, *rows = table(cli("homologs", *sides, "--rounds", rounds, "--max-evalue", 5).out)
        for row in rows:
            if float(row[9]) <= 0.001:
                entries.setdefault(row[1], [str(rounds), row[9]])
        assert (header[-2:] == ["first_round", "first_evalue"]) == (rounds > 1)
    assert [row[-2:] for row in rows] == [entries.get(row[1], ["NA", "NA"]) for row in rows]
    assert {"1", "2", "NA"} <= {row[-2] for row in rows}


def test_each_domain_has_the_evalue_with_which_it_got_in(cli):
    words = "homologs", MISLEADING / "domain.sto", MISLEADING / "modular.faa", "--columns"
    first = table(cli(*words, "target_start,evalue").out)[1:]
    later = table(cli(*words, "target_start,first_evalue", "--rounds", 3).out)[1:]
    assert len(first) == 4 and sorted(later) == sorted(first)


@pytest.mark.parametrize("mode", ["local", "global"])
def test_a_matrix_without_any_usual_letter_has_no_drops(cpu, mode, caplog):
    with cpu.aligner(mode=mode, matrix={"JJ": 5, "OO": 5, "JO": -4}) as aligner:
        hits = aligner.align_pairs(["J" * 200], ["J" * 100 + "O" * 200 + "J" * 100])
    assert hits.cigar.tolist() == ["100=200D100="] and "crosses" not in caplog.text
