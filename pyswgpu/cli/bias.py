"""Warns once if the plain command gives E-values for a query that makes them worthless."""

import logging

import numpy as np

from pyswgpu.model.results import Results
from pyswgpu.model.scoring import correction, positions
from pyswgpu.model.sequences import terminated

log = logging.getLogger(__name__)

_MOST_LETTERS = 1 << 19  # looked at in a run, so that the look costs nothing to speak of
_LEAST_LOSS, _LEAST_BITS = 0.15, 20  # of a query's score against itself, under the correction


class BiasWatch:
    def __init__(self) -> None:
        self._letters_left = _MOST_LETTERS

    def add(self, results: Results) -> None:
        if self._letters_left <= 0 or not results.statistics:
            return
        scoring, rows = results.scoring, np.unique(results.hits.query)
        rows = rows[np.cumsum(results.queries.lengths[rows]) <= self._letters_left]
        letters = terminated(results.queries.letters[rows])
        self._letters_left -= letters.total or _MOST_LETTERS * bool(len(results))
        if not letters.total:
            return
        plain, corrected = (
            positions.highest_scores(correction.rows(letters, scoring, each)[0])
            for each in (False, True)
        )
        least = np.maximum(
            _LEAST_LOSS * plain, _LEAST_BITS * np.log(2) / results.statistics.parameters.lambda_
        )
        if len(biased := rows[plain - corrected > least]):
            self._letters_left = 0
            log.warning(
                "%s: its composition is biased, so these E-values may be far too small; "
                "`pyswgpu homologs` corrects for that",
                results.queries.place(int(biased[0])),
            )
