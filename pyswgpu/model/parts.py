"""Results for a query that has too many hits to hold at once."""

from dataclasses import dataclass

from pyswgpu.base.arrays import Array
from pyswgpu.model.results import Results


@dataclass(frozen=True, eq=False, kw_only=True)
class Part(Results):
    """Holds some of the hits of a batch whose hits leave in several parts.

    If it `continues`, its first query had hits in the part before. If it is `unfinished`, it has
    one query, or one pair of primers, which has more hits in the next.
    """

    continues: bool
    unfinished: bool

    @property
    def primary(self) -> Array:
        primary: Array = super().primary & (self.hits.query >= self.continues)
        return primary

    @property
    def pieces(self) -> Array:
        return self.primary  # every site covers its whole pattern


def continues(results: Results) -> bool:
    return isinstance(results, Part) and results.continues


def unfinished(results: Results) -> bool:
    return isinstance(results, Part) and results.unfinished
