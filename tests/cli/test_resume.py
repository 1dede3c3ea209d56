"""Finished work is never lost, and a resumed run gives the uninterrupted run's bytes."""

import json
import random
import shutil
import signal
import subprocess
import time

import pytest
import sabotage
from support import DATA, SMALL_STEPS, command, run

FAULT = SMALL_STEPS + sabotage.prelude(sabotage.Faulting, 40)


class Job:
    def __init__(self, folder, cpu, *options, name="out"):
        self.queries = shutil.copy(DATA / "reads.fq", folder)
        targets = self.queries if "--paired" in options else DATA / "lambda.fa"
        self.output, self.partial, self.record = (
            folder / (name + end) for end in ("", ".partial", ".resume")
        )
        self.words = (self.queries, targets, *cpu.flags, *options, "-o", self.output)
        run(*self.words)
        self.expected = self.output.read_bytes()
        self.output.unlink()

    def queries_done(self):
        try:
            return json.loads(self.record.read_text())["queries_done"]
        except FileNotFoundError:
            return 0

    def start_and_wait_for_progress(self):
        before = self.queries_done()
        process = subprocess.Popen(
            command(*self.words, "--resume", prelude=SMALL_STEPS), stderr=subprocess.PIPE
        )
        while self.queries_done() == before and process.poll() is None:
            time.sleep(0.001)
        return process

    def resume(self, *more, command_line=None):
        done = self.queries_done()
        assert done > 0 and not self.output.exists()
        words = *self.words, "--resume", *more
        messages = command_line(*words).err if command_line else run(*words).stderr
        assert f"resuming after {done} queries" in messages
        assert self.output.read_bytes() == self.expected
        assert not self.partial.exists() and not self.record.exists()


@pytest.fixture
def job(tmp_path, cpu):
    return Job(tmp_path, cpu)


def test_killed_at_eight_random_moments(job, cli):
    rng = random.Random(1)
    for _ in range(8):
        with job.start_and_wait_for_progress() as process:
            time.sleep(rng.random() * 0.1)
            process.kill()
        assert process.returncode == -signal.SIGKILL
        kept = {path: path.read_bytes() for path in (job.partial, job.record)}
        job.resume(command_line=cli)
        job.output.unlink()
        if json.loads(kept[job.record])["queries_done"] < 100:  # then go on from this kill
            for path, content in kept.items():
                path.write_bytes(content)


def test_ctrl_c(job):
    with job.start_and_wait_for_progress() as process:
        process.send_signal(signal.SIGINT)
        assert process.communicate()[1].endswith(b"pyswgpu: error: interrupted\n")
    assert process.returncode == 130
    job.resume()


@pytest.mark.parametrize(
    "options",
    [("--paired", "--query-range", "3:90", "--target-range", "9:96"), ("--format", "pairwise")],
)
def test_after_a_fault_under_another_cap(tmp_path, cpu, options):
    job = Job(tmp_path, cpu, *options)
    run(*job.words, prelude=FAULT, status=3)
    job.resume("--max-memory", "2M")


def test_compressed_sam_with_a_plot(tmp_path, cpu):
    job = Job(tmp_path, cpu, "--plot", tmp_path / "hits.svg", name="out.sam.gz")
    picture = (tmp_path / "hits.svg").read_bytes()
    (tmp_path / "hits.svg").unlink()
    run(*job.words, prelude=FAULT, status=3)
    job.resume()
    assert (tmp_path / "hits.svg").read_bytes() == picture


def test_after_a_full_disk(job):
    full = """
import os, errno
def write(descriptor, data, write=os.write):
    if os.fstat(descriptor).st_size > 3000:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    return write(descriptor, data[:7])
os.write = write
"""
    done = run(*job.words, "-q", prelude=SMALL_STEPS + full, status=1)
    assert done.stderr == f"pyswgpu: error: {job.output}: cannot write: No space left on device\n"
    job.resume()


def test_changes_are_refused_and_cost_nothing(job):
    run(*job.words, prelude=FAULT, status=3)
    assert (
        "--match was not given and is now 3"
        in run(*job.words, "--resume", "--match=3", status=1).stderr
    )
    run(*job.words, "--top=-1", status=2)
    for path, old, new, cause in [
        (
            job.output.with_name("reads.fq"),
            b"@read200",
            b"@READ200",
            "is not the QUERY of that run",
        ),
        (job.partial, b"read1", b"READ1", "has been changed"),
        (job.record, b'"version": 1', b'"version": 3', "needs a later pyswgpu"),
        (job.record, b"{", b"", "damaged"),
    ]:
        original = path.read_bytes()
        path.write_bytes(original.replace(old, new))
        assert cause in run(*job.words, "--resume", status=1).stderr
        path.write_bytes(original)
    job.resume()


def test_without_resume_or_with_nothing_to_resume_it_starts_afresh(job):
    run(*job.words, prelude=FAULT, status=3)
    assert "starting afresh" in run(*job.words).stderr
    assert "resuming" not in run(*job.words, "--resume").stderr
    assert job.output.read_bytes() == job.expected


def test_two_runs_cannot_share_an_output(job):
    with job.start_and_wait_for_progress() as process:
        process.send_signal(signal.SIGSTOP)
        try:
            assert "another run is writing" in run(*job.words, status=1).stderr
        finally:
            process.kill()
    job.resume()
