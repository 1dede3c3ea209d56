"""What only a real GPU can show: true faults, sizes past 32 bits, and sharing the card."""

import random
import shlex
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import numpy as np
import pytest
import sabotage
from reference import Scheme, check_hit, reverse_complement
from support import DATA, force_pair_shape, outside, random_letters, run

PROTEINS = (DATA / "queries.fa", DATA / "proteins.fa")


def test_a_real_illegal_access_gives_one_message(gpu, tmp_path):
    prelude = sabotage.prelude(sabotage.Edited, *sabotage.WILD_WRITE)
    done = run(*PROTEINS, *gpu.flags, "-q", "-o", tmp_path / "out.tsv", prelude=prelude, status=3)
    (message,) = done.stderr.splitlines()
    assert f"kernel 'sweep' failed on {gpu.info}" in message
    assert not list(tmp_path.iterdir())
    again = shlex.split(message.partition("reproduce with: ")[2])
    assert again[-4:] == ["--query-range", "0:8", "--target-range", "0:500"]


def test_hits_beyond_four_billion_letters(gpu):
    rng = random.Random(1)
    filler, probes = random_letters(rng, 1 << 20), [random_letters(rng, 200) for _ in range(2)]
    last = filler + probes[0] + "T" + reverse_complement(probes[1])
    with gpu.aligner() as aligner:
        hits = aligner.search(probes, [*[filler] * 4100, last], top=1)
    assert 4100 * len(filler) > 2**32
    assert [(hit.target_id, hit.strand, hit.target_start, hit.cigar) for hit in hits] == [
        ("4100", "+", len(filler), "200="),
        ("4100", "-", len(filler) + 201, "200="),
    ]


@pytest.mark.parametrize("mode", ["local", "global"])
def test_a_pair_of_more_than_four_billion_cells(gpu, mode):
    rng, scheme = random.Random(2), Scheme(mode, match=2, mismatch=-3)
    left, middle, right = (random_letters(rng, 24000) + "A" for _ in range(3))
    query, target = left + middle + "GGG" + right, left + "C" * 10 + middle + right
    assert len(query) * len(target) > 2**32
    for cap in (0.5, "64M"):
        with gpu.aligner(max_memory=cap, **scheme.options) as aligner:
            hit = aligner.align(query, target)
        assert hit.cigar == "24001=10D24001=3I24001="
        check_hit(hit, query, target, scheme)


def test_more_than_65535_pairs_in_a_launch(gpu, monkeypatch):
    rng, scheme = random.Random(3), Scheme(match=2, mismatch=-3)
    queries, targets = ([random_letters(rng, 12) for _ in range(70000)] for _ in range(2))
    with gpu.aligner(strand="forward") as aligner:
        hits = aligner.align_pairs(queries, targets)
        for shape in ("warps", "threads"):
            force_pair_shape(monkeypatch, shape)
            assert hits.to_pandas().equals(aligner.align_pairs(queries, targets).to_pandas())
    assert hits.score.tolist() == list(map(scheme.score, queries, targets))
    for at in range(65000, 70000):
        check_hit(hits[at], queries[at], targets[at], scheme)


def test_more_than_65535_blocks_in_a_launch(gpu):
    rng, scheme = random.Random(4), Scheme(match=2, mismatch=-3)
    some = [random_letters(rng, 12) for _ in range(30)]
    expected = [[scheme.score(query, target) for target in some] for query in some]
    counted = sabotage.Counting(gpu.backend())
    with gpu.aligner(counted, strand="forward") as aligner:
        assert np.array_equal(aligner.scores(some * 70, some * 70), np.tile(expected, (70, 70)))
    assert counted.most_blocks > 65535


@pytest.fixture(params=["queries500.fa.gz uniprot20k.fa.gz", "lambda_reads.fq.gz lambda.fa.gz"])
def files(request):
    return [outside(f"data/{name}") for name in request.param.split()]


def test_real_data_gives_the_same_bytes_under_any_cap_and_framework(gpu, files):
    whole = run(*files, *gpu.flags, "--max-memory", "0.95").stdout
    assert whole.count(b"\n") > 4900
    assert run(*files, *gpu.flags, "--max-memory", "64M").stdout == whole
    assert run(*files, "--framework", "opencl", "--max-memory", "0.1").stdout == whole


def test_a_slice_on_the_cpu_matches(gpu, cpu, files):
    part = run(*files, *cpu.flags, "--query-range", ":40").stdout
    assert part.count(b"\n") > 40 and run(*files, *gpu.flags).stdout.startswith(part)


def test_a_run_while_another_process_holds_nine_tenths_of_the_card(gpu):
    pytest.importorskip("pycuda")
    files = outside("data/queries500.fa.gz"), outside("data/uniprot20k.fa.gz")
    hog = """
        import sys, pycuda.autoprimaryctx, pycuda.driver as driver
        free, total = driver.mem_get_info()
        held = driver.mem_alloc(free - total // 10)
        print("holding", flush=True)
        sys.stdin.read()
    """
    alone = run(*files, *gpu.flags).stdout
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", textwrap.dedent(hog)], **pipes) as other:
        assert other.stdout.readline() == b"holding\n"
        assert run(*files, *gpu.flags).stdout == alone


def test_threads_share_one_aligner(gpu):
    with gpu.aligner() as aligner, ThreadPoolExecutor(4) as pool:
        hits = pool.map(lambda n: aligner.align("ACGT" * n, "ACGT" * n), range(1, 30))
        assert [hit.score for hit in hits] == [8 * n for n in range(1, 30)]


def test_closing_leaves_no_context_current(gpu):
    script = f"""
        import ctypes
        from pyswgpu import Aligner
        with Aligner(framework="{gpu.info.framework}") as aligner:
            aligner.align("ACGT", "ACGT")
        context = ctypes.c_void_p()
        print(ctypes.CDLL("libcuda.so.1").cuCtxGetCurrent(ctypes.byref(context)), context.value)
    """
    if gpu.info.framework != "cuda":
        pytest.skip("only CUDA has a stack of contexts")
    done = subprocess.run([sys.executable, "-c", textwrap.dedent(script)], capture_output=True)
    assert (done.stdout, done.stderr) == (b"0 None\n", b"")


@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_beside_another_gpu_library(gpu, library):
    make = {"torch": "torch.arange(100, device='cuda')", "cupy": "cupy.arange(100)"}[library]
    script = f"""
        import {library}
        from pyswgpu import Aligner
        for _ in range(2):
            with Aligner(framework="{gpu.info.framework}") as aligner:
                numbers = {make}
                print(aligner.align("ACGTACGT", "ACGTACGT").score, int(numbers.sum()))
            print(int(numbers.sum()))
    """
    if find_spec(library) is None:
        pytest.skip(f"{library} is not installed")
    done = subprocess.run([sys.executable, "-c", textwrap.dedent(script)], capture_output=True)
    assert (done.stdout.split(), done.stderr) == ([b"16", b"4950", b"4950"] * 2, b"")
