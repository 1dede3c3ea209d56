"""Finds the series of alignments along a read that earns most, if each piece costs something.

The alignments' ends cut the read into *cells*. This goes through those one by one, and keeps for
each alignment the best series that ends with it.
"""

from typing import NamedTuple, Optional

from pyswgpu.base.arrays import Array


class Costs(NamedTuple):
    """A piece costs a `split`, or less if it is `adjoining` the one before in the genome. A series
    begins with a `credit`."""

    split: int
    adjoining: int
    credit: int


class Series(NamedTuple):
    """Its last piece is of the alignment `which`, and covers the cells from `first` to `last`."""

    earned: int
    which: int = -1
    first: int = -1
    last: int = -1
    before: Optional["Series"] = None

    def pieces(self) -> list[tuple[int, int, int]]:
        """Returns each piece's alignment, and its first and last cell. An alignment that goes on
        after other pieces takes their place, so an insertion stays one gap even if its letters fit
        elsewhere."""
        found: list[tuple[int, int, int]] = []
        places: dict[int, int] = {}
        own = self
        while own.before is not None:
            last, at = own.last, places.get(own.which, len(found))
            if at < len(found) and found[at][0] == own.which:
                last = found[at][2]
                del found[at:]
            places[own.which] = len(found)
            found.append((own.which, own.first, last))
            own = own.before
        return found[::-1]


def best(
    groups: Array,
    cells: Array,
    which: Array,
    gains: Array,
    neighbours: dict[int, list[int]],
    costs: Costs,
) -> list[Series]:
    """Returns each group's best series. A row says what an alignment gains in a cell, and the rows
    are in the order of the cells. `neighbours` has the alignments that adjoin each one."""
    found: list[Series] = []
    ending: dict[int, Series] = {}  # with each alignment, before this cell
    updated: list[Series] = []
    fresh, last_group, last_cell = Series(costs.credit), -1, -1
    columns = (each.tolist() for each in (groups, cells, which, gains))
    for group, cell, alignment, gain in zip(*columns, strict=True):
        if group != last_group:
            found.append(Series(0))
            ending, updated = {}, []
        if cell != last_cell:
            ending.update((each.which, each) for each in updated)
            so_far = found[-1] if found[-1].earned > fresh.earned else fresh
            updated, last_group, last_cell = [], group, cell
        ways = [(so_far, costs.split)]
        ways += [
            (ending[each], costs.adjoining)
            for each in neighbours.get(alignment, ())
            if each in ending
        ]
        own = ending.get(alignment)
        for before, cost in ways:
            if own is None or own.earned < before.earned - cost:
                own = Series(before.earned - cost, alignment, cell, cell, before)
        assert own
        updated.append(own := Series(own.earned + gain, alignment, own.first, cell, own.before))
        if own.earned > found[-1].earned:
            found[-1] = own
    return found
