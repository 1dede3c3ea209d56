"""How adapters and their headers may be written."""

import bz2
import gzip
from fractions import Fraction

import pytest

from pyswgpu.errors import InputError
from pyswgpu.jobs.trim import adapter_file
from pyswgpu.jobs.trim.adapters import Placement, Tolerance

DEFAULT = Tolerance(Fraction(1, 10), 3)
ANYWHERE, AT_END, ANCHORED = Placement


@pytest.fixture
def parts(tmp_path):
    def of(content):
        (tmp_path / "a.fa").write_bytes(content.encode() if isinstance(content, str) else content)
        return adapter_file.read(str(tmp_path / "a.fa"), DEFAULT)[-1].parts

    return of


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("^ACGT", [("ACGT", 5, ANCHORED)]),
        ("acgu$", [("ACGT", 3, ANCHORED)]),
        ("xXACGT", [("ACGT", 5, AT_END)]),
        ("ACGTX{3}", [("ACGT", 3, AT_END)]),
        ("ACGT...", [("ACGT", 5, ANYWHERE)]),
        ("...ACGT", [("ACGT", 3, ANYWHERE)]),
        ("^AC ... GT$", [("AC", 5, ANCHORED), ("GT", 3, ANCHORED)]),
        ("AC.\n..G\nT", [("AC", 5, ANYWHERE), ("GT", 3, ANYWHERE)]),
        ("AC\N{HORIZONTAL ELLIPSIS}GT", [("AC", 5, ANYWHERE), ("GT", 3, ANYWHERE)]),
        ("TA{3}C{0}N{2}", [("TAAANN", 3, ANYWHERE)]),
        ("AIGiT", [("ANGNT", 3, ANYWHERE)]),
        ("1 ac-gt\n5 tt", [("ACGTTT", 3, ANYWHERE)]),
        ("AC.GT", [("ACNGT", 3, ANYWHERE)]),
        ("5'-/5Phos/rArCrGrU*T/3ddC/-3'", [("ACGTTC", 3, ANYWHERE)]),
        ("FAM-ACGT-HEX", [("ACGT", 3, ANYWHERE)]),
        ("^5'-AAC-3'...5'-GGT-3'$", [("AAC", 5, ANCHORED), ("GGT", 3, ANCHORED)]),
        ("5'-^AAC...GGT{2}-3'", [("AAC", 5, ANCHORED), ("GGTT", 3, ANYWHERE)]),
    ],
)
def test_notation(parts, written, meant):
    found = parts(f">a\n{written}\n")
    assert [(p.letters.decode(), 5 if p.five_prime else 3, p.placement) for p in found] == meant


def test_options_belong_to_their_own_part(parts):
    front, back = parts(">a\n^ACGTNN; max_errors=1; optional...ACGT;e=.25;min_overlap=4;indels\n")
    assert (front.tolerance, front.required) == (Tolerance(Fraction(1, 4), 3), False)
    assert (back.tolerance, back.required) == (Tolerance(Fraction(1, 4), 4), False)


FIVE = ["a end = 5", "a END= 5'", "a\tend =5p", 'a [end="5"]', "a end: five_prime", "a|end=5"]
FIVE += ["a_end=5", "end=5", "a end 5", "a x=1,end=5;y", "a end\xa0=\xa05\N{PRIME}"]
THREE = ["a end = 3", "a trend=5", "a|end=50", "Paired End 5", "a end: 5.5", "a 5'-3'", "P5"]


@pytest.mark.parametrize("title", FIVE + THREE)
def test_the_end_in_a_header(parts, caplog, title):
    assert parts(f">{title}\nACGT\n")[0].five_prime == (title in FIVE)
    assert not caplog.text


@pytest.mark.parametrize("title", ["a 5' adapter", "a_5prime", "a end5", "a five prime"])
def test_a_mere_hint_at_the_end_gets_a_warning(parts, caplog, title):
    assert not parts(f">{title}\nACGT\n")[0].five_prime
    assert "does not say end=5" in caplog.text


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(b"\r\n>b\r\nTT\r\n>a\r\n^AC...\r\nGT\r\n"),
        bz2.compress(">a\r^AC...GT".encode("utf-16")),
        "My primers:\n>a\n^AC...GT\n".encode("utf-8-sig"),
    ],
    ids=["gzip", "utf-16", "title"],
)
def test_the_file_is_opened_as_any_input_is(parts, content):
    assert parts(content) == parts(">a\n^AC...GT\n")


@pytest.mark.parametrize(
    "table",
    [
        "Name,Sequence,Note\nsmall RNA,GTTCAGAGTT;e=0.2,end=5\nlinked,^ACGTACGT...TTGGCCAA,\n",
        'small RNA;"GTTCAGAGTT;e=0.2";end=5\nlinked;^ACGTACGT...TTGGCCAA\n',
        "small RNA\tGTTCAGAGTT;e=0.2...\nlinked\t^ACGTACGT...TTGGCCAA\n",
        "GTTCAGAGTT;e=0.2...\n^ACGTACGT...TTGGCCAA\n",
    ],
)
def test_a_table_or_a_list(table, tmp_path):
    (tmp_path / "table").write_text(table)
    (tmp_path / "fasta").write_text(">a end=5\nGTTCAGAGTT;e=0.2\n>b\n^ACGTACGT...TTGGCCAA\n")
    found, meant = (adapter_file.read(str(tmp_path / name), DEFAULT) for name in ("table", "fasta"))
    assert [each.parts for each in found] == [each.parts for each in meant]
    assert [each.name for each in found] == (
        ["small RNA", "linked"] if "linked" in table else ["0", "1"]
    )


def test_a_dot_in_fastq_is_a_base(parts):
    assert parts("@a\nA...T\n+\nIIIII\n") == parts(">a\nANNNT\n")


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        (" end = left\nACGT", "either end=3 or end=5"),
        (" end=3 end = 5\nACGT", "either end=3 or end=5"),
        (" end=3\n^ACGT", "written as a 5' adapter"),
        (" end=5\nACGT$", "written as a 3' adapter"),
        ("\n^ACGT$", "link two adapters"),
        ("\nAC$...GT", "link two adapters"),
        ("\nAC...^GT", "link two adapters"),
        ("\n^XACGT", "link two adapters"),
        ("\nACXGT", "letter 3 is 'X'"),
        ("\nAC..GT", "three dots"),
        ("\nAC....GT", "three dots"),
        ("\nAC...GT...AC", "three dots"),
        ("\n...", "empty"),
        ("\n^...ACGT", "empty"),
        ("\nA{x}", "a repeat"),
        ("\nA{10001}", "a repeat"),
        ("\nACGT;noindels", "'noindels' is not offered"),
        ("\nACGT;rightmost", "'rightmost' is not offered"),
        ("\nACGT;e=-1", "'e=-1' is not offered"),
        ("\nACGT;o=0", "'o=0' is not offered"),
        ("\nACGT;e=4", "fewer than the adapter's letters"),
        ("\n^ACGT;o=3", "no minimum overlap"),
        ("\nACGT;optional", "only the parts of a linked adapter"),
        ("\nAC;required;optional...GT", "contradicts"),
        ("\nACGT/iSp18/ACGT", "the mark '/iSp18/'"),
        ("\nname=ACGT", "'='"),
        ("\n" + "A{10000}" * 11, "110,000 letters with up to 11,000 errors are over the limit"),
    ],
)
def test_what_is_not_understood_is_refused(parts, rest, cause):
    with pytest.raises(InputError, match=r"a\.fa, record 2 \(a\): ") as refusal:
        parts(f">good\nACGT\n>a{rest}\n")
    assert cause in str(refusal.value)
