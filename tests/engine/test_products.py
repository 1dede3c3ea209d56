"""Sites on circles, and the products of primers, against plain references."""

import random
import tracemalloc
from functools import cache

import pytest
from reference import reverse_complement
from sites_reference import (
    edited,
    lower_the_limits,
    plain_products,
    plain_sites,
    plain_sites_on_circles,
    products_of,
    sites_of,
)
from support import DNA, random_letters

from pyswgpu import Aligner
from pyswgpu.base.limits import LIMITS
from pyswgpu.model.products import Pairing

RULES = [
    {},
    {"max_edits": 2},
    {"max_edits": 3, "no_gaps": True, "exact_start": 2},
    {"max_edits": 3, "exact_start": 1, "exact_end": 2},
]


def rotated(letters, by):
    return letters[by:] + letters[:by]


@cache
def case(number):
    """Three pairs of primers, of which the last is a repeat's. Targets are cut open within a site,
    and some are hardly as long as one."""
    rng, rule = random.Random(number), RULES[number]
    primers = [random_letters(rng, length) for length in (14, 18, 40, 15)] + ["CAG" * 4, "TGC" * 4]

    def site(letters):
        letters = edited(rng, letters, rng.randint(0, rule.get("max_edits", 0)), DNA)
        return rng.choice([str, reverse_complement])(letters) + random_letters(
            rng, rng.randrange(9)
        )

    targets = ["", "A", primers[0][:-1], rotated(primers[0], 5), "CAG" * 3, "GG" + "CAG" * 9 + "TT"]
    for _ in range(5):
        letters = "".join(map(site, rng.choices(primers[:4], k=9)))
        targets.append(rotated(letters, rng.randrange(15)))
    # The last pair binds at one place, back to back, and with either site within the other.
    middle = random_letters(rng, 60)
    primers += [middle[20:40], reverse_complement(middle[5:26])]
    primers += [middle[20:40], reverse_complement(middle[22:37])]
    primers += [middle[20:40], reverse_complement(middle[20:40])]
    targets += [rotated(middle, by) for by in (0, 21, 24, 30)]
    return primers, targets


@cache
def expected(number, circular):
    return (plain_sites_on_circles if circular else plain_sites)(*case(number), **RULES[number])


@pytest.mark.parametrize("number", range(len(RULES)))
def test_sites_on_circles(device, number, monkeypatch):
    sides, sites = case(number), expected(number, True)
    assert sum(end > len(sides[1][target]) for _, _, target, _, end, *_ in sites) > 5
    with device.aligner() as aligner:
        assert sites_of(aligner.find(*sides, circular=True, **RULES[number])) == sites
        lower_the_limits(monkeypatch, copied_bytes=300, batch_paths=30, probe_finds=30)
        assert sites_of(aligner.find(*sides, circular=True, **RULES[number])) == sites


def test_where_a_circle_is_cut_open_changes_no_site(device):
    rng = random.Random(7)
    pattern, rest = random_letters(rng, 20), random_letters(rng, 300)
    circle = pattern[:9] + "T" + pattern[9:] + pattern[:15] + pattern[16:] + rest
    with device.aligner() as aligner:
        turns = [rotated(circle, by) for by in range(len(circle))]
        hits = aligner.find([pattern], turns, max_edits=4, circular=True)
        line = aligner.find([pattern], [circle], max_edits=4)
    assert len(line) == 2 and len(hits) == 2 * len(circle)
    starts = (hits.target_start + hits.target_index) % len(circle)
    assert set(zip(starts, hits.cigar, strict=True)) == {(h.target_start, h.cigar) for h in line}


@pytest.mark.parametrize("circular", [False, True])
@pytest.mark.parametrize("number", range(len(RULES)))
def test_every_product_once_and_in_order(device, number, circular):
    sides, rule = case(number), RULES[number] | {"circular": circular}
    every = plain_products(expected(number, circular), sides[1], 10**12, circular)
    assert len(every) > 20 and {row[2] for row in every} == {"+", "-"}
    sizes = sorted(end - start for _, _, _, start, end, *_ in every)
    with device.aligner() as aligner:
        for most in (10**12, sizes[-9], sizes[-9] - 1, 1):
            wanted = [row for row in every if row[4] - row[3] <= most]
            assert products_of(aligner.find(*sides, products=most, **rule)) == wanted
    with device.aligner(strand="reverse") as aligner:
        found = products_of(aligner.find(*sides, products=10**6, **rule))
    assert found == [row for row in every if row[2] == "-"]


@pytest.mark.parametrize(("circular", "most"), [(False, 60), (True, 60), (True, 1000)])
def test_shards_rounds_and_parts_lose_no_product(cpu, monkeypatch, circular, most):
    sides = case(1)
    lower_the_limits(monkeypatch, batch_paths=30, probe_finds=30)
    monkeypatch.setattr(LIMITS, "shard_letters", 700)
    with Aligner(framework="opencl", device=[cpu.info.number] * 2, max_memory="1M") as aligner:
        hits = aligner.find(*sides, products=most, circular=circular, **RULES[1])
    assert products_of(hits) == plain_products(expected(1, circular), sides[1], most, circular)


def test_the_products_of_a_repeat_are_never_held_at_once(cpu, monkeypatch):
    """A thousand sites of each primer give half a million products."""
    products, sizes, peaks = Pairing.products, [], []

    def counting(pairing, ordered):
        tracemalloc.start()
        for hits in products(pairing, ordered):
            sizes.append(len(hits))
            yield hits[hits.query < 0]
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()

    monkeypatch.setattr(Pairing, "products", counting)
    monkeypatch.setattr(LIMITS, "sites_in_a_part", 2000)
    unit = "ACGGTCATTGCAAGTC", "GGATACCGTTAGCTAG"
    with cpu.aligner() as aligner:
        primers = [unit[0], reverse_complement(unit[1])]
        aligner.find(primers, ["".join(unit) * 1000], products=10**9)
    assert sum(sizes) == 1000 * 1001 // 2 and max(peaks) < 4 * sum(sizes)
