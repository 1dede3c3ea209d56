"""Matrices by name and from files."""

import gzip

import pytest
from Bio.Align import substitution_matrices
from support import CASES

from pyswgpu import Aligner, InputError, OptionError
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


def test_a_matrix_file_is_opened_like_any_input(tmp_path):
    text = str(substitution_matrices.load("PAM30")).replace("\n", "\r\n")
    (tmp_path / "matrix").write_bytes(gzip.compress(text.encode("utf-16")))
    assert matrices.load(tmp_path / "matrix").scores == matrices.load("PAM30").scores


def test_arrays_and_dicts(cpu):
    array = substitution_matrices.load("BLOSUM62")
    triangle = {(a + b).lower(): int(score) for (a, b), score in array.items() if a <= b}
    for table in (array, dict(array.items()), triangle):
        assert matrices.load(table).scores == matrices.load("BLOSUM62").scores
    lopsided = {("A", "A"): 1, ("C", "C"): 1, ("A", "C"): 0.5, ("C", "A"): -2}
    with cpu.aligner(
        matrix={a + b: 0 for a in "GTN" for b in "ACGTN"} | lopsided,
        mode="global",
        strand="forward",
    ) as aligner:
        assert aligner.scores(["A", "C"], ["A", "C"]).tolist() == [[1, 0.5], [-2, 1]]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"AA": 1, "CC": 1}, "no score for .'A', 'C'."),
        ({"AA": 1, "aa": 2}, "two scores"),
        ({"AA": float("nan")}, "finite number"),
        ({"A": {"A": 1}}, "pairs of single letters"),
        (substitution_matrices.load("SCHNEIDER"), "pairs of single letters"),
        ({}, "empty"),
        ([[1]], "not list"),
    ],
)
def test_bad_tables(table, cause):
    with pytest.raises(OptionError, match=cause):
        Aligner(matrix=table)


@pytest.mark.simulates
def test_gap_costs_that_have_evalues_are_named(cli):
    words = *[CASES / "reported/one.faa"] * 2, "--matrix=BLOSUM45", "--columns=evalue", "-q"
    done = cli(*words)
    assert done.out == "evalue\nNA\n" and "gap-open 15 and gap-extend 2 have them" in done.err
    assert "gap-open 15" in cli(*words, "--max-evalue=1", status=2).err
    done = cli(*words, "--gap-open=15", "--gap-extend=2")
    assert float(done.out.split()[1]) < 1e-30 and not done.err
    assert not cli(*words, "--mode=global").err
