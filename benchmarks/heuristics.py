"""Whole runs beside MMseqs2-GPU and DIAMOND, and the share of our hits that each of them finds.
A peer whose path is not given is left out."""

import argparse
import gzip
import shutil
from functools import partial
from pathlib import Path

import workloads
from measure import OURS, measure, median_run, median_runs

COLUMNS = "fident,alnlen,mismatch,gapopen,qstart,qend,tstart,tend,evalue,bits"
COPIES = 10  # of the proteins, in the large database


def row(work, what, run, note=""):
    print(f"| {work} | {what} | {run.seconds:.2f} | {note} |", flush=True)


def evalues(path):
    """Of a table in BLAST's twelve columns, by query and target."""
    with open(path) as lines:
        return {(words[0], words[1]): float(words[10]) for words in map(str.split, lines)}


def shares(ours, theirs):
    ours, theirs = evalues(ours), evalues(theirs)
    strong = {pair for pair, evalue in ours.items() if evalue < 1e-10}
    return (
        f"finds {len(ours.keys() & theirs) / len(ours):.1%} of our {len(ours):,} pairs, and "
        f"{len(strong & theirs.keys()) / len(strong):.1%} of those below 1e-10; "
        f"{len(theirs.keys() - ours):,} others"
    )


def ours(given, *words):
    return *OURS, *words, "--format", "blast6", "-o", given.work / "ours.m8"


def prepared(given):
    work, proteins = given.work, given.work / "proteins.fa"
    database, padded, theirs = (work / name for name in ("proteins.pswdb", "padded", "theirs.m8"))
    row("preparing", "`prepare`", measure(*OURS, "prepare", proteins, "-o", database))
    if given.mmseqs:
        row("preparing", "createdb", measure(given.mmseqs, "createdb", proteins, work / "mmseqs"))
        padding = measure(given.mmseqs, "makepaddedseqdb", work / "mmseqs", padded)
        row("preparing", "makepaddedseqdb", padding)
    for name, queries in (("500 queries", work / "queries.fa"), ("one query", work / "one.fa")):
        contenders = {
            "search": ours(given, queries, database),
            "`homologs`": ours(given, "homologs", queries, database),
        }
        if given.mmseqs:
            words = given.mmseqs, "easy-search", queries, padded, theirs, work / "scratch"
            columns = "--format-output", f"qheader,theader,{COLUMNS}"
            contenders["MMseqs2-GPU"] = *words, "--gpu", 1, *columns
        runs = median_runs(given.runs, *(partial(measure, *each) for each in contenders.values()))
        for what, run in zip(contenders, runs, strict=True):
            row(name, what, run, shares(work / "ours.m8", theirs) if what == "MMseqs2-GPU" else "")


def large(given):
    work, proteins = given.work, given.work / "proteins.fa"
    if not (zipped := work / "proteins.fa.gz").exists():
        with open(proteins, "rb") as plain, gzip.open(zipped, "wb", 6) as file:
            shutil.copyfileobj(plain, file)
    row("one query", "gzip", median_run(given.runs, *ours(given, work / "one.fa", zipped)))
    database = work / "large.pswdb"
    preparing = measure(*OURS, "prepare", *[proteins] * COPIES, "-o", database)
    row("preparing", f"{COPIES} copies", preparing, f"{preparing.megabytes} MB")
    run = median_run(given.runs, *ours(given, work / "one.fa", database))
    row("one query", f"{COPIES} copies, prepared", run, f"{run.megabytes} MB")


def itself(given):
    proteins, theirs = given.work / "cpu_t.fa", given.work / "theirs.m8"
    row("against itself", "top 10", median_run(given.runs, *ours(given, proteins, proteins)))
    words = ours(given, proteins, proteins, "--top", 0, "--max-evalue", 0.001)
    run = median_run(given.runs, *words)
    row("against itself", "E < 0.001", run, f"{run.megabytes} MB")
    if given.diamond:
        measure(given.diamond, "makedb", "--in", proteins, "-d", given.work / "diamond")
        words = given.diamond, "blastp", "-q", proteins, "-d", given.work / "diamond", "-o", theirs
        run = measure(*words, "--ultra-sensitive", "-k", 0, "-e", 0.001)
        row("against itself", "DIAMOND, once", run, shares(given.work / "ours.m8", theirs))


def main():
    parts = {part.__name__: part for part in (prepared, large, itself)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the real data; see docs/performance.md")
    parser.add_argument("work", type=Path)
    parser.add_argument("--parts", default=",".join(parts))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--mmseqs", help="MMseqs2, built for CUDA")
    parser.add_argument("--diamond", help="DIAMOND")
    given = parser.parse_args()
    for name in ("subsets", "proteins"):
        workloads.make(name, given.data, given.work)
    print("| Work | Run | Seconds | Note |\n|---|---|---|---|")
    for name in given.parts.split(","):
        parts[name](given)


if __name__ == "__main__":
    main()
