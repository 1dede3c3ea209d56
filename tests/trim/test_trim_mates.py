"""`trim` keeps or drops the two reads of a pair together."""

import json
import os
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from planted_adapters import NEXTERA, TRUSEQ, write_adapters
from support import failing_after, random_letters

from pyswgpu import OptionError
from pyswgpu.base.limits import LIMITS
from pyswgpu.inputs.parsers import bulk
from pyswgpu.inputs.reading import READS, read_blocks
from pyswgpu.inputs.records import packing
from pyswgpu.jobs.trim import neighbours

TWO_FILES = "1.fq", "adapters.fa", "--mates", "2.fq"
TWO_OUTPUTS = "-o", "out/a.fq", "--mates-output", "out/b.fq"
# Titles, with a + between mates.
MIXED = [
    "s a/1+a/2 t u b/1+b/2 c/1+c/2 d/1 e/2 f/2+f/1 g/1 g/1 h/1+h/2 h/1+h/2",
    "a+a b+b c d+d e",
    "a~1:N:0+a~2:N:0 a~1:Y:0+a~2:N:0 b~1:N:0 b~1:N:0 c~2:N:0",
    "SRR1.1+SRR1.1 SRR1.2+SRR1.2 SRR1.3 SRR1.4+SRR1.4",
    "SRR1.1.1+SRR1.1.2 SRR1.2.1 SRR1.3.1+SRR1.3.2 p_1+p_2 p_1+p_2",
    "SRR1.1 SRR1.2 SRR1.3 r_0 r_1 r_2 x_1 x_2 x_7 m/1 m/2 m/3 q1 q2",
    "read_1 read_2",
    "a/1+a/2",
    "a a a b+b c c c c",
]


@pytest.fixture(autouse=True)
def _beside_the_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_adapters(Path("adapters.fa"), [(TRUSEQ, False), (NEXTERA, False)])
    rng, records = random.Random(8), []
    for number in range(80):
        letters = random_letters(rng, rng.randint(5, 60)) + rng.choice(["", TRUSEQ, NEXTERA[:12]])
        qualities = random_letters(rng, len(letters), "#5II")
        records.append(f"@r{number // 2} {number % 2 + 1}:N:0\n{letters}\n+\n{qualities}\n")
    for name, some in ("1.fq", records[::2]), ("2.fq", records[1::2]), ("both.fq", records):
        Path(name).write_text("".join(some))


def files_in(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def write_mixed(titles, short):
    """Writes reads of which those at the `short` places are 1 base long. Returns their groups."""
    groups, text = [], ""
    for group in titles.split():
        first = sum(map(len, groups))
        groups.append(range(first, first + group.count("+") + 1))
        for place, title in zip(groups[-1], group.split("+"), strict=True):
            text += f">{title.replace('~', ' ')}\n{'C' * (1 if place in short else 9 + place)}\n"
    Path("mixed.fa").write_text(text)
    return groups


@pytest.mark.parametrize(
    ("options", "outputs"),
    [
        ("--min-length=20", "a.fq"),
        ("--min-length=20 --quality-cutoff=15,20", "a.fq b.fq"),
        ("--discard-untrimmed", "a.fa b.fa"),
        ("--min-length=20", "{name}.1.fq {name}.2.fq"),
        ("--discard-untrimmed", "{name}.1.fq {name}.2.fq"),
    ],
)
def test_the_files_are_cutadapts(cli, monkeypatch, options, outputs):
    cutadapt = pytest.importorskip("cutadapt.cli").main
    monkeypatch.setattr(bulk, "CHUNK_BYTES", 1500)
    monkeypatch.setattr(LIMITS, "batch_candidates", 5)

    def written_to(folder, second):
        named = zip(("-o", second), outputs.split(), strict=False)
        return [word for flag, name in named for word in (flag, f"{folder}/{name}")]

    Path("theirs").mkdir()
    words = [*options.replace("min-", "minimum-").split(), *written_to("theirs", "-p"), "--quiet"]
    words += ["-a", "file:adapters.fa", "-A", "file:adapters.fa", "1.fq", "2.fq"]
    counts = cutadapt(words + ["--interleaved"] * (" " not in outputs))
    assert 5 < counts.written < 35
    one_file = "both.fq", "adapters.fa"
    for number, reads in enumerate([TWO_FILES, one_file, (*one_file, "--interleaved")]):
        said = cli("trim", *reads, *options.split(), *written_to(number, "--mates-output")).err
        assert files_in(str(number)) == files_in("theirs")
        short = counts.filtered.get("too_short", 0)
        assert said.splitlines()[-1].startswith("pyswgpu: 40 pairs: ")
        assert said.endswith(
            f"{counts.written} pairs written; discarded {short} too short and "
            f"{40 - counts.written - short} untrimmed\n"
        )


@pytest.mark.parametrize("titles", MIXED)
@pytest.mark.parametrize(("block", "batch"), [(1, 9), (2, 9), (3, 2), (99, 1), (99, 99)])
def test_neighbours_that_are_mates_share_their_fate(cpu, monkeypatch, titles, block, batch):
    monkeypatch.setattr(packing, "BLOCK_RECORDS", block)
    monkeypatch.setattr(LIMITS, "batch_candidates", batch)
    with cpu.aligner() as aligner:
        for start in range(3):
            groups = write_mixed(titles, short := range(start, 99, 3))
            kept = [group for group in groups if not any(place in short for place in group)]
            expected = [(at, (at - g[0] + 1) * (len(g) - 1)) for g in kept for at in g]
            given = "mixed.fa", [TRUSEQ]
            whole = [aligner.trim(*given, min_length=2)]
            for parts in whole, aligner.stream_trim(*given, min_length=2):
                found = [zip(part.read_index, part.mate, strict=True) for part in parts]
                assert [read for part in found for read in part] == expected


def test_what_is_said_of_a_mixed_file(cli):
    write_mixed("a+a b c+c d d d e e e", short=[1, 6])
    said = cli("trim", "mixed.fa", "adapters.fa", "--min-length=2").err
    assert said.count("more than two reads") == said.count("mixed.fa, record 6 (d)") == 1
    assert said.splitlines()[-2:] == [
        "pyswgpu: 2 pairs: 0 reads trimmed, 1 pairs written; discarded 1 too short and 0 untrimmed",
        "pyswgpu: 7 single reads: 0 trimmed, 6 written; discarded 1 too short and 0 untrimmed",
    ]


@pytest.mark.parametrize("done", range(1, 13))
def test_a_mixed_file_resumes_anywhere(cli, done):
    write_mixed("r_0 r_1 r_2 a+a b b b c/1+c/2 d+d e", short=[2, 4, 7, 8])
    words = "trim", "mixed.fa", "adapters.fa", "--min-length=2"
    with failing_after(done):
        cli(*words, "-o", "out.fa", status=1)
    assert "resuming after" in cli(*words, "-o", "out.fa", "--resume").err
    assert Path("out.fa").read_text() == cli(*words).out


@pytest.mark.parametrize("names", ["a.fq b.fa.gz", "{name}.1.fq.gz {name}.2.fq"])
def test_both_outputs_resume(cli, names):
    def words(folder):
        first, second = (f"{folder}/{name}" for name in names.split())
        options = "--min-length=20", "--quality-cutoff=20", "--resume"
        return "trim", "1.fq", "adapters.fa", *options, "-o", first, "--mates-output", second

    for done in (6, 50):
        with failing_after(done):
            cli(*words("out"), "--mates=2.fq", status=1)
    Path("out").rename("moved")
    said = cli(*words("moved"), "--mates", Path("2.fq").rename("other.fq")).err
    assert "resuming after 50 " in said and "15 pairs: " in said
    cli(*words("whole"), "--mates=other.fq")
    assert files_in("moved") == files_in("whole")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("2.fq", "1.fq", "1.fq: is not the READS2 of that run"),
        ("--mates 2.fq", "", "--mates was given and is now not given"),
        ("--mates-output out/b.fq", "", "--mates-output was given and is now not given"),
        ("b.fq", "c.fq", "c.fq.partial: is gone"),
        ("b.fq", "b.fa", "--mates-output was given and is now named as FASTA"),
        ("adapters.fa", "", "is now 0,9 without ADAPTERS"),
    ],
)
def test_a_changed_run_is_refused_and_loses_nothing(cli, old, new, cause):
    words = " ".join(["trim", *TWO_FILES, *TWO_OUTPUTS, "--quality-cutoff=9", "--resume"])
    with failing_after(10):
        cli(*words.split(), status=1)
    before = files_in("out")
    assert cause in cli(*words.replace(old, new).split(), status=1).err
    assert files_in("out") == before


@pytest.mark.parametrize("reads", ["1.fq", "both.fq"])
def test_an_earlier_releases_run_goes_on_unless_it_may_have_separated_mates(cli, reads):
    words = "trim", reads, "adapters.fa", "--min-length=20"
    with failing_after(10):
        cli(*words, "-o", "out.fq", status=1)
    record = json.loads((path := Path("out.fq.resume")).read_text())
    options = {"min_overlap": 3, "max_error_rate": 0.1, "min_length": 20}
    record |= {"release": "0.1.9", "options": {**options, "discard_untrimmed": False}}
    path.write_text(json.dumps(record))
    said = cli(*words, "-o", "out.fq", "--resume").err
    assert ("resuming after 10 " if reads == "1.fq" else "how mates are kept together") in said
    assert Path("out.fq").read_text() == cli(*words).out


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ("1.fq --mates both.fq", 1, "both.fq, record 2 (r0): is not the mate of r1"),
        ("1.fq --mates few.fq", 1, "1.fq, record 4 (r3): has no mate"),
        ("1.fq --interleaved", 1, "1.fq, record 1 (r0): its mate should follow it"),
        ("1.fq -o a.fq --mates-output b.fq", 1, "1.fq, record 1 (r0): its mate should follow it"),
        ("1.fq --mates 2.fq --interleaved", 2, "not both"),
        ("- --mates -", 2, "only one of READS and READS2"),
        ("1.fq --mates 2.fq -o 2.fq", 1, "is an input"),
        ("1.fq --mates 2.fq -o a.fq --mates-output 2.fq", 1, "is an input"),
        ("both.fq --mates-output b.fq", 2, "must each name a file"),
        ("both.fq -o a.fq --mates-output ./a.fq", 2, "need different files"),
        ("both.fq -o a.fq --mates-output a.fq.resume", 2, "need different files"),
        ("both.fq -o a.fq --mates-output b.bam", 2, "BAM"),
        ("both.fq -o {name}.fq --mates-output b.fq", 2, "in both"),
        ("both.fq -o {name}a0.fq --mates-output a1{name}.fq", 2, "would use one file"),
    ],
)
def test_a_refusal_is_one_line_and_leaves_all_as_it_was(cli, words, status, cause):
    Path("few.fq").write_text("".join(Path("2.fq").read_text().splitlines(True)[:12]))
    before = files_in(".")
    (line,) = cli("trim", *words.split(), "adapters.fa", "-q", status=status).err.splitlines()
    assert cause in line and files_in(".") == before


def test_two_pipes_can_be_read_in_step(cli):
    for name in "1.fq", "2.fq":
        Path(name).write_text(Path(name).read_text() * 100)  # more than a pipe holds
    os.mkfifo("a.fq")
    os.mkfifo("b.fq")

    def lines_in_step():
        with open("a.fq") as firsts, open("b.fq") as seconds:
            return sum(1 for _ in zip(firsts, seconds, strict=True))

    with ThreadPoolExecutor() as pool:
        lines = pool.submit(lines_in_step)
        cli("trim", *TWO_FILES, "-o", "a.fq", "--mates-output", "b.fq", "--threads=1")
    assert lines.result() == 16_000


def test_pairs_in_python(cpu, cli, monkeypatch):
    monkeypatch.setattr(packing, "BLOCK_RECORDS", 7)
    options = {"mates": "2.fq", "min_length": 20}
    with cpu.aligner() as aligner:
        pairs = aligner.trim("1.fq", "adapters.fa", **options)
        batches = list(aligner.stream_trim("1.fq", "adapters.fa", **options))
        one = aligner.trim("both.fq", "adapters.fa", interleaved=True, min_length=20)
        assert len(aligner.trim([], "adapters.fa", mates=[])) == 0
    assert [f"r{index}" for index in pairs.read_index] == [read.id for read in pairs]
    assert pairs.mate.tolist() == [1, 2] * (len(pairs) // 2)
    assert (one.read_index == 2 * pairs.read_index + pairs.mate - 1).all()
    assert len(batches) > 1
    assert [read.seq for batch in batches for read in batch] == [read.seq for read in pairs]
    pairs.write("python/a.fq", mates_output="python/b.fq")
    cli("trim", *TWO_FILES, *TWO_OUTPUTS, "--min-length=20")
    assert files_in("python") == files_in("out")
    for some in pairs[1:], pairs[:-1], pairs[::2]:
        with pytest.raises(OptionError, match="needs whole pairs"):
            some.write("a.fq", "b.fq")
    with pytest.raises(OptionError, match="one file"):
        pairs.write("a.fq", "./a.fq")


def test_no_border_changes_who_is_whose_mate(monkeypatch):
    rng = random.Random(9)
    titles = rng.choices(
        ["a", "a/1", "a/2", "a/3", "a.1", "a.2", "a.3", "a_1", "a.1/1", "a.1/2", "b"], k=1500
    )
    described = (f">{title} {rng.choice(['', '1:N:0', '2:N:0'])}\nA\n" for title in titles)
    Path("r.fa").write_text("".join(described))
    found = set()
    for size in 1, 2, 5, 2000:
        monkeypatch.setattr(packing, "BLOCK_RECORDS", size)
        numbered = neighbours.by_name(read_blocks("r.fa", READS), warn=False)
        found.add("".join(str(number) for _, mate in numbered for number in mate))
    (numbers,) = found
    assert numbers.count("12") > 50 and set(numbers.replace("12", "")) == {"0"}
