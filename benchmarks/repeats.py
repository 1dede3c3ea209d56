"""Times long DNA with many hits, or very long ones, in the shapes that could show a cliff.

python benchmarks/repeats.py DATA WORK [--scale 10] [JOB ...]

Each job is also run on shuffled queries, which have no hits, and so show the time of the sweep. The
digest of the output is the same on every device.
"""

import argparse
import hashlib
import math
from functools import cache, partial
from pathlib import Path

import numpy as np
import workloads
from measure import OURS, measure, median_runs
from workloads import BASES, mutate

HOMOLOGS = "homologs", "--columns", "query_start,query_end,target_start,target_end,score,cigar"
FURTHER = *HOMOLOGS[1:], "--hits-per-pair"


@cache
def real(data, name):
    return [letters for _, letters in workloads.records(data / f"{name}.fasta.gz")]


def strains_of(given, length):
    return [[real(given.data, name)[0][: int(length)]] for name in ("SJM180", "G27")]


def array_of(rng, unit, length, errors):
    return mutate(rng, np.resize(unit, int(length)), errors, errors / 5)


def strains(given, rng):
    return *strains_of(given, 100_000 * given.scale), HOMOLOGS


def contigs(given, rng):
    """At a larger scale, the further contigs are those of strains that are 1% away."""
    own = real(given.data, "SJM180_contigs")
    copies = [mutate(rng, each, 0.01, 0.001) for each in own * (math.ceil(given.scale) - 1)]
    return (own + copies)[: int(len(own) * given.scale)], real(given.data, "G27"), HOMOLOGS


def satellites(given, rng):
    """The hits' areas grow as the cube of the length, so it is those that the scale multiplies."""
    unit, length = rng.choice(BASES, 171), 20_000 * given.scale ** (1 / 3)
    return *([array_of(rng, unit, length, 0.05)] for _ in "qt"), HOMOLOGS


def poly_a(given, rng):
    def side():
        parts = (np.append(rng.choice(BASES, 10_000), BASES[[0] * 500]) for _ in range(runs))
        return [np.concatenate([*parts, rng.choice(BASES, 10_000)])]

    runs = math.ceil(math.sqrt(given.scale))
    return side(), side(), (*HOMOLOGS, "--no-correction")


def genes(given, rng):
    (genome,) = real(given.data, "SJM180")
    pieces = workloads.windows(rng, genome, int(50 * given.scale), 1000)[0]
    return list(pieces), real(given.data, "G27"), HOMOLOGS


def genome(given, rng):
    pieces, whole, _ = genes(given, rng)
    return whole, pieces, HOMOLOGS


def further(given, rng):
    return *strains_of(given, 30_000 * given.scale), (*FURTHER, 10)


def short_repeat(given, rng):
    unit = rng.choice(BASES, 4)
    query, target = np.resize(unit, 200), array_of(rng, unit, 2000 * given.scale, 0.01)
    return [query], [target], (*FURTHER, 0, "--min-score", 40)


def long_reads(given, rng):
    targets = real(given.data, "MG1655-K12")
    reads = workloads.windows(rng, targets[0], int(given.reads * given.scale), 10_000)[0]
    return [mutate(rng, read, 0.05, 0.01) for read in reads], targets, ("--format", "sam")


def global_pairs(errors, given, rng):
    pairs = workloads.noisy_pairs(rng, [100_000] * int(20 * given.scale), errors, errors / 4)
    return *zip(*pairs, strict=True), ("--paired", "--mode", "global", *HOMOLOGS[1:])


JOBS = {
    job.__name__.replace("_", "-"): job
    for job in (strains, contigs, satellites, poly_a, genes, genome, further, short_repeat)
}
UNSWEPT = {f"global-{percent}": partial(global_pairs, percent / 100) for percent in (3, 5, 20)}
UNSWEPT["long-reads"] = long_reads


def written(path, sequences):
    path.write_bytes(
        b"".join(b">%d\n%s\n" % (n, each.tobytes()) for n, each in enumerate(sequences))
    )
    return path


def run(given, name):
    rng = np.random.default_rng(0)
    queries, targets, options = (JOBS | UNSWEPT)[name](given, rng)
    sides = [queries] + [[rng.permutation(each) for each in queries]] * (name in JOBS)
    verb, options = options[: options[0] == "homologs"], options[options[0] == "homologs" :]
    target, contenders = written(given.work / "targets.fa", targets), []
    for number, side in enumerate(sides):
        files = written(given.work / f"queries{number}.fa", side), target
        output = "-o", given.work / f"found{number}", "--framework", given.framework
        contenders.append(partial(measure, *OURS, *verb, *files, *options, *output))
    ours, *swept = median_runs(given.runs, *contenders)

    text = (given.work / "found0").read_bytes()
    hits = [line.split(b"\t") for line in text.splitlines() if not line.startswith((b"@", b"q"))]
    area = ""
    if name in JOBS:
        ends = np.array([hit[:4] for hit in hits], float).reshape(-1, 2, 2)
        area = f"{(abs(np.diff(ends)) + 1).prod(axis=1).sum():.1e}"
    sweep, digest = (
        "".join(f"{each.seconds:.2f} s" for each in swept),
        hashlib.md5(text).hexdigest(),
    )
    print(
        f"| {name} | {ours.seconds:.2f} s | {sweep} | {len(hits):,} | {area} | {digest[:8]} |",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="as for run.py, and with SJM180_contigs.fasta.gz")
    parser.add_argument("work", type=Path)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help="of " + ", ".join(JOBS | UNSWEPT))
    parser.add_argument("--scale", type=float, default=1, help="multiplies each job's size")
    parser.add_argument("--reads", type=int, default=500)
    parser.add_argument("--runs", type=int, default=3, help="of which the median is given")
    parser.add_argument("--framework", default="auto")
    given = parser.parse_intermixed_args()
    given.work.mkdir(parents=True, exist_ok=True)
    print("| Job | Time | Without hits | Hits | Their cells | Digest |\n|---|---|---|---|---|---|")
    for name in given.jobs or JOBS | UNSWEPT:
        run(given, name)


if __name__ == "__main__":
    main()
