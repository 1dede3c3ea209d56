"""Finds a batch's sites in rounds, so that no call holds more than a bounded number of them."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from pyswgpu.base.arrays import Array, Ragged
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.sites import circles, intervals, long_patterns, short_patterns
from pyswgpu.engine.sites.intervals import Intervals, Probing
from pyswgpu.engine.sites.pieces import Finder
from pyswgpu.engine.sites.short_patterns import Resumption
from pyswgpu.engine.task import Task
from pyswgpu.model.scoring.patterns import SiteRule
from pyswgpu.model.sites import Sites
from pyswgpu.plan.sites import WORD_ROWS, SiteShape


@dataclass(frozen=True)
class Backlog:
    """What is left of a batch: the intervals that are `waiting`, by their patterns' words and from
    the `cut` in the first on, and then any further `probing`. On circles, all that is for the
    patterns with the least span that is not below `span`, and the longer ones are still to come."""

    probing: Probing | None = field(default_factory=Probing)
    waiting: Intervals = field(default_factory=Intervals.empty)
    cut: Resumption | None = None
    span: int = 0

    def __bool__(self) -> bool:
        return bool(self.probing or self.waiting)


@dataclass(frozen=True)
class Portion:
    """Its `sites` are ordered among themselves. Any device can take the `backlog`."""

    sites: Sites
    backlog: Backlog


def next_portion(rule: SiteRule, backlog: Backlog, task: Task) -> Portion:
    if rule.products:
        task, patterns = _primers(task)
    else:
        patterns = _on_each_strand(task)
    if rule.circular and len(patterns):
        return _on_circles(rule, backlog, task, patterns)
    return _on_lines(rule, backlog, task, patterns)


def _on_circles(rule: SiteRule, backlog: Backlog, task: Task, patterns: Ragged) -> Portion:
    spans = circles.spans(patterns.lengths, rule)
    span = int(spans[spans >= backlog.span].min())
    unrolled = circles.unrolled(task.targets, span, rule)
    task = task.derived(targets=unrolled.lines)
    found = _on_lines(rule, backlog, task, _only(spans == span, patterns))
    if found.backlog or span == spans.max():
        return Portion(unrolled.on_circles(found.sites), replace(found.backlog, span=span))
    return Portion(unrolled.on_circles(found.sites), Backlog(span=span + 1))


def _on_lines(rule: SiteRule, backlog: Backlog, task: Task, patterns: Ragged) -> Portion:
    words, parts = -(-patterns.lengths // WORD_ROWS), list[Sites]()
    while backlog and sum(map(len, parts)) < LIMITS.batch_paths:
        if backlog.probing and not backlog.waiting:
            probe = partial(intervals.next_possible, task, patterns, rule, backlog.probing)
            found, probing = task.device.replanning(probe)
            backlog = Backlog(probing, found[np.argsort(words[found.pattern], kind="stable")])
        else:
            found_sites, backlog = _from_waiting(task, patterns, words, rule, backlog)
            parts.append(found_sites)
    return Portion(Sites.joined(parts).ordered(), backlog)


def _on_each_strand(task: Task) -> Ragged:
    """The patterns: the codes of the queries' strands, one after the other."""
    queries, scoring = task.queries.letters.compacted(), task.scoring
    mirrored = queries.total - queries.starts - queries.lengths
    forward = replace(queries, data=scoring.encode(queries.data))
    reverse = Ragged(scoring.encode_reverse_complement(queries.data), mirrored, queries.lengths)
    return Ragged.concatenate([reverse if strand else forward for strand in task.strands])


def _primers(task: Task) -> tuple[Task, Ragged]:
    """The task's strands are those of the products, on which the forward primers lie. A reverse
    primer lies on the other one. Returns the task for both strands, and its patterns."""
    both = task.derived(strands=(False, True))
    is_reverse_primer = np.arange(len(task.queries)) % 2 == 1
    of_products = np.concatenate([is_reverse_primer ^ strand for strand in both.strands])
    return both, _only(np.isin(of_products, task.strands), _on_each_strand(both))


def _only(wanted: Array, patterns: Ragged) -> Ragged:
    """The others keep their numbers, but are emptied, and so have no sites."""
    return patterns.part(0, patterns.lengths * wanted)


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
