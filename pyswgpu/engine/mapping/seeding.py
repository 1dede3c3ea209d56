"""Spares the plain search its sweep wherever seeds prove the sweep's own answer.

The mapping kernels list every alignment of a query that scores above some bound. If the query's
top targets all score above it, or nothing below it can pass, the query is *settled*. Its hits are
then traced in windows around those alignments, just as if a sweep had pointed to them.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from pyswgpu.base.arrays import Array, begins_group, cut_by_cost, merged_intervals
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.mapping import genomes
from pyswgpu.engine.mapping.teams import Teams, spans_of
from pyswgpu.engine.pairs.tables import Pairs, ScoredPairs
from pyswgpu.engine.search import copied, noting, scan, slicing
from pyswgpu.engine.search.ranking import Ranking
from pyswgpu.engine.task import Task
from pyswgpu.model import quality
from pyswgpu.model.mapping import rules as limits
from pyswgpu.model.mapping.rules import Rules
from pyswgpu.model.scoring.scheme import Scoring, Ties
from pyswgpu.model.sequences import terminated
from pyswgpu.plan import mapping as plans
from pyswgpu.plan.mapping import LISTED, MOST_LISTED, SPAN, SPARE_BYTES

# No result depends on these. They are estimates, not tuned.
_LISTED_FOR_A_QUERY = 8  # room is kept for so many places of each query, on average
_MOST_IN_VAIN = 0.9  # the share of a run's queries left unsettled, beyond which it stops seeding
_ANY_MARGIN = 2**14  # more than any score


def best_targets(
    task: Task, queries: Array, top: int, min_scores: Array, witness: bool = False, needed: int = 0
) -> tuple[ScoredPairs, Array]:
    """Returns what `scan.best_targets` does, which sweeps the queries that neither seeds nor
    slices settle.

    If fewer targets are `needed` than `top`, a query is also settled when only those are known. Its
    list is then *open*, since more might pass. Those queries are returned too.
    """
    found, settled, left_open = _settled(task, queries, top, needed or top, min_scores)
    rest = np.setdiff1d(queries, settled, assume_unique=True) if len(settled) else queries
    parts = [found]
    if len(rest):
        swept, also_open = _swept(task, rest, top, needed or top, min_scores, witness)
        parts, left_open = [found, swept], np.union1d(left_open, also_open)
    found = ScoredPairs.concatenate([part for part in parts if len(part)] or [found])
    if (np.diff(found.pairs.query) < 0).any():
        found = found[np.argsort(found.pairs.query, kind="stable")]
    return found, left_open


def _swept(
    task: Task, queries: Array, top: int, needed: int, min_scores: Array, witness: bool
) -> tuple[ScoredPairs, Array]:
    """Returns the ranked targets of queries that seeds have not settled, and the open ones."""
    if not (task.mirror or task.swept_windows or (task.notebook and task.notebook.skips_self)):
        task = copied.without_copied_targets(task)
    settle = partial(slicing.settled, task, queries, top, needed, min_scores, witness)
    found, sliced, left_open = task.device.replanning(settle)
    if len(rest := np.setdiff1d(queries, sliced, assume_unique=True) if len(sliced) else queries):
        sweep = partial(scan.best_targets, task, rest, top, min_scores, witness=witness)
        found = ScoredPairs.concatenate(
            [found] * bool(len(found)) + [task.device.replanning(sweep)]
        )
    if (
        task.notebook and task.among.copies
    ):  # of a hit's copies, any one that is not the hit will do
        task.notebook.rewrite(queries, partial(copied.with_copied_targets, task, most=2))
    return copied.ranked_with_copied_targets(task, found, top), left_open


def _settled(
    task: Task, queries: Array, top: int, needed: int, min_scores: Array
) -> tuple[ScoredPairs, Array, Array]:
    """Returns the ranked targets of the settled queries, those queries, and the open ones."""
    rules, tally = _rules(task.scoring), task.setup.bounds
    rows = queries[task.queries.lengths[queries] <= _longest(rules)] if rules else queries[:0]
    if not (rules and top and len(rows) and _is_worth_it(task, rows)):
        return ScoredPairs.empty(), rows[:0], rows[:0]
    needed, margin = min(needed, len(task.targets)), _ANY_MARGIN
    if needed == 1:  # below the best, only the rivals that lower its mapping quality matter
        perfect = task.queries.lengths[rows].max(keepdims=True) * rules.match
        margin = int(quality.full_margins(task.scoring, perfect)[0]) - 1 if task.notebook else 0
    rules = replace(rules, min_score=max(int(min_scores[rows].min()), 1), rival_margin=margin)
    bounds, listed = task.device.replanning(partial(_listed, task, rules, rows))
    windows = _windows(task, rules, bounds, listed[listed["score"] > bounds[listed["query"]]])

    ranking = Ranking(top)
    ranking.add(windows[windows.score >= min_scores[windows.pairs.query]])
    found = ranking.result()
    counts = np.bincount(found.pairs.query, minlength=len(bounds))
    is_complete = (bounds < min_scores) | (counts >= min(top, len(task.targets)))
    is_settled = is_complete | (counts >= needed)
    settled = rows[is_settled[rows]]
    tally.seeded += len(rows)
    tally.unsettled += len(rows) - len(settled)
    if task.notebook:
        windows = windows[is_settled[windows.pairs.query]]
        task.notebook.begin_scan(settled)
        task.notebook.add(noting.leads_of(windows.pairs, windows.score, exact=True))
        task.notebook.note_unlisted(settled, bounds[settled] + 1)
    return found[is_settled[found.pairs.query]], settled, settled[~is_complete[settled]]


def _rules(scoring: Scoring) -> Rules | None:
    """Returns the rules, if any, under which the mapping kernels give this scoring's scores."""
    is_plain = not (scoring.positional or scoring.translation or scoring.counts_edits)
    if scoring.alphabet != "dna" or not is_plain or scoring.ties != Ties():
        return None
    codes = [scoring.codes[letter] for letter in b"ACGTN"]
    if scoring.mode.name not in ("local", "semiglobal") or sorted(codes) != [
        *range(1, scoring.letters)
    ]:
        return None
    rules = Rules.of(scoring, 0 if scoring.mode.local else limits.MOST_CLIP)
    expected = np.full((5, 5), -rules.unknown)
    expected[:4, :4] = np.where(np.eye(4), rules.match, -rules.mismatch)
    is_alike = (scoring.matrix[np.ix_(codes, codes)] == expected).all()
    return rules if is_alike and not rules.out_of_range() else None


def _longest(rules: Rules) -> int:
    """In semiglobal mode, clipping must cost more than the floor allows any query to lose."""
    if not rules.clip:
        return limits.LONGEST_READ
    return min(1000 * (rules.clip - 1) // max(rules.floor_loss(0), 1), limits.LONGEST_READ)


def _is_worth_it(task: Task, rows: Array) -> bool:
    tally = task.setup.bounds
    if task.mirror or task.swept_windows or tally.unsettled > _MOST_IN_VAIN * tally.seeded:
        return False
    to_come = task.queries.letters_after + float(task.queries.lengths[rows].sum())
    has_index = genomes.has_index(task.targets)
    return plans.seeds_pay(task.device.info, task.device.budget, task.targets, to_come, has_index)


def _listed(task: Task, rules: Rules, rows: Array) -> tuple[Array, Array]:
    """Returns each query's bound, and the LISTED places of those in these rows."""
    device, letters = task.device, task.queries.letters
    teams = Teams.of(task, rules, None, letters.lengths[rows])
    bounds, found = np.full(len(letters), 2**40), []
    each = SPAN.itemsize + 4 + LISTED.itemsize * _LISTED_FOR_A_QUERY
    for upload in teams.plan.uploads(letters.lengths[rows] + 1 + each):
        for part in cut_by_cost((np.ones(len(rows[upload])), LIMITS.mapped_reads)):
            own = rows[upload][part]
            some, room = terminated(letters[own]), _LISTED_FOR_A_QUERY * len(own) + MOST_LISTED
            sizes = {"text": len(some.data) + SPARE_BYTES, "spans": SPAN.itemsize * len(own)}
            sizes |= {"bounds": 4 * len(own), "listed": LISTED.itemsize * room, "count": 4}
            with (
                task.in_flight(own, np.array([0, len(task.targets) - 1])),
                device.workspace(sizes) as buffers,
            ):
                device.upload(buffers["text"], some.data)
                device.upload(buffers["spans"], spans_of(some))
                results = buffers["bounds"], buffers["listed"], device.zero(buffers["count"])
                teams.run("listing", buffers, *results, len(own), room)
                bounds[own] = device.download(buffers["bounds"], np.int32, len(own))
                count = min(device.download_count(buffers["count"]), room)
                found.append(device.download(buffers["listed"], LISTED, count))
            found[-1]["query"] = own[found[-1]["query"]]
    return bounds, np.concatenate(found)


def _windows(task: Task, rules: Rules, bounds: Array, listed: Array) -> ScoredPairs:
    """Returns windows that do not overlap, and hold every alignment above its query's bound."""
    if not len(listed):
        return ScoredPairs.empty()
    listed = listed[np.lexsort((listed["key"], listed["query"]))]
    query, (reverse, target, diagonal) = (
        listed["query"].astype(np.int64),
        plans.in_keys(listed["key"]),
    )
    lengths = task.queries.lengths[query]
    reach = (lengths * rules.match - bounds[query] - 1 - rules.open).clip(0) // rules.extend
    start = (diagonal - reach).clip(0)
    stop = np.minimum(diagonal + lengths + reach, task.targets.lengths[target])
    owners = np.cumsum(begins_group(query, reverse, target))
    order, firsts = merged_intervals(owners, start, stop)
    at = order[firsts]
    pairs = Pairs(
        query[at], target[at], reverse[at], start[at], np.maximum.reduceat(stop[order], firsts)
    )
    return ScoredPairs(pairs, np.maximum.reduceat(listed["score"][order], firsts).astype(np.int64))
