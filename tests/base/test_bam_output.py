"""A BAM output holds the records of its SAM text, as pysam reads them."""

import gzip
import os
import random
import stat
import sys

import pysam
import pytest

from pyswgpu import InputError
from pyswgpu.base import bgzf
from pyswgpu.base.htslib import process
from pyswgpu.base.htslib.output import BamOutput
from pyswgpu.base.limits import LIMITS
from pyswgpu.cli.resume import Journal

HEADER = "@HD\tVN:1.6\tSO:unsorted\n@SQ\tSN:z\tLN:{}\n@SQ\tSN:a\tLN:9000\n"


def made_up(count):
    rng = random.Random(1)
    return [
        f"r{n}\t0\t{rng.choice('za')}\t{rng.randint(1, 500)}\t60\t150M\t*\t0\t0\t"
        f"{''.join(rng.choices('ACGT', k=150))}\t*\tNM:i:{n % 7}\n"
        for n in range(count)
    ]


LINES = made_up(20_000)


def write(path, lines=LINES[:500], sort=True, threads=1, length=9000, inputs=()):
    with BamOutput(str(path), map(str, inputs), sort, threads) as output:
        output.start()
        output.write([HEADER.format(length).encode(), "".join(lines).encode()])
        output.finish()
    return path


def read(path, *region):
    with pysam.AlignmentFile(path) as file:
        assert file.is_bam and "PG" not in file.header.to_dict()
        return [each.to_string() + "\n" for each in (file.fetch(*region) if region else file)]


def by_coordinate(lines):
    return sorted(lines, key=lambda line: ("\ta\t" in line, int(line.split("\t")[3])))


@pytest.mark.parametrize("size", [0, 1, bgzf.BLOCK])
def test_a_quick_block_is_gzip_and_states_its_size(size):
    block = bgzf.quick_block(text := random.Random(1).randbytes(size))
    assert gzip.decompress(block) == text
    assert int.from_bytes(block[16:18], "little") == len(block) - 1


@pytest.mark.parametrize("sort", [False, True])
def test_the_bytes_depend_on_neither_threads_nor_memory(tmp_path, sort, monkeypatch):
    one = write(tmp_path / "one.bam", LINES, sort)
    assert read(one) == (by_coordinate(LINES) if sort else LINES)
    monkeypatch.setattr(LIMITS, "sorted_bam_bytes", 3 << 20)
    assert write(tmp_path / "two.bam", LINES, sort, 3).read_bytes() == one.read_bytes()
    assert len(os.listdir(tmp_path)) == 2 + 2 * sort


@pytest.mark.parametrize(("length", "index"), [(2**29 - 1, "x.bam.bai"), (2**29, "x.bam.csi")])
def test_the_index_suits_the_longest_reference(tmp_path, length, index):
    last = f"last\t0\tz\t{length - 3}\t60\t4M\t*\t0\t0\tACGT\t*\n"
    path = write(tmp_path / "x.bam", [last, *LINES[:500]], length=length)
    assert sorted(os.listdir(tmp_path)) == ["x.bam", index]
    assert read(path, "z", 1000, length) == [last]
    assert os.stat(tmp_path / index).st_mtime_ns >= os.stat(path).st_mtime_ns


@pytest.mark.parametrize("sort", [False, True])
def test_a_header_alone_and_a_name_that_htslib_would_misread(tmp_path, sort):
    path = write(tmp_path / "-a##idx##b.bam", [], sort)
    assert read(path.rename(tmp_path / "x.bam")) == []


def test_an_earlier_file_leaves_its_mode_and_nothing_else(tmp_path):
    (tmp_path / "x.bam.converting").mkdir()
    for name in ("x.bam", "x.bam.bai", "x.bam.csi", "x.bai", "x.bam.converting/part.0000.bam"):
        (tmp_path / name).write_text("old")
    (tmp_path / "x.bam").chmod(0o640)
    path = write(tmp_path / "x.bam", sort=False)
    assert os.listdir(tmp_path) == ["x.bam"] and stat.S_IMODE(path.stat().st_mode) == 0o640


def test_a_link_has_the_index_beside_it(tmp_path):
    (link := tmp_path / "link.bam").symlink_to("x.bam")
    assert read(write(link), "a") == by_coordinate(line for line in LINES[:500] if "\ta\t" in line)
    assert link.is_symlink()


@pytest.mark.parametrize("name", ["x.bam", "x.bam.bai", "x.csi", "x.bam.converting/reads.fq"])
def test_inputs_are_spared(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("input")
    with pytest.raises(InputError, match="is an input"):
        write(tmp_path / "x.bam", inputs=[tmp_path / name])


def test_a_pipe_is_refused(tmp_path):
    os.mkfifo(tmp_path / "x.bam")
    with pytest.raises(InputError, match="needs a regular file"):
        write(tmp_path / "x.bam")


def test_without_pysam_no_work_begins(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pysam", None)
    with pytest.raises(InputError, match="pip install pysam"):
        BamOutput(str(tmp_path / "x.bam"), [], False, 1)


def test_a_failed_conversion_keeps_the_text_and_the_earlier_file(tmp_path):
    path = write(tmp_path / "x.bam")
    earlier, flawed = path.read_bytes(), LINES[0].replace("150M", "149M")
    with pytest.raises(InputError, match=r"cannot write: CIGAR and query .*x.bam.partial[^\n]*$"):
        write(path, [flawed])
    assert sorted(os.listdir(tmp_path)) == ["x.bam", "x.bam.bai", "x.bam.partial"]
    assert path.read_bytes() == earlier
    assert gzip.decompress((tmp_path / "x.bam.partial").read_bytes()).endswith(flawed.encode())


def test_resuming_loses_nothing_before_or_during_the_conversion(tmp_path, monkeypatch):
    (reads := tmp_path / "reads").write_text("input")
    path, lines, written, children = tmp_path / "x.bam", LINES[:1000], [], []

    def run(stop):
        with (
            BamOutput(str(path), [], True, 2) as output,
            Journal(output, {"READS": str(reads)}, {}, True) as journal,
        ):
            if journal.begin():
                output.write([HEADER.format(9000).encode()])
            written.extend(rest := lines[journal.queries_done : stop])
            output.write(line.encode() for line in rest)
            journal.advance(len(rest))
            if stop:
                raise KeyboardInterrupt
            journal.finish()

    def interrupted(child):
        children.append(child.process)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(process.Child, "wait", interrupted)
        for stop in (600, None):
            with pytest.raises(KeyboardInterrupt):
                run(stop)
    assert children[0].returncode < 0
    assert sorted(os.listdir(tmp_path)) == ["reads", "x.bam.partial", "x.bam.resume"]
    run(None)
    assert sorted(os.listdir(tmp_path)) == ["reads", "x.bam", "x.bam.bai"]
    assert written == lines and path.read_bytes() == write(tmp_path / "y.bam", lines).read_bytes()
