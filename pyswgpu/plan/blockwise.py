"""Plans the launches of the kernels that give each job a thread block of its own, and sizes those
jobs. See kernels/blockwise.h, and pairs.py for the terms."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pyswgpu.base.arrays import Array, Table, cut_by_cost
from pyswgpu.plan import pairs
from pyswgpu.plan.budget import Budget, Sizes
from pyswgpu.plan.pairs import FOUND_COLUMNS, ITEM_BYTES, JOB_BYTES, Dimensions
from pyswgpu.plan.shapes import PairShape

_PLACE_BYTES = 16  # the size of the kernel's Place struct
_ROUNDING_RESERVE = 1 << 13  # bytes set aside, since the sizes of buffers are rounded up
# A hit of a series gets room for one CIGAR run in so many letters. No result depends on it.
_LETTERS_FOR_A_RUN = 4


@dataclass(frozen=True)
class Needs(Table):
    """Holds what each job takes: `items` of scratch memory, `words` of results, and `steps`."""

    items: Array
    words: Array
    steps: Array


@dataclass(frozen=True)
class Launch:
    """Describes the jobs of one launch. `members` numbers them. `places` has the offsets of each
    one's scratch memory and results, and then those at which the last one's end."""

    members: Array
    places: Array
    sizes: Sizes


def survey_needs(jobs: Dimensions, tiles: Array, shape: PairShape) -> Needs:
    """Returns the needs of kernels/survey.h, for jobs that have so many `tiles`."""
    items = jobs.rows + jobs.columns + jobs.rows // shape.stripe_rows + 3
    return Needs(items, tiles, jobs.steps(shape))


def series_needs(jobs: Dimensions, most_hits: int, shape: PairShape) -> Needs:
    """Returns the needs of kernels/series.h."""
    rows, columns = jobs.rows.astype(np.int64), jobs.columns.astype(np.int64)
    fixed, spare = pairs.scratch_items(rows, columns, shape, 1, paths=True)
    bits = -(-rows // shape.rows) * shape.rows * columns
    runs = pairs.most_runs(rows, columns)
    words = 1 + runs + most_hits * (FOUND_COLUMNS + 1 + runs // (2 * _LETTERS_FOR_A_RUN))
    steps = np.minimum(most_hits * jobs.steps(shape), 2 * shape.launch_steps)
    return Needs(fixed + spare + bits // (8 * ITEM_BYTES) + 1, words, steps)


def launches(jobs: Dimensions, needs: Needs, shape: PairShape, budget: Budget) -> Iterator[Launch]:
    """Yields launches for the jobs. The longest go first, so that none keeps a launch waiting. A
    job that does not fit is left out."""
    room = min(budget.size, budget.largest_buffer) * 7 // 8
    room -= pairs.scoring_bytes(shape) + _ROUNDING_RESERVE
    size = jobs.carried + ITEM_BYTES * needs.items + 4 * needs.words + JOB_BYTES + _PLACE_BYTES
    order = np.argsort(-needs.steps, kind="stable")
    order = order[size[order] <= room]
    costs = (size[order], room), (needs.steps[order], shape.launch_steps * shape.slots)
    for part in cut_by_cost(*costs):
        own = needs[order[part]]
        places = np.zeros((len(own) + 1, 2), np.int64)
        places[1:] = np.cumsum([own.items, own.words], axis=1).T
        items, words = places[-1].tolist()
        yield Launch(order[part], places, {"scratch": ITEM_BYTES * items, "results": 4 * words})
