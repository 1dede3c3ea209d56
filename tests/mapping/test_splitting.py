"""Short reads that break get a supplementary record for each further piece."""

import random
import re
from types import SimpleNamespace

import pytest
from mapping_reference import Costs, bases, best_scores, mutated, rescored, reverse_complement
from support import table

from pyswgpu.base.limits import LIMITS

RNG = random.Random(1)
REPEAT = bases(RNG, 100)
GENOME = {"a": bases(RNG, 900), "b": bases(RNG, 700), "twice": REPEAT + "N" + REPEAT}


@pytest.fixture
def aligner(device):
    with device.aligner() as own:
        yield own


def pieces_of(read, letters, costs=Costs()):  # noqa: B008
    """Parses a read's records, and checks their scores, letters and links."""
    pieces = []
    for _, flag, target, position, mapq, cigar, *rest in table(read.sam):
        piece = SimpleNamespace(flag=int(flag), target=target, start=int(position) - 1, cigar=cigar)
        piece.reverse, piece.mapq, piece.mate = piece.flag & 16 > 0, int(mapq), rest[:2]
        piece.tags = {tag[:2]: tag[5:] for tag in rest[5:]}
        clips = [int((re.search(end, cigar) or "00")[1]) for end in (r"^(\d+)S", r"(\d+)S$")]
        before, after = clips[:: -1 if piece.reverse else 1]
        piece.covered = before, len(letters) - after
        piece.score, piece.end = rescored(piece, letters, GENOME, costs)
        piece.link = f"{target},{position},{'+-'[piece.reverse]},{cigar},{mapq},{piece.tags['NM']};"
        assert piece.score == int(piece.tags["AS"]) and (piece.flag >= 2048) == bool(pieces)
        assert rest[3] == (reverse_complement(letters) if piece.reverse else letters)
        pieces.append(piece)
    for piece in pieces:
        assert piece.tags.get("SA", "") == "".join(it.link for it in pieces if it is not piece)
    borders = [border for covered in sorted(it.covered for it in pieces) for border in covered]
    assert borders == sorted(borders)
    return pieces


def chimera(rng, changes):
    """A read, and the middle of each of its parts: in the read, and by record, place and strand."""
    read, middles = "", []
    for _ in range(rng.randrange(1, 5)):
        name, length, reverse = rng.choice("ab"), rng.randrange(55, 75), rng.random() < 0.5
        start = rng.randrange(len(GENOME[name]) - length)
        part = mutated(rng, GENOME[name][start : start + length], changes)
        middles.append((len(read) + length // 2, name, start + length // 2, reverse))
        read += (reverse_complement(part) if reverse else part) + bases(rng, rng.choice([0, 0, 9]))
    return read, middles


def test_every_planted_part_is_a_piece(aligner):
    rng = random.Random(2)
    reads, planted = zip(*(chimera(rng, 0) for _ in range(60)), strict=True)
    found, rows = aligner.map(reads, GENOME, interleaved=False), []
    for row, (read, letters, middles) in enumerate(zip(found, reads, planted, strict=True)):
        pieces = pieces_of(read, letters)
        for at, name, position, reverse in middles:
            (own,) = (it for it in pieces if it.covered[0] <= at < it.covered[1])
            assert (own.target, own.reverse) == (name, reverse) and own.start < position < own.end
            assert own.mapq == 60 and own.tags["XS"] == "0"
        rows += [
            (
                row,
                "ab".index(it.target),
                it.start,
                it.end,
                it.reverse,
                *it.covered,
                it.score,
                it.mapq,
            )
            for it in pieces[1:]
        ]
    assert found.supplementary.tolist() == rows and len(rows) > 60
    backwards = sorted(((59 - row, *rest) for row, *rest in rows), key=lambda row: row[0])
    assert found[::-1].supplementary.tolist() == backwards


def test_a_piece_is_the_best_alignment_of_what_was_clipped(aligner):
    rng, costs, seen = random.Random(3), Costs(), 0
    reads = [GENOME["a"][:99] + mutated(rng, GENOME["b"][at:][:60], 2) for at in range(0, 600, 40)]
    for read, letters in zip(aligner.map(reads, GENOME), reads, strict=True):
        primary, *others = pieces_of(read, letters)
        rest = letters[primary.covered[1] :]
        if 2 * (best := max(best_scores(rest, GENOME, costs).values())) > max(len(rest), 60):
            is_clipped_twice = others[0].covered[0] > primary.covered[1]
            assert others[0].score == best - costs.clip * (not is_clipped_twice)
            seen += 1
    assert seen > 9


def test_each_piece_has_its_own_quality_and_the_least_score(aligner):
    unique, other = GENOME["a"][:70] + "NNNNNN", GENOME["b"][99:]
    reads = [unique + REPEAT[:50], REPEAT[:80] + other[:60]]
    reads += ["N" + unique + other[:length] for length in (29, 30)]
    found = aligner.map(reads, GENOME)
    qualities = [[it.mapq > 20 for it in pieces_of(*own)] for own in zip(found, reads, strict=True)]
    assert qualities == [[True, False], [False, True], [True], [True, True]]
    assert aligner.map(reads, GENOME, min_score=46).supplementary["read"].tolist() == [1]


def test_a_reads_other_piece_is_no_rival_but_a_copy_of_its_own_is(aligner):
    worse = REPEAT[:30] + reverse_complement(REPEAT[30]) + REPEAT[31:]
    reads = [REPEAT[:60] + "N" * 9 + GENOME["a"][: length + 1] for length in (56, 60, 99)]
    for copies, rival in (([], 0), ([worse], 50), ([REPEAT], 55)):
        for read in aligner.map(reads, [REPEAT, GENOME["a"], *copies], min_score=30):
            (own,) = (row for row in table(read.sam) if row[5].startswith("60M"))
            assert (
                f"XS:i:{rival}" in own and (int(own[4]) + 29) // 30 == {0: 2, 50: 1, 55: 0}[rival]
            )


def test_a_piece_points_to_the_mates_primary_record(aligner):
    first = GENOME["a"][100:170] + GENOME["b"][300:350]
    seconds = [reverse_complement(GENOME["a"][300:400]), "N" * 50]
    found = aligner.map([first] * 2, GENOME, mates=seconds)
    further = [pieces_of(read, first)[1] for read in found[::2]]
    assert [(it.flag - 2048, it.mate) for it in further] == [(99, ["a", "301"]), (73, ["a", "101"])]


def test_every_overhang_of_an_origin_is_a_piece(aligner):
    circle = GENOME["b"]
    forward = [circle[-before:] + circle[: 100 - before] for before in range(1, 100)]
    reads = forward + [reverse_complement(read) for read in forward]
    found = aligner.map(reads, GENOME, circular=True)
    assert found.header.count("\tTP:circular\n") == len(GENOME)
    for row, (read, letters) in enumerate(zip(found, reads, strict=True)):
        before, pieces = row % 99 + 1, pieces_of(read, letters)
        spans = sorted((it.start, it.end, it.reverse) for it in pieces)
        assert spans == [(0, 100 - before, row >= 99), (700 - before, 700, row >= 99)]
        assert [it.mapq for it in pieces] == [60, 60]
    assert len(aligner.map(reads, GENOME).supplementary) == 2 * (99 - 2 * 29)


def test_what_lies_beyond_an_origin(aligner):
    end, circle = GENOME["b"][-90:], GENOME["b"]
    beyond = {
        circle[:20] + circle[22:40]: ("b", 0, 40),
        circle[2:12]: ("b", 2, 12),
        GENOME["a"][50:90]: ("a", 50, 90),
        circle[20:28]: None,
        reverse_complement(circle[:15])[::-1]: None,
    }
    found = aligner.map([end + rest for rest in beyond], GENOME, circular=True)
    for read, (rest, place) in zip(found, beyond.items(), strict=True):
        further = [(it.target, it.start, it.end) for it in pieces_of(read, end + rest)[1:]]
        assert further == [place] * bool(place)
    small = aligner.map([(circle[:40] * 5)[10:170]], [circle[:40]], circular=True)
    assert sum(small.supplementary["end"] - small.supplementary["start"]) == 120


def test_mates_on_either_side_of_an_origin_are_proper(aligner):
    twice, sizes = GENOME["a"] * 2, [300] * 30 + [500]
    inserts = [twice[590 + 11 * at :][:size] for at, size in enumerate(sizes[::-1])][::-1]
    firsts, seconds = [it[:80] for it in inserts], [reverse_complement(it[-80:]) for it in inserts]
    for circular in (True, False):
        found = aligner.map(firsts, GENOME, mates=seconds, insert_size=(300, 20), circular=circular)
        flags = [int(read.sam.split("\t")[1]) & 2 > 0 for read in found]
        assert flags == found.proper.tolist() and (flags == [True] * 60 + [False] * 2) == circular


@pytest.mark.emulated
def test_the_same_bytes_on_every_device_and_under_the_lowest_cap(device, cpu, monkeypatch):
    rng = random.Random(4)
    reads = [chimera(rng, 1)[0][:300] for _ in range(20)]
    reads += [mutated(rng, GENOME["a"][-at:] + GENOME["a"][:60], 2) for at in range(4, 90, 9)]
    reads *= 30 if device is cpu else 1  # for several uploads
    options = {"mates": reads[::-1], "insert_size": (300, 30), "circular": True}
    with cpu.aligner() as aligner:
        expected = aligner.map(reads, GENOME, **options)
    monkeypatch.setattr(LIMITS, "mapped_reads", 1000)
    with device.aligner(max_memory="1M") as aligner:
        found = aligner.map(reads, GENOME, **options)
    assert [read.sam for read in found] == [read.sam for read in expected]
    assert found.supplementary.tolist() == expected.supplementary.tolist() != []
