"""Copies are found by their letters, never by their fingerprints alone."""

import random

import numpy as np
import pytest

from pyswgpu.model import copies
from pyswgpu.model.copies import Copies
from pyswgpu.model.sequences import terminated_words


@pytest.mark.parametrize("seed", range(5))
def test_each_copy_gets_the_first_equal_sequence(seed):
    rng = random.Random(seed)
    kinds = [bytes(rng.choices(b"ACGT", k=length)) for length in (8, 15, 90)]
    kinds += [each[:at] + b"N" + each[at + 1 :] for each in kinds for at in range(len(each))]
    words = rng.choices(kinds, k=300)
    found = Copies.among(terminated_words(words), 0)
    assert found.original.tolist() == [words.index(word) for word in words]
    originals = np.flatnonzero(~found.is_copy)[::-3]
    for most in (0, 2):
        equal = [
            [at for at, word in enumerate(words) if word == words[first]] for first in originals
        ]
        expected = [(row, at) for row, own in enumerate(equal) for at in own[: most or None]]
        assert [*zip(*found.spread(originals, most or None), strict=True)] == expected


def test_equal_fingerprints_prove_nothing(monkeypatch):
    monkeypatch.setattr(copies, "_mixed", np.zeros_like)
    monkeypatch.setattr(copies, "_LETTERS_AT_ONCE", 25)
    first = b"ACGTACGTAC"
    words = [first, first[:-1] + b"A", first + b"A", first, b"C" + first[1:], first]
    assert Copies.among(terminated_words(words), 0).original.tolist() == [0, 1, 2, 0, 4, 0]


def test_few_copies_are_not_worth_it():
    words = [b"", b"", b"AC", b"A" * 10, b"C" * 80, b"A" * 10]
    assert Copies.among(terminated_words(words), 0.1) is None
    assert Copies.among(terminated_words(words), 0.09).is_copy.tolist() == [0, 0, 0, 0, 0, 1]
    assert Copies.among(terminated_words(words[:3]), 0) is None
