"""A device counts the letters of hits as plain loops do."""

import random
from collections import Counter
from contextlib import closing
from itertools import accumulate, groupby

import numpy as np
import pytest
from support import PROTEIN, random_letters, related

from pyswgpu.base.arrays import Ragged
from pyswgpu.base.limits import LIMITS
from pyswgpu.device.device import Device
from pyswgpu.engine import tallies
from pyswgpu.engine.homologs.counting import Alignments, weighted_counts
from pyswgpu.engine.task import Task
from pyswgpu.model.statistics.background import AMINO_ACIDS

GAINS = -4, -64, -128, -64  # small enough that intervals often tie


def random_hit(rng, length):
    """Returns a start in the query, an operation for each column, and the target's letters."""
    start, operations = rng.randrange(length), "X"
    while (room := length - start - len(operations.replace("D", ""))) and rng.random() < 0.97:
        operations += rng.choice("==XXDI") * rng.randint(1, min(room, 4))
    operations = operations.rstrip("DI")
    return start, operations, random_letters(rng, len(operations.replace("I", "")), "ACDEX")


def laid(profile, start, operations, letters):
    """Returns the residues by position, within the best interval found by trying them all."""
    letters, at, columns, gains = iter(letters), start, [], []
    for before, operation in zip("X" + operations, operations, strict=False):
        letter = operation != "I" and next(letters)
        is_residue = operation in "=X" and letter != "X"
        if operation in "DI":
            gains.append(GAINS[3 if before in "DI" else 2])
        else:
            gains.append(
                64 * profile[at][AMINO_ACIDS.index(letter)] + GAINS[0] if is_residue else GAINS[1]
            )
        columns.append((at, letter) if is_residue else None)
        at += operation != "D"
    sums = [0, *accumulate(gains)]
    intervals = ((stop, first) for stop in range(1, len(sums)) for first in range(stop))
    stop, first = max(
        intervals, key=lambda ends: (sums[ends[0]] - sums[ends[1]], -ends[0], ends[1])
    )
    return dict(filter(None, columns[first:stop]))


def shares_of(rows, trusts, length):
    seen = [Counter(row[at] for row in rows if at in row) for at in range(length)]
    counts = np.zeros((length, 20))
    for row, trust in zip(rows, trusts, strict=True):
        weight = sum(1 / (seen[at][letter] * len(seen[at])) for at, letter in row.items())
        for at, letter in row.items():
            counts[at, AMINO_ACIDS.index(letter)] += trust * weight / len(row)
    return counts / counts.sum()


def packed(items, dtype):
    return Ragged.packed(np.concatenate(items).astype(dtype), np.array([*map(len, items)]))


@pytest.mark.parametrize("cap", [1 << 20, 1 << 28], ids=["1M", "256M"])
@pytest.mark.emulated(cap=1 << 28)
def test_weighted_counts_of_trimmed_hits(device, cap):
    """Under the cap, the long query's rows come in parts, and its tables lie on the host."""
    rng, lengths = random.Random(1), [1, 70, 9000 if cap == 1 << 20 else 300, 33]
    profiles = [np.random.default_rng(each).integers(-2, 3, (each, 20)) for each in lengths]
    rows, expected = [], []
    for number, length in enumerate(lengths):
        query = random_letters(rng, length, PROTEIN + "X" * (length > 1))
        hits = [random_hit(rng, length) for _ in range(40)]
        trusts = [rng.random() for _ in range(41)]
        own = [{at: letter for at, letter in enumerate(query) if letter != "X"}]
        own += [laid(profiles[number].tolist(), *hit) for hit in hits]
        expected.append(shares_of(own, trusts, length))
        rows += [
            (number, *each) for each in zip([(0, "=" * length, query), *hits], trusts, strict=True)
        ]
    runs = [
        [4 * len([*same]) + "=XDI".index(kind) for kind, same in groupby(hit[1])]
        for _, hit, _ in rows
    ]
    given = Alignments(
        np.array([number for number, _, _ in rows]),
        packed([[*hit[2].encode()] for _, hit, _ in rows], np.uint8),
        packed(runs, np.int32),
        np.array([hit[0] for _, hit, _ in rows]),
        np.array([trust for _, _, trust in rows]),
        np.array(lengths),
        np.concatenate(profiles).astype(np.int16),
        GAINS,
    )
    with closing(Device(device.backend(), cap)) as opened:
        found = weighted_counts(given, Task(opened, None, None, None))
        assert opened.peak_bytes <= cap
    for own, wanted in zip(np.split(found, np.cumsum(lengths)[:-1]), expected, strict=True):
        np.testing.assert_allclose(own / own.sum(), wanted, rtol=1e-9)


@pytest.mark.emulated
def test_composition_is_judged_alike_from_a_devices_counts(device, monkeypatch):
    sequences = related(random.Random(2), [90] * 9, "QQQQQQNNNNSX" + PROTEIN[:6])
    counted, on_device = [], tallies._on_device

    def noting(*arguments):
        counted.append(on_device(*arguments))
        return counted[-1]

    monkeypatch.setattr(tallies, "_on_device", noting)
    with device.aligner() as aligner:
        on_host = aligner.search(sequences[:2], sequences)
        monkeypatch.setattr(LIMITS, "device_letters", {"cpu": 0, "gpu": 0})
        assert not counted and list(aligner.search(sequences[:2], sequences)) == list(on_host)
    assert counted[0] is not None and on_host._results.hits.discount.any()
