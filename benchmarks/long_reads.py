"""Times `pyswgpu map` on long reads and genomes beside minimap2, and compares their accuracy.

python benchmarks/long_reads.py DATA WORK [--parts speed,accuracy,variants,real,genomes] [JOB ...]

A JOB is GENOME-PERCENT, such as coli-5 for reads of E. coli with 5% errors. minimap2 and dnadiff
are taken from the PATH where they are found. minimap2 uses all the cores, as pyswgpu does.
"""

import argparse
import re
import shutil
import subprocess
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np
from mapping import CORES, NEAR, genome_file, race, to_file
from measure import OURS, measure
from simulate_long_reads import KINDS, fastq
from simulate_reads import BASES, sample_of

from pyswgpu.inputs.reading import read_all

JOBS = "coli-1", "coli-5", "x-1", "x-5"
REAL = "long_reads_high_depth.fastq.gz", "reference.fasta"
STRAINS = {
    "H. pylori contigs": ("SJM180_contigs.fasta.gz", "G27.fasta.gz"),
    "H. pylori": ("SJM180.fasta.gz", "G27.fasta.gz"),
    "Klebsiella": ("NTUH-K2044.fna.xz", "MGH78578.fna.xz"),
}
SIZE_CLASSES = 50, 100, 300, 1000, 3000, 10_001
SURE = 20  # MAPQ


def reads_of(given, job, count, length):
    genome, percent = job.split("-")
    if not (path := given.work / f"long-{job}-{count}x{length}.fq").exists():
        step = -(-count // CORES)
        parts = [range(first, min(first + step, count)) for first in range(0, count, step)]
        simulate = partial(
            fastq, genome_file(given, genome), length=length, errors=float(percent) / 100
        )
        with ProcessPoolExecutor(CORES) as pool, path.open("wb") as file:
            file.writelines(pool.map(simulate, parts))
    return path


def contenders(given, job, reads):
    """Returns each program's command, once its index is stored."""
    name, percent = job.split("-")
    genome, preset = genome_file(given, name), "map-hifi" if float(percent) <= 1 else "map-ont"
    stored, sketch = genome.with_suffix(".pswdb"), genome.with_suffix(f".{preset}.mmi")
    if not stored.exists():
        measure(*OURS, "prepare", "--index", genome, "-o", stored)
    commands = {"pyswgpu": [*OURS, "map", reads, stored, *given.device]}
    if given.has_peer:
        if not sketch.exists():
            measure("minimap2", "-t", CORES, "-x", preset, "-d", sketch, genome)
        commands["minimap2"] = ["minimap2", "-t", CORES, "-ax", preset, sketch, reads]
    return commands


def speed(given, job):
    race(given, job, contenders(given, job, reads_of(given, job, given.reads, given.length)))


def records(path):
    """Yields each read's name and its primary and supplementary records."""
    numbers = {}

    def parsed(lines):
        for line in lines:
            if line.startswith("@SQ"):
                numbers[line.split("\t")[1][3:]] = len(numbers)
            if not line.startswith("@"):
                name, flag, target, position, quality, cigar, _ = line.split("\t", 6)
                if not int(flag) & 0x104:
                    yield (
                        name,
                        (
                            numbers[target],
                            int(position) - 1,
                            "+-"[int(flag) >> 4 & 1],
                            int(quality),
                            cigar,
                        ),
                    )

    with path.open() as lines:
        for name, own in groupby(parsed(lines), lambda record: record[0]):
            yield name.split("_"), [record for _, record in own]


def total(cigar, operations):
    return sum(map(int, re.findall(rf"(\d+)[{operations}]", cigar)))


def accuracy(given, job):
    """A read is placed right if its primary record begins within 50 letters of its origin."""
    out = given.work / "out.sam"
    for who, command in contenders(
        given, job, reads_of(given, job, given.reads, given.length)
    ).items():
        to_file(out, command)
        counts = Counter()
        for (_, record, start, _, strand), own in records(out):
            number, position, side, quality, cigar = own[0]
            position -= int((re.match(r"(\d+)S", cigar) or "00")[1])
            is_right = (number, side) == (int(record), strand) and abs(position - int(start)) <= 50
            counts.update(right=is_right, sure=quality >= SURE, split=len(own) > 1)
            counts.update(wrong=not is_right, surely_wrong=not is_right and quality >= SURE)
        print(f"| {job} | {who} | {dict(counts)} |", flush=True)


def is_seen(kind, position, size, strand, own):
    """Tells whether a gap, the offset between two records, or a turned record shows the variant."""
    slack, parts = 50 + size // 10, []
    for _, column, side, _, cigar in own:
        row = int((re.match(r"(\d+)[SH]", cigar) or "00")[1])
        if side != strand:
            shared = min(column + total(cigar, "MD"), position + size) - max(column, position)
            if kind == "inversion" and 2 * shared >= size:
                return True
            continue
        first = column, column - row
        for length, operation in re.findall(r"(\d+)([MID])", cigar):
            length, is_near = int(length), abs(column - position) <= slack
            if (
                operation == kind[0].upper()
                and kind != "inversion"
                and is_near
                and abs(length - size) <= size // 5
            ):
                return True
            row, column = row + length * (operation != "D"), column + length * (operation != "I")
        parts.append((first, (column, column - row)))
    shift = {"deletion": size, "insertion": -size}.get(kind, np.inf)
    return any(
        abs(end[0] - position) <= slack and abs(start[1] - end[1] - shift) <= size // 5
        for _, end in parts
        for start, _ in parts
    )


def variants(given, job):
    """Counts the planted structural variants that the records show, and those in one record."""
    out, count = given.work / "out.sam", given.variants
    for who, command in contenders(given, job, reads_of(given, job, count, 0)).items():
        seconds, seen, whole = to_file(out, command).seconds, Counter(), Counter()
        for (_, record, _, _, strand, kind, position, size), own in records(out):
            own = [each for each in own if each[0] == int(record)]
            if is_seen(kind, int(position), int(size), strand, own):
                seen[kind, np.searchsorted(SIZE_CLASSES, int(size), "right")] += 1
                whole[kind] += len(own) == 1
        shown = (
            f"{kind}s {[seen[kind, at] for at in range(1, len(SIZE_CLASSES))]}" for kind in KINDS
        )
        print(
            f"| {job} | {who} | {seconds:.1f} s | {seen.total():,} of {count:,} | "
            f"{' | '.join(shown)} | in one record {dict(whole)} |",
            flush=True,
        )


def real(given):
    reads, genome = (given.data / name for name in REAL)
    commands = {"pyswgpu": [*OURS, "map", reads, genome, *given.device]}
    if given.has_peer:
        commands["minimap2"] = ["minimap2", "-t", CORES, "-ax", "map-ont", genome, reads]
    race(given, "real reads", commands)
    for who in commands:
        found = [own for _, own in records(given.work / f"{who}.out")]
        letters = sum(total(record[-1], "MI") for own in found for record in own)
        print(f"{who}: {len(found):,} reads, {sum(map(len, found)):,} records, {letters:,} letters")


def plain_fasta(given, name):
    sequences, path = (
        read_all(given.data / name, "targets"),
        given.work / f"{name.split('.')[0]}.fa",
    )
    rows = range(len(sequences))
    path.write_text(
        "".join(f">{sequences.ids.text(row)}\n{sequences.letters.text(row)}\n" for row in rows)
    )
    return path


def genomes(given):
    for name, files in STRAINS.items():
        query, target = (plain_fasta(given, file) for file in files)
        commands = {"pyswgpu": [*OURS, "map", query, target, "--format", "vcf", *given.device]}
        if given.has_peer:
            commands["minimap2"] = ["minimap2", "-t", CORES, "-cx", "asm20", target, query]
        race(given, name, commands)
        if shutil.which("dnadiff"):
            run = measure("dnadiff", "-p", given.work / "dnadiff", target, query)
            report = (given.work / "dnadiff.report").read_text()
            share, identity = (
                re.search(rf"{word} +\S+ +(\S+)", report)[1]
                for word in ("AlignedBases", "AvgIdentity")
            )
            print(f"dnadiff: {share} aligned, {identity}% identical; {run.seconds:.1f} s")
        if "contigs" not in name:
            planted(given, target)


def planted(given, genome):
    """Counts the variants that the VCF of a changed copy has, of one in a hundred letters."""
    sample, path = sample_of(genome, 0.01, 1), given.work / "sample.fa"
    texts = np.split(
        np.append(BASES, ord("N"))[sample.codes], np.searchsorted(sample.origins, sample.starts[1:])
    )
    path.write_bytes(
        b"".join(
            b">%d\n%s\n" % (at, text[:-1].astype(np.uint8).tobytes())
            for at, text in enumerate(texts)
        )
    )
    command = [*OURS, "map", path, genome, "--format", "vcf", "-q", *given.device]
    lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    starts = dict(
        zip(re.findall(r"(?m)^>(\S+)", genome.read_text()), sample.starts.tolist(), strict=True)
    )
    calls = [line.split("\t") for line in lines if not line.startswith("#")]
    for kind, sites, near in (("SNPs", sample.snps, 0), ("indels", sample.indels, NEAR)):
        own = np.sort(
            [
                starts[call[0]] + int(call[1]) - 1
                for call in calls
                if (len(call[3]) == len(call[4])) == (not near)
            ]
        )
        found = np.searchsorted(own, sites + near, "right") > np.searchsorted(own, sites - near)
        print(
            f"planted {kind}: {found.sum():,} of {len(sites):,} ({found.mean():.2%}), "
            f"in {len(own):,} calls",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    files = [*REAL, *{file for pair in STRAINS.values() for file in pair}]
    parser.add_argument("data", type=Path, help="as for mapping.py, and with " + ", ".join(files))
    parser.add_argument("work", type=Path, help="keeps the reads and indexes for next time")
    parser.add_argument("jobs", nargs="*", metavar="JOB", help="by default " + ", ".join(JOBS))
    parser.add_argument("--parts", default="speed,accuracy,variants,real,genomes")
    parser.add_argument("--reads", type=int, default=50_000)
    parser.add_argument("--length", type=int, default=10_000)
    parser.add_argument("--variants", type=int, default=1500, help="the reads that have one")
    parser.add_argument("--runs", type=int, default=3, help="of which the median is given")
    parser.add_argument("--framework", default="auto")
    parser.add_argument("--alone", action="store_true", help="leave minimap2 out")
    given = parser.parse_intermixed_args()
    given.device = ["--framework", given.framework]
    given.has_peer = shutil.which("minimap2") and not given.alone
    given.work.mkdir(parents=True, exist_ok=True)
    for part in filter(None, given.parts.split(",")):
        if part in ("real", "genomes"):
            {"real": real, "genomes": genomes}[part](given)
            continue
        for job in given.jobs or JOBS:
            {"speed": speed, "accuracy": accuracy, "variants": variants}[part](given, job)


if __name__ == "__main__":
    main()
