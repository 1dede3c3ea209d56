"""Flat arrays against Python's lists."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyswgpu.base.arrays import Ragged
from pyswgpu.base.limits import LIMITS


@given(
    items=st.lists(st.tuples(st.integers(0, 200), st.integers(0, 5) | st.integers(0, 200))),
    dtype=st.sampled_from([np.uint8, np.int32, np.int64]),
)
def test_ragged_items_are_copied_whole(items, dtype):
    data = np.random.default_rng(0).integers(0, 250, 400).astype(dtype)
    starts, lengths = np.array(items, np.int64).reshape(-1, 2).T
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(LIMITS, "long_stretch_bytes", 50)
        patch.setattr(LIMITS, "copied_bytes", 128)
        flat = Ragged(data, starts, lengths).flat()
    assert flat.tolist() == [value for at, count in items for value in data[at : at + count]]
