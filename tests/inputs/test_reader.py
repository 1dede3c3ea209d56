"""The reader gives every record exactly once, or an InputError that says where and why."""

import bz2
import gzip
import io
import lzma
import random
import re
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from Bio import SeqIO
from Bio.Seq import MutableSeq, Seq
from Bio.SeqIO.FastaIO import SimpleFastaParser
from Bio.SeqRecord import SeqRecord
from hypothesis import given, settings
from hypothesis import strategies as st
from support import CASES, DATA, PROTEIN, outside, random_letters

from pyswgpu import InputError
from pyswgpu.base import bgzf
from pyswgpu.base.compression import zstd
from pyswgpu.base.limits import LIMITS
from pyswgpu.inputs import reading
from pyswgpu.inputs.parsers import bulk
from pyswgpu.inputs.reading import read_all
from pyswgpu.inputs.records import packing

FILES = CASES / "files"
CLEAN = [(record.id, str(record.seq)) for record in SeqIO.parse(FILES / "clean.fa", "fasta")]
zstd_compress = partial(zstd.compress, options={zstd.CompressionParameter.checksum_flag: 1})
COMPRESSORS = [bytes, gzip.compress, bz2.compress, lzma.compress, zstd_compress]


def records(source):
    read = read_all(source, "queries")
    return [(read.ids.text(row), read.letters.text(row)) for row in range(len(read))]


@pytest.fixture(scope="module")
def from_bytes(tmp_path_factory):
    path = tmp_path_factory.mktemp("reader") / "input"

    def read(content):
        path.write_bytes(content)
        return records(path)

    return read


@pytest.mark.parametrize("path", sorted((FILES / "same").iterdir()), ids=lambda path: path.name)
def test_files_as_users_save_them(path):
    assert records(path) == CLEAN


@pytest.mark.parametrize(
    "encoding", ["utf-32", "utf-32-le", "utf-32-be", "utf-16", "utf-16-le", "utf-16-be"]
)
def test_wide_encodings_with_and_without_a_mark(from_bytes, encoding):
    assert from_bytes((FILES / "clean.fa").read_text().encode(encoding)) == CLEAN


@pytest.mark.parametrize(
    "pack",
    [
        lambda text: gzip.compress(bz2.compress(lzma.compress(text))),
        lambda text: zstd_compress(gzip.compress(text)),
        lambda text: lzma.compress(text[:50]) + bytes(8) + lzma.compress(text[50:]) + bytes(4),
        lambda text: b"P*M\x18\2\0\0\0ab" + zstd_compress(text[:50]) + zstd_compress(text[50:]),
    ],
    ids=["thrice", "twice", "padded-xz", "skippable-zstd"],
)
def test_nested_and_joined_compression(from_bytes, pack):
    assert from_bytes(pack((FILES / "clean.fa").read_bytes())) == CLEAN


@pytest.mark.parametrize("blank", ["\u00a0", "\u2009", "\u3000"])
def test_any_blank_ends_an_id(from_bytes, blank):
    content = f">caf\u00e0{blank}from a page\nACGT\n>b c{blank}d\nTT\n".encode()
    assert from_bytes(content) == [("caf\u00e0", "ACGT"), ("b", "TT")]


REFUSED = {
    "binary.fa": "binary data",
    "empty.fa": "is empty",
    "git-lfs-pointer.fa": "Git LFS",
    "header-glued-to-sequence.fa": r"record 2 \(seq2\): a '>' inside",
    "html-error-page.fa": "HTML",
    "quality-too-long.fq": "record 2: 87 letters but 90 qualities",
    "quality-too-short.fq": "record 2: 87 letters but",
    "rtf.fa": "RTF",
    "truncated-after-sequence.fq": "record 3: .* truncated",
    "truncated-gzip.fa.gz": "truncated",
    "truncated-in-quality.fq": "record 3: 64 letters but 44",
    "word-document.fa": "Office",
}


@pytest.mark.parametrize("path", sorted((FILES / "refuse").iterdir()), ids=lambda path: path.name)
def test_refusals_name_file_and_cause(path):
    with pytest.raises(InputError, match=f"^{re.escape(str(path))}.*{REFUSED[path.name]}.*$"):
        records(path)


def test_fastq_conformance_suite():
    paths = sorted(outside("cases/fastq-conformance").glob("*.fastq"))
    assert len(paths) == 29
    for path in paths:
        if path.name.startswith("error_"):
            with pytest.raises(InputError, match=rf"^{re.escape(str(path))}, record \d+.*: .+$"):
                records(path)
        else:
            assert records(path) == [(r.id, str(r.seq).upper()) for r in SeqIO.parse(path, "fastq")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"ACGTACGT\n>b\nACGT\n", "line 1: a sequence with no '>' header"),
        (b"first protein\nMKVLLEQWFP\n>b\nMKV\n", "line 2: a sequence with no '>' header"),
        (b"mkvlaagivg\n>b\nMKV\n", "line 1: a sequence with no '>' header"),
        (b" >a\nACGT\n>b\nACGT\n", "line 1: a header must begin its line"),
        (b">a\nMKV\nprotein2 kinase\nMKV\n", "record 1 .a.: '2' .* lost its '>'"),
        (b">a\nACGT\n>\nACGT\n", "record 2: the header has no name"),
        (b">a\nAC\0\0\0\0GT\n", r"record 1 .a.: '\\x00' after letter 2"),
        (b">a\nACGT\n@b\nACGT\n+\nIIII\n", "record 1 .a.: '@' after letter 4"),
        (b">a\nAC\xc3\xa9GT\n", "record 1 .a.: .* after letter 2"),
        (b"@a\nAC-T\n+\nIIII\n", "record 1 .a.: '-' after letter 2"),
        (b"@HD\tVN:1.6\na\t4\t*\n", "SAM data is damaged"),
        (zstd_compress(b">a\nAC\n")[:-2], "truncated"),
        (bz2.compress(b">a\nAC\n") + b"garbage", "damaged"),
        (lzma.compress(b">a\nAC\n") + lzma.compress(b">b\nAC\n")[:-9], "truncated"),
        (">a\nACGT\n".encode("utf-16")[:-1], "UTF-16"),
    ],
)
def test_what_could_lose_a_record_is_refused(from_bytes, content, cause):
    with pytest.raises(InputError, match=cause):
        from_bytes(content)


def bgzip(text):
    """Without the end block."""
    return b"".join(
        bgzf.block(text[at : at + bgzf.BLOCK]) for at in range(0, len(text), bgzf.BLOCK)
    )


def test_bgzip_without_its_end_block(from_bytes, caplog):
    block = bgzip(b">a\nACGT\n")
    assert from_bytes(block + bgzf.END + gzip.compress(b">b\nAC\n")) == [("a", "ACGT"), ("b", "AC")]
    assert not caplog.text
    for content, count in ((block, 1), (block + bgzf.END + block, 2)):
        caplog.clear()
        assert from_bytes(content) == [("a", "ACGT")] * count
        assert caplog.text.count("no BGZF end block") == 1
    caplog.clear()
    full_block_in_a_line = bgzip(b">a\n".ljust(bgzf.BLOCK, b"A"))
    for cut in (block[:-1], block + block[:1], full_block_in_a_line, bgzip(b"@a\nACGT\n")):
        with pytest.raises(InputError, match="truncated"):
            from_bytes(cut)
    assert not caplog.text


def test_bytes_after_gzip_are_left_out_unless_they_may_hold_records(from_bytes, caplog):
    member = gzip.compress(b">a\nACGT\n")
    for junk in (b"\n", b"\0\0\2index", b"<html>" * 50000):
        caplog.clear()
        assert from_bytes(member + junk) == [("a", "ACGT")]
        assert caplog.text.count("left out") == 1
    for more in (b"x" + member[1:], b"junk" + member, b">b\nAC\n", bz2.compress(b">b\nAC\n")):
        with pytest.raises(InputError, match="may hold records"):
            from_bytes(member + more)


@pytest.mark.parametrize("file_format", ["genbank", "embl"])
def test_annotated_formats(from_bytes, file_format):
    entries = [
        SeqRecord(
            Seq(letters), name, name, "a record", annotations={"molecule_type": "DNA"}
        ).format(file_format)
        for name, letters in CLEAN
    ]
    text = "".join(entries).encode()
    assert from_bytes(gzip.compress(text)) == CLEAN
    with pytest.raises(InputError, match=r"record 3: .*truncated"):
        from_bytes(text[:-20])
    with pytest.raises(InputError, match=r"record 1: .*closing"):
        from_bytes(text.replace(b"//\n", b"", 1))
    with pytest.raises(InputError, match=r"record 1: .*length"):
        from_bytes(text.replace(b"ccctgaccgc ", b"ccctgaccg  ", 1))


NAMES = st.text("abcXYZ019_|.>@+;é", min_size=1, max_size=6)
RECORDS = st.lists(st.tuples(NAMES, st.text("ACGTNacgtMKW*", max_size=90)), min_size=1, max_size=9)


@st.composite
def files(draw, compressors=COMPRESSORS):
    wanted, fastq, width = draw(RECORDS), draw(st.booleans()), draw(st.integers(1, 99))
    lines = []
    for name, letters in wanted:
        wrapped = [letters[at : at + width] for at in range(0, len(letters), width)] or [""]
        lines += [">@"[fastq] + name + draw(st.sampled_from(["", " text", "\t>x"])), *wrapped]
        if fastq:
            lines += ["+", *(draw(st.sampled_from("@+>I")) * len(line) for line in wrapped)]
    text = draw(st.sampled_from(["\n", "\r\n", "\r"])).join([*lines, ""])
    content = text.encode(draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16"])))
    return [(a, b.upper()) for a, b in wanted], draw(st.sampled_from(compressors))(content)


@given(file=files(), block=st.integers(1, 5), in_memory=st.sampled_from([0, 50, 1 << 20]))
def test_no_record_is_lost_or_invented(from_bytes, file, block, in_memory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(packing, "BLOCK_RECORDS", block)
        patch.setattr(LIMITS, "unspilled_source_bytes", in_memory)
        assert from_bytes(file[1]) == file[0]


def everything(path):
    try:
        read = read_all(path, "queries")
    except InputError as error:
        return str(error)
    qualities = None if read.qualities is None else read.qualities.tobytes()
    parts = read.ids, read.descriptions, read.letters
    return [part.text(row) for row in range(len(read)) for part in parts], qualities


@settings(max_examples=400)
@given(
    wanted=st.lists(
        st.tuples(st.text("ab>@+", min_size=1), st.text("ACgt*", max_size=30)), min_size=4
    ),
    layout=st.sampled_from(
        [
            ">{0}\n{1}\n",
            ">{0} x\ty\r\n{1}\r\n{1}\r\n",
            "@{0}\n{1}\n+\n{2}\n",
            "@{0} x\n{1}\n+{0} x\n{2}\n",
        ]
    ),
    flaw=st.sampled_from(
        [
            b"",
            b"",
            b"\n",
            b"\r",
            b" ",
            b"A",
            b"-",
            b"\0",
            b"\xe9",
            b"\n;",
            b"\n#",
            b"\n>P1;",
            b"\n>",
            b"\n@",
        ]
    ),
    at=st.integers(1, 300),
    chunk=st.integers(20, 150),
)
def test_bulk_splitting_agrees_with_the_parsers(tmp_path_factory, wanted, layout, flaw, at, chunk):
    path = tmp_path_factory.getbasetemp() / "bulk"
    text = "".join(
        layout.format(name, letters, "@" * len(letters)) for name, letters in wanted
    ).encode()
    path.write_bytes(text[:at] + flaw + text[at:])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bulk, "FORMATS", ())
        expected = everything(path)
    assert everything(path) == expected  # a small file is split whole, or not at all
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bulk, "CHUNK_BYTES", chunk)
        found = everything(path)
    assert found == expected or (isinstance(found, str) and isinstance(expected, str))


def random_fasta(rng):
    alphabet = rng.choice(["ACGT", "ACGTNacgtn", f"{PROTEIN}*"])
    width, lines = rng.choice([1, 7, 60, 1000]), []
    for _ in range(40):
        name = random_letters(rng, rng.randint(1, 9), "ab1|.>@#")
        letters = random_letters(rng, rng.choice([0, 1, width, rng.randrange(300)]), alphabet)
        lines.append(f">{name}" + rng.choice(["", " text", " two  >words", "\tx"]))
        lines += [letters[at : at + width] for at in range(0, len(letters), width)]
        lines += [""] * rng.choice([0, 0, 0, 1])
    return rng.choice(["\n", "\r\n"]).join([*lines, ""])


@pytest.mark.parametrize("seed", range(100))
def test_bulk_splitting_gives_what_biopython_does(seed, monkeypatch):
    rng = random.Random(seed)
    text = random_fasta(rng)
    monkeypatch.setattr(bulk, "CHUNK_BYTES", rng.randint(20, 2000))
    found = [
        (block.ids.text(row), block.descriptions.text(row), block.letters.text(row))
        for block in bulk.Splitter(io.BytesIO(text.encode()).readinto, "fasta", seed % 2)
        for row in range(len(block))
    ]
    expected = [
        (*re.match(r"(\S+)\s?(.*)", title).groups(), letters.upper())
        for title, letters in SimpleFastaParser(io.StringIO(text))
    ]
    is_long = len(text) - text.rfind("\n>") - 1 > bulk.CHUNK_BYTES
    assert found == expected[: -1 if is_long else None]  # a long last one is left to the parser


@pytest.mark.parametrize("name", ["proteins.fa", "reads.fq"])
@pytest.mark.parametrize("flaw", [b"", b"# a comment\n"])
def test_only_irregular_files_need_biopython(name, flaw, tmp_path):
    (tmp_path / name).write_bytes((DATA / name).read_bytes() + flaw)
    script = (
        "import sys; from pyswgpu.inputs.reading import read_all\n"
        "read_all(sys.argv[1], 'queries'); print('Bio' in sys.modules)"
    )
    said = subprocess.check_output([sys.executable, "-c", script, tmp_path / name], text=True)
    assert said == f"{bool(flaw)}\n"


@pytest.mark.parametrize("name", ["proteins.fa", "reads.fq"])
def test_plain_files_are_split_in_bulk(name, monkeypatch, tmp_path):
    path = tmp_path / name
    path.write_bytes((DATA / name).read_bytes() * 20)
    with monkeypatch.context() as patch:
        patch.setattr(bulk, "FORMATS", ())
        expected = everything(path)
    monkeypatch.setattr(bulk, "CHUNK_BYTES", 70000)
    blocks = list(reading.read_blocks(path, "queries"))
    assert len(blocks) > 10 and everything(path) == expected
    assert blocks[5].letters_after == pytest.approx(
        sum(b.lengths.sum() for b in blocks[6:]), rel=0.3
    )


def test_chunks_before_a_damaged_one_are_not_lost(monkeypatch, tmp_path):
    path, read = tmp_path / "cut.fq.gz", []
    whole = gzip.compress((DATA / "reads.fq").read_bytes() * 20)
    path.write_bytes(whole[:-20])
    monkeypatch.setattr(bulk, "CHUNK_BYTES", 70000)
    monkeypatch.setattr(LIMITS, "splitting_threads", 50)
    with pytest.raises(InputError, match="truncated"):
        read.extend(map(len, reading.read_blocks(path, "queries")))
    assert sum(read) > 3000


@given(file=files(COMPRESSORS[1:]), data=st.data())
def test_damaged_compressed_files_are_refused_or_whole(from_bytes, file, data):
    wanted, content = file
    at = data.draw(st.integers(6, len(content) - 1))
    rest = data.draw(st.sampled_from([b"", bytes([content[at] ^ 16]) + content[at + 1 :]]))
    try:
        assert from_bytes(content[:at] + rest) == wanted
    except InputError as error:
        assert "\n" not in str(error)


PIECES = st.sampled_from(
    [b">", b"@", b"+", b"\n", b"\n", b"ACGT", b" ", b"1", b"LOCUS ", b"ID   ", b"//"]
)


@given(content=st.lists(PIECES | st.binary(max_size=3), max_size=25).map(b"".join))
def test_any_bytes_give_records_or_one_line(from_bytes, content):
    try:
        found = from_bytes(content)
    except InputError as error:
        assert len(str(error).splitlines()) == 1
    else:
        assert 0 < len(found) <= content.count(b">") + content.count(b"@")
        assert all(name and re.fullmatch("[A-Z*]*", letters) for name, letters in found)


def test_empty_records_and_duplicate_ids_are_kept_and_counted(from_bytes, caplog, monkeypatch):
    monkeypatch.setattr(packing, "BLOCK_RECORDS", 2)
    found = from_bytes(b">a one\nAC\n>b\n>a two\nGT\n>c\n\n>a\nT\n")
    assert found == [("a", "AC"), ("b", ""), ("a", "GT"), ("c", ""), ("a", "T")]
    assert "2 empty record(s), the first being b" in caplog.text
    assert "2 duplicate id(s)" in caplog.text


def test_duplicates_are_counted_from_disk_among_many(caplog):
    assert len(read_all(((n % 299_990, "A") for n in range(300_000)), "queries")) == 300_000
    assert "10 duplicate id(s)" in caplog.text


def test_python_objects():
    items = ["acgt", b"ACGT", Seq("ACGT"), MutableSeq("AC-GT"), np.str_("AC\nGT")]
    items += [SeqRecord(Seq("ACGT"), id="r"), ("pair", Seq("ACGT")), SeqRecord(Seq("ACGT"))]
    assert records(iter(items)) == [(name, "ACGT") for name in [*"01234", "r", "pair", "7"]]
    assert records([]) == []


@pytest.mark.parametrize(
    "source", [[5], [("a", None)], [Seq(None, 5)], [("a", "AC", "I")], b"ACGT", 5, [("a\nb", "A")]]
)
def test_wrong_objects(source):
    with pytest.raises(InputError, match="the queries"):
        records(source)
