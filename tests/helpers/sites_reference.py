"""The sites of `find` by a plain matrix of edits, and its products by trying every two sites."""

from itertools import product

import numpy as np
from Bio.Data import IUPACData
from reference import reverse_complement, runs
from support import PROTEIN, random_letters

from pyswgpu.base.limits import LIMITS

BASES = {**IUPACData.ambiguous_dna_values, "U": "T"}
RESIDUES = {**{each: each for each in PROTEIN}, "B": "DN", "Z": "EQ", "J": "IL", "X": PROTEIN}
NEVER = 10**6


def plain_site(pattern, target, meanings, no_gaps, exact, forbidden):
    """The best one's edits, end, start, columns and pairs. `exact` has the rows of the pattern's
    exact start and those of its exact end, counted from 1."""
    gap, size = NEVER if no_gaps else 1, len(target) + 1
    kinds, places = np.unique(list(target), return_inverse=True)
    edits, costs, slope = [np.zeros(size, np.int64)], [None], np.arange(size)
    for row, letter in enumerate(pattern, 1):
        same = np.array([set(meanings[each]) <= set(meanings[letter]) for each in kinds])
        is_exact = any(row in side for side in exact)
        cost = np.append(NEVER, np.where(same[places], 0, NEVER if is_exact else 1))
        cost[forbidden.get(row, [])] = NEVER
        down = NEVER if is_exact else gap
        across = NEVER if any({row, row + 1} <= side for side in exact) else gap
        cells = np.minimum(np.roll(edits[-1], 1) + cost, edits[-1] + down)
        edits.append(np.minimum.accumulate(cells - across * slope) + across * slope)
        costs.append((cost, across))
    row, column, columns, pairs = len(pattern), int(edits[-1].argmin()), "", []
    best, end = edits[row][column], column
    while row and best < NEVER:
        cost, across = costs[row]
        if column and edits[row][column] == edits[row - 1][column - 1] + cost[column]:
            pairs.append((row, column))
            row, column, columns = row - 1, column - 1, "=X"[cost[column]] + columns
        elif column and edits[row][column] == edits[row][column - 1] + across:
            column, columns = column - 1, "D" + columns
        else:
            row, columns = row - 1, "I" + columns
    return best, end, column, columns, pairs


def plain_sites(
    patterns, targets, dna=True, max_edits=0, no_gaps=False, exact_end=0, exact_start=0
):
    found = []
    for query, pattern in enumerate(patterns):
        rows = range(1, len(pattern) + 1)
        plus, minus = (
            (set(along[:exact_start]), set(along[::-1][:exact_end])) for along in (rows, rows[::-1])
        )
        strands = [("+", pattern, plus)]
        strands += [("-", reverse_complement(pattern), minus)] if dna else []
        most = max_edits if no_gaps else min(max_edits, len(pattern) - 1)
        for number, target in enumerate(targets):
            for strand, letters, exact in strands if pattern and target else ():
                forbidden, rule = {}, (BASES if dna else RESIDUES, no_gaps, exact)
                while (site := plain_site(letters, target, *rule, forbidden))[0] <= most:
                    edits, end, start, columns, pairs = site
                    found.append((query, edits, number, strand, end, start, columns))
                    for row, column in pairs:
                        forbidden.setdefault(row, []).append(column)
    return sorted(found, key=lambda site: site[:5])


def sites_of(hits):
    columns = hits.query_index, hits.edits, hits.target_index, hits.strand, hits.target_end
    spelled = ["".join(kind * length for length, kind in runs(cigar)) for cigar in hits.cigar]
    return list(zip(*columns, hits.target_start, spelled, strict=True))


def edited(rng, letters, count, alphabet):
    for _ in range(count):
        at = rng.randrange(len(letters))
        before, after = letters[:at], letters[at + rng.choice([0, 1, 1, 1]) :]
        letters = before + random_letters(rng, rng.choice([0, 1, 1, 1]), alphabet) + after
    return letters


def plain_sites_on_circles(patterns, targets, **rule):
    """Those that begin in the middle one of five copies."""
    sites = []
    for *first, end, start, columns in plain_sites(
        patterns, [5 * each for each in targets], **rule
    ):
        size = len(targets[first[2]])
        if 2 * size <= start < 3 * size and end - start <= size:
            sites.append((*first, end - 2 * size, start - 2 * size, columns))
    return sites


def plain_products(sites, targets, most, circular):
    """Forward primer, target, strand, start, end, and the edits of each primer."""
    best = {}
    for query, edits, target, strand, end, start, _ in sorted(
        sites, key=lambda s: (s[1], s[4] - s[5])
    ):
        five_prime = start if strand == "+" else end % len(targets[target])
        best.setdefault((query, target, strand, five_prime), (start, end, edits))
    on_plus, on_minus = ([(key, best[key]) for key in best if key[2] == each] for each in "+-")
    found = []
    for ((query, target, *_), left), (partner, right) in product(on_plus, on_minus):
        if partner[:2] != (query ^ 1, target):
            continue
        for turn in range(3 if circular else 1):
            start, end = (place + turn * len(targets[target]) for place in right[:2])
            if start >= left[0] and end >= left[1]:
                edits = (right[2], left[2]) if query % 2 else (left[2], right[2])
                row = query & ~1, target, "+-"[query % 2], left[0], end, *edits
                found += [row] * (end - left[0] <= most)
                break
    return sorted(found)


def products_of(hits):
    columns = hits.query_index, hits.target_index, hits.strand, hits.target_start, hits.target_end
    return list(zip(*columns, hits.forward_edits, hits.reverse_edits, strict=True))


def lower_the_limits(monkeypatch, **changes):
    limits = {"block_target_letters": 200, "probe_finds": 5, "batch_paths": 7, "site_stride": 1}
    limits |= {"sites_at_once": 300, "sites_in_a_part": 9, "unspilled_site_bytes": 100}
    for name, value in (limits | changes).items():
        monkeypatch.setattr(LIMITS, name, value)
    monkeypatch.setattr(LIMITS, "series_merged_at_once", 3)
