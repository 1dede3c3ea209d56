"""BAM, CRAM and SAM that pysam wrote give the reads that went in, or one line that says why not."""

import io
import os
import random
import re
import subprocess
import sys
import tempfile
from dataclasses import replace

import pysam
import pytest
from Bio.Seq import reverse_complement
from support import DATA

from pyswgpu import InputError
from pyswgpu.base import bgzf
from pyswgpu.inputs.mates import Reads
from pyswgpu.inputs.parsers import bulk, fastq
from pyswgpu.inputs.reading import read_all, read_blocks

GROUPS = "@RG\tID:a\tSM:one sample", "@RG\tID:b\tSM:caf\u00e9"
UNALIGNED = "\n".join(["@HD\tVN:1.6\tSO:unsorted", *GROUPS, ""])
ALIGNED = "@HD\tVN:1.6\tSO:{}\n@SQ\tSN:chr\tLN:1000\n"
TAGS = "MM:Z:C+m,0;\tML:B:C,200,3\tCO:Z:two words\tqs:f:1.5\tRG:Z:a"
KINDS = {"bam": "wb", "cram": "wc", "sam": "w"}


def write(path, lines, header=UNALIGNED, **options):
    header = pysam.AlignmentHeader.from_text(header)
    with pysam.AlignmentFile(path, KINDS[path.suffix[1:]], header=header, **options) as file:
        for line in lines:
            file.write(pysam.AlignedSegment.fromstring(line, header))
    return path


def unaligned(name, letters="ACGT", qualities="IIII", tags=TAGS, flag=4):
    return f"{name}\t{flag}\t*\t0\t0\t*\t*\t0\t0\t{letters}\t{qualities}\t{tags}"


def aligned(name, flag, position, letters="AACG", qualities="1234"):
    return f"{name}\t{flag}\tchr\t{position}\t60\t4M\t*\t0\t0\t{letters}\t{qualities}"


def made_up(count):
    rng = random.Random(1)
    return [
        (f"r{n}", "".join(rng.choices("ACGT", k=60)), "".join(rng.choices("#5I", k=60)), TAGS)
        for n in range(count)
    ]


def records(read):
    qualities = replace(read.letters, data=read.qualities)
    parts = read.ids, read.letters, qualities, read.descriptions
    return [tuple(part.text(row) for part in parts) for row in range(len(read))]


def refusal(path):
    with pytest.raises(InputError, match=f"^{re.escape(str(path))}[^\n]*$") as caught:
        read_all(path, "reads")
    return str(caught.value)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, reads = tmp_path_factory.mktemp("sam"), made_up(12_000)
    lines = [unaligned(*read) for read in reads]
    return reads, {kind: write(folder / f"reads.{kind}", lines) for kind in KINDS}


@pytest.fixture
def children(monkeypatch):
    """Lists each child process that is started, with its options."""
    started, popen = [], subprocess.Popen

    def noting(*arguments, **options):
        started.append((popen(*arguments, **options), options))
        return started[-1][0]

    monkeypatch.setattr(subprocess, "Popen", noting)
    return started


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("given", [str, lambda path: io.BytesIO(path.read_bytes())])
def test_reads_keep_their_qualities_tags_and_groups(files, kind, given, monkeypatch):
    reads, paths = files
    monkeypatch.setattr(bulk, "CHUNK_BYTES", 100_000)
    parsed, parse = [], fastq.records
    monkeypatch.setattr(fastq, "records", lambda text: parsed.extend(parse(text)) or iter(parsed))
    read = read_all(given(paths[kind]), "reads")
    assert records(read) == reads
    assert not parsed  # all were split in bulk
    assert read.read_groups == read[5:9].read_groups == GROUPS


def test_only_these_formats_have_read_groups(tmp_path):
    path = write(tmp_path / "a.bam", [unaligned("a")], "@HD\tVN:1.6\n")
    assert read_all(path, "reads").read_groups == ()
    assert read_all(DATA / "reads.fq", "reads").read_groups is None


def test_mates_come_in_pairs(tmp_path):
    lines = [unaligned(name, flag=flag) for name in "abc" for flag in (141, 77)]
    reads = Reads(write(tmp_path / "a.bam", lines), None, False)
    leading = reads.leading(4)
    assert reads.are_pairs and leading.read_groups == GROUPS
    assert [read[0] for read in records(leading)] == ["a/1", "a/2", "b/1", "b/2"]


def test_one_read_of_each_pair_is_read(tmp_path):
    path = write(tmp_path / "a.bam", [unaligned(name, flag=77) for name in "abc"])
    assert len(read_all(path, "reads")) == 3


def test_aligned_reads_are_as_they_were_sequenced(tmp_path):
    lines = [aligned("a", 16, 1), aligned("b", 256, 2), aligned("c", 2048, 3), aligned("b", 0, 4)]
    read = read_all(write(tmp_path / "a.bam", lines, ALIGNED.format("coordinate")), "reads")
    assert records(read) == [
        ("a", reverse_complement("AACG"), "4321", ""),
        ("b", "AACG", "1234", ""),
    ]


@pytest.mark.parametrize(("order", "names"), [("coordinate", "aabb"), ("unknown", "abab")])
def test_mates_that_may_lie_apart_are_refused(tmp_path, order, names):
    flags = [65 if names.index(name) == at else 129 for at, name in enumerate(names)]
    lines = map(aligned, names, flags, range(1, 5))
    assert "samtools collate" in refusal(write(tmp_path / "a.bam", lines, ALIGNED.format(order)))


@pytest.mark.parametrize("second", ["*", "IIII"])
def test_no_qualities_are_invented(tmp_path, second, caplog):
    lines = [unaligned("a", qualities="*"), unaligned("b", qualities=second)]
    read = read_all(write(tmp_path / "a.bam", lines), "reads")
    assert len(read) == 2 and read.qualities is None
    assert ("no qualities" in caplog.text) == (second != "*")


def test_a_repeated_name_is_not_dropped_in_silence(tmp_path):
    assert "1 record(s) repeat" in refusal(write(tmp_path / "a.bam", map(unaligned, "abbc")))


@pytest.mark.parametrize("kind", KINDS)
def test_a_header_alone_is_no_reads(tmp_path, kind, caplog):
    read = read_all(write(tmp_path / f"a.{kind}", []), "reads")
    assert (len(read), read.read_groups) == (0, GROUPS) and "holds no records" in caplog.text


@pytest.mark.parametrize(
    ("kind", "cut"),
    [("bam", len(bgzf.END)), ("bam", 5000), ("cram", 38), ("cram", 5000), ("sam", 4)],
)
def test_a_truncated_file_is_refused(files, tmp_path, kind, cut):
    (path := tmp_path / "cut").write_bytes(files[1][kind].read_bytes()[:-cut])
    assert re.search(r", after record \d{4,}: .*truncated", refusal(path))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("share", [0.02, 0.95])
def test_a_damaged_file_is_refused(files, tmp_path, kind, share):
    content = bytearray(files[1][kind].read_bytes())
    at = int(len(content) * share)
    content[at : at + 300] = b"x\n" * 150
    (path := tmp_path / "damaged").write_bytes(content)
    assert "damaged" in refusal(path)


def cram_with_reference(folder, keeps_path):
    (reference := folder / "chr.fa").write_text(">chr\n" + "AACG" * 250 + "\n")
    lines, header = [aligned("a", 0, 1)], ALIGNED.format("unsorted")
    path = write(folder / "a.cram", lines, header, reference_filename=str(reference))
    if not keeps_path:
        with pysam.AlignmentFile(path) as file:
            (folder / "header.sam").write_text(re.sub(r"\tUR:\S+", "", str(file.header)))
        pysam.reheader("-i", "-P", str(folder / "header.sam"), str(path))
    return path


@pytest.mark.parametrize("keeps_path", [True, False])
def test_a_cram_that_needs_a_reference_is_refused(tmp_path, keeps_path):
    assert "--reference" in refusal(cram_with_reference(tmp_path, keeps_path))


def test_an_aligned_cram_that_needs_none_is_read(tmp_path):
    lines, header = [aligned("a", 0, 1)], ALIGNED.format("unsorted")
    path = write(tmp_path / "a.cram", lines, header, format_options=[b"no_ref=1"])
    assert records(read_all(path, "reads")) == [("a", "AACG", "1234", "")]


def test_htslib_is_given_no_name_and_no_place_to_look(files, tmp_path, children, monkeypatch):
    for name in ("REF_PATH", "REF_CACHE"):
        monkeypatch.setenv(name, str(tmp_path))
    read_all(files[1]["cram"], "reads")
    assert len(children) == 2
    for child, options in children:
        assert "reads.cram" not in " ".join(child.args)
        assert options["env"]["REF_PATH"] == options["env"]["REF_CACHE"] == "/dev/null/%s"


def test_stopping_early_leaves_nothing_behind(files, tmp_path, children, monkeypatch):
    monkeypatch.setattr(bulk, "CHUNK_BYTES", 10_000)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    blocks = read_blocks(files[1]["bam"], "reads")
    next(blocks)
    blocks.close()
    assert children[-1][0].returncode is not None and not os.listdir(tmp_path)


def test_without_pysam_one_line_says_so(files, monkeypatch):
    monkeypatch.setitem(sys.modules, "pysam", None)
    assert "pip install pysam" in refusal(files[1]["bam"])


def test_patterns_are_not_taken_from_bam(files):
    with pytest.raises(InputError, match="samtools fasta"):
        read_all(files[1]["bam"], "patterns")


def test_trim_takes_standard_input(files, cpu):
    reads, paths = files
    command = [sys.executable, "-m", "pyswgpu", "trim", "-", DATA / "adapters.fa", *cpu.flags]
    done = subprocess.run(
        [*command, "--min-overlap=30"], input=paths["bam"].read_bytes(), capture_output=True
    )
    expected = "".join(f"@{name}\t{tags}\n{a}\n+\n{b}\n" for name, a, b, tags in reads)
    assert (done.returncode, done.stdout.decode()) == (0, expected)
