"""Finds a batch's sites in portions, so that no call holds more than a bounded number of them.

A *pattern* here is one strand of a query, as codes. Patterns are numbered by strand and then by
query.
"""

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
    """Holds what is left to do of a batch. A new one stands for all of it, and a finished one is
    false.

    First come the intervals that are `waiting` to be searched, ordered by how many 32-letter words
    their patterns take. If there is a `cut`, the first is done up to there. Then the `probing` for
    more intervals goes on, unless it is None.

    On circles, all that is for the patterns with the shortest span that is not below `span`. Those
    with longer spans are still to come.
    """

    probing: Probing | None = field(default_factory=Probing)
    waiting: Intervals = field(default_factory=Intervals.empty)
    cut: Resumption | None = None
    span: int = 0

    def __bool__(self) -> bool:
        return bool(self.probing or self.waiting)


@dataclass(frozen=True)
class Portion:
    """Holds what one call found: `sites` that are ordered among themselves, and the `backlog`,
    which any device can take up."""

    sites: Sites
    backlog: Backlog


def next_portion(rule: SiteRule, backlog: Backlog, task: Task) -> Portion:
    """Works on the backlog until it is done or enough sites are held, and returns those with what
    is left."""
    if rule.products:
        task, patterns = _primers(task)
    else:
        patterns = _on_each_strand(task)
    if rule.circular and len(patterns):
        return _on_circles(rule, backlog, task, patterns)
    return _on_lines(rule, backlog, task, patterns)


def _on_circles(rule: SiteRule, backlog: Backlog, task: Task, patterns: Ragged) -> Portion:
    """Returns the next portion on circular targets. It is of the patterns with one span, since
    those share an unrolled copy."""
    spans = circles.spans(patterns.lengths, rule)
    span = int(spans[spans >= backlog.span].min())
    unrolled = circles.unrolled(task.targets, span, rule)
    task = task.derived(targets=unrolled.lines)
    found = _on_lines(rule, backlog, task, _only(spans == span, patterns))
    if found.backlog or span == spans.max():
        return Portion(unrolled.on_circles(found.sites), replace(found.backlog, span=span))
    return Portion(unrolled.on_circles(found.sites), Backlog(span=span + 1))


def _on_lines(rule: SiteRule, backlog: Backlog, task: Task, patterns: Ragged) -> Portion:
    """Returns the next portion on linear targets. It probes for more intervals whenever none is
    waiting."""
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
    """Returns the patterns: the codes of all the queries on one strand, and then on any other."""
    queries, scoring = task.queries.letters.compacted(), task.scoring
    mirrored = queries.total - queries.starts - queries.lengths
    forward = replace(queries, data=scoring.encode(queries.data))
    reverse = Ragged(scoring.encode_reverse_complement(queries.data), mirrored, queries.lengths)
    return Ragged.concatenate([reverse if strand else forward for strand in task.strands])


def _primers(task: Task) -> tuple[Task, Ragged]:
    """Returns a task for both strands and its patterns, for queries that are forward and reverse
    primers in turn.

    The given task's strands are those of the products, on which the forward primers lie. A reverse
    primer lies on the other one.
    """
    both = task.derived(strands=(False, True))
    is_reverse_primer = np.arange(len(task.queries)) % 2 == 1
    of_products = np.concatenate([is_reverse_primer ^ strand for strand in both.strands])
    return both, _only(np.isin(of_products, task.strands), _on_each_strand(both))


def _only(wanted: Array, patterns: Ragged) -> Ragged:
    """Empties the patterns that are not `wanted`, so that they have no sites but all keep their
    numbers."""
    return patterns.part(0, patterns.lengths * wanted)


def _from_waiting(
    task: Task, patterns: Ragged, words: Array, rule: SiteRule, backlog: Backlog
) -> tuple[Sites, Backlog]:
    """Searches the first of the waiting intervals, and returns their sites and what is left."""
    waiting, cut = backlog.waiting, None
    shape = SiteShape.of(int(words[waiting.pattern[0]]), rule.max_edits)
    if shape.suits_a_thread:
        alike = waiting[: np.count_nonzero(words[waiting.pattern] == shape.words)]
        finder = Finder(task, patterns, rule, shape)
        found, finished, cut = short_patterns.some_sites(finder, alike, backlog.cut)
    else:
        found, finished = long_patterns.some_sites(task, patterns, rule, waiting)
    return found, Backlog(backlog.probing, waiting[finished:], cut)
