"""Whole runs on real databases beside MMseqs2-GPU, DIAMOND, vsearch and blastp, and the share of
our hits that each of them finds. A peer whose path is not given is left out."""

import argparse
import gzip
import os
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


def best_found(ours, theirs, same):
    """Says how often a peer's first target is ours, or one with the same sequence."""
    firsts = [
        {query: target for query, target in reversed(evalues(path))} for path in (ours, theirs)
    ]
    found = sum(
        same.get(firsts[1].get(query)) == same[target] for query, target in firsts[0].items()
    )
    return (
        f"has a hit for {len(firsts[0].keys() & firsts[1]) / len(firsts[0]):.1%} of our "
        f"{len(firsts[0]):,} queries with one, and our best for {found / len(firsts[0]):.1%}"
    )


def sequences_by_id(path):
    return {name.decode(): hash(letters.tobytes()) for name, letters in workloads.records(path)}


def ours(given, *words):
    return *OURS, *words, "--format", "blast6", "-o", given.work / "ours.m8", *given.device


def race(given, work, contenders, judge=shares):
    """Times ours, which comes last, by turns with the peers. Each has a file of its name."""
    peers = {what: words for what, words in contenders.items() if words[0]}
    if given.runs > 1:  # this compiles whatever the cache lacks
        measure(*[*peers.values()][-1])
    runs = median_runs(given.runs, *(partial(measure, *each) for each in peers.values()))
    for what, run in zip(peers, runs, strict=True):
        theirs = given.work / what
        note = judge(given.work / "ours.m8", theirs) if theirs.exists() else f"{run.megabytes} MB"
        row(work, what, run, note)


def prepared(given):
    work, proteins = given.work, given.work / "proteins.fa"
    database, padded = work / "proteins.pswdb", work / "padded"
    row("preparing", "`prepare`", measure(*OURS, "prepare", proteins, "-o", database))
    if given.mmseqs:
        row("preparing", "createdb", measure(given.mmseqs, "createdb", proteins, work / "mmseqs"))
        padding = measure(given.mmseqs, "makepaddedseqdb", work / "mmseqs", padded)
        row("preparing", "makepaddedseqdb", padding)
    for name, queries in (("500 queries", work / "queries.fa"), ("one query", work / "one.fa")):
        files = queries, padded, work / "MMseqs2-GPU", work / "scratch"
        columns = "--format-output", f"qheader,theader,{COLUMNS}"
        peer = given.mmseqs, "easy-search", *files, "--gpu", 1, *columns
        race(
            given,
            name,
            {"MMseqs2-GPU": peer, "`homologs`": ours(given, "homologs", queries, database)},
        )


def rounds(given):
    files = given.work / "queries.fa", given.work / "proteins.fa", "-o", given.work / "ours.a3m"
    race(
        given,
        "500 queries",
        {"3 rounds": (*OURS, "homologs", *files, "--rounds", 3, *given.device)},
    )


def best(given):
    """The best hit of every protein of three bacteria."""
    work, proteins = given.work, given.work / "proteins.fa"
    measure(*OURS, "prepare", proteins, "-o", database := work / "proteins.pswdb")
    if given.diamond:
        measure(given.diamond, "makedb", "--in", proteins, "-d", work / "proteins")
    judge = partial(best_found, same=sequences_by_id(proteins))
    for name in given.proteomes.split(","):
        queries = given.data / f"{name}.faa"
        words = given.diamond, "blastp", "-q", queries, "-d", work / "proteins", "-k", 1, "-o"
        contenders = {
            "DIAMOND": (*words, work / "DIAMOND"),
            "DIAMOND, very sensitive": (
                *words,
                work / "DIAMOND, very sensitive",
                "--very-sensitive",
            ),
            "`homologs --top 1`": ours(given, "homologs", queries, database, "--top", 1),
        }
        race(given, name, contenders, judge)


def amplicons(given):
    workloads.make("v4_reads", given.data, given.work)
    reads, genes = given.work / "v4.fa", given.data / "rRNA16S.gold.fasta"
    race(given, "V4 reads", {"`--top 5`": ours(given, reads, genes, "--top", 5)})
    words = "--usearch_global", reads, "--db", genes, "--id", 0.8, "--strand", "both"
    peer = given.vsearch, *words, "--maxaccepts", 5, "--blast6out", given.work / "vsearch"
    homologs = ours(given, "homologs", reads, genes, "--top", 5)

    def judge(ours, theirs):
        return (
            f"finds {len(evalues(ours).keys() & evalues(theirs)) / len(evalues(ours)):.1%} of ours"
        )

    race(given, "V4 reads", {"vsearch": peer, "`homologs --top 5`": homologs}, judge)


def few(given):
    """Ten proteins, which is a job for a CPU."""
    work, queries, proteins = given.work, given.work / "ten.fa", given.work / "proteins.fa"
    if given.blastp:
        maker = Path(given.blastp).with_name("makeblastdb")
        measure(maker, "-in", proteins, "-dbtype", "prot", "-out", work / "blast")
    measure(*OURS, "prepare", proteins, "-o", database := work / "proteins.pswdb")
    words = "-query", queries, "-db", work / "blast", "-evalue", 0.001, "-outfmt", 6, "-num_threads"
    peer = given.blastp, *words, len(os.sched_getaffinity(0)), "-out", work / "blastp"
    for top, judge in ((0, shares), (1, partial(best_found, same=sequences_by_id(proteins)))):
        homologs = ours(given, "homologs", queries, database, "--top", top)
        own = {"blastp": (*peer, "-max_target_seqs", top or 10**5), f"`--top {top}`": homologs}
        race(given, "ten queries", own, judge)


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
    parts = {
        part.__name__: part for part in (prepared, rounds, best, amplicons, large, itself, few)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the real data; see docs/performance.md")
    parser.add_argument("work", type=Path)
    parser.add_argument("--parts", default=",".join(parts))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--mmseqs", help="MMseqs2, built for CUDA")
    for peer in ("diamond", "vsearch", "blastp"):
        parser.add_argument(f"--{peer}")
    parser.add_argument("--proteomes", default="coli,klebsiella,cholerae")
    parser.add_argument("--framework", default="auto")
    given = parser.parse_args()
    given.device = "--framework", given.framework
    for name in ("subsets", "proteins"):
        workloads.make(name, given.data, given.work)
    print("| Work | Run | Seconds | Note |\n|---|---|---|---|")
    for name in given.parts.split(","):
        parts[name](given)


if __name__ == "__main__":
    main()
