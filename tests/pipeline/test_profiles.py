"""Profiles: their files, the rounds that build them, and the alignments that they give."""

import gzip
import io
import math
import random
import re
import threading

import numpy as np
import pytest
from Bio import Align, AlignIO, SeqIO
from homology_reference import BLASTP, encoded, expected_hits, posterior_mean, rows_of_hits
from reference import reverse_complement
from support import DATA, PROTEIN, letters_by_id, mutated, random_letters, table, tool, write_fasta

from pyswgpu import InputError, Profile
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.homologs import calibration, searching
from pyswgpu.jobs.homologs import inclusion
from pyswgpu.model.statistics.background import AMINO_ACIDS
from pyswgpu.model.statistics.mixture_table import TABLE
from pyswgpu.pipeline import pipeline
from pyswgpu.plan import pacing

QUERIES, PROTEINS = DATA / "queries.fa", DATA / "proteins.fa"
ROWS = {
    "first": "MKV-LAAGIVGLCWHDEYRTNPQFS",
    "second": "MRVALSAGLVG--WHDEFKTNPEFT",
    "third": "-KI-LAAGIIGMCWHEDYRSNPQY-",
}
TARGETS = ["AAMKILSAGLVGLCWHDEYKSNPEFTAA", "MKVLAAGIVGWHEDY"]


def substituted(rng, letters, rate, fixed=()):
    return "".join(
        rng.choice(PROTEIN) if rng.random() < rate and at not in fixed else a
        for at, a in enumerate(letters)
    )


@pytest.fixture(scope="module")
def family():
    """A query, near relatives, and far ones that share only what the family conserves."""
    rng = random.Random(11)
    ancestor, fixed = random_letters(rng, 150, PROTEIN), set(rng.sample(range(150), 30))
    targets = {
        f"near{n}": mutated(rng, substituted(rng, ancestor, 0.7, fixed), PROTEIN, 0.03)
        for n in range(30)
    }
    targets |= {f"far{n}": substituted(rng, ancestor, 1, fixed) for n in range(20)}
    targets |= {f"other{n}": random_letters(rng, 200, PROTEIN) for n in range(300)}
    return {"query": ancestor, "alone": random_letters(rng, 80, PROTEIN)}, targets


def test_rounds_find_remote_relatives_and_no_others(device, family, tmp_path):
    queries, targets = family
    with device.aligner() as aligner:
        once = aligner.homologs(queries, targets, max_evalue=1e-4)
        thrice = aligner.homologs(
            queries, targets, max_evalue=1e-4, rounds=3, save_profiles=tmp_path / "p"
        )
        again = aligner.homologs(tmp_path / "p", targets, max_evalue=1e-4)
    with device.aligner(max_memory="1M") as aligner:
        assert list(aligner.homologs(queries, targets, max_evalue=1e-4, rounds=3)) == list(thrice)
    assert len(once) < 40
    assert set(thrice.target_id) == {name for name in targets if not name.startswith("other")}
    assert list(again) == list(thrice)


def test_rounds_stop_when_nothing_is_new_and_choose_only_at_the_end(cpu, family):
    queries, targets = family
    with cpu.aligner() as aligner:
        few, many = (
            next(aligner.stream_homologs(queries, targets, rounds=n))._results for n in (5, 500)
        )
        every = aligner.homologs(queries, targets, rounds=3)
        assert list(aligner.homologs(queries, targets, rounds=3, top=2)) == list(every[:2])
        assert list(aligner.homologs(queries, targets, rounds=3, max_evalue=1e-20)) == list(
            every[every.evalue < 1e-20]
        )
        assert list(aligner.homologs(queries, targets, rounds=3, inclusion_evalue=1e-200)) == list(
            aligner.homologs(queries, targets)
        )
    assert few.cells == many.cells


@pytest.mark.parametrize("most_cells", [inclusion._MOST_CELLS, 1000])
def test_a_profile_owes_nothing_to_those_built_beside_it(cpu, family, most_cells, monkeypatch):
    """With 1,000 cells, each query's hits are only sampled."""
    (queries, targets), rng = family, random.Random(2)
    whole = queries["query"]
    queries = [whole[20:], queries["alone"], mutated(rng, whole, PROTEIN, 0.1), whole[:110]]
    monkeypatch.setattr(inclusion, "_MOST_CELLS", most_cells)

    def found(some):
        hits = aligner.homologs(some, targets, rounds=3)
        assert hits.first_round.max(initial=2) > 1
        return [(hit.target_id, hit.score, hit.cigar, hit.evalue) for hit in hits]

    with cpu.aligner() as aligner:
        apart = [hit for query in queries for hit in found([query])]
        assert found(queries) == apart
        monkeypatch.setattr(LIMITS, "laid_cells", 400)
        monkeypatch.setattr(calibration, "_SCORES_AT_ONCE", 1)
        assert found(queries) == apart


def test_long_batches_fill_every_slot_of_a_device_without_tapes(cpu, family, monkeypatch):
    """A CPU has two slots, both of which a long batch would take. Here it poses as a GPU."""
    queries, targets = [family[0]["query"]] * 2, family[1]
    with cpu.aligner() as aligner:
        expected = list(aligner.homologs(queries, targets, rounds=3))
    together, search = threading.Barrier(2, timeout=60), searching.search

    def search_beside_another(*arguments):
        together.wait()
        return search(*arguments)

    monkeypatch.setattr(searching, "search", search_beside_another)
    monkeypatch.setattr(pacing, "filling_rows", lambda info: 0)
    monkeypatch.setattr(pacing.Pacer, "is_short", lambda *arguments: False)
    monkeypatch.setattr(pipeline, "_SMALL_CELLS", 0)
    monkeypatch.setattr(LIMITS, "batch_candidates", 1)
    with cpu.aligner() as aligner:
        assert list(aligner.homologs(queries, targets, rounds=3)) == expected


def test_a_profile_searches_translated_dna(cpu, family):
    (queries, targets), rng = family, random.Random(1)
    genome = "".join(
        encoded(rng, targets[name]) + "TAAT" * 50 for name in targets if "other" not in name
    )
    with cpu.aligner() as aligner:
        once, thrice = (aligner.homologs(queries, [genome], rounds=n) for n in (1, 3))
    assert len(once) < len(thrice) == 50
    assert set(thrice.frame) == {1, 2, 3}


def test_an_end_that_gains_nothing_stays_out_of_the_profile(cpu, tmp_path):
    """The tail's columns score 0, and its last one 1."""
    rng = random.Random(4)
    domain = random_letters(rng, 100, PROTEIN)
    relative, found = substituted(rng, domain, 0.3, range(95, 100)), []
    with cpu.aligner() as aligner:
        for tail in ("", "GVCT" * 8 + "S"):
            sides = [domain + "A" * 33], [relative + tail]
            assert aligner.homologs(*sides, correction=False).query_end == 100 + len(tail)
            aligner.homologs(*sides, correction=False, rounds=2, save_profiles=tmp_path / "p")
            found.append(Profile.read(tmp_path / "p").scores.tolist())
    assert found[0] == found[1]


def test_a_hit_that_only_just_got_in_counts_less(cpu, tmp_path):
    rng = random.Random(6)
    query = random_letters(rng, 100, PROTEIN)
    target, scores = substituted(rng, query, 0.6), []
    with cpu.aligner() as aligner:
        evalue = aligner.homologs([query], [target], db_size=1000)[0].evalue
        for size in (1000, 1000 * 0.05 / evalue):
            scores += aligner.homologs(
                [query], [target], rounds=2, db_size=size, inclusion_evalue=0.1
            ).score.tolist()
    assert scores[1] < 0.8 * scores[0]


@pytest.mark.parametrize("letters", ["IV", "DEKRQ", AMINO_ACIDS])
def test_scores_are_the_mixtures_odds(letters):
    """Every column has each of the letters once, so that the rows weigh alike."""
    rows = [letters[at:] + letters[:at] for at in range(len(letters))]
    mixture = np.array(TABLE.split(), int).reshape(-1, 21) / 1000
    count = 1.9 * (len(letters) - 1 + 0.3) ** 0.43 / len(letters)
    chances = posterior_mean(mixture, [count * (a in letters) for a in AMINO_ACIDS])
    usual = posterior_mean(mixture, [0] * 20)
    expected = [1.15 * math.log(a / b) / 0.3176 for a, b in zip(chances, usual, strict=True)]
    assert np.abs(Profile.from_alignment(rows).scores - expected).max() < 0.6


def as_files():
    items = ROWS.items()
    a3m = {
        name: "".join(
            b.lower().strip("-") if a == "-" else b for a, b in zip(ROWS["first"], row, strict=True)
        )
        for name, row in items
    }
    blocks = ["".join(f"{name:<9}{row[at : at + 15]}\n" for name, row in items) for at in (0, 15)]
    return {
        "fasta": "".join(f">{name}\n{row}\n" for name, row in items),
        "a3m": "#24\t1\n>ss_pred\nHHH\n"
        + "".join(f">{name}\n{row}\n" for name, row in a3m.items())
        + "\0",
        "stockholm": "# STOCKHOLM 1.0\n#=GF DE\n" + "\n".join(blocks).replace("-", ".") + "//\n",
        "clustal": "CLUSTAL W (1.83) multiple sequence alignment\n\n\n" + "\n".join(blocks),
    }


@pytest.mark.parametrize("kind", as_files())
@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace(" ", "\xa0").encode(),
        str.encode,
        lambda text: gzip.compress(text.replace("\n", "\r\n").encode("utf-8-sig")),
    ],
)
def test_every_form_of_an_alignment_gives_one_profile(cpu, kind, saved, tmp_path):
    (path := tmp_path / "family").write_bytes(saved(as_files()[kind]))
    expected = Profile.from_alignment(ROWS)
    assert (expected.id, expected.sequence) == ("first", ROWS["first"].replace("-", ""))
    assert np.array_equal(Profile.read(path).scores, expected.scores)
    with cpu.aligner() as aligner:
        hits = aligner.homologs(path, TARGETS, msa=kind in ("fasta", "a3m"))
        assert list(hits) == list(aligner.homologs([expected], TARGETS))
        assert hits[0].score > aligner.homologs([expected.sequence], TARGETS)[0].score


def test_biopythons_alignments_are_taken(cpu):
    text, expected = as_files()["fasta"], Profile.from_alignment(ROWS)
    for alignment in (
        AlignIO.read(io.StringIO(text), "fasta"),
        Align.read(io.StringIO(text), "fasta"),
    ):
        profile = Profile.from_alignment(alignment)
        assert (profile.id, profile.scores.tolist()) == ("first", expected.scores.tolist())
        with cpu.aligner() as aligner:
            hits = aligner.homologs(alignment, TARGETS, msa=True)
            assert list(hits) == list(aligner.homologs(expected, TARGETS))


def test_a_database_is_no_alignment(cpu):
    with cpu.aligner() as aligner, pytest.raises(InputError, match="lost the alignment's gaps"):
        aligner.homologs(aligner.load(TARGETS), TARGETS, msa=True)


def test_only_the_gaps_of_a_first_row_give_way_to_the_best_letters(tmp_path):
    rows = ["a MKA-LE", *(f"{name} MRWHLD" for name in "bcdefgh"), "#=GC RF xxxxxx"]
    (tmp_path / "marked").write_text("\n".join(["# STOCKHOLM 1.0", *rows, "//\n"]))
    assert Profile.read(tmp_path / "marked").sequence == "MKAHLE"


def test_saved_profiles_overwrite_no_input(cpu, tmp_path):
    path = write_fasta(tmp_path / "mine.fa", TARGETS)
    before = path.read_bytes()
    with cpu.aligner() as aligner, open(path) as file:
        for source in (path, file, aligner.load(path)):
            for sides in ((source, TARGETS), (TARGETS, source)):
                with pytest.raises(InputError, match="is an input"):
                    aligner.homologs(*sides, save_profiles=path)
    assert path.read_bytes() == before


@pytest.mark.parametrize("times", [2, 10])
def test_a_profile_in_larger_units_finds_the_same_relatives(device, family, times, tmp_path):
    (queries, targets), rng = family, random.Random(times)
    targets = targets | {f"long{n}": random_letters(rng, 900, PROTEIN) for n in range(30)}
    with device.aligner() as aligner:
        hits = aligner.homologs(
            {"query": queries["query"]}, targets, rounds=3, save_profiles=tmp_path / "p"
        )
        large = Profile(times * Profile.read(tmp_path / "p").scores, queries["query"])
        for options in ({"rounds": 2}, {}):
            found = aligner.homologs(large, targets, max_evalue=0.01, **options)
            assert set(found.target_id) == set(hits.target_id)
        traced, bare = (
            aligner.homologs(large, targets, correction=False, score_only=only)
            for only in (False, True)
        )
    assert traced.evalue.tolist() == bare.evalue.tolist()
    assert traced.score[0] >= times * hits.score[0]


def test_an_empty_query_hides_no_later_alignment(cli, tmp_path):
    queries = write_fasta(tmp_path / "q.fa", [TARGETS[0], "", TARGETS[1]])
    cli("homologs", queries, write_fasta(tmp_path / "t.fa", TARGETS), "-o", tmp_path / "all.sto")
    assert [each[0].id for each in AlignIO.parse(tmp_path / "all.sto", "stockholm")] == ["s0", "s2"]
    tool("hmmbuild", "--amino", tmp_path / "all.hmm", tmp_path / "all.sto")


def test_profiles_and_sequences_mix(cpu):
    profile = Profile.from_alignment(ROWS)
    with cpu.aligner() as aligner:
        mixed = aligner.homologs({"a": TARGETS[0], "b": profile, "c": TARGETS[1]}, TARGETS)
        apart = [
            hit
            for each in ({"a": TARGETS[0]}, {"b": profile}, {"c": TARGETS[1]})
            for hit in aligner.homologs(each, TARGETS)
        ]
    assert list(mixed) == apart
    assert set(mixed.query_id) == {"a", "b", "c"}


def test_scores_under_psiblasts_pssm_are_exact_and_no_lower_than_its_own(cpu, tmp_path):
    query = write_fasta(tmp_path / "q.fa", [list(letters_by_id(QUERIES).values())[2]])
    tool("makeblastdb", "-in", PROTEINS, "-dbtype", "prot", "-out", tmp_path / "db")
    both = (
        "-db",
        tmp_path / "db",
        "-comp_based_stats",
        0,
        "-evalue",
        1e-3,
        "-outfmt",
        "6 sseqid score",
    )
    saved = "-out_pssm", tmp_path / "checkpoint", "-out_ascii_pssm", tmp_path / "ruvc.pssm"
    tool("psiblast", "-query", query, *both, "-num_iterations", 2, *saved)
    theirs = table(tool("psiblast", "-in_pssm", tmp_path / "checkpoint", *both)[0])
    lines = [line.split() for line in (tmp_path / "ruvc.pssm").read_text().splitlines()]
    lines = [words for words in lines if len(words) == 44]
    rows = [dict(zip(AMINO_ACIDS, map(int, words[2:22]), strict=True)) for words in lines]
    targets = {name: letters_by_id(PROTEINS)[name] for name, _ in theirs}
    with cpu.aligner() as aligner:
        hits = aligner.homologs(tmp_path / "ruvc.pssm", targets, correction=False)
    letters = "".join(words[1] for words in lines)
    assert set(rows_of_hits(hits)) == expected_hits(
        [letters], [*targets.values()], BLASTP, 1, 1, rows_of=lambda *_: rows
    )
    ours = dict(zip(hits.target_id, hits.score, strict=True))
    assert len(theirs) > 3 and set(hits.query_id) == {"ruvc"}
    assert all(ours[name] >= int(score) for name, score in theirs)


@pytest.fixture
def models():
    from pyhmmer import easel, plan7

    def text(name, rows, alphabet):
        sequences = [
            easel.TextSequence(name=key.encode(), sequence=row) for key, row in rows.items()
        ]
        alignment = easel.TextMSA(name=name.encode(), sequences=sequences).digitize(alphabet)
        plan7.Builder(alphabet).build_msa(alignment, plan7.Background(alphabet))[0].write(
            file := io.BytesIO()
        )
        return file.getvalue().decode()

    amino = easel.Alphabet.amino()
    return [
        text("one", ROWS, amino),
        text("two", {"x": TARGETS[0]}, amino),
        text("dna", {"x": "ACGTTGCA"}, easel.Alphabet.dna()),
    ]


def test_hmmer_models_many_to_a_file(cli, models, tmp_path):
    (path := tmp_path / "models").write_text(models[0] + models[1])
    targets = write_fasta(tmp_path / "t.fa", TARGETS)
    rows = table(
        cli("homologs", path, targets, "--top", 1, "--columns", "query,target,query_length").out
    )
    assert rows[1:] == [["one", "s0", "24"], ["two", "s0", "28"]]
    (tmp_path / "one").write_text(models[0])
    first_match = [float(word) for word in re.search(r"(?m)^ +1 +(.*)", models[0])[1].split()[:20]]
    background_of_m = 0.0237718
    expected = round((-first_match[PROTEIN.index("M")] - np.log(background_of_m)) / 0.3176)
    assert Profile.read(tmp_path / "one").scores[0, AMINO_ACIDS.index("M")] == expected
    for text, message in (
        (models[0] + models[1][:900], "HMM 2: the file ends inside it"),
        (models[2], "HMM 1: it is a model of nucleotides"),
    ):
        path.write_text(text)
        assert f"{path}, {message}" in cli("homologs", path, targets, status=1).err


@pytest.mark.parametrize(
    ("kind", "old", "new", "message"),
    [
        (
            "fasta",
            "NPEFT",
            "NPEF",
            "alignment 1: row 2 (second) has 24 columns, but the first has 25",
        ),
        ("a3m", "NPQY-", "NPQY", "row 3 (third) has 23 columns"),
        ("fasta", "NPEFT", "NP3FT", "row 2 (second) has the character '3'"),
        ("stockholm", "//\n", "", "alignment 1: the file ends inside it"),
        ("stockholm", "NPEFT", "NPE", "row second has 23 columns, but the first has 25"),
        ("clustal", "third    EDYRSNPQY-\n", "", "row third has 15 columns"),
    ],
)
def test_a_flawed_alignment_is_refused(cli, kind, old, new, message, tmp_path):
    (path := tmp_path / "family").write_text(as_files()[kind].replace(old, new))
    assert message in cli("homologs", path, PROTEINS, "--msa", status=1).err


def test_a_pssm_cut_anywhere_is_refused(cpu, tmp_path):
    with cpu.aligner() as aligner:
        aligner.homologs(["MKVW"], TARGETS, save_profiles=tmp_path / "p")
    text = (tmp_path / "p").read_text()
    assert Profile.read(tmp_path / "p").scores[3].tolist() == [
        BLASTP.pairs["W", b] for b in AMINO_ACIDS
    ]
    for size in range(1, text.index("PSI Gapped"), 7):
        (tmp_path / "cut").write_text(text[:size])
        with pytest.raises(InputError, match="cut"):
            Profile.read(tmp_path / "cut")
    (tmp_path / "cut").write_text(re.sub(r" +2 K .*\n", "", text))
    with pytest.raises(InputError, match="PSSM 1: expected position 2"):
        Profile.read(tmp_path / "cut")


def test_profiles_are_for_protein_queries_of_homologs(cli, tmp_path):
    (path := tmp_path / "family").write_text(as_files()["stockholm"])
    (model := tmp_path / "model").write_text("HMMER3/f [3.3.2 | Nov 2020]\nNAME  family\n")
    assert "only homologs takes" in cli(model, PROTEINS, status=1).err
    assert "only homologs takes" in cli("homologs", PROTEINS, model, status=1).err
    assert (
        "are for proteins"
        in cli("homologs", path, DATA / "lambda.fa", "--alphabet", "dna", status=1).err
    )
    with pytest.raises(InputError, match="holds nucleotides"):
        Profile.from_alignment(["ACGTTGCA-ACGTAGCTAGC"] * 3)
    for scores, message in (
        ([[1] * 19], "rows of 20"),
        ([[0.5] * 20], "whole numbers"),
        ([[np.nan] * 20], "whole numbers"),
    ):
        with pytest.raises(InputError, match=message):
            Profile(scores)


@pytest.mark.parametrize("kind", ["protein", "translated", "dna"])
def test_hits_are_laid_on_the_query(cpu, kind, tmp_path):
    rng, alphabet = random.Random(kind), "ACGT" if kind == "dna" else PROTEIN
    query = random_letters(rng, 160, alphabet)
    relatives = [mutated(rng, query[10 * n :], alphabet, 0.15) for n in range(8)]
    targets = [encoded(rng, each) if kind == "translated" else each for each in relatives]
    targets = [
        reverse_complement(each) if n % 2 and kind != "protein" else each
        for n, each in enumerate(targets)
    ]
    with cpu.aligner() as aligner:
        hits = aligner.homologs(
            {"q": query}, [(f"t{n % 7}", each) for n, each in enumerate([*targets, targets[0]])]
        )
    hits.write(tmp_path / "q.a3m"), hits.write(tmp_path / "q.sto")
    first, *rows = SeqIO.parse(tmp_path / "q.a3m", "fasta")
    stockholm = AlignIO.read(tmp_path / "q.sto", "stockholm")
    assert (first.id, first.seq) == ("q", query)
    assert (
        len(rows)
        == len(hits)
        == len(stockholm) - 1
        == len(Align.read(tmp_path / "q.sto", "stockholm")) - 1
    )
    marks = stockholm.column_annotations["reference_annotation"]
    assert marks.replace("x", "") and [a != "-" for a in stockholm[0]] == [
        mark == "x" for mark in marks
    ]
    for row, padded, hit, number in zip(rows, stockholm[1:], hits, hits.target_index, strict=True):
        columns = re.sub("[a-z]", "", str(row.seq))
        assert len(columns) == len(query)
        assert len(columns) - len(columns.lstrip("-")) == hit.query_start
        assert sum(map(str.__eq__, columns, query)) == sum(
            map(int, re.findall(r"(\d+)=", hit.cigar))
        )
        assert str(row.seq).replace("-", "").upper() in relatives[number % 8]
        assert (
            "".join(a for a, mark in zip(padded, marks, strict=True) if mark == "x" or a != "-")
            == row.seq
        )
    tool("hmmbuild", tmp_path / "a.hmm", tmp_path / "q.sto")
    tool("hmmbuild", "--informat", "a2m", tmp_path / "b.hmm", tmp_path / "q.a3m")


def test_the_plot_shows_the_depth(cli, tmp_path):
    cli("homologs", QUERIES, PROTEINS, "--query-range", "1:3", "--plot", tmp_path / "p.svg")
    assert (tmp_path / "p.svg").read_text().count("<!-- depth -->") == 2
