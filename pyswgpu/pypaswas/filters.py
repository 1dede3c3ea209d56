"""pyPaSWAS's seven filters, in exact arithmetic."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.model import cigars
from pyswgpu.model.tables import HitTable
from pyswgpu.pypaswas.hits import columns
from pyswgpu.pypaswas.schemes import Scheme
from pyswgpu.pypaswas.settings import Settings

_BEYOND_ANY_SCORE = 2**31


@dataclass(frozen=True)
class Filters:
    settings: Settings
    scheme: Scheme

    def least_scores(self, lengths: Array) -> Array:
        """For pairs whose shorter sequence has these lengths. It never falls as they grow."""
        settings, units = self.settings, self.scheme.units
        per_letter = max(settings.filter_factor * self.scheme.top, settings.relative_score)
        return _least(per_letter * units, lengths).clip(
            min(max(math.ceil(settings.minimum_score * units), 1), _BEYOND_ANY_SCORE)
        )

    def least_beside(self, best_scores: Array) -> Array:
        """The least score of any hit, in pairs with these best scores."""
        return _least(self.settings.lower_limit_score, best_scores)

    def passing(self, found: HitTable, query_lengths: Array) -> HitTable:
        """By the filters that need the alignment."""
        settings = self.settings
        return found[
            (found.score >= _least(settings.base_score * self.scheme.units, columns(found)))
            & (found.traced.query_span >= _least(settings.query_coverage, query_lengths))
            & (
                columns(found, cigars.IDENTICAL)
                >= _least(settings.query_identity, found.traced.query_span)
            )
        ]


def _least(factor: Fraction, counts: Array) -> Array:
    """The least whole numbers that reach factor * counts."""
    distinct, index = np.unique(counts, return_inverse=True)
    products = -(distinct.astype(object) * -factor.numerator // factor.denominator)
    least: Array = products.clip(0, _BEYOND_ANY_SCORE).astype(np.int64)[index]
    return least
