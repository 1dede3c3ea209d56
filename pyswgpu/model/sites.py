"""Sites in a compact form, for their way from a device, through sorting, to the output."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, Table
from pyswgpu.model import cigars
from pyswgpu.model.tables import HitTable, Paths

# Big-endian, so that a key's bytes sort as the output does.
_FIELDS = np.dtype(
    [("query", ">u4"), ("edits", ">u2"), ("target", ">u8"), ("reverse", "u1"), ("end", ">u4")]
)
KEY = np.dtype(f"S{_FIELDS.itemsize}")


@dataclass(frozen=True)
class Sites(Table):
    """Holds sites as sort keys with their CIGAR runs. Those with equal `keys` stay in the order in
    which they were found. Sorting takes keys of any kind, such as those of products.py."""

    keys: Array
    runs: Ragged

    @classmethod
    def of(cls, runs: Ragged, **fields: Array) -> "Sites":
        keys = np.zeros(len(runs), _FIELDS)
        for name, column in fields.items():
            keys[name] = column
        return cls(keys.view(KEY), replace(runs, data=runs.data.astype(np.int32, copy=False)))

    @classmethod
    def joined(cls, parts: Sequence["Sites"]) -> "Sites":
        """Joins the parts, and leaves out the runs of any rows that were dropped from them."""
        packed = [replace(part, runs=part.runs.compacted()) for part in parts]
        return cls.concatenate(packed or [cls.of(Ragged.blank(0))])

    def field(self, name: str) -> Array:
        return self.keys.view(_FIELDS)[name].astype(np.int64)

    @property
    def target_spans(self) -> Array:
        runs = self.runs.compacted()
        return np.asarray(cigars.columns(runs) - cigars.columns(runs, cigars.INSERTION))

    def ending_at(self, ends: Array) -> "Sites":
        keys = self.keys.view(_FIELDS).copy()
        keys["end"] = ends
        return replace(self, keys=keys.view(KEY))

    def ordered(self) -> "Sites":
        return self[np.argsort(self.keys, kind="stable")]

    def shifted(self, targets: int) -> "Sites":
        """Returns the same sites, numbered for targets that begin this many records earlier."""
        keys = self.keys.view(_FIELDS).copy()
        keys["target"] += targets
        return replace(self, keys=keys.view(KEY))

    def hits(self) -> HitTable:
        runs, query, edits = self.runs.compacted(), self.field("query"), self.field("edits")
        length, end = cigars.columns(runs), self.field("end")
        rows = length - cigars.columns(runs, cigars.DELETION)
        start = end - length + cigars.columns(runs, cigars.INSERTION)
        paths = Paths(0 * rows, rows, start, end, length - edits, length, 0 * rows, rows < 0, runs)
        frame = 1 - 2 * self.field("reverse").astype(np.int8)
        return HitTable(query, self.field("target"), frame, -edits, paths)
