"""The dot plot puts each hit where a plain walk along its CIGAR does."""

import random
from dataclasses import replace
from io import BytesIO
from itertools import accumulate

import numpy as np
import pytest
from reference import reverse_complement
from support import random_letters

from pyswgpu.base.arrays import Ragged
from pyswgpu.formats import dot_layout
from pyswgpu.formats.dot_layout import DotLayout
from pyswgpu.formats.dot_plot import DotPlot
from pyswgpu.model import cigars
from pyswgpu.model.results import Results
from pyswgpu.model.sequences import Sequences, terminated_words
from pyswgpu.model.tables import HitTable, Paths

TARGETS = [3000, 0, 9000, 5000]


def sequences(lengths):
    return Sequences.nameless("", terminated_words([b"A" * length for length in lengths]))


def any_contig(rng):
    """A contig's length, and hits that follow one another in it: their fields, runs and lines."""
    length, hits = rng.randrange(1, 50), []
    for _ in range(rng.choice([0, 1, 1, 2, 4])):
        target, start, sign = rng.choice([0, 2]), rng.randrange(1000), rng.choice([1, -1])
        kinds = [rng.choice("XDI") if at % 2 else "=" for at in range(rng.choice([1, 3, 7]))]
        sizes = [rng.choice([3, 19, 20, 90]) + rng.randrange(99) * (it == "=") for it in kinds]
        span = sum(size for size, kind in zip(sizes, kinds, strict=True) if kind != "D")
        x, y = sum(TARGETS[:target]) + start, length + span * (sign < 0)
        lines = [[(x, y)]]
        for size, kind in zip(sizes, kinds, strict=True):
            x, y = x + size * (kind != "I"), y + sign * size * (kind != "D")
            if kind in "DI" and size >= 20:
                lines.append([])
            lines[-1].append((x, y))
        fields = target, sign, length, length + span, start, x - sum(TARGETS[:target])
        runs = [cigars.run(size, "=XDI".index(it)) for size, it in zip(sizes, kinds, strict=True)]
        hits.append((fields, runs, [(line[0], line[-1]) for line in lines]))
        length += span + rng.randrange(9)
    return length, rng.sample(hits, len(hits))


def results_of(contigs):
    hits = [(row, *hit) for row, (_, own) in enumerate(contigs) for hit in own]
    query, target, frame, *ends = np.array([(hit[0], *hit[1]) for hit in hits]).T
    runs = np.concatenate([hit[2] for hit in hits]), np.array([len(hit[2]) for hit in hits])
    paths = Paths(*ends, query, query, query, query, Ragged.packed(*runs))
    queries = sequences(length for length, _ in contigs)
    table = HitTable(query, target, frame, query, paths)
    return Results(None, None, queries, sequences(TARGETS), table, 0, 0)


def plain_lines(contigs):
    def anchor(hits):
        return sum(TARGETS[: hits[0][0][0]]) + sum(hits[0][0][4:]) // 2 if hits else np.inf

    ordered = sorted(contigs, key=lambda contig: (anchor(contig[1]), -contig[0]))
    for (length, hits), top in zip(ordered, accumulate(it[0] for it in ordered), strict=True):
        turned = sum(sign * (end - start) for (_, sign, start, end, *_), *_ in hits) < 0
        for line in (line for hit in hits for line in hit[2]):
            yield [[x, top - y if turned else top - length + y] for x, y in line]


def laid_out(results, batch):
    layout = DotLayout(results.targets)
    for first in range(0, len(results.queries), batch):
        layout.add(results.of_queries(slice(first, first + batch)))
    return layout.finished()


@pytest.mark.parametrize("batch", [1, 999])
def test_every_line_lies_where_its_cigar_leads(batch):
    rng = random.Random(1)
    contigs = [any_contig(rng) for _ in range(200)]
    queries, lines = laid_out(results_of(contigs), batch)
    assert sorted(lines.tolist()) == sorted(plain_lines(contigs))
    assert sorted(queries.length) == sorted(length for length, _ in contigs)


def test_beyond_its_memory_it_keeps_the_longest_lines_and_all_the_room(monkeypatch):
    rng = random.Random(2)
    contigs = [any_contig(rng) for _ in range(900)]
    monkeypatch.setattr(dot_layout, "MOST_LINES", 50)
    monkeypatch.setattr(dot_layout, "_STEPS", 100)
    monkeypatch.setattr(dot_layout, "_LEAST_GAP", 999)
    results = results_of(contigs)
    (queries, lines), (_, at_once) = laid_out(results, 7), laid_out(results, 999)
    assert np.array_equal(lines, at_once) and len(queries) <= 50 + 2 * 100 + 1
    longest = np.sort(results.hits.traced.target_span)[:-51:-1]
    assert np.array_equal(lines[:, 1, 0] - lines[:, 0, 0], longest)
    unaligned = queries.length[queries.anchor == sum(TARGETS)].sum()
    assert unaligned == sum(length for length, hits in contigs if not hits)
    assert queries.length.sum() == sum(length for length, _ in contigs)


def test_the_picture_of_an_inversion(cpu, caplog):
    imread = pytest.importorskip("matplotlib.image").imread
    rng = random.Random(3)
    left, middle, right, other = (random_letters(rng, length) for length in (300, 150, 250, 100))
    targets = {"$\\bad{$": left + middle + right, "漢": other}
    contigs = {"none": "N" * 100, "$x^$": reverse_complement(right) + middle}
    with cpu.aligner() as aligner:
        results = aligner.search(contigs | {"c": left}, targets, hits_per_pair=2, min_score=99)
    results = results._results
    (plot := DotPlot(results.targets)).add(results)
    svg = plot.image("svg")
    assert svg == plot.image("svg") and not caplog.records
    assert all(f">{it}<".encode() in svg for it in [*targets, "none", "$x^$ (-)", "c"])
    red, _, blue, _ = imread(BytesIO(plot.image("png")))[:-80].T  # without the legend
    (x, y), (own_x, own_y) = np.nonzero(blue > red + 0.5), np.nonzero(red > blue + 0.5)
    assert np.corrcoef(x, -y)[0, 1] > 0.99 and np.corrcoef(own_x, -own_y)[0, 1] < -0.99
    share = (np.array([own_x.min(), own_x.max()]) - x.min()) / np.ptp(x)
    assert share == pytest.approx([300 / 700, 450 / 700], abs=0.02)


def test_nothing_to_draw(caplog):
    pytest.importorskip("matplotlib")
    plot, none = DotPlot(sequences([0])), HitTable.empty(paths=True)
    results = replace(results_of([any_contig(random.Random(0))]), hits=none, queries=sequences([0]))
    plot.add(results)
    assert plot.image("png").startswith(b"\x89PNG") and not caplog.records
