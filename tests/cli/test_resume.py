"""Finished work is never lost, and a resumed run gives the uninterrupted run's bytes."""

import errno
import json
import math
import os
import random
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager
from functools import partial

import pytest
import sabotage
import spying
from support import DATA, SMALL_STEPS, command, letters_by_id, write_fasta

from pyswgpu.backends import discovery
from pyswgpu.base.limits import LIMITS

# However late a signal comes, the process has not finished.
NEVER_ENDING = SMALL_STEPS + "import spying; spying.spy(spying.hang_at, 90)"


@contextmanager
def small_steps():
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"save_seconds": 0, "batch_candidates": 1, "batch_paths": 1}.items():
            patch.setattr(LIMITS, name, value)
        yield patch


class Job:
    def __init__(self, folder, cli, *options, name="out"):
        self.cli, self.queries = cli, shutil.copy(DATA / "reads.fq", folder)
        (genome,) = letters_by_id(DATA / "lambda.fa").values()
        targets = write_fasta(folder / "genome.fa", [genome[:4000]])
        self.output, self.partial, self.record = (
            folder / (name + end) for end in ("", ".partial", ".resume")
        )
        targets = self.queries if "--paired" in options else targets
        self.words = (self.queries, targets, *options, "-o", self.output)
        self.run()
        self.expected = self.output.read_bytes()
        self.output.unlink()

    def run(self, *more, status=0):
        return self.cli(*self.words, *more, status=status).err

    def queries_done(self):
        try:
            return json.loads(self.record.read_text())["queries_done"]
        except FileNotFoundError:
            return 0

    def run_into_a_fault(self, cpu):
        backend = sabotage.Faulting(cpu.backend(), math.inf)

        def fault_after_some_progress():
            if self.queries_done() > 3:
                backend.launches = 0

        with small_steps() as patch:
            patch.setattr(discovery, "open_backend", lambda _: backend)
            spying.spy(fault_after_some_progress)
            try:
                self.run(status=3)
            finally:
                spying.stop()

    def start_and_wait_for_progress(self):
        before = self.queries_done()
        words = command(*self.words, "--resume", "--device-type=cpu", prelude=NEVER_ENDING)
        process = subprocess.Popen(words, stderr=subprocess.PIPE)
        spying.until(lambda: self.queries_done() != before or process.poll() is not None)
        return process

    def resume(self, *more):
        done = self.queries_done()
        assert done > 0 and not self.output.exists()
        assert f"resuming after {done} queries" in self.run("--resume", *more)
        assert self.output.read_bytes() == self.expected
        assert not self.partial.exists() and not self.record.exists()


@pytest.fixture
def job(tmp_path, cli):
    return Job(tmp_path, cli)


def test_killed_at_random_moments(job):
    rng = random.Random(1)
    for _ in range(4):
        with job.start_and_wait_for_progress() as process:
            time.sleep(rng.random() * 0.1)
            process.kill()
        assert process.returncode == -signal.SIGKILL
        kept = {path: path.read_bytes() for path in (job.partial, job.record)}
        job.resume()
        job.output.unlink()
        if json.loads(kept[job.record])["queries_done"] < 100:  # then go on from this kill
            for path, content in kept.items():
                path.write_bytes(content)


def test_a_second_run_is_refused_and_ctrl_c_ends_the_first(job):
    with job.start_and_wait_for_progress() as process:
        try:
            assert "another run is writing" in job.run(status=1)
        finally:
            process.send_signal(signal.SIGINT)
        assert process.communicate()[1].endswith(b"pyswgpu: error: interrupted\n")
    assert process.returncode == 130
    job.resume()


@pytest.mark.parametrize(
    "options",
    [("--paired", "--query-range", "3:90", "--target-range", "9:96"), ("--format", "pairwise")],
)
def test_after_a_fault_under_another_cap(tmp_path, cpu, cli, options):
    job = Job(tmp_path, cli, *options)
    job.run_into_a_fault(cpu)
    job.resume("--max-memory", "2M")


def test_find_after_a_fault(tmp_path, cpu, cli):
    job = Job(tmp_path, partial(cli, "find"), "--max-edits=6", "--query-range=:60")
    job.run_into_a_fault(cpu)
    assert "--max-edits was 6" in job.run("--resume", "--max-edits=5", status=1)
    job.resume()


def test_compressed_sam_with_a_plot(tmp_path, cpu, cli):
    job = Job(tmp_path, cli, "--plot", tmp_path / "hits.svg", "--max-evalue=9", name="out.sam.gz")
    picture = (tmp_path / "hits.svg").read_bytes()
    (tmp_path / "hits.svg").unlink()
    job.run_into_a_fault(cpu)
    job.resume()
    assert (tmp_path / "hits.svg").read_bytes() == picture


def test_after_a_full_disk(job):
    def write(descriptor, data, write=os.write):
        if os.fstat(descriptor).st_size > 3000:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write(descriptor, data[:7])

    with small_steps() as patch:
        patch.setattr(os, "write", write)
        said = job.run("-q", status=1)
    assert said == f"pyswgpu: error: {job.output}: cannot write: No space left on device\n"
    job.resume()


def test_changes_are_refused_and_cost_nothing(job, cpu):
    job.run_into_a_fault(cpu)
    assert "--match was not given and is now 3" in job.run("--resume", "--match=3", status=1)
    job.run("--top=-1", status=2)
    for path, old, new, cause in [
        (
            job.output.with_name("reads.fq"),
            b"@read200",
            b"@READ200",
            "is not the QUERY of that run",
        ),
        (job.partial, b"read1", b"READ1", "has been changed"),
        (job.record, b'"version": 3', b'"version": 4', "needs a later pyswgpu"),
        (job.record, b'"release": "', b'"release": "1', "which began this run"),
        (job.record, b'"align"', b'"homologs"', "that run was `pyswgpu homologs`"),
        (job.record, b"{", b"", "damaged"),
    ]:
        original = path.read_bytes()
        path.write_bytes(original.replace(old, new))
        assert cause in job.run("--resume", status=1)
        path.write_bytes(original)
    job.resume()


def test_without_resume_or_with_nothing_to_resume_it_starts_afresh(job, cpu):
    job.run_into_a_fault(cpu)
    assert "starting afresh" in job.run()
    assert "resuming" not in job.run("--resume")
    assert job.output.read_bytes() == job.expected
