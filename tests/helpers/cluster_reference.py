"""Clusters the plain way, from the links of all pairs."""

import random
from functools import cache

from reference import reverse_complement
from support import DNA, PROTEIN, mutated, random_letters


def substituted(rng, letters, count, alphabet):
    letters = list(letters)
    for at in rng.sample(range(len(letters)), count):
        letters[at] = rng.choice(alphabet.replace(letters[at], ""))
    return "".join(letters)


@cache
def families(alphabet, seed=0, count=5):
    """With chains, ties, fragments, extensions, copies, reverse complements, and records that are
    short, biased or empty."""
    rng, found = random.Random(f"{alphabet}{seed}"), []
    for _ in range(count):
        chain = [random_letters(rng, rng.randrange(70, 150), alphabet)]
        for _ in range(7):
            chain.append(substituted(rng, chain[-1], rng.choice([1, 2, 4, 7, 12]), alphabet))
        one, half = chain[0], len(chain[0]) // 2
        # The first is as near to one of these two as to the other.
        ends = [substituted(rng, part, 5, alphabet) for part in (one[:half], one[half:])]
        found += [*chain, ends[0] + one[half:], one[:half] + ends[1]]
        found += [
            one[rng.randrange(35) :],
            one[: -rng.randrange(1, 35)],
            one[:half] + one[half + 6 :],
        ]
        found += [one + random_letters(rng, rng.randrange(40), alphabet)]
        found += [mutated(rng, rng.choice(chain), alphabet, rate) for rate in (0.02, 0.1, 0.3, 0.5)]
    found += [random_letters(rng, rng.randrange(3, 200), alphabet) for _ in range(12)]
    found += ["", "", "ACA", "ACA", "A" * 60, "A" * 60, "A" * 58, "AC" * 40, "AC" * 39]
    if alphabet == DNA:
        found = [rng.choice([each, each, reverse_complement(each)]) for each in found]
        found += [found[0][:30] + "NRN" + found[0][33:], found[0][:30] + "NRY" + found[0][33:]]
    else:
        assert alphabet == PROTEIN
    found += rng.choices(found, k=12)
    return rng.sample(found, len(found))


def passing(hits, sequences, identity, coverage=0.8, target_coverage=0.8):
    """The score of each link, by the numbers of its two sequences."""
    rows = zip(
        *(hits.query_index, hits.target_index, hits.score, hits.identity),
        *(hits.query_end - hits.query_start, hits.target_end - hits.target_start),
        strict=True,
    )
    return {
        (query, target): score
        for query, target, score, own, down, across in rows
        if own >= identity
        and down / len(sequences[query]) >= coverage
        and across / len(sequences[target]) >= target_coverage
    }


def taken(sequences, order="length", given=0, sizes=None):
    """The first of each set of equal sequences, in the order in which they are taken."""
    totals = {}
    for letters, size in zip(sequences, sizes or [1] * len(sequences), strict=True):
        totals[letters] = totals.get(letters, 0) + size
    weight = {"length": len, "size": totals.get, "input": lambda _: 0}[order]
    firsts = [sequences.index(letters) for letters in totals]
    return sorted(firsts, key=lambda at: (0, 0) if at < given else (1, -weight(sequences[at])))


def greedy(sequences, links, order, given=0):
    """The number of each sequence's representative."""
    chosen, representatives = {}, []
    for at in order:
        linked = [other for other in representatives if (at, other) in links and at >= given]
        linked = [other for other in linked if other < given] or linked
        chosen[at] = max(linked, key=lambda other: links[at, other], default=at)
        representatives += [at] * (not linked)
    return [chosen[sequences.index(letters)] for letters in sequences]


def single(sequences, links, order, given=0):
    chosen = {}
    for first in order:
        waiting = [first]
        while waiting:
            if (at := waiting.pop()) not in chosen:
                chosen[at] = first
                waiting += [
                    other
                    for other in order
                    if max(at, other) >= given and ((at, other) in links or (other, at) in links)
                ]
    return [chosen[sequences.index(letters)] for letters in sequences]
