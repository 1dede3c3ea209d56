"""`find` gives the sites of a plain matrix of edits."""

import random
from functools import cache

import pytest
import sabotage
from reference import reverse_complement
from sites_reference import edited, lower_the_limits, plain_sites, sites_of
from support import DNA, PROTEIN, random_letters

from pyswgpu import Aligner
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.sites import short_patterns
from pyswgpu.pipeline.workers.local import LocalWorkers
from pyswgpu.plan import sites as site_plans


@cache
def case(dna, lengths, most):
    rng, alphabet = random.Random(repr((dna, lengths, most))), DNA if dna else PROTEIN
    turned, vague = (reverse_complement, "RYNBW") if dna else (str, "XBZJ")
    half, unit = random_letters(rng, 7, alphabet), random_letters(rng, 3, alphabet)
    plain = [random_letters(rng, each, alphabet) for each in lengths]
    plain += [half + turned(half), unit * 5]
    patterns = [*plain, "", plain[0][:2] + vague + plain[0][7:]]
    pieces = [
        unit * 9,
        alphabet[0] * 30,
        "N" * 25,
        plain[0] * 2,
        plain[0][:4] + "NY" + plain[0][6:],
    ]
    for letters in plain:
        pieces += [edited(rng, letters, rng.randint(0, most + 1), alphabet) for _ in range(5)]
        pieces += [turned(edited(rng, letters, most, alphabet))]
    rng.shuffle(pieces)
    long = "".join(random_letters(rng, rng.randrange(30), alphabet) + each for each in pieces)
    # Sites at both ends, cut short by them, and across the border of two records.
    short = [plain[0][1:] + plain[1][:-1], plain[0][:9], plain[0][9:], "", plain[1]]
    return patterns, [plain[0] + long + turned(plain[1]), *short]


RULES = [
    (True, (12, 23, 32), {}),
    (True, (12, 23, 32), {"max_edits": 2}),
    (True, (20, 33, 31), {"max_edits": 4, "exact_end": 3}),
    (True, (20, 64, 100), {"max_edits": 5}),
    (True, (20, 23, 70), {"max_edits": 5, "no_gaps": True}),
    (True, (25, 23, 32), {"max_edits": 8, "no_gaps": True, "exact_end": 1}),
    (True, (12, 23, 40), {"max_edits": 1, "exact_end": 20}),
    (False, (12, 16, 40), {"max_edits": 3}),
    (False, (12, 16, 40), {"max_edits": 2, "exact_end": 2}),
    (True, (20, 33, 12), {"max_edits": 3, "exact_start": 4}),
    (True, (12, 23, 10), {"max_edits": 3, "exact_start": 5, "exact_end": 7}),
    (False, (12, 16, 40), {"max_edits": 2, "exact_start": 3, "exact_end": 1}),
]


@cache
def expected(number):
    dna, lengths, rule = RULES[number]
    sides = case(dna, lengths, rule.get("max_edits", 0))
    return sides, rule, plain_sites(*sides, dna, **rule)


@pytest.mark.emulated(number=2)
@pytest.mark.emulated(number=4)
@pytest.mark.parametrize("number", range(len(RULES)))
def test_every_site_once_and_in_order(device, number, monkeypatch):
    sides, rule, sites = expected(number)
    assert len(sites) > 15
    with device.aligner() as aligner:
        assert sites_of(aligner.find(*sides, **rule)) == sites
        monkeypatch.setattr(LIMITS, "least_probe_span", 1)
        assert sites_of(aligner.find(sides[0], aligner.load(sides[1]), **rule)) == sites


@pytest.mark.parametrize("number", [2, 3, 5, 8, 9, 10, 11])
def test_the_pair_kernels_give_the_same_sites(device, number, monkeypatch):
    sides, rule, sites = expected(number)
    monkeypatch.setattr(LIMITS, "site_ring_bytes", 1000 * (number == 3))  # there, only to some
    with device.aligner() as aligner:
        assert sites_of(aligner.find(*sides, **rule)) == sites


@pytest.mark.parametrize("number", [1, 2, 3, 4])
def test_the_borders_of_memory_and_batches_lose_nothing(device, number, monkeypatch):
    sides, rule, sites = expected(number)
    lower_the_limits(monkeypatch)
    with device.aligner(max_memory="1M") as aligner:
        assert sites_of(aligner.find(*sides, **rule)) == sites


DENSE = [
    (("ACGTTG", "AAAA"), {"max_edits": 3}),
    (("CAGCAGCA", "GATC"), {"max_edits": 2, "exact_end": 1}),
    (("AAAAAAAC", "CANNTG"), {"max_edits": 4, "exact_end": 2}),
    (("ACG", "CAGCAGC"), {"max_edits": 3, "no_gaps": True}),
    (("A" * 20 + "C" + "A" * 15,), {"max_edits": 2}),
]


@cache
def dense(number):
    """Sites that overlap for hundreds of letters, by chance and in tandem."""
    rng, (patterns, rule) = random.Random(number), DENSE[number]
    tandem = "A" * 700 + edited(rng, "CAG" * 150, 6, DNA) + "GATC" * 30
    sides = patterns, [random_letters(rng, 600), "", "AC", tandem, "T" * 50]
    return sides, rule, plain_sites(*sides, **rule)


@pytest.mark.emulated(number=0, guessing=False)
@pytest.mark.parametrize("guessing", [True, False])
@pytest.mark.parametrize("number", range(len(DENSE)))
def test_dense_sites_may_be_cut_anywhere(device, number, guessing, monkeypatch):
    sides, rule, sites = dense(number)
    assert len(sites) > 250
    monkeypatch.setattr(LIMITS, "site_stride", 1)
    if not guessing:
        guesses = short_patterns._guesses
        monkeypatch.setattr(short_patterns, "_guesses", lambda *given: ~guesses(*given))
    with device.aligner() as aligner:
        assert sites_of(aligner.find(*sides, **rule)) == sites
        lower_the_limits(monkeypatch, batch_paths=50, sites_in_a_part=200, sites_at_once=700)
        monkeypatch.setattr(LIMITS, "site_steps_for_a_unit", 3000)
        monkeypatch.setattr(LIMITS, "site_steps_for_a_gpu_thread", 3000)
        assert sites_of(aligner.find(*sides, **rule)) == sites


def test_the_largest_piece_fits_the_least_cap(device):
    rng = random.Random(5)
    pattern = random_letters(rng, 96)
    target = "".join(edited(rng, pattern, rng.randrange(40), DNA) for _ in range(400))
    assert site_plans.SiteShape.of(3, 66).suits_a_thread
    assert not site_plans.SiteShape.of(3, 67).suits_a_thread
    found = []
    for cap in ("1M", 0.8):
        with device.aligner(max_memory=cap, strand="forward") as aligner:
            found.append(sites_of(aligner.find([pattern], [target], max_edits=66)))
    assert found[0] == found[1] and len(found[0]) > 400


def test_a_device_that_is_short_of_memory_goes_on(cpu):
    pattern, backend = "ACGTACGTAC", sabotage.Counting(cpu.backend(), room=2 << 20)
    with cpu.aligner(backend, strand="forward") as aligner:
        hits = aligner.find([pattern], ["ACGT" * 100_000])
    assert backend.refusals and hits.target_start.tolist() == list(range(0, 399_991, 4))


def test_shards_and_rounds_on_two_devices_keep_the_order(cpu, monkeypatch):
    sides, rule, sites = dense(0)
    lower_the_limits(monkeypatch, batch_paths=50, sites_in_a_part=200)
    monkeypatch.setattr(LIMITS, "shard_letters", 500)
    with Aligner(framework=cpu.info.framework, device=[cpu.info.number] * 2) as aligner:
        assert sites_of(aligner.find(*sides, **rule)) == sites


def test_repeats_come_in_rounds_of_bounded_size(cpu, monkeypatch):
    call, rounds = LocalWorkers.call, []

    def noting(*given):
        rounds.append((outcome := call(*given)).found)
        return outcome

    monkeypatch.setattr(LocalWorkers, "call", noting)
    lower_the_limits(monkeypatch, batch_paths=100, probe_finds=50, sites_in_a_part=1000)
    with cpu.aligner() as aligner:
        hits = aligner.find(["A" * 20], ["A" * 5000, ("A" * 20 + "C" * 80) * 500])
    assert len(hits) == 4981 + 500
    assert max(len(each.sites) + len(each.backlog.waiting) for each in rounds) < 600


@pytest.mark.parametrize("no_gaps", [False, True])
def test_so_many_edits_that_everything_matches_get_a_warning(device, no_gaps, caplog):
    rng = random.Random(3)
    sides = ["ACGTTG", "C"], [random_letters(rng, 150), "A"]
    with device.aligner(alphabet="dna") as aligner:
        aligner.find(["ACGTTGCATGCATGAC"], sides[1], max_edits=2, no_gaps=no_gaps)
        assert not caplog.text
        found = sites_of(aligner.find(*sides, max_edits=6, no_gaps=no_gaps))
    assert found == plain_sites(*sides, max_edits=6, no_gaps=no_gaps)
    assert "match nearly everywhere" in caplog.text


def test_many_patterns_against_exact_occurrences(device):
    rng = random.Random(4)
    target = random_letters(rng, 50_000) + "A" * 700
    patterns = [random_letters(rng, 7) for _ in range(299)] + ["A" * 7]
    places = {}
    for at in range(len(target)):
        places.setdefault(target[at : at + 7], []).append(at)
    with device.aligner(strand="reverse") as aligner:
        hits = aligner.find(map(reverse_complement, patterns), [target])
    wanted = [(number, at) for number, each in enumerate(patterns) for at in places.get(each, [])]
    assert list(zip(hits.query_index, hits.target_start, strict=True)) == wanted
    assert set(hits.strand) == {"-"}
