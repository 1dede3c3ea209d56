"""A prepared database stands for its source, and any damage to it is refused."""

import gzip
import io
import json
import pickle
import random
import shutil
import struct

import numpy as np
import pytest
import xxhash
from Bio import SeqIO
from jobs import JOBS
from support import CASES, DATA, PROTEIN, random_letters, run, write_fasta

from pyswgpu import InputError
from pyswgpu.base.arrays import Ragged
from pyswgpu.base.limits import LIMITS
from pyswgpu.base.output import Output
from pyswgpu.cli.main import main
from pyswgpu.cli.resume import Journal
from pyswgpu.inputs.database import Database
from pyswgpu.inputs.prepared import layout
from pyswgpu.inputs.reading import read_all, read_blocks
from pyswgpu.model.sequences import Sequences
from pyswgpu.pypaswas.main import main as pypaswas

SOURCE, SAMPLE = CASES / "prepared-1/reads.fq", CASES / "prepared-1/reads.pswdb"
PROTEINS = DATA / "queries.fa", DATA / "proteins.fa"
RUNS = {
    **JOBS,
    "ranges": (*PROTEINS, "--target-range=90:300", "--query-range=3:", "--max-memory=16M"),
    "empty range": (*PROTEINS, "--target-range=900:", "--query-range=70:"),
    "self": (PROTEINS[1], PROTEINS[1], "--query-range=7:12", "--skip-self", "--matrix=PAM250"),
    "titles": (*PROTEINS, "--columns=query_description,target,target_description"),
    "pairwise": (*PROTEINS, "--format=pairwise", "--mode=global", "--top=1"),
    "homologs": ("homologs", *PROTEINS, "--format=a3m", "--rounds=2", "--query-range=2:3"),
}


def prepare(*sources, to):
    assert main(["prepare", *map(str, sources), "-o", str(to), "-q"]) == 0
    return to


def records(*blocks):
    def qualities(block, row):
        if block.qualities is not None:
            return Ragged(block.qualities, block.letters.starts, block.lengths).text(row)

    return [
        (each.ids.text(at), each.descriptions.text(at), each.letters.text(at), qualities(each, at))
        for each in blocks
        for at in range(len(each))
    ]


def by_biopython(path, file_format):
    with open(path, encoding="utf-8") as file:
        return [
            (
                each.id,
                each.description[len(each.id) + 1 :],
                str(each.seq).upper(),
                each.format("fastq").split("\n")[3] if file_format == "fastq" else None,
            )
            for each in SeqIO.parse(file, file_format)
        ]


def as_documented(content):
    """The records, by docs/databases.md alone."""
    assert content[:16] == b"\x89PSWDB\r\n\1\0\0\0\0\0\0\0" and content[-8:] == content[:8]
    count, letters, qualities, titles, sample = struct.unpack("<5Q", content[-96:-56])
    at, parts, checksums = 16, [], b""
    sizes = letters, qualities, 8 * count, 8 * count, titles, 16 * count
    for size, block in zip(sizes, [4 << 20] * 4 + [64 << 10] * 2, strict=True):
        parts.append(part := content[at : at + (size + 7) // 8 * 8])
        assert not any(part[size:])
        for start in range(0, len(part), block):
            checksums += struct.pack("<Q", xxhash.xxh3_64_intdigest(part[start : start + block]))
        at += len(part)
    assert content[at : -96 - sample] == checksums
    assert content[-24:-8] == xxhash.xxh3_128_digest(content[:16] + content[at:-24])
    text = parts[0][:letters].replace(b"\n", b"")
    assert text.startswith(content[-96 - sample : -96])
    assert int.from_bytes(content[-56:-24], "little") == sum(1 << letter for letter in set(text))
    found = []
    for row in range(count):
        start, length = (struct.unpack_from("<q", part, 8 * row)[0] for part in parts[2:4])
        title, name, rest = struct.unpack_from("<qII", parts[5], 16 * row)
        words = parts[4][title : title + name], parts[4][title + name + 1 :][:rest]
        own = [each.decode() for each in (*words, *(p[start : start + length] for p in parts[:2]))]
        found.append((*own[:3], own[3] if qualities else None))
    return found


@pytest.fixture
def small_blocks(monkeypatch):
    for name in layout.BLOCK_BYTES:
        monkeypatch.setitem(layout.BLOCK_BYTES, name, 64)
    monkeypatch.setattr(LIMITS, "checked_bytes_for_a_thread", 256)
    monkeypatch.setattr(LIMITS, "prepared_block_letters", 500)
    monkeypatch.setattr(LIMITS, "prepared_copy_bytes", 1000)
    monkeypatch.setattr(LIMITS, "prepared_block_records", 7)
    monkeypatch.setattr(LIMITS, "unspilled_section_bytes", 100)


@pytest.fixture
def random_fasta(tmp_path):
    rng, path = random.Random(1), tmp_path / "random.fa"
    with path.open("w") as file:
        for number in range(60):
            rest = random_letters(rng, rng.choice([0, 5, 200]))
            print(f">id{number}: {rest}", file=file)
            print(random_letters(rng, rng.choice([0, 1, 63, 300]), PROTEIN), file=file)
    return path


def test_the_stored_sample_opens_and_is_what_is_written_today(tmp_path):
    expected = by_biopython(SOURCE, "fastq")
    assert records(read_all(SAMPLE, "targets")) == as_documented(SAMPLE.read_bytes()) == expected
    assert prepare(SOURCE, to=tmp_path / "new").read_bytes() == SAMPLE.read_bytes()


def test_a_file_of_several_blocks_is_as_documented(tmp_path):
    rng = random.Random(2)
    long = write_fasta(tmp_path / "long.fa", [random_letters(rng, 9001) * 500], "x" * 70_000)
    content = prepare(long, DATA / "lambda.fa", to=tmp_path / "db").read_bytes()
    expected = by_biopython(long, "fasta") + by_biopython(DATA / "lambda.fa", "fasta")
    assert as_documented(content) == expected


def test_any_range_or_choice_of_records_by_any_way_in(small_blocks, random_fasta, tmp_path):
    rng, expected = random.Random(3), by_biopython(random_fasta, "fasta")
    path = prepare(random_fasta, to=tmp_path / "db")
    packed = prepare(path, to=tmp_path / "db.gz")
    assert gzip.decompress(packed.read_bytes()) == path.read_bytes()
    for _ in range(30):
        start, stop = sorted(rng.choices(range(65), k=2))
        source = rng.choice([path, packed])
        whole = read_all(io.BytesIO(source.read_bytes()), "targets", (start, stop))
        blocks = list(read_blocks(source, "queries", used=(start, stop)))
        assert records(whole[start:stop]) == records(*blocks) == expected[start:stop]
        assert records(Sequences.concatenate(blocks)) == expected[start:stop]
        assert records(pickle.loads(pickle.dumps(whole[start:stop]))) == expected[start:stop]
        rows = np.array(rng.choices(range(-60, 60), k=rng.randrange(9)), int)
        assert records(read_all(source, "targets").picked(rows)) == [expected[n] for n in rows]


def test_every_cut_and_every_changed_byte_is_refused(tmp_path):
    content, path, rng = SAMPLE.read_bytes(), tmp_path / "db", random.Random(4)
    for at, byte in enumerate(content):
        other = bytes([byte ^ 1 << rng.randrange(8)])
        for spoilt in content[:at], content[:at] + other + content[at + 1 :], content + other:
            path.write_bytes(spoilt)
            with pytest.raises(InputError, match=r"/db, bytes? \d" if at > 5 else "/db") as refusal:
                records(read_all(path, "targets"))
            assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda old: old[:8] + b"\3" + old[9:], "byte 8: a prepared database of version 3 needs"),
        (lambda old: old[:100], "byte 100: the file ends without its end mark, so it is truncated"),
        (lambda old: old.replace(b"GATT", b"GCTT", 1), "bytes 16 to 55: the letters there are"),
        (lambda old: old.replace(b"first", b"fIrst"), "the titles there are damaged"),
    ],
)
def test_a_refusal_is_one_line_and_leaves_no_output(cli, tmp_path, change, message):
    (tmp_path / "db").write_bytes(change(SAMPLE.read_bytes()))
    said = cli(DATA / "patterns.fa", tmp_path / "db", "-q", "-o", tmp_path / "out", status=1).err
    assert message in said and said.count("\n") == 1 and not (tmp_path / "out").exists()


def test_damage_is_met_exactly_where_it_is_used(small_blocks, random_fasta, tmp_path):
    rng, expected = random.Random(5), by_biopython(random_fasta, "fasta")
    content, refused = prepare(random_fasta, to=tmp_path / "db").read_bytes(), 0
    for _ in range(400):
        spoilt, row = bytearray(content), rng.randrange(60)
        spoilt[rng.randrange(len(content))] ^= 0x10
        try:
            whole = read_all(io.BytesIO(spoilt), "targets", (row, row + 1))
            found = records(whole.picked(np.array([row])))
        except InputError:
            refused += 1
        else:
            assert found == [expected[row]]
    assert 0 < refused < 200


def test_letters_beyond_32_bits(tmp_path):
    """In a sparse file, whose first record is a hole."""
    hole = 1 << 32
    parts = [b"ACGT\n\0\0\0", b"", struct.pack("<2q", 0, hole), struct.pack("<2q", hole - 1, 4)]
    parts += [b"ab".ljust(8, b"\0"), struct.pack("<qIIqII", 0, 1, 0, 1, 1, 0)]
    checksums = [struct.pack("<Q", xxhash.xxh3_64_intdigest(part)) for part in parts if part]
    summary = bytes(8 << 10) + b"".join(checksums) + struct.pack("<5Q32x", 2, hole + 5, 0, 2, 0)
    head = SAMPLE.read_bytes()[:16]
    with (tmp_path / "db").open("wb") as file:
        file.write(head)
        file.seek(16 + hole)
        file.write(b"".join(parts) + summary + xxhash.xxh3_128_digest(head + summary) + head[:8])
    whole = read_all(tmp_path / "db", "targets", (1, 2))
    (block,) = read_blocks(tmp_path / "db", "queries", used=(1, 2))
    assert records(whole[1:]) == records(block) == [("b", "", "ACGT", None)]


@pytest.mark.parametrize("name", RUNS)
def test_a_command_writes_the_same(cli, tmp_path, name):
    stored = [
        word if isinstance(word, str) else prepare(word, to=tmp_path / str(at))
        for at, word in enumerate(RUNS[name])
    ]
    assert cli(*stored).out == cli(*RUNS[name]).out != ""


def test_trim_and_pypaswas_write_the_same(cli, tmp_path):
    reads, adapters = DATA / "reads.fq", DATA / "patterns.fa"
    stored = prepare(reads, to=tmp_path / "reads")
    assert cli("trim", stored, adapters).out == cli("trim", reads, adapters).out
    assert "a prepared database" in cli("trim", reads, stored, status=1).err
    assert "a prepared database" in cli("homologs", stored, reads, "--msa", status=1).err
    for name, source in ("a", reads), ("b", stored):
        words = [source, source, "--end_query=5", "--device_type=CPU", "-o", tmp_path / name]
        assert pypaswas(list(map(str, words))) == 0
    assert (tmp_path / "a").read_text() == (tmp_path / "b").read_text() != ""


def test_through_pipes(cli):
    content = run("prepare", "-", "-o", "-", input=PROTEINS[1].read_bytes()).stdout
    done = run(PROTEINS[0], "-", "--device-type=cpu", input=content)
    assert done.stdout.decode() == cli(*PROTEINS).out


def test_save_and_load(cpu, tmp_path):
    path = tmp_path / "saved"
    with cpu.aligner() as aligner:
        aligner.load(PROTEINS[1]).save(path)
        assert path.read_bytes() == prepare(PROTEINS[1], to=tmp_path / "db").read_bytes()
        loaded, expected = aligner.load(path), aligner.search(*PROTEINS)
        assert list(aligner.search(PROTEINS[0], loaded).target_id) == list(expected.target_id)
        assert list(map(repr, aligner.search(PROTEINS[0], path))) == list(map(repr, expected))
        with pytest.raises(InputError, match="is an input"):
            loaded.save(path)
    for items in [], [("two words", "ACGT"), ("b", "")]:
        Database(read_all(items, "targets")).save(path)
        assert records(read_all(path, "targets")) == records(read_all(items, "targets"))


def test_several_files_are_as_if_joined(tmp_path, capfd):
    (tmp_path / "both.fa").write_bytes(b"".join(path.read_bytes() for path in PROTEINS))
    joined = prepare(tmp_path / "both.fa", to=tmp_path / "joined").read_bytes()
    assert prepare(*PROTEINS, to=tmp_path / "db").read_bytes() == joined
    capfd.readouterr()
    mixed = read_all(prepare(SAMPLE, SOURCE, PROTEINS[0], to=tmp_path / "db"), "targets")
    said = capfd.readouterr().err
    assert mixed.qualities is None and "3 duplicate id(s)" in said


def test_a_failure_changes_no_file(tmp_path, capfd):
    good, bad = shutil.copy(SAMPLE, tmp_path / "db"), tmp_path / "bad.fa"
    bad.write_text(">a\nAC%GT\n")
    for sources, cause in (
        ((PROTEINS[1], bad), "bad.fa, record 1 (a)"),
        ((PROTEINS[1], tmp_path / "absent"), "No such file"),
        ((PROTEINS[1], good), "is an input"),
    ):
        assert main(["prepare", *map(str, sources), "-o", str(good)]) == 1
        assert cause in capfd.readouterr().err
        assert good.read_bytes() == SAMPLE.read_bytes() and len(list(tmp_path.iterdir())) == 2


def test_resuming_goes_by_the_content_key(tmp_path):
    path, out = shutil.copy(SAMPLE, tmp_path / "db"), str(tmp_path / "out")

    def interrupted_after_a_query():
        with Output(out, []) as output, Journal(output, {"TARGET": str(path)}, {}, True) as journal:
            journal.begin()
            journal.advance(1)
            raise KeyboardInterrupt

    for done in 1, 2:
        with pytest.raises(KeyboardInterrupt):
            interrupted_after_a_query()
        assert json.loads((tmp_path / "out.resume").read_text())["queries_done"] == done
        prepare(SOURCE, to=path)
    (tmp_path / "other.fq").write_bytes(SOURCE.read_bytes().replace(b"GATT", b"GCTT"))
    prepare(tmp_path / "other.fq", to=path)
    with pytest.raises(InputError, match="is not the TARGET of that run"):
        interrupted_after_a_query()
