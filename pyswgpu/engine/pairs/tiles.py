"""Runs kernels/tiles.h on regions of large pairs, several in each launch."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from pyswgpu.backends.base import Buffer
from pyswgpu.base.arrays import Array, Ragged
from pyswgpu.engine.pairs import blocking
from pyswgpu.engine.pairs.kernels import NO_SCORE, PairKernels
from pyswgpu.plan.pairs import ITEM_BYTES
from pyswgpu.plan.regions import REGION_BYTES, Tiling, together

SEEKS_END = 128
_OFFSETS = ("stamps", "ends", "log", "sides", "top", "left", "corners", "runs", "moves", "stop")
_WIDE = (
    *("query", "target", "first_key", "keys", *_OFFSETS),
    *("goal_rows", "goal_diagonal", "right_cost", "left_cost"),
)
_TILING = ("tile_rows", "tile_columns", "row_spacing", "column_spacing")
_NARROW = (
    "rows",
    "columns",
    "flags",
    *_TILING,
    "least",
    "live_diagonal",
    "live_row",
    "live_column",
)
_WALK = ("row", "column", "gap", "stopped", "matches", "length", "run_count", "last")
_REGION = np.dtype(
    {
        "names": [*_WIDE, *_NARROW, "walks", "score", *_WALK],
        "formats": ["i8"] * len(_WIDE) + ["i4"] * (len(_NARROW) + 1) + ["i8"] + ["i4"] * len(_WALK),
        "itemsize": REGION_BYTES,
    }
)
_MOST_QUEUED = 256  # launches, between two looks at how far the live tiles have come

T = TypeVar("T")


class End(NamedTuple):
    score: int = NO_SCORE
    row: int = 0
    column: int = 0
    last_column: int = 0


@dataclass(frozen=True)
class Request:
    """One region, with rows and columns counted from its corner. `top` and `left` are rows of
    (H, gap score) from that corner on. `settings` go into the kernel's Region as they are.

    In a `whole` matrix nothing comes alive after all has died, and the lines matter only if `least`
    is reached."""

    query: Array
    target: Array
    blocked: Ragged
    top: Array
    left: Array
    tiling: Tiling
    settings: dict[str, int]
    whole: bool


@dataclass(frozen=True)
class Answer:
    """`state` is the kernel's Region afterwards. A walk has `runs`; any other request has the kept
    `rows` and `sides` after its own borders, with nothing for the first cell of each."""

    state: Any
    end: End
    rows: Array
    sides: Array
    runs: Array


Steps = Generator[Request, Answer, T]


def best_of(ends: list[End], last: bool) -> End:
    sign = 1 if last else -1
    best = max(ends, key=lambda end: (end.score, sign * end.column, sign * end.row))
    return best._replace(last_column=max(e.last_column for e in ends if e.score == best.score))


def run_together(kernels: PairKernels, all_steps: list[Steps[T]]) -> list[T]:
    """Serves the requests of several pairs with the same launches. Returns what each returns."""
    waiting: dict[int, Request] = {}
    results: dict[int, T] = {}

    def resume(number: int, answer: Any) -> None:
        try:
            waiting[number] = all_steps[number].send(answer)
        except StopIteration as done:
            results[number] = done.value

    for number in range(len(all_steps)):
        resume(number, None)
    while waiting:
        chosen: dict[int, Request] = {}
        for number, request in list(waiting.items()):
            tilings = [each.tiling for each in (*chosen.values(), request)]
            if not chosen or kernels.device.budget.holds(together(tilings, kernels.shapes[-1])):
                chosen[number] = waiting.pop(number)
        for number, answer in zip(
            chosen, _Launches(kernels, [*chosen.values()]).run(), strict=True
        ):
            resume(number, answer)
    return [results[number] for number in range(len(all_steps))]


class _Launches:
    def __init__(self, kernels: PairKernels, requests: list[Request]) -> None:
        self._kernels, self._requests = kernels, requests
        self._device, self._shape = kernels.device, kernels.shapes[-1]
        self._scoring = kernels.packed

    def run(self) -> list[Answer]:
        device, requests = self._device, self._requests
        with device.workspace(together([each.tiling for each in requests], self._shape)) as buffers:
            regions = np.zeros(len(requests), _REGION)
            for region, request, starts in zip(regions, requests, self._starts(), strict=True):
                self._upload(buffers, region, request, *starts)
            packet = np.frombuffer(self._scoring + regions.tobytes(), np.uint8)
            device.upload(buffers["packet"], packet)
            arguments = [buffers[name] for name in ("packet", "letters", "arena", "blocked")]
            self._fill(arguments)
            if regions["walks"].any():
                kernel = self._kernels.kernel("tiles", "walk_regions", self._shape)
                device.run(kernel, len(requests), *arguments)
            states = zip(self._states(buffers["packet"]), requests, strict=True)
            return [self._answer(buffers["arena"], *each) for each in states]

    def _starts(self) -> Iterator[tuple[int, int, int]]:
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
        device, tiling = self._device, request.tiling
        rows, columns = len(request.query), len(request.target)
        for name, value in {
            **{"query": letter, "target": letter + rows, "rows": rows, "columns": columns},
            **{"first_key": key, "keys": request.blocked.total, "live_diagonal": -1},
            **{name: item + tiling.offsets[name] for name in _OFFSETS},
            **{name: getattr(tiling, name) for name in _TILING},
            **request.settings,
        }.items():
            region[name] = value
        device.upload(buffers["letters"], request.query, letter)
        device.upload(buffers["letters"], request.target, letter + rows)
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

    def _fill(self, arguments: list[Buffer]) -> None:
        device, count = self._device, len(self._requests)
        kernel = self._kernels.kernel("tiles", "fill_tiles", self._shape)
        launch = device.launcher(kernel, *arguments, count)
        tilings = [request.tiling for request in self._requests]
        down, across = np.array([(each.down, each.across) for each in tilings]).T
        whole = np.array([request.whole for request in self._requests])
        steps = (
            max(each.tile_rows * each.tile_columns for each in tilings) // self._shape.stripe_rows
        )
        going, first, queued = np.ones(count, bool), 0, 8
        while going.any():
            diagonals = np.arange(first, min(first + queued, (down + across)[going].max() - 1))
            firsts = np.subtract.outer(diagonals + 1, across[going]).clip(0)
            tiles = (np.minimum.outer(diagonals + 1, down[going]) - firsts).max(axis=1) * count
            waves = np.cumsum(tiles // self._shape.slots + 1)
            stop = max(int(np.searchsorted(waves * steps, self._shape.launch_steps)), 1)
            for diagonal, blocks in zip(diagonals[:stop].tolist(), tiles.tolist(), strict=False):
                launch(blocks, diagonal)
            device.wait()
            first, queued = diagonal + 1, min(2 * queued, _MOST_QUEUED)
            died = whole & (self._states(arguments[0])["live_diagonal"] < diagonal)
            going = (first < down + across - 1) & ~died

    def _states(self, packet: Buffer) -> Array:
        return self._device.download(packet, _REGION, len(self._requests), len(self._scoring))

    def _answer(self, arena: Buffer, state: Any, request: Request) -> Answer:
        def words(item: int, count: int) -> Array:
            return self._device.download(arena, np.int32, count, ITEM_BYTES * int(item))

        def lines(item: int, count: int, length: int) -> Array:
            return words(item + length + 1, 2 * count * (length + 1)).reshape(count, length + 1, 2)

        tiling, rows, columns = request.tiling, len(request.query), len(request.target)
        ends = words(state["ends"], 4 * tiling.down).reshape(-1, 4)
        best = [End(*each) for each in ends[ends[:, 0] == ends[:, 0].max()].tolist()]
        end = best_of(best, self._kernels.scoring.ties.last_end)
        in_vain = request.whole and end.score < request.settings["least"]
        wanted = not (state["walks"] or in_vain)
        across, down = rows // tiling.row_spacing, columns // tiling.column_spacing
        return Answer(
            state,
            end,
            lines(state["log"] + 2 * (across + 1), across * wanted, columns),
            lines(state["sides"], down * wanted, rows),
            words(state["runs"], int(state["run_count"]))[::-1],
        )
