"""Runs that must give the same bytes however they are shared out."""

from support import DATA

from pyswgpu.cli.main import main

JOBS = {
    "search": (DATA / "queries.fa", DATA / "proteins.fa"),
    "paired": (DATA / "reads.fq", DATA / "reads.fq", "--paired", "--query-range=:150"),
    "find": ("find", DATA / "patterns.fa", DATA / "reads.fq", "--max-edits=8", "--format=paf"),
    "sam": (DATA / "reads.fq", DATA / "lambda.fa", "--format=sam", "--query-range=:60"),
}
JOBS["rounds"] = ("homologs", *JOBS["search"], "--rounds=3", "--max-evalue=10", "--top=12")
JOBS["translated"] = ("homologs", DATA / "queries.fa", DATA / "reads.fq", "--max-evalue=50")
JOBS["products"] = (*JOBS["find"][:4], "--products=120", "--circular", "--exact-start=1")
JOBS["cluster"] = ("cluster", DATA / "proteins.fa", "--min-identity=0.4", "--linkage=single")
JOBS["cluster"] += ("--representatives-from", DATA / "queries.fa")
JOBS["reciprocal"] = ("homologs", *[DATA / "proteins.fa"] * 2, "--reciprocal", "--query-range=:70")
JOBS["paired"] += ("--target-range=50:",)


def output(capfd, *words):
    assert main(list(map(str, words))) == 0
    text = capfd.readouterr().out
    assert text.count("\n") > 60
    return text
