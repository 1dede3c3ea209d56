"""Describes what a device is asked to do with one batch of queries, wherever that device is."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from pyswgpu.device.device import Device
from pyswgpu.engine.task import BoundsTally, Setup, Task
from pyswgpu.model.sequences import Sequences

T = TypeVar("T")


@dataclass(frozen=True)
class Outcome(Generic[T]):
    """Holds what a step `found`, and what the run learns from it: how long it took, not counting
    waits for the device, and how well the upper bounds served."""

    found: T
    seconds: float
    bounds: BoundsTally


@dataclass(frozen=True)
class Order(Generic[T]):
    """An order is a job's `step`, with the setup to run it under. It may travel to a Dask worker,
    so the step must be something that can be pickled, such as a module's function."""

    step: Callable[[Task], T]
    setup: Setup

    def __call__(self, device: Device, queries: Sequences, targets: Sequences) -> Outcome[T]:
        """Runs the step on one batch. A kernel fault names at least that batch's records."""
        device.begin_work()
        began, bounds = time.monotonic(), replace(self.setup.bounds)
        task = Task(device, replace(self.setup, bounds=bounds), queries, targets)
        outermost = (np.array([0, len(side) - 1])[: 2 * len(side)] for side in (queries, targets))
        with task.in_flight(*outermost):
            found = self.step(task)
        return Outcome(found, time.monotonic() - began - device.seconds_waited, bounds)
