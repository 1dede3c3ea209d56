"""The CUDA backend's host code, against a fake driver."""

import gc
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
import sabotage
from fake_cuda import NVRTC_12, NVRTC_13, FakeCuda
from support import DATA

from pyswgpu import Aligner, DeviceError, KernelFault
from pyswgpu.backends import discovery, nvrtc
from pyswgpu.cli.main import main

GAPPED = ["ACGGTCATTGCAAGTCGGATACCGTTAGCTAG"], ["ACGGTCATTGCAAGTCTTGGATACCGTTAGCTAG"]


@pytest.fixture
def fake(monkeypatch, cpu):
    driver = FakeCuda(monkeypatch, cpu.info)
    yield driver
    gc.collect()
    assert (driver.complaints, driver.contexts) == ([], 0)
    assert driver.thread.stack == driver.thread.pycuda_stack == []
    driver.twin.close(after_fault=False)


def test_only_the_chosen_device_is_touched_from_any_thread(fake):
    with Aligner(device=1) as aligner, ThreadPoolExecutor(1) as pool:
        assert "CUDA device 1 (Fake 1)" in repr(aligner)
        assert pool.submit(aligner.search, *GAPPED).result()[0].cigar == "16=2D16="
        assert aligner.scores(*GAPPED).tolist() == [[55]]
        assert fake.thread.stack == []
    assert (fake.touched, fake.buffers) == ({1}, {})


def test_an_aligner_that_is_never_closed_cleans_up(fake):
    Aligner().load(GAPPED[1])
    gc.collect()
    assert (fake.touched, fake.buffers) == ({0}, {})


@pytest.mark.parametrize(("launch", "kernel"), [(1, "encode"), (3, "sweep"), (6, "align")])
def test_a_sticky_fault_leaves_nothing_to_complain(fake, launch, kernel):
    fake.launches_to_fault = launch
    with Aligner() as aligner, pytest.raises(KernelFault, match=f"'{kernel}' .* illegal memory"):
        aligner.search(*GAPPED)


@pytest.mark.parametrize("launches_to_fault", [-1, 1])
def test_the_callers_contexts_stay_as_they_were(fake, launches_to_fault):
    fake.thread.stack.append("PyTorch's")
    callers = fake.Device(1).retain_primary_context()
    callers.push()
    fake.launches_to_fault = launches_to_fault
    with Aligner() as aligner, suppress(KernelFault):
        aligner.load(GAPPED[1])
    assert fake.faulted == (launches_to_fault == 1)
    assert (fake.thread.stack, fake.thread.pycuda_stack) == (["PyTorch's", callers], [callers])
    callers.detach()
    fake.thread.stack.clear()


def test_a_forked_child_is_refused_and_does_not_fall_back(fake, monkeypatch):
    Aligner().close()
    monkeypatch.setattr(os, "getpid", lambda: -1)
    with pytest.raises(DeviceError, match=r"^CUDA was started before .*spawn"):
        Aligner()


def test_a_card_that_no_compiler_knows_is_passed_over_unless_named(fake):
    fake.capabilities[0] = 6, 0
    with Aligner(device="all") as aligner:
        assert repr(aligner).endswith("on CUDA device 1 (Fake 1)>")
    with pytest.raises(DeviceError, match=r"cannot build for compute capability 6\.0"):
        Aligner(device=0)
    fake.compilers = [NVRTC_13, NVRTC_12]
    versions = [info.versions for info in discovery.choose_all("auto", "all", None)]
    assert [text.rpartition(", ")[2] for text in versions] == ["NVRTC 12.9", "NVRTC 13.0"]


def test_a_failed_allocation_is_planned_around(fake):
    fake.room = 1 << 20
    with Aligner(strand="forward") as aligner:
        assert set(aligner.align_pairs(GAPPED[0] * 200, GAPPED[1] * 200).cigar) == {"16=2D16="}


def test_a_missing_device_lists_the_others(fake):
    with pytest.raises(DeviceError, match=r"cuda has no device 2; .* 1 \(gpu, Fake 1\)"):
        Aligner(device=2)


def old_driver(fake, patch):
    fake.version = 12040


def no_pycuda(fake, patch):
    patch.setitem(sys.modules, "pycuda.driver", None)


def old_cards(fake, patch):
    fake.capabilities = [(6, 0), (6, 1)]


def no_nvrtc(fake, patch):
    patch.setattr(nvrtc, "installed", REALLY_INSTALLED)
    patch.setattr(nvrtc, "_folders", list)


REALLY_INSTALLED = nvrtc.installed


@pytest.mark.parametrize(
    ("spoil", "cause", "remedy"),
    [
        (old_driver, "newer than the driver", "update the driver"),
        (no_pycuda, "PyCUDA is not installed", "[cuda]"),
        (no_nvrtc, "NVRTC 12 or later was not found", "install nvidia-cuda-nvrtc-cu12"),
        (old_cards, "cannot build for compute capability 6.0", "nvidia-cuda-nvrtc-cu12"),
    ],
)
def test_unusable_cuda_is_explained_and_only_auto_falls_back(
    fake, monkeypatch, capfd, spoil, cause, remedy
):
    spoil(fake, monkeypatch)
    with pytest.raises(DeviceError, match=cause):
        Aligner(framework="CUDA")
    assert main([str(DATA / "queries.fa"), str(DATA / "proteins.fa"), "--framework=cuda"]) == 3
    [line] = capfd.readouterr().err.splitlines()
    assert cause in line and remedy in line
    with Aligner() as aligner:
        assert "OpenCL" in repr(aligner)
    assert main(["devices"]) == 0
    _, unusable, advice, *rest = capfd.readouterr().out.splitlines()
    assert cause in unusable and remedy in advice and "    self-test passed" in rest


def test_a_failed_self_test_is_explained_and_no_device_is_exit_3(fake, monkeypatch, capsys):
    no_pycuda(fake, monkeypatch)
    open_backend, wrong = discovery.open_backend, sabotage.WRONG_SWEEP
    monkeypatch.setattr(
        discovery, "open_backend", lambda at: sabotage.Edited(open_backend(at), *wrong)
    )
    assert main(["devices"]) == 3
    *_, verdict, remedy = capsys.readouterr().out.splitlines()
    assert verdict.startswith("    self-test failed: kernel") and "update its driver" in remedy
