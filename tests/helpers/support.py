"""Paths, seeded sequences, and ways to run the command line."""

import dataclasses
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from Bio import SeqIO

from pyswgpu import InputError
from pyswgpu.base.limits import LIMITS
from pyswgpu.cli.resume import Journal
from pyswgpu.engine.pairs import kernels as pair_kernels
from pyswgpu.plan import shapes

ROOT = Path(__file__).parents[2]
DATA = ROOT / "data"
CASES = ROOT / "tests/cases"
# A `prelude`: a batch for each query, and a resume record after each batch.
SMALL_STEPS = """
from pyswgpu.base.limits import LIMITS
LIMITS.save_seconds, LIMITS.batch_candidates, LIMITS.batch_paths = 0, 1, 1
LIMITS.mapped_reads = 1
"""
DNA, PROTEIN = "ACGT", "ACDEFGHIKLMNPQRSTVWY"


def outside(name):
    """A reference file that may not be distributed with the project."""
    if not (folder := os.environ.get("PYSWGPU_REFERENCE_DATA")):
        pytest.skip("PYSWGPU_REFERENCE_DATA is not set")
    return Path(folder, name)


def random_letters(rng, length, alphabet=DNA):
    return "".join(rng.choices(alphabet, k=length))


def mutated(rng, letters, alphabet=DNA, rate=0.1):
    """With substitutions, and with gaps of up to 40 letters."""
    result, at = [], 0
    while at < len(letters):
        roll, gap = rng.random() / rate, rng.choice([1, 1, 1, 2, 3, 9, 40])
        if roll < 0.07:
            at += gap
        elif roll < 0.14:
            result += rng.choices(alphabet, k=gap)
        else:
            result.append(rng.choice(alphabet) if roll < 1 else letters[at])
            at += 1
    return "".join(result)


def related(rng, lengths, alphabet=DNA):
    """A sequence of each length, all from overlapping parts of one ancestor."""
    ancestor = random_letters(rng, max(lengths) + 50, alphabet)
    copies = (mutated(rng, ancestor[rng.randrange(50) :][: n + 50], alphabet) for n in lengths)
    return [
        (copy + random_letters(rng, length, alphabet))[:length]
        for copy, length in zip(copies, lengths, strict=True)
    ]


def force_pair_shape(patch, name):
    """Small tests would otherwise only ever get a warp for each pair."""
    changes = {"tiles": {"lone_steps": -1}, "threads": {"slots": 1}, "warps": {}}[name]
    if name == "tiles":
        patch.setattr("pyswgpu.plan.pairs._patience", lambda *arguments: -1)

    def pair_shapes(*arguments):
        *others, last = shapes.pair_shapes(*arguments)
        if name == "threads":
            return [*(dataclasses.replace(shape, **changes) for shape in others), last]
        return [dataclasses.replace(last, **changes)]

    patch.setattr(LIMITS, "thread_rows", 2000)
    patch.setattr(LIMITS, "threads_for_a_warp", 1e-9)
    patch.setattr(pair_kernels, "pair_shapes", pair_shapes)


@contextmanager
def failing_after(queries):
    """A command in this process writes one query at a time, and fails once so many are done."""
    begin = Journal.begin

    def failing(journal):
        if journal.queries_done >= queries:
            raise InputError("the disk is full")
        return begin(journal)

    with pytest.MonkeyPatch.context() as patch:
        for name in ("batch_candidates", "batch_paths", "formatted_letters", "mapped_reads"):
            patch.setattr(LIMITS, name, 1)
        patch.setattr(Journal, "begin", failing)
        yield


def write_fasta(path, sequences, prefix="s"):
    path.write_text("".join(f">{prefix}{n}\n{letters}\n" for n, letters in enumerate(sequences)))
    return path


def command(*words, prelude=""):
    """The command line in a process of its own, after any Python in `prelude`."""
    start = (
        ["-c", f"{prelude}\nfrom pyswgpu.cli.main import run\nrun()"]
        if prelude
        else ["-m", "pyswgpu"]
    )
    return [sys.executable, *start, *map(str, words)]


def run(*words, prelude="", status=0, **settings):
    done = subprocess.run(
        command(*words, prelude=prelude), capture_output=True, timeout=120, **settings
    )
    done.stderr = done.stderr.decode(errors="replace")
    assert done.returncode == status, done.stderr
    return done


def table(text):
    return [line.split("\t") for line in text.splitlines()]


def tool(*words, **settings):
    """Another program's output and messages."""
    if not shutil.which(words[0]):
        pytest.skip(f"{words[0]} is not installed")
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **settings)
    assert done.returncode == 0, done.stderr
    return done.stdout, done.stderr


def letters_by_id(path, file_format="fasta"):
    return {record.id: str(record.seq) for record in SeqIO.parse(path, file_format)}
