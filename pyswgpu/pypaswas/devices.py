"""The device that pyPaSWAS's options ask for."""

import logging
from dataclasses import replace

from pyswgpu.backends import discovery
from pyswgpu.backends.base import DeviceInfo, Unusable
from pyswgpu.errors import DeviceError
from pyswgpu.pypaswas.settings import Settings

log = logging.getLogger(__name__)

_DEFAULT_PLATFORM = "nvidia"


def choose(settings: Settings) -> DeviceInfo:
    if settings.framework == "cuda" or (_allows_cuda(settings) and _has_cuda()):
        return discovery.choose("cuda", settings.device_number, None)
    if settings.framework not in (None, "opencl"):
        log.warning("the framework %r is taken to mean OpenCL", settings.framework)
    return _part(_opencl_device(settings), settings.number_of_compute_units, settings.sub_device)


def _allows_cuda(settings: Settings) -> bool:
    return (
        settings.framework is None
        and settings.device_type in (None, "gpu")
        and settings.platform_name in (None, _DEFAULT_PLATFORM)
        and not settings.number_of_compute_units
    )


def _has_cuda() -> bool:
    try:
        return bool(discovery.LISTERS["cuda"]())
    except Unusable as error:
        log.debug("%s", error)
        return False


def _opencl_device(settings: Settings) -> DeviceInfo:
    present, name = discovery.LISTERS["opencl"](), settings.platform_name
    kind = settings.device_type
    kinds = ("accelerator", "gpu") if kind == "accelerator" else (kind,)
    found = [info for each in kinds for info in present if each in (None, info.kind)]
    on_platform = [info for info in found if (name or _DEFAULT_PLATFORM) in info.platform.lower()]
    # The default name is in every copy of pyPaSWAS's config file, so it yields to a device type.
    if on_platform or not (name is None or (name == _DEFAULT_PLATFORM and kind)):
        found = on_platform
    found = [info for info in found if info.platform == found[0].platform]
    if settings.device_number >= len(found):
        wanted = f"{kind or ''} device {settings.device_number}".lstrip()
        listed = ", ".join(f"{info.name} ({info.kind}, {info.platform})" for info in present)
        where = f" on a platform named {name!r}" if name else ""
        raise DeviceError(f"OpenCL has no {wanted}{where}; its devices are {listed}")
    return found[settings.device_number]


def _part(info: DeviceInfo, compute_units: int, part: int) -> DeviceInfo:
    if not compute_units:
        return info
    if compute_units * (part + 1) > info.compute_units:
        raise DeviceError(
            f"{info} has {info.compute_units} compute units, "
            f"so no sub-device {part} of {compute_units} units"
        )
    return replace(info, compute_units=compute_units, part=part)
