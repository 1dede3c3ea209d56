"""Exact sequence alignment on CUDA and OpenCL. Only the names exported here are public."""

from pyswgpu.aligner import Aligner
from pyswgpu.errors import (
    DeviceError,
    InputError,
    KernelCompileError,
    KernelFault,
    OptionError,
    PyswgpuError,
)
from pyswgpu.hits import Hit, Hits
from pyswgpu.inputs.database import Database
from pyswgpu.version import VERSION

__version__ = VERSION
__all__ = [
    "Aligner",
    "Database",
    "DeviceError",
    "Hit",
    "Hits",
    "InputError",
    "KernelCompileError",
    "KernelFault",
    "OptionError",
    "PyswgpuError",
]
