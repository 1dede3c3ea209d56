"""Runs kernels/tiles.h on regions of large pairs, with several regions in each launch.

A region is cut into *tiles*, the rectangles that one thread block fills. Each needs the tiles above
it and to its left, so a launch fills one anti-diagonal of them. A tile in which no cell can reach
the threshold is left out.

The code that wants regions filled is written as `Steps`: generators that yield a list of requests
and are sent the answers. `side_by_side` merges such generators, and `carried_out` runs one on the
device.
"""

from bisect import bisect_left
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from pyswgpu.backends.base import Buffer
from pyswgpu.base.arrays import Array, Ragged
from pyswgpu.engine.pairs import blocking
from pyswgpu.engine.pairs.kernels import NO_SCORE, PairKernels
from pyswgpu.plan.pairs import ITEM_BYTES
from pyswgpu.plan.regions import REGION_BYTES, Tiling, together

SEEKS_END = 128  # the kernel's flag for a region that is searched for the best end
# These are the fields of the kernel's Region struct, in order. The wide ones have 64 bits.
_OFFSETS = ("stamps", "ends", "log", "sides", "top", "left", "corners", "runs", "moves", "stop")
_WIDE = (
    *("query", "target", "first_key", "keys", "first_diagonal", "last_diagonal", *_OFFSETS),
    *("goal_rows", "goal_diagonal", "right_cost", "left_cost"),
)
_TILING = ("tile_rows", "tile_columns", "row_spacing", "column_spacing")
_NARROW = ("rows", "columns", "flags", *_TILING, "least", "first_tile_row", "walks")
_WALK = ("row", "column", "gap", "stopped", "matches", "length", "run_count", "last")
_REGION = np.dtype(
    {
        "names": [*_WIDE, *_NARROW, "score", *_WALK],
        "formats": ["i8"] * len(_WIDE) + ["i4"] * len(_NARROW) + ["i8"] + ["i4"] * len(_WALK),
        "itemsize": REGION_BYTES,
    }
)
_FIRST_TILE_ROW_AT = 8 * len(_WIDE) + 4 * _NARROW.index("first_tile_row")
# At most so many launches are queued between two looks at how far the live tiles have come. No
# result depends on it. It is an estimate: no benchmark of it is on record.
_MOST_QUEUED = 256

T = TypeVar("T")


class End(NamedTuple):
    """Holds an alignment's score, and the letters of the query (`row`) and of the target (`column`)
    after which it ends."""

    score: int = NO_SCORE
    row: int = 0
    column: int = 0


@dataclass(frozen=True)
class Request:
    """Asks for one region to be filled. Its rows and columns count from its corner.

    `top` and `left` have a score and a gap score for each cell of those borders, from the corner
    on. `settings` go into the kernel's Region struct as they are.

    `whole` marks a search of a whole matrix for its best end. There no tile comes alive after all
    have died, so the fill may stop early, and the lines matter only if the threshold is reached.
    """

    query: Array
    target: Array
    blocked: Ragged
    top: Array
    left: Array
    tiling: Tiling
    settings: dict[str, int]
    whole: bool


class Line(NamedTuple):
    """Holds a kept row of the matrix, as scores and gap scores from column `first` on. Its other
    cells were left out."""

    first: int
    cells: Array


@dataclass(frozen=True)
class Answer:
    """Holds what the kernel made of a request: its Region struct afterwards as `state`, and the
    best `end`.

    A traceback has CIGAR `runs`. Any other request has the kept lines below its top as `rows`, and
    its right `side` if that was kept. The first cell of that side is not set.
    """

    state: Any
    end: End
    rows: list[Line]
    side: Array | None
    runs: Array


Steps = Generator[list[Request], list[Answer], T]


def best_of(ends: list[End], last: bool) -> End:
    """Returns the end with the highest score. A tie goes to the first column and then the first
    row, or to the `last` of each."""
    sign = 1 if last else -1
    return max(ends, key=lambda end: (end.score, sign * end.column, sign * end.row))


def side_by_side(all_steps: list[Steps[T]]) -> Steps[list[T]]:
    """Merges several generators into one that makes their requests together, so that they share
    launches. It returns their results in order."""
    results: dict[int, T] = {}
    replies: dict[int, Any] = dict.fromkeys(range(len(all_steps)))
    while True:
        asked: dict[int, list[Request]] = {}
        for number, reply in replies.items():
            try:
                asked[number] = all_steps[number].send(reply)
            except StopIteration as done:
                results[number] = done.value
        if not asked:
            return [results[number] for number in range(len(all_steps))]
        answers = iter((yield [request for requests in asked.values() for request in requests]))
        replies = {number: [next(answers) for _ in requests] for number, requests in asked.items()}


def carried_out(kernels: PairKernels, steps: Steps[T]) -> T:
    """Runs a generator to its end, answering its requests on the device, and returns its result."""
    answers: Any = None
    while True:
        try:
            requests = steps.send(answers)
        except StopIteration as done:
            return cast(T, done.value)
        answers = []
        while left := requests[len(answers) :]:
            answers += _Launches(kernels, left[: _how_many_fit(kernels, left)]).run()


def _how_many_fit(kernels: PairKernels, requests: list[Request]) -> int:
    """Returns how many of the first requests fit the device together, which is at least one."""
    tilings, budget = [each.tiling for each in requests], kernels.device.budget

    def too_many(count: int) -> bool:
        return not budget.holds(together(tilings[:count], kernels.shapes[-1]))

    return 1 + bisect_left(range(2, len(tilings) + 1), True, key=too_many)


class _Launches:
    """Carries out requests that fit the device together."""

    def __init__(self, kernels: PairKernels, requests: list[Request]) -> None:
        self._kernels, self._requests = kernels, requests
        self._device, self._shape = kernels.device, kernels.shapes[-1]
        self._scoring = kernels.packed

    def run(self) -> list[Answer]:
        """Fills the regions, traces back through those that ask for it, and returns their
        answers."""
        device, requests = self._device, self._requests
        with device.workspace(together([each.tiling for each in requests], self._shape)) as buffers:
            regions = np.zeros(len(requests), _REGION)
            for region, request, starts in zip(regions, requests, self._starts(), strict=True):
                self._upload(buffers, region, request, *starts)
            packet = np.frombuffer(self._scoring + regions.tobytes(), np.uint8)
            device.upload(buffers["packet"], packet)
            arguments = [buffers[name] for name in ("packet", "letters", "arena", "blocked")]
            self._fill(arguments, regions)
            if regions["walks"].any():
                kernel = self._kernels.kernel("tiles", "walk_regions", self._shape)
                device.run(kernel, len(requests), *arguments)
            states = zip(self._states(buffers["packet"]), requests, strict=True)
            return [self._answer(buffers["arena"], *each) for each in states]

    def _starts(self) -> Iterator[tuple[int, int, int]]:
        """Yields where each request's letters, blocked cells and part of the arena begin."""
        letter = key = item = 0
        for request in self._requests:
            yield letter, key, item
            letter += request.tiling.sizes["letters"]
            key, item = key + request.blocked.total, item + request.tiling.offsets["stop"]

    def _upload(
        self,
        buffers: dict[str, Buffer],
        region: Any,
        request: Request,
        letter: int,
        key: int,
        item: int,
    ) -> None:
        """Uploads one request's letters, blocked cells and borders, and sets the fields of its
        `region`."""
        device, tiling = self._device, request.tiling
        rows, columns = len(request.query), len(request.target)
        target = letter + request.query.nbytes
        for name, value in {
            **{"query": letter, "target": target, "rows": rows, "columns": columns},
            **{"first_key": key, "keys": request.blocked.total},
            **{name: item + tiling.offsets[name] for name in _OFFSETS},
            **{name: getattr(tiling, name) for name in _TILING},
            **request.settings,
        }.items():
            region[name] = value
        device.upload(buffers["letters"], request.query, letter)
        device.upload(buffers["letters"], request.target, target)
        keys = blocking.kernel_keys(request.blocked, np.array([columns]), self._shape.rows)
        device.upload(buffers["blocked"], keys, 8 * key)

        lines = rows // tiling.row_spacing + 1
        head = np.zeros((tiling.offsets["log"] + 2 * lines, 2), np.int32)
        head[tiling.offsets["ends"] : tiling.offsets["log"] : 2, 0] = NO_SCORE
        index = head[tiling.offsets["log"] :].reshape(lines, 4)
        index[:] = 0, self._kernels.floor, 1, columns
        index[:, 0] = 2 * lines + 1 + np.arange(lines) * (columns + 1)
        index[0, 1] = request.top[:, 0].max()
        device.upload(buffers["arena"], head, ITEM_BYTES * item)
        device.upload(buffers["arena"], request.top, ITEM_BYTES * (item + len(head)))
        device.upload(buffers["arena"], request.left, ITEM_BYTES * int(region["sides"]))

    def _fill(self, arguments: list[Buffer], regions: Array) -> None:
        """Launches the anti-diagonals of tiles in turn. Now and then it reads which tiles are
        alive, to narrow the next launches or to stop."""
        device, count, shape = self._device, len(self._requests), self._shape
        launch = device.launcher(
            self._kernels.kernel("tiles", "fill_tiles", shape), *arguments, count
        )
        tilings = [request.tiling for request in self._requests]
        down, across = np.array([(each.down, each.across) for each in tilings]).T
        whole = np.array([request.whole for request in self._requests])
        steps = max(each.tile_rows * each.tile_columns for each in tilings) // shape.stripe_rows
        # On diagonal `first`, only the rows of tiles from `low` to `high` can be alive. They can
        # spread by one row with each further diagonal.
        low, high = np.zeros(count, np.int64), np.zeros(count, np.int64)
        going, first, queued = np.ones(count, bool), 0, 8
        while going.any():
            diagonals = np.arange(first, min(first + queued, (down + across)[going].max() - 1))
            lows = np.maximum(np.subtract.outer(diagonals + 1, across), low)
            highs = np.minimum(np.add.outer(diagonals - first, high), down - 1)
            tiles = (highs - lows + 1)[:, going].max(axis=1).clip(1) * count
            waves = np.cumsum(tiles // shape.slots + 1)
            stop = max(int(np.searchsorted(waves * steps, shape.launch_steps)), 1)
            for diagonal, blocks in zip(diagonals[:stop].tolist(), tiles.tolist(), strict=False):
                launch(blocks, diagonal)
            device.wait()
            first, queued = diagonal + 1, min(2 * queued, _MOST_QUEUED)
            going &= first < down + across - 1
            high[~whole] = first
            for at in np.flatnonzero(going & whole).tolist():
                stamps = self._stamps(arguments[2], regions[at], tilings[at])[1]
                going[at] = (stamps == first).any()
                low[at], high[at] = (
                    (stamps == first).argmax(),
                    np.flatnonzero(stamps).max(initial=-1) + 1,
                )
                offset = len(self._scoring) + at * REGION_BYTES + _FIRST_TILE_ROW_AT
                device.upload(arguments[0], low[at : at + 1].astype(np.int32), offset)

    def _stamps(self, arena: Buffer, region: Any, tiling: Tiling) -> list[Array]:
        """Returns the stamps of the columns of tiles, and those of the rows. A stamp is 1 more than
        the anti-diagonal of the last live tile there, or 0 if there was none."""
        count, offset = tiling.across + tiling.down, ITEM_BYTES * int(region["stamps"])
        return np.split(self._device.download(arena, np.int32, count, offset), [tiling.across])

    def _states(self, packet: Buffer) -> Array:
        return self._device.download(packet, _REGION, len(self._requests), len(self._scoring))

    def _answer(self, arena: Buffer, state: Any, request: Request) -> Answer:
        """Downloads one region's best end, and whatever it kept or traced."""
        tiling, rows = request.tiling, len(request.query)
        ends = self._items(arena, state["ends"], 2 * tiling.down).reshape(-1, 4)[:, :3]
        best = [End(*each) for each in ends[ends[:, 0] == ends[:, 0].max()].tolist()]
        end = best_of(best, self._kernels.scoring.ties.last_end)
        in_vain = request.whole and end.score < request.settings["least"]
        lines = [] if state["walks"] or in_vain else [*self._lines(arena, state, tiling)]
        side = None
        if tiling.column_spacing == len(request.target):
            side = self._items(arena, state["sides"] + rows + 1, rows + 1)
        count = int(state["run_count"])
        runs = self._items(arena, state["runs"], (count + 1) // 2).ravel()[:count]
        return Answer(state, end, lines, side, runs[::-1])

    def _lines(self, arena: Buffer, state: Any, tiling: Tiling) -> Iterator[Line]:
        """Downloads the kept lines below the top, each only from its first live tile to its
        last."""
        columns, count = int(state["columns"]), int(state["rows"]) // tiling.row_spacing
        of_columns, of_rows = self._stamps(arena, state, tiling)
        last_rows = of_columns - 1 - np.arange(tiling.across)
        for number in range(1, count + 1):
            tile_row = (number * tiling.row_spacing - 1) // tiling.tile_rows
            first = int((last_rows >= tile_row).argmax()) * tiling.tile_columns + 1
            last = min(int(of_rows[tile_row] - tile_row) * tiling.tile_columns, columns)
            item = state["log"] + 2 * (count + 1) + number * (columns + 1) + first
            yield Line(first, self._items(arena, item, max(last + 1 - first, 0)))

    def _items(self, arena: Buffer, first: int, count: int) -> Array:
        """Downloads so many items of the arena, each as two 32-bit numbers."""
        words = self._device.download(arena, np.int32, 2 * count, ITEM_BYTES * int(first))
        return words.reshape(count, 2)
