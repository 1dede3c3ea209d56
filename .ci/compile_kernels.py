"""Compiles the CUDA kernels without a GPU. Warnings are errors.

nvcc builds every variant that the engine can ask for on an H100, for the built-in alphabets. One
variant of each kind is built fully optimised for every supported architecture, by nvcc and
NVRTC 12.
"""

import ctypes
import itertools
import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from pyswgpu.backends.base import DeviceInfo
from pyswgpu.backends.nvcc import Nvcc
from pyswgpu.backends.sources import assemble
from pyswgpu.device.device import encode_constants
from pyswgpu.engine.pairs.kernels import fill_constants, walk_constants
from pyswgpu.engine.search.sweeping import sweep_constants
from pyswgpu.model.scoring.choices import ScoringOptions
from pyswgpu.model.scoring.scheme import MODES, Ties
from pyswgpu.plan.shapes import flat_threads, pair_shapes, sweep_shapes

# Local, the tie rule, blocking, and huge scores.
FILLS = [
    (True, Ties(), False, False),
    (False, Ties(), False, False),
    (True, Ties(), True, False),
    (True, Ties("IDM", last_end=True), True, True),
]
SHARED_KILOBYTES = {75: 64, 80: 163, 89: 99, 90: 227, 120: 99}


def scoring_for(mode, alphabet):
    return ScoringOptions(mode=mode, alphabet=alphabet).for_sequences()


def variants(architecture, every):
    shared, dpx = SHARED_KILOBYTES[architecture] << 10, architecture >= 90
    info = DeviceInfo("cuda", 0, "", "gpu", "", 0, 0, 1, shared, shared + 1024, 1024, True, dpx)
    found = [("select", {"THREADS": flat_threads(info)}), ("encode", encode_constants(info))]
    for alphabet in ("dna", "protein")[not every :]:
        schemes = [scoring_for(name, alphabet) for name in (MODES if every else ["local"])]
        letters = schemes[0].letters
        for bits, scoring, transposed in itertools.product((16, 32)[not dpx :], schemes, (0, 1)):
            local = scoring.mode.local
            for bound in {False, local}:
                for shape in sweep_shapes(info, letters, bits, local, bound)[
                    : None if every else 1
                ]:
                    found.append(("sweep", sweep_constants(shape, scoring, transposed, bound)))
        for trace in (False, True):
            for shape in pair_shapes(info, letters, trace):
                for local, ties, *flags in FILLS[: None if every else 1]:
                    found += [("walk", walk_constants(shape, local, ties))] * trace
                    found.append(("fill", fill_constants(shape, local, ties, trace, *flags)))
    return sorted({assemble("cuda", file, constants) for file, constants in found})


def build_with_nvrtc(library, source, architecture):
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    library.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"kernel.cu", 0, None, None)
    options = (ctypes.c_char_p * 1)(f"-arch=sm_{architecture}".encode())
    failed = library.nvrtcCompileProgram(program, 1, options)
    library.nvrtcGetProgramLogSize(program, ctypes.byref(size))
    log = ctypes.create_string_buffer(size.value)
    library.nvrtcGetProgramLog(program, log)
    if failed or log.value.strip():
        raise SystemExit(f"NVRTC 12, sm_{architecture}:\n{log.value.decode()}")


def main():
    nvcc = Nvcc.find()
    if nvcc.major != 13:
        raise SystemExit(f"expected nvcc 13, found {nvcc.version}")
    folder = find_spec("nvidia.cuda_nvrtc").submodule_search_locations[0]
    ctypes.CDLL(str(max(Path(folder, "lib").glob("libnvrtc-builtins.so.12*"))))
    nvrtc = ctypes.CDLL(str(Path(folder, "lib", "libnvrtc.so.12")))
    builds = []
    for architecture in SHARED_KILOBYTES:
        flags = "-cubin", f"-arch=sm_{architecture}", "-Werror=all-warnings"
        one_of_each = variants(architecture, every=False)
        for source in variants(architecture, every=architecture == 90):
            haste = ["-Ofc=max"] * (source not in one_of_each)
            builds.append(partial(nvcc.build, source, *flags, *haste))
        if architecture < 120:
            for source in one_of_each:
                builds.append(partial(build_with_nvrtc, nvrtc, source, architecture))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda build: build(), builds))
    print(f"{len(builds)} kernel builds succeeded, with nvcc {nvcc.version} and NVRTC 12")


if __name__ == "__main__":
    main()
