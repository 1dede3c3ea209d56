"""Makes the workloads, runs pyswgpu and each peer whose path is given, and prints a table."""

import argparse
import re
import statistics
import time
from collections import defaultdict
from pathlib import Path

import workloads
from measure import OURS, measure, median_run

from pyswgpu import Aligner

# What makes its files, the files ({data} is the real data's folder), and options.
WORKLOADS = {
    "search": ("proteins", "queries.fa", "proteins.fa", ""),
    "classic": ("proteins", "{data}/classic20.fa", "proteins.fa", ""),
    "one": ("proteins", "one.fa", "proteins.fa", ""),
    "reads": ("reads", "reads.fq", "{data}/lambda.fa.gz", "--format sam"),
    "pairs": ("pairs", "pairs_q.fa", "pairs_t.fa", "--paired --strand forward"),
    "long": ("long", "long_q.fa", "long_t.fa", "--strand forward --max-memory 4G"),
    "cpu": ("subsets", "cpu_q.fa", "cpu_t.fa", "--framework opencl --device-type cpu"),
}


def row(workload, what, seconds, cells, note=""):
    print(
        f"| {workload} | {what} | {seconds:.3g} | {cells / seconds / 1e9:,.0f} | {note} |",
        flush=True,
    )


def top_scores(path, query_column, score_column):
    scores = defaultdict(list)
    for line in path.read_text().splitlines():
        fields = line.split("\t")
        if fields[score_column].isdigit():
            scores[fields[query_column].split()[0]].append(int(fields[score_column]))
    return scores


def agreement(ours, theirs):
    same = sum(scores == sorted(theirs[query], reverse=True) for query, scores in ours.items())
    return f"the same top scores for {same} of {len(ours)} queries"


def loaded(name, queries, targets, cells, given):
    with Aligner(framework=given.framework) as aligner:
        sides = aligner.load(queries), aligner.load(targets)
        for call in (aligner.search, aligner.scores)[: 2 if name == "search" else 1]:
            seconds = []
            for _ in range(given.runs):
                began = time.perf_counter()
                call(*sides)
                seconds.append(time.perf_counter() - began)
            row(name, f"`{call.__name__}`, loaded", statistics.median(seconds), cells)


def cudasw(name, queries, targets, cells, ours, given):
    database, result = given.work / "cudasw", given.work / "cudasw.tsv"
    making = measure(given.cudasw / "makedb", targets, database)
    options = [
        "--dpx",
        "--top",
        10,
        "--uploadFull",
        "--verbose",
        "--tsv",
        "--gop",
        -12,
        "--gex",
        -1,
    ]
    run = median_run(
        given.runs,
        given.cudasw / "align",
        "--query",
        queries,
        "--db",
        database,
        "--of",
        result,
        *options,
    )
    note = f"scores only, after {making.seconds:.1f} s of makedb"
    row(name, "CUDASW++4, whole", run.seconds, cells, note)
    scan = float(re.search(r"Total time: (\S+) s", run.messages)[1])
    row(name, "CUDASW++4, its scan", scan, cells, agreement(ours, top_scores(result, 2, 4)))


def ssearch(name, queries, targets, cells, ours, given):
    options = ["-q", "-s", "BL62", "-f", -11, "-g", -1, "-b", 10, "-d", 10, "-E", 1e6]
    run = median_run(given.runs, given.ssearch, *options, queries, targets)
    listed = re.findall(r"(?s)The best scores are:.*?\n(.*?)\n\n", run.messages)
    scores = [[int(line.split()[-3]) for line in lines.splitlines()] for lines in listed]
    theirs = dict(zip(ours, scores, strict=True))
    row(name, "ssearch36, whole", run.seconds, cells, agreement(ours, theirs))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the real data; see docs/performance.md")
    parser.add_argument("work", type=Path, help="where the workloads go (1.4 GB)")
    parser.add_argument("--workloads", default=",".join(WORKLOADS))
    parser.add_argument("--framework", default="auto")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--cudasw", type=Path, help="the folder with CUDASW++4's align and makedb")
    parser.add_argument("--ssearch", help="ssearch36")
    given = parser.parse_args()

    print("| Workload | Run | Seconds | GCUPS | Note |\n|---|---|---|---|---|")
    for name in given.workloads.split(","):
        maker, *names, options = WORKLOADS[name]
        for needed in ("subsets", maker):
            workloads.make(needed, given.data, given.work)
        queries, targets = (given.work / file.format(data=given.data.resolve()) for file in names)
        result = given.work / "result"
        words = [
            *OURS,
            queries,
            targets,
            "--framework",
            given.framework,
            *options.split(),
            "-o",
            result,
        ]
        first = measure(*words)  # compiles whatever the cache lacks
        run = median_run(given.runs, *words)
        cells = float(re.search(r"(\S+) cells", run.messages)[1])
        row(
            name,
            "whole",
            run.seconds,
            cells,
            f"{run.megabytes} MB; first run {first.seconds:.1f} s",
        )
        if maker == "proteins":
            loaded(name, queries, targets, cells, given)
        for peer, wanted in (
            (cudasw, given.cudasw and maker == "proteins"),
            (ssearch, given.ssearch and name == "cpu"),
        ):
            if wanted:
                peer(name, queries, targets, cells, top_scores(result, 0, 3), given)


if __name__ == "__main__":
    main()
