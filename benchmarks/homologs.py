"""What `homologs` finds beside BLAST+, ssearch36 and jackhmmer, and how soon.

Peers come from the PATH. Their tables stay in the work folder and are used again, so they may be
made on another machine; a peer with neither is left out.
"""

import argparse
import os
import re
import shutil
import time
from collections import Counter, defaultdict, namedtuple
from functools import partial
from pathlib import Path

import numpy as np
import scop40
import workloads
from Bio.Seq import Seq
from measure import OURS, measure, median_run

from pyswgpu import Aligner

FIELDS = "qseqid sseqid evalue bitscore qframe sframe qstart qend sstart send"
Hit = namedtuple("Hit", "query target evalue bits frames query_span target_span")
CORES = len(os.sched_getaffinity(0))


def fasta(path, records):
    path.write_text("".join(f">{name}\n{letters}\n" for name, letters in records.items()))
    return path


def read(path):
    return {name.decode(): each.tobytes().decode() for name, each in workloads.records(path)}


def table(path):
    """Of an iterated search, each query's last round."""
    rounds, seen = defaultdict(list), set()
    for line in path.read_text().splitlines():
        if line.startswith("# Iteration"):
            seen.clear()
        if len(words := line.split("\t")) == len(FIELDS.split()):
            if words[0] not in seen:
                seen.add(words[0])
                rounds[words[0]] = []
            spans = (sorted(map(int, words[at : at + 2])) for at in (6, 8))
            rounds[words[0]].append(
                Hit(*words[:2], *map(float, words[2:4]), tuple(words[4:6]), *spans)
            )
    return [hit for hits in rounds.values() for hit in hits]


def ours(queries, targets, *options, verb="homologs"):
    result = queries.with_suffix(".ours")
    words = "--format", "blast6", "--columns", FIELDS, "-o", result
    measure(*OURS, verb, queries, targets, *options, *words)
    return table(result)


def kept(program, queries, targets, make):
    path = queries.with_name(f"{queries.stem}.{targets.stem}.{program}")
    if not path.exists() and shutil.which(program):
        make(unfinished := path.with_name(path.name + ".partial"))
        unfinished.rename(path)
    return path if path.exists() else None


def blast(program, queries, targets, evalue, *options):
    def make(path):
        kind = "nucl" if program.endswith("blastn") else "prot"
        measure("makeblastdb", "-in", targets, "-dbtype", kind)
        sides = "-query", queries, "-db", targets, "-max_target_seqs", 20_000, "-evalue", evalue
        measure(
            program, *sides, *options, "-num_threads", CORES, "-outfmt", f"7 {FIELDS}", "-out", path
        )

    return (path := kept(program, queries, targets, make)) and table(path)


def other_peer(program, queries, targets, options, columns):
    def make(path):
        path.write_text(measure(program, *options, queries, targets).messages)

    path = kept(program, queries, targets, make)
    lines = (line.split() for line in (path.read_text() if path else "").splitlines())
    kinds = list(zip((str, str, float, float), columns, strict=True))
    return [
        [kind(words[at]) for kind, at in kinds] for words in lines if words and "#" not in words[0]
    ]


def row(test, what, result):
    print(f"| {test} | {what} | {result} |", flush=True)


def scop(data, work):
    domains = read(data / "scop40.fa.gz")
    targets = fasta(work / "scop40.fa", domains)
    for offset in (0, 25):
        names = scop40.queries(domains, 50, offset)
        queries = fasta(work / f"scop{offset}.fa", {name: domains[name] for name in names})
        ssearch = "-q", "-s", "BL62", "-f", -11, "-g", -1, "-E", 10, "-m", 8
        found = {
            "homologs": ours(queries, targets, "--max-evalue", 10),
            "blastp": blast("blastp", queries, targets, 10),
            "ssearch36, BLOSUM62": other_peer(
                "ssearch36", queries, targets, ssearch, (0, 1, 10, 11)
            ),
            "homologs, 3 rounds": ours(queries, targets, "--max-evalue", 10, "--rounds", 3),
            "psiblast, 3 rounds": blast("psiblast", queries, targets, 10, "-num_iterations", 3),
            "jackhmmer, 3 rounds": other_peer(
                "jackhmmer",
                queries,
                targets,
                ("-N", 3, "-o", os.devnull, "--tblout", "/dev/stdout"),
                (2, 0, 4, 5),
            ),
        }
        for what, hits in found.items():
            if hits:
                figures = scop40.judge(domains, names, [hit[:4] for hit in hits])
                row(
                    f"SCOP40, set {offset}",
                    what,
                    ", ".join(f"{a} {b:.3f}" for a, b in figures.items()),
                )


def pairs(hits, evalue=0.001):
    return {hit[:2] for hit in hits if hit.evalue < evalue}


def proteins(data, work):
    real = read(data / "uniprot20k.fa.gz")
    decoys = {f"reversed_{at}": each[::-1] for at, each in enumerate(real.values())}
    queries = fasta(work / "queries.fa", read(data / "queries500.fa.gz"))
    files = {"real": real, "reversed": decoys, "both": real | decoys}
    real, decoys, both = (fasta(work / f"{name}.fa", each) for name, each in files.items())

    found = ours(queries, real)
    row("real", "homologs", f"{len(pairs(found)):,} pairs")
    if theirs := blast("blastp", queries, real, 0.001):
        share = len(pairs(theirs, 1e-5) & pairs(found)) / len(pairs(theirs, 1e-5))
        row(
            "real",
            "blastp",
            f"{len(pairs(theirs)):,} pairs; we have {share:.2%} of those below 1e-5",
        )
    for test, what, hits in (
        ("reversed", "homologs", ours(queries, decoys)),
        ("reversed", "blastp", blast("blastp", queries, decoys, 0.001)),
        ("both", "homologs, 3 rounds", ours(queries, both, "--rounds", 3)),
        (
            "both",
            "psiblast, 3 rounds",
            blast("psiblast", queries, both, 0.001, "-num_iterations", 3),
        ),
    ):
        if hits is not None:
            false = sum(target.startswith("reversed") for _, target in pairs(hits))
            row(test, what, f"{false} reversed pairs, {len(pairs(hits)) - false:,} real")


def biased(data, work):
    """The 240 proteins whose letters are least even, against all 20,000, forwards and reversed."""
    real = read(data / "uniprot20k.fa.gz")
    usable = [name for name, each in real.items() if 40 <= len(each) <= 1200 and "X" not in each]
    usable.sort(
        key=lambda name: -sum((n / len(real[name])) ** 2 for n in Counter(real[name]).values())
    )
    queries = fasta(work / "biased.fa", {name: real[name] for name in usable[:240]})
    decoys = {f"reversed_{at}": each[::-1] for at, each in enumerate(real.values())}
    real, decoys = fasta(work / "real.fa", real), fasta(work / "reversed.fa", decoys)
    strong = pairs(blast("blastp", queries, real, 0.001) or [], 1e-20)
    for verb in ("homologs", "align"):
        options = "--top", 0, "--max-evalue", 0.001
        found, false = (pairs(ours(queries, each, *options, verb=verb)) for each in (real, decoys))
        shared = f"{len(found & strong)} of blastp's {len(strong)} below 1e-20"
        own = sum(query == target for query, target in found)
        row(
            "biased",
            verb,
            f"{len(found):,} pairs, {shared}, {own} with itself; {len(false)} reversed",
        )
    if (theirs := blast("blastp", queries, decoys, 0.001)) is not None:
        all_pairs = len(pairs(blast("blastp", queries, real, 0.001)))
        row("biased", "blastp", f"{all_pairs:,} pairs; {len(pairs(theirs))} reversed")


def genes_of(genome):
    """Every tenth open reading frame of 200 codons or more."""
    strands = Seq(genome), Seq(genome).reverse_complement()
    frames = (
        each[skip:][: (len(genome) - skip) // 3 * 3].translate()
        for each in strands
        for skip in range(3)
    )
    found = [gene for frame in frames for gene in re.findall(r"M[^*]{199,}", str(frame))]
    return {f"gene{at}": gene for at, gene in enumerate(found[::10])}


def translated(data, work):
    coli = read(data / "MG1655-K12.fasta.gz")
    sides = {"lambda": read(data / "lambda.fa.gz"), "real": read(data / "uniprot20k.fa.gz")}
    sides |= {"coli": coli, "genes": genes_of(*coli.values())}
    phage, real, genome, genes = (fasta(work / f"{name}.fa", each) for name, each in sides.items())
    for bases, protein in ((phage, real), (genome, genes)):
        beside_blast("blastx", bases, protein, "query_span")
        beside_blast("tblastn", protein, bases, "target_span")


def dna(data, work):
    (bases,) = read(data / "G27.fasta.gz").values()
    starts = range(0, len(bases), len(bases) // 200)[:200]
    pieces = fasta(work / "pieces.fa", {f"at{at}": bases[at : at + 1000] for at in starts})
    coli = read(data / "MG1655-K12.fasta.gz")
    genomes = {"pylori": read(data / "SJM180.fasta.gz"), "coli": coli}
    genomes["coli_reversed"] = {name: each[::-1] for name, each in coli.items()}
    for name, each in genomes.items():
        genome = fasta(work / f"{name}.fa", each)
        beside_blast("blastn", pieces, genome, "target_span", "-task", "blastn")


def beside_blast(program, queries, targets, side, *options):
    """A hit is shared if one of ours in its frames overlaps it on that side."""
    found, test = defaultdict(list), f"{queries.stem} against {targets.stem}"
    for hit in ours(queries, targets):
        found[hit.query, hit.target, hit.frames].append(getattr(hit, side))
    row(test, "homologs", f"{sum(map(len, found.values())):,} hits")
    if (theirs := blast(program, queries, targets, 0.001, *options)) is not None:
        shared = [
            any(
                max(span[0], own[0]) < min(span[1], own[1])
                for own in found[hit.query, hit.target, hit.frames]
            )
            for hit in theirs
            if hit.evalue < 1e-10
            for span in [getattr(hit, side)]
        ]
        strong = f"we have {sum(shared):,} of the {len(shared):,} below 1e-10"
        row(test, program, f"{len(theirs):,} hits; {strong}")


def speed(data, work, runs):
    for name in ("subsets", "proteins"):
        workloads.make(name, data, work)
    database = work / "proteins.fa"
    for what, queries, options in (
        ("500 queries", "queries.fa", ()),
        ("500 queries, 3 rounds to A3M", "queries.fa", ("--rounds", 3, "--format", "a3m")),
        ("one query, 3 rounds to A3M", "one.fa", ("--rounds", 3, "--format", "a3m")),
    ):
        words = *OURS, "homologs", work / queries, database, *options, "-o", work / "result"
        run = median_run(runs, *words)
        row("whole", what, f"{run.seconds:.2f} s, {run.megabytes} MB")

    rng = np.random.default_rng(0)
    ((_, coli),) = workloads.records(data / "MG1655-K12.fasta.gz")
    genomes = [coli.tobytes(), *(rng.permutation(coli).tobytes() for _ in range(9))]
    reads = [each.tobytes() for each in workloads.windows(rng, coli, 400, 300)[0]]
    with Aligner() as aligner:
        queries, targets = work / "queries.fa", aligner.load(database)
        plain = {"top": 0, "max_evalue": 0.001}
        letters = sum(map(len, read(queries).values())), sum(map(len, read(database).values()))
        for what, call, sides, options, cells in (
            ("plain search, E < 0.001", aligner.search, (queries, targets), plain, letters),
            ("proteins", aligner.homologs, (queries, targets), {}, letters),
            (
                "against 10 genomes",
                aligner.homologs,
                (queries, aligner.load(genomes)),
                {},
                (letters[0], 20 * len(coli)),
            ),
            (
                "400 reads of 300 bases",
                aligner.homologs,
                (reads, targets),
                {},
                (400 * 600, letters[1]),
            ),
            (
                "a contig of 100 kb",
                aligner.homologs,
                ([genomes[0][:100_000]], targets),
                {},
                (200_000, letters[1]),
            ),
        ):
            seconds = []
            for _ in range(2):
                began = time.perf_counter()
                call(*sides, **options)
                seconds.append(time.perf_counter() - began)
            row(
                "loaded",
                what,
                f"{seconds[-1]:.2f} s, {cells[0] * cells[1] / seconds[-1] / 1e12:.2f} TCUPS",
            )


def main():
    parts = {part.__name__: part for part in (scop, proteins, biased, translated, dna, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the real data; see docs/performance.md")
    parser.add_argument("work", type=Path)
    parser.add_argument("--parts", default=",".join(parts))
    parser.add_argument("--runs", type=int, default=3)
    given = parser.parse_args()
    parts["speed"] = partial(speed, runs=given.runs)
    given.work.mkdir(parents=True, exist_ok=True)
    print("| Test | Run | Result |\n|---|---|---|")
    for name in given.parts.split(","):
        parts[name](given.data, given.work)


if __name__ == "__main__":
    main()
