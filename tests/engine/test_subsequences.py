"""The bound by common subsequences lists exactly what a plain matrix says, and loses no link."""

import math
import random
from contextlib import closing

import numpy as np
import pytest
from reference import reverse_complement
from support import DNA, PROTEIN, mutated, random_letters

from pyswgpu.base.limits import LIMITS
from pyswgpu.device.device import Device
from pyswgpu.engine import subsequences
from pyswgpu.engine.selection import Selection
from pyswgpu.engine.task import Setup, Task
from pyswgpu.model.scoring.choices import ScoringOptions
from pyswgpu.model.sequences import Sequences, terminated_words
from pyswgpu.plan.subsequences import ONE, Demand


def credited_length(query, target, flank, credit):
    """The longest common subsequence, in which rows that are left out at either end earn credit."""
    earned = np.ceil(credit * np.arange(len(query) + 1).clip(max=flank))
    column, letters = earned, np.array(list(query))
    for letter in target:
        diagonal = np.append(0, column[:-1] + (letters == letter))
        column = np.maximum.accumulate(np.maximum(column, diagonal))
    return (column + earned[::-1]).max()


def may_pass(query, target, selection, demand):
    shares = selection.min_coverage, selection.min_target_coverage
    down, across = (
        math.ceil(round(a * len(b), 6)) for a, b in zip(shares, (query, target), strict=True)
    )
    if len(target) < int(selection.min_identity * shares[0] * len(query)):
        return False
    if shares[1] and len(target) > math.ceil(len(query) / (selection.min_identity * shares[1])):
        return False
    length = credited_length(query, target, len(query) - down, demand.credit / ONE)
    columns = max(down, across)
    return length * ONE >= demand.identity * columns + demand.credit * max(len(query) - columns, 0)


def listed(device, alphabet, queries, targets, selection, most, before=None, cap=0.5):
    scoring = ScoringOptions(alphabet=alphabet).for_sequences()
    setup = Setup(scoring, (False, True) if alphabet == "dna" else (False,))
    sides = (terminated_words([each.encode() for each in side]) for side in (queries, targets))
    with closing(Device(device.backend(), cap)) as own:
        task = Task(own, setup, *(Sequences.nameless("some", side) for side in sides))
        pairs, settled = subsequences.listed(task, selection, np.arange(len(queries)), most, before)
    return sorted(zip(pairs.query.tolist(), pairs.target.tolist(), strict=True)), sorted(settled)


@pytest.mark.emulated
@pytest.mark.parametrize(
    ("alphabet", "selection"),
    [
        ("protein", Selection(min_identity=0.55, min_coverage=0.8, min_target_coverage=0.8)),
        ("protein", Selection(min_identity=0.7, min_coverage=0.3, min_target_coverage=1)),
        ("dna", Selection(min_identity=0.85, min_coverage=0.8, min_target_coverage=0.7)),
    ],
)
def test_against_a_plain_matrix(device, alphabet, selection, monkeypatch):
    rng, letters = random.Random(1), DNA if alphabet == "dna" else PROTEIN
    lengths = 1, 17, 32, 33, 90, 120, 150, 190, 200, 256, 257, 540
    queries = [random_letters(rng, length, letters) for length in lengths]
    targets = [
        mutated(rng, each[rng.randrange(len(each) // 5 + 1) :], letters, rng.uniform(0.05, 0.8))
        for each in queries * 14
    ]
    strands = [str] + [reverse_complement] * (alphabet == "dna")
    targets = [rng.choice(strands)(each) for each in targets] + [""]
    demand = Demand.of(selection.min_identity, alphabet)
    expected = [
        (row, column)
        for row, query in enumerate(queries)
        for column, target in enumerate(targets)
        if target and any(may_pass(own(query), target, selection, demand) for own in strands)
    ]
    assert len(queries) < len(expected) < len(targets)
    given = device, alphabet, [*queries, ""], targets, selection, len(targets)
    assert listed(*given) == (expected, list(range(len(queries) + 1)))

    monkeypatch.setattr(LIMITS, "subsequence_cells", {"cpu": 1e6, "gpu": 1e6})
    assert listed(*given, cap=8 << 20)[0] == expected
    before = np.array([rng.randrange(len(targets)) for _ in given[2]])
    wanted = {pair for pair in expected if pair[1] < before[pair[0]]}
    assert wanted <= set(listed(*given, before)[0]) <= set(expected)


def test_queries_with_too_many_pairs_are_left(device):
    rng = random.Random(2)
    queries = [random_letters(rng, 200, PROTEIN) for _ in range(2)]
    targets = [mutated(rng, each, PROTEIN, 0.02) for each in [queries[0]] * 6 + [queries[1]] * 5]
    selection = Selection(min_identity=0.9, min_coverage=0.8)
    pairs, settled = listed(device, "protein", queries, targets, selection, 5)
    assert pairs == [(1, target) for target in range(6, 11)] and settled == [1]


@pytest.mark.parametrize("left_out", [(20, 0), (0, 20), (7, 13), (0, 0)])
def test_links_that_only_just_pass_are_found(device, left_out):
    """Nothing but the identical columns is in common, wherever the alignment lies."""
    rng = random.Random(3)
    core = random_letters(rng, 100 - sum(left_out), "CFHWY")
    query = "".join("I" if at % 4 == 2 else letter for at, letter in enumerate(core))
    target = "".join("V" if at % 4 == 2 else letter for at, letter in enumerate(core))
    query = "D" * left_out[0] + query + "D" * left_out[1]
    target = "L" * left_out[1] + target + "L" * left_out[0]
    with device.aligner() as aligner:
        found = aligner.cluster([query], min_identity=0.75, representatives_from=[target])
    assert found.representative_index.tolist() == [-1] and found.identity.tolist() == [0.75]


def test_the_targets_may_take_half_of_a_small_cap(cpu):
    rng = random.Random(4)
    given = [random_letters(rng, 16, PROTEIN) for _ in range(60_000)]
    with cpu.aligner(max_memory="2M", mode="global") as aligner:
        changed = [each[:-1] + "X" for each in given[:40]]
        found = aligner.cluster(changed, min_identity=0.75, representatives_from=given)
    assert (found.representative_index + len(given)).tolist() == list(range(40))
