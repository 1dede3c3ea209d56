"""Plans the launches of kernels/survey.h, in which each thread block fills one *patch* of a matrix,
and reports the best score in each of its tiles."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pyswgpu.base.arrays import Array, cut_by_cost, starts_of
from pyswgpu.plan.budget import Budget, Sizes
from pyswgpu.plan.pairs import ITEM_BYTES, JOB_BYTES, Dimensions, scoring_bytes
from pyswgpu.plan.shapes import PairShape

_PLACE_BYTES = 16  # the size of the kernel's Place struct
_ROUNDING_RESERVE = 1 << 13  # bytes set aside, since the sizes of buffers are rounded up


@dataclass(frozen=True)
class SurveyBlock:
    """Describes the patches of one launch. `members` numbers them, and `places` has the offsets of
    each one's scratch memory and results."""

    members: Array
    places: Array
    sizes: Sizes


def plan_surveys(
    patches: Dimensions, tiles: Array, shape: PairShape, budget: Budget
) -> Iterator[SurveyBlock]:
    """Yields launches for the patches, which have so many `tiles` each. The largest go first, so
    that none keeps a launch waiting. A patch that does not fit is left out."""
    room = min(budget.size, budget.largest_buffer) * 7 // 8
    room -= scoring_bytes(shape) + _ROUNDING_RESERVE
    items = patches.rows + patches.columns + patches.rows // shape.stripe_rows + 3
    needed = patches.carried + ITEM_BYTES * items + 4 * tiles + JOB_BYTES + _PLACE_BYTES
    steps = patches.steps(shape)
    order = np.argsort(-steps, kind="stable")
    order = order[needed[order] <= room]
    for part in cut_by_cost(
        (needed[order], room), (steps[order], shape.launch_steps * shape.slots)
    ):
        members = order[part]
        places = np.column_stack([starts_of(items[members]), starts_of(tiles[members])])
        sizes = {"scratch": ITEM_BYTES * items[members].sum(), "peaks": 4 * tiles[members].sum()}
        yield SurveyBlock(members, places, {name: int(size) for name, size in sizes.items()})
