"""Has a child process put a kernel into the caches, since PoCL compiles only one at a time in each
process. It makes machine code at a kernel's first launch, so the child *rehearses* one: all its
arguments are zero, and the kernel returns at once."""

import os
import subprocess
import sys
from contextlib import suppress

from pyswgpu.base.background import POLL_SECONDS, stop_if_abandoned

# The child must import this very copy of the package, wherever the parent found it.
_PROGRAM = """
import os, sys
number, name, *sys.path[:] = sys.argv[1:]
from pyswgpu.backends import discovery
backend = discovery.open_backend(discovery.choose("opencl", int(number), None))
kernel = backend.kernel(backend.compile(sys.stdin.buffer.read().decode()), name, 0)
backend.launch(kernel, 1, 1, [0] * kernel.num_args)
backend.close(after_fault=False)
os._exit(0)
"""


def in_a_child(device_number: int, source: str, name: str) -> None:
    """Rehearses a kernel whose blocks have one thread, unless this thread is abandoned first. The
    child leaves nothing but entries in the caches. If it fails, the parent compiles the kernel
    itself, and meets any error in it."""
    words = [sys.executable or "", "-P", "-c", _PROGRAM, str(device_number), name, *sys.path]
    with (
        suppress(OSError),
        subprocess.Popen(
            words,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        ) as child,
    ):
        try:
            assert child.stdin
            with child.stdin:
                child.stdin.write(source.encode())
            while child.returncode is None:
                stop_if_abandoned()
                with suppress(subprocess.TimeoutExpired):
                    child.wait(POLL_SECONDS)
        finally:
            child.kill()
