"""Has a device spell many lines of text, with kernels/lines.h.

On the host that takes hundreds of NumPy calls for a batch, and each must win the GIL back.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np

from pyswgpu.base.arrays import Array, Ragged
from pyswgpu.base.limits import LIMITS
from pyswgpu.device.device import Device
from pyswgpu.errors import KernelFault
from pyswgpu.formats import joining, text
from pyswgpu.formats.text import Field
from pyswgpu.plan.shapes import line_constants

_WORD, _PADDED, _TEXT, _NUMBERS, _CIGARS, _WHERE = range(6)  # the kernel's kinds of field
_FIELD_NUMBERS = 9  # in the kernel's Field
_NUMBER_BYTES = 24  # a sign, a point and the digits of any 64-bit integer fit in so many
_ALIGNMENT = 8


def lines(device: Device, fields: Sequence[Field], count: int) -> Iterator[bytes]:
    """Yields the text of so many lines, in chunks of whole lines. Few lines are not worth a launch,
    and long ones would keep a thread too long, so those are left to the host."""
    done = 0
    if count >= LIMITS.device_lines[device.info.planned_as]:
        sizes = np.broadcast_to(_most_bytes(fields), count)
        totals, are_short = np.cumsum(sizes), sizes.max() <= LIMITS.device_line_bytes
        try:
            while are_short and done < count:
                chunk, done = device.replanning(partial(_chunk, device, fields, totals, done))
                yield chunk
        except KernelFault as fault:
            # If a later batch has faulted, these lines were whole before it, and are still due.
            if not isinstance(fault.__cause__, KernelFault):
                raise
    rest = text.of_rows(tuple(fields), slice(done, count))
    yield from joining.lines([rest], count - done)


def _most_bytes(fields: Iterable[Field]) -> Array | int:
    """Returns for each line a size that exceeds both its text and its share of a packet."""
    fixed = 0
    varying: Array | int = 0
    for field in text.singly(fields):
        fixed += _ALIGNMENT  # this also limits the number of fields, and so the packet's head
        if isinstance(field, text.Where):
            varying += _most_bytes([field.field])
        elif isinstance(field, text.Numbers):
            fixed += _NUMBER_BYTES + field.least_digits
        elif isinstance(field, text.Cigars):
            fixed, varying = fixed + 16, varying + field.runs.lengths * np.int64(16)
        elif isinstance(field, Ragged):
            fixed, varying = fixed + 16, varying + field.lengths * np.int64(2)
        else:
            fixed += len(field) if isinstance(field, bytes) else field.shape[1]
    return fixed + varying


def _chunk(device: Device, fields: Sequence[Field], totals: Array, start: int) -> tuple[bytes, int]:
    """Spells as many lines from `start` on as fit. Returns their text, and the next line."""
    room = min(device.budget.share(1, 4).room_beside({}), LIMITS.device_text_bytes)
    stop = int(np.searchsorted(totals, (totals[start - 1] if start else 0) + room, "right"))
    stop = max(stop, start + 1)
    packet = _Packet(text.of_rows(tuple(fields), slice(start, stop)))
    packed, count = packet.packed(), stop - start
    constants = line_constants(device.info)
    threads = -(-count // constants["LINES_FOR_A_THREAD"])
    with device.workspace({"packet": len(packed), "ends": 4 * count}) as own:
        kernel = device.kernel("lines", "lines", constants)
        given = device.upload(own["packet"], packed), own["ends"]
        device.run_threads(kernel, threads, *given, None, len(packet.fields), count)
        ends = np.cumsum(device.download(own["ends"], np.int32, count), dtype=np.int32)
        device.upload(own["ends"], ends)
        with device.workspace({"text": int(ends[-1])}) as written:
            device.run_threads(kernel, threads, *given, written["text"], len(packet.fields), count)
            spelled = device.download(written["text"], np.uint8, int(ends[-1]))
    return spelled.tobytes(), stop


class _Packet:
    """Lays fields out as the kernel reads them: a table of the fields, and then their arrays."""

    def __init__(self, field: Field) -> None:
        self.fields: list[list[int]] = []
        self._arrays: list[Array] = []
        self._size = 0
        self._add(field)

    def packed(self) -> Array:
        table = np.array([own + [0] * (_FIELD_NUMBERS - len(own)) for own in self.fields], np.int64)
        table[:, 3::2] += table.nbytes  # where each array lies
        return np.concatenate([table.ravel().view(np.uint8), *self._arrays])

    def _add(self, whole: Field) -> None:
        for field in text.singly([whole]):
            own: list[int] = []
            self.fields.append(own)
            if isinstance(field, text.Where):
                first, condition = len(self.fields), self._column(field.condition)
                self._add(field.field)
                own += _WHERE, len(self.fields) - first, 0, *condition
            elif isinstance(field, text.Numbers):
                own += _NUMBERS, field.least_digits, field.places, *self._column(field.values)
            elif isinstance(field, text.Cigars):
                own += _CIGARS, 0, 0, *self._items(field.runs)
            elif isinstance(field, Ragged):
                own += _TEXT, 0, 0, *self._items(field)
            elif isinstance(field, bytes):
                own += _WORD, len(field), 0, *self._column(np.frombuffer(field, np.uint8))
            else:
                own += _PADDED, field.shape[1], 0, *self._column(field)

    def _items(self, items: Ragged) -> tuple[int, ...]:
        if items.extent.stop - items.extent.start > 2 * items.total:
            items = items.compacted()
        at, width = self._column(items.data[items.extent])
        first = at - items.extent.start * width
        return first, width, *self._column(items.starts), *self._column(items.lengths)

    def _column(self, values: Array) -> tuple[int, int]:
        """Adds an array, and returns where it lies and the bytes of an item."""
        is_readable = values.dtype in (np.bool_, np.uint8, np.int32)
        values = np.ascontiguousarray(values, None if is_readable else np.int64)
        at, padding = self._size, -values.nbytes % _ALIGNMENT
        self._arrays += values.ravel().view(np.uint8), np.zeros(padding, np.uint8)
        self._size += values.nbytes + padding
        return at, values.itemsize
