"""VCF is sorted, left-aligned, and turns each target into its query. bcftools is the judge."""

import random
from dataclasses import replace
from urllib.parse import unquote

import numpy as np
import pytest
from reference import reverse_complement
from support import DATA, failing_after, letters_by_id, random_letters, table, tool, write_fasta

from pyswgpu.base.arrays import Ragged
from pyswgpu.base.limits import LIMITS
from pyswgpu.hits import Hits
from pyswgpu.model import cigars


def records(text):
    return [row for row in table(text) if not row[0].startswith("#")]


def info(row):
    return dict(item.split("=") for item in row[7].split(";"))


def consensus(vcf, fasta):
    """The targets with the variants applied, once bcftools has found nothing to normalise."""
    listed = records(tool("bcftools", "view", vcf)[0])
    assert records(tool("bcftools", "norm", "--check-ref", "e", "-f", fasta, vcf)[0]) == listed
    tool("bcftools", "index", "-f", vcf)
    letters, said = tool("bcftools", "consensus", "-s", "sample", "-f", fasta, vcf)
    assert "overlaps" not in said
    return ["".join(record.split("\n")[1:]).upper() for record in letters.split(">")[1:]]


def any_alignment(rng):
    """A target, the start and end of a hit in it, its query and its runs. It is far from optimal,
    and has so few kinds of letters that gaps move far and meet."""
    alphabet = rng.choice(["A", "AAAAC", "AC", "ACGT"])
    target, query, runs = random_letters(rng, rng.choice([0, 0, 1, 30]), alphabet), "", []
    start, operations = len(target), [*rng.choices("===XDI", k=rng.randrange(12)), "="]
    for operation in rng.sample(operations, len(operations)):
        own = random_letters(rng, rng.choice([1, 1, 2, 3, 20]), alphabet)
        target += own * (operation != "I")
        query += reverse_complement(own)[::-1] if operation == "X" else own * (operation != "D")
        runs.append(cigars.run(len(own), "=XDI".index(operation)))
    after = random_letters(rng, rng.choice([0, 9]), alphabet)
    return target + after, start, len(target), query, runs


def test_any_alignment_gives_its_query_back(cpu, tmp_path, monkeypatch):
    rng = random.Random(1)
    targets, starts, ends, queries, runs = zip(
        *(any_alignment(rng) for _ in range(600)), strict=True
    )
    reverse = np.arange(len(queries)) % 3 == 0
    given = [reverse_complement(it) if n % 3 == 0 else it for n, it in enumerate(queries)]
    fasta = write_fasta(tmp_path / "targets.fa", targets)
    with cpu.aligner(mode="global", alphabet="dna") as aligner:
        results = aligner.align_pairs(given, fasta)._results
    runs = Ragged.packed(np.concatenate(runs), np.array([len(own) for own in runs]))
    paths = replace(results.hits.traced, target_start=np.array(starts), target_end=np.array(ends))
    planted = replace(results.hits, frame=1 - 2 * reverse, paths=replace(paths, runs=runs))
    planted = replace(planted, quality=np.zeros(len(given), np.uint8))
    monkeypatch.setattr(LIMITS, "formatted_letters", 5000)
    Hits(replace(results, hits=planted, grader=None)).write(vcf := tmp_path / "all.vcf.gz")
    cases = zip(targets, starts, ends, queries, strict=True)
    assert consensus(vcf, fasta) == [
        it[:start] + query + it[end:] for it, start, end, query in cases
    ]
    for row in records(tool("bcftools", "view", "-v", "snps", vcf)[0]):
        number, at = int(row[0][1:]), int(info(row)["QSTART"]) - 1
        assert info(row)["QSTRAND"] == "+-"[number % 3 == 0]
        if len(row[3]) == len(row[4]) == 1:
            assert given[number][at] == (row[4] if number % 3 else reverse_complement(row[4]))


def other(letter):
    return "CGTA"["ACGT".index(letter)]


@pytest.mark.parametrize("verb", [["--hits-per-pair=3"], ["homologs"]])
def test_pieces_count_and_secondary_hits_do_not(cli, tmp_path, verb):
    rng = random.Random(2)
    first, second = random_letters(rng, 300), random_letters(rng, 200)
    new = (
        first[:100] + other(first[100]) + first[101:200] + first[207:],
        second[:90] + "TTGCA" + second[90:],
    )
    paralog = first[:50] + first[70:]
    fasta = write_fasta(tmp_path / "targets.fa", [paralog, second.lower(), first])
    query = write_fasta(tmp_path / "query.fa", [new[0] + reverse_complement(new[1])])
    cli(*verb, query, fasta, "-o", vcf := tmp_path / "out.vcf.gz")
    assert consensus(vcf, fasta) == [paralog, new[1], new[0]]


def test_the_whole_run_is_sorted_and_merged_however_it_is_divided(cli, tmp_path, monkeypatch):
    rng, genome = random.Random(3), next(iter(letters_by_id(DATA / "lambda.fa").values()))[:600]
    inserts = [random_letters(rng, 20) + end for end in ("ACC", "AGC")]
    strains = [genome[:300] + own + genome[300:] for own in inserts]
    strains += [genome[:at] + other(genome[at]) + genome[at + 1 :] for at in range(280, 320, 3)]
    reads = [rng.choice(strains)[rng.randrange(150, 200) :][:270] for _ in range(60)]
    files = write_fasta(tmp_path / "reads.fa", reads), write_fasta(tmp_path / "ref.fa", [genome])
    whole = cli(*files, "--format=vcf").out
    rows = records(whole)
    assert len(rows) == len(
        set(found := [next(own for own in strains if it in own) for it in reads])
    )
    assert [int(row[1]) for row in rows] == sorted(int(row[1]) for row in rows)
    for _, position, _, old, new, *_ in rows:
        assert genome[: int(position) - 1] + new + genome[int(position) - 1 + len(old) :] in strains
    counted = {info(row)["QNAME"]: int(info(row)["HITS"]) for row in rows}
    assert counted == {f"s{found.index(strain)}": found.count(strain) for strain in found}

    monkeypatch.setattr(LIMITS, "sorted_vcf_bytes", 700)
    assert cli(*files, "--format=vcf").out == whole
    words = *files, "-o", tmp_path / "out" / "reads.vcf", "--resume"
    with failing_after(7):
        cli(*words, status=1)
    assert "resuming after 7" in cli(*words).err
    assert [path.read_text() for path in (tmp_path / "out").iterdir()] == [whole]


def test_odd_letters_and_names(cli, tmp_path):
    left, right = (random_letters(random.Random(seed), 60) for seed in (4, 5))
    (fasta := tmp_path / "ref.fa").write_text(f">ref\n{left}ARC{left[::-1]}GTYTC{right}A{left}\n")
    query = f"{left}NAC{left[::-1]}GC{right}T{left}".replace("T", "U")
    for name in ("a;b=c,d%é", "."):
        (reads := tmp_path / "query.fa").write_text(f">{name}\n{query}\n")
        cli(reads, fasta, "-o", vcf := tmp_path / "out.vcf")
        rows = records(tool("bcftools", "norm", "--check-ref", "e", "-f", fasta, vcf)[0])
        assert [row[3:5] for row in rows] == [["GTNT", "G"], ["A", "T"]]
        assert unquote(info(rows[0])["QNAME"]) == name != info(rows[0])["QNAME"]
    fasta.write_text(fasta.read_text().replace("ref", "#a,b"))
    assert "VCF forbids" in cli(reads, fasta, "-o", vcf).err
    assert tool("bcftools", "query", "-f", "%CHROM ", vcf) == ("%23a%2Cb " * 2, "")


def test_a_site_across_an_origin(cli, tmp_path):
    circle = random_letters(random.Random(6), 200)
    new = circle[:6] + circle[7:190] + other(circle[190]) + circle[191:]
    files = [
        write_fasta(tmp_path / name, [it])
        for name, it in (("p", new[-20:] + new[:20]), ("t", circle))
    ]
    cli("find", *files, "--circular", "--max-edits=2", "-o", vcf := tmp_path / "sites.vcf.gz")
    assert consensus(vcf, files[1]) == [new]


def test_no_variants_and_no_nucleotides(cli, tmp_path):
    same = write_fasta(tmp_path / "same.fa", [random_letters(random.Random(7), 80), ""])
    for options in ((), ("--min-score=999",)):
        assert cli(same, same, "--format=vcf", *options).out.endswith("FORMAT\tsample\n")
    said = cli(DATA / "queries.fa", DATA / "queries.fa", "--format=vcf", "-q", status=2).err
    assert "nucleotides" in said and len(said.splitlines()) == 1
