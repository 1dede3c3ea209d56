"""Mistakes that get their remedy, before any work."""

import shutil
from pathlib import Path

import pytest
from support import DATA

FILES = "q.fa t.fa"


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in FILES.split():
        shutil.copy(DATA / "patterns.fa", name)


@pytest.mark.parametrize(
    ("words", "remedies"),
    [
        ("-query q.fa -db t.fa -evalue 1", ["file first", "file second", "write --max-evalue"]),
        (f"homologs {FILES} -outfmt 6", ["--format blast6"]),
        (f"{FILES} -out=hits", ["for -out, write -o"]),
        (f"{FILES} -num_iterations 3", ["`pyswgpu homologs` has --rounds"]),
        (f"find {FILES} -max_edits 2", ["write --max-edits"]),
        (f"{FILES} --max-target-seqs 1", ["write --top"]),
        (f"trim {FILES} -quiet", ["write --quiet"]),
        (f"{FILES} -word_size 7", ["-word_size, there is no such option"]),
        (f"homolog {FILES}", ["`pyswgpu homologs`"]),
        (f"FIND {FILES}", ["`pyswgpu find`"]),
        (f"trmi {FILES}", ["`pyswgpu trim`"]),
        ("perpare t.fa -o t.pswdb", ["`pyswgpu prepare`"]),
        ("device", ["`pyswgpu devices`"]),
        ("blastp -query q.fa", ["`pyswgpu homologs`"]),
        (f"search {FILES}", ["the commands are align, cluster, devices"]),
        (f"-q find {FILES}", ["`pyswgpu find` and then"]),
        (f"{FILES} --columns qseqid,evalue", ["--format blast6"]),
        (f"find {FILES} --columns query,PIDENT", ["--format blast6"]),
        (f"{FILES} --columns std -o hits.tsv", ["--format blast6"]),
        (f"{FILES} --columns query,cigar -o hits.m8", ["--format tsv"]),
        (f"homologs {FILES} -o a --save-profiles a.resume", ["the profiles and the resume record"]),
        (f"homologs {FILES} -o a --save-profiles ./a.resume.partial", ["the resume record"]),
        (f"homologs {FILES} -o a --save-profiles a.resume/", ["the resume record"]),
        (f"homologs {FILES} -o a --save-profiles a.partial", ["the output and the profiles"]),
        (f"homologs {FILES} -o a.partial --save-profiles a", ["the output and the profiles"]),
        (f"homologs {FILES} -o a/ --format a3m --save-profiles a/.pyswgpu.resume", ["record"]),
        (f"homologs {FILES} -o a/ --format a3m --save-profiles a/.a3m.partial", ["list"]),
        (f"{FILES} -o a.svg.partial --plot a.svg", ["the output and the plot"]),
    ],
)
def test_one_line_names_the_remedy(cli, words, remedies):
    (line,) = cli(*words.split(), status=2).err.splitlines()
    assert all(remedy in line for remedy in remedies)
    assert sorted(map(str, Path().iterdir())) == FILES.split()


def test_what_only_looks_like_a_mistake_keeps_its_meaning(cli):
    assert "No such file" in cli("absent", "t.fa", status=1).err
    shutil.copy("q.fa", "homolog")
    cli("homolog", "t.fa", "-qv", "-ohits", "--mismatch", "-3")
    assert Path("hits").read_text().startswith("query\t")
