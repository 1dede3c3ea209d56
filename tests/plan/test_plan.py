"""Plans stay under the cap and cover all the work once. No device is needed, nor any letters."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from reference import MODES

from pyswgpu.backends.base import DeviceInfo, Packing
from pyswgpu.base.arrays import Ragged
from pyswgpu.model.scoring.choices import ScoringOptions
from pyswgpu.plan import bounds, budget, classes, pacing, pairs, regions, scans, shapes, tapes

GIGABYTE, TERABYTE = 2**30, 2**40
H200 = DeviceInfo(
    "cuda", 0, "", "gpu", "", TERABYTE, TERABYTE, 132, 227 << 10, 228 << 10, 1024, True, Packing.DPX
)


def sizes(low, high):
    """Even on a logarithmic scale."""
    return st.floats(np.log2(low + 1), np.log2(high + 1)).map(
        lambda x: min(max(round(2**x) - 1, low), high)
    )


@st.composite
def devices(draw):
    gpu, shared = draw(st.booleans()), draw(st.sampled_from([32, 48, 64, 99, 227])) * 1024
    largest, units = draw(sizes(2**20, TERABYTE)), draw(st.sampled_from([1, 8, 132]))
    kind = "gpu" if gpu else "cpu"
    packing = draw(st.sampled_from(Packing)) if gpu else Packing.INTEGERS
    facts = (TERABYTE, largest, units, shared, shared + 1024, 1024, gpu, packing)
    return DeviceInfo(
        "cuda", 0, "imagined", kind, "", *facts, vector_bits=draw(st.sampled_from([256, 512]))
    )


CAPS = sizes(budget.MIN_CAP, 4 * TERABYTE)


def imagined(lengths):
    lengths = np.array(lengths, np.int64)
    letters = np.broadcast_to(np.uint8(ord("A")), int(lengths.sum()) + len(lengths))
    return Ragged.packed(letters, lengths + 1).part(0, lengths)


def scoring_for(mode, alphabet, gap_extend=None):
    return ScoringOptions(mode=mode, alphabet=alphabet, gap_extend=gap_extend).for_sequences()


def assert_within(sizes, cap, info):
    allocated = [budget.rounded(size) for size in sizes.values()]
    assert sum(allocated) + budget.FIXED_BYTES <= cap and max(allocated) <= info.largest_buffer


def assert_each_tile_runs_once(sweep):
    heights = np.diff(sweep.band_tiles)
    done = np.zeros((len(heights), len(sweep.segments) // sweep.shape.groups), int)
    for launch in sweep.launches():
        items = np.ix_(launch.bands, launch.bundles)
        assert (done[items] == np.minimum(launch.tiles.start, heights[launch.bands, None])).all()
        done[items] = np.minimum(launch.tiles.stop, heights[launch.bands, None])
        assert launch.tiles.start == 0 or launch.blocks == done[items].size
        edge_bytes = launch.edge_stride * sweep.shape.groups * 2 * sweep.shape.cells_bytes
        assert 0 < launch.blocks * edge_bytes <= sweep.sizes["edges"]
    assert (done == heights[:, None]).all()


def assert_scan_is_sound(
    queries, targets, scoring, info, cap, top, check_launches=True, bounded=False
):
    room, strands = (
        budget.working_budget(info, cap, 0),
        (False, True)[: 1 + (scoring.alphabet == "dna")],
    )
    bound = bounds.suited(scoring, info)[0] if bounded else None
    filling = scans.Filling.HALVED if bounded else scans.Filling.EXACT
    groups = list(classes.classify(queries, targets, scoring, info, room, bound))
    met = np.zeros(len(queries), int)
    for group in groups:
        pieces, members = group.pieces, imagined(queries.lengths[group.queries])
        own = np.r_[np.unique(pieces.target), group.unswept]
        met[group.queries] += (own + 1).sum()
        ends, same = pieces.starts + pieces.lengths, pieces.target[1:] == pieces.target[:-1]
        if same.any():
            assert (ends[:-1] - pieces.starts[1:])[same].min() >= scoring.reach(members).max()
        covered = pieces.lengths.sum() - (ends[:-1] - pieces.starts[1:])[same].sum()
        assert covered == targets.lengths[own].sum() - targets.lengths[group.unswept].sum()
        next_piece = np.zeros(len(members), int)
        for block in scans.blocks(members, group, strands, top, None, room, filling):
            assert_within(block.sweep.sizes, cap, info)
            assert (pieces.starts[next_piece[block.queries]] == block.pieces.starts[0]).all()
            next_piece[block.queries] += len(block.pieces)
            if check_launches:
                assert_each_tile_runs_once(block.sweep)
        assert (next_piece == len(pieces)).all()
    assert (met == sum(range(len(targets) + 1))).all()


@settings(max_examples=150)
@given(
    queries=st.lists(sizes(0, 300_000), min_size=1, max_size=25),
    targets=st.lists(sizes(0, 1_000_000), min_size=1, max_size=25),
    mode=st.sampled_from(MODES),
    alphabet=st.sampled_from(["dna", "protein"]),
    info=devices(),
    cap=CAPS,
    gap_extend=st.sampled_from([None, None, 0, 0.001, 500]),
    top=st.sampled_from([None, 0, 1, 10]),
    bounded=st.booleans(),
)
def test_scans(queries, targets, mode, alphabet, info, cap, gap_extend, top, bounded):
    assert_scan_is_sound(
        imagined(queries),
        imagined(targets),
        scoring_for(mode, alphabet, gap_extend),
        info,
        cap,
        top,
        bounded=bounded,
    )


@pytest.mark.parametrize(("length", "rows"), [(36, 40), (150, 40), (144, 48), (960, 48)])
def test_a_bound_takes_tall_strips_unless_they_pad_much(length, rows):
    queries, targets = imagined([length] * 2000), imagined([4000] * 2000)
    scoring, room = scoring_for("local", "dna"), budget.working_budget(H200, GIGABYTE, 0)
    bound = bounds.suited(scoring, H200)[0]
    (group,) = classes.classify(queries, targets, scoring, H200, room, bound)
    blocks = scans.blocks(queries, group, (False,), 10, None, room, scans.Filling.BOUND)
    assert {block.sweep.shape.rows for block in blocks} == {rows}


def test_a_scan_of_a_terabyte():
    queries, targets = imagined([9000] * 3), imagined([2**31 - 1] * 513)
    assert targets.lengths.sum() > TERABYTE
    assert_scan_is_sound(
        queries, targets, scoring_for("local", "dna"), H200, 80 * GIGABYTE, 10, False
    )


@given(
    lengths=st.lists(st.tuples(sizes(0, 9000), st.integers(1, 300)), min_size=1, max_size=12),
    info=devices(),
)
def test_tapes_hold_every_row_once_and_in_order(lengths, info):
    lengths = np.repeat(*np.array(lengths).T)
    for shape in shapes.sweep_shapes(info, 6, 16, True):
        slots, band_tiles = tapes.lay_out(lengths, shape)
        slots = slots.reshape(-1, shape.tapes)
        used = slots["sequence"] >= 0
        last = used & (slots["row"] + shape.rows == lengths[slots["sequence"]])
        assert sorted(slots["sequence"][last]) == list(range(len(lengths)))
        goes_on = slots["row"] > 0
        above, below = slots[:-1][goes_on[1:]], slots[1:][goes_on[1:]]
        assert (above["sequence"] == below["sequence"]).all()
        assert (above["row"] + shape.rows == below["row"]).all()
        assert not goes_on[band_tiles[:-1] * shape.lanes].any()
        assert band_tiles[-1] * shape.lanes == len(slots)


PAIR_SIDES = st.one_of(sizes(0, 3000), sizes(0, 2**31 - 1))


SMALL_GPU = DeviceInfo(
    "cuda", 0, "", "gpu", "", GIGABYTE, GIGABYTE, 1, 1 << 16, 1 << 16, 32, True, Packing.DPX
)


def assert_slots_suffice(block, dimensions, shape, paths):
    """A slot takes its own turn first, and then any that no slot began with."""
    turns = dimensions[block.members].in_turns(shape)
    fixed, _ = pairs.scratch_items(turns.rows, turns.columns, shape, 2, paths)
    room = np.diff(block.slots) // shape.pairs_per_block
    assert 0 < len(room) <= min(shape.slots, len(turns))
    assert (room >= fixed[: len(room)]).all() and room.min() >= fixed[len(room) :].max(initial=0)
    assert block.slots[-1] * pairs.ITEM_BYTES <= block.sizes["scratch"]


@settings(max_examples=200)
@example(
    kinds=[(20, 4000, 200), (320, 400, 200)],
    info=SMALL_GPU,
    cap=budget.MIN_CAP,
    share=1,
    paths=False,
)
@given(
    kinds=st.lists(st.tuples(PAIR_SIDES, PAIR_SIDES, sizes(1, 2000)), min_size=1, max_size=20),
    info=devices(),
    cap=CAPS,
    share=st.sampled_from(pairs.LOG_SHARES),
    paths=st.booleans(),
)
def test_pair_blocks(kinds, info, cap, share, paths):
    *sides, counts = np.array(kinds).T
    order = np.random.default_rng(0).permutation(counts.sum())
    rows, columns = (np.repeat(side, counts)[order] for side in sides)
    dimensions = pairs.Dimensions(rows, columns, rows + columns, order % 2 == 0)
    room = budget.working_budget(info, cap, 0)
    for shape in shapes.pair_shapes(info, 28):
        blocks, left = pairs.plan_pairs(dimensions, shape, share, room, 2, paths)
        seen = left.tolist()
        for block in blocks:
            members = np.arange(len(rows))[block.members]
            letters = {"query": int(rows[members].sum()), "target": int(columns[members].sum())}
            assert_within({**block.sizes, **letters}, cap, info)
            assert_slots_suffice(block, dimensions, shape, paths)
            seen += members.tolist()
        assert sorted(seen) == list(range(len(rows)))
    assert (np.maximum(rows, columns)[left] > 500).all()  # the last shape takes all small pairs


def test_no_long_pair_starts_last():
    rows = np.tile([30, 1000, 30, 3000], 100)
    shape, room = (
        shapes.pair_shapes(SMALL_GPU, 6)[-1],
        budget.working_budget(SMALL_GPU, GIGABYTE, 0),
    )
    (block,), left = pairs.plan_pairs(
        pairs.Dimensions(rows, rows, 0 * rows, rows > 0), shape, 1, room, 2, True
    )
    assert rows[block.members].tolist() == sorted(rows, reverse=True) and not len(left)


def planned_squares(sides, shape):
    room = budget.working_budget(SMALL_GPU, GIGABYTE, 0)
    return pairs.plan_pairs(
        pairs.Dimensions(sides, sides, 0 * sides, sides < 0), shape, 1, room, 1, True
    )


def test_lone_threads_leave_the_few_pairs_that_all_would_wait_for():
    threads = shapes.pair_shapes(SMALL_GPU, 6)[0]
    for short, left_over in ((1024, [900] * 32), (102_400, [])):
        sides = np.repeat([100, 900], [short, 32])
        assert sides[planned_squares(sides, threads)[1]].tolist() == left_over


def test_a_long_pair_keeps_its_warp_only_among_many():
    warps = shapes.pair_shapes(SMALL_GPU, 6)[-1]
    for count, kept in ((1, False), (500, True)):
        sides = np.full(count, 8000)
        blocks, left = planned_squares(sides, warps)
        whole = pairs.Dimensions(sides, sides, sides, sides < 0).steps(warps)[0]
        assert (not len(left) and all(block.job_steps >= whole for block in blocks)) == kept


def test_a_few_huge_pairs_go_to_tiles_without_a_trial():
    warps = shapes.pair_shapes(SMALL_GPU, 6)[-1]
    for count, side, tried in ((1, 10**6, False), (2, 300_000, False), (20, 100_000, True)):
        assert len(planned_squares(np.full(count, side), warps)[1]) == (0 if tried else count)


@given(rows=PAIR_SIDES, columns=PAIR_SIDES, info=devices(), cap=CAPS)
def test_a_single_pair_fits_or_is_declined(rows, columns, info, cap):
    shape, room = shapes.pair_shapes(info, 28)[-1], budget.working_budget(info, cap, 0)
    if planned := pairs.plan_single(rows, columns, shape, room):
        assert_within(planned, cap, info)
    else:
        assert max(rows, columns) > 300


@given(
    rows=sizes(1, 2**31 - 1), columns=sizes(1, 2**31 - 1), info=devices(), cap=CAPS, data=st.data()
)
def test_halving_ends_in_regions_that_fit(rows, columns, info, cap, data):
    region, walks = regions.Region(range(rows), range(columns)), data.draw(st.booleans())
    shape, room = shapes.pair_shapes(info, 28)[-1], budget.working_budget(info, cap, 0)
    planner = regions.Planner(shape, room, 0, data.draw(sizes(0, 2**31)), data.draw(sizes(1, 64)))
    while not (tiling := planner.walk(region) if walks else planner.borders(region, True, True)):
        if lines := planner.lines(region):
            assert_within(regions.together([lines], shape), cap, info)
            assert lines.row_spacing < len(region.rows) and lines.row_spacing % lines.tile_rows == 0
        halves = region.halves()
        areas = [len(part.rows) * len(part.columns) for part in (region, *halves)]
        assert areas[0] == areas[1] + areas[2] and min(areas) > 0
        assert halves[1].rows.start % shape.stripe_rows == 0
        region = halves[data.draw(st.booleans())]
    assert_within(regions.together([tiling], shape), cap, info)
    assert 0 <= tiling.down * tiling.tile_rows - len(region.rows) < tiling.tile_rows
    assert 0 <= tiling.across * tiling.tile_columns - len(region.columns) < tiling.tile_columns


def test_batches_grow_to_fill_the_tapes_unless_that_takes_too_long():
    def counts(*fillings, most=1000):
        batches = pacing.Pacer(10, 1).batches(np.ones(600), lambda: most, 1, fillings)
        return {rows.stop - rows.start for rows, _ in batches}

    assert counts(0) == counts(5) == counts(500) == {10}
    assert counts(100) == counts(500, 100, 50) == {100}
    assert counts(100, most=30) == {30}
