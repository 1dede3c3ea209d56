"""What every format provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import ClassVar

from pyswgpu.model.results import Results
from pyswgpu.model.scoring.scheme import Scoring
from pyswgpu.model.sequences import Sequences


class Writer(ABC):
    name: ClassVar[str]
    lists_targets: ClassVar[bool] = False
    shows_ties: ClassVar[bool] = False

    def check(self, scoring: Scoring) -> None:  # noqa: B027
        """Refuses alignments of a kind that the format cannot hold."""

    def prepare(self, targets: Sequences) -> None:  # noqa: B027
        """If the header `lists_targets`: takes them, and refuses what cannot be written."""

    def header(self) -> Iterable[bytes]:
        return []

    @abstractmethod
    def rows(self, results: Results) -> Iterable[bytes]: ...
