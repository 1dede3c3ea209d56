"""Simulates long reads from a genome, for benchmarks/long_reads.py.

A read's name says where it came from: NUMBER_RECORD_START_STOP_STRAND. One with a structural
variant has _KIND_POSITION_SIZE after that.
"""

import numpy as np
from simulate_reads import BASES, CODES

from pyswgpu.inputs.reading import read_all

KINDS = "deletion", "insertion", "inversion"
SIZES, FLANKS = (50, 10_000), (1500, 6000)


def with_errors(random, codes, share):
    """A third each are substitutions, insertions and deletions."""
    sites = np.unique(random.integers(0, len(codes), random.binomial(len(codes), share)))
    kinds, codes, copies = random.integers(0, 3, len(sites)), codes.copy(), np.ones(len(codes), int)
    wrong = sites[kinds == 0]
    codes[wrong] = (codes[wrong] + random.integers(1, 4, len(wrong))) % 4
    copies[sites[kinds == 1]], copies[sites[kinds == 2]] = 2, 0
    codes, new = np.repeat(codes, copies), np.cumsum(copies)[sites[kinds == 1]] - 1
    codes[new] = random.integers(0, 4, len(new))
    return codes


def _interval(random, letters, length):
    """Returns a record, a start in it and the codes from there on, which have no N."""
    while True:
        position = int(random.integers(0, len(letters.data) - length))
        if (codes := CODES[letters.data[position : position + length]]).max() < 4:
            record = int(np.searchsorted(letters.starts, position, "right")) - 1
            return record, position - int(letters.starts[record]), codes


def _with_a_variant(random, letters):
    kind, size = KINDS[random.integers(3)], int(np.exp(random.uniform(*np.log(SIZES))))
    before, after = random.integers(*FLANKS, 2)
    covered = size * (kind != "insertion")
    record, start, codes = _interval(random, letters, before + covered + after)
    middle = {
        "deletion": codes[:0],
        "insertion": random.integers(0, 4, size, np.uint8),
        "inversion": 3 - codes[before : before + size][::-1],
    }[kind]
    changed = np.concatenate([codes[:before], middle, codes[before + covered :]])
    return record, start, len(codes), changed, f"_{kind}_{start + before}_{size}"


def fastq(genome, numbers, length, errors):
    """Returns the reads of these numbers. With no length, each has a structural variant."""
    random, letters = np.random.default_rng(numbers.start), read_all(genome, "targets").letters
    quality, records = 33 + round(-10 * np.log10(max(errors, 1e-4))), []
    for number in numbers:
        if length:
            (record, start, codes), span, more = _interval(random, letters, length), length, ""
        else:
            record, start, span, codes, more = _with_a_variant(random, letters)
        codes, strand = with_errors(random, codes, errors), "+-"[random.integers(2)]
        text = BASES[codes if strand == "+" else 3 - codes[::-1]].tobytes()
        name = f"{number}_{record}_{start}_{start + span}_{strand}{more}".encode()
        records.append(b"@%s\n%s\n+\n%s\n" % (name, text, bytes([quality]) * len(text)))
    return b"".join(records)
