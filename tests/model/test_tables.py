"""What a table of hits says about its pairs, against Python's lists."""

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from pyswgpu.model.tables import HitTable

RECORDS = st.sampled_from([0, 1, 2, 2**24, 2**24 + 1, 2**31 - 1])


@given(st.lists(st.tuples(RECORDS, RECORDS)), st.sampled_from([np.int32, np.int64]))
@example([(0, 1), (2**24, 1)], np.int64)
def test_pairs_stay_apart_however_far_apart_their_records_are(pairs, dtype):
    pairs.sort(key=lambda pair: pair[0])
    query, target = np.array(pairs, dtype).reshape(-1, 2).T
    hits = HitTable(query, target, np.ones(len(pairs), np.int8), 0 * query, None)
    ranks = [pairs[:row].count(pair) for row, pair in enumerate(pairs)]
    assert hits.ranks_in_pairs().tolist() == ranks
    assert hits.first_in_pairs().tolist() == [rank == 0 for rank in ranks]
    distinct = list(dict.fromkeys(pairs))
    in_top = [pair in [it for it in distinct if it[0] == pair[0]][:2] for pair in pairs]
    assert hits.in_top_targets(2).tolist() == in_top
