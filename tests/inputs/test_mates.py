"""`Reads` brings mates together, from two files or one, wherever the blocks end."""

import gzip
import random
from pathlib import Path

import pytest
from support import random_letters

from pyswgpu import InputError, OptionError
from pyswgpu.base.limits import LIMITS
from pyswgpu.cli.main import main
from pyswgpu.inputs.mates import Reads, are_mates, without_numbers
from pyswgpu.inputs.parsers import bulk
from pyswgpu.inputs.reading import read_all
from pyswgpu.inputs.records import packing

STYLES = {
    "casava": "M1:7:FC:1:{n} {mate}:N:0:ACGT",
    "slash": "r{n}/{mate}",
    "sra": "SRR1.{n} {n} length=9",
    "sra-numbered": "SRR1.{n}.{mate}\tspot {n}",
    "underscore": "r_{n}_{mate}",
}


@pytest.fixture(autouse=True, params=[1, 3, 1000])
def _in_blocks(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(packing, "BLOCK_RECORDS", request.param)
    monkeypatch.setattr(LIMITS, "prepared_block_records", request.param)
    monkeypatch.setattr(bulk, "CHUNK_BYTES", 170 * request.param)


def records(style="slash", pairs=20):
    """Interleaved. The second reads are longer, so that two files' blocks end at other pairs."""
    rng, made = random.Random(1), []
    for n in range(1, pairs + 1):
        for mate in (1, 2):
            letters = random_letters(rng, rng.randint(0, 20 * mate))
            qualities = random_letters(rng, len(letters), "#5?I")
            made.append((STYLES[style].format(n=n, mate=mate), letters, qualities))
    return made


def written(name, some):
    Path(name).write_text("".join(f"@{t}\n{s}\n+\n{q}\n" for t, s, q in some))
    return name


def named(name, titles):
    return written(name, [(title, "ACGT", "IIII") for title in titles.split()])


def spelled(block):
    letters = block.letters
    return [
        (block.titles.text(row), letters.text(row), block.qualities[at : at + n].tobytes().decode())
        for row, (at, n) in enumerate(zip(letters.starts, letters.lengths, strict=True))
    ]


def pairs_of(reads):
    assert reads.are_pairs
    found = []
    for block in reads.blocks():
        assert block.first == len(found) and len(block) % 2 == 0
        assert (block.letters.data[block.letters.starts + block.lengths] == ord("\n")).all()
        found += spelled(block)
    return found


@pytest.mark.parametrize("style", STYLES)
def test_two_files_and_one_give_the_same_pairs(style):
    both = records(style)
    assert pairs_of(Reads(written("1.fq", both[::2]), written("2.fq", both[1::2]), False)) == both
    for said in (True, False):
        assert pairs_of(Reads(written("both.fq", both), None, said)) == both


def test_collections_and_prepared_databases(cpu):
    both = records()
    sides = {"1": both[::2], "2": both[1::2], "both": both}
    for name, some in sides.items():
        assert main(["prepare", written(f"{name}.fq", some), "-o", f"{name}.pswdb"]) == 0
    with cpu.aligner() as aligner:
        loaded = aligner.load("2.fq")
    for first, second in (iter(sides["1"]), "2.pswdb"), ("1.pswdb", loaded), ("1.fq", sides["2"]):
        assert pairs_of(Reads(first, second, False)) == both
    for source in "both.pswdb", iter(both):
        assert pairs_of(Reads(source, None, False)) == both


@pytest.mark.parametrize("count", [0, 1, 7, 100])
@pytest.mark.parametrize("kind", ["two", "one", "single"])
def test_the_leading_records_come_again(kind, count):
    every = records()[:: 2 if kind == "single" else 1]
    if kind == "two":
        reads = Reads(written("1.fq", every[::2]), written("2.fq", every[1::2]), False)
    else:
        reads = Reads(written("1.fq", every), None, False)
    assert spelled(reads.leading(count)) == every[:count]
    assert reads.are_pairs == (kind != "single")
    assert [record for block in reads.blocks() for record in spelled(block)] == every


@pytest.mark.parametrize(
    ("titles", "are_pairs"),
    [
        ("a/1 a/2", True),
        ("a a", True),
        ("a a b b", True),
        ("a/1 a/2 a/1 a/2", True),
        ("SRR1.1 SRR1.1 SRR1.2 SRR1.2", True),
        ("a", False),
        ("a a a", False),
        ("a a a a", False),
        ("a/1 b/1", False),
        ("read_1 read_2", False),
        ("read/1 read/2 read/3", False),
        ("SRR1.1 SRR1.2 SRR1.3 SRR1.4", False),
        ("a/1 a/2 b/1 b/2 c d", False),
    ],
)
def test_which_files_look_interleaved(titles, are_pairs):
    reads = Reads(named("r.fq", titles), None, False)
    assert reads.are_pairs == are_pairs
    assert sum(map(len, reads.blocks())) == len(titles.split())


def test_no_reads_give_one_empty_block():
    Path("none.gz").write_bytes(gzip.compress(b""))
    for given in ("none.gz", [], False), ([], None, True), ("none.gz", None, False):
        reads = Reads(*given)
        assert len(reads.leading(5)) == 0
        assert [len(block) for block in reads.blocks()] == [0]


@pytest.mark.parametrize("count", [0, 1, 6, 19])
@pytest.mark.parametrize("step", [1, -1])
def test_unequal_counts_are_refused(count, step):
    longer, shorter = (records()[side::2] for side in (0, 1)[::step])
    Path("short.gz").write_bytes(gzip.compress(Path(written("s", shorter[:count])).read_bytes()))
    with pytest.raises(InputError) as refusal:
        pairs_of(Reads(*(written("long.fq", longer), "short.gz")[::step], False))
    assert str(refusal.value) == (
        f"long.fq, record {count + 1} ({longer[count][0]}): has no mate, since short.gz ends after "
        f"{count} records"
    )


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ("a b c d", "a b c e", r"2.fq, record 4 \(e\): is not the mate of d, .* in 1.fq"),
        ("a1 b1", "a1 c1", r"2.fq, record 2 \(c1\)"),
        ("a/1", "a.2", r"2.fq, record 1 \(a.2\)"),
        ("a a b b c d d", None, r"1.fq, record 5 \(c\): .* the next record is d"),
        ("a a b b c", None, r"1.fq, record 5 \(c\): the file ends before"),
        ("a", None, r"1.fq, record 1 \(a\): the file ends before"),
    ],
)
def test_a_read_without_its_mate_is_named(first, second, cause):
    with pytest.raises(InputError, match=cause):
        pairs_of(Reads(named("1.fq", first), second and named("2.fq", second), not second))


def test_other_refusals():
    Path("2.fa").write_text(">a\nACGT\n")
    with pytest.raises(InputError, match=r"2.fa, record 1 \(a\): has no qualities"):
        pairs_of(Reads(named("1.fq", "a"), "2.fa", False))
    with pytest.raises(OptionError, match="not both"):
        Reads("1.fq", "1.fq", True)


def test_a_record_is_placed_in_its_own_file():
    reads = Reads(named("1.fq", "a/1 b/1"), named("2.fq", "a/2 b/2"), False).leading(4)
    assert [reads.place(row) for row in (2, 3)] == ["1.fq, record 2 (b/1)", "2.fq, record 2 (b/2)"]


def test_numbers_go_only_where_both_have_them():
    firsts = read_all(named("1.fq", "a/1 b.1 c_1 d1 e/1 /1 f/2"), "reads").ids
    seconds = read_all(named("2.fq", "a/2 b.2 c_2 d2 e/1 /2 f/1"), "reads").ids
    bare = without_numbers(firsts, seconds)[1]
    assert " ".join(map(bare.text, range(7))) == "a b c d2 e/1 /2 f/1"
    assert are_mates(firsts, seconds).tolist() == [True, True, True, False, True, False, False]
