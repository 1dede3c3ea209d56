"""The first fault stops everything, with one message."""

import gzip
import os
import shlex
from unittest.mock import Mock

import pytest
import sabotage
from support import DATA, force_pair_shape, run, write_fasta

from pyswgpu import KernelCompileError, KernelFault
from pyswgpu.backends import discovery
from pyswgpu.cli.main import main

PROTEINS = (DATA / "queries.fa", DATA / "proteins.fa")
GAPPED = ["ACGGTCATTGCAAGTCGGATACCGTTAGCTAG"], ["ACGGTCATTGCAAGTCTTTTGGATACCGTTAGCTAG"]


@pytest.mark.parametrize(
    ("edit", "shape", "kernel", "cause"),
    [
        (sabotage.CAUGHT_WRITE, "warps", "sweep", "bounds check"),
        (sabotage.WRONG_SWEEP, "warps", "align", "differs from that of the sweep"),
        (sabotage.WRONG_SWEEP, "tiles", "fill_tiles", "differs from that of the sweep"),
        (sabotage.WRONG_MOVES, "warps", "align", "does not add up to its score"),
        (sabotage.WRONG_MOVES, "tiles", "walk_regions", "does not add up to its score"),
    ],
)
def test_a_wrong_kernel_is_a_fault_and_ends_the_aligner(
    device, monkeypatch, edit, shape, kernel, cause
):
    force_pair_shape(monkeypatch, shape)
    with device.aligner(backend=sabotage.Edited(device.backend(), *edit)) as aligner:
        with pytest.raises(KernelFault, match=cause) as caught:
            aligner.search(*GAPPED)
        fault = caught.value
        assert (fault.kernel, fault.query_range, fault.target_range) == (kernel, (0, 1), (0, 1))
        for call in (aligner.search, aligner.align_pairs, aligner.scores):
            with pytest.raises(KernelFault, match="no more work"):
                call(["A"], ["A"])


def test_a_compile_failure_shows_errors_first_and_the_version(device):
    backend = sabotage.Edited(device.backend(), *sabotage.SYNTAX_ERROR)
    with device.aligner(backend=backend) as aligner, pytest.raises(KernelCompileError) as caught:
        aligner.search(*GAPPED)
    heading, first, *_ = str(caught.value).splitlines()
    assert heading.split(" with ")[1].split(" (")[0].rstrip(":") in device.info.versions
    assert "error" in first and "nonsense" in str(caught.value)


def test_compiling_prints_nothing(cpu, tmp_path):
    no_cache = {**os.environ, "POCL_CACHE_DIR": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    assert run(*PROTEINS, *cpu.flags, "-q", "--top", 1, env=no_cache).stderr == ""


@pytest.mark.parametrize("launches", range(1, 9))
def test_a_driver_fault_in_any_kernel_gives_one_line_and_its_command(
    cpu, cli, tmp_path, monkeypatch, launches
):
    earlier = tmp_path / "out.tsv"
    earlier.write_text("earlier results")
    words = *PROTEINS, "-q", "--query-range", "2:5", "--target-range=100:", "-o", earlier
    with monkeypatch.context() as patch:
        backend = sabotage.Faulting(cpu.backend(), launches)
        patch.setattr(discovery, "open_backend", lambda _: backend)
        (message,) = cli(*words, status=3).err.splitlines()
    assert f"failed on {cpu.info}: an illegal memory access" in message
    assert "in flight: queries 2:5 against targets 1" in message
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier results"]
    program, *again = shlex.split(message.partition("reproduce with: ")[2])
    assert program == "pyswgpu" and "-o" not in again
    assert cli(*again).out.count("\n") == 31


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("-q.fa", "-qo out.sam --mismatch=-1e0 -- -q.fa -q.fa"),
        ("trim", "trim -o out.paf.gz trim --skip-self --resume --top 2"),
    ],
)
def test_a_faults_command_writes_what_the_run_would_have(
    cpu, tmp_path, monkeypatch, capfd, name, words
):
    monkeypatch.chdir(tmp_path)
    write_fasta(tmp_path / name, [*GAPPED[0], *GAPPED[1]])
    words = ["align", *cpu.flags, *words.split()]
    with monkeypatch.context() as patch:
        backend = sabotage.Faulting(cpu.backend(), 3)
        patch.setattr(discovery, "open_backend", lambda _: backend)
        assert main(words) == 3
    _, *again = shlex.split(capfd.readouterr().err.partition("reproduce with: ")[2])
    assert main(again) == main(words) == 0
    (written,) = (path for path in tmp_path.iterdir() if path.suffix in (".sam", ".gz"))
    content = written.read_bytes()
    assert capfd.readouterr().out.encode() == (
        gzip.decompress(content) if written.suffix == ".gz" else content
    )


@pytest.mark.parametrize(
    "broken",
    ["pyswgpu.inputs.parsers.bulk.split_titles", "pyswgpu.formats.tsv.Tsv.rows"],
    ids=["reader", "writer"],
)
def test_a_failure_in_another_thread_ends_the_run(cli, tmp_path, monkeypatch, broken):
    monkeypatch.setattr(broken, Mock(side_effect=MemoryError))
    done = cli(*PROTEINS, "-q", "-o", tmp_path / "out.tsv", status=1)
    assert done.err == "pyswgpu: error: the host is out of memory\n"
    assert not (tmp_path / "out.tsv").exists()
