"""Simulates mates from a genome, for benchmarks/mapping.py.

A sample differs from the genome by planted SNPs and indels, and its reads by errors as well. A
read's name says where it came from: NUMBER_RECORD_FIRST_SECOND, with each mate's leftmost position.
"""

from dataclasses import dataclass

import numpy as np

from pyswgpu.formats import joining, text
from pyswgpu.inputs.reading import read_all

BASES = np.frombuffer(b"ACGT", np.uint8)
CODES = np.full(256, 4, np.uint8)
CODES[BASES] = range(4)
AT_ONCE = 100_000


@dataclass
class Sample:
    """`origins` has the position in the genome of each letter, as `snps` and `indels` do."""

    codes: np.ndarray
    origins: np.ndarray
    starts: np.ndarray
    snps: np.ndarray
    indels: np.ndarray


def sample_of(path, share, seed):
    """Plants differences at this share of the positions. A tenth are indels, of 2 letters on
    average."""
    random, letters = np.random.default_rng(seed), read_all(path, "targets").letters
    codes = CODES[letters.data]
    sites = np.unique(random.integers(0, len(codes), int(share * len(codes))))
    sites = sites[codes[sites] < 4]
    kind, sizes = random.random(len(sites)), random.geometric(0.5, len(sites))
    snps, inserted, deleted = kind >= 0.1, kind < 0.05, (kind >= 0.05) & (kind < 0.1)
    codes[sites[snps]] = (codes[sites[snps]] + random.integers(1, 4, snps.sum())) % 4
    copies = np.ones(len(codes), np.int8)
    copies[sites[inserted]] += sizes[inserted].astype(np.int8)
    for at in range(int(sizes.max(initial=0))):
        copies[(sites[deleted & (sizes > at)] + at).clip(max=len(codes) - 1)] = 0
    copies[codes == 4] = 1
    origins = np.repeat(np.arange(len(codes), dtype=np.uint32), copies)
    codes, new = codes[origins], np.flatnonzero(np.diff(origins) == 0) + 1
    codes[new] = random.integers(0, 4, len(new))
    return Sample(codes, origins, letters.starts, sites[snps], sites[~snps])


def write_pairs(paths, sources, pairs, errors, length=150, insert=(400, 50), seed=1):
    """`sources` lists samples, their shares, and whether they are of the genome. The others'
    reads are named as from record -1."""
    random = np.random.default_rng(seed)
    with open(paths[0], "wb") as first, open(paths[1], "wb") as second:
        for done in range(0, pairs, AT_ONCE):
            count = min(AT_ONCE, pairs - done)
            parts = [
                _fragments(random, sample, int(share * count) + 1, length, insert, is_own)
                for sample, share, is_own in sources
            ]
            order = random.permutation(count)
            codes, places = (np.concatenate(column)[order] for column in zip(*parts, strict=True))
            wrong = random.random(codes.shape, np.float32) < errors
            codes[wrong] = (codes[wrong] + random.integers(1, 4, wrong.sum())) % 4
            doubted = wrong & (random.random(codes.shape, np.float32) < 0.5)
            qualities = np.where(doubted, np.uint8(44), np.uint8(70))
            numbers = np.arange(done, done + count), *places.T
            name = [part for column in numbers for part in (b"_", text.integers(column))]
            for mate, file in enumerate((first, second)):
                fields = b"@r", *name[1:], b"/%d\n" % (mate + 1), BASES[codes[:, mate]], b"\n+\n"
                file.writelines(joining.lines([*fields, qualities[:, mate], b"\n"], count))


def _fragments(random, sample, count, length, insert, is_own):
    """Returns the codes of both mates, and the record and their positions in it."""
    sizes = random.normal(*insert, 2 * count + 100).astype(np.int64).clip(length)
    lefts = random.integers(0, len(sample.codes) - sizes)
    starts = np.column_stack([lefts, lefts + sizes - length])
    codes = np.lib.stride_tricks.sliding_window_view(sample.codes, length)[starts]
    origins = sample.origins[starts].astype(np.int64)
    records = np.searchsorted(sample.starts, origins, "right") - 1
    rows = np.flatnonzero((codes < 4).all(axis=(1, 2)) & (records[:, 0] == records[:, 1]))[:count]
    codes, records = codes[rows], records[rows, 0]
    positions = origins[rows] - sample.starts[records, None] + 1
    codes[:, 1] = 3 - codes[:, 1, ::-1]
    swapped = random.random(count) < 0.5
    codes[swapped], positions[swapped] = codes[swapped, ::-1], positions[swapped, ::-1]
    return codes, np.column_stack([records if is_own else 0 * records - 1, positions])
