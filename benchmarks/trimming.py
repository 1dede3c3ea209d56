"""Times `pyswgpu trim` beside cutadapt on the same cores, and counts the reads they agree on.

python benchmarks/trimming.py [--runs N] [--share F] [--keep FOLDER] [JOB ...]
"""

import argparse
import gzip
import os
import resource
import sys
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from measure import OURS, measure, median_runs

TRUSEQ, NEXTERA = "AGATCGGAAGAGCACACGTCTGAACTCCAGTCA", "CTGTCTCTTATACACATCT"
SMALL_RNA, LIGATION = "GTTCAGAGTTCTACAGTCCGACGATC", "AATGTACTTCGTTCAGTTACGTATTGCT"
BASES = np.frombuffer(b"ACGT", np.uint8)


def random_words(count, length):
    return [
        row.tobytes().decode() for row in np.random.default_rng(0).choice(BASES, (count, length))
    ]


@dataclass(frozen=True)
class Job:
    """A share of the reads is `planted` with one of the adapters, and 1 base in 100 is wrong."""

    adapters: list[str]
    five_prime: bool = False
    planted: float = 0.9
    reads: int = 1_000_000
    length: int = 150
    error_rate: float = 0.1
    suffixes: tuple[str, str] = ("", "")  # of the input and the output


JOBS = {
    "few": Job([TRUSEQ], planted=0.05),
    "most": Job([TRUSEQ]),
    "two": Job([TRUSEQ, NEXTERA], planted=0.5, length=100),
    "5-prime": Job([SMALL_RNA], five_prime=True),
    "anchored": Job([f"^{SMALL_RNA}"], five_prime=True),
    "linked": Job([f"^{SMALL_RNA}...{TRUSEQ}"]),
    "lenient": Job([TRUSEQ], planted=0.5, error_rate=0.2),
    "dozen": Job(random_words(12, 30)),
    "barcodes": Job([f"^{word}" for word in random_words(96, 10)], five_prime=True),
    "96-adapters": Job(random_words(96, 24), reads=200_000),
    "long-adapter": Job([TRUSEQ + "CATCACGATCTCGTATGCCGTCTTCTGCTTG" + "A" * 16], planted=0.5),
    "long-reads": Job([LIGATION], five_prime=True, reads=15_000, length=10_000),
    "gz-in": Job([TRUSEQ], planted=0.5, suffixes=(".gz", "")),
    "gz-both": Job([TRUSEQ], planted=0.5, suffixes=(".gz", ".gz")),
}


def opened(path, mode):
    return gzip.open(path, mode, 1) if path.suffix == ".gz" else path.open(mode)


def plant(rng, letters, rows, word, five_prime):
    """Copies may run off the read, unless they are anchored."""
    copy, length = np.frombuffer(word.lstrip("^").encode(), np.uint8), letters.shape[1]
    if five_prime:
        starts = rng.integers(-len(copy) // 2, 20, len(rows)) * (not word.startswith("^"))
    else:
        starts = rng.integers(length // 3, length, len(rows))
    for at, letter in enumerate(copy):
        right = (starts + at >= 0) & (starts + at < length) & (rng.random(len(rows)) > 4 / 300)
        letters[rows[right], starts[right] + at] = letter


def write_reads(job, count, path):
    rng, step = np.random.default_rng(1), 10**7 // job.length
    with opened(path, "wb") as file:
        for first in range(0, count, step):
            shape = min(step, count - first), job.length
            letters = BASES[rng.integers(4, size=shape, dtype=np.uint8)]
            qualities = np.frombuffer(b"FFFFFFFFFFFFF::,", np.uint8)[rng.integers(16, size=shape)]
            chosen = rng.integers(len(job.adapters), size=len(letters))
            chosen[rng.random(len(letters)) > job.planted] = -1
            for number, adapter in enumerate(job.adapters):
                words = adapter.split("...")
                ends = [True, False] if words[1:] else [job.five_prime]
                for word, five_prime in zip(words, ends, strict=True):
                    plant(rng, letters, np.flatnonzero(chosen == number), word, five_prime)
            records = enumerate(zip(map(bytes, letters), map(bytes, qualities), strict=True), first)
            text = b"@M1:7:FC:1:1101:%d 1:N:0:ATCACG\n%b\n+\n%b\n"
            file.write(b"".join(text % (number, *record) for number, record in records))


def agreement(ours, theirs):
    with opened(ours, "rb") as one, opened(theirs, "rb") as other:
        records = (zip(*[file] * 4, strict=True) for file in (one, other))
        return np.mean([a == b for a, b in zip(*records, strict=True)])


@dataclass(frozen=True)
class Timed:
    seconds: float
    processor_seconds: float

    def __str__(self):
        return f"{self.seconds:.1f} s ({self.processor_seconds:.1f})"


def timed(*words):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    seconds = measure(*words).seconds
    return Timed(seconds, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)


def compare(name, folder, share, runs):
    job, cores = JOBS[name], len(os.sched_getaffinity(0))
    count = int(job.reads * share)
    reads, adapters = folder / f"{name}-{count}.fq{job.suffixes[0]}", folder / f"{name}.fa"
    ours, theirs = (folder / f"{who}.fq{job.suffixes[1]}" for who in ("ours", "theirs"))
    if not reads.exists():
        write_reads(job, count, reads)
    end, flag = ("5", "-g") if job.five_prime else ("3", "-a")
    adapters.write_text("".join(f">a{n} end={end}\n{it}\n" for n, it in enumerate(job.adapters)))
    trim = [*OURS, "trim", reads, adapters, "--device-type", "cpu", "-o", ours]
    cutadapt = [sys.executable, "-m", "cutadapt", "-j", cores, flag, f"file:{adapters}", reads]
    times = median_runs(
        runs,
        partial(timed, *trim, "--max-error-rate", job.error_rate),
        partial(timed, *cutadapt, "-e", job.error_rate, "-o", theirs),
    )
    print(f"| {name} | {times[0]} | {times[1]} | {agreement(ours, theirs):.2%} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=", ".join(JOBS))
    parser.add_argument("--runs", type=int, default=3, help="of which the median is given")
    parser.add_argument("--share", type=float, default=1, help="of each job's reads")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keeps the reads for next time")
    given = parser.parse_args()
    print("| Job | trim: wall (CPU) | cutadapt: wall (CPU) | The same read |\n|---|---|---|---|")
    for name in given.jobs or JOBS:
        with tempfile.TemporaryDirectory() as folder:
            compare(name, given.keep or Path(folder), given.share, given.runs)


if __name__ == "__main__":
    main()
