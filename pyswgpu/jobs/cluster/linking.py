"""Finds the links that decide a clustering, one block of ranks after another."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pyswgpu.base.arrays import Array, cut_by_cost
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine import flow, links
from pyswgpu.engine.batches import Order
from pyswgpu.engine.selection import Selection
from pyswgpu.engine.task import Setup, Task
from pyswgpu.jobs.cluster.ranks import Ranks
from pyswgpu.model import components
from pyswgpu.model.sequences import Sequences, terminated
from pyswgpu.model.tables import HitTable
from pyswgpu.pipeline.batching import Pass
from pyswgpu.pipeline.job import Run
from pyswgpu.pipeline.workers.base import Batch, T

_NONE = HitTable.empty(paths=False)
# A GPU takes a block in batches of so many, so that the host's work on each hides behind the
# others. No result depends on it, and it is not tuned.
_ON_A_GPU, _PAIRS_AT_ONCE = 1 << 10, 1 << 15


@dataclass(frozen=True)
class Step:
    """Says that so many further `ranks` have been searched, and have given these `links`: a row of
    two ranks for each. They have so many `letters`, and the run has `letters_left` to search."""

    ranks: int
    links: Array
    letters: int
    letters_left: int


class Linker:
    """Keeps each rank's `root`: the lowest rank in its cluster, which is the representative.

    Every rank is searched once, against the representatives before it. If the linkage is `single`,
    every rank is then searched again, against all that are in other clusters.
    """

    def __init__(
        self, run: Run, setup: Setup, selection: Selection, sequences: Sequences, ranks: Ranks
    ) -> None:
        self._run, self._setup, self._selection = run, setup, selection
        self._letters, self._repertoire = sequences.letters[ranks.sequence], sequences.repertoire
        self._given, self._every = ranks.given, np.arange(len(ranks.sequence))
        self.root = self._every.copy()

    def steps(self, single: bool, done: int, earlier_links: Array) -> Iterator[Step]:
        """Goes on from a run that has `done` so many searches of a rank, and found those links."""
        count, lengths = len(self.root), self._letters.lengths
        self.root = components.joined(self.root, *earlier_links.T)[0]
        while done < count * (1 + single):
            again, start = divmod(done, count)
            block = self._block(start)
            found = self._bridges(block) if again else self._greedy(block)
            self.root, needed = components.joined(self.root, found.query, found.target)
            left = int(lengths[block[-1] + 1 :].sum()) + self._letters.total * (single - again)
            pairs = np.column_stack([found.query, found.target])[needed]
            yield Step(len(block), pairs, int(lengths[block].sum()), left)
            done += len(block)

    def alignments(self, ranks: Array) -> HitTable:
        """Aligns each of these ranks with its representative."""
        order = Order(partial(flow.paired, Selection()), replace(self._setup, statistics=None))
        parts = [hits.shifted(first, 0) for first, hits in self._paired(order, ranks)]
        return HitTable.concatenate(parts or [HitTable.empty(paths=True)])

    def unlinkable(self, representatives: Array) -> Array:
        """Returns those of these ranks whose alignment to themselves is no link."""
        order = Order(partial(links.unlinkable, self._selection), self._setup)
        parts = [first + rows for first, rows in self._paired(order, representatives)]
        return np.asarray(representatives[np.concatenate([np.arange(0), *parts])])

    def _paired(self, order: Order[T], ranks: Array) -> Iterator[tuple[int, T]]:
        """Runs a step for these ranks, each paired with its representative. Yields each batch's
        first row, and what it found."""
        work = Pass(order, lambda: _PAIRS_AT_ONCE)
        for rows in cut_by_cost((self._letters.lengths[self.root[ranks]], LIMITS.shard_letters)):
            with (
                self._run.part(*map(self._picked, (ranks[rows], self.root[ranks[rows]]))) as run,
                closing(run.batches_of_pairs(lambda *_: work)) as done,
            ):
                yield from ((rows.start + of.queries.first, found) for of, found in done)

    def _block(self, start: int) -> Array:
        """Returns the ranks to search next. Given ones and others are never together."""
        first = LIMITS.first_clustered["cpu" if self._run.workers.filling_rows else "gpu"]
        most = min(first + start // 2, LIMITS.clustered_sequences)
        some = self._every[start : self._given if start < self._given else None][:most]
        return some[next(cut_by_cost((self._letters.lengths[some], LIMITS.clustered_letters)))]

    def _greedy(self, block: Array) -> HitTable:
        """Returns the link by which each of these ranks joins a representative, if it does."""
        if block[0] < self._given:
            return _NONE
        to_given = self._best(block, self._every[: self._given])
        earlier = self._every[self._given : block[0]]
        block = np.setdiff1d(block[self._letters.lengths[block] > 0], to_given.query)
        found = self._best(block, earlier[self.root[earlier] == earlier])
        own_rows = np.flatnonzero(~np.isin(block, found.query))
        if len(own_rows) and len(block) > 1:
            order = Order(partial(links.greedy, self._selection, own_rows), self._setup)
            queries, targets = self._picked(block), self._picked(block[own_rows])
            with self._run.part(queries, targets) as run:
                own = run.workers.call(Batch(order, queries, targets)).found
            own = replace(own, query=block[own.query], target=block[own_rows][own.target])
            found = links.firsts(HitTable.concatenate([found, own]))
        return HitTable.concatenate([to_given, found])

    def _best(self, queries: Array, targets: Array) -> HitTable:
        step = partial(links.best, self._selection)
        return links.firsts(self._search(queries, targets, lambda *_: step))

    def _bridges(self, block: Array) -> HitTable:
        """Returns links that join these ranks to all the other clusters that they are linked to."""
        targets, root = self._every[self._given * (block[0] < self._given) :], self.root

        def step(queries: Array, targets: Array) -> Callable[[Task], HitTable]:
            return partial(links.bridges, self._selection, root[queries], root[targets])

        roots, counts = np.unique(root[block], return_counts=True)
        large = roots[counts >= LIMITS.large_component]
        parts = [self._search(block[~np.isin(root[block], large)], targets, step)]
        for own in large:
            others = targets[root[targets] != own]
            parts.append(self._search(block[root[block] == own], others, step))
        return HitTable.concatenate(parts)

    def _search(
        self,
        queries: Array,
        targets: Array,
        step_for: Callable[[Array, Array], Callable[[Task], HitTable]],
    ) -> HitTable:
        """Runs a step for some ranks against those of the targets whose lengths suit them, and
        returns its links between ranks."""
        lengths = self._letters.lengths
        if not len(queries := queries[lengths[queries] > 0]):
            return _NONE
        shortest, longest = self._selection.target_lengths(self._setup.scoring, lengths[queries])
        own = lengths[targets]
        if not len(targets := targets[(own >= max(shortest.min(), 1)) & (own <= longest.max())]):
            return _NONE
        most = len(queries) if self._run.workers.filling_rows else _ON_A_GPU
        order = Order(step_for(queries, targets), self._setup)
        work = Pass(order, lambda: most, judges_hits=True)
        with (
            self._run.part(self._picked(queries), self._picked(targets)) as run,
            closing(run.batches(run.queries, lambda _: work)) as done,
        ):
            parts = [
                hits.shifted(batch.queries.first, batch.targets.first)
                for shards in done
                for batch, hits in shards
            ]
        found = HitTable.concatenate(parts)
        return replace(found, query=queries[found.query], target=targets[found.target])

    def _picked(self, ranks: Array) -> Sequences:
        picked = Sequences.nameless("the sequences", terminated(self._letters[ranks]))
        return replace(picked, repertoire=self._repertoire)
