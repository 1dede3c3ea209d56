"""A Series is a mapping from its index, and a DataFrame's labels are never sequences."""

import pandas as pd
import pytest

from pyswgpu import InputError, Profile

TABLE = pd.DataFrame({"name": ["a", "b"], "seq": ["MKVLAAGIVGLCWHDE", "MRVLSAGLVGCWHDE"]})
SERIES = TABLE.set_index("name")["seq"]
CALLS = {
    "search": lambda aligner, given: aligner.search(given, SERIES[:1]).query_id,
    "pairs": lambda aligner, given: aligner.align_pairs(list(SERIES), given).target_id,
    "homologs": lambda aligner, given: aligner.homologs(given, SERIES[:1], max_evalue=9).query_id,
    "find": lambda aligner, given: aligner.find(["CWHDE"], given).target_id,
    "load": lambda aligner, given: aligner.search(SERIES[:1], aligner.load(given)).target_id,
}


@pytest.fixture
def aligner(cpu):
    with cpu.aligner() as made:
        yield made


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_series_keeps_its_index_and_a_frame_is_refused(aligner, call):
    for index in (["a", "b"], [7, 3], ["columns", "columns"]):
        assert call(aligner, SERIES.set_axis(index)).tolist() == list(map(str, index))
    with pytest.raises(InputError, match=r"DataFrame .* zip\(table"):
        call(aligner, TABLE)
    assert call(aligner, zip(TABLE["name"], TABLE["seq"], strict=True)).tolist() == ["a", "b"]


def test_rows_and_missing_values_are_refused_by_place(aligner):
    with pytest.raises(InputError, match="record 1: expected str"):
        aligner.search(TABLE.itertuples(), SERIES)
    with pytest.raises(InputError, match="record 3: expected str"):
        aligner.search(SERIES.reindex(["a", "b", "c"]), SERIES)


def test_a_profile_goes_by_the_names_of_its_columns():
    letters = sorted("ARNDCQEGHILKMFPSTWYV")
    frame = pd.DataFrame([[5 if a == b else -1 for b in letters] for a in "MKW"], columns=letters)
    assert Profile(frame).sequence == "MKW"
    with pytest.raises(InputError, match="DataFrame"):
        Profile.from_alignment(TABLE)
