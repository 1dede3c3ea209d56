"""Every error that pyswgpu raises on purpose."""

from typing import Any


class PyswgpuError(Exception):
    """The base of all our errors. The message is written for the user."""

    def __reduce__(self) -> tuple[Any, ...]:
        """Past `__init__`, whose arguments are not always `args`."""
        return _unpickled, (type(self), self.args), self.__dict__


def _unpickled(kind: type[PyswgpuError], args: tuple[object, ...]) -> PyswgpuError:
    return kind.__new__(kind, *args)


class OptionError(PyswgpuError, ValueError):
    """An option has a value that is not allowed, or contradicts another."""


class InputError(PyswgpuError):
    """A file or sequence cannot be read or aligned, or a file cannot be written."""


class DeviceError(PyswgpuError):
    """The device is missing, unusable or out of memory."""


class KernelCompileError(DeviceError):
    """A kernel did not compile. The compiler's errors come first in the message."""


class KernelFault(DeviceError):
    """A kernel failed or gave an impossible result. The `Aligner` refuses further work.

    `query_range` and `target_range` hold the records in flight, 0-based and end excluded, if any.
    """

    def __init__(self, kernel: str, device: str, cause: str) -> None:
        super().__init__(kernel, device, cause)
        self.kernel = kernel
        self.device = device
        self.cause = cause
        self.query_range: tuple[int, int] | None = None
        self.target_range: tuple[int, int] | None = None

    def __str__(self) -> str:
        message = f"kernel '{self.kernel}' failed on {self.device}: {self.cause}"
        if self.query_range and self.target_range:
            message += "; in flight: queries {}:{} against targets {}:{}".format(
                *self.query_range, *self.target_range
            )
        return message
