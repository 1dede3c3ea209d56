"""Compressed outputs, rows without an alignment, and where an output may not go."""

import bz2
import gzip
import io
import json
import lzma
import os
import shutil
from dataclasses import replace

import pytest
from Bio import SearchIO
from support import CASES, DATA, failing_after, table, write_fasta

from pyswgpu import InputError
from pyswgpu.base import compression
from pyswgpu.base.compression import zstd
from pyswgpu.base.output import Output

REPORTED = CASES / "reported"
FILES = REPORTED / "two.fa", REPORTED / "refs.fa"
UNPACK = {
    "bz2": bz2.decompress,
    "xz": lzma.decompress,
    "zst": zstd.decompress,
    "bgz": gzip.decompress,
}


@pytest.fixture
def _small_blocks(monkeypatch):
    for extension, method in compression._BY_EXTENSION.items():
        monkeypatch.setitem(compression._BY_EXTENSION, extension, replace(method, block_bytes=50))


@pytest.mark.parametrize("extension", UNPACK)
def test_compressed_by_extension(cli, tmp_path, extension):
    path = tmp_path / f"hits.paf.{extension.upper()}"
    for options in ((), ("--min-score=999",)):
        cli(*FILES, *options, "-o", path)
        assert path.stat().st_size > 0
        plain = cli(*FILES, *options, "--format=paf").out
        assert UNPACK[extension](path.read_bytes()).decode() == plain


def test_damage_to_our_zstd_is_seen():
    frame = compression.split_name("a.zst")[1].ending(text := os.urandom(99))
    with pytest.raises(zstd.ZstdError):
        zstd.decompress(frame.replace(text, text[::-1]))


@pytest.mark.usefixtures("_small_blocks")
@pytest.mark.parametrize("extension", UNPACK)
def test_a_compressed_output_resumes(cli, tmp_path, extension):
    path = tmp_path / f"hits.paf.{extension}"
    words = *FILES, "-o", path, "--resume"
    cli(*words)
    expected = path.read_bytes()
    path.unlink()
    with failing_after(1):
        cli(*words, status=1)
    record = json.loads(path.with_name(path.name + ".resume").read_text())
    assert record["output_size"]
    assert "resuming after 1 queries" in cli(*words).err
    assert path.read_bytes() == expected


@pytest.mark.usefixtures("_small_blocks")
@pytest.mark.parametrize("name", ["out.xz", "out.tsv.bz2", "out.zst", "out.paf.xz"])
def test_version_1_left_plain_tsv_under_such_names(cli, tmp_path, name):
    path = tmp_path / name
    for suffix in (".partial", ".resume"):
        shutil.copyfile(CASES / "resume-1" / f"out{suffix}", f"{path}{suffix}")
    record = tmp_path / f"{name}.resume"
    record.write_text(record.read_text().replace('"tsv"', '"tsv", "query_range": [0, 9]'))
    words = DATA / "reads.fq", DATA / "lambda.fa", "--query-range=:9", "--no-correction"
    words += "-o", path, "--resume"
    if "paf" not in name:  # stopped once more on the way
        with failing_after(8):
            assert "resuming after 6 queries" in cli(*words, status=1).err
    assert ("wrote tsv, not the paf" if "paf" in name else "resuming after 8") in cli(*words).err
    resumed = path.read_bytes()
    assert os.listdir(tmp_path) == [name]
    cli(*words)
    assert resumed == path.read_bytes()


def test_a_pair_without_an_alignment_is_no_hit(cli, tmp_path):
    queries = write_fasta(tmp_path / "q", ["ACGT", "AAAA", "ACGT"], "q")
    words = queries, write_fasta(tmp_path / "t", ["ACGT", "CCCCC", "ACGT"], "t"), "--paired"
    for name, column, none in (
        ("paf", 5, "q1 4 0 0 * * 0 0 0 0 0 0"),
        ("blast6", 1, "q1 * 0.0 0 0 0 0 0 0 0 -1 0"),
    ):
        first, second, third = table(cli(*words, "--format", name).out)
        assert (first[column], second, third[column]) == ("t0", none.split(), "t2")
        assert first == table(cli(*words, "--format", name, "--min-score=1").out)[0]


def test_blast6_has_numbers_without_statistics(cli):
    text = cli(*FILES, "--mode=global", "--format=blast6").out
    hsps = [hsp for result in SearchIO.parse(io.StringIO(text), "blast-tab") for hsp in result.hsps]
    assert [(hsp.evalue, hsp.bitscore) for hsp in hsps] == [(-1, 0)] * 4


@pytest.mark.parametrize("suffix", ["", ".partial", ".resume", ".resume.partial"])
def test_nothing_lands_on_an_input(cli, tmp_path, suffix):
    query = shutil.copy(FILES[0], tmp_path / f"a.svg{suffix}")
    for option in ("-o", "--plot"):
        assert "is an input" in cli(query, FILES[1], option, tmp_path / "a.svg", status=1).err
    with open(query, "ab") as appending, pytest.raises(InputError, match="is an input"):
        Output(f"/dev/fd/{appending.fileno()}", [query])
    assert query.read_bytes() == FILES[0].read_bytes()


@pytest.mark.filterwarnings("error")
def test_a_plot_of_ids_that_the_font_lacks(cli, tmp_path):
    pair = write_fasta(tmp_path / "pair.fa", ["ACGGTCATTGCAAGTC"], "样品")
    said = cli(pair, pair, "-q", "--plot", tmp_path / "a.png").err
    assert said.count("\n") == 1 and "font lacks" in said
    assert not cli(pair, pair, "-q", "--plot", tmp_path / "a.svg").err
    assert "样品0</text>" in (tmp_path / "a.svg").read_text()
