"""Traces a large pair back in bounded memory.

The kernel can trace back through a region if it has kept a *line*, a row of scores, above every
stripe. If those do not fit, the region is filled once to keep a few lines, and then each *band* of
rows between two of them is filled again, around the path. If even that does not fit, the region is
halved. The first half is filled for the border between the two, then the second half is traced, and
then as much of the first as the path can still reach. The scores on the path are always exact, so
it is the path of the whole matrix.

A path mostly crosses a line at its best cell, and paths that start apart soon merge. So all bands
are traced at once from those cells, and then again from wherever the tracebacks below them arrived.
Only a traceback that starts where the true path arrives is used.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.engine.pairs import crossings
from pyswgpu.engine.pairs.kernels import FREE_LEFT, FREE_TOP
from pyswgpu.engine.pairs.regions import Bordered, Goal, Search, Strand, second_half
from pyswgpu.engine.pairs.tiles import Answer, End, Line, Steps, side_by_side
from pyswgpu.model import cigars
from pyswgpu.plan.regions import Region

# No result depends on these. They are estimates: no benchmark of them is on record.
_HOPEFUL_PASSES = 4  # that trace bands from guessed cells, since in repeats paths may never merge
_LEAST_SHARE = 1 / 64  # of a local path's score, below which a line's best cell may be chance


class Cell(NamedTuple):
    """Holds the state of a traceback, which has `row` and `column` letters left and `score` to
    account for.

    `gap` is the kind of gap that it is in, or 0 for none. It has `stopped` once it is at a local
    alignment's start.
    """

    score: int
    row: int
    column: int
    gap: int = 0
    stopped: bool = False

    def is_inside(self, region: Region) -> bool:
        """Tells whether the traceback has further to go before this region's top or left border."""
        inside = self.row > region.rows.start and self.column > region.columns.start
        return inside and not self.stopped


# This is where a traceback arrived, and an array of CIGAR runs for each region, the last first.
Walked = tuple[Cell, list[Array]]


class Lines:
    """Holds the lines that were kept of a filled region, one for every `spacing` rows."""

    def __init__(self, strand: Strand, part: Bordered, spacing: int, answer: Answer) -> None:
        self.region, self._strand, self._spacing = part.region, strand, spacing
        top, self._left = strand.explicit(part)
        lines = [Line(0, top), *answer.rows]
        self._lines = dict(zip(part.region.rows[::spacing], lines, strict=False))
        self._best = {
            row: line.first + int(line.cells[:, 0].argmax())
            for row, line in self._lines.items()
            if len(line.cells)
        }

    def likely_crossings(self, end: Cell) -> list[Cell]:
        """Returns the best cell of each line, where the path to `end` probably crosses it. In local
        mode, it returns none for a short path, nor any whose score may be chance."""
        scoring, start = self._strand.scoring, self.region.columns.start
        cells = [Cell(0, row, start + at) for row, at in self._best.items()]
        cells = self.as_kept(cells)
        if not scoring.mode.local:
            return cells
        is_long = end.score > self._spacing * scoring.best_pair / 4
        return [each for each in cells if is_long and each.score > _LEAST_SHARE * end.score]

    def as_kept(self, cells: list[Cell]) -> list[Cell]:
        """Returns those of the cells that lie on a line, each with the score that the line has for
        it."""
        kept = []
        for cell in cells:
            if cell.is_inside(self.region) and (line := self._lines.get(cell.row)):
                at = cell.column - self.region.columns.start - line.first
                if 0 <= at < len(line.cells):
                    score = crossings.score_in(self._strand.scoring, line.cells[at], cell.gap)
                    kept.append(cell._replace(score=score))
        return kept

    def band_above(self, cell: Cell) -> Bordered:
        """Returns the region from this cell up to the next line, with its borders. It begins at the
        first column through which a path to the cell could enter, by the rule of kernels/walk.h."""
        scoring, rows, columns = self._strand.scoring, self.region.rows, self.region.columns
        above = (cell.row - 1 - rows.start) // self._spacing * self._spacing
        row = rows.start + above
        line, left = self._lines[row], self._left[above : cell.row - rows.start + 1]
        highest = max(int(left[:, 0].max()), self._strand.kernels.floor)
        if row in self._best:
            highest = max(highest, int(line.cells[self._best[row] - line.first, 0]))
        height, cut = cell.row - row, 0
        if extend := scoring.least_extend:
            spare = max(highest + height * scoring.best_pair - cell.score, 0) // extend
            cut = max(cell.column - columns.start - height - spare - 1, 0)
        top = self._strand.widened(line, range(cut, cell.column - columns.start))
        region = Region(range(row, cell.row), range(columns.start + cut, cell.column))
        return Bordered(region, top, None if cut else left)


def path(strand: Strand, end: End, lines: Lines | None) -> Steps[tuple[Cell, Array]]:
    """Traces back from `end`, and returns the cell where the alignment starts and its CIGAR runs.

    The score left in that cell is 0 if the path adds up. `lines` are those that the search for the
    end kept, if any.
    """
    scoring, cell = strand.scoring, Cell(end.score, end.row, end.column)
    if lines:
        cell, runs = yield from _through_lines(strand, lines, cell)
    else:
        span = int(scoring.longest_span(np.array(min(end.row, end.column)), end.score))
        region = Region(range(end.row)[-span:], range(end.column)[-span:])
        cell, runs = yield from _through(strand, Bordered(region), cell)
    rest = cell.row + cell.column
    free = strand.flags & (FREE_LEFT if cell.row else FREE_TOP)
    if rest and not free and not (cell.row and cell.column):
        operation = cigars.INSERTION if cell.row else cigars.DELETION
        runs.append(np.array([cigars.run(rest, operation)]))
        cell = Cell(cell.score + int(scoring.gap_cost(np.array(rest))), 0, 0)
    return cell, cigars.merged(np.concatenate([np.arange(0), *runs[::-1]]))


def _through_lines(strand: Strand, lines: Lines, cell: Cell) -> Steps[Walked]:
    """Traces back from a cell through the bands between the lines, many bands at a time."""
    walked: dict[Cell, Walked] = {}
    runs: list[Array] = []
    hoped, passes = lines.likely_crossings(cell), 0
    while cell.is_inside(lines.region):
        if cell not in walked:
            others = {each for each in hoped if each.row < cell.row and each not in walked}
            starts, passes = [cell, *sorted(others)], passes + 1
            walks = yield from side_by_side(
                [_through(strand, lines.band_above(start), start) for start in starts]
            )
            walked |= zip(starts, walks, strict=True)
            hoped = lines.as_kept([arrived for arrived, _ in walks if passes < _HOPEFUL_PASSES])
        arrived, more = walked[cell]
        runs += more
        cell = arrived if more else cell._replace(stopped=True)  # only wrong scores give no runs
    return cell, runs


def _through(strand: Strand, part: Bordered, cell: Cell) -> Steps[Walked]:
    """Traces back from a cell to the region's border: at once if that fits, or else through lines,
    or else in halves."""
    if not cell.is_inside(part.region):
        return cell, []
    scoring, rows, columns = strand.scoring, part.region.rows, part.region.columns
    region = Region(range(rows.start, cell.row), range(columns.start, cell.column))
    costs = scoring.best_pair + scoring.least_extend, scoring.least_extend
    search = Search(Goal(cell.row, cell.column, cell.score, *costs, seeks=False), End())
    part = replace(part, region=region)
    if strand.planner(region, search.goal).borders(region, False, False):
        part = strand.live_part(part, search.goal) or part
    planner, rows, columns = strand.planner(part.region, search.goal), *part.region.sides
    if tiling := planner.walk(part.region):
        walk = {"score": cell.score, "gap": cell.gap, "row": len(rows), "column": len(columns)}
        answer = yield from strand.fill_at_once(part, search, tiling, {"walks": 1, **walk})
        score, row, column, gap, stopped = (int(answer.state[name]) for name in Cell._fields)
        arrived = Cell(score, rows.start + row, columns.start + column, gap, bool(stopped))
        return arrived, [answer.runs] if len(answer.runs) else []
    if tiling := planner.lines(part.region):
        answer = yield from strand.fill_at_once(part, search, tiling)
        lines = Lines(strand, part, tiling.row_spacing, answer)
        return (yield from _through_lines(strand, lines, cell))
    first, second = part.region.halves()
    stacked, one = first.columns == second.columns, replace(part, region=first)
    below, beside = yield from strand.fill(one, search, stacked, not stacked)
    other = second_half(part, below if stacked else beside)
    cell, runs = yield from _through(strand, other, cell)
    cell, more = yield from _through(strand, one, cell)
    return cell, runs + more
