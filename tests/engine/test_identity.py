"""Filters on identity, coverage and length discard early, and yet keep what a plain filter does."""

import dataclasses
import random
from collections import defaultdict
from unittest.mock import Mock

import pytest
from reference import MODES, Scheme, check_hit, reverse_complement, runs
from support import DNA, PROTEIN, random_letters, table, write_fasta

from pyswgpu import OptionError
from pyswgpu.engine.pairs import aligning
from pyswgpu.engine.search import near

SCHEMES = {
    "dna": Scheme(match=2, mismatch=-3),
    "cheap-gaps": Scheme(match=5, mismatch=-4, gap_open=0, gap_extend=0.5),
    "ambiguous": Scheme(matrix="NUC.4.4", gap_open=10, gap_extend=1),
    "protein": Scheme(matrix="BLOSUM62", gap_open=11, gap_extend=1),
}


def edited(rng, letters, edits, alphabet):
    for _ in range(edits):
        at, new = rng.randrange(len(letters)), rng.choice(alphabet)
        letters = letters[:at] + rng.choice([new, new, "", new + letters[at]]) + letters[at + 1 :]
    return letters


def families(rng, scheme):
    """Near copies with ties, parts and doubles of them, and strangers. Some ids repeat."""
    alphabet, rare = (DNA, "NRY") if scheme.is_dna else (PROTEIN, "XBU")
    founders = [random_letters(rng, length, alphabet) for length in (100, 100, 60, 25)]
    founders.append(founders[0][:40] + rare[0] * 5 + founders[0][45:])
    founders.append(edited(rng, founders[1], 12, rare))
    targets = ["", alphabet[0], *(random_letters(rng, n, alphabet) for n in range(10, 130, 5))]
    for founder in founders:
        copies = [edited(rng, founder, n, alphabet) for n in (0, 1, 1, 2, 3, 3, 5, 8, 10, 12, 20)]
        flank = random_letters(rng, 30, alphabet)
        targets += [*copies, copies[3], copies[1][:20], copies[2][9:], flank + copies[4]]
        targets += [copies[8] + flank + copies[1][:22], copies[6] + copies[2]]
    if scheme.is_dna:
        targets[::3] = map(reverse_complement, targets[::3])
    rng.shuffle(targets)
    queries = [*founders, edited(rng, founders[0], 4, alphabet), flank[::-1], ""]
    return (
        [(f"s{n}", letters) for n, letters in enumerate(queries)],
        [(f"s{n % 4}", letters) for n, letters in enumerate(targets)],
    )


def measures(hit, query, target):
    operations = runs(hit.cigar)
    columns = sum(length for length, _ in operations)
    return {
        "min_identity": sum(n for n, operation in operations if operation == "=") / (columns or 1),
        "min_coverage": (hit.query_end - hit.query_start) / (len(query) or 1),
        "min_target_coverage": (hit.target_end - hit.target_start) / (len(target) or 1),
        "min_length": columns,
    }


def rows(hits):
    return list(zip(hits.query_index.tolist(), hits.target_index.tolist(), hits, strict=True))


class Plain:
    """Aligns every pair without a filter, and filters and ranks in Python."""

    def __init__(self, aligner, queries, targets, **options):
        self.aligner, self.sides, self.options = aligner, (queries, targets), options
        self.every = [
            (query, target, hit, measures(hit, queries[query][1], targets[target][1]))
            for query, target, hit in rows(aligner.search(queries, targets, top=0, **options))
        ]

    def check(self, tops=(0, 1, 3), skip_self=False, **least):
        passing = [
            (query, target, hit)
            for query, target, hit, own in self.every
            if all(own[name] >= value for name, value in least.items())
            and not (skip_self and hit.query_id == hit.target_id)
        ]
        assert 0 < len(passing) < len(self.every), least
        for top in tops:
            ranks, expected = defaultdict(dict), []
            for query, target, hit in passing:
                if ranks[query].setdefault(target, len(ranks[query])) < top or not top:
                    expected.append((query, target, hit))
            found = self.aligner.search(
                *self.sides, top=top, skip_self=skip_self, **least, **self.options
            )
            assert rows(found) == expected, (top, least)


@pytest.fixture
def traced(monkeypatch):
    """Counts the pairs traced since it was last called."""
    monkeypatch.setattr(aligning, "align", spy := Mock(wraps=aligning.align))

    def count():
        pairs = sum(len(call.args[1]) for call in spy.call_args_list)
        spy.reset_mock()
        return pairs

    return count


@pytest.mark.parametrize(
    ("name", "mode"),
    [(name, mode) for name in SCHEMES for mode in MODES if name != "ambiguous" or mode == "global"],
)
def test_the_same_hits_as_a_plain_filter(device, name, mode):
    rng, scheme = random.Random(name + mode), dataclasses.replace(SCHEMES[name], mode=mode)
    with device.aligner(**scheme.options) as aligner:
        plain = Plain(aligner, *families(rng, scheme))
        for identity in (0.75, 0.8, 0.9, 1):
            plain.check(min_identity=identity)
        plain.check(min_identity=0.95, skip_self=True)
        plain.check(min_identity=0.85, min_coverage=0.9)
        plain.check(min_identity=0.85, min_target_coverage=0.9)
        plain.check(min_target_coverage=0.7, min_length=50)
        close = [own for *_, own in plain.every if 0.8 < own["min_identity"] < 1]
        for met_exactly in rng.sample(close, 3):
            plain.check(**met_exactly)


@pytest.mark.parametrize("name", ["dna", "protein"])
def test_a_further_hit_may_pass_where_the_best_does_not(device, name):
    with device.aligner(**SCHEMES[name].options) as aligner:
        plain = Plain(aligner, *families(random.Random(name), SCHEMES[name]), hits_per_pair=2)
        plain.check(min_identity=0.95)
        plain.check(min_identity=0.95, min_length=18, skip_self=True)


@pytest.mark.parametrize("mode", MODES)
def test_the_dearest_edits_at_exactly_the_thresholds_pass(device, mode):
    """Every tenth letter is a gap of its own, so no such alignment could score less."""
    rng, scheme = random.Random(1), dataclasses.replace(SCHEMES["dna"], mode=mode)
    parts = [random_letters(rng, 9, "ACG") for _ in range(10)]
    short = "".join(parts)
    long = "".join(part[:5] + "T" + part[5:] for part in parts)
    exactly = {"min_identity": 0.9, "min_length": 100, "min_coverage": 1, "min_target_coverage": 1}
    with device.aligner(**scheme.options) as aligner:
        for query, target in ((short, long), (long, short)):
            (hit,) = aligner.search([query], ["ACGT", target, "T" * 100], top=1, **exactly)
            assert hit.score == scheme.score(query, target) == 90 * 2 - 10 * 7
            assert aligner.align_pairs([query], [target], **exactly).cigar.tolist() == [hit.cigar]
            for more in ({"min_identity": 0.9001}, {"min_length": 101}):
                assert not aligner.search([query], [target], **exactly | more)


@pytest.mark.parametrize(
    ("name", "query", "score"), [("protein", "AILXXXXSV", 5 * 4 - 4), ("ambiguous", "RYKMSW", -6)]
)
def test_identical_letters_that_score_little_still_pass(cpu, name, query, score):
    with cpu.aligner(**SCHEMES[name].options | {"mode": "global"}) as aligner:
        assert aligner.search([query], [query], min_identity=1).score.tolist() == [score]


@pytest.mark.parametrize("mode", MODES)
def test_few_pairs_are_traced(cpu, mode, traced):
    rng = random.Random(mode)
    targets = [random_letters(rng, 100) for _ in range(500)]
    queries = [edited(rng, target, 2, DNA) for target in targets[:5]]
    with cpu.aligner(mode=mode) as aligner:
        hits = aligner.search(queries, targets, top=0, min_identity=0.9, min_length=50)
        assert hits.target_index.tolist() == [*range(5)] and traced() == 5


def test_higher_scores_that_fail_the_identity_are_mostly_not_traced(cpu, traced):
    rng = random.Random(1)
    query = random_letters(rng, 200)
    targets = [query[:90], query[-80:], *(edited(rng, query, 25, DNA) for _ in range(800))]
    with cpu.aligner() as aligner:
        assert aligner.scores([query], targets).argsort()[0, :2].tolist() == [1, 0]
        assert aligner.search([query], targets, top=1, min_identity=0.99).cigar.tolist() == ["90="]
    assert traced() < len(targets) / 4


@pytest.mark.parametrize("strand", ["both", "reverse"])
@pytest.mark.emulated(strand="both")
def test_edit_distances_rule_out_only_what_fails(device, strand, monkeypatch):
    rng, scheme = random.Random(strand), dataclasses.replace(SCHEMES["dna"], mode="global")
    queries, targets = families(rng, scheme)
    monkeypatch.setattr(near, "fill", spy := Mock(wraps=near.fill))
    with device.aligner(strand=strand, **scheme.options) as aligner:
        plain = Plain(aligner, queries[::2], targets[:60])
        for identity in (0.88, 0.95):
            spy.reset_mock()
            plain.check((0, 1), min_identity=identity)
            assert spy.called


def test_more_close_targets_than_are_looked_at_first(device):
    """Their bounds are higher than those of the few that pass, since R and Y have N's code."""
    rng, scheme = random.Random(2), dataclasses.replace(SCHEMES["dna"], mode="global")
    query = random_letters(rng, 98) + "NN"
    targets = [edited(rng, query[:98], 2, DNA) + "RY" for _ in range(80)] + [query[:98] + "A"] * 2
    with device.aligner(**scheme.options) as aligner:
        plain = Plain(aligner, [("q", query)], [("t", target) for target in targets])
        plain.check(min_identity=0.98)


@pytest.mark.parametrize(("length", "by_distance"), [(1870, True), (1892, False)])
def test_the_most_edits_that_the_distance_can_count(device, length, by_distance, monkeypatch):
    rng, scheme = random.Random(3), dataclasses.replace(SCHEMES["dna"], mode="global")
    query, most = random_letters(rng, length, "ACG"), length * 3 // 22
    targets = [query[:900] + "T" * gap + query[900:] for gap in (most + 1, most)]
    monkeypatch.setattr(near, "fill", spy := Mock(wraps=near.fill))
    with device.aligner(**scheme.options) as aligner:
        hits = aligner.search([query], targets, top=1, min_identity=0.88)
    assert hits.cigar.tolist() == [f"900={most}D{length - 900}="] and spy.called == by_distance
    check_hit(hits[0], query, targets[1], scheme)


@pytest.mark.parametrize("mode", ["local", "global"])
def test_the_smallest_cap_keeps_the_same_hits(device, mode):
    rng = random.Random(mode)
    queries, targets = families(rng, SCHEMES["dna"])
    targets = [*((f"r{n}", random_letters(rng, 100)) for n in range(7000)), *targets]
    with device.aligner(mode=mode) as aligner:
        plain = Plain(aligner, queries[:2], targets)
    with device.aligner(mode=mode, max_memory="1M") as plain.aligner:
        plain.check((1, 3), min_identity=0.9)
        plain.check((0,), min_identity=0.9, min_length=50)


CORE = "GACCGATTGCATGCTAGGCA"
PAIRS = [
    (CORE, CORE),
    (CORE[:19], CORE),
    (CORE, CORE + "T" * 20),
    (CORE[:10] + CORE[11:], CORE),  # a gap is a column too
]


@pytest.mark.parametrize(
    ("name", "value", "kept"),
    [
        ("min_length", 20, [0, 2, 3]),
        ("min_length", 10**30, []),
        ("min_target_coverage", 0.5, [0, 1, 2, 3]),
        ("min_target_coverage", 0.95, [0, 1, 3]),
        ("min_target_coverage", 1, [0, 3]),
    ],
)
def test_length_and_target_coverage(cpu, cli, tmp_path, name, value, kept):
    queries, targets = zip(*PAIRS, strict=True)
    files = write_fasta(tmp_path / "q", queries), write_fasta(tmp_path / "t", targets)
    out, _ = cli(*files, "--paired", f"--{name.replace('_', '-')}={value}")
    assert [row[0] for row in table(out)[1:]] == [f"s{n}" for n in kept]
    with cpu.aligner() as aligner:
        assert aligner.align_pairs(queries, targets, **{name: value}).query_index.tolist() == kept


@pytest.mark.parametrize(
    ("name", "value"),
    [("min_length", value) for value in (-1, 2.5, "3", True)]
    + [("min_target_coverage", value) for value in (-0.1, 90, "1", float("nan"))],
)
def test_bad_values_are_refused(cpu, name, value):
    with cpu.aligner() as aligner, pytest.raises(OptionError, match=name.replace("_", "-")):
        aligner.search([CORE], [CORE], **{name: value})


@pytest.mark.parametrize(
    ("words", "last_advice"),
    [
        ("--mode=local", "--max-evalue"),
        ("--mode=overlap", "--min-score"),
        ("--mode=global", None),
        ("--mode=semiglobal", None),
        ("--min-length=5", None),
        ("--min-coverage=0.5", None),
        ("--min-target-coverage=0.5", None),
        ("--min-score=9", None),
        ("--max-evalue=1", None),
    ],
)
def test_an_identity_that_a_few_letters_can_meet_is_warned_of(cli, tmp_path, words, last_advice):
    path = write_fasta(tmp_path / "q", [CORE])
    out, err = cli(path, path, "--min-identity=0.9", words)
    warnings = [line for line in err.splitlines() if "min-identity alone" in line]
    assert len(table(out)) == 2 and len(warnings) == bool(last_advice)
    for warning in warnings:
        assert warning.endswith(
            f"--min-length, --min-coverage, --min-target-coverage or {last_advice}"
        )
