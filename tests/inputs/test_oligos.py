"""Patterns as people keep them and as suppliers write them."""

import gzip
import io

import pytest
from support import CASES, table

from pyswgpu import InputError
from pyswgpu.inputs.reading import PATTERNS, PRIMERS, read_all

FORMATS = CASES / "formats"
A, B, C, D = (
    "CGGTCGCTAAACTAGGTCTGAG",
    "CCCAGGCGAGGGTCCGGCTT",
    "GTGYCAGCMGCCGCGGTAA",
    "TTAGACCAGTACCA",
)
RIBO = "".join(f"r{base}" for base in A.replace("T", "U"))


def patterns(source, role=PATTERNS):
    read = read_all(io.BytesIO(source) if isinstance(source, bytes) else source, role)
    return [(read.ids.text(row), read.letters.text(row)) for row in range(len(read))]


WRITTEN = {
    **dict.fromkeys(
        [
            f"5'-{A}-3'",
            f"5' {A} 3'",
            f"5'{A.lower()}3'",
            f"5-{A}-3",
            f"5\u2019\u2013{A}\u20133\u2019",
            f"5\u2032- {A} -3\u2032.",
            f"3'-{A[::-1]}-5'",
            "5'-CGG TCG CTA AAC TAG GTC TGA G-3'",
            "CGG-TCG-CTA-AAC-TAG-GTC-TGA-G",
            f"VIC-{A}-MGB",
            f"VIC {A} MGB",
            f"5'-6-FAM-{A}-BHQ-1-3'",
            f"6FAM-{A}-MGB-NFQ",
            f"Cy5.5-{A}-BHQ-3",
            f"5'-Cy5-{A}-Cy3-3'",
            f"Texas Red-{A}-BHQ2",
            f"FAM-{A[:9]}-ZEN-{A[9:]}-IBFQ",
            f"/56-FAM/{A[:9]}/ZEN/{A[9:]}/3IABkFQ/",
            f"/5Phos/{A}/3SpC3/",
            f"/5Biosg/{A[:3]}/iBiodT/{A[4:]}",
            f"[6FAM]{A}[BHQ1]",
            f"5'-(FAM){A}(TAMRA)-3'",
            f"FAM-5'-{A}-3'-TAMRA",
            f"5'-FAM-{A}-3'-BHQ1",
            f"R:{A}",
            f"p{A}",
            f"C*G*G*{A[3:]}",
            f"+C+G{A[2:]}",
            f"[+C]{A[1:]}",
            f"mC*mG*mG*{A[3:]}",
            f"{A[:-3]}rGrA+G",
            A.capitalize(),
        ],
        A,
    ),
    RIBO: A.replace("T", "U"),
    "rArC": "AC",
    f"5'-{A}-ddC-3'": f"{A}C",
    f"{A}dTdT": f"{A}TT",
    f"/5rApp/{A}/3ddC/": f"{A}C",
    "GTG(C/T)CAGC[A/C]GCCGCGGTAA": C,
    "GTGyCAGCmGCCGCGGTAA": C,
    "GAA....TTC": "GAAXXXXTTC",
    f"{A}-NGG": f"{A}NGG",
    f"TTTV {A}": f"TTTV{A}",
    "GAY-TGG-MGN": "GAYTGGMGN",
    "1 acgtacgtac 11 acgt": "ACGTACGTACACGT",
    # Peptides keep their letters.
    "C..C": "CXXC",
    "MKVLE*": "MKVLE*",
    "GAT*": "GAT*",
    "VIC-MKLEQ-FAM": "VICMKLEQFAM",
    "RARADADARARADADA": "RARADADARARADADA",
}


@pytest.mark.parametrize(("written", "meant"), WRITTEN.items())
def test_a_suppliers_marks(written, meant):
    assert patterns(f">p\n{written}\n".encode()) == patterns({"p": written}) == [("p", meant)]


@pytest.mark.parametrize("written", [each for each in WRITTEN if len(WRITTEN[each]) > 18])
def test_marks_in_a_list_and_a_table(written, caplog):
    meant = WRITTEN[written]
    assert patterns(f"p1,{written}\n".encode()) == [("p1", meant)]
    assert [letters for _, letters in patterns(f"{written}\n{B}\n".encode())] == [meant, B]
    assert not caplog.text


@pytest.mark.parametrize(
    ("written", "named"),
    [
        (f"{A}/iSp18/{B}", "'/iSp18/'"),
        (f"/5Foo/{A}", "'/5Foo/'"),
        (f"{A}/3InvdT/", "'/3InvdT/'"),
        (f"Glow-{A}-MGB", "'Glow'"),
        (f"AMCA-{A}", "'AMCA'"),
        (f"{A}-invdT", "'invdT'"),
        (f"VIC{A}MGB", "'VIC'"),
        (f"{A}TAMRA", "'TAMRA'"),
        (f"{A}-idT", "'idT'"),
        (f"R-{A}", "'R'"),
        (f"CsGsGs{A}", "'s'"),
        (f"YY-{A}", "'YY'"),
        (f"{A[:9]}[GAT]{A[9:]}", "'[GAT]'"),
        (f"{A}rAGCT", "'rA'"),
        ("GTGCCAGCmGCCGCGGTAA", "'mG'"),
        (RIBO.upper(), "'R'"),
        (f"{A}-5'", "ends"),
        (f"{A}/{B}", "'/'"),
    ],
)
def test_an_unclear_mark_is_named(written, named):
    for content in (f">o\n{B}\n>p\n{written}\n", f"o\t{B}\np\t{written}\n"):
        with pytest.raises(InputError, match=r"record 2 \(p\): ") as refusal:
            patterns(content.encode())
        assert named in str(refusal.value)


NAMED = [("p1", A), ("p2", B)]
PAIRS = [("16S_F", A), ("16S_R", B), ("ACTB_F", C), ("ACTB_R", D)]
TABLES = {
    f"{A}\n\n{B}": [("0", A), ("1", B)],
    f"Sequence\n{A}\n# a note\n{B}\n": [("0", A), ("1", B)],
    "ACG\nGATC\n": [("0", "ACG"), ("1", "GATC")],
    f"p1\t{A}\np2\t{B}\n": NAMED,
    f"{A}\tp1\n{B}\tp2\n": NAMED,
    f"p1 {A}\np2:   {B[:9]} {B[9:]}\n": NAMED,
    f"Name Sequence\np1 {A}\np2 {B}\n": NAMED,
    f"Name,Sequence (5'-3')\np1, {A}\n,\np2, {B}\n": NAMED,
    f'"NAME";"SEQUENCE";"TM"\n"p1";"{A}";60,1\n"p2";"{B}";59,5\n': NAMED,
    f"Our primers, March;;\n;;\nNo;Oligo;Bases\n1;p1;{A}\n2;p2;{B}\n": NAMED,
    f"Project name,Primers 2024\nGene,Sequence\np1,{A}\np2,{B}\n": NAMED,
    f"Customer name,Jo\nOrder ID,1204\nOligo,5' to 3'\np1,{A}\np2,{B}\n": NAMED,
    f"Lab,Primer list\nName,Bases\np1,{A}\np2,{B}\n": NAMED,
    f"Name,Sequence,Tm\n,(5' to 3'),(C)\np1,{A},60\np2,{B},59\n": NAMED,
    f"Our primers\nMarch 2024\n{A}\n{B}\n": [("0", A), ("1", B)],
    f"Well,Name,Sequence\nA1,,\nA2,p1,{A}\nA3,p2,{B}\n": NAMED,
    f"Well,Sequence Name,Sequence,Scale\nA1,p1,{A},25nm\nA2,p2,{B},25nm\n": NAMED,
    f"Name,Sequence,Purification\np1,{A},STANDARD\np2,{B},STANDARD\n": NAMED,
    f",Name,Sequence\n,p1,{A}\n,Name,Sequence\n,p2,{B}\n": NAMED,
    f'id,seq,note\np1,{A},"two\nlines"\np2,{B},\n': NAMED,
    f"16S, forward\t{A}\n#2\t{B}\n": [("16S, forward", A), ("#2", B)],
    f"GATA\t{A}\n": [("GATA", A)],
    f"GAPDH {A}\nACTB {B}\n": [("GAPDH", A), ("ACTB", B)],
    f"ACTB {A}\nMYC {B}\n": [("ACTB", A), ("MYC", B)],
    f"gag {A}\ntat {B}\npol {C}\n": [("gag", A), ("tat", B), ("pol", C)],
    f"{A} p1\n{B} p2\n": NAMED,
    f"p1  {A}  22  58.1\np2  {B}  20  60.0\n": NAMED,
    f"Well,Name,Sequence\nA1,p1,{A}\nA2,,\nA3,p2,{B}\nA4,,\n": NAMED,
    f"p1\tF: 5'-{A}-3'\np2\tReverse primer: {B}\n": NAMED,
    f"{A} fU\n{B} X\n": [("0", f"{A}U"), ("1", f"{B}X")],
    f"sgRNA\n{A}\n{B}\n": [("0", A), ("1", B)],
    "FLAG\tDYKDDDDK\nSTREP\tWSHPQFEK\n": [("FLAG", "DYKDDDDK"), ("STREP", "WSHPQFEK")],
    "Name,Peptide\nINTEGRIN,RGDS\n": [("INTEGRIN", "RGDS")],
    f"GAPDH,{A}\nACTB,{B}\n": [("GAPDH", A), ("ACTB", B)],
    "EcoRI;GAATTC\nXmnI;GAA....TTC\n": [("EcoRI", "GAATTC"), ("XmnI", "GAAXXXXTTC")],
    f"16S,{A},{B}\nACTB,{C},{D}\n": PAIRS,
    f"16S {A} {B}\nACTB {C} {D}\n": PAIRS,
    f"Gene\tFw primer\tTm\tRv primer\tTm\n16S\t{A}\t60\t{B}\t61\nACTB\t{C}\t58\t{D}\t5\n": PAIRS,
    f"Gene,Rev,Fwd\n16S,{B},{A}\nACTB,{D},{C}\n": PAIRS,
    f"p1,{A},p2,{B}\n": NAMED,
    f"Gene,F,R,Probe\n16S,{A},{B},\nACTB,{C},{D},{A}\n": [*PAIRS, ("ACTB_Probe", A)],
    f"Gene,F,R,Probe\n16S,{A},{B},-\nACTB,{C},{D},{A}\n": [*PAIRS, ("ACTB_Probe", A)],
    f"name,oligo\npam,NGG\nmotif,ryr\np1,{A}\n": [("pam", "NGG"), ("motif", "RYR"), ("p1", A)],
    "PEPTIDE\nSIINFEKL\nGATGATGA\nNLVPMVATV\n": [
        ("0", "SIINFEKL"),
        ("1", "GATGATGA"),
        ("2", "NLVPMVATV"),
    ],
    "name,peptide\nOVA,SIINFEKL\npp65,NLVPMVATV\n": [("OVA", "SIINFEKL"), ("pp65", "NLVPMVATV")],
}


@pytest.mark.parametrize(("text", "meant"), TABLES.items())
def test_lists_and_tables(text, meant):
    windows = text.replace("\n", "\r\n")
    for content in (
        text.encode(),
        windows.encode("utf-8-sig"),
        gzip.compress(windows.encode("utf-16")),
    ):
        assert patterns(content) == meant


@pytest.mark.parametrize(
    "text",
    [
        f"Gene,Forward,Probe,Reverse\n16S,{A},/5Foo/{C},{B}\nACTB,{C},,{D}\n",
        f"Gene,Antisense probe,Rev,Fwd\n16S,{C},{B},{A}\nACTB,{A},{D},{C}\n",
        f"Gene,Left,Right,Probe\n16S,{A},{B},{C}\nACTB,{C},{D},{A}\n",
        f"Gene,F,R,Amplicon\n16S,{A},{B},{A * 5}\nACTB,{C},{D},{B * 5}\n",
    ],
)
def test_primers_are_read_without_their_probes(text, caplog):
    assert patterns(text.encode(), PRIMERS) == PAIRS
    assert not caplog.text


@pytest.mark.parametrize("heading", ["", "Gene,F1 forward,F2 forward,R1 reverse,R2 reverse\n"])
def test_columns_whose_pairs_are_unclear_are_refused(heading):
    with pytest.raises(InputError, match="a row has 4 oligos"):
        patterns(f"{heading}16S,{A},{B},{C},{D}\n".encode(), PRIMERS)


@pytest.mark.parametrize("cell", ["", "?", "-", "0", "TBD", "#N/A", "pending", "No sequence yet"])
@pytest.mark.parametrize("row", range(3))
def test_a_named_row_without_its_oligo_is_refused_wherever_it_stands(cell, row):
    rows = [f"p1,{A}", f"p2,{B}"]
    rows.insert(row, f"p3,{cell}")
    with pytest.raises(InputError, match=f"line {row + 2}: the table has no oligo in column 2"):
        patterns("\n".join(["name,sequence", *rows]).encode())


def test_a_table_longer_than_the_part_that_is_judged():
    text = "name,oligo\n" + "".join(f"p{number},{A}\n" for number in range(5000))
    assert patterns(text.encode()) == [(f"p{number}", A) for number in range(5000)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"p1,{A}\np2,{B}\np3,{C}\n16S,R,{D}\n", "line 4: the oligo is not in the usual column"),
        (f"p1,{A}\np2,\n", "line 2: the table has no oligo in column 2"),
        (f"Ours\nGene,F,R\n16S,,\nACTB,{C},{D}\n", "line 3: the table has no oligo"),
        (f"name,sequence\np1,\u5f85\u5b9a\np2,{B}\n", r"record 1 \(p1\)"),
        (f"a,{A},{B}\nb,{A}\n", "line 2: the table has no oligo in column 3"),
        (f'p1,{A}\n"p2,{B}\n', "the table is damaged"),
        (f"p1,{A[:9]}7{A[9:]}\np2,{B}\n", r"record 1 \(p1\): '7'"),
        (f"{A}\n>b\n{B}\n", "line 1: a sequence with no '>' header"),
        ("name,price\nenzyme,12\n", "no record begins"),
    ],
)
def test_a_flawed_table_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        patterns(text.encode())


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (f"My list\nname,oligo\np1,{A}\n", "skipped 1 line"),
        (f"p1,{A}\np2,{B}\np3,{C},{D}\n", f"line 3: {D} is left out"),
        (f"CAT {A}\nTAT {B}\n", "CAT is taken for bases"),
        (f"p0,pending\np1,{A}\n", "'pending' is taken for a heading"),
        (f"{(A * 3)[:60]}\n{B}\n", "each line is taken by itself"),
    ],
)
def test_what_may_not_be_meant_gets_a_warning(text, said, caplog):
    patterns(text.encode())
    assert said in caplog.text


def test_find_gives_the_sites_that_plain_text_search_does(cli, cpu, tmp_path):
    genome = "".join((FORMATS / "genome.fa").read_text().split("\n")[1:])
    (path := tmp_path / "order.csv").write_text(
        f"Name;Oligo\nprobe;VIC-{A}-MGB\nguide;{RIBO}\ngap;{A[:8]}...{A[11:]}\n"
    )
    rows = table(cli("find", path, FORMATS / "genome.fa", "--columns=query,target_start").out)
    assert rows[1:] == [[name, str(genome.index(A) + 1)] for name in ("probe", "guide", "gap")]
    with cpu.aligner() as aligner:
        assert aligner.find([f"5'-{RIBO}-3'"], [genome]).target_start.tolist() == [genome.index(A)]
    with cpu.aligner(alphabet="protein") as aligner:
        assert aligner.find(["C..C"], ["MKCPECLLCNC"]).target_start.tolist() == [2, 5]
