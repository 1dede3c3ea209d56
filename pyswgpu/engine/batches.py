"""What a device is asked to do with one batch of queries, wherever that device is."""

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
    found: T
    seconds: float
    bounds: BoundsTally


@dataclass(frozen=True)
class Order(Generic[T]):
    """`step` is one of the functions of flow.py."""

    step: Callable[[Task], T]
    setup: Setup

    def __call__(self, device: Device, queries: Sequences, targets: Sequences) -> Outcome[T]:
        device.begin_work()
        began, bounds = time.monotonic(), replace(self.setup.bounds)
        task = Task(device, replace(self.setup, bounds=bounds), queries, targets)
        outermost = (np.array([0, len(side) - 1])[: 2 * len(side)] for side in (queries, targets))
        with task.in_flight(*outermost):
            found = self.step(task)
        return Outcome(found, time.monotonic() - began - device.seconds_waited, bounds)
