"""Each piece of a long read is the optimum of its stretches, and lies where the read came from."""

import random
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from long_reference import (
    Costs,
    best_score,
    rearranged_read,
    records_of,
    repetitive_genome,
    with_errors,
)
from mapping_reference import bases, reverse_complement

from pyswgpu.base.arrays import Ragged
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.long_reads import aligning, chaining, extending, stretches
from pyswgpu.plan.long_reads import ANCHOR

SCHEMES = {
    "nanopore": Costs(),
    "assembly": Costs(1, 4, 6, 2, 26, 1),
    "hifi": Costs(1, 2, 3, 1, 3, 1),  # with cheap mismatches, and one pair of gap costs
}


def mapped(aligner, reads, genome, **options):
    named = {f"read{number}x": letters for number, letters in enumerate(reads)}
    return aligner.map(named, genome, **options)


def check_records(records, read, genome, costs):
    """Whatever holds for any read. The time to check the optimum grows as a piece's square."""
    assert [each.flag & ~16 for each in records] == [2048 * (at > 0) for at in range(len(records))]
    assert [each.tags["AS"] for each in records] == sorted(
        (each.tags["AS"] for each in records), reverse=True
    )
    for (_, stop), (start, _) in pairwise(sorted(each.interval for each in records)):
        assert stop <= start
    for record in records:
        assert record.replayed(read, genome, costs).items() <= record.tags.items()
        kinds = "".join(kind for _, kind in record.cigar).strip("SH")
        assert kinds[0] == kinds[-1] == "M"
        strand = reverse_complement(read) if record.reverse else read
        assert record.letters == (strand[slice(*record.rows)] if record.total("H") else strand)
        others = {
            (each.target, each.start + 1, "+-"[each.reverse], each.mapq, each.tags["NM"])
            for each in records
            if each is not record
        }
        links = [link.split(",") for link in record.tags.get("SA", "").split(";")[:-1]]
        assert {
            (name, int(at), strand, int(mapq), int(edits))
            for name, at, strand, _, mapq, edits in links
        } == others


def check_optimum(records, read, genome, costs):
    for record in records:
        rows, columns = record.stretches(read, genome)
        assert record.tags["AS"] == best_score(rows, columns, costs, local=False)
        if record.tags["ZP"] == "optimal":
            claimed = read if len(records) == 1 else rows
            strands = claimed, reverse_complement(claimed)
            assert record.tags["AS"] == max(
                best_score(strand, letters, costs, local=True)
                for strand in strands
                for letters in genome.values()
            )


def hard_case(seed, size=2400, lengths=(150, 400, 700), count=14):
    rng = random.Random(seed)
    genome = repetitive_genome(rng, size)
    return genome, [rearranged_read(rng, genome, rng.choice(lengths)) for _ in range(count)]


@pytest.mark.emulated(preset="nanopore")
@pytest.mark.parametrize("preset", SCHEMES)
def test_pieces_are_optimal_and_no_claim_is_wrong(device, preset):
    (genome, reads), costs, proofs = hard_case(preset), SCHEMES[preset], set()
    with device.aligner(**costs.scoring) as aligner:
        found = mapped(aligner, reads, genome, preset=preset)
    for read, records in zip(reads, map(records_of, found), strict=True):
        check_records(records, read, genome, costs)
        check_optimum(records, read, genome, costs)
        proofs |= {record.tags["ZP"] for record in records}
    assert proofs == {"optimal", "regional"}


def in_small_parts(patch):
    patch.setattr(aligning, "LONGEST_WHOLE", 300)
    patch.setattr(aligning, "PART_ROWS", 170)
    patch.setattr(aligning, "LONG_GAP", 20)


def by_the_pair_engine(patch):
    patch.setattr(LIMITS, "box_rows", {"cpu": 0, "gpu": 0})


def in_small_batches(patch):
    patch.setattr(LIMITS, "mapped_reads", 7)
    patch.setattr(LIMITS, "described_bytes", 300)
    patch.setattr(LIMITS, "spelled_bytes", 9000)


@pytest.mark.parametrize("preset", ["nanopore", "assembly"])
def test_every_way_to_divide_the_work_gives_the_same_bytes(device, cpu, preset):
    genome, reads = hard_case(preset, 12_000, (0, 10, 900, 2500, 9000), 24)
    with cpu.aligner() as aligner:
        expected = mapped(aligner, reads, genome, preset=preset, circular=True)
    for read, records in zip(reads, map(records_of, expected), strict=True):
        check_records(records, read, genome, SCHEMES[preset])
    for change, memory in (
        (by_the_pair_engine, 0.8),
        (in_small_parts, 0.8),
        (in_small_batches, "1M"),
    ):
        with pytest.MonkeyPatch.context() as patch, device.aligner(max_memory=memory) as aligner:
            change(patch)
            found = mapped(aligner, reads, genome, preset=preset, circular=True)
        assert [read.sam for read in found] == [read.sam for read in expected]


def test_a_proof_holds_across_its_stretches(device, monkeypatch):
    monkeypatch.setattr(stretches, "STRETCH_SEEDS", 9)
    (genome, reads), proven = hard_case(3, lengths=(400, 700)), 0
    with device.aligner() as aligner:
        found = mapped(aligner, reads, genome, preset="nanopore")
    for read, records in zip(reads, map(records_of, found), strict=True):
        check_optimum(records, read, genome, Costs())
        proven += sum(record.tags["ZP"] == "optimal" for record in records)
    assert proven > 2


def test_a_piece_ends_where_it_would_be_too_long_to_align_or_to_write(device, monkeypatch):
    in_small_parts(monkeypatch)
    monkeypatch.setattr(aligning, "LONGEST_WINDOW", 500)
    monkeypatch.setattr(aligning, "LONGEST_PIECE", 900)
    rng = random.Random(1)
    genome = {"only": bases(rng, 1400)}
    reads = [with_errors(rng, genome["only"], share) for share in (0, 0.2)]
    with device.aligner() as aligner:
        found = [records_of(read) for read in mapped(aligner, reads, genome, preset="nanopore")]
    assert sorted(record.interval for record in found[0]) == [(0, 933), (933, 1400)]
    assert len(found[1]) > 2 and sum(record.total("MI") for record in found[1]) > len(reads[1]) - 30
    for read, records in zip(reads, found, strict=True):
        check_records(records, read, genome, Costs())
        check_optimum(records, read, genome, Costs())


@pytest.fixture(scope="module")
def plain_genome():
    """Its first record has a repeat of 600 letters at 9,000 and at 19,000."""
    rng = random.Random(2)
    repeat = bases(rng, 600)
    first = bases(rng, 9000) + repeat + bases(rng, 9400) + repeat + bases(rng, 11_000)
    return {"first": first, "plasmid": bases(rng, 5000)}


# The parts of a read, as (record, start, end), reversed if the end comes first, or as a number of
# new letters. Then the parts that its records should cover, and its long gaps.
PLANTED = {
    "deletion": (
        [("first", 1000, 3500), ("first", 6500, 8500)],
        [("first", 1000, 8500)],
        ["3000D"],
    ),
    "insertion": (
        [("first", 1000, 3500), 2000, ("first", 3500, 6000)],
        [("first", 1000, 6000)],
        ["2000I"],
    ),
    "duplication": (
        [("first", 1000, 4000), ("first", 3000, 6000)],
        [("first", 1000, 6000)],
        ["1000I"],
    ),
    "mobile element": (
        [("first", 1000, 4000), ("plasmid", 500, 2000), ("first", 4000, 7000)],
        [("first", 1000, 7000)],
        ["1500I"],
    ),
    "deletion between repeats": (
        [("first", 2000, 9300), ("first", 19_300, 26_000)],
        [("first", 2000, 26_000)],
        ["10000D"],
    ),
    "gap too dear": ([("first", 0, 2200), ("first", 12_000, 14_200)], None, []),
    "swapped blocks": (
        [("first", 0, 1000), ("first", 4000, 7000), ("first", 1000, 4000), ("first", 7000, 8000)],
        None,
        [],
    ),
    "chimera": ([("first", 12_000, 14_000), ("plasmid", 3000, 1000)], None, []),
    "translocation": ([("first", 25_000, 27_000), ("first", 0, 2000)], None, []),
    "ends of records": ([("first", 29_000, 30_600), ("plasmid", 0, 1500)], None, []),
    "origin": ([("plasmid", 3500, 5000), ("plasmid", 0, 1500)], None, []),
    "inversion": ([("first", 1000, 3000), ("first", 5000, 3000), ("first", 5000, 7000)], None, []),
    "short inversion": (
        [("first", 1000, 3000), ("first", 3120, 3000), ("first", 3120, 7000)],
        None,
        [],
    ),
    "replacement": ([("first", 1000, 3000), 1500, ("first", 4500, 7000)], None, []),
}


@pytest.mark.parametrize(
    ("preset", "errors"), [("assembly", 0.001), ("hifi", 0.01), ("nanopore", 0.06)]
)
def test_planted_rearrangements_are_seen_under_the_smallest_cap(
    device, plain_genome, preset, errors
):
    rng, reads = random.Random(preset), []

    def letters(part):
        if isinstance(part, int):
            return bases(rng, part)
        own = plain_genome[part[0]][min(part[1:]) : max(part[1:])]
        return with_errors(rng, own if part[1] < part[2] else reverse_complement(own), errors)

    for parts, _, _ in PLANTED.values():
        reads += [read := "".join(map(letters, parts)), reverse_complement(read)]
    with device.aligner(max_memory="1M") as aligner:
        found = mapped(aligner, reads, plain_genome, preset=preset)
    for number, records in enumerate(map(records_of, found)):
        name, is_turned = list(PLANTED)[number // 2], number % 2
        parts, covered, gaps = PLANTED[name]
        covered = covered or [part for part in parts if not isinstance(part, int)]
        records.sort(key=lambda record: record.interval, reverse=is_turned)
        assert len(records) == len(covered), name
        for record, (target, start, end) in zip(records, covered, strict=True):
            assert (record.target, record.reverse != is_turned) == (target, end < start), name
            assert (record.start, record.end) == pytest.approx(sorted((start, end)), abs=40), name
            assert record.mapq == 60, name
        long = [
            (kind, length)
            for each in records
            for length, kind in each.cigar
            if kind in "ID" and length > 50
        ]
        assert long == [(gap[-1], pytest.approx(int(gap[:-1]), abs=40)) for gap in gaps], name


def test_each_piece_has_its_own_quality(device, plain_genome):
    first, rng = plain_genome["first"], random.Random(3)
    chimera = first[2000:4000] + first[9020:9580]
    in_a_repeat = plain_genome["plasmid"][:1500] + first[9300:12_000]  # which its flank places
    with device.aligner() as aligner:
        found = mapped(
            aligner, [with_errors(rng, read, 0.02) for read in (chimera, in_a_repeat)], plain_genome
        )
    unique, repeated = records_of(found[0])
    assert (unique.mapq, repeated.mapq, repeated.tags["XS"]) == (
        60,
        0,
        pytest.approx(repeated.tags["AS"], abs=20),
    )
    assert [(record.start // 100, record.mapq) for record in records_of(found[1])] == [
        (pytest.approx(93, abs=1), 60),
        (0, 60),
    ]
    further = found.supplementary
    assert further[["read", "target_index", "mapq"]].tolist() == [(0, 0, 0), (1, 1, 60)]
    assert (further["query_start"][0], further["query_end"][0]) == repeated.interval


@pytest.mark.parametrize("overhang", [20, -20])
def test_a_circle_keeps_a_short_overhang(device, plain_genome, overhang):
    plasmid = plain_genome["plasmid"]
    read = plasmid[-2000:] + plasmid[:20] if overhang > 0 else plasmid[-20:] + plasmid[:2000]
    with device.aligner() as aligner:
        for strand in (read, reverse_complement(read)):
            (linear,), (circular,) = (
                mapped(aligner, [strand], plain_genome, circular=round) for round in (False, True)
            )
            assert len(records_of(linear)) == 1
            pieces = [(record.start, record.end, record.mapq) for record in records_of(circular)]
            assert pieces == (
                [(3000, 5000, 60), (0, 20, 60)]
                if overhang > 0
                else [(0, 2000, 60), (4980, 5000, 60)]
            )


@pytest.mark.parametrize("preset", ["assembly", "hifi"])
def test_the_sides_of_a_break_compete_together(device, preset):
    """A diverged copy that has no break beats each side alone. An equal copy ties with them."""
    rng = random.Random(4)
    own, flank = bases(rng, 5000), bases(rng, 500)
    other = with_errors(rng, own, 0.02)
    inverted = own[:2500] + reverse_complement(own[2500:2600]) + own[2600:]
    with device.aligner() as aligner:
        (split,) = mapped(aligner, [inverted], {"own": own, "other": other}, preset=preset)
        genome = {"own": own[2000:] + flank + own[:2000], "other": other}
        (round_the_origin,) = mapped(aligner, [own], genome, preset=preset, circular=True)
        genome = {"left": own[:2500], "right": own[2500:], "whole": own}
        (whole,) = mapped(aligner, [own], genome, preset=preset)
    assert [record.target for record in records_of(split)] == ["own"] * 3
    assert [(record.target, record.start) for record in records_of(round_the_origin)] == [
        ("own", 0),
        ("own", 3500),
    ]
    assert (whole.target, whole.cigar) == ("whole", "5000M")
    assert whole.rival_score == pytest.approx(whole.score, abs=80)


@pytest.mark.parametrize("length", [80, 200])
def test_a_contig_is_shared_among_many_short_targets(device, length):
    rng = random.Random(5)
    whole = bases(rng, 8000)
    genome = {f"part{at}": whole[at : at + length] for at in range(0, 8000, length)}
    with device.aligner() as aligner:
        (found,) = mapped(aligner, [with_errors(rng, whole, 0.01)], genome, preset="assembly")
    assert sorted(record.target for record in records_of(found)) == sorted(genome)


def test_a_repeat_without_anchors_is_no_moved_block(device, monkeypatch):
    """A copy's only chain leads to another copy, as happens where common seeds are thinned out."""
    rng, found_chains = random.Random(6), chaining.chains
    repeat = bases(rng, 300)
    whole = "".join(bases(rng, 2000) + repeat for _ in range(2)) + bases(rng, 2000)

    def chains(job, parts):
        matches = [(0, 0, 2000), (2300, 2300, 2000), (4600, 4600, 2000), (2000, 4300, 300)]
        anchors = Ragged.packed(np.array(matches, ANCHOR), np.ones(4, int))
        first = found_chains(job, parts)[np.zeros(4, int)]
        return replace(first, anchors=anchors, score=anchors.data["length"].astype(int)).fitted()

    monkeypatch.setattr(chaining, "chains", chains)
    with device.aligner() as aligner:
        (found,) = mapped(aligner, [whole], {"only": whole}, preset="assembly")
    assert [record.cigar for record in records_of(found)] == [[(6600, "M")]]


def test_a_read_within_an_exact_array_is_placed_nowhere_surely(device):
    """The listed copies lie at one end, where most fit only a part of the read."""
    rng = random.Random(7)
    flank, array = bases(rng, 3000), bases(rng, 40) * 1000
    genome = {"only": flank + array + bases(rng, 3000)}
    reads = [array[at : at + 6000] for at in range(0, 60, 10)] + [flank[-500:] + array[:2500]]
    with device.aligner() as aligner:
        *inside, flanked = mapped(aligner, [with_errors(rng, r, 0.01) for r in reads], genome)
    assert [record.mapq for read in inside for record in records_of(read)[:1]] == [0] * 6
    assert (flanked.start, flanked.mapq) == (pytest.approx(2500, abs=5), 60)


def test_a_read_finds_its_own_among_many_close_copies(device):
    rng = random.Random(8)
    unit = bases(rng, 2000)
    genome = {f"copy{number}": with_errors(rng, unit, 0.003) for number in range(50)}
    origins = sorted(genome)
    reads = [with_errors(rng, genome[name], 0.08) for name in origins]
    with device.aligner() as aligner:
        found = mapped(aligner, reads, genome)
    wrong = [read.mapq for read, name in zip(found, origins, strict=True) if read.target != name]
    assert len(wrong) <= 2 and max(wrong, default=0) < 10


def test_a_crowded_part_of_a_read_hides_no_other(device):
    rng = random.Random(9)
    unit, other = bases(rng, 2000), bases(rng, 2000)
    genome = {f"copy{number}": unit for number in range(70)} | {"other": other}
    with device.aligner() as aligner:
        (found,) = mapped(aligner, [with_errors(rng, unit + other[:130], 0.02)], genome)
    repeated, unique = records_of(found)
    assert (repeated.target[:4], repeated.mapq, unique.target) == ("copy", 0, "other")


def without_seeds(letters):
    return "".join(
        reverse_complement(letter) if at % 10 == 5 else letter for at, letter in enumerate(letters)
    )


def test_an_extension_takes_several_steps(device, monkeypatch):
    whole = bases(random.Random(10), 2400)
    read = without_seeds(whole[:1100]) + whole[1100:1300] + without_seeds(whole[1300:])
    monkeypatch.setattr(extending, "_LONGEST", 400)
    with device.aligner() as aligner:
        (found,) = mapped(aligner, [read], {"only": whole})
    assert found.cigar == "2400M"


@pytest.mark.parametrize("unseeded", [5500, 6400])
def test_a_read_does_not_break_where_it_merely_has_no_seeds(device, monkeypatch, unseeded):
    """The extensions of both sides overlap, or leave a hole that a copy elsewhere fits."""
    rng = random.Random(11)
    left, middle, right = (bases(rng, length) for length in (500, unseeded, 500))
    read = left + without_seeds(middle) + right
    genome = {"own": left + middle + right, "copy": read[3620:3720] * (unseeded > 6000) + "ACGT"}
    monkeypatch.setattr(extending, "_LONGEST", 3000)
    monkeypatch.setattr(extending, "_MOST_STEPS", 1)
    with device.aligner() as aligner:
        for found in mapped(aligner, [read, reverse_complement(read)], genome):
            assert [(each.cigar, each.mapq) for each in records_of(found)] == [
                ([(len(read), "M")], 60)
            ]


def test_reads_that_jump_about_in_crowded_repeats_are_sound(device, cpu):
    rng, costs = random.Random(12), SCHEMES["nanopore"]
    unit = bases(rng, 200)
    whole = "".join(with_errors(rng, unit, 0.01) + bases(rng, 15) for _ in range(90))
    whole += bases(rng, 1000) + bases(rng, 40) * 150 + bases(rng, 1000)

    def part():
        start = rng.randrange(len(whole) - 1500)
        return whole[start : start + rng.choice([80, 400, 1500])]

    reads = [with_errors(rng, part() + part() + part(), 0.02) for _ in range(20)]
    with cpu.aligner() as aligner:
        expected = [read.sam for read in mapped(aligner, reads, {"only": whole})]
    with device.aligner() as aligner, pytest.MonkeyPatch.context() as patch:
        in_small_batches(patch)
        found = mapped(aligner, reads, {"only": whole})
    assert [read.sam for read in found] == expected
    for read, letters in zip(found, reads, strict=True):
        check_records(records_of(read), letters, {"only": whole}, costs)
