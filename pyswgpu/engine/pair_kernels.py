"""Launches the fill and walk kernels, for batches and for tiles alike."""

import numpy as np

from pyswgpu.arrays import Array
from pyswgpu.backends.base import Buffer
from pyswgpu.engine.device import Device
from pyswgpu.plan.pairs import PATH
from pyswgpu.plan.shapes import PairShape, flat_threads, pair_shape
from pyswgpu.scoring import Scoring, Ties


def walk_constants(shape: PairShape, threads: int) -> dict[str, int]:
    return {
        **{"LANES": shape.lanes, "LETTERS": shape.letters, "THREADS": threads, "LOCAL": False},
        **_tie_constants(Ties()),
    }


def _tie_constants(ties: Ties) -> dict[str, int]:
    first, second = (" MDI".index(move) for move in ties.moves[:2])
    return {"FIRST_MOVE": first, "SECOND_MOVE": second, "LAST_END": ties.last_end}


def fill_constants(shape: PairShape, local: bool, trace: bool, blocking: bool) -> dict[str, int]:
    return {
        **walk_constants(shape, shape.lanes),
        "LOCAL": local,
        "TRACE": trace,
        "BLOCKING": blocking,
    }


class PairKernels:
    def __init__(self, device: Device, scoring: Scoring, blocking: bool) -> None:
        self.device, self.scoring = device, scoring
        self.shape = pair_shape(device.info, scoring.letters)
        self._blocking = blocking

    def upload(self, buffers: dict[str, Buffer], **arrays: Array) -> None:
        for name, array in {"matrix": self.scoring.matrix, **arrays}.items():
            self.device.upload(buffers[name], array)

    def launch_fill(
        self,
        buffers: dict[str, Buffer],
        blocks: int,
        tile: tuple[int, int, int, int] = (0, 0, 0, 0),
    ) -> None:
        """Records moves if there is a buffer for them. `tile` is the kernel's last arguments."""
        constants = fill_constants(
            self.shape, self.scoring.mode.local, "moves" in buffers, self._blocking
        ) | _tie_constants(self.scoring.ties)
        names = (
            "jobs",
            "queries",
            "targets",
            "matrix",
            "top",
            "left",
            "corners",
            "moves",
            "ends",
            "blocked",
        )
        self.device.launch(
            self.device.kernel("fill", "fill", constants),
            blocks,
            *(buffers.get(name) for name in names),
            *(self.scoring.open, self.scoring.extend, *tile),
        )

    def walk(self, buffers: dict[str, Buffer], jobs: int) -> tuple[Array, Array]:
        """The paths, and the runs that they point into."""
        device, scoring = self.device, self.scoring
        constants = walk_constants(self.shape, flat_threads(device.info))
        names = ("jobs", "queries", "targets", "matrix", "moves", "paths", "runs")
        device.run_threads(
            device.kernel("walk", "walk", constants),
            jobs,
            *(buffers[name] for name in names),
            device.zero(buffers["count"]),
            *(jobs, scoring.definite, scoring.open, scoring.extend),
        )
        runs = device.download(buffers["runs"], np.int64, device.download_count(buffers["count"]))
        return device.download(buffers["paths"], PATH, jobs), runs
