"""MAPQ is the documented function of exact scores, however the search is carried out."""

import pickle
import random
from dataclasses import replace

import pytest
from reference import Scheme, plain_pieces, plain_quality, reverse_complement
from support import CASES, DNA, PROTEIN, mutated, random_letters, table

from pyswgpu import Aligner
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine import rivals
from pyswgpu.engine.pairs import solving
from pyswgpu.engine.search import screening

DEFAULT = Scheme(match=2, mismatch=-3)
SCHEMES = {
    "local": DEFAULT,
    "bwa": Scheme(match=1, mismatch=-4, gap_open=6, gap_extend=1),
    "protein": Scheme(matrix="BLOSUM62", gap_open=11, gap_extend=1),
    **{mode: replace(DEFAULT, mode=mode) for mode in ("semiglobal", "overlap", "global")},
}


@pytest.fixture(autouse=True)
def _small_searches_leave_clues_too(monkeypatch):
    monkeypatch.setattr(LIMITS, "noted_cells", 0)


def changed(letters, *places):
    """With another base at each of these places."""
    return "".join("CGTA"[DNA.index(a)] if at in places else a for at, a in enumerate(letters))


def planted(rng, alphabet=DNA, filler=2500):
    """Reads, and targets with worse and equal copies of them and of their halves."""

    def some(length):
        return random_letters(rng, length, alphabet)

    reads = [some(rng.choice([24, 36, 70, 100])) for _ in range(10)]
    units = [some(length) for length in (1, 3, 17)]
    pieces = [unit * (90 // len(unit)) for unit in units]
    for read in reads:
        halves = read[: len(read) // 2], read[len(read) // 2 :]
        kinds = rng.choice([[read], [read], halves, [read, *halves]])
        for piece in [*kinds, *rng.choices(kinds, k=rng.randrange(4))]:
            piece = mutated(rng, piece, alphabet, rng.choice([0.001, 0.02, 0.06]))
            flip = alphabet == DNA and rng.random() < 0.3
            pieces.append(reverse_complement(piece) if flip else piece)
    reads += [*(piece[2:70] for piece in pieces[:3]), some(40), ""]
    rng.shuffle(pieces)
    long = [piece + some(rng.choice([0, 9, filler // 4])) for piece in pieces[8:]]
    targets = [*pieces[:8], "".join(long[:5]), "".join(long[5:])]
    return (
        {f"s{n}": letters for n, letters in enumerate(side)}
        for side in (reads, rng.sample(targets, len(targets)))
    )


def qualities(hits, tmp_path):
    hits.write(tmp_path / "hits.paf")
    return [int(row[11]) for row in table((tmp_path / "hits.paf").read_text())]


def expected(hits, reads, targets_of, scheme):
    every = []
    for hit, graded in zip(hits, plain_pieces(hits), strict=True):
        every.append(graded and plain_quality(hit, reads[hit.query_id], targets_of(hit), scheme))
    return every


def check_searches(aligner, scheme, reads, targets, tmp_path, searches):
    seen = set()
    for options in searches:

        def counted(hit, skip=options.get("skip_self")):  # noqa: B008
            return {name: it for name, it in targets.items() if not skip or name != hit.query_id}

        hits = aligner.search(reads, targets, **options)
        found = qualities(hits, tmp_path)
        assert found == expected(hits, reads, counted, scheme), options
        seen.update(found)
    assert seen - {0, 60}


@pytest.mark.parametrize("name", SCHEMES)
@pytest.mark.emulated(name="local")
def test_against_the_plain_matrix(device, name, tmp_path):
    scheme = SCHEMES[name]
    alphabet, windowed = DNA if scheme.is_dna else PROTEIN, scheme.mode in ("local", "semiglobal")
    reads, targets = planted(random.Random(name), alphabet, 2500 if windowed else 0)
    searches = [{"top": 1}, {"top": 2, "skip_self": True, "min_identity": 0.97, "min_length": 20}]
    searches += [{"top": 3, "min_score": 45, "hits_per_pair": 2}] * windowed
    with device.aligner(**scheme.options) as aligner:
        check_searches(aligner, scheme, reads, targets, tmp_path, searches)


@pytest.mark.parametrize(
    "way", ["bounded", "seeded", "sharded", "capped", "unswept", "in-tiles", "clueless"]
)
def test_every_way_of_searching(cpu, way, monkeypatch, tmp_path):
    reads, targets = planted(random.Random(way))
    monkeypatch.setattr(screening, "worthwhile", lambda *_: way in ("bounded", "seeded"))
    monkeypatch.setattr(LIMITS, "targets_per_pilot", 1 if way == "seeded" else 128)
    monkeypatch.setattr(LIMITS, "shard_letters", 300)
    monkeypatch.setattr(LIMITS, "noted_cells", 1e99 if way == "clueless" else 0)
    if way == "unswept":
        monkeypatch.setattr("pyswgpu.plan.sweeps.longest_rows", lambda *_: 0)
    if way == "in-tiles":
        monkeypatch.setattr(solving, "LOG_SHARES", ())
        monkeypatch.setattr(LIMITS, "region_side", 2048)
        targets = {name: letters[:2500] for name, letters in targets.items()}
    devices, cap = [cpu.info.number] * (1 + (way == "sharded")), "1M" if way == "capped" else 0.5
    searches = [{"top": 1, "min_score": 20}, {"top": 2, "min_score": 66, "skip_self": True}]
    with Aligner(framework="opencl", device=devices, max_memory=cap) as aligner:
        check_searches(aligner, DEFAULT, reads, targets, tmp_path, searches)


def test_rivals_below_a_least_identity_count(cpu, tmp_path):
    rng, scheme = random.Random(4), SCHEMES["global"]
    reads = {f"q{n}": random_letters(rng, 250) for n in range(6)}
    targets = {f"t{name}": letters for name, letters in reads.items()}
    for n, letters in enumerate(reads.values()):
        targets[f"gap{n}"] = letters[:99] + "T" * (12 + n) + letters[99:]
    targets["changed"] = changed(reads["q5"], 5, 50, 100)
    with cpu.aligner(**scheme.options) as aligner:
        hits = aligner.search(reads, targets, top=1, min_identity=0.995)
        assert qualities(hits, tmp_path) == [46, 49, 53, 56, 59, 24]


@pytest.mark.parametrize("name", ["local", "semiglobal"])
def test_given_pairs_have_rivals_in_their_partner_alone(device, name, tmp_path):
    reads, targets = planted(random.Random(name), filler=0)
    longest = max(targets.values(), key=len)
    partners = {f"t{n}": longest[n * 20 :] for n in range(len(reads))}
    with device.aligner(**SCHEMES[name].options) as aligner:
        hits = aligner.align_pairs(reads, partners)
        found = qualities(hits, tmp_path)
    own = expected(hits, reads, lambda hit: {hit.target_id: partners[hit.target_id]}, SCHEMES[name])
    assert found == own and len(set(found)) > 2


@pytest.mark.parametrize("devices", [1, 2])
def test_known_values_on_the_command_line(cpu, cli, tmp_path, monkeypatch, devices):
    rng = random.Random(1)
    read = {name: random_letters(rng, 150) for name in "abcdefgh"}
    unit = random_letters(rng, 10)
    cases = {  # a read, its copies, and its quality
        "unique": (read["a"], [read["a"]], 60),
        "one-worse": (read["b"], [changed(read["b"], 70), read["b"]], 8),
        "two-worse": (read["c"], [read["c"], reverse_complement(changed(read["c"], 9, 70))], 16),
        "clipped-tie": (read["d"], [changed(read["d"], 1), changed(read["d"], 148)], 0),
        "halves": (read["e"], [read["e"][:75], read["e"][75:]], 60),
        "hidden": (read["f"], [read["f"][75:], read["f"][:75], changed(read["f"][:75], 30)], 8),
        "tandem": (unit * 15, [unit * 16], 0),
        "below-min-score": (read["g"][:70], [read["g"][:70], changed(read["g"][:70], 30)], 8),
    }
    reads, genome = tmp_path / "reads.fa", tmp_path / "genome.fa"
    reads.write_text("".join(f">{name}\n{case[0]}\n" for name, case in cases.items()))
    copies = [copy for case in cases.values() for copy in case[1]]
    records = (("N" * 300).join(copies[parity::2]) for parity in (0, 1))
    genome.write_text("".join(f">t{n}\n{letters}\n" for n, letters in enumerate(records)))
    monkeypatch.setattr(LIMITS, "shard_letters", 300)
    chosen = "--device=" + ",".join([str(cpu.info.number)] * devices)
    for name, column in (("sam", 4), ("paf", 11)):
        out = cli(reads, genome, "--format", name, "--top=1", "--min-score=138", chosen).out
        found = {row[0]: int(row[column]) for row in table(out) if row[0][0] != "@"}
        assert found == {name: case[2] for name, case in cases.items()}


@pytest.mark.parametrize("verb", [[], ["homologs"]])
@pytest.mark.parametrize(
    ("files", "quality"), [(("read.fa", "paralogs.fa"), 8), (("deleted.fa", "reference.fa"), 60)]
)
def test_a_near_tie_and_a_reads_own_other_half(cli, verb, files, quality):
    out = cli(*verb, *(CASES / "misleading" / name for name in files), "--format=paf").out
    assert int(table(out)[0][11]) == quality


def test_sites_are_graded_by_their_edits(cpu, tmp_path):
    pattern = random_letters(random.Random(1), 30)
    with cpu.aligner() as aligner:
        for others, quality in (([], 60), ([changed(pattern, 9)], 8), ([pattern], 0)):
            sites = aligner.find([pattern], [pattern, *others], max_edits=2)
            assert qualities(sites, tmp_path) == [quality] + [0] * len(others)


def test_python_seeks_rivals_only_to_write_them(cpu, tmp_path, monkeypatch):
    reads, targets = planted(random.Random(2))
    monkeypatch.setattr(LIMITS, "batch_candidates", 8)
    with cpu.aligner() as aligner, monkeypatch.context() as patch:
        patch.setattr(rivals, "best_scores", None)
        hits = aligner.search(reads, targets, top=2, query_range=(1, None))
        hits.write(tmp_path / "hits.tsv")
    whole = expected(hits, reads, lambda _: targets, DEFAULT)
    assert qualities(pickle.loads(pickle.dumps(hits)), tmp_path) == whole
    assert qualities(hits[::-3], tmp_path) == whole[::-3]


@pytest.mark.parametrize("bounded", [False, True])
def test_ordinary_reads_are_not_swept_again(cpu, tmp_path, monkeypatch, bounded):
    rng = random.Random(3)
    genome = random_letters(rng, 30_000)
    genome += changed(genome[:5000], *range(0, 5000, 70))
    reads = [changed(genome[at : at + rng.choice([36, 150])], 20) for at in range(0, 30_000, 500)]
    monkeypatch.setattr(screening, "worthwhile", lambda *_: bounded)
    monkeypatch.setattr(LIMITS, "most_seeded_letters", 0)  # so the first pass is a sweep
    monkeypatch.setattr(rivals._Contest, "_sweep", None)
    with cpu.aligner() as aligner:
        found = qualities(aligner.search(reads, [genome], top=1, min_score=45), tmp_path)
    assert max(found[:9]) < 60 == min(found[10:])
