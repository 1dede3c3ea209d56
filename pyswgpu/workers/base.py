"""The interface between a run and the devices that it uses."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, TypeVar

from pyswgpu.engine.device import Device
from pyswgpu.scoring import Scoring
from pyswgpu.sequences import Sequences

T = TypeVar("T")


@dataclass(frozen=True)
class Shard:
    """Which of the `count` parts of `whole` some targets are."""

    whole: Sequences
    number: int
    count: int


@dataclass(frozen=True)
class Work:
    """The sequences of one call. Targets that are a `shard` come again in other calls. A `short`
    call may share its device with others, so that the host's part in each is hidden."""

    queries: Sequences
    targets: Sequences
    shard: Shard | None
    short: bool
    needs_ids: bool


class Workers(Protocol):
    """Any thread may call. `str` names the devices."""

    @property
    def devices(self) -> int: ...

    @property
    def width(self) -> int:
        """How many calls at once keep them all busy. It may change, up to `most_width`."""

    @property
    def most_width(self) -> int: ...

    @property
    def shard_letters(self) -> float:
        """How large a shard should be at most."""

    @property
    def first_batch_cells(self) -> float:
        """See engine/pacing.py."""

    @property
    def peak_bytes(self) -> int:
        """On any one device."""

    def call(self, function: Callable[[Device, Sequences, Sequences], T], work: Work) -> T:
        """Waits for a device, and runs `function` on it with the queries and targets. The function
        and its result can be pickled, and neither holds on to the sequences."""

    def call_any(self, function: Callable[[Device], T]) -> T: ...

    def load(self, targets: Sequences, scoring: Scoring) -> None:
        """They will serve many runs. Puts them on the devices now, where that is possible."""

    def unload(self, targets: Sequences) -> None:
        """A run has ended, so its shards need not be kept, unless `targets` were loaded."""

    def check_usable(self) -> None: ...

    def close(self) -> None: ...
