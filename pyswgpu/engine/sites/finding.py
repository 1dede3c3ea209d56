"""Finds a batch's sites in rounds, so that no call holds more than a bounded number of them."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from pyswgpu.base.arrays import Array, Ragged
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.sites import long_patterns, short_patterns, stretches
from pyswgpu.engine.sites.pieces import Finder
from pyswgpu.engine.sites.short_patterns import Cut
from pyswgpu.engine.sites.stretches import Probing, Stretches
from pyswgpu.engine.task import Task
from pyswgpu.model.scoring.patterns import SiteRule
from pyswgpu.model.sites import Sites
from pyswgpu.plan.sites import WORD_ROWS, SiteShape


@dataclass(frozen=True)
class Backlog:
    """What is left of a batch: the stretches that are `waiting`, by their patterns' words and from
    the `cut` in the first on, and then any further `probing`."""

    probing: Probing | None = field(default_factory=Probing)
    waiting: Stretches = field(default_factory=Stretches.empty)
    cut: Cut | None = None

    def __bool__(self) -> bool:
        return bool(self.probing or self.waiting)


@dataclass(frozen=True)
class Round:
    """Its `sites` are ordered among themselves. Any device can take the `backlog`."""

    sites: Sites
    backlog: Backlog


def next_round(rule: SiteRule, backlog: Backlog, task: Task) -> Round:
    patterns, parts = _on_each_strand(task), list[Sites]()
    words = -(-patterns.lengths // WORD_ROWS)
    while backlog and sum(map(len, parts)) < LIMITS.batch_paths:
        if backlog.probing and not backlog.waiting:
            probe = partial(stretches.next_possible, task, patterns, rule, backlog.probing)
            found, probing = task.device.replanning(probe)
            backlog = Backlog(probing, found[np.argsort(words[found.pattern], kind="stable")])
        else:
            found_sites, backlog = _from_waiting(task, patterns, words, rule, backlog)
            parts.append(found_sites)
    return Round(Sites.joined(parts).ordered(), backlog)


def _on_each_strand(task: Task) -> Ragged:
    """The patterns: the codes of the queries' strands, one after the other."""
    queries, scoring = task.queries.letters.compacted(), task.scoring
    mirrored = queries.total - queries.starts - queries.lengths
    forward = replace(queries, data=scoring.encode(queries.data))
    reverse = Ragged(scoring.encode_reverse_complement(queries.data), mirrored, queries.lengths)
    return Ragged.concatenate([reverse if strand else forward for strand in task.strands])


def _from_waiting(
    task: Task, patterns: Ragged, words: Array, rule: SiteRule, backlog: Backlog
) -> tuple[Sites, Backlog]:
    waiting, cut = backlog.waiting, None
    shape = SiteShape.of(int(words[waiting.pattern[0]]), rule.max_edits)
    if shape.suits_a_thread:
        alike = waiting[: np.count_nonzero(words[waiting.pattern] == shape.words)]
        finder = Finder(task, patterns, rule, shape)
        found, finished, cut = short_patterns.some_sites(finder, alike, backlog.cut)
    else:
        found, finished = long_patterns.some_sites(task, patterns, rule, waiting)
    return found, Backlog(backlog.probing, waiting[finished:], cut)
