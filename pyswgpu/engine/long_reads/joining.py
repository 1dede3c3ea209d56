"""Joins chains into routes, across the borders of segments and across long gaps."""

from dataclasses import replace

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, begins_group, ranks_in_groups, ranks_within
from pyswgpu.engine.long_reads.tables import Routes, keys
from pyswgpu.model.mapping.long_rules import LONGEST_GAP, LongRules

# Results depend on these. They were chosen for accuracy in benchmarks/long_reads.py.
_MOST_UNSEEDED = 5000  # letters of both sequences between two chains
_UNSEEDED_FOR_A_LETTER = 8  # so many of those cost as much as a matched letter earns
_TRIED_BEFORE, _TRIED_AFTER = 24, 8  # the chains that end nearest to a chain's first column
_MOST_LINKS = 6  # the cheapest of those are kept
_STRONG = 500  # the score of a chain
_LINE_SLACK, _MOST_IN_LINE = 8, 20  # diagonals, and the cost of a link within them


def routes(chains: Routes, rules: LongRules) -> Routes:
    """Returns the routes by query. Each chain is in one of them."""
    boxes = chains.boxes
    chains = chains[np.lexsort((boxes.column_end, boxes.record, boxes.reverse, boxes.query))]
    parents, costs = _best_parents(chains.score, *_all_links(chains, rules))
    order, begins = _in_order(parents)
    chains, costs = chains[order], costs[order]
    return _merged(chains, begins, chains.score - costs * ~begins)


def _all_links(chains: Routes, rules: LongRules) -> tuple[Array, Array, Array]:
    """The strong chains are also linked among themselves, since a repeat's many weak ones could
    crowd them out."""
    strong = np.flatnonzero(chains.score >= _STRONG)
    later, earlier, costs = _links(chains[strong], rules)
    links = np.hstack([_links(chains, rules), (strong[later], strong[earlier], costs)])
    later, earlier, costs = links[:, np.argsort(links[0], kind="stable")]
    return later, earlier, costs


def _links(chains: Routes, rules: LongRules) -> tuple[Array, Array, Array]:
    """Returns each link's later chain, which rises, its earlier one, and its cost in letters."""
    boxes = chains.boxes
    groups = np.cumsum(begins_group(boxes.query, boxes.reverse, boxes.record))
    ends = keys(groups, boxes.column_end)
    here, farthest = (
        np.searchsorted(ends, keys(groups, boxes.column - by))
        for by in (0, LONGEST_GAP + _MOST_UNSEEDED)
    )
    first = np.maximum(here - _TRIED_BEFORE, farthest)
    counts = np.minimum(here + _TRIED_AFTER, np.arange(len(boxes))) - first
    later = np.repeat(np.arange(len(boxes)), counts)
    earlier = first[later] + ranks_within(counts)
    for corner in (boxes.row, boxes.row_end, boxes.column, boxes.column_end):
        rises = corner[earlier] < corner[later]
        later, earlier = later[rises], earlier[rises]

    down, across = (
        boxes.row[later] - boxes.row_end[earlier],
        boxes.column[later] - boxes.column_end[earlier],
    )
    shift, unseeded = np.abs(across - down), np.minimum(across, down)
    shared = (-unseeded).clip(0) * chains.score[later] // boxes.rows[later]
    costs = (
        1
        + rules.lenient_costs(shift) // rules.match
        + shared
        + unseeded.clip(0) // _UNSEEDED_FOR_A_LETTER
    )
    # However short a chain is, it is no chance that it lies in line with another.
    is_in_line = (unseeded > 0) & (shift <= _LINE_SLACK + unseeded // _UNSEEDED_FOR_A_LETTER)
    costs[is_in_line] = costs[is_in_line].clip(max=_MOST_IN_LINE)
    kept = np.flatnonzero((shift <= LONGEST_GAP) & (unseeded <= _MOST_UNSEEDED))
    kept = kept[np.lexsort((costs[kept], later[kept]))]
    kept = kept[ranks_in_groups(later[kept]) < _MOST_LINKS]
    return later[kept], earlier[kept], costs[kept]


def _best_parents(scores: Array, later: Array, earlier: Array, costs: Array) -> tuple[Array, Array]:
    """Returns the chain before each chain in its route, or -1, and the cost of that link. Of
    several chains that would follow the same one, only the one that leads to the best score
    does."""
    own, totals, links = scores.tolist(), scores.tolist(), {}
    for link, (chain, parent, cost) in enumerate(
        zip(later.tolist(), earlier.tolist(), costs.tolist(), strict=True)
    ):
        if (total := totals[parent] + own[chain] - cost) > totals[chain]:
            totals[chain], links[chain] = total, (parent, link)
    peaks, chosen = totals, {}
    for chain, (parent, link) in reversed(links.items()):
        if peaks[chain] > peaks[parent]:
            peaks[parent], chosen[parent] = peaks[chain], link
    used = np.fromiter(chosen.values(), np.int64, len(chosen))
    parents, paid = np.full(len(scores), -1), np.zeros(len(scores), np.int64)
    parents[later[used]], paid[later[used]] = earlier[used], costs[used]
    return parents, paid


def _in_order(parents: Array) -> tuple[Array, Array]:
    """Returns the order that brings each route's chains together, and where a route begins in
    it."""
    heads = np.where(parents < 0, np.arange(len(parents)), parents)
    while ((farther := heads[heads]) != heads).any():
        heads = farther
    order = np.argsort(heads, kind="stable")
    return order, parents[order] < 0


def _merged(chains: Routes, begins: Array, scores: Array) -> Routes:
    """Makes one route of each series of chains, without what overlaps the chain before."""
    if begins.all():
        return chains
    later = np.flatnonzero(~begins)
    own, ends = chains[later], (chains.boxes.row_end[later - 1], chains.boxes.column_end[later - 1])
    skipped, beyond = np.zeros(len(chains), np.int64), own.anchors.lengths - 1
    for bit in reversed(range(own.anchors.longest.bit_length())):
        tried = np.minimum(skipped[later] + (1 << bit), beyond)
        row, column = own.end_of((tried - 1).clip(0))
        skipped[later] = np.where((row <= ends[0]) | (column <= ends[1]), tried, skipped[later])
    anchors = chains.anchors.part(skipped, chains.anchors.lengths).compacted()
    at = anchors.starts[later]
    overlap = np.maximum(
        ends[0] - anchors.data["row"][at], ends[1] - anchors.data["column"][at]
    ).clip(0)
    for name, sign in (("row", 1), ("column", 1), ("length", -1)):
        anchors.data[name][at] += sign * overlap

    firsts = np.flatnonzero(begins)

    def mean(values: Array, weights: Array) -> Array:
        return np.add.reduceat(values * weights, firsts) // np.add.reduceat(weights, firsts)

    return replace(
        chains[firsts],
        anchors=Ragged.packed(anchors.data, np.add.reduceat(anchors.lengths, firsts)),
        score=np.add.reduceat(scores, firsts),
        common=mean(chains.common, chains.boxes.rows),
        crowding=mean(chains.crowding, chains.score),
    ).fitted()
