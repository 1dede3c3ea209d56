"""`find --circular` and `find --products` as a user meets them."""

import io
import json
import pickle
import random
import re
from pathlib import Path

import pytest
from Bio import SearchIO, SeqIO
from reference import reverse_complement, runs
from support import failing_after, random_letters, table, tool, write_fasta

from pyswgpu.base.limits import LIMITS
from pyswgpu.inputs.records import packing

PLASMID = random_letters(random.Random(1), 600)
ACROSS = PLASMID[-12:] + PLASMID[:12]
PAIRS = {
    "in_F": PLASMID[100:120],
    "in_R": reverse_complement(PLASMID[280:290] + "N" + PLASMID[291:300]),
    "out_F": reverse_complement(PLASMID[30:50]),
    "out_R": PLASMID[500:509] + reverse_complement(PLASMID[509]) + PLASMID[510:520],
}
PCR = "find", "pairs.fa", "plasmid.fa", "--max-edits=1", "--products=500", "--circular"
SITES = "find", "across.fa", "plasmid.fa", "--max-edits=2", "--circular"


def write(path, named):
    Path(path).write_text("".join(f">{name}\n{letters}\n" for name, letters in named.items()))


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    """Of the two patterns across the origin, one has a code, a mismatch after the origin and an
    extra letter before it. The other is on the minus strand, and lacks a letter."""
    monkeypatch.chdir(tmp_path)
    write("plasmid.fa", {"empty": "", "pl": PLASMID})
    write("pairs.fa", PAIRS)
    plus = ACROSS[:5] + "C" + ACROSS[5:16] + reverse_complement(ACROSS[16]) + ACROSS[17:-1] + "N"
    write("across.fa", {"plus": plus, "minus": reverse_complement(ACROSS[2:18] + ACROSS[19:])})


def test_a_product_is_a_row(cli):
    header, *rows = table(cli(*PCR).out)
    assert header[:3] == ["forward_primer", "reverse_primer", "target"]
    assert header[3:] == [
        "strand",
        "target_start",
        "target_end",
        "size",
        "forward_edits",
        "reverse_edits",
    ]
    assert rows == [
        ["in_F", "in_R", "pl", "+", "101", "300", "200", "0", "0"],
        ["out_F", "out_R", "pl", "-", "501", "650", "150", "0", "1"],
    ]
    assert table(cli(*PCR[:-1]).out)[1:] == rows[:1]
    assert table(cli(*PCR, "--query-range=2:").out)[1:] == rows[1:]
    assert table(cli(*PCR, "--target-range=0:1").out) == [header]


def test_products_as_sequences_and_features(cli):
    cli(*PCR, "-o", "products.fa")
    inner, outer = SeqIO.parse("products.fa", "fasta")
    assert inner.seq == PLASMID[100:300]
    assert outer.seq == reverse_complement(PLASMID[500:] + PLASMID[:50])
    facts = "size=150 forward_edits=0 reverse_edits=1"
    assert outer.description == f"pl:501-650/out_F/out_R strand=- {facts}"
    assert table(cli(*PCR, "--format=bed").out)[1:] == [
        ["pl", "500", "600", "out_F/out_R", "1", "-"],
        ["pl", "0", "50", "out_F/out_R", "1", "-"],
    ]
    _, region, _, last = table(cli(*PCR, "--format=gff3").out)
    assert region == [
        "pl",
        "pyswgpu",
        "region",
        "1",
        "600",
        ".",
        ".",
        ".",
        "ID=pl;Is_circular=true",
    ]
    attributes = f"Name=out_F/out_R {facts}".replace(" ", ";")
    assert last == f"pl pyswgpu PCR_product 501 650 1 - . {attributes}".split()


@pytest.mark.parametrize("name", ["tsv", "fasta", "bed", "gff3"])
def test_python_writes_the_products_that_the_command_does(cli, cpu, monkeypatch, name):
    with cpu.aligner() as aligner:
        hits = aligner.find(PAIRS, "plasmid.fa", max_edits=1, products=500, circular=True)
    hits.write(path := Path(f"out.{name}"))
    monkeypatch.setattr(packing, "BLOCK_RECORDS", 1)
    monkeypatch.setattr(LIMITS, "formatted_letters", 1)
    assert path.read_text() == cli(*PCR, "--format", name).out


def test_a_product_in_python(cpu):
    with cpu.aligner() as aligner:
        hits = aligner.find(PAIRS, "plasmid.fa", max_edits=1, products=500, circular=True)
        assert not hasattr(aligner.find(PAIRS, "plasmid.fa")[0], "reverse_edits")
    hit = pickle.loads(pickle.dumps(hits[1]))
    assert (hit.query_id, hit.reverse_primer, hit.size, hit.edits) == ("out_F", "out_R", 150, 1)
    assert hit.product == reverse_complement(PLASMID[500:] + PLASMID[:50]) == str(hit).split()[-1]
    assert hit.cigar is hit.identity is None and not hasattr(hits, "cigar")
    assert list(hits.to_pandas().loc[1]) == ["out_F", "out_R", "pl", "-", 500, 650, 150, 0, 1]


def test_agreement_with_primersearch(cli):
    rng = random.Random(2)
    primers = [random_letters(rng, 20) for _ in range(6)]

    def site(primer):
        letters = list(primer)
        for at in rng.sample(range(20), rng.randrange(4)):
            letters[at] = reverse_complement(letters[at])
        return rng.choice([str, reverse_complement])("".join(letters)) + random_letters(rng, 30)

    targets = ["".join(map(site, rng.choices(primers, k=30))) for _ in range(3)]
    write_fasta(Path("targets.fa"), targets, "t")
    rows = (f"p{at} {primers[2 * at]} {primers[2 * at + 1]}\n" for at in range(3))
    Path("primers.txt").write_text("".join(rows))
    report, _ = tool("primersearch", "targets.fa", "primers.txt", 10, "stdout", "-auto")
    theirs, hits = [], r"\s+(\w+) hits \w+ strand at \[?(\d+)\]? with (\d) mismatches"
    for target, left, start, left_edits, right, _, right_edits, size in re.findall(
        rf"Sequence: (\w+)\s*{hits}{hits}\s+Amplimer length: (\d+)", report
    ):
        edits = {primers.index(left): left_edits, primers.index(right): right_edits}
        name, strand = f"p{min(edits) // 2}_F", "+-"[primers.index(left) % 2]
        theirs.append([name, target, strand, start, size, *map(edits.get, sorted(edits))])
    columns = "--columns=query,target,strand,target_start,size,forward_edits,reverse_edits"
    options = "--max-edits=2", "--no-gaps", "--products=9999", columns
    ours = table(cli("find", "primers.txt", "targets.fa", *options).out)[1:]
    assert sorted(ours) == sorted(theirs) and len(ours) > 30


def test_a_site_across_the_origin_ends_beyond_the_length(cli, cpu):
    rows = table(cli(*SITES, "--columns=strand,target_start,target_end,target_aligned").out)[1:]
    letters = [row.pop().replace("-", "") for row in rows]
    assert rows == [["+", "589", "612"], ["-", "591", "612"]] and letters == [ACROSS, ACROSS[2:]]
    found = next(SearchIO.parse(io.StringIO(cli(*SITES, "--format=blast6").out), "blast-tab"))
    assert found[0][0].hit_range == (588, 612)
    assert ACROSS[5:] in cli(*SITES, "--format=pairwise").out
    assert "pl 589-612" in cli(*SITES, "--format=a3m").out
    with cpu.aligner() as aligner:
        hit = aligner.find("across.fa", "plasmid.fa", max_edits=2, circular=True)[0]
    assert pickle.loads(pickle.dumps(hit)).to_alignment()[0].replace("-", "") == ACROSS


def test_sam_is_as_on_a_longer_line_and_says_that_it_is_circular(cli):
    write("twice.fa", {"pl": PLASMID * 2})
    on_a_line = cli(*SITES[:2], "twice.fa", SITES[3], "--format=sam").out
    cli(*SITES, "-o", "sites.sam")
    assert Path("sites.sam").read_text() == on_a_line.replace("LN:1200", "LN:600\tTP:circular")
    assert [row[3] for row in table(tool("samtools", "view", "sites.sam")[0])] == ["589", "591"]


def test_paf_and_bed_have_a_line_for_each_side_of_the_origin(cli):
    places = [["588", "600"], ["0", "12"], ["590", "600"], ["0", "12"]]
    assert [row[1:3] for row in table(cli(*SITES, "--format=bed").out)] == places
    rows = table(cli(*SITES, "--format=paf").out)
    assert [row[7:9] for row in rows] == places
    assert [row[2:4] for row in rows] == [["0", "13"], ["13", "25"], ["11", "21"], ["0", "11"]]
    assert [row[12] for row in rows] == ["NM:i:1", "NM:i:1", "NM:i:0", "NM:i:1"]
    for row in rows:
        counts = [(length, kind) for length, kind in runs(row[-1].removeprefix("cg:Z:"))]
        for gap, (start, end) in {"D": row[2:4], "I": row[7:9]}.items():
            assert sum(length for length, kind in counts if kind != gap) == int(end) - int(start)


def test_resuming_goes_by_whole_pairs_and_compares_the_options(cli):
    expected = cli(*PCR).out
    with failing_after(2):
        cli(*PCR, "-o", "out.tsv", status=1)
    assert json.loads(Path("out.tsv.resume").read_text())["queries_done"] == 2
    for words, option in {
        PCR[:-1]: "--circular",
        (*PCR, "--products=400"): "--products",
        (*PCR, "--exact-start=1"): "--exact-start",
    }.items():
        assert f"{option} was" in cli(*words, "-o", "out.tsv", "--resume", status=1).err
    assert "resuming" in cli(*PCR, "-o", "out.tsv", "--resume").err
    assert Path("out.tsv").read_text() == expected


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ((*PCR, "--format=sam"), "tsv|fasta|bed|gff3"),
        ((*PCR, "--columns=cigar"), "no column 'cigar'"),
        ((*PCR, "--plot=p.svg"), "plot"),
        ((*PCR, "--products=0"), "products must be"),
        ((*PCR, "--query-range=1:3"), "even"),
        ((*PCR, "--alphabet=protein"), "nucleotides"),
        ((*SITES, "--exact-start=-1"), "exact-start"),
        ((*SITES, "-o", "sites.fa"), "--products"),
        ((*SITES, "--format=fasta"), "--products"),
    ],
)
def test_what_cannot_be_done_is_refused(cli, words, cause):
    assert cause in cli(*words, "-q", status=2).err.splitlines()[-1]


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("a_F a_R a_P", "3 .*no partner"),
        ("a_F a_R a_P b_F b_R b_P", "4 .*leave any probes out"),
        ("a-Fwd a-Probe a-Rev b-Fwd b-Probe b-Rev", "1 .*leave any probes out"),
    ],
)
def test_primers_that_are_not_in_pairs_are_refused(cli, names, cause):
    write("pairs.fa", dict.fromkeys(names.split(), ACROSS))
    done = cli(*PCR, status=1)
    assert re.search(f"pairs.fa, record {cause}", done.err) and not done.out


def test_a_table_with_probes_gives_the_products_of_its_primers(cli):
    expected = cli(*PCR).out
    rows = (f"{n},{PAIRS[n + '_F']},FAM-{ACROSS}-BHQ1,{PAIRS[n + '_R']}\n" for n in ("in", "out"))
    Path("pairs.fa").write_text("Name,Forward,Probe,Reverse\n" + "".join(rows))
    assert cli(*PCR).out == expected
