"""Exact sequence alignment on CUDA and OpenCL. Only the names exported here are public."""

from pyswgpu.version import VERSION

TYPE_CHECKING = False  # without importing `typing`
if TYPE_CHECKING:
    from pyswgpu.aligner import Aligner
    from pyswgpu.clusters import Clusters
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
    from pyswgpu.inputs.profiles.profile import Profile
    from pyswgpu.mapped import MappedRead, MappedReads
    from pyswgpu.trimmed import TrimmedReads

__version__ = VERSION
__all__ = [
    "Aligner",
    "Clusters",
    "Database",
    "DeviceError",
    "Hit",
    "Hits",
    "InputError",
    "KernelCompileError",
    "KernelFault",
    "MappedRead",
    "MappedReads",
    "OptionError",
    "Profile",
    "PyswgpuError",
    "TrimmedReads",
]
_MODULES = {
    "Aligner": "aligner",
    "Clusters": "clusters",
    "Database": "inputs.database",
    "Hit": "hits",
    "Hits": "hits",
    "MappedRead": "mapped",
    "MappedReads": "mapped",
    "Profile": "inputs.profiles.profile",
    "TrimmedReads": "trimmed",
}


def __getattr__(name: str) -> object:
    """Imports on first use, so that a command can see to Ctrl-C before NumPy loads."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'errors')}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
