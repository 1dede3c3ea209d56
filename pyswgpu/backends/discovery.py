"""Chooses a device. A framework is imported only when it is tried."""

from dataclasses import replace
from itertools import count

from pyswgpu.backends import cuda, opencl
from pyswgpu.backends.base import Backend, DeviceInfo, DriverError, Unusable
from pyswgpu.base import cores
from pyswgpu.base.options import DeviceNumbers
from pyswgpu.errors import DeviceError, OptionError

LISTERS = {"cuda": cuda.devices, "opencl": opencl.devices}
_TURNS = count()


def choose(framework: str, number: int | None, kind: str | None) -> DeviceInfo:
    return choose_all(framework, None if number is None else [number], kind)[0]


def choose_all(framework: str, numbers: DeviceNumbers, kind: str | None) -> list[DeviceInfo]:
    """Returns the devices that these options ask for. The framework 'auto' takes CUDA, else an
    OpenCL GPU, else an OpenCL CPU."""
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
        if isinstance(numbers, list):
            return [_first(found, number, kind) for number in numbers]
        found = [info for info in found if info.buildable]
        first = _first(found, None, kind)
        # Two drivers may offer the same hardware, and a CPU would only hold GPUs back.
        alike = [
            info for info in found if (info.kind, info.platform) == (first.kind, first.platform)
        ]
        return alike if numbers == "all" else [first]
    raise DeviceError(". ".join(reasons))


def _first(found: list[DeviceInfo], number: int | None, kind: str | None) -> DeviceInfo:
    for info in found:
        if number in (None, info.number) and kind in (None, info.kind):
            return info
    wanted = " ".join(str(word) for word in (kind, "device", number) if word is not None)
    listed = ", ".join(f"{info.number} ({info.kind}, {info.name})" for info in found)
    raise DeviceError(f"{found[0].framework} has no {wanted}; its devices are {listed}")


def within_cores(infos: list[DeviceInfo], threads: int | None) -> list[DeviceInfo]:
    """Returns the devices with each CPU cut down to its share of the cores. Drivers heed neither
    affinity nor quota. The parts of a CPU are given out in turn, so that devices open together do
    not share cores."""
    allowed = min(filter(None, (threads, cores.available())))
    share = max(allowed // max(sum(info.kind == "cpu" for info in infos), 1), 1)
    return [
        replace(info, compute_units=share, part=next(_TURNS) % (info.compute_units // share))
        if info.kind == "cpu"
        and info.divisible
        and info.part is None
        and info.compute_units > share
        else info
        for info in infos
    ]


def open_backend(info: DeviceInfo) -> Backend:
    try:
        return cuda.CudaBackend(info) if info.framework == "cuda" else opencl.OpenClBackend(info)
    except DriverError as error:
        raise DeviceError(f"cannot open {info}: {error}") from error
