"""Checks the values of options. Messages spell them as the command line does."""

import math
import numbers
import re
from collections.abc import Collection, Iterable
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import Literal

from pyswgpu.errors import OptionError

FRAMEWORKS = ("auto", "cuda", "opencl")
DEVICE_TYPES = ("gpu", "cpu")

DeviceNumbers = list[int] | Literal["all"] | None
RecordRange = tuple[int | None, int | None]


def choice(name: str, value: object, allowed: Collection[str]) -> str:
    if not isinstance(value, str) or value.lower() not in allowed:
        raise OptionError(f"{name} must be one of {', '.join(allowed)}, not {value!r}")
    return value.lower()


def count(name: str, value: object, least: int = 0) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise OptionError(f"{name} must be a whole number, {least} or more, not {value!r}")
    return int(value)


def number(name: str, value: object) -> Fraction:
    """Returns the value as it is written, so that 0.1 is exactly a tenth."""
    real = isinstance(value, numbers.Real | Decimal) and not isinstance(value, bool)
    if not real or not math.isfinite(value):  # type: ignore[arg-type]
        raise OptionError(f"{name} must be a finite number, not {value!r}")
    return _fraction(str(value))


@lru_cache  # a matrix has hundreds of scores, but few different ones
def _fraction(text: str) -> Fraction:
    return Fraction(text)


def share(name: str, value: object) -> float:
    if not 0 <= number(name, value) <= 1:
        raise OptionError(f"{name} must be a fraction from 0 to 1, not {value!r}")
    return float(number(name, value))


def record_range(name: str, value: RecordRange | None) -> tuple[int, int | None]:
    if value is None:
        return 0, None
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise OptionError(f"{name} must be (start, stop), not {value!r}")
    start = count(f"the start of {name}", value[0] or 0)
    return start, None if value[1] is None else count(f"the end of {name}", value[1], start)


def top(value: int | None, paired: bool) -> int:
    if paired and value is not None:
        raise OptionError("paired alignment gives a row for each pair, so top does not apply")
    return 0 if paired else count("top", 10 if value is None else value)


def threads(value: object) -> int | None:
    return None if value is None else count("threads", value, 1)


def seconds(name: str, value: object) -> float | None:
    if value is not None and number(name, value) <= 0:
        raise OptionError(f"{name} must be a number of seconds above 0, not {value!r}")
    return None if value is None else float(number(name, value))


def device_choice(
    framework: str, device: object, device_type: str | None
) -> tuple[str, DeviceNumbers, str | None]:
    return (
        choice("framework", framework, FRAMEWORKS),
        _device_numbers(device),
        None if device_type is None else choice("device-type", device_type, DEVICE_TYPES),
    )


def _device_numbers(value: object) -> DeviceNumbers:
    if value is None:
        return None
    if isinstance(value, str):
        if value.lower() == "all":
            return "all"
        if not re.fullmatch(r" *[0-9]+ *(, *[0-9]+ *)*", value):
            raise OptionError(f"device must be a number, a list such as 0,1, or all, not {value!r}")
        value = map(int, value.split(","))
    chosen = [count("device", n) for n in (value if isinstance(value, Iterable) else [value])]
    if not chosen:
        raise OptionError("device must name at least one device")
    return chosen


def memory_cap(value: object) -> float | int:
    """Returns a share of the free memory as a float, or bytes as an int."""
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?(?:([KMGT])I?)?(B?)", str(value).strip().upper())
    if match and (size := float(match[1])) > 0:
        if match[2]:
            return int(size * 1024 ** ("KMGT".index(match[2]) + 1))
        if size <= 1 and not match[3]:
            return size
        if size.is_integer():
            return int(size)
    raise OptionError(
        "max-memory must be a share of the free memory, above 0 and at most 1, or a size such as "
        f"512M or 4G, not {value!r}"
    )
