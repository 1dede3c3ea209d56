"""Matrices by name and from files."""

import pytest
from Bio.Align import substitution_matrices

from pyswgpu import Aligner, InputError
from pyswgpu.model.scoring import matrices


@pytest.mark.parametrize("name", sorted(set(substitution_matrices.load()) - {"SCHNEIDER"}))
def test_named_matrices_are_biopythons(name):
    assert matrices.load(name.lower()).scores == dict(substitution_matrices.load(name).items())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("  A C\nA 1 0\nC 0\n", "line 3: 1 scores for 2 columns"),
        ("  A C\nA 1 0\n", "no row for C"),
        ("  A C\nA 1 x\nC 0 1\n", "line 2: 'X' is not a number"),
        ("  A C\nA 1 0\nA 0 1\n", "line 3: a second row"),
        (">s\nACGT\n", "line 1: expected the column letters"),
        ("# nothing\n", "holds no matrix"),
    ],
)
def test_bad_matrix_files(tmp_path, text, cause):
    (tmp_path / "matrix").write_text(text)
    with pytest.raises(InputError, match=cause):
        Aligner(matrix=tmp_path / "matrix")
