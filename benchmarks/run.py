"""Makes the workloads, runs pyswgpu and each peer whose path is given, and prints a table."""

import argparse
import os
import re
import statistics
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from importlib.util import find_spec
from itertools import islice
from multiprocessing import get_context
from pathlib import Path

import workloads
from measure import OURS, measure, median_run, median_runs

from pyswgpu import Aligner

SAMPLES = Path(__file__).resolve().parent.parent / "data"
SAMPLE_PAIRS = 50_000
ON_CPU = "--framework opencl --device-type cpu"
SSEARCH_OPTIONS = ("-q", "-s", "BL62", "-f", -11, "-g", -1, "-b", 10, "-d", 10, "-E", 1e6)
LONG_READS = "long_reads", "long_reads_q.fa", "long_reads_t.fa"
GENE = "gene", "gene.fa", "{data}/MG1655-K12.fasta.gz"
AMPLICONS = "amplicons", "amplicons_q.fa", "amplicons_t.fa"
# What makes its files, the files ({data} is the real data's folder), and options.
WORKLOADS = {
    "search": ("proteins", "queries.fa", "proteins.fa", ""),
    "classic": ("proteins", "{data}/classic20.fa", "proteins.fa", ""),
    "one": ("proteins", "one.fa", "proteins.fa", ""),
    "reads": ("reads", "reads.fq", "{data}/lambda.fa.gz", "--format sam"),
    "pairs": ("pairs", "pairs_q.fa", "pairs_t.fa", "--paired --strand forward"),
    "long": ("long", "long_q.fa", "long_t.fa", "--strand forward --max-memory 4G"),
    "long_reads_local": (*LONG_READS, "--paired --strand forward"),
    "long_reads_global": (*LONG_READS, "--paired --strand forward --mode global"),
    "pylori": ("subsets", "{data}/G27.fasta.gz", "{data}/SJM180.fasta.gz", ""),
    "aureus": ("subsets", "{data}/COL.fasta.gz", "{data}/USA300_FPR3757.fasta.gz", ""),
    "amplicons": (*AMPLICONS, "--mode global --top 1 --min-identity 0.97"),
    "one_copy": (*GENE, ""),
    "copies": (*GENE, "--hits-per-pair 20"),
    "guides": ("guides", "guides.fa", "genome.fa", "--max-edits 3"),
    "cpu": ("subsets", "cpu_q.fa", "cpu_t.fa", ON_CPU),
    "example": ("subsets", SAMPLES / "queries.fa", SAMPLES / "proteins.fa", "--top 3 " + ON_CPU),
}


def row(workload, what, seconds, cells, note=""):
    print(
        f"| {workload} | {what} | {seconds:.3g} | {cells / seconds / 1e9:,.0f} | {note} |",
        flush=True,
    )


def scores_in(path, *columns, count=None):
    """By query and target, from those columns and the score's."""
    with open(path) as lines:
        rows = [
            [line.split("\t")[at] for at in columns]
            for line in islice(lines, 1, count and count + 1)
        ]
    return {(query.split()[0], target.split()[0]): int(score) for query, target, score in rows}


def agreement(ours, theirs):
    """Peers break ties, or rank, in their own ways, so only pairs that both report count."""
    shared = ours.keys() & theirs.keys()
    return f"equal scores for {sum(ours[at] == theirs[at] for at in shared)} of {len(shared)} pairs"


def timed(runs, call, *arguments):
    seconds = []
    for _ in range(runs):
        began = time.perf_counter()
        call(*arguments)
        seconds.append(time.perf_counter() - began)
    return statistics.median(seconds)


def loaded(name, queries, targets, cells, given):
    calls = ["align_pairs" if "--paired" in WORKLOADS[name][-1] else "search"]
    calls += ["scores"] * (name == "search")
    mode = "global" if name.endswith("global") else "local"
    with Aligner(framework=given.framework, strand="forward", mode=mode) as aligner:
        sides = aligner.load(queries), aligner.load(targets)
        for call in calls:
            seconds = timed(given.runs, getattr(aligner, call), *sides)
            row(name, f"`{call}`, loaded", seconds, cells)
    if name == "search" and given.framework == "cuda":
        with Aligner(framework="opencl", device_type="gpu") as aligner:
            seconds = timed(
                given.runs, aligner.search, aligner.load(queries), aligner.load(targets)
            )
            row(name, "`search`, loaded, through OpenCL", seconds, cells)


def gasal(name, queries, targets, cells, given):
    words = [given.gasal, "-y", "local", "-t", "-a", 2, "-b", 3, "-q", 5, "-r", 2]
    runs = [measure(*words, queries, targets) for _ in range(given.runs)]
    row(name, "GASAL2, whole", statistics.median(run.seconds for run in runs), cells, "no output")
    # It prints slowly, so only the first pairs are compared.
    samples = [given.work / f"sample_{side}.fa" for side in "qt"]
    for source, sample in zip((queries, targets), samples, strict=True):
        with open(source) as lines:
            sample.write_text("".join(islice(lines, 2 * SAMPLE_PAIRS)))
    pattern = r"query_name=(\S+)\ttarget_name=(\S+)\tscore=(\d+)"
    printed = re.findall(pattern, measure(*words, "-p", *samples).messages)
    ours = scores_in(given.work / "result", 0, 1, 3, count=SAMPLE_PAIRS)
    note = agreement(ours, {(query, target): int(score) for query, target, score in printed})
    timers = [float(re.search(r"milliseconds\): (\S+)", run.messages)[1]) for run in runs]
    row(name, "GASAL2, its timer", statistics.median(timers) / 1000, cells, note)


def cudasw(name, queries, targets, cells, given):
    database, theirs, ours = (given.work / file for file in ("cudasw", "cudasw.tsv", "ours.tsv"))
    making = measure(given.cudasw / "makedb", targets, database)
    words = [given.cudasw / "align", "--query", queries, "--db", database, "--of", theirs]
    run = median_run(given.runs, *words, "--dpx", "--top", 10, "--uploadFull", "--verbose", "--tsv")
    note = f"scores only, after {making.seconds:.1f} s of makedb"
    row(name, "CUDASW++4, whole", run.seconds, cells, note)
    # Its gaps cost 10 + k in our terms, and its --gop did not change that.
    measure(*OURS, queries, targets, "--gap-open", 10, "--score-only", "-o", ours)
    note = agreement(scores_in(ours, 0, 1, 3), scores_in(theirs, 2, 6, 4))
    scan = float(re.search(r"Total time: (\S+) s", run.messages)[1])
    row(name, "CUDASW++4, its scan", scan, cells, note)


def ssearch(name, run, cells, given):
    listed = re.findall(r"(?s)\d>>>(\S+).*?The best scores are:.*?\n(.*?)\n\n", run.messages)
    theirs = {
        (query, line.split()[0]): int(line.split()[-3])
        for query, lines in listed
        for line in lines.splitlines()
    }
    note = agreement(scores_in(given.work / "result", 0, 1, 3), theirs)
    row(name, "ssearch36, whole", run.seconds, cells, note)


def edlib(name, queries, targets, cells, given):
    """Its costs are not ours, so its distances are compared with ours under unit costs."""
    from edlib import align

    sides = [[each.tobytes() for _, each in workloads.records(path)] for path in (queries, targets)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:  # it releases the GIL
        found = []
        seconds = timed(
            given.runs, lambda: found.append(list(pool.map(partial(align, task="path"), *sides)))
        )
    unit_costs = {"match": 0, "mismatch": -1, "gap_open": 0, "gap_extend": 1}
    with Aligner(
        framework=given.framework, mode="global", strand="forward", **unit_costs
    ) as aligner:
        ours = dict(enumerate(-aligner.align_pairs(*sides, score_only=True).score))
    note = agreement(ours, dict(enumerate(each["editDistance"] for each in found[0])))
    row(name, f"edlib, {os.cpu_count()} cores, unit costs, in memory", seconds, cells, note)


def vsearch(name, queries, targets, cells, given):
    """It scores otherwise, and leaves end gaps out of the identity."""
    theirs = given.work / "vsearch.tsv"
    words = [given.vsearch, "--usearch_global", queries, "--db", targets, "--id", 0.97, "--quiet"]
    run = median_run(given.runs, *words, "--iddef", 1, "--strand", "both", "--blast6out", theirs)
    ours, found = (
        {line.split("\t")[0] for line in path.read_text().splitlines()} - {"query"}
        for path in (given.work / "result", theirs)
    )
    note = f"a hit for {len(found)} queries, {len(ours & found)} of our {len(ours)}"
    row(name, "vsearch, whole, heuristic", run.seconds, cells, note)


def apart(function, *arguments):
    """In a process of its own, since a child's peak memory starts at its parent's."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        pool.submit(function, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the real data; see docs/performance.md")
    parser.add_argument("work", type=Path, help="where the workloads go (4.6 GB)")
    parser.add_argument("--workloads", default=",".join(WORKLOADS))
    parser.add_argument("--framework", default="auto")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--cudasw", type=Path, help="the folder with CUDASW++4's align and makedb")
    parser.add_argument("--gasal", help="GASAL2's test program")
    parser.add_argument("--vsearch", help="vsearch")
    parser.add_argument("--ssearch", help="ssearch36")
    given = parser.parse_args()

    print("| Workload | Run | Seconds | GCUPS | Note |\n|---|---|---|---|---|")
    for name in given.workloads.split(","):
        maker, *names, options = WORKLOADS[name]
        for needed in ("subsets", maker):
            apart(workloads.make, needed, given.data, given.work)
        queries, targets = (
            given.work / str(file).format(data=given.data.resolve()) for file in names
        )
        result = given.work / "result"
        words = [
            *OURS,
            *["find"] * (name == "guides"),
            queries,
            targets,
            "--framework",
            given.framework,
            *options.split(),
            "-o",
            result,
        ]
        first = measure(*words)  # compiles whatever the cache lacks
        contenders = [partial(measure, *words)]
        if name == "cpu" and given.ssearch:
            contenders.append(partial(measure, given.ssearch, *SSEARCH_OPTIONS, queries, targets))
        run, *of_ssearch = median_runs(given.runs, *contenders)
        cells = float(re.search(r"(\S+) cells", run.messages)[1])
        row(
            name,
            "whole",
            run.seconds,
            cells,
            f"{run.megabytes} MB; first run {first.seconds:.1f} s",
        )
        if name == "one":
            database = given.work / "proteins.pswdb"
            measure(*OURS, "prepare", targets, "-o", database)
            run = median_run(given.runs, *(database if word == targets else word for word in words))
            row(name, "whole, prepared", run.seconds, cells)
        if maker in ("proteins", "pairs", "long_reads"):
            apart(loaded, name, queries, targets, cells, given)
        if maker == "proteins" and given.cudasw:
            cudasw(name, queries, targets, cells, given)
        if name == "pairs" and given.gasal:
            gasal(name, queries, targets, cells, given)
        if name == "long_reads_global" and find_spec("edlib"):
            edlib(name, queries, targets, cells, given)
        if name == "amplicons" and given.vsearch:
            vsearch(name, queries, targets, cells, given)
        if of_ssearch:
            ssearch(name, *of_ssearch, cells, given)


if __name__ == "__main__":
    main()
