"""Finds the further pieces of short reads that break, for their supplementary records.

What a piece leaves of its read on either side is a *rest*. Each rest is mapped as a read of its
own, and may leave rests in turn. On a circle, it is first tried beyond the origin.
"""

from dataclasses import dataclass, replace

import numpy as np

from pyswgpu.backends.base import Buffer
from pyswgpu.base.arrays import Array, Ragged, Table, ranks_in_groups
from pyswgpu.engine.mapping.teams import Teams
from pyswgpu.model.mapping.placed import PLACED, PLACED_PIECE
from pyswgpu.model.mapping.rules import Rules
from pyswgpu.plan.mapping import SPAN, SUPPLEMENT, kernel_rules, keys_of

# Results depend on these. A read keeps one further piece, and one more for so many letters. That
# takes no more of a device's memory than the read does, and only limits very low least scores.
_LETTERS_FOR_A_PIECE = 20
_MOST_ROUNDS = 16


@dataclass(frozen=True)
class Pieces(Table):
    """Each is `placed` as an alignment of its whole `read`, with the kernels' `runs`."""

    read: Array
    placed: Array
    runs: Ragged

    @classmethod
    def empty(cls) -> "Pieces":
        return cls(np.arange(0), np.zeros(0, PLACED), Ragged.blank(0, np.uint16))

    def for_spelling(self, read_count: int) -> dict[str, Array]:
        """Returns the arrays that kernels/mapping/sam.h takes, or none if there is no piece."""
        if not len(self):
            return {}
        runs, supplements = self.runs.compacted(), np.zeros(len(self), SUPPLEMENT)
        supplements["placed"], supplements["runs"] = self.placed, runs.starts
        starts = np.searchsorted(self.read, np.arange(read_count + 1)).astype(np.int32)
        return {"supplement_starts": starts, "supplements": supplements, "more_runs": runs.data}

    def listed(self, lengths: Array) -> Array:
        """Returns a PLACED_PIECE for each. The reads have these `lengths`."""
        rows, placed = np.zeros(len(self), PLACED_PIECE), self.placed
        rows["read"], rows["target_index"] = self.read, placed["record"]
        rows["start"], rows["end"] = placed["start"], placed["stop"]
        rows["query_start"], rows["query_end"] = _as_given(placed, lengths[self.read])
        rows["reverse"], rows["score"] = placed["reverse"], placed["score"]
        rows["mapq"] = placed["quality"]
        return rows


@dataclass(frozen=True)
class _Rests(Table):
    """Each is an interval of its `read` as given, `beside` the piece of that row in its round."""

    read: Array
    start: Array
    stop: Array
    beside: Array

    @property
    def lengths(self) -> Array:
        return np.asarray(self.stop - self.start)


@dataclass(frozen=True)
class Splitter:
    """Works on the reads of one upload, whose letters and names lie in `buffers` at `spans`."""

    teams: Teams
    rules: Rules
    circular: bool
    buffers: dict[str, Buffer]
    spans: Array

    def split(self, placed: Array) -> tuple[Array, Pieces]:
        """Returns the reads' primary pieces, each graded for its own part of the read, and their
        further pieces, by read and then by falling score."""
        lengths = self.spans["length"]
        clipped = lengths - placed["last"] + placed["first"]
        read = np.flatnonzero((clipped >= self._shortest) & (placed["record"] >= 0))
        found = [Pieces(read, placed[read], Ragged.blank(len(read), np.uint16))]
        within = _Rests(read, 0 * read, lengths[read], read)
        while len(found) <= _MOST_ROUNDS and len(rests := self._left_by(found[-1], within)):
            latest = found[-1].placed
            at_origins, wrapped = self._beyond_origins(rests, latest[rests.beside])
            elsewhere, alone = self._anywhere(rests, np.delete(np.arange(len(rests)), at_origins))
            within = rests[np.append(at_origins, elsewhere)]
            broken = np.unique(within.beside[latest["rival"][within.beside] > 0])
            latest[broken] = self._regraded(found[-1][broken])
            # A piece beyond an origin is placed by its neighbour, and is as sure as that.
            wrapped.placed["quality"] = latest["quality"][rests.beside[at_origins]]
            found.append(Pieces.concatenate([wrapped, alone]))
        primaries, pieces = placed.copy(), Pieces.concatenate([Pieces.empty(), *found[1:]])
        primaries[read] = found[0].placed
        pieces = pieces[np.lexsort((-pieces.placed["score"], pieces.read))]
        pieces.placed["proper"] = placed["proper"][pieces.read]
        fits = ranks_in_groups(pieces.read) <= lengths[pieces.read] // _LETTERS_FOR_A_PIECE
        return primaries, pieces[fits]

    @property
    def _shortest_alone(self) -> int:
        """The fewest letters that reach the least score, though the read's other end is clipped."""
        return -(-(self.rules.enough + self.rules.clip) // self.rules.match)

    @property
    def _shortest(self) -> int:
        return 1 if self.circular else self._shortest_alone

    def _left_by(self, pieces: Pieces, within: _Rests) -> _Rests:
        """Returns the rests that these pieces leave of the intervals in which they were found."""
        start, stop = _as_given(pieces.placed, self.spans["length"][pieces.read])
        within = replace(within, beside=np.arange(len(pieces)))
        rests = _Rests.concatenate([replace(within, stop=start), replace(within, start=stop)])
        return rests[rests.lengths >= self._shortest]

    def _regraded(self, pieces: Pieces) -> Array:
        """Returns their places with the rivals of their own letters. Until now a read's other
        pieces have counted as rivals too."""
        placed = pieces.placed.copy()
        own = _Rests(
            pieces.read, *_as_given(placed, self.spans["length"][pieces.read]), pieces.read
        )
        again = self._in_whole_reads(self._mapped(own, self.rules.enough), own).placed
        is_same = (again["record"] == placed["record"]) & (again["reverse"] == placed["reverse"])
        is_same &= (again["start"] == placed["start"]) | (again["stop"] == placed["stop"])
        rivals = np.where(is_same, again["rival"], again["score"])
        placed["rival"] = np.where(again["record"] < 0, placed["rival"], rivals)
        placed["quality"] = np.maximum(placed["quality"], again["quality"] * is_same)
        return placed

    def _anywhere(self, rests: _Rests, rows: Array) -> tuple[Array, Pieces]:
        """Returns those of the rows that have a piece somewhere in the genome, and these pieces."""
        rows = rows[rests.lengths[rows] >= self._shortest_alone]
        pieces = self._in_whole_reads(self._mapped(rests[rows], self.rules.enough), rests[rows])
        counts = (pieces.placed["record"] >= 0) & (pieces.placed["score"] >= self.rules.enough)
        return rows[counts], pieces[counts]

    def _beyond_origins(self, rests: _Rests, beside: Array) -> tuple[Array, Pieces]:
        """Returns the rows that go on at the other end of the record in which their neighbours are
        placed, and their pieces there."""
        if not self.circular:
            return np.arange(0), Pieces.empty()
        follows = rests.start >= _as_given(beside, self.spans["length"][rests.read])[1]
        at_end = follows != beside["reverse"].astype(bool)
        circle = self.teams.task.targets.lengths[beside["record"]]
        # So many of the rest's letters still lie before the origin, on its neighbour's diagonal.
        before = np.where(at_end, circle - beside["stop"], beside["start"])
        beyond = replace(
            rests, start=rests.start + before * follows, stop=rests.stop - before * ~follows
        )
        rows = np.flatnonzero(beyond.lengths > 0)
        beyond, at_end, circle = beyond[rows], at_end[rows], circle[rows]
        diagonals = np.where(at_end, 0, circle - beyond.lengths)
        keys = keys_of(beside["reverse"][rows], beside["record"][rows], diagonals)
        own = (found := self._mapped(beyond, 1, keys)).placed
        skipped = before[rows] + np.where(
            at_end, own["start"] + own["first"], circle - own["stop"] + beyond.lengths - own["last"]
        )
        pieces = self._in_whole_reads(found, beyond)
        # A few matches lie near any place by chance, so they must outnumber the letters skipped.
        is_close = own["score"] > skipped * self.rules.match
        counts = (own["record"] >= 0) & (is_close | (pieces.placed["score"] >= self.rules.enough))
        return rows[counts], pieces[counts]

    def _mapped(self, rests: _Rests, least: int, keys: Array | None = None) -> Pieces:
        """Maps each rest as a single read. With `keys`, it is aligned only at its own."""
        task, plan, parts = self.teams.task, self.teams.plan, [Pieces.empty()]
        rules, strands = replace(self.rules, min_score=least), task.strands if keys is None else ()
        own_rules = kernel_rules(rules, self.teams.genome.index, strands, None)
        device, teams = task.device, replace(self.teams, rules=own_rules)
        each = {"spans": SPAN.itemsize, "given": 8, "results": PLACED.itemsize}
        each["runs"] = 2 * plan.most_runs
        at_once = max(device.budget.room_beside(plan.sizes) // (2 * sum(each.values())), 1)
        for rows in (slice(first, first + at_once) for first in range(0, len(rests), at_once)):
            some = rests[rows]
            spans, count = self.spans[some.read], len(some)
            spans["letters"] += some.start
            spans["length"], spans["given_count"] = some.lengths, 1
            spans["given"] = -1 if keys is None else np.arange(count)
            with device.workspace({name: size * count for name, size in each.items()}) as own:
                device.upload(own["spans"], spans)
                if keys is not None:
                    device.upload(own["given"], keys[rows])
                arguments = self.buffers["names"], own["given"], own["results"], own["runs"]
                teams.run("map", self.buffers | own, *arguments, count)
                placed = device.download(own["results"], PLACED, count)
                runs = device.download(own["runs"], np.uint16, count * plan.most_runs)
            starts, counts = np.arange(count) * plan.most_runs, placed["runs"].astype(np.int64)
            parts.append(Pieces(some.read, placed, Ragged(runs, starts, counts).compacted()))
        return Pieces.concatenate(parts)

    def _in_whole_reads(self, found: Pieces, rests: _Rests) -> Pieces:
        """Turns alignments of rests into those of their reads, which pay for each clipped end."""
        placed, lengths = found.placed.copy(), self.spans["length"][rests.read]
        paid = _clips(placed, rests.lengths)
        shifts = np.where(placed["reverse"], lengths - rests.stop, rests.start)
        placed["first"] += shifts
        placed["last"] += shifts
        costs = self.rules.clip * (_clips(placed, lengths) - paid)
        placed["score"] -= costs
        placed["rival"] = (placed["rival"] - costs).clip(0)
        return replace(found, placed=placed)


def _clips(placed: Array, lengths: Array) -> Array:
    return np.asarray((placed["first"] > 0).astype(np.int64) + (placed["last"] < lengths))


def _as_given(placed: Array, lengths: Array) -> tuple[Array, Array]:
    """Returns the aligned interval of each read on its own strand."""
    first, last, reverse = placed["first"], placed["last"], placed["reverse"]
    return np.where(reverse, lengths - last, first), np.where(reverse, lengths - first, last)
