"""Bound, then verify: a cheaper sweep that can only overestimate rules most pairs out.

Each query has a cut-off, which only exact scores raise. Every pair whose bound reaches it, ties
included, is scored exactly, so the hits are those of the exact sweep.
"""

import numpy as np

from pyswgpu.arrays import Array, ranks_in_groups
from pyswgpu.engine import pairs, sweeping
from pyswgpu.engine.ranking import Ranking
from pyswgpu.engine.sweeping import Swept
from pyswgpu.engine.tables import Pairs, ScoredPairs
from pyswgpu.engine.task import Task
from pyswgpu.plan import scans

_LEAST_CELLS = {"gpu": 5e10, "cpu": 2e9}  # below this, verifying costs more than bounding saves
_LEAST_BUDGET = 32 << 20  # the pair kernels work beside a block's table
_TARGETS_PER_SEED = 128
_MOST_IN_VAIN = 0.2
_NEVER = 2**40


def _seeds(top: int) -> int:
    """How many of the highest bounds are verified first, to set the cut-off."""
    return top and top + top // 2 + 2


def _slack(task: Task) -> int:
    """What the kernel's sampling may miss."""
    return task.scoring.open + 3 * task.scoring.extend


def worthwhile(task: Task, queries: Array, top: int, min_scores: Array) -> bool:
    cells = float(task.queries.lengths[queries].sum()) * task.targets.letters.total
    by_rank = top > 0 and len(task.targets) >= _TARGETS_PER_SEED * _seeds(top)
    by_score = top == 0 and min_scores[queries].min() > 2 * _slack(task)
    return bool(
        task.scoring.mode.local
        and scans.bound_suits(task.scoring, 16 if task.device.info.packed else 32)
        and task.queries.letters.longest * task.scoring.best_pair < 2**30
        and (by_rank or (by_score and len(task.targets) >= _TARGETS_PER_SEED))
        and cells >= _LEAST_CELLS[task.device.info.kind]
        and task.bounds.in_vain <= _MOST_IN_VAIN * task.bounds.screened
        and task.device.resident(task.targets.letters, task.scoring)
        and task.device.budget.size >= _LEAST_BUDGET
    )


class Screen:
    def __init__(self, task: Task, top: int, min_scores: Array) -> None:
        self._task, self._top = task, top
        self._cut_offs = min_scores.copy()
        self._ranking = Ranking(top)

    def run(self, queries: Array) -> tuple[ScoredPairs, Array]:
        """The hits, and the queries left for the exact sweep because too many pairs survived."""
        task = self._task
        sweeping.scan(task, queries, _seeds(self._top), self._verify, self._keep, bound=True)
        left = queries[self._cut_offs[queries] == _NEVER]
        task.bounds.screened += int(task.queries.lengths[queries].sum())
        task.bounds.in_vain += int(task.queries.lengths[left].sum())
        found = self._ranking.result()
        return found[self._cut_offs[found.pairs.query] < _NEVER], left

    def _verify(self, swept: Swept) -> None:
        task = self._task
        seeds = ScoredPairs.empty().pairs
        if self._top:
            seeds = sweeping.select(
                task, swept, _seeds(self._top), self._cut_offs - _slack(task)
            ).pairs
            self._keep(pairs.locate(task, seeds).scored)
        survivors = self._survivors(swept)
        fresh = ~np.isin(_identities(task, survivors), _identities(task, seeds))
        self._keep(pairs.locate(task, survivors[fresh]).scored)

    def _keep(self, exact: ScoredPairs) -> None:
        self._ranking.add(exact[exact.score >= self._cut_offs[exact.pairs.query]])
        if self._top:
            found = self._ranking.result()
            last = found[ranks_in_groups(found.pairs.query) == self._top - 1]
            np.maximum.at(self._cut_offs, last.pairs.query, last.score)

    def _survivors(self, swept: Swept) -> Pairs:
        task, device, buffers = self._task, self._task.device, swept.buffers
        queries, strands, pieces = len(swept.queries), len(task.strands), len(swept.block.pieces)

        def counts(listing: bool) -> Array:
            device.run_threads(
                sweeping.table_kernel(device, "survive"),
                queries * strands * pieces,
                buffers["table"],
                device.upload(buffers["min_scores"], self._cut_offs[swept.queries] - _slack(task)),
                device.upload(buffers["counts"], np.zeros(queries, np.int32)),
                *(buffers["survivors"], queries, strands, pieces, listing),
            )
            return device.download(buffers["counts"], np.int32, queries)

        too_many = counts(listing=False) > scans.most_survivors(strands * pieces)
        self._cut_offs[swept.queries[too_many]] = _NEVER
        places = device.download(buffers["survivors"], np.int64, int(counts(listing=True)[0]))
        row, piece = np.divmod(places, pieces)
        return swept.pairs(task, np.minimum(row, 2 * queries - 1 - row), row // queries, piece)


def _identities(task: Task, some: Pairs) -> Array:
    """Equal for the same strand of the same query against the same window."""
    keys = (
        2 * some.query + some.reverse,
        task.targets.letters.starts[some.target] + some.target_start,
    )
    return np.column_stack(keys).view("V16").ravel()
