"""Times `pyswgpu map` beside bwa, minimap2 and strobealign, and compares their accuracy.

python benchmarks/mapping.py DATA WORK [--parts speed,accuracy,plain,large] [JOB ...]

The peers are taken from the PATH where they are found, and use all the cores, as pyswgpu does.
"""

import argparse
import gzip
import os
import re
import shutil
import subprocess
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from measure import OURS, measure, median_runs
from simulate_reads import BASES, sample_of, write_pairs

CORES = len(os.sched_getaffinity(0))
GENOMES = {
    "coli": "MG1655-K12.fasta.gz",
    "x": "hs37chrXtrunc.fa.gz",
    "plasmodium": "genome_1.fa.gz",
    "aureus": "COL.fasta.gz",
}
PLANTED, ERRORS = 0.001, 0.009  # together 1% differences
NEAR = 20  # a read is placed right if it begins so near its origin


@dataclass(frozen=True)
class Job:
    """A `foreign` share of the reads is from S. aureus, and a `distant` one 5% away."""

    genome: str
    foreign: float = 0
    distant: float = 0


JOBS = {
    f"{genome}{suffix}": Job(genome, **shares)
    for genome in ("coli", "x", "plasmodium")
    for suffix, shares in (
        ("", {}),
        ("-foreign", {"foreign": 0.1}),
        ("-distant", {"distant": 0.1}),
        ("-all-distant", {"distant": 1}),
    )
}


def genome_file(given, name):
    if not (path := given.work / f"{name}.fa").exists():
        path.write_bytes(gzip.decompress((given.data / GENOMES[name]).read_bytes()))
    return path


def reads_of(given, name):
    """Returns the files of both mates, which it simulates the first time."""
    job, paths = JOBS[name], [given.work / f"{name}-{given.pairs}_{mate}.fq" for mate in (1, 2)]
    if not paths[1].exists():
        genome = genome_file(given, job.genome)
        shares = [
            (genome, PLANTED, 1 - job.foreign - job.distant, True),
            (genome, 0.05, job.distant, True),
            (genome_file(given, "aureus"), PLANTED, job.foreign, False),
        ]
        sources = [(sample_of(path, away, 1), *rest) for path, away, *rest in shares if rest[0]]
        write_pairs(paths, sources, given.pairs, ERRORS)
    return paths


def contenders(given, genome, reads):
    """Yields each program's name and command, once its index is built."""
    stored = genome.with_suffix(".pswdb")
    ours = [*OURS, "map", reads[0], stored, "--mates", reads[1], *given.device]
    for name, index, indexing, command in (
        ("pyswgpu", stored, [*OURS, "prepare", "--index", genome, "-o", stored], ours),
        (
            "minimap2",
            sketch := genome.with_suffix(".mmi"),
            ["minimap2", "-x", "sr", "-d", sketch, genome],
            ["minimap2", "-t", CORES, "-ax", "sr", sketch, *reads],
        ),
        (
            "strobealign",
            Path(f"{genome}.r150.sti"),
            ["strobealign", "-t", CORES, "--create-index", "-r", 150, genome],
            ["strobealign", "-t", CORES, "--use-index", "-r", 150, genome, *reads],
        ),
        (
            "bwa",
            Path(f"{genome}.sa"),
            ["bwa", "index", genome],
            ["bwa", "mem", "-t", CORES, genome, *reads],
        ),
    ):
        if name == "pyswgpu" or (name in given.peers and shutil.which(name)):
            if not index.exists():
                print(f"{name} indexes {genome.name} in {measure(*indexing).seconds:.1f} s")
            yield name, command


def to_file(path, command):
    """Every program writes to standard output, so none waits for the disk."""
    path.unlink(missing_ok=True)
    return measure("sh", "-c", 'exec "$@" >"$0"', path, *command)


def race(given, name, commands):
    """Times the commands by turns. Each one's output stays in a file named after it."""
    runs = [
        partial(to_file, given.work / f"{who}.out", command) for who, command in commands.items()
    ]
    times = dict(zip(commands, median_runs(given.runs, *runs), strict=True))
    ours = times["pyswgpu"]
    shown = (
        f"{who} {run.seconds:.2f} s ({run.seconds / ours.seconds:.2f}x)"
        for who, run in times.items()
    )
    print(f"| {name} | {' | '.join(shown)} | {ours.megabytes:,} MB |")
    print(ours.messages.splitlines()[-1], flush=True)


def speed(given, name):
    genome, reads = genome_file(given, JOBS[name].genome), reads_of(given, name)
    race(given, name, dict(contenders(given, genome, reads)))


def placements(path):
    """Counts the reads and the wrongly placed ones for each MAPQ."""
    numbers, counts = {}, np.zeros((256, 2), int)
    with path.open() as lines:
        for line in lines:
            if line.startswith("@SQ"):
                numbers[line.split("\t")[1][3:]] = len(numbers)
            if line.startswith("@"):
                continue
            name, flag, target, position, quality, cigar, _ = line.split("\t", 6)
            if not int(flag) & 0x904:
                _, record, *origins = map(int, name[1:].split("/")[0].split("_"))
                start = int(position) - int((re.match(r"(\d+)S", cigar) or "00")[1])
                distance = abs(start - origins[int(flag) >> 7 & 1])
                counts[int(quality)] += 1, record != numbers[target] or distance > NEAR
    return counts


def variants(sam, genome, sample):
    """Counts the planted SNPs and indels that bcftools finds, and its calls that are neither."""
    calling = (
        f"samtools sort -@ {CORES} -l 0 {sam} | bcftools mpileup -Ou -f {genome} - | "
        "bcftools call -mv --ploidy 1 | bcftools query -i 'QUAL>=20' -f '%CHROM %POS %TYPE\\n'"
    )
    called = subprocess.run(calling, shell=True, check=True, capture_output=True, text=True).stdout
    names = re.findall(r"(?m)^>(\S+)", genome.read_text())
    starts, shown = dict(zip(names, sample.starts.tolist(), strict=True)), []
    calls = [(starts[n] + int(p) - 1, kind) for n, p, kind in map(str.split, called.splitlines())]
    for kind, planted, near in (("SNP", sample.snps, 0), ("INDEL", sample.indels, NEAR)):
        own = np.sort([position for position, called_kind in calls if called_kind == kind])
        found = np.searchsorted(own, planted + near, "right") > np.searchsorted(own, planted - near)
        true = np.searchsorted(planted, own + near, "right") > np.searchsorted(planted, own - near)
        shown.append(f"{kind} {found.sum():,} of {len(planted):,}, {(~true).sum():,} false")
    return " | ".join(shown)


def accuracy(given, name):
    genome, out = genome_file(given, JOBS[name].genome), given.work / "out.sam"
    sample = sample_of(genome, PLANTED, 1)
    is_deep = JOBS[name] == Job(JOBS[name].genome) and 300 * given.pairs > 10 * len(sample.codes)
    for who, command in contenders(given, genome, reads_of(given, name)):
        to_file(out, command)
        counts = placements(out)
        right = counts[:, 0].sum() - counts[:, 1].sum()
        bins = (counts[a:b].sum(axis=0) for a, b in ((1, 10), (10, 20), (20, 30), (30, 256)))
        wrong = " | ".join(f"{wrong:,} of {reads:,}" for reads, wrong in bins)
        called = variants(out, genome, sample) if is_deep else ""
        print(f"| {name} | {who} | {right:,} | {wrong} | {called}", flush=True)


def plain(given):
    """The plain command, on 100,000 single reads and with no stored index."""
    some = given.work / "some.fq"
    with reads_of(given, "coli")[0].open() as file:
        some.write_text("".join(line for _, line in zip(range(400_000), file, strict=False)))
    command = *OURS, some, genome_file(given, "coli"), "-o", given.work / "out.sam", *given.device
    print(f"| plain | {median_runs(given.runs, partial(measure, *command))[0].seconds:.2f} s |")


def large(given):
    """Indexes X after random letters that make up `--letters` in all, and maps X's reads."""
    genome, x = given.work / "large.fa", genome_file(given, "x").read_bytes()
    with genome.open("wb") as file:
        random = np.random.default_rng(0)
        for start in range(len(x), given.letters, size := 10**8):
            count = min(size, given.letters - start)
            codes = np.frombuffer(random.bytes(count), np.uint8) & 3
            file.writelines(
                [b">random%d\n" % start, codes.tobytes().translate(BASES.tobytes() * 64), b"\n"]
            )
        file.write(x)
    built = measure(
        *OURS, "prepare", "--index", genome, "-o", stored := genome.with_suffix(".pswdb")
    )
    sizes = f"{built.megabytes:,} MB of memory, a file of {stored.stat().st_size >> 20:,} MB"
    print(f"| large, index | {built.seconds:.1f} s | {sizes} |", flush=True)
    first, second = reads_of(given, "x")
    run = to_file(
        given.work / "out.sam", [*OURS, "map", first, stored, "--mates", second, *given.device]
    )
    print(f"| large, map | {run.seconds:.1f} s |\n{run.messages.splitlines()[-1]}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a folder with " + ", ".join(GENOMES.values()))
    parser.add_argument("work", type=Path, help="keeps the reads and indexes for next time")
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=", ".join(JOBS))
    parser.add_argument("--parts", default="speed,accuracy,plain")
    parser.add_argument("--peers", default="minimap2,strobealign,bwa")
    parser.add_argument("--pairs", type=int, default=2_000_000)
    parser.add_argument("--letters", type=int, default=3 * 10**9, help="of the large genome")
    parser.add_argument("--runs", type=int, default=3, help="of which the median is given")
    parser.add_argument("--framework", default="auto")
    given = parser.parse_intermixed_args()
    given.device, jobs = ["--framework", given.framework], given.jobs or list(JOBS)
    given.work.mkdir(parents=True, exist_ok=True)
    for genome in {"aureus", *(JOBS[name].genome for name in jobs)}:
        genome_file(given, genome)
    with ProcessPoolExecutor(CORES) as pool:
        list(pool.map(partial(reads_of, given), jobs))
    for part in filter(None, given.parts.split(",")):
        if part in ("speed", "accuracy"):
            for name in jobs:
                {"speed": speed, "accuracy": accuracy}[part](given, name)
        else:
            {"plain": plain, "large": large}[part](given)


if __name__ == "__main__":
    main()
