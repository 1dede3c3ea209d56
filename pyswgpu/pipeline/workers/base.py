"""Defines the interface between a run and the devices that it uses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from pyswgpu.engine.batches import Order, Outcome
from pyswgpu.formats.text import Field
from pyswgpu.model.scoring.scheme import Scoring
from pyswgpu.model.sequences import Sequences

T = TypeVar("T")


@dataclass(frozen=True)
class Shard:
    """Identifies a batch's targets as part `number` of the `count` parts into which `whole` is
    cut."""

    whole: Sequences
    number: int
    count: int


@dataclass(frozen=True)
class Batch(Generic[T]):
    """Asks a device to carry out an `order` on some queries and targets.

    `cells` estimates the cost in matrix cells. Targets that are a `shard` come again in other
    batches, and so are worth keeping where they are. Several `short` batches may share a device, so
    that the host's work for one hides behind the kernels of another. Unless a batch `needs_ids`,
    the sequences' ids are not sent to another machine, and unless it `needs_whole_queries`, neither
    are their descriptions and qualities.
    """

    order: Order[T]
    queries: Sequences
    targets: Sequences
    shard: Shard | None = None
    short: bool = False
    needs_ids: bool = False
    cells: float = 0
    needs_whole_queries: bool = False


class Workers(Protocol):
    """Stands for the devices that a run uses. Any thread may call it, and `str` names the
    devices."""

    @property
    def devices(self) -> int:
        """Returns how many devices there are now."""

    @property
    def width(self) -> int:
        """Returns how many calls at once keep all the devices busy. It may change during a run."""

    @property
    def most_width(self) -> int:
        """Returns the most that `width` can ever be."""

    @property
    def shard_letters(self) -> float:
        """Returns the most letters that a shard of the targets should have."""

    @property
    def first_batch_cells(self) -> float:
        """Returns how many matrix cells a batch should have before any has been timed."""

    @property
    def filling_rows(self) -> int:
        """Returns how many score rows (positions of a PSSM) a batch needs to fill a CPU's vectors,
        or 0 with a GPU. See plan/pacing.py."""

    @property
    def peak_bytes(self) -> int:
        """Returns the most memory that has been in use at once on any one device."""

    def call(self, batch: Batch[T]) -> Outcome[T]:
        """Waits for a device, carries the batch out on it, and returns the outcome."""

    def lines(self, fields: Sequence[Field], count: int) -> Iterator[bytes]:
        """Yields the text of so many lines of these fields, spelled wherever that is quickest."""

    def load(self, targets: Sequences, scoring: Scoring) -> None:
        """Announces that these targets will serve many runs, and puts them on the devices now where
        that is possible."""

    def unload(self, targets: Sequences) -> None:
        """Announces that a run with these targets has ended. Their shards need not be kept, unless
        the targets were given to `load`."""

    def check_usable(self) -> None:
        """Raises an error if the workers are closed, or can do no more work after a fault."""

    def close(self) -> None:
        """Frees the devices. No call may follow."""
