"""Launches the fill and walk kernels, for batches and for tiles alike."""

from collections.abc import Callable

import numpy as np

from pyswgpu.backends.base import Buffer
from pyswgpu.base.arrays import Array, Ragged
from pyswgpu.device.device import Device
from pyswgpu.engine.pairs.blocking import kernel_arrays
from pyswgpu.engine.pairs.tables import Rectangles
from pyswgpu.model.scoring.scheme import Scoring, Ties
from pyswgpu.plan.pairs import PATH
from pyswgpu.plan.shapes import PairShape, pair_shapes

_GIVEN = ("jobs", "order", "scratch", "queries", "targets", "matrix")
_FILL_BUFFERS = (
    *(*_GIVEN, "top", "left", "corners", "moves", "ends"),
    *("blocked", "first_blocked", "grid_rows", "grid_columns"),
)
_WALK_BUFFERS = (*_GIVEN, "moves", "paths", "loose_runs", "runs")
_HUGE_SCORE = 1 << 26


def walk_constants(shape: PairShape, local: bool, ties: Ties) -> dict[str, int]:
    first, second = (1 + "MDI".index(move) for move in ties.moves[:2])
    return {
        "ROWS": shape.rows,
        "LANES": shape.lanes,
        "THREADS": shape.threads,
        "LETTERS": shape.letters,
        "LOCAL": local,
        "FIRST_MOVE": first,
        "SECOND_MOVE": second,
        "LAST_END": ties.last_end,
    }


def fill_constants(
    shape: PairShape, local: bool, ties: Ties, trace: bool, blocking: bool, huge: bool
) -> dict[str, int]:
    return {
        **walk_constants(shape, local, ties),
        "RESIDENT_BLOCKS": shape.resident_blocks,
        "TRACE": trace,
        "BLOCKING": blocking,
        "HUGE_SCORES": huge,
    }


class PairKernels:
    def __init__(
        self, device: Device, scoring: Scoring, rectangles: Rectangles, blocking: bool
    ) -> None:
        self.device, self.scoring = device, scoring
        self._blocking = blocking
        most_pairs = min(rectangles.queries.longest, rectangles.targets.longest)
        largest = max(
            most_pairs * scoring.best_pair,
            scoring.open + scoring.extend - int(scoring.matrix.min()),
        )
        self._huge = largest >= _HUGE_SCORE

    def shapes(self, trace: bool) -> list[PairShape]:
        return pair_shapes(self.device.info, self.scoring.letters, trace)

    def upload(
        self, buffers: dict[str, Buffer], shape: PairShape, blocked: Ragged, **arrays: Array
    ) -> None:
        if self._blocking:
            arrays |= kernel_arrays(blocked, shape.rows)
        for name, array in {"matrix": self.scoring.matrix, **arrays}.items():
            self.device.upload(buffers[name], array)

    def filler(
        self, buffers: dict[str, Buffer], shape: PairShape, jobs: int, spacing: int = 0
    ) -> Callable[[int, int, int, int, int], None]:
        """A function that launches so many blocks, given the kernel's last four arguments. Moves
        are recorded if there is a buffer for them."""
        scoring, trace = self.scoring, "moves" in buffers
        constants = fill_constants(
            shape, scoring.mode.local, scoring.ties, trace, self._blocking, self._huge
        )
        return self.device.launcher(
            self.device.kernel("fill", "fill", constants),
            *map(buffers.get, _FILL_BUFFERS),
            *(jobs, scoring.open, scoring.extend, spacing),
        )

    def walk(
        self, buffers: dict[str, Buffer], shape: PairShape, jobs: int, gap: int = 0
    ) -> tuple[Array, Array]:
        """The paths, and the runs that they point into."""
        device, scoring = self.device, self.scoring
        device.run(
            device.kernel("walk", "walk", walk_constants(shape, scoring.mode.local, scoring.ties)),
            -(-jobs // shape.jobs_per_block),
            *(buffers[name] for name in _WALK_BUFFERS),
            device.upload(buffers["count"], np.zeros(2, np.int32)),
            *(jobs, gap, scoring.definite, scoring.open, scoring.extend),
        )
        runs = device.download(buffers["runs"], np.int32, device.download_count(buffers["count"]))
        return device.download(buffers["paths"], PATH, jobs), runs
