"""Flat arrays against Python's lists."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyswgpu.base.arrays import Ragged, merged_intervals
from pyswgpu.base.limits import LIMITS


@given(
    items=st.lists(st.tuples(st.integers(0, 200), st.integers(0, 5) | st.integers(0, 200)))
    | st.lists(st.tuples(st.integers(0, 200), st.sampled_from([0, 0, 6, 6, 6, 5, 2]))),
    dtype=st.sampled_from([np.uint8, np.int32, np.int64]),
)
def test_ragged_items_are_copied_whole(items, dtype):
    data = np.random.default_rng(0).integers(0, 250, 400).astype(dtype)
    starts, lengths = np.array(items, np.int64).reshape(-1, 2).T
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(LIMITS, "long_interval_bytes", 50)
        patch.setattr(LIMITS, "copied_bytes", 128)
        flat = Ragged(data, starts, lengths).flat()
    assert flat.tolist() == [value for at, count in items for value in data[at : at + count]]


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 30), st.integers(1, 8))))
def test_merged_intervals_are_the_runs_of_linked_positions(intervals):
    owner, start, length = np.array(intervals, np.int32).reshape(-1, 3).T
    order, firsts = merged_intervals(owner, start, start + length)
    covered = {(own, at + step) for own, at, count in intervals for step in range(count)}
    linked = {(own, at + step) for own, at, count in intervals for step in range(1, count)}
    beginnings = zip(owner[order[firsts]].tolist(), start[order[firsts]].tolist(), strict=True)
    assert list(beginnings) == sorted(covered - linked)
