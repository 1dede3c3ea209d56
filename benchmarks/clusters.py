"""Whole runs of `cluster` beside cd-hit, MMseqs2 and vsearch, with the promises that each breaks,
and of `homologs --reciprocal` beside DIAMOND. A peer that is not on the PATH is left out."""

import argparse
import os
import re
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import workloads
from measure import OURS, measure, median_runs

from pyswgpu import Aligner

CORES = len(os.sched_getaffinity(0))
COVERAGE = 0.8
# Each has its file, how many records are drawn from that (0 for all), the identity and the peer.
JOBS = {
    "sample-50": ("swissprot.fa", 30_000, 0.5, "mmseqs"),
    "sample-30": ("swissprot.fa", 30_000, 0.3, "mmseqs"),
    "swissprot-90": ("swissprot.fa", 0, 0.9, "cd-hit"),
    "swissprot-50": ("swissprot.fa", 0, 0.5, "mmseqs"),
    "amplicons": ("BioMarKs50k.fsa.gz", 0, 0.97, "vsearch"),
    "uniprot-90": ("uniprot20k.fa.gz", 0, 0.9, "cd-hit"),
    "genes-97": ("rRNA16S.gold.fasta", 1000, 0.97, "vsearch"),
    "genes-90": ("rRNA16S.gold.fasta", 1000, 0.9, "vsearch"),
}


def rows(path):
    return [line.split("\t") for line in path.read_text().splitlines()]


def mmseqs(path, identity, out):
    """Each peer has its command, and a reader for its members and their representatives."""
    shutil.rmtree(out.with_name("scratch"), ignore_errors=True)
    options = "--remove-tmp-files", 1, "--min-seq-id", identity, "-c", COVERAGE
    words = "easy-cluster", path, out, out.with_name("scratch"), *options
    return words, lambda: [row[::-1] for row in rows(Path(f"{out}_cluster.tsv"))]


def cd_hit(path, identity, out):
    def read():
        for cluster in Path(f"{out}.clstr").read_text().split(">Cluster")[1:]:
            representative = re.search(r">(\S+)\.\.\. \*", cluster)[1]
            yield from ((name, representative) for name in re.findall(r">(\S+)\.\.\. ", cluster))

    options = "-c", identity, "-G", 0, "-aS", COVERAGE, "-aL", COVERAGE, "-d", 0, "-M", 0
    return ("-i", path, "-o", out, *options, "-T", CORES), read


def vsearch(path, identity, out):
    order = "--cluster_size" if ";size=" in path.read_text() else "--cluster_fast"
    words = order, path, "--id", identity, "--sizein", "--strand", "both", "--uc", out
    return words, lambda: [(row[8], row[8 + (row[0] == "H")]) for row in rows(out) if row[0] != "C"]


PEERS = {"mmseqs": mmseqs, "cd-hit": cd_hit, "vsearch": vsearch}


def broken_promises(aligner, letters, assigned, identity):
    """Judges a clustering by our alignments. A member's E-value is not looked at."""
    members = [(member, own) for member, own in assigned if letters[member] != letters[own]]
    sides = ([letters[name] for name in side] for side in zip(*members, strict=True))
    coverages = {"min_coverage": COVERAGE, "min_target_coverage": COVERAGE}
    unlinked = len(members) - len(aligner.align_pairs(*sides, min_identity=identity, **coverages))
    chosen = [letters[member] for member, own in assigned if member == own]
    again = aligner.cluster(chosen, min_identity=identity)
    return (
        f"{len(chosen):,} representatives, of which {len(again) - len(again.sizes):,} are linked "
        f"to another; {unlinked:,} members are not linked to theirs"
    )


def clustering(given, name):
    file, drawn, identity, peer = JOBS[name]
    records, path = list(workloads.records(given.data / file)), given.work / "sequences.fa"
    if drawn:
        records = [records[at] for at in np.random.default_rng(0).permutation(len(records))[:drawn]]
    # Numbers stand in for the ids, which MMseqs2 would rewrite.
    letters = {
        f"{at}{''.join(re.findall(';size=[0-9]+', own.decode()))}": sequence.tobytes()
        .decode()
        .upper()
        for at, (own, sequence) in enumerate(records)
    }
    path.write_text("".join(f">{own}\n{sequence}\n" for own, sequence in letters.items()))
    mode, order = ("global", "size") if name == "amplicons" else ("local", "length")
    options = "--min-identity", identity, "--mode", mode, "--order", order, *given.device
    contenders = [partial(measure, *OURS, "cluster", path, *options, "-o", given.work / "ours.tsv")]
    words, read = PEERS[peer](path, identity, given.work / "theirs")
    contenders += [partial(measure, peer, *words)] * (given.peers and bool(shutil.which(peer)))
    ours, *theirs = median_runs(given.runs, *contenders)
    said = ours.messages.splitlines()[-1].removeprefix("pyswgpu: ")
    print(f"| {name} | `cluster` | {ours.seconds:.2f} | {said}; {ours.megabytes} MB |", flush=True)
    for run in theirs:
        with Aligner(mode=mode, framework=given.framework) as aligner:
            note = broken_promises(aligner, letters, list(read()), identity)
        print(f"| {name} | {peer} | {run.seconds:.2f} | {note} |", flush=True)


def reciprocal(given):
    files, work = [given.data / f"{strain}.faa" for strain in ("G27", "SJM180")], given.work
    ours = *OURS, "homologs", *files, "--reciprocal", "-o", work / "ours.m8", *given.device
    contenders = [partial(measure, *ours)]
    for at in range(2 * bool(shutil.which("diamond"))):
        words = "blastp", "-q", files[at], "-d", files[1 - at], "-k", 1, "-o", work / f"{at}.m8"
        contenders.append(partial(measure, "diamond", *words))
    own, *theirs = median_runs(given.runs, *contenders)
    pairs = {(row[0], row[1]) for row in rows(work / "ours.m8")}
    print(f"| reciprocal | `homologs` | {own.seconds:.2f} | {len(pairs):,} pairs |")
    if theirs:
        found = {(row[0], row[1]) for row in rows(work / "0.m8")}
        found &= {(row[1], row[0]) for row in rows(work / "1.m8")}
        note = f"{len(found & pairs):,} of ours, and {len(found - pairs):,} others"
        print(f"| reciprocal | DIAMOND | {sum(run.seconds for run in theirs):.2f} | {note} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the real data; see docs/performance.md")
    parser.add_argument("work", type=Path)
    parser.add_argument("jobs", nargs="*", default=[*JOBS, "reciprocal"])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--no-peers", dest="peers", action="store_false")
    parser.add_argument("--framework", default="auto")
    given = parser.parse_intermixed_args()
    given.device = "--framework", given.framework
    given.work.mkdir(parents=True, exist_ok=True)
    print("| Work | Run | Seconds | Note |\n|---|---|---|---|")
    for name in given.jobs:
        reciprocal(given) if name == "reciprocal" else clustering(given, name)


if __name__ == "__main__":
    main()
