"""Fits the Dirichlet mixture from which profiles are built, and prints its module.

Domains are aligned with their SCOP40 superfamilies. From the columns of the relatives that one
round finds, or two, the mixture is to foretell the residues of the others. Superfamilies with a
query of the held-out set are left out. The alignments rest on the present mixture, so a new fit
differs a little. Write it to another file first, as this imports the module.
"""

import argparse
import re
from collections import defaultdict
from pathlib import Path

import numpy as np
import scop40
from homologs import read

from pyswgpu import Aligner
from pyswgpu.model import profiles
from pyswgpu.model.statistics.background import AMINO_ACIDS, FREQUENCIES
from pyswgpu.model.statistics.mixture import observations

KINDS, STEPS, BATCH = 24, 2500, 384
MODULE = '''"""Written by benchmarks/fit_mixture.py. A line has
a kind of column's weight, and its pseudocounts for ARNDCQEGHILKMFPSTWYV, in thousandths."""

TABLE = """
{}
"""'''


def residues(letters):
    return profiles.residues(np.frombuffer(letters.encode(), np.uint8))


def laid_on_queries(hits, domains):
    """By query and target."""
    rows = defaultdict(dict)
    for hit in hits:
        row = np.full(len(domains[hit.query_id]), profiles.ABSENT, np.uint8)
        target, down, across = residues(domains[hit.target_id]), hit.query_start, hit.target_start
        for digits, operation in re.findall(r"(\d+)(.)", hit.cigar):
            length = int(digits)
            if operation in "=X":
                row[down : down + length] = target[across : across + length]
            down, across = down + length * (operation != "D"), across + length * (operation != "I")
        rows[hit.query_id][hit.target_id] = row
    return rows


def examples(domains, rng):
    """For each alignment, its columns' counts, and those of the remoter relatives."""
    groups, size = defaultdict(dict), sum(map(len, domains.values()))
    for name, letters in domains.items():
        groups[scop40.group(name, scop40.SUPERFAMILY)][name] = letters
    for name in scop40.queries(domains, 50, 25):
        groups.pop(scop40.group(name, scop40.SUPERFAMILY), None)
    searches = {}, {"rounds": 2}, {"rounds": 3, "inclusion_evalue": 0.1, "max_evalue": 3}
    with Aligner() as aligner:
        for group in (each for each in groups.values() if len(each) >= 5):
            names = rng.permutation(list(group))[: int(3 * len(group) ** 0.5)].tolist()
            queries = {name: group[name] for name in names}
            *early, late = (
                laid_on_queries(aligner.homologs(queries, group, db_size=size, **each), group)
                for each in searches
            )
            for name, near in (item for each in early for item in each.items()):
                if far := [row for target, row in late[name].items() if target not in near]:
                    counts = profiles.weighted_counts(np.array(list(near.values())))
                    seen, variety = profiles.observed(counts)
                    wanted = profiles.counted(np.array(far), np.full(len(far), len(far) ** -0.6))
                    yield np.stack([observations(variety)[:, None] * seen, wanted])


def log_gamma(x):
    """By Stirling's series, less a constant."""
    y = x + 3
    return (y - 0.5) * np.log(y) - y + 1 / (12 * y) - np.log(x * (x + 1) * (x + 2))


def digamma(x):
    y = x + 3
    return np.log(y) - 0.5 / y - 1 / (12 * y * y) - 1 / x - 1 / (x + 1) - 1 / (x + 2)


def gradient(logs, counts, wanted):
    """Of the log-likelihood of what is wanted, by the logarithms of the table's numbers."""
    prior = np.exp(logs[:, 1:])
    after = prior + counts[:, None]
    prior_total, total = prior.sum(axis=1), after.sum(axis=2)
    fits = logs[:, 0] + (log_gamma(after) - log_gamma(prior)).sum(axis=2)
    kinds = np.exp(fits - log_gamma(total) + log_gamma(prior_total))
    kinds /= kinds.sum(axis=1, keepdims=True)
    means = after / total[..., None]
    by_chance = wanted / np.einsum("ck,ckr->cr", kinds, means)
    by_kind = np.einsum("cr,ckr->ck", by_chance, means)
    by_fit = kinds * (by_kind - (kinds * by_kind).sum(axis=1, keepdims=True))
    slopes = digamma(after) - digamma(prior) - (digamma(total) - digamma(prior_total))[..., None]
    direct = (kinds / total)[..., None] * (by_chance[:, None] - by_kind[..., None])
    by_prior = (by_fit[..., None] * slopes + direct).sum(axis=0)
    return np.column_stack([by_fit.sum(axis=0), by_prior * prior])


def fit(counts, wanted, rng):
    """With Adam, from kinds that each favour one residue."""
    favoured = np.eye(len(AMINO_ACIDS))[np.arange(KINDS) % len(AMINO_ACIDS)]
    start = np.log(6 * FREQUENCIES + 2 * favoured) + rng.normal(0, 0.3, favoured.shape)
    logs, mean, square = np.column_stack([np.zeros(KINDS), start]), 0, 0
    useful = np.flatnonzero(wanted.any(axis=1))
    for step in range(STEPS):
        some = rng.choice(useful, BATCH)
        slope = gradient(logs, counts[some], wanted[some])
        mean, square = 0.9 * mean + 0.1 * slope, 0.99 * square + 0.01 * slope**2
        logs += 0.04 * min(1, (step + 1) / 50) * (1 - step / STEPS) * mean / np.sqrt(square + 1e-12)
    table = np.exp(logs)
    table[:, 0] /= table[:, 0].sum()
    return np.rint(1000 * table[np.argsort(-table[:, 0])]).astype(int).clip(1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the real data; see docs/performance.md")
    domains, rng = read(parser.parse_args().data / "scop40.fa.gz"), np.random.default_rng(0)
    table = fit(*np.hstack(list(examples(domains, rng))), rng)
    print(MODULE.format("\n".join(" ".join(map(str, row)) for row in table.tolist())))


if __name__ == "__main__":
    main()
