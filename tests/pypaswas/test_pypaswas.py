"""pypaswas against a plain matrix, its options, and the faults of pyPaSWAS (F1 to F14)."""

import dataclasses
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest
from Bio import SeqIO
from Bio.Align import PairwiseAligner, substitution_matrices
from pypaswas_reference import NO_FILTERS, Hit, expected_hits, flags, parsed, scorer
from reference import reverse_complement
from support import DNA, PROTEIN, ROOT, mutated, random_letters, related, table, tool

from pyswgpu import DeviceError
from pyswgpu.backends import discovery
from pyswgpu.backends.base import Unusable
from pyswgpu.pypaswas import devices, search, settings
from pyswgpu.pypaswas.main import main

UNFILTERED = flags(NO_FILTERS)
MOTIF, LEFT, RIGHT = (random_letters(random.Random(seed), 40) for seed in (1, 2, 3))


def write(name, records):
    Path(name).write_text("".join(f">{title}\n{letters}\n" for title, letters in records))


def named(prefix, sequences):
    return [(f"{prefix}{number}", letters) for number, letters in enumerate(sequences)]


@dataclasses.dataclass
class Done:
    output: str | None
    log: str

    @property
    def hits(self) -> list[Hit]:
        return parsed(self.output)


@pytest.fixture
def pypaswas(cpu, tmp_path, monkeypatch, capfd):
    """Runs on these records, or on the files q and t as they are."""
    monkeypatch.chdir(tmp_path)

    def call(queries, targets, *words, status=0, on=cpu):
        for name, records in (("q", queries), ("t", targets)):
            if records is not None:
                write(name, records)
        choice = ["--framework", on.info.framework, "--device_type", on.info.kind]
        assert main(["q", "t", "--loglevel=warning", *choice, *words]) == status
        printed = capfd.readouterr()
        assert not printed.out
        return Done(Path("output").read_text() if Path("output").exists() else None, printed.err)

    return call


@pytest.mark.parametrize(
    ("alphabet", "options"),
    [
        (DNA, {}),
        (DNA * 4 + "NNRYKMSWBDHVX", {"any": "0.5", "other": "-1.25", "gap_score": "-2.5"}),
        (DNA, {"mismatch_score": "-6", "gap_score": "-9", **NO_FILTERS, "minimum": "20"}),
        (DNA, {**NO_FILTERS, "filter_factor": "0.6"}),
        (DNA, {**NO_FILTERS, "base_score": "2.5"}),
        (DNA, {**NO_FILTERS, "query_coverage": "0.8", "query_identity": "0.75"}),
        (PROTEIN + "*", {"matrixname": "BASIC", "match_score": "3", "relative_score": "1"}),
        (PROTEIN + "BZXJOU*", {"matrixname": "BLOSUM62", **NO_FILTERS, "filter_factor": "0.5"}),
        (PROTEIN + "BZXJOU*", {"matrixname": "BLOSUM80", **NO_FILTERS, "filter_factor": "0.5"}),
        ("ABCDYZ[]^_{|}~", {"matrixname": "IRYS", "mismatch_score": "-1"}),
    ],
)
def test_hits_equal_those_of_a_plain_matrix(pypaswas, alphabet, options):
    rng = random.Random(str(options))
    queries = named("s", related(rng, [rng.randint(8, 50) for _ in range(11)], alphabet))
    sources = [letters for _, letters in rng.sample(queries, 5)]
    targets = [random_letters(rng, 9, alphabet) + mutated(rng, s, alphabet) for s in sources]
    targets += [sources[0] + "CA" * 9 + sources[0], sources[1][::-1], reverse_complement(MOTIF)]
    queries, targets = [*queries, ("motif", MOTIF)], named("s", targets)
    expected = expected_hits(queries, targets, options)
    assert len(expected) > 5
    assert pypaswas(queries, targets, *flags(options)).hits == expected


def test_a_hit_that_just_meets_every_filter_passes(pypaswas):
    # In floating point 0.56 * 5 * 25 is above 70.
    query, target = [("q", MOTIF[:14] + "A" * 11)], [("t", MOTIF[:14] + "C" * 11)]
    limits = {"minimum": 70, "llimit": 1, "filter_factor": 0.56, "relative_score": 2.8}
    limits |= {"base_score": 5, "query_coverage": 0.56, "query_identity": 1}
    assert [hit.key for hit in pypaswas(query, target, *flags(limits)).hits] == [("q", "t", 70)]
    for name, value in limits.items():
        assert pypaswas(query, target, *flags(limits | {name: value + 1e-9})).output == ""


@pytest.mark.parametrize(("copies", "found"), [(2, 2), (9, 9), (103, 100)])
def test_every_copy_of_a_repeat_is_a_hit(pypaswas, copies, found):
    done = pypaswas([("q", MOTIF)], [("t", (MOTIF + LEFT) * copies)], "--filter_factor=0.9")
    starts = {hit.place[2] for hit in done.hits}
    assert len(done.hits) == len(starts) == found and starts <= set(range(0, 80 * copies, 80))
    assert ("only the best 100 hits" in done.log) == (found < copies)


def test_hits_of_a_pair_share_no_cell(pypaswas):
    query, target = related(random.Random(4), [70, 70], "AC")
    hits = pypaswas([("q", query)], [("t", target)], "--llimit=0.3", *UNFILTERED).hits
    cells = []
    for hit in hits:
        row, _, column, _ = hit.place
        for a, b in zip(hit.query_row, hit.target_row, strict=True):
            row, column = row + (a != "-"), column + (b != "-")
            cells.append((hit.key[1], row, column))
    assert len(hits) > 3 and len(set(cells)) == len(cells)


def test_free_gaps(pypaswas):
    (hit,) = pypaswas([("q", "AACCAACCA")], [("t", "AACCGGAACCGG")], "-G", "0").hits
    assert (hit.query_row, hit.key[2]) == ("AACC--AACC", 40)


def test_fasta_has_the_whole_query_for_each_hit(pypaswas):
    queries, target = [("b", MOTIF.lower()), ("a", "A" * 40)], [("t", MOTIF + LEFT + MOTIF)]
    done = pypaswas(queries, target, "--outputformat=fasta", "--filter_factor=0.9")
    assert done.output == f">b\n{MOTIF}\n" * 2


def test_any_format_of_biopython(pypaswas):
    expected = pypaswas([("x", MOTIF), ("y", LEFT)], [("t", LEFT + MOTIF)]).output
    for file_type in ("tab", "stockholm"):
        SeqIO.write(list(SeqIO.parse("q", "fasta")), file_type, file_type)
        Path(file_type).replace("q")
        assert pypaswas(None, None, "-1", file_type).output == expected != ""
        write("q", [("x", MOTIF), ("y", LEFT)])
    assert "q, record 1: not read as tab" in pypaswas(None, None, "-1", "tab", status=1).log
    Path("q").write_text("some text\n")
    assert "q: holds no pir record" in pypaswas(None, None, "-1", "pir", status=1).log


def test_options_are_spelled_as_in_pypaswas():
    words = "-G -7 a --output=x --over F -1 FASTQ --outputf=sam b --query_cov 0.5 -q-2 --njobs 3"
    given = settings.parse(words.split())
    assert (given.queries, given.targets, given.out_file) == ("a", "b", "x")
    assert (given.gap_score, given.mismatch_score, given.query_coverage) == (-7, -2, 0.5)
    assert (given.override_output, given.filetype1, given.out_format) == ("F", "fastq", "SAM")
    assert settings.parse(["a", "b", "--overrideOutput", "F"]).override_output == "F"


def test_the_config_file_wins(tmp_path):
    config = tmp_path / "run.cfg"
    config.write_text(
        "[Anything]\nMatch_Score = 2\nminimum_score =\nhighest_score = 9\nlanguage = CUDA\n"
        "[Device]\ndevice_number: 1\nout_file = 100%.txt\nqueries = other\n"
    )
    given = settings.parse(["a", "b", "-c", str(config), "-r", "9", "--minimum", "12"])
    assert (given.match_score, given.minimum_score, given.device_number) == (2, 12, 1)
    assert (given.framework, given.out_file, given.queries) == (None, "100%.txt", "a")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--outputformat=graph", "--format tsv"),
        ("-p palindrome", "--program must be one of aligner, trimmer"),
        ("-M PALINDROME", "--matrixname must be one of"),
        ("-M custom", "--customMatrix"),
        ("-r five", "--match_score must be a number, not 'five'"),
        ("-r 1e12", "32 bits"),
        ("--maximum_memory_usage=1.5", "at most 1"),
        ("--start_query=3 --end_query=2", "end_query (2) is before"),
        ("--query 1", "ambiguous option"),
        ("third", "expected two files"),
    ],
)
def test_bad_options_get_one_line(pypaswas, words, cause):
    done = pypaswas([("q", MOTIF)], [("t", MOTIF)], *words.split(), status=2)
    (line,) = done.log.splitlines()
    assert cause in line and done.output is None


def test_the_log_file_is_appended_and_errors_still_reach_stderr(pypaswas):
    words = "-L", "logs/run.log", "--loglevel=info", "--password=secret"
    assert pypaswas([("q", MOTIF)], [("t", MOTIF)], *words).log == ""
    assert "the file exists" in pypaswas(None, None, *words, "-O", "F", status=1).log
    log = Path("logs/run.log").read_text()
    assert len(re.findall(r"match_score +5.0", log)) == 2
    assert "1 against 1" in log and "the file exists" in log and "secret" not in log


@pytest.mark.parametrize(
    ("words", "with_cuda", "chosen"),
    [
        ("", True, "cuda 0"),
        ("", False, "opencl 1"),
        ("--device=1", True, None),
        ("--device=1", False, "opencl 2"),
        ("--framework=CUDA", False, None),
        ("--framework=cuda --device_type=CPU", True, "cuda 0"),
        ("--framework=OpenCL", True, "opencl 1"),
        ("--device_type=CPU", True, "opencl 3"),
        ("--device_type=CPU --platform_name=NVIDIA", True, "opencl 3"),
        ("--device_type=CPU --platform_name=Intel", True, None),
        ("--platform_name=amd", True, "opencl 0"),
        ("--platform_name=amd --device=1", True, None),
        ("--device_type=cpu --number_of_compute_units=4 --sub_device=2", True, None),
    ],
)
def test_the_choice_of_device(cpu, monkeypatch, words, with_cuda, chosen):
    def cuda():
        if not with_cuda:
            raise Unusable("CUDA", "absent", "install it")
        return [dataclasses.replace(cpu.info, framework="cuda", number=0, kind="gpu")]

    platforms = ("AMD APP", "gpu"), ("NVIDIA CUDA", "gpu"), ("NVIDIA CUDA", "gpu"), ("PoCL", "cpu")
    opencl = [
        dataclasses.replace(cpu.info, number=number, platform=name, kind=kind, compute_units=8)
        for number, (name, kind) in enumerate(platforms)
    ]
    monkeypatch.setitem(discovery.LISTERS, "cuda", cuda)
    monkeypatch.setitem(discovery.LISTERS, "opencl", lambda: opencl)
    given = settings.parse(["q", "t", *words.split()])
    if chosen is None:
        with pytest.raises(DeviceError):
            devices.choose(given)
    else:
        info = devices.choose(given)
        assert f"{info.framework} {info.number}" == chosen


def test_a_part_of_a_device(pypaswas):
    done = pypaswas([("q", MOTIF)], [("t", MOTIF)], "--number_of_compute_units=1", "--sub_device=0")
    assert [hit.key for hit in done.hits] == [("q", "t", 200)]


def test_every_option_is_documented():
    page = (ROOT / "docs/pypaswas.md").read_text()
    options = set(re.findall(r"--\w+", settings.parser().format_help())) - {"--help"}
    assert options <= set(re.findall(r"--\w+", page))


def test_f1_a_gap_costs_the_same_on_every_device(pypaswas, device):
    targets = [(f"gap{size}", LEFT + "N" * size + RIGHT) for size in (1, 2, 5)]
    words = "-G", "-10", "-g", "-2", "--filter_factor=0.8"
    hits = pypaswas([("q", LEFT + RIGHT)], targets, *words, on=device).hits
    assert [400 - hit.key[2] for hit in hits] == [12, 14, 20]


def test_f2_affine_rows_add_up_to_the_best_score(pypaswas):
    sequences = named("s", related(random.Random(5), [150] * 12))
    hits = pypaswas(sequences, sequences, "-G", "-8", "-g", "-1", *UNFILTERED).hits
    biopython = PairwiseAligner(
        mode="local", match_score=5, mismatch_score=-3, open_gap_score=-9, extend_gap_score=-1
    )
    letters = dict(sequences) | {n + "_RC": reverse_complement(s) for n, s in sequences}
    assert sum("  " in hit.markers for hit in hits) > 100
    for hit in hits:
        query, target, score = hit.key
        assert hit.rescored(scorer({}), -8, -1) == score
        assert biopython.score(letters[query], letters[target]) == score


def test_f3_trimming_cuts_the_reads_own_interval(pypaswas):
    reads = [("inside", LEFT + MOTIF + RIGHT), ("turned", LEFT + reverse_complement(MOTIF))]
    words = "-p", "trimmer", "--outputformat=trimmedFasta", "--filter_factor=0.9"
    done = pypaswas([*reads, ("clean", LEFT)], [("adapter", MOTIF)], *words)
    assert done.output == f">inside adapter\n{LEFT}{RIGHT}\n>turned adapter\n{LEFT}\n"


def test_f4_each_hit_is_at_its_peak(pypaswas):
    changed = MOTIF[:20] + reverse_complement(MOTIF[20]) + MOTIF[21:]
    target = "C" * 30 + MOTIF + "C" * 30 + changed + "C" * 30
    done = pypaswas([("q", MOTIF + "A" * 30)], [("t", target)], "--llimit=0.5")
    assert [(hit.key[2], hit.place) for hit in done.hits] == [
        (192, (0, 39, 100, 139)),
        (200, (0, 39, 30, 69)),
    ]
    assert "llimit below 1" in done.log


def test_f5_a_name_does_not_set_the_strand(pypaswas):
    targets = [("SRC", MOTIF), ("x_RC", LEFT + MOTIF), ("y_RC", reverse_complement(LEFT + MOTIF))]
    done = pypaswas([("q", MOTIF)], targets, "--outputformat=SAM", "--filter_factor=0.9")
    records = [(int(r[1]) & 16, r[2], r[3]) for r in table(done.output) if r[0] == "q"]
    assert records == [(0, "SRC", "1"), (0, "x_RC", "41"), (16, "y_RC", "1")]


def test_f6_sam_is_standard(pypaswas):
    qualities = "".join(chr(40 + at) for at in range(40))
    reads = {"c": reverse_complement(LEFT[:20] + LEFT[21:] + "G"), "b": "A" * 40, "a": MOTIF}
    Path("q").write_text("".join(f"@{n}\n{s}\n+\n{qualities}\n" for n, s in reads.items()))
    targets = [("one", MOTIF[:-1]), ("two", MOTIF + LEFT), ("unused", RIGHT)]
    done = pypaswas(None, targets, "-1", "fastq", "--outputformat=SAM", "--filter_factor=0.8")
    rows = table(done.output)
    assert [row[1] for row in rows if row[0] == "@SQ"] == ["SN:one", "SN:two", "SN:unused"]
    records = [row for row in rows if row[0] in reads]
    assert [(*row[:4], row[10], row[16:]) for row in records] == [
        ("a", "256", "one", "1", qualities, ["NM:i:0"]),
        ("a", "0", "two", "1", qualities, ["NM:i:0"]),
        ("b", "4", "*", "0", qualities, []),
        ("c", "16", "two", "41", qualities[::-1], ["NM:i:1"]),
    ]
    assert re.fullmatch(r"\d+=1D\d+=1S", records[3][5])
    assert records[3][9] == reverse_complement(reads["c"])


def test_f6_samtools_finds_nothing_to_correct(pypaswas):
    rng = random.Random(6)
    genome = random_letters(rng, 600, DNA * 9 + "N")
    reads = [mutated(rng, genome[at : at + 80]) for at in range(0, 500, 25)]
    reads = named("r", [*reads, *map(reverse_complement, reads), "A" * 80])
    pypaswas(reads, [("genome", genome)], "--outputformat=SAM", "--filter_factor=0.6")
    recomputed, complaints = tool("samtools", "calmd", "output", "t")
    assert not complaints and recomputed.count("MD:Z:") > 25


def test_f7_an_error_is_a_status_and_goes_to_stderr(tmp_path):
    command = [sys.executable, "-m", "pyswgpu.pypaswas", "missing.fa", "missing.fa"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert (done.returncode, done.stdout, list(tmp_path.iterdir())) == (1, "", [])
    assert done.stderr.endswith("pypaswas: error: missing.fa: No such file or directory\n")


@pytest.mark.parametrize("words", ["", "--start_query=1", "--start_target=1"])
def test_f8_no_hits_leave_no_stale_file(pypaswas, words):
    Path("output").write_text("stale")
    assert pypaswas([("q", "A" * 40)], [("t", "C" * 40)], *words.split()).output == ""


def test_f9_u_is_t(pypaswas):
    rna = MOTIF.replace("T", "U")
    targets = [("dna", MOTIF), ("pyrimidines", MOTIF.replace("T", "Y"))]
    targets.append(("turned", reverse_complement(MOTIF).replace("T", "U")))
    hits = pypaswas([("rna", rna)], targets, "--filter_factor=0.9").hits
    assert [hit.key[1:] for hit in hits] == [("dna", 200), ("pyrimidines", 200), ("turned_RC", 200)]
    assert (hits[0].query_row, hits[0].markers) == (rna, "|" * 40)


def test_f10_odd_characters_are_defined_or_refused(pypaswas):
    (hit,) = pypaswas([("q", MOTIF[:9] + "--" + MOTIF[9:])], [("t", MOTIF)], "--minimum=200").hits
    assert hit.query_row == MOTIF
    for odd, matrix in (("*", "DNA-RNA"), ("7", "BASIC"), ("-", "IRYS")):
        queries = [("z", MOTIF), ("a", MOTIF[:9] + odd + MOTIF)]
        log = pypaswas(queries, None, "-M", matrix, status=1).log
        assert "q, record 2 (a): " in log and f"'{odd}'" in log


def test_f11_a_custom_matrix_is_read(pypaswas):
    Path("table").write_text(str(substitution_matrices.load("BLOSUM80")))
    proteins = named("p", related(random.Random(7), [60] * 4, PROTEIN))
    expected = expected_hits(proteins, proteins, {"matrixname": "BLOSUM80"})
    assert pypaswas(proteins, proteins, "-M", "custom", "--customMatrix=table").hits == expected
    assert expected
    Path("table").write_text("  A C\nA 1 -1\nC 1\n")
    assert "table, line 3: " in pypaswas(None, None, "--customMatrix=table", status=1).log


def test_f12_ranges_hold_and_batches_change_nothing(pypaswas, monkeypatch):
    sequences = related(random.Random(8), [40] * 9)
    queries, targets = list(zip("cabcabcab", sequences, strict=True)), named("t", sequences)
    monkeypatch.setattr(search, "TABLE_SCORES", 80)
    monkeypatch.setattr(search, "PAIRED_LETTERS", 300)
    words = "--start_query=2 --start_target=1 --sequence_step=2"
    expected = expected_hits(queries[2:], targets[1:], {})
    assert pypaswas(queries, targets, *words.split()).hits == expected != []
    words = "--end_query=4 --query_step=3 --end_target=5"
    expected = expected_hits(queries[:4], targets[:5], {})
    assert pypaswas(queries, targets, *words.split()).hits == expected != []


def test_f13_mistakes_are_not_passed_over(pypaswas):
    queries, targets = [("long", MOTIF + "A"), ("q", MOTIF), ("empty", "")], [("t", MOTIF)]
    assert "absent.cfg: No such" in pypaswas(queries, targets, "-c", "absent.cfg", status=1).log
    assert "must be negative" in pypaswas(None, None, "-G", "5", status=2).log
    Path("output").write_text("earlier")
    refused = pypaswas(None, None, "-O", "perhaps", status=1)
    assert refused.output == "earlier" and "warning: override_output is 'perhaps'" in refused.log
    done = pypaswas(None, None, "-O", "t", "--limit_length=40", "--filter_factor=0.9")
    assert [hit.key for hit in done.hits] == [("q", "t", 200)]
    assert done.log.splitlines() == [
        "pypaswas: warning: q, record 3 (empty): empty; 1 such record(s) are dropped",
        "pypaswas: warning: q, record 1 (long): longer than limit_length, 40; "
        "1 such record(s) are dropped",
    ]


def test_f14_records_with_one_id_are_all_kept(pypaswas):
    queries, targets = [("q", MOTIF), ("q", MOTIF[:30])], [("t", MOTIF), ("t", MOTIF)]
    hits = pypaswas(queries, targets, "--filter_factor=0.9").hits
    assert [hit.key for hit in hits] == [("q", "t", 150)] * 2 + [("q", "t", 200)] * 2


@pytest.mark.parametrize("log", ["q", "./t", "link", "config", "matrix"])
def test_the_log_never_lands_on_an_input(pypaswas, log):
    Path("config").write_text("[General]\n")
    Path("matrix").write_text(" A\nA 1\n")
    Path("link").symlink_to("q")
    words = "-c", "config", "--customMatrix", "matrix", "-L", log
    assert "is an input" in pypaswas([("q", "A")], [("t", "A")], *words, status=1).log
    assert len(Path(log).read_text().splitlines()) <= 2 and ":" not in Path(log).read_text()


def test_every_text_input_may_be_utf_16(pypaswas):
    expected = pypaswas([("q", MOTIF)], [("t", MOTIF)]).output
    Path("config").write_text("[General]\r\nfiletype1 = tab\r\n", "utf-16")
    Path("q").write_text(f"q\t{MOTIF}\r\n", "utf-16")
    assert pypaswas(None, None, "-c", "config").output == expected
