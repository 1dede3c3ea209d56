"""What every format provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import ClassVar

from pyswgpu.base.output import Output
from pyswgpu.formats import joining
from pyswgpu.formats.text import Joiner
from pyswgpu.model.results import Results
from pyswgpu.model.scoring.scheme import Scoring
from pyswgpu.model.sequences import Sequences


class Writer(ABC):
    name: ClassVar[str]
    shows_quality: ClassVar[bool] = False
    omits_unaligned: ClassVar[bool] = False
    lists_targets = shows_evalues = False
    lines: Joiner = staticmethod(joining.lines)  # a run replaces it with that of its devices

    def check(self, scoring: Scoring) -> None:  # noqa: B027
        """Refuses alignments of a kind that the format cannot hold. It comes before the header."""

    def opened(self, path: str | None, inputs: Iterable[str]) -> Output:
        """Returns the output that takes this writer's text. No path means standard output."""
        return Output(path, inputs)

    def prepare(self, targets: Sequences) -> None:  # noqa: B027
        """If the header `lists_targets`: takes them, and refuses what cannot be written."""

    def hits_written(self, results: Results) -> int:
        return int(results.mapped.sum()) if self.omits_unaligned else len(results)

    def header(self) -> Iterable[bytes]:
        return []

    @abstractmethod
    def rows(self, results: Results) -> Iterable[bytes]: ...


class QueryWriter(Writer):
    """Its `rows` yield one text for each query, which can stand as a file with this `extension`."""

    extension: ClassVar[str]


def of_each_query(results: Results) -> Iterator[Results]:
    return (results.of_queries(slice(at, at + 1)) for at in range(len(results.queries)))
