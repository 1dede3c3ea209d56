"""In-silico PCR: pairs the sites of two primers that face each other.

On a target as given, a product has a *left* site on the plus strand and a *right* one on the minus
strand. It runs from the left site's start to the right site's end, and holds both sites whole. Its
strand is that of the forward primer's site.

Sites are sorted by where they are *due*: a right site at its end, and a left one at the furthest
end that its products may have. A left site then comes just after all its partners, so one pass
finds every product, and holds only the right sites within one product's length.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, begins_group, cut_by_cost, ranks_within
from pyswgpu.base.limits import LIMITS
from pyswgpu.model.scoring.patterns import SiteRule
from pyswgpu.model.sites import Sites
from pyswgpu.model.tables import HitTable, Paths

# Both follow from the longest sequence that can be read, which has under 2^31 letters.
LONGEST = 1 << 32  # no target can give a product this long
_PLACE_BITS = 34  # these hold where a site is due, which may be LONGEST beyond its start
# Big-endian, so that a key's bytes sort by these fields. `query` is the forward primer's row.
_GROUP = [("query", ">u4"), ("target", ">u8"), ("reverse", "u1")]
_FIELDS = np.dtype([*_GROUP, ("due", ">u8"), ("is_left", "u1"), ("edits", ">u2"), ("span", ">u4")])


@dataclass(frozen=True)
class Pairing:
    """Pairs sites into products. `primer_lengths` has each forward primer followed by its reverse
    one."""

    rule: SiteRule
    primer_lengths: Array
    target_lengths: Array

    def keyed(self, found: Sites) -> Sites:
        """Returns the sites sorted by where they are due, with keys for that order and no
        CIGARs."""
        query, target, end = (found.field(name) for name in ("query", "target", "end"))
        is_left, spans = found.field("reverse") == 0, found.target_spans
        keys = np.zeros(len(found), _FIELDS)
        keys["query"], keys["target"] = query - query % 2, target
        keys["reverse"] = is_left == query % 2
        keys["due"] = np.where(is_left, end - spans + self.rule.products, end)
        keys["is_left"], keys["edits"], keys["span"] = is_left, found.field("edits"), spans
        copies = [keys]
        if self.rule.circular:
            # A right site is met again after the origin. If it overlaps a left site that lies
            # across the origin itself, it may serve that one only in the turn after.
            for _ in range(2):
                again = copies[-1][copies[-1]["is_left"] == 0]
                lengths = self.target_lengths[again["target"]].astype(np.uint64)
                is_reached = again["due"] < self.rule.products
                again["due"] += lengths
                copies.append(again[is_reached])
        as_bytes = np.concatenate([each.view(f"S{_FIELDS.itemsize}") for each in copies])
        return Sites(np.sort(as_bytes), Ragged.blank(len(as_bytes), np.int32))

    def products(self, ordered: Iterable[Sites]) -> Iterator[HitTable]:
        """Yields the products of all the `keyed` sites, which must come in order. They come a
        bounded number at a time, sorted by pair, target, strand, start and end. The last table is
        empty, so that there always is one."""
        held, new, count = np.zeros(0, f"S{_FIELDS.itemsize}"), [], 0
        for keys in _best_at_each_place(ordered):
            new.append(keys)
            if (count := count + len(keys)) >= len(held):  # so that none is copied often
                every = np.concatenate([held, *new])
                yield from self._among(every.view(_FIELDS))
                held, new, count = every[self._may_serve_later(every.view(_FIELDS))], [], 0
        yield from self._among(np.concatenate([held, *new]).view(_FIELDS))
        yield self._hits(*np.zeros((2, 0), _FIELDS))

    def _may_serve_later(self, sites: Array) -> Array:
        last, is_right = sites[-1], sites["is_left"] == 0
        in_its_group = np.logical_and.reduce([sites[name] == last[name] for name, _ in _GROUP])
        return np.asarray(
            in_its_group & is_right & (sites["due"] + self.rule.products > last["due"])
        )

    def _among(self, sites: Array) -> Iterator[HitTable]:
        groups = np.cumsum(begins_group(*(sites[name] for name, _ in _GROUP)))
        places = (groups << _PLACE_BITS) + sites["due"].astype(np.int64)
        is_left = sites["is_left"] == 1
        left, right = sites[is_left], sites[~is_left]
        starts, ends = places[is_left] - self.rule.products, places[~is_left]
        left_ends, right_starts = starts + left["span"], ends - right["span"]
        lengths = self.target_lengths[left["target"]].astype(np.int64)
        first = np.searchsorted(ends, left_ends)
        furthest = starts + np.minimum(2 * lengths, self.rule.products)
        counts = (np.searchsorted(ends, furthest, "right") - first).clip(0)
        for rows in cut_by_cost((counts, LIMITS.sites_in_a_part)):
            own = np.repeat(np.arange(rows.start, rows.stop), counts[rows])
            partner = first[own] + ranks_within(counts[rows])
            # By how far the right site could move back, and still be a partner.
            slack = np.minimum(right_starts[partner] - starts[own], ends[partner] - left_ends[own])
            is_first_meeting = (slack >= 0) & (slack < lengths[own])
            yield self._hits(left[own[is_first_meeting]], right[partner[is_first_meeting]])

    def _hits(self, left: Array, right: Array) -> HitTable:
        query, target, reverse = (left[name].astype(np.int64) for name, _ in _GROUP)
        start = left["due"].astype(np.int64) - self.rule.products
        end, edits = right["due"].astype(np.int64), left["edits"].astype(np.int64) + right["edits"]
        paths = Paths(
            query_start=0 * start,
            query_end=self.primer_lengths[query],
            target_start=start,
            target_end=end,
            matches=end - start - edits,
            length=end - start,
            drop=0 * start,
            ordinary=np.zeros(len(start), bool),
            runs=Ragged.blank(len(start), np.int32),
        )
        frame = (1 - 2 * reverse).astype(np.int8)
        forward_edits = np.where(reverse, right["edits"], left["edits"]).astype(np.int64)
        return HitTable(query, target, frame, -edits, paths, forward_edits=forward_edits)


def _best_at_each_place(ordered: Iterable[Sites]) -> Iterator[Array]:
    """Yields the sites' keys, with only the site of fewest edits where a primer has several with
    one 5' end. That happens in a repeat, and would give one product several times."""
    last: list[Array] = []
    for block in ordered:
        keys = np.concatenate([*last, block.keys])
        sites = keys.view(_FIELDS)
        is_best = begins_group(*(sites[name] for name in (*dict(_GROUP), "due", "is_left")))
        is_best[: len(last)], last = False, [keys[-1:]]
        if is_best.any():
            yield keys[is_best]
