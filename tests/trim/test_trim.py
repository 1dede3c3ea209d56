"""`pyswgpu trim` against a plain search and against cutadapt."""

import gzip
import random
import re
import sys
from importlib.util import find_spec

import pytest
from planted_adapters import (
    DEGENERATE,
    NEXTERA,
    SMALL_RNA_5,
    TRUSEQ,
    kept_interval,
    planted_read,
    with_edits,
    write_adapters,
    write_reads,
)
from support import ROOT, random_letters, run, tool, write_fasta

from pyswgpu.backends import discovery
from pyswgpu.base.limits import LIMITS
from pyswgpu.cli import trim
from pyswgpu.cli.main import main
from pyswgpu.inputs.parsers import bulk
from pyswgpu.jobs.trim import copies
from pyswgpu.jobs.trim.edits import EditScores
from pyswgpu.plan import adapters as plan

MIXED = [(TRUSEQ, False), (NEXTERA, False), (DEGENERATE, False), (SMALL_RNA_5, True)]
LINKED = f"{SMALL_RNA_5}...{NEXTERA}"
PLACED = [(f"^{SMALL_RNA_5}", True), (f"{DEGENERATE}$", False), (f"X{NEXTERA}", True)]
INSERT = "CCATTGGCCTTAACCGGTTTCCCATTTCCC"


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def trimmed_on(monkeypatch, capfd):
    def call(device, *words):
        backend = device.backend()
        with monkeypatch.context() as patch:
            patch.setattr(discovery, "open_backend", lambda _: backend)
            patch.setattr(discovery, "choose_all", lambda *_: [device.info])
            assert main(["trim", *map(str, words)]) == 0
        return capfd.readouterr().out

    return call


def planted(folder, adapters, count, longest_insert=120):
    rng = random.Random(6)
    reads = [planted_read(rng, *rng.choice(adapters), longest_insert) for _ in range(count)]
    return write_reads(folder / "reads.fq", reads, rng), write_adapters(folder / "a.fa", adapters)


def fastq(text):
    lines = text.splitlines()
    return [lines[at : at + 4] for at in range(0, len(lines), 4)]


@pytest.mark.emulated
@pytest.mark.parametrize(
    ("adapters", "min_overlap", "rate"),
    [
        (MIXED, 3, "0.1"),
        ([(TRUSEQ + SMALL_RNA_5, True), ("ACACAC", False)], 5, "0.2"),
        ([(NEXTERA, True), (DEGENERATE, True), ("GAT", False)], 1, "0"),
        ([*PLACED, (f"{TRUSEQ}X", False)], 3, "0.15"),
        ([(LINKED, False), (f"^{DEGENERATE}...GATTACA", False)], 3, "0.1"),
        ([(LINKED, True), (f"XGATTACA...{DEGENERATE}$", False), (NEXTERA, False)], 4, "0.2"),
    ],
    ids=["defaults", "lenient", "exact", "placed", "linked", "linked-required"],
)
def test_cuts_equal_those_of_a_plain_search(
    device, tmp_path, trimmed_on, adapters, min_overlap, rate
):
    reads, adapter_file = planted(tmp_path, adapters, 150, longest_insert=25)
    words = reads, adapter_file, "--min-overlap", min_overlap, "--max-error-rate", rate
    found = trimmed_on(device, *words)
    expected = []
    for title, letters, plus, qualities in fastq(reads.read_text()):
        kept = kept_interval(letters, adapters, min_overlap, rate)
        expected.append([title, letters[kept], plus, qualities[kept]])
    assert fastq(found) == expected


def random_adapter(rng):
    """Of few kinds of letters, so that alignments tie, and of lengths around the screen's 32."""

    def word():
        letters = rng.choice(["ACGT", "AC", "AAAAC", "ACGTACGTNRB"])
        return "".join(rng.choices(letters, k=rng.choice([1, 3, 11, 30, 31, 32, 45]))) + "A"

    front, back = rng.choice(["", "", "^", "X"]) + word(), word() + rng.choice(["", "", "$", "X"])
    return rng.choice([(front, True), (back, False), (f"{front}...{back}", rng.random() < 0.5)])


@pytest.mark.emulated
@pytest.mark.parametrize("rate", ["0", "0.1", "0.25", "0.5", "0.9"])
def test_random_adapters_equal_a_plain_search(device, tmp_path, trimmed_on, rate):
    rng = random.Random(rate)
    for _ in range(6):
        adapter, min_overlap = random_adapter(rng), rng.choice([1, 3, 8, 40])
        reads = [
            "".join(planted_read(rng, *adapter, 8) for _ in range(rng.randint(1, 2)))
            for _ in range(35)
        ]
        files = write_fasta(tmp_path / "r.fa", reads), write_adapters(tmp_path / "a.fa", [adapter])
        found = trimmed_on(device, *files, "--min-overlap", min_overlap, "--max-error-rate", rate)
        expected = [read[kept_interval(read, [adapter], min_overlap, rate)] for read in reads]
        assert found.splitlines()[1::2] == expected, adapter


@pytest.mark.emulated
def test_many_barcodes_in_many_uploads_and_launches(device, tmp_path, trimmed_on, monkeypatch):
    rng = random.Random(4)
    barcodes = [random_letters(rng, 16) for _ in range(2 * plan.MOST_ADAPTERS + 3)]
    inserts = [random_letters(rng, rng.randrange(40)) for _ in range(1000)]
    reads = write_fasta(tmp_path / "r.fa", [rng.choice(barcodes) + insert for insert in inserts])
    adapters = write_adapters(tmp_path / "a.fa", [(f"^{it}", True) for it in barcodes])
    monkeypatch.setattr(plan, "CELLS_FOR_A_THREAD", 10_000)
    monkeypatch.setattr(LIMITS, "adapter_cells_for_a_unit", 1_000_000 // device.info.compute_units)
    assert trimmed_on(device, reads, adapters, "--max-memory", "1M").splitlines()[1::2] == inserts


@pytest.mark.parametrize("letters", [plan.LONGEST, plan.LONGEST + 1])
def test_the_longest_adapter_of_the_kernel_and_the_next(device, tmp_path, trimmed_on, letters):
    adapters = [(random_letters(random.Random(5), letters), False), (SMALL_RNA_5, True)]
    reads, adapter_file = planted(tmp_path, adapters, 16, longest_insert=10)
    expected = [read[kept_interval(read, adapters)] for _, read, _, _ in fastq(reads.read_text())]
    assert trimmed_on(device, reads, adapter_file).splitlines()[1::4] == expected


@pytest.mark.parametrize("cap", ["1M", "64M"])
def test_reads_that_are_too_much_for_a_thread(device, tmp_path, trimmed_on, cap):
    """One is too long, also for the lower cap, and the other's copies get ever better."""
    adapter, long = TRUSEQ + SMALL_RNA_5, random_letters(random.Random(1), 400_000)
    worse = (adapter[:20] + "N" * errors + adapter[20 + errors :] for errors in range(11, -1, -1))
    reads = [INSERT + adapter, long + adapter + INSERT, long, INSERT + "".join(worse), INSERT]
    adapters = write_adapters(tmp_path / "a.fa", [(f"{adapter};e=0.2;o=20", False)])
    found = trimmed_on(device, write_fasta(tmp_path / "r.fa", reads), adapters, "--max-memory", cap)
    assert found.splitlines()[1::2] == [INSERT, long, long, INSERT, INSERT]


def test_u_is_t_and_other_letters_match_only_n(device, tmp_path, trimmed_on):
    """The screen takes E for A, and W for G."""
    reads = [INSERT + copy for copy in ("GAUNACA", "GAT*ACA", "GETCACA", "WATCACA", "GATCACN")]
    adapters = write_adapters(tmp_path / "a.fa", [("GATNACA", False)])
    found = trimmed_on(device, write_fasta(tmp_path / "r.fa", reads), adapters)
    assert found.splitlines()[1::2] == [INSERT, INSERT, *reads[2:]]


@pytest.mark.parametrize(
    ("adapters", "ours", "theirs"),
    [
        pytest.param([(TRUSEQ, False)], "", "", id="3-prime"),
        pytest.param([(SMALL_RNA_5, True)], "", "", id="5-prime"),
        pytest.param(MIXED, "", "", id="mixed"),
        pytest.param(MIXED, "--min-overlap 6 --max-error-rate 0.2", "-O 6 -e 0.2", id="lenient"),
        pytest.param(
            MIXED,
            "--min-length 40 --discard-untrimmed",
            "-m 40 --discard-untrimmed",
            id="discarding",
        ),
        pytest.param([(f"^{SMALL_RNA_5}", True)], "", "", id="anchored-5"),
        pytest.param([(f"{TRUSEQ}$", False)], "", "", id="anchored-3"),
        pytest.param([(f"X{NEXTERA}", True), (f"{TRUSEQ}X", False)], "", "", id="at-the-ends"),
        pytest.param([(LINKED, False)], "", "", id="linked"),
        pytest.param([(LINKED, True)], "", "", id="linked-required"),
        pytest.param([(f"^{LINKED}", False)], "", "", id="linked-anchored"),
        pytest.param(
            [(f"^{SMALL_RNA_5};optional;e=1...{TRUSEQ};required;o=8", False), (NEXTERA, False)],
            "",
            "",
            id="options",
        ),
    ],
)
def test_agreement_with_cutadapt(cli, tmp_path, adapters, ours, theirs):
    if not find_spec("cutadapt"):
        pytest.skip("cutadapt is not installed")
    reads, adapter_file = planted(tmp_path, adapters, 4000)
    given = [word for letters, five in adapters for word in ("-g" if five else "-a", letters)]
    texts = (
        cli("trim", reads, adapter_file, *ours.split()).out,
        tool(sys.executable, "-m", "cutadapt", "--quiet", *given, *theirs.split(), reads)[0],
    )
    original, by_us, by_cutadapt = (
        {record[0]: record for record in fastq(text)} for text in (reads.read_text(), *texts)
    )
    assert sum(by_cutadapt.get(title) != original[title] for title in original) > 800
    agreeing = sum(by_us.get(title) == by_cutadapt.get(title) for title in original)
    print(f"{agreeing} of {len(original)} reads agree")
    assert agreeing >= 3960


@pytest.mark.parametrize("five_prime", [False, True])
@pytest.mark.parametrize("counts_extra", [True, False])
def test_a_long_adapters_search_equals_a_plain_one(
    cli, tmp_path, monkeypatch, five_prime, counts_extra
):
    """Its lengths are searched by halving, and the longest have no room to count extra letters."""
    monkeypatch.setattr(copies, "LONGEST", 100)
    monkeypatch.setattr(EditScores, "for_adapter", lambda *_: EditScores(15, counts_extra))
    adapters = [(random_letters(random.Random(2), 140), five_prime)]
    reads, adapter_file = planted(tmp_path, adapters, 30, longest_insert=10)
    expected = [read[kept_interval(read, adapters)] for _, read, _, _ in fastq(reads.read_text())]
    assert [record[1] for record in fastq(cli("trim", reads, adapter_file).out)] == expected


def test_an_adapter_of_12900_letters(cli, tmp_path):
    rng = random.Random(3)
    adapter = random_letters(rng, 12_900)
    copy = adapter[:50] + with_edits(rng, adapter[50:], 400)
    reads = [INSERT + copy + "ACGT", INSERT + copy[:1500], INSERT + adapter[:20], INSERT]
    adapters = write_adapters(tmp_path / "a.fa", [(adapter, False)])
    done = cli("trim", write_fasta(tmp_path / "r.fa", reads), adapters)
    assert done.out.split()[1::2] == [INSERT] * 4


def test_a_letter_beyond_the_read_is_missing_and_no_mismatch(cli, tmp_path):
    """That leaves the second adapter 17 points, as the first has with its mismatch."""
    adapters = [(f"{TRUSEQ[1:10]}T{TRUSEQ[11:20]}$", False), (f"{TRUSEQ[:20]}$", False)]
    reads = write_fasta(tmp_path / "r.fa", [TRUSEQ[1:20]])
    assert "a0 (3'): 1 reads" in cli("trim", reads, write_adapters(tmp_path / "a.fa", adapters)).err


def test_a_linked_adapters_summary_and_untrimmed_reads(cli, tmp_path):
    reads = [SMALL_RNA_5 + INSERT + NEXTERA, SMALL_RNA_5 + INSERT, INSERT + NEXTERA, ""]
    adapters = write_adapters(tmp_path / "a.fa", [(f"^{LINKED}", False)])
    done = cli("trim", write_fasta(tmp_path / "r.fa", reads), adapters, "--discard-untrimmed")
    assert done.out == f">s0\n{INSERT}\n>s1\n{INSERT}\n"
    assert "a0 (linked): 2 reads trimmed (1 at both ends, 1 at one), 71 bases removed" in done.err
    none = write_fasta(tmp_path / "r.fa", reads[2:])
    assert cli("trim", none, adapters).out == none.read_text()


@pytest.mark.parametrize(
    ("name", "fasta"),
    [("o.fasta", True), ("o.FA.gz", True), ("o.fna", True), ("o.fa.fq", False), ("fa", False)],
)
def test_an_output_named_as_fasta_holds_fasta(cli, tmp_path, name, fasta):
    (tmp_path / "r.fq").write_text(f"@r one\nCC{NEXTERA}\n+\n{'I' * 21}\n")
    done = cli("trim", "r.fq", write_adapters(tmp_path / "a.fa", [(NEXTERA, False)]), "-o", name)
    with (gzip.open if name.endswith(".gz") else open)(name, "rt") as written:
        assert written.read() == (">r one\nCC\n" if fasta else "@r one\nCC\n+\nII\n")
    assert "qualities" not in done.err


@pytest.mark.parametrize("name", ["o.fq", "o.FASTQ.bz2", "o.fq.xz", "o.fq.zst"])
def test_fasta_under_a_fastq_name_gets_a_warning(cli, tmp_path, name):
    adapters = write_adapters(tmp_path / "a.fa", [(NEXTERA, False)])
    done = cli("trim", write_fasta(tmp_path / "r.fa", [INSERT]), adapters, "-o", name)
    assert done.err.count(f"{name} will hold FASTA, not FASTQ") == 1


def test_the_first_whole_copy_counts_and_not_the_best(cli, tmp_path):
    worse = TRUSEQ[:10] + "T" + TRUSEQ[11:]
    reads = write_fasta(tmp_path / "r.fa", [INSERT + worse + "CC" + TRUSEQ + "AA" + TRUSEQ[:9]])
    for five_prime, left in ((False, INSERT), (True, "CC" + TRUSEQ + "AA" + TRUSEQ[:9])):
        adapters = write_adapters(tmp_path / "a.fa", [(TRUSEQ, five_prime)])
        assert cli("trim", reads, adapters).out == f">s0\n{left}\n"


def test_headers_discarding_and_the_summary(cli, tmp_path):
    records = {
        "whole\ttabbed  header": (INSERT + TRUSEQ + "ACGT", INSERT),
        "partial": (INSERT[:20] + TRUSEQ[:5], INSERT[:20]),
        "clean": (INSERT, INSERT),
        "front": (SMALL_RNA_5[-8:] + INSERT[:19], INSERT[:19]),
        "dimer": (TRUSEQ, ""),
    }
    (tmp_path / "r.fa").write_text("".join(f">{t}\n{s}\n" for t, (s, _) in records.items()))
    rna = SMALL_RNA_5.lower().replace("t", "u")
    (tmp_path / "a.fa").write_text(f">back\n{TRUSEQ}\n>primer from a kit end=5\n{rna}\n")
    written = [f">{title}\n{left}\n" for title, (_, left) in records.items()]
    assert cli("trim", "r.fa", "a.fa").out == "".join(written)
    done = cli("trim", "r.fa", "a.fa", "--min-length", 20, "--discard-untrimmed")
    assert done.out == "".join(written[:2])
    assert done.err.splitlines()[-3:] == [
        "pyswgpu: back (3'): 3 reads trimmed (2 whole, 1 partial), 75 bases removed",
        "pyswgpu: primer (5'): 1 reads trimmed (0 whole, 1 partial), 8 bases removed",
        "pyswgpu: 5 reads: 4 trimmed, 2 written; discarded 2 too short and 1 untrimmed",
    ]


def test_blocks_pipes_and_compression_change_nothing(cli, tmp_path, monkeypatch):
    reads, adapters = planted(tmp_path, MIXED, 400)
    whole = run("trim", "-", adapters, "--device-type", "cpu", input=reads.read_bytes()).stdout
    monkeypatch.setattr(bulk, "CHUNK_BYTES", 20_000)
    cli("trim", reads, adapters, "-o", "out.fq.gz", "--max-memory", "1M")
    assert gzip.decompress((tmp_path / "out.fq.gz").read_bytes()) == whole
    assert len(fastq(whole.decode())) == 400


def test_only_empty_reads_and_a_long_one(cli, tmp_path):
    adapters = write_adapters(tmp_path / "a.fa", MIXED)
    assert cli("trim", write_fasta(tmp_path / "r.fa", ["", ""]), adapters).out == ">s0\n\n>s1\n\n"
    insert = random_letters(random.Random(1), 200_000)
    reads = write_fasta(tmp_path / "r.fa", [insert + TRUSEQ + insert])
    assert cli("trim", reads, adapters).out == f">s0\n{insert}\n"


@pytest.mark.parametrize(
    ("adapter", "words", "status", "cause"),
    [
        (">a\nACGTE", "", 1, "a.fa, record 1 (a): letter 5 is 'E'"),
        (">a\nNNN", "", 1, "a.fa, record 1 (a): the adapter is empty, or all N"),
        (">a end=left\nACGT", "", 1, "either end=3 or end=5"),
        (">a\nACGT", "-o r.fa", 1, "is an input"),
        (">a\nACGT", "--max-error-rate 1", 2, "below 1"),
        (">a\nACGT", "--min-overlap 0", 2, "1 or more"),
    ],
)
def test_bad_input_gets_one_line(cli, tmp_path, adapter, words, status, cause):
    (tmp_path / "a.fa").write_text(adapter)
    reads = write_fasta(tmp_path / "r.fa", [INSERT])
    done = cli("trim", reads, "a.fa", *words.split(), status=status)
    (line,) = done.err.splitlines()
    assert cause in line and not done.out


def test_every_option_is_documented():
    pages = "".join((ROOT / f"docs/{page}.md").read_text() for page in ("trimming", "command-line"))
    flags = set(re.findall(r"--[a-z-]+", trim.parser().format_help())) - {"--help"}
    assert flags <= set(re.findall(r"--[a-z-]+", pages))
