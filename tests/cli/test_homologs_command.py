"""`pyswgpu homologs` as its users run it, beside BLAST+ where that is installed."""

import gzip
import io
import random
import re
from urllib.parse import unquote

import pytest
from Bio import SearchIO
from Bio.Seq import Seq
from homology_reference import BLASTP, encoded
from reference import reverse_complement
from support import (
    DATA,
    PROTEIN,
    SMALL_STEPS,
    letters_by_id,
    mutated,
    random_letters,
    run,
    table,
    tool,
    write_fasta,
)

from pyswgpu.formats.blast6 import FIELDS

QUERIES, PROTEINS = DATA / "queries.fa", DATA / "proteins.fa"
BLAST_FIELDS = (
    "qseqid sseqid pident length mismatch gapopen qstart qend sstart send qlen slen score nident "
    "positive ppos gaps qframe sframe frames sstrand qcovhsp qcovs stitle qseq sseq btop"
)


@pytest.fixture
def genes(tmp_path):
    """Two proteins, and a contig with a gene for each, the second on the other strand."""
    rng = random.Random(5)
    proteins = [random_letters(rng, length, PROTEIN) for length in (130, 90)]
    first = encoded(rng, proteins[0][:50] + "WC" + proteins[0][50:100] + "W" + proteins[0][101:])
    second = reverse_complement(encoded(rng, proteins[1][:40] + proteins[1][41:]))
    contig = "TAATAATAAC" + first + "TAATAATTATTA" + second + "TTATTATT"
    paths = tmp_path / "proteins.fa", tmp_path / "contig.fa", tmp_path / "genes.fa"
    paths[0].write_text(f">p0 first one\n{proteins[0]}\n>p1\n{proteins[1]}\n")
    paths[1].write_text(f">c;1=x a contig\n{contig}\n")
    gene = reverse_complement(second)
    write_fasta(paths[2], [first[:200] + first[203:], gene[:100] + "TA" + gene[102:]], "g")
    return paths


@pytest.mark.parametrize("program", ["blastx", "tblastn", "blastn", "blastp"])
def test_columns_are_those_of_blast(cli, genes, program, tmp_path):
    proteins, contig, dna = genes
    query, target = {
        "blastx": (contig, proteins),
        "tblastn": (proteins, contig),
        "blastn": (dna, contig),
        "blastp": (proteins, proteins),
    }[program]
    kind, database = "prot" if target == proteins else "nucl", tmp_path / "db"
    tool("makeblastdb", "-in", target, "-dbtype", kind, "-out", database)
    plain = (
        ["-task", "blastn", "-dust", "no"]
        if program == "blastn"
        else ["-comp_based_stats", 0, "-seg", "no"]
    )
    theirs, _ = tool(
        program,
        "-query",
        query,
        "-db",
        database,
        "-evalue",
        1e-9,
        *plain,
        "-outfmt",
        f"6 {BLAST_FIELDS}",
    )
    words = "--no-correction", "--max-evalue", 1e-9, "--format", "blast6", "--columns", BLAST_FIELDS
    ours = cli("homologs", query, target, *words).out
    assert len(table(theirs)) == 2
    ours, theirs = table(ours), table(theirs)
    if program == "blastx":  # BLAST+ 2.12 divides residues by bases
        at = BLAST_FIELDS.split().index("qcovhsp")
        theirs = [[*row[:at], row[at + 1], *row[at + 1 :]] for row in theirs]
    assert ours == theirs


def test_translated_hits_in_every_format(cli, genes):
    proteins, contig, _ = genes
    (bases,), residues = letters_by_id(contig).values(), letters_by_id(proteins)
    header, *rows = table(cli("homologs", contig, proteins).out)
    hits = [dict(zip(header, row, strict=True)) for row in rows]
    assert [(hit["target"], hit["strand"], hit["frame"]) for hit in hits] == [
        ("p0", "+", "2"),
        ("p1", "-", "-3"),
    ]
    assert [hit["query_start"] for hit in hits] == ["11", "419"]

    version, *features = table(cli("homologs", proteins, contig, "--format", "gff3").out)
    assert version == ["##gff-version 3"]
    assert [[unquote(row[0]), *row[2:5], row[6]] for row in features] == [
        ["c;1=x", "protein_match", hit["query_start"], hit["query_end"], hit["strand"]]
        for hit in hits
    ]
    assert features[1][8].startswith("Name=p1;Target=p1 1 90;")
    assert ";" not in features[0][0]

    view = cli("homologs", contig, proteins, "--format", "pairwise", "--target-range", "1:").out
    lines = [line.split() for line in view.splitlines() if line.startswith("c;1=x")]
    for _, first, letters, last in lines:
        assert (
            letters.replace("-", "")
            == Seq(bases[int(last) - 1 : int(first)]).reverse_complement().translate()
        )
    assert "".join(line[2] for line in lines).replace("-", residues["p1"][40]) == residues["p1"]
    assert "# Frame:      -3" in view
    for name in ("sam", "paf", "a3m"):
        cli("homologs", contig, proteins, "--format", name, status=2)


def test_hits_of_several_copies_load_in_biopython(cli, tmp_path):
    rng = random.Random(2)
    gene = random_letters(rng, 300)
    copies = [gene[: 300 - 30 * n] + random_letters(rng, 200) for n in range(4)]
    query = write_fasta(tmp_path / "q.fa", [gene], "q")
    targets = write_fasta(
        tmp_path / "t.fa", [copies[0] + copies[2], copies[1] + reverse_complement(copies[3])]
    )
    ranked = table(cli("homologs", query, targets, "--columns", "target").out)[1:]
    assert ranked == [["s0"], ["s1"], ["s0"], ["s1"]]
    (result,) = SearchIO.parse(
        io.StringIO(cli("homologs", query, targets, "--format", "blast6").out), "blast-tab"
    )
    assert [[hsp.hit_strand for hsp in hit] for hit in result] == [[1, 1], [1, -1]]
    flags = [row[1] for row in table(cli("homologs", query, targets, "--format", "sam").out)[4:]]
    assert flags == ["0", "256", "256", "272"]


def test_bias_makes_no_significant_hit(cli, tmp_path):
    rng = random.Random(7)
    domain = random_letters(rng, 120, PROTEIN)
    biased = [
        random_letters(rng, 200, letters) for letters in ("QQQNNSP", "EEKKRAQ") for _ in range(2)
    ]
    collagen = ["".join("G" + random_letters(rng, 2, "PPAKE") for _ in range(70)) for _ in range(2)]
    queries = write_fasta(tmp_path / "q.fa", [domain + biased[0], biased[2], collagen[0]], "q")
    targets = write_fasta(
        tmp_path / "t.fa", [biased[1], biased[3], collagen[1], mutated(rng, domain, PROTEIN, 0.4)]
    )
    wanted = "--max-evalue", 1e-6, "--columns", "query,target,evalue"
    assert len(table(cli(queries, targets, *wanted, "--no-correction").out)) > 4
    for verb in ("align", "homologs"):
        found = cli(verb, queries, targets, *wanted)
        assert [row[:2] for row in table(found.out)[1:]] == [["q0", "s3"]]
        assert "warning" not in found.err


@pytest.mark.parametrize(("matrix", "costs"), [("blosum45", (14, 2)), ("PAM30", (9, 1))])
def test_a_matrix_brings_its_gap_costs(cli, matrix, costs):
    words = "homologs", QUERIES, PROTEINS, "--matrix", matrix, "--query-range", "4:5"
    usual = cli(*words).out
    assert usual == cli(*words, "--gap-open", costs[0], "--gap-extend", costs[1]).out
    assert usual != cli(*words, "--gap-open", costs[0] + 1).out


def test_evalues_are_near_those_of_blastp(cli, tmp_path):
    tool("makeblastdb", "-in", PROTEINS, "-dbtype", "prot", "-out", tmp_path / "db")
    fields = "qseqid sseqid score evalue"
    theirs, _ = tool(
        "blastp",
        "-query",
        QUERIES,
        "-db",
        tmp_path / "db",
        "-comp_based_stats",
        0,
        "-outfmt",
        f"6 {fields}",
    )
    ours = cli(
        "homologs",
        QUERIES,
        PROTEINS,
        "--no-correction",
        "--max-evalue",
        10,
        "--format",
        "blast6",
        "--columns",
        fields,
    )
    known = {tuple(row[:3]): float(row[3]) for row in table(theirs) if float(row[3]) > 1e-60}
    ratios = [
        float(row[3]) / known[key] for row in table(ours.out) if (key := tuple(row[:3])) in known
    ]
    assert len(ratios) > 50
    assert min(ratios) > 0.5 and max(ratios) < 3


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("proteins contig --genetic-code 7", 2, "one of NCBI's tables 1, 2, 3"),
        ("proteins contig --match 1", 1, "is translated; scores for DNA do not apply"),
        ("genes contig --matrix BLOSUM62", 1, "both hold DNA"),
        ("contig proteins --rounds 2", 1, "profiles and rounds are for proteins"),
        ("proteins proteins --rounds 0", 2, "rounds must be a whole number, 1 or more"),
        ("proteins proteins --db-size 0", 2, "db-size must be"),
        ("proteins proteins --inclusion-evalue 0", 2, "must be above 0"),
        ("proteins proteins --gap-open 20000", 2, "may be at most 10000"),
        ("proteins proteins --gap-open 0 --gap-extend 0", 2, "homologs needs E-values"),
        ("proteins proteins --format blast6 --columns qseqid,query", 2, "has no column 'query'"),
        ("proteins proteins --save-profiles -", 2, "needs a file or a folder"),
        ("contig proteins --save-profiles /dev/null", 2, "is for protein queries"),
        ("proteins proteins --mode global", 2, "unrecognized"),
    ],
)
def test_refusals(cli, genes, words, status, message):
    files = {path.stem: path for path in genes}
    said = cli("homologs", *(files.get(word, word) for word in words.split()), status=status)
    assert message in said.err and not said.out


@pytest.mark.parametrize(
    "options", ["", "--top 1", "--score-only --top 1", "--hits-per-pair 2", "--query-range 9:"]
)
@pytest.mark.parametrize("sides", ["pp", "pd", "dp", "dd"])
def test_no_hits_in_any_format(cli, sides, options, tmp_path):
    files = {"p": ["MKVLEE", "", "W"], "d": ["ACGTAC", "", "A"]}
    paths = [write_fasta(tmp_path / side, files[side]) for side in sides]
    words = "homologs", *paths, "--max-evalue", 1e-30, *options.split()
    assert len(cli(*words).out.splitlines()) == 1
    for name in () if "score-only" in options else ("blast6", "bed", "pairwise", "gff3"):
        every = ["--columns", " ".join(FIELDS)] * (name == "blast6")
        assert not cli(*words, "--format", name, *every).out.removeprefix("##gff-version 3\n")
    if sides[0] == "p" and "score-only" not in options:
        alone = cli(*words, "--rounds", 2, "--format", "a3m").out
        assert alone == ("" if "range" in options else ">s0\nMKVLEE\n>s1\n\n>s2\nW\n")


def test_a_letter_that_is_no_base_is_not_translated(cli, genes, tmp_path):
    odd = write_fasta(tmp_path / "odd.fa", ["ACGT" * 50 + "E"])
    for sides in ((odd, genes[0]), (genes[0], odd)):
        assert "record 1 (s0): letter 201 is 'E'" in cli("homologs", *sides, status=1).err


DIES_AT_THE_FOURTH_QUERY = """
import os
from pyswgpu.formats.query_files import QueryFiles
write = QueryFiles.write
def dying(self, results):
    write(self, results)
    if results.queries.first == 3:
        os._exit(9)
QueryFiles.write = dying
"""


@pytest.mark.parametrize(
    ("output", "saved"), [("out/hits.sto", "all.pssm.gz"), ("out/", "all.pssm")]
)
def test_rounds_resume_with_their_folders_and_profiles(cpu, tmp_path, output, saved):
    queries = tmp_path / "q.fa"
    sequences = list(letters_by_id(QUERIES).values())[1:6]
    queries.write_text(
        "".join(
            f">{a}\n{b}\n" for a, b in zip(["a/b", "A|B", "..", "a_b", "z"], sequences, strict=True)
        )
    )
    found = []
    for name in ("whole", "resumed"):
        (folder := tmp_path / name).mkdir()
        words = "homologs", queries, PROTEINS, *cpu.flags, "--rounds", 3, "--format", "stockholm"
        words += "-o", output, "--save-profiles", f"out/{saved}"
        if name == "resumed":
            run(*words, cwd=folder, prelude=SMALL_STEPS + DIES_AT_THE_FOURTH_QUERY, status=9)
            assert "resuming after 3" in run(*words, "--resume", cwd=folder).stderr
        else:
            run(*words, cwd=folder)
        found.append({path.name: path.read_bytes() for path in (folder / "out").iterdir()})
    assert found[0] == found[1]
    names = ["a_b@.sto", "A_B@.sto", "_.@.sto", "a_b.sto", "z.sto"]
    without_hashes = {re.sub(r"@\w+", "@", name) for name in found[0]}
    assert without_hashes == {*(names if output == "out/" else ["hits.sto"]), saved}
    unpacked = gzip.decompress if saved.endswith(".gz") else bytes
    assert unpacked(found[1][saved]).count(b"# Query: ") == 5


def test_the_correction_only_lowers_the_scores_of_real_hits(cli):
    rows = table(cli("homologs", QUERIES, PROTEINS, "--columns", "query,target,score").out)[1:]
    queries, targets = letters_by_id(QUERIES), letters_by_id(PROTEINS)
    shares = [
        int(score) / BLASTP.score(queries[query], targets[target]) for query, target, score in rows
    ]
    assert len(shares) > 40
    assert min(shares) > 0.75 and max(shares) <= 1
