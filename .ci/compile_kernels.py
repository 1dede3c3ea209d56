"""Compiles the CUDA kernels without a GPU. Warnings are errors.

NVRTC builds the variants that the engine asks for on an H100, for the built-in alphabets, as
far as PTX. One variant of each kind is built fully optimised for every supported architecture.
"""

import itertools
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from pyswgpu.backends import nvrtc
from pyswgpu.backends.base import DeviceInfo, Packing
from pyswgpu.backends.sources import assemble
from pyswgpu.base import cores
from pyswgpu.device.device import encode_constants
from pyswgpu.engine.pairs.kernels import Blocking, pair_constants
from pyswgpu.engine.search.near import near_constants
from pyswgpu.engine.search.sweeping import sweep_constants
from pyswgpu.model.mapping.indexing import index_of
from pyswgpu.model.scoring.choices import ScoringOptions
from pyswgpu.model.scoring.scheme import MODES, Ties
from pyswgpu.plan import long_reads
from pyswgpu.plan.adapters import adapter_constants
from pyswgpu.plan.bounds import suited
from pyswgpu.plan.mapping import sam_constants, team_constants
from pyswgpu.plan.probes import probe_constants
from pyswgpu.plan.shapes import (
    flat_threads,
    for_long_pairs,
    line_constants,
    pair_shapes,
    sweep_shapes,
)
from pyswgpu.plan.sites import site_constants
from pyswgpu.plan.subsequences import subsequence_constants
from pyswgpu.plan.words import word_constants

# Local, the tie rule, blocking, and huge scores.
PAIR_VARIANTS = [
    (True, Ties(), Blocking.NONE, False),
    (False, Ties(), Blocking.NONE, False),
    (True, Ties(), Blocking.BY_KEYS, False),
    (False, Ties(), Blocking.BY_KEYS, False),
    (False, Ties(), Blocking.NONE, True),
    (True, Ties("IDM", last_end=True), Blocking.BY_KEYS, True),
    (True, Ties(), Blocking.BY_BAND, False),
    (False, Ties(), Blocking.BY_BAND, False),
]
SHARED_KILOBYTES = {60: 48, 75: 64, 80: 163, 89: 99, 90: 227, 120: 99}
SMALL_INDEX = index_of(np.frombuffer(b"ACGT\n", np.uint8))
OLD_CARD_NOTICE = "nvrtc: warning: Architectures prior to"  # no option turns it off


def scoring_for(mode, alphabet):
    return ScoringOptions(mode=mode, alphabet=alphabet).for_sequences()


def widths(info):
    return (32,) if info.packing is Packing.NONE else (16, 32)


def variants(architecture, every):
    shared, packing = SHARED_KILOBYTES[architecture] << 10, Packing.of_nvidia(architecture // 10)
    info = DeviceInfo(
        "cuda", 0, "", "gpu", "", 0, 1 << 33, 1, shared, shared + 1024, 1024, True, packing
    )
    found = [("select", {"THREADS": flat_threads(info)}), ("encode", encode_constants(info))]
    found.append(("tallies", {"THREADS": flat_threads(info)}))
    found += [("near", near_constants(info)), ("sites", site_constants(info))]
    found += [("probes", probe_constants(info, mismatches)) for mismatches in (None, 1, 9)]
    found.append(("adapters", adapter_constants(info)))
    found += [("sam", sam_constants(info)), ("lines", line_constants(info))]
    if not every:  # these take long, and have hardly any variants
        found += [(file, team_constants(info, SMALL_INDEX)) for file in ("map", "bands", "listing")]
        found.append(("long_reads", long_reads.constants(info, SMALL_INDEX)))
    for alphabet in ("dna", "protein")[not every :]:
        schemes = [scoring_for(name, alphabet) for name in (MODES if every else ["local"])]
        letters = schemes[0].letters
        found.append(("shared_words", word_constants(info, alphabet)))
        found.append(("subsequences", subsequence_constants(info, letters)))
        for bits, scoring, transposed in itertools.product(widths(info), schemes, (0, 1)):
            local = scoring.mode.local
            for bound in [None, *suited(scoring, info)[: 1 + (bits == 16 and alphabet == "dna")]]:
                for shape in sweep_shapes(info, letters, bits, local, bound)[
                    : None if every and (local or not bound) else 1
                ]:
                    fixed_gaps = bits == 16  # which changes too little to build both
                    constants = sweep_constants(
                        shape, scoring, transposed, bound, False, fixed_gaps
                    )
                    found.append(("sweep", constants))
        found += with_score_rows(info, schemes[0], every)
        shapes = pair_shapes(info, letters)
        tall = for_long_pairs(shapes[-1], 1 << 20, 1 << 40)
        found += [
            ("align", pair_constants(tall, *variant)) for variant in PAIR_VARIANTS[: 2 * every]
        ]
        for shape in shapes:
            for variant in PAIR_VARIANTS[: None if every and alphabet == "dna" else 1 + every]:
                found.append(("align", pair_constants(shape, *variant)))
                found += [("tiles", found[-1][1])] * (shape is shapes[-1])
        found += of_further_hits(shapes[-1]) * (alphabet == "dna")
        if alphabet == "dna" or not every:
            found += with_long_gaps(info, letters, every)
    return sorted({assemble("cuda", file, constants) for file, constants in found})


def of_further_hits(shape):
    found = [("survey", pair_constants(shape, True, Ties(), Blocking.BY_KEYS, False))]
    for local in (True, False):
        found.append(("series", pair_constants(shape, local, Ties(), Blocking.BY_BITS, False)))
    return found


def with_long_gaps(info, letters, every):
    thread, warp = pair_shapes(info, letters, long_gaps=True)
    tall = for_long_pairs(warp, 1 << 20, 1 << 40)
    kinds = [("align", warp), ("tiles", warp), ("align", thread), ("align", tall)]
    found = [(file, pair_constants(shape, *PAIR_VARIANTS[1])) for file, shape in kinds]
    if not every:
        return found[:1]
    found += of_further_hits(warp)
    return found + [("align", pair_constants(warp, *variant)) for variant in PAIR_VARIANTS]


def with_score_rows(info, scoring, every):
    scoring, found = replace(scoring, row_range=(-32, 11)), []
    for bits, bound in itertools.product(
        widths(info)[: 1 + every], (None, suited(scoring, info)[0])
    ):
        for shape in sweep_shapes(info, scoring.letters, bits, True, bound, True)[
            :: 1 if every else 9
        ]:
            found.append(
                ("sweep", sweep_constants(shape, scoring, False, bound, warming=bool(bound)))
            )
    for shape in pair_shapes(info, scoring.letters, positional=True):
        found.append(("align", pair_constants(shape, True, Ties(), Blocking(every), False)))
    found.append(("tiles", found[-1][1]))
    # These survey a long pair, and test the margins of its islands.
    for file, local in (("survey", True), ("align", False), ("tiles", False))[: 1 + 2 * every]:
        found.append((file, pair_constants(shape, local, Ties(), Blocking.BY_KEYS, False)))
    return [*found, ("series", pair_constants(shape, True, Ties(), Blocking.BY_BITS, False))]


def main():
    compiler = nvrtc.choose(min(SHARED_KILOBYTES), driver=(13, 0))
    builds = [(source, "-arch=compute_90", "-Ofc=max") for source in variants(90, every=True)]
    for architecture in SHARED_KILOBYTES:
        builds += [(source, f"-arch=sm_{architecture}") for source in variants(architecture, False)]

    def check(build):
        log = compiler.build(*build)[1].splitlines()
        if warnings := "\n".join(line for line in log if not line.startswith(OLD_CARD_NOTICE)):
            raise SystemExit(f"{compiler} {' '.join(build[1:])}:\n{warnings}")

    with ThreadPoolExecutor(cores.available()) as pool:
        list(pool.map(check, builds))
    print(f"{len(builds)} kernel builds succeeded, with {compiler}")


if __name__ == "__main__":
    main()
