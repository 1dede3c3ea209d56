"""`trim --resume` gives the bytes of an uninterrupted run."""

import random
from pathlib import Path

import pytest
from planted_adapters import NEXTERA, SMALL_RNA_5, TRUSEQ, planted_read, write_adapters, write_reads
from support import SMALL_STEPS, failing_after, run

ADAPTERS = [(TRUSEQ, False), (NEXTERA, False), (SMALL_RNA_5, True)]
TRIM = "trim", "reads.fq", "adapters.fa", "--min-length=10"
DIES_WHILE_WRITING = """
import os
from pyswgpu.cli.resume import Journal
advance = Journal.advance
Journal.advance = lambda self, n: os._exit(9) if self.queries_done == 9 else advance(self, n)
"""


@pytest.fixture(autouse=True)
def _beside_the_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = random.Random(4)
    reads = [planted_read(rng, *rng.choice(ADAPTERS), 60) for _ in range(30)]
    write_reads(tmp_path / "reads.fq", reads, rng)
    write_adapters(tmp_path / "adapters.fa", ADAPTERS)


def files_in(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.parametrize("name", ["all.fq", "all.fa.gz", "{name}.fq", "{name}.fq.xz"])
def test_a_run_goes_on_after_each_failure(cli, name):
    for done in (7, 20):
        with failing_after(done):
            cli(*TRIM, "-o", f"out/{name}", "--resume", status=1)
    said = cli(*TRIM, "-o", f"out/{name}", "--resume").err
    assert "resuming after 20 " in said and "10 reads: " in said
    cli(*TRIM, "-o", f"whole/{name}")
    assert files_in("out") == files_in("whole")


@pytest.mark.parametrize("name", ["all.fq", "{name}.fq"])
def test_what_a_killed_run_wrote_after_its_record_is_dropped(cli, cpu, name):
    run(*TRIM, "-o", f"out/{name}", *cpu.flags, prelude=SMALL_STEPS + DIES_WHILE_WRITING, status=9)
    assert "resuming after 9 " in cli(*TRIM, "-o", f"out/{name}", "--resume").err
    cli(*TRIM, "-o", f"whole/{name}")
    assert files_in("out") == files_in("whole")


@pytest.mark.parametrize("change", ["option", "adapters", "partial file"])
def test_a_changed_run_is_refused_and_loses_nothing(cli, change):
    words = *TRIM, "-o", "out/{name}.fq", "--resume"
    with failing_after(20):
        cli(*words, status=1)
    if change == "option":
        words, cause = (*words, "--min-overlap=4"), "--min-overlap was 3 and is now 4"
    elif change == "adapters":
        write_adapters(Path("adapters.fa"), ADAPTERS[::-1])
        cause = "is not the ADAPTERS of that run"
    else:
        Path("out/a1.fq.partial").write_text("mine")
        cause = "a1.fq.partial: has been changed"
    before = files_in("out")
    assert cause in cli(*words, status=1).err
    assert files_in("out") == before


def test_a_failed_run_from_a_pipe_leaves_no_partial_files(cpu):
    fails = DIES_WHILE_WRITING.replace("os._exit(9)", "open('/no/such/file')")
    words = "trim", "-", "adapters.fa", "-o", "out/{name}.fq", *cpu.flags
    run(*words, prelude=SMALL_STEPS + fails, input=Path("reads.fq").read_bytes(), status=1)
    assert files_in("out") == {}
