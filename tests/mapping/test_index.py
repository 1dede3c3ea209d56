"""A genome's index lists every position under its key, however it is built, stored and held."""

import itertools
import random
import struct

import numpy as np
import pytest
from mapping_reference import hard_genome, hard_reads
from support import CASES, write_fasta

from pyswgpu import InputError
from pyswgpu.base.limits import LIMITS
from pyswgpu.cli.main import main
from pyswgpu.engine.mapping import genomes
from pyswgpu.model.mapping.indexing import index_of


def keys_by_hand(text):
    """Each position's keys, in every spelling of the first two ambiguous letters."""
    for position in range(len(text)):
        key = text[position : position + 32].ljust(32, "\n")
        unknown = [at for at, letter in enumerate(key) if letter not in "ACGT\n"]
        if key[0] == "\n" or unknown[:3] == [0, 1, 2]:
            continue
        for choice in itertools.product("ACGT", repeat=len(unknown[:2])):
            spelled = dict(zip(unknown, choice, strict=False))
            letters = (spelled.get(at, it if it in "ACGT" else "A") for at, it in enumerate(key))
            yield "".join(letters), bool(unknown), position


def listed(index, text):
    for entry in index.entries.tolist():
        if entry < index.length:
            yield text[entry : entry + 32].replace("\n", "A").ljust(32, "A"), False, entry
        else:
            low, high, position = index.spellings[entry - index.length].tolist()
            key = ("ACGT"[(low >> at & 1) + 2 * (high >> at & 1)] for at in range(32))
            yield "".join(key), True, position


@pytest.mark.parametrize("held", [2**30, 700])
def test_the_entries_are_every_key_in_order(monkeypatch, held):
    monkeypatch.setattr(LIMITS, "held_entries", held)
    text = "".join(record + "\n" for record in hard_genome(random.Random(held)).values())
    index, expected = index_of(np.frombuffer(text.encode(), np.uint8)), sorted(keys_by_hand(text))
    assert list(listed(index, text)) == expected
    prefixes = ["".join(it) for it in itertools.product("ACGT", repeat=index.prefix_letters)]
    keys = [key for key, _, _ in expected]
    assert index.table.tolist() == [*np.searchsorted(keys, prefixes), len(keys)]


@pytest.fixture
def job(tmp_path):
    rng = random.Random(5)
    genome = hard_genome(rng)
    reads = write_fasta(tmp_path / "reads.fa", hard_reads(rng, genome, 150))
    return reads, write_fasta(tmp_path / "genome.fa", genome.values())


def lines(found):
    return [read.sam for read in found]


def prepared(genome, *more):
    path = genome.with_suffix(".pswdb")
    assert main(["prepare", str(genome), "-o", str(path), *more]) == 0
    return path


def test_a_stored_index_is_used_and_gives_the_same(cpu, job, monkeypatch):
    reads, genome = job
    with cpu.aligner() as aligner:
        expected = lines(aligner.map(reads, genome))
        assert lines(aligner.map(reads, prepared(genome))) == expected
        monkeypatch.setattr(LIMITS, "prepared_block_records", 1)
        path = prepared(genome, "--index")
        monkeypatch.setattr(genomes, "index_of", None)
        assert lines(aligner.map(reads, path)) == expected
        assert aligner.scores(reads, path).tolist() == aligner.scores(reads, genome).tolist()


def test_a_loaded_genome_is_indexed_once(cpu, job, monkeypatch):
    with cpu.aligner() as aligner:
        genome = aligner.load(job[1])
        expected = lines(aligner.map(job[0], genome))
        monkeypatch.setattr(genomes, "index_of", None)
        assert lines(aligner.map(job[0], genome)) == expected


def test_wide_entries_in_several_banks_give_the_same(device, job, monkeypatch):
    with device.aligner() as aligner:
        expected = lines(aligner.map(*job))
        monkeypatch.setattr(LIMITS, "narrow_entries", 0)
        monkeypatch.setattr(LIMITS, "bank_entries", 2048)
        path = prepared(job[1], "--index")
        assert struct.unpack("<5Q", path.read_bytes()[-136:-96])[3] == 8
        assert lines(aligner.map(job[0], path)) == expected


@pytest.mark.parametrize("cap", ["1M", "3M"])
def test_an_index_may_exceed_the_cap(device, cap):
    rng = random.Random(6)
    genome = hard_genome(rng) | {"large": "".join(rng.choices("ACGT", k=900_000))}
    reads = hard_reads(rng, hard_genome(random.Random(6)), 300) + hard_reads(rng, genome, 900)
    with device.aligner() as free, device.aligner(max_memory=cap) as capped:
        assert lines(capped.map(reads, genome)) == lines(free.map(reads, genome))
        assert capped._workers.peak_bytes <= int(cap[0]) << 20


def test_damage_anywhere_in_the_index_is_refused(cpu, job):
    plain = prepared(job[1]).stat().st_size
    whole = (path := prepared(job[1], "--index")).read_bytes()
    with cpu.aligner() as aligner:
        for at in range(plain, len(whole), (len(whole) - plain) // 40):
            path.write_bytes(whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :])
            with pytest.raises(InputError, match="damaged"):
                aligner.map(job[0], path)


def test_the_stored_sample_of_version_2_opens_and_is_still_written_so(cpu, tmp_path, monkeypatch):
    stored, source = CASES / "prepared-2/genome.pswdb", CASES / "prepared-2/genome.fa"
    assert main(["prepare", "--index", str(source), "-o", str(tmp_path / "again")]) == 0
    assert (tmp_path / "again").read_bytes() == stored.read_bytes()
    reads = CASES / "prepared-2/reads.fa"
    with cpu.aligner() as aligner:
        expected = aligner.map(reads, source)
        monkeypatch.setattr(genomes, "index_of", None)
        assert lines(aligner.map(reads, stored)) == lines(expected) and expected.mapped.all()


def test_proteins_get_no_index(tmp_path, capfd):
    source = write_fasta(tmp_path / "proteins.fa", ["MEFLPQIKWWHEAGAWGHEE"])
    assert main(["prepare", "--index", str(source), "-o", str(tmp_path / "db")]) == 1
    assert "holds protein" in capfd.readouterr().err and list(tmp_path.iterdir()) == [source]
