"""Work in memory: single calls, CPU peers, filters, sites, and a grid that would show a cliff."""

import argparse
import os
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import numpy as np
import workloads
from Bio.Align import PairwiseAligner

from pyswgpu import Aligner

CORES = len(os.sched_getaffinity(0))
LENGTHS = (100, 1000, 10_000, 100_000, 1_000_000)
DIVERGENCES = (0, 0.01, 0.05, 0.2, 0.4)


def in_turns(runs, *contenders):
    """Each one's median seconds and its last result."""
    seconds, results = [[] for _ in contenders], []
    for _ in range(runs):
        results = []
        for own, contender in zip(seconds, contenders, strict=True):
            began = time.perf_counter()
            results.append(contender())
            own.append(time.perf_counter() - began)
    return list(zip(map(median, seconds), results, strict=True))


def compare(what, peer, given, ours, theirs):
    """Both return their scores."""
    ours(), theirs()  # the first call compiles, or starts processes
    (seconds, scores), (their_seconds, their_scores) = in_turns(given.runs, ours, theirs)
    equal = np.count_nonzero(np.equal(scores, their_scores))
    print(
        f"| {what} | {seconds:.3g} s | {peer}: {their_seconds:.3g} s | "
        f"{their_seconds / seconds:.2f} | {equal} of {len(scores)} scores equal |",
        flush=True,
    )


def as_text(pairs):
    return [tuple(side.tobytes().decode() for side in pair) for pair in pairs]


def single(given):
    pairs = as_text(workloads.noisy_pairs(np.random.default_rng(0), [150] * 1000, 0.05, 0.01))
    theirs = PairwiseAligner(
        mode="local", match_score=2, mismatch_score=-3, open_gap_score=-7, extend_gap_score=-2
    )
    with Aligner(**given.device) as aligner:
        compare(
            "1,000 calls of `align()`, 150 by 150",
            "Biopython, one strand",
            given,
            lambda: [aligner.align(*pair).score for pair in pairs],
            lambda: [theirs.align(*pair)[0].score for pair in pairs],
        )


def by_parasail(pairs):
    import parasail

    matrix = parasail.matrix_create("ACGT", 2, -3)
    found = (parasail.sw_trace_striped_16(*pair, 7, 2, matrix) for pair in pairs)
    return [each.cigar.decode and each.score for each in found]


def by_wfa2(pairs):
    from pywfa import WavefrontAligner

    costs = {"match": -2, "mismatch": 3, "gap_opening": 5, "gap_extension": 2}
    aligner = WavefrontAligner(span="end-to-end", **costs)
    return [(aligner.wavefront_align(*pair), aligner.cigarstring)[0] for pair in pairs]


def against_processes(what, peer, given, mode, pairs, function):
    """The peer gets a process for each core."""
    with ExitStack() as stack:
        pool = stack.enter_context(ProcessPoolExecutor(CORES, get_context("spawn")))
        aligner = stack.enter_context(Aligner(mode=mode, strand="forward", **given.device))
        sides = [aligner.load(side) for side in zip(*pairs, strict=True)]
        size = -(-len(pairs) // (8 * CORES))
        shares = [pairs[at : at + size] for at in range(0, len(pairs), size)]

        def ours():
            hits = aligner.align_pairs(*sides)
            return hits.score[: len(hits.cigar)]

        compare(what, peer, given, ours, lambda: np.concatenate(list(pool.map(function, shares))))


def short(given):
    rng = np.random.default_rng(1)
    windows, starts = rng.choice(workloads.BASES, (50_000, 300)), rng.integers(0, 150, 50_000)
    pairs = as_text(
        (workloads.mutate(rng, window[start : start + 150], 0.05, 0.005), window)
        for window, start in zip(windows, starts, strict=True)
    )
    what = "50,000 pairs of 150 by 300, with CIGARs"
    against_processes(what, "parasail", given, "local", pairs, by_parasail)


def long(given):
    rng = np.random.default_rng(2)
    pairs = as_text(workloads.noisy_pairs(rng, rng.integers(3000, 14_000, 200), 0.04, 0.03))
    what = "200 pairs of 3 to 14 kb, 6% errors, global"
    against_processes(what, "WFA2", given, "global", pairs, by_wfa2)


def identity(given):
    def letters(name):
        return [each.tobytes() for _, each in workloads.records(given.data / name)]

    amplicons, proteins = letters("BioMarKs50k.fsa.gz"), letters("uniprot20k.fa.gz")
    few, alone = letters("queries500.fa.gz")[:8], {"min_identity": 0.97}
    half = {"min_identity": 0.5, "min_coverage": 0.8}
    for what, mode, queries, targets, top, filters in (
        ("amplicons", "global", amplicons[-16:], amplicons[:5000], 1, alone),
        ("amplicons", "semiglobal", amplicons[-16:], amplicons[:5000], 1, alone),
        ("amplicons", "local", amplicons[-16:], amplicons[:5000], 1, alone),
        ("proteins", "local", few, proteins, 10, alone),
        ("proteins", "local", few, proteins, 10, half),
        ("proteins", "local", few, proteins, 10, half | {"min_target_coverage": 0.8}),
    ):
        with Aligner(mode=mode, **given.device) as aligner:
            search = partial(aligner.search, queries, aligner.load(targets), top=top)
            both = partial(search, **filters), search
            in_turns(1, *both)  # compiles
            (filtered, _), (plain, _) = in_turns(given.runs, *both)
        print(
            f"| {what}, {mode}, {filters} | {filtered:.3g} s | unfiltered: {plain:.3g} s "
            f"| {plain / filtered:.2f} | |",
            flush=True,
        )


def by_edlib(pairs):
    from edlib import align

    found = (align(*pair, mode="HW", task="locations", k=3)["editDistance"] for pair in pairs)
    return [4 if edits < 0 else edits for edits in found]


def by_sassy(patterns, text):
    """Its mode for batches takes only patterns of one length."""
    from sassy import Searcher

    found = Searcher("iupac").search_many(patterns, [text], 3, CORES, "single")
    return [each.pattern_idx for each in found], [each.cost for each in found]


def sites(given):
    """The peers have other rules for overlapping sites, so the fewest edits are compared."""
    rng = np.random.default_rng(3)
    ((_, genome),) = workloads.records(given.data / "MG1655-K12.fasta.gz")
    cuts = (genome[start : start + 23] for start in rng.integers(0, len(genome) - 23, 200))
    patterns, text = (
        [workloads.mutate(rng, cut, 0.05, 0.01).tobytes() for cut in cuts],
        genome.tobytes(),
    )
    strands = [*patterns, *(each.translate(workloads.COMPLEMENT)[::-1] for each in patterns)]
    shares = [
        [(bytes(each), text) for each in share] for share in np.array_split(strands, 4 * CORES)
    ]
    with (
        ProcessPoolExecutor(CORES, get_context("spawn")) as pool,
        Aligner(**given.device) as aligner,
    ):

        def fewest(numbers, edits):
            np.minimum.at(least := np.full(len(patterns), 4), numbers, edits)
            return least

        def ours():
            hits = aligner.find(patterns, [text], max_edits=3)
            return fewest(hits.query_index, hits.edits)

        def edlibs():
            return np.concatenate(list(pool.map(by_edlib, shares))).reshape(2, -1).min(axis=0)

        what = "`find`, 200 patterns of 23 in E. coli, 3 edits"
        compare(what, "edlib", given, ours, edlibs)
        compare(what, "Sassy", given, ours, lambda: fewest(*by_sassy(patterns, text)))


def grid(given):
    """So many letters in pairs of each length, on both strands. A quarter of the edits are gaps."""
    print("\n| Mode | Length | Pairs |", *(f"{each:.0%} |" for each in DIVERGENCES))
    print("|---" * (3 + len(DIVERGENCES)) + "|")
    for mode in ("global", "local"):
        with Aligner(mode=mode, **given.device) as aligner:
            for length in (each for each in LENGTHS if each <= given.longest):
                count, times = max(given.letters // length, 1), []
                for share in DIVERGENCES:
                    rng = np.random.default_rng(length)
                    pairs = workloads.noisy_pairs(rng, [length] * count, share, share / 4)
                    sides = [aligner.load(side) for side in zip(*as_text(pairs), strict=True)]
                    call = partial(aligner.align_pairs, *sides)
                    times.append(min(in_turns(1, call)[0][0] for _ in range(2)))  # one may compile
                print(
                    f"| {mode} | {length:,} | {count:,} |",
                    *(f"{each:.3g} s |" for each in times),
                    flush=True,
                )


def main():
    parts = {part.__name__: part for part in (single, short, long, identity, sites, grid)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the real data; see docs/performance.md")
    parser.add_argument("--parts", default=",".join(parts))
    parser.add_argument("--device-type")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--letters", type=int, default=4_000_000, help="in each cell of the grid")
    parser.add_argument("--longest", type=int, default=LENGTHS[-1], help="in the grid")
    given = parser.parse_args()
    given.device = {"device_type": given.device_type}
    print("| Work | pyswgpu | Against | Speed-up | Note |\n|---|---|---|---|---|")
    for name in given.parts.split(","):
        parts[name](given)


if __name__ == "__main__":
    main()
