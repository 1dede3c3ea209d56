"""Chooses a device. A framework is imported only when it is tried."""

from pyswgpu.backends import cuda, opencl
from pyswgpu.backends.base import Backend, DeviceInfo, DriverError, Unusable
from pyswgpu.errors import DeviceError, OptionError

LISTERS = {"cuda": cuda.devices, "opencl": opencl.devices}


def choose(framework: str, number: int | None, kind: str | None) -> DeviceInfo:
    """With 'auto': CUDA, else an OpenCL GPU, else an OpenCL CPU."""
    if kind == "cpu":
        if framework == "cuda":
            raise OptionError("CUDA has no CPU devices; use the framework opencl")
        framework = "opencl"
    reasons = []
    for name in LISTERS if framework == "auto" else [framework]:
        try:
            found = LISTERS[name]()
        except Unusable as error:
            reasons.append(str(error))
            continue
        for info in found:
            if number in (None, info.number) and kind in (None, info.kind):
                return info
        wanted = " ".join(str(word) for word in (kind, "device", number) if word is not None)
        listed = ", ".join(f"{info.number} ({info.kind}, {info.name})" for info in found)
        raise DeviceError(f"{name} has no {wanted}; its devices are {listed}")
    raise DeviceError(". ".join(reasons))


def open_backend(info: DeviceInfo) -> Backend:
    try:
        return cuda.CudaBackend(info) if info.framework == "cuda" else opencl.OpenClBackend(info)
    except DriverError as error:
        raise DeviceError(f"cannot open {info}: {error}") from error
