"""The interface between a run and the devices that it uses."""

from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from pyswgpu.engine.batches import Order, Outcome
from pyswgpu.model.scoring.scheme import Scoring
from pyswgpu.model.sequences import Sequences

T = TypeVar("T")


@dataclass(frozen=True)
class Shard:
    """Which of the `count` parts of `whole` some targets are."""

    whole: Sequences
    number: int
    count: int


@dataclass(frozen=True)
class Batch(Generic[T]):
    """An order for some queries and targets, at a cost of about so many `cells`. Targets that are
    a `shard` come again in other batches. A `short` batch may share its device with others, so that
    the host's part in each is hidden."""

    order: Order[T]
    queries: Sequences
    targets: Sequences
    shard: Shard | None = None
    short: bool = False
    needs_ids: bool = False
    cells: float = 0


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
        """See plan/pacing.py."""

    @property
    def filling_rows(self) -> int:
        """See plan/pacing.py."""

    @property
    def peak_bytes(self) -> int:
        """On any one device."""

    def call(self, batch: Batch[T]) -> Outcome[T]:
        """Waits for a device, and carries the batch out on it."""

    def load(self, targets: Sequences, scoring: Scoring) -> None:
        """They will serve many runs. Puts them on the devices now, where that is possible."""

    def unload(self, targets: Sequences) -> None:
        """A run has ended, so its shards need not be kept, unless `targets` were loaded."""

    def check_usable(self) -> None: ...

    def close(self) -> None: ...
