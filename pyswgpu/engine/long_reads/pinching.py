"""Finds the *pinches* of drafts: pairs of letters that every optimal alignment of the box has too.

A draft's rows are cut into *slots*, each of which holds one seed. An optimal alignment that leaves
the draft loses no more than the draft does until they meet again. On such a detour it breaks every
seed that has no hit nearby but the draft's own. So if the draft's losses never outweigh those
seeds, on the way to a flawless slot or on the way from it, no detour can pass that slot.

A long gap would outweigh very many seeds. But the detour must move by as many diagonals as the
draft does, and pay for that too. So the sum is also tried with the deletions' lengths left out of
both losses, and with those of the insertions.
"""

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, ranks_within
from pyswgpu.engine.long_reads import stretches
from pyswgpu.engine.long_reads.launching import Job, Output
from pyswgpu.engine.long_reads.tables import Alignments, keys
from pyswgpu.model.mapping.index import KEY_LETTERS
from pyswgpu.model.mapping.long_rules import SHORTEST_SEED, LongRules
from pyswgpu.plan.long_reads import SLOT

_RARITY = 8  # a seed should lie nearby by chance in at most one of so many slots
_WALL = 1 << 42  # more than any draft's losses, so that no sum reaches from one draft to the next


def flawless(job: Job, drafts: Alignments) -> tuple[Array, Array]:
    """Returns a key of the draft and a row for each flawless slot, and whether it is a pinch."""
    rules, boxes = job.rules, drafts.boxes
    losses = (rules.match * boxes.rows - drafts.score).clip(1)
    shift = np.abs(boxes.columns - boxes.rows)
    reach = (losses - shift * rules.long_extend).clip(0) // (2 * rules.long_extend + rules.match)
    shortest = (stretches.bit_lengths(_RARITY * (2 * reach + shift)) + 1) // 2
    letters = np.maximum(rules.break_cost() * boxes.rows // (4 * losses), shortest).clip(
        SHORTEST_SEED, KEY_LETTERS
    )
    parts = stretches.of(job, drafts, letters, reach, (0 * reach, 0 * reach))

    counts = -(-parts.rows // letters[parts.owner])
    launches = job.launches(parts.work("list_slots", Output(np.int32), Output(SLOT, counts + 1, 1)))
    listed = Ragged.gathered(
        [Ragged(slots, firsts, counts[rows]) for rows, (firsts, slots) in launches], SLOT
    )
    before, after = listed.flat(), listed.part(1, counts + 1).flat()
    owner = np.repeat(parts.owner, counts)
    rows = np.repeat(parts.row, counts) + ranks_within(counts) * letters[owner]
    loss, moved = (after[name].astype(np.int64) - before[name] for name in ("loss", "diagonal"))

    is_pinch, letters = np.zeros(len(owner), bool), letters[owner]
    for break_cost, for_a_diagonal in _ways_to_count(rules, letters):
        # A detour that only equals the draft matters too, so each loss counts a trifle more.
        gains = letters * loss - for_a_diagonal * moved + (loss > 0)
        is_pinch |= _are_barriers(gains, letters * break_cost * before["price"], owner)
    is_flawless = (loss == 0) & (rows + 1 < boxes.row_end[owner])
    return keys(owner, rows + 1)[is_flawless], is_pinch[is_flawless]


def _ways_to_count(rules: LongRules, letters: Array) -> list[tuple[Array, Array]]:
    """Returns the cost of a broken seed, with what it leaves for each diagonal to the right. That
    is multiplied by the seed's letters."""
    extend, inserted = rules.long_extend, rules.match + rules.long_extend
    plain, to_the_right, to_the_left = (
        np.minimum(rules.break_cost(*apart), letters * rules.match)
        for apart in ((0, 0), (extend, 0), (0, inserted))
    )
    # A seed that is inserted whole pays for its break out of what its letters cost.
    return [
        (plain, 0 * letters),
        (to_the_right, letters * extend),
        (to_the_left, to_the_left - letters * inserted),
    ]


def _are_barriers(gains: Array, breaks: Array, owner: Array) -> Array:
    """Marks the slots that no detour can reach with a gain, from either side. In the slot in which
    it begins or ends, it need break no seed."""
    sides = []
    for way in (slice(None), slice(None, None, -1)):
        walls = _WALL * (np.diff(owner[way], prepend=-1) != 0)
        totals = np.cumsum((gains - breaks)[way] - walls)
        gained = totals - np.minimum.accumulate(totals - gains[way])
        sides.append(((np.append(0, gained[:-1]) <= 0) | (walls > 0))[way])
    return np.asarray(sides[0] & sides[1])
