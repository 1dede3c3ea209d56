"""The Python interface."""

import pickle

import numpy as np
import pandas as pd
import pytest
from Bio import SeqIO
from support import DATA

from pyswgpu import Aligner, DeviceError, InputError, OptionError
from pyswgpu.formats.tsv import COLUMNS

QUERIES, PROTEINS = DATA / "queries.fa", DATA / "proteins.fa"


@pytest.fixture(scope="module")
def aligner(cpu):
    with cpu.aligner() as shared:
        yield shared


def test_every_kind_of_source_gives_the_same_hits(aligner):
    expected = list(aligner.search(QUERIES, PROTEINS, top=2))
    database, records = aligner.load(PROTEINS), list(SeqIO.parse(QUERIES, "fasta"))
    assert len(expected) == 16 and len(database) == 500
    for queries in (
        str(QUERIES),
        records,
        ((r.id, bytes(r.seq)) for r in records),
        aligner.load(records),
    ):
        assert list(aligner.search(queries, database, top=2)) == expected
    assert [hit for hits in aligner.stream(QUERIES, database, top=2) for hit in hits] == expected


def test_columns_match_the_hits_and_the_table(aligner):
    hits = aligner.search(QUERIES, PROTEINS, top=3, query_range=(2, 6), target_range=(100, None))
    assert hits.query_index.tolist() == [2, 2, 2, 3, 3, 3, 4, 4, 4, 5, 5, 5]
    assert np.array_equal(
        aligner.scores(QUERIES, PROTEINS)[hits.query_index, hits.target_index], hits.score
    )
    ends = [f"{side}_{end}" for side in ("query", "target") for end in ("id", "start", "end")]
    for name in [*ends, "strand", "score", "cigar", "identity", "evalue", "bitscore"]:
        assert hits.to_pandas()[name].tolist() == [getattr(hit, name) for hit in hits]
        assert getattr(hits, name).tolist() == [getattr(hit, name) for hit in hits]
    assert list(hits[hits.score > 300]) == [hit for hit in hits if hit.score > 300]
    assert hits[::-1][0] == hits[-1] and hits[0].query_id in str(hits[0])
    with pytest.raises(IndexError):
        hits[12]


def test_to_pandas_offers_every_tsv_column(aligner, tmp_path):
    hits = aligner.search(QUERIES, PROTEINS, top=2, query_range=(0, 3))
    hits.write(tmp_path / "hits", columns=list(COLUMNS))
    written = pd.read_csv(tmp_path / "hits", sep="\t", keep_default_na=False, na_values="NA")
    written[["query_start", "target_start"]] -= 1
    written["first_round"] = written["first_round"].fillna(0)
    pd.testing.assert_frame_equal(
        hits.to_pandas(list(COLUMNS)), written, check_dtype=False, rtol=0.005
    )
    assert hits.to_pandas("query_index, target_id").columns.tolist() == ["query_index", "target_id"]
    assert hits[:0].to_pandas(list(COLUMNS)).shape == (0, len(COLUMNS))
    with pytest.raises(OptionError, match="needs the traceback"):
        aligner.align_pairs(["ACGT"], ["ACGT"], score_only=True).to_pandas(["gaps"])


def test_score_only_leaves_out_what_needs_a_traceback(aligner):
    hits = aligner.align_pairs(["ACGT"], ["ACGT"], score_only=True)
    assert (hits[0].score, hits[0].cigar, hits[0].query_start) == (8, None, None)
    with pytest.raises(AttributeError, match="only scores"):
        hits.cigar  # noqa: B018


def test_write_gives_the_command_lines_bytes(aligner, cli, tmp_path):
    hits = aligner.search(QUERIES, PROTEINS)
    for name in ("tsv", "blast6", "paf", "pairwise"):
        hits.write(tmp_path / "hits", name)
        assert (tmp_path / "hits").read_text() == cli(QUERIES, PROTEINS, "--format", name).out


def test_nothing_in_gives_nothing_out(aligner):
    assert len(aligner.search([], ["ACGT"])) == len(aligner.search(["ACGT"], [])) == 0
    assert aligner.align_pairs([], []).cigar.tolist() == []
    assert aligner.scores([], ["A", "C"]).shape == (0, 2)
    assert aligner.align("", "ACGT") is None


@pytest.mark.parametrize(
    ("query", "target", "score"),
    [
        ("acgu", "ACGT", 8),
        ("ACGTNNACGT", "ACGTNRACGT", 14),
        ("HEAGAWGHEE", "PAWHEAE", 17),
        ("WKHV", "EWKHVL", 28),  # spelled in IUPAC codes, but its partner is a protein
        ("WUW", "EWXW", 21),
    ],
)
def test_the_alphabet_follows_the_content(aligner, query, target, score):
    assert aligner.align(query, target).score == score


def test_dna_against_protein_needs_the_alphabet_named(cpu):
    with cpu.aligner(matrix="BLOSUM62") as aligner, pytest.raises(InputError, match="holds DNA"):
        aligner.align("ACGT" * 30, "MKVLLE")
    with cpu.aligner(alphabet="protein") as aligner:
        assert aligner.align("ACGT" * 30, "MKCLLE").score == 9


def test_signs_of_costs_are_ignored(cpu):
    with cpu.aligner(
        mode="global", mismatch=4, gap_open=-3, gap_extend=-1, strand="forward"
    ) as aligner:
        assert aligner.align("AAACAAAGG", "AAATAAA").score == 12 - 4 - 5


def test_a_closed_aligner_refuses_work_but_its_hits_live_on(cpu):
    with cpu.aligner() as aligner:
        hit = aligner.align("ACGT", "ACGT")
    assert "4/4" in str(hit)
    with pytest.raises(DeviceError, match="closed"):
        aligner.align("ACGT", "ACGT")


@pytest.mark.parametrize(
    "options", [{"mode": None}, {"match": "2"}, {"device": -1}, {"max_memory": 0}]
)
def test_bad_keywords(options):
    with pytest.raises(OptionError):
        Aligner(**options)


def test_a_pickled_hit_carries_only_its_own_sequences(aligner):
    hit = aligner.search(QUERIES, PROTEINS, top=3, target_range=(5, None))[7]
    pickled = pickle.dumps(hit)
    copy = pickle.loads(pickled)
    assert len(pickled) < 15_000 and copy == hit and str(copy) == str(hit)
    assert copy.to_alignment().format("fasta") == hit.to_alignment().format("fasta")
