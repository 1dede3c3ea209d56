// The GPU-shaped sweep. A group of LANES threads holds one tile, a strip each. Every lane runs one
// column behind the lane above it, so the group moves along its segment as a wavefront. The groups
// of a block share the tile's profile and sweep different segments.
#include "strip.h"

#define GROUPS (THREADS / LANES)
#define WOVEN (THREADS < 32 ? 1 : 32 / LANES)  // groups of a warp, whose edges lie side by side
#define LAG (1 + FOLDED)  // columns from one lane to the next
#define UNROLLED_STEPS (LOCAL && !BOUND && SCORE_BITS == 16 ? 4 : 1)  // the other loops gain nothing

// The pipe that takes maxima is the busiest, and it also shifts, compares and selects. Another one
// multiplies and adds, so the local loop is quicker with factors that the compiler cannot fold.
FUNCTION int hidden(int number) { return LOCAL ? opaque(number) : number; }

FUNCTION SHARED const Quad* profile_of(SHARED const Quad* profile, int letter, int letter_bytes) {
  return (SHARED const Quad*)((SHARED const u8*)profile + letter * letter_bytes);
}

KERNEL(THREADS, RESIDENT_BLOCKS) sweep(SWEEP_PARAMETERS) {
  LARGE_SHARED_ARRAY(Quad, profile, PROFILE_QUADS);
  SHARED_VARIABLE int next_item;
  LANE_EXCHANGE(cells_t, exchange);
  const int lane = THREAD % LANES, group = THREAD / LANES;
  const Gaps gaps = gaps_of(first_word, extend_word);
  SHARED const Quad* const own_profile = pinned(profile + lane);
  const int letter_bytes = hidden(QUADS * LANES * sizeof(Quad));
  const score_t has_lane_above = hidden(lane > 0);
  const i64 edge_offset = (BLOCK * GROUPS + group / WOVEN * WOVEN) * edge_stride;
  GLOBAL Edge* const edge = edges + edge_offset + group % WOVEN + LAG * LANES * WOVEN;  // at position 0

  for (int item = (int)BLOCK; item < bands * bundles;) {
    const int band = (int)first_band + item / (int)bundles;
    const i64 bundle = first_bundle + item % (int)bundles;
    const Segment segment = segments[bundle * GROUPS + group];
    const int steps = segments[bundle * GROUPS].end + LAG * LANES;  // a bundle's first is its longest
    const bool busy = segment.end > 0 && HOLDS(column_letters, segment.start, segment.end - 1) &&
                      HOLDS(edges, edge_offset, (steps + LAG * LANES + UNROLLED_STEPS) * WOVEN);
    GLOBAL const u8* const letters = column_letters + segment.start;
    const u32 letter_count = hidden(busy ? segment.end - 1 : 0);
    const int last_tile = min_int(band_tiles[band + 1], band_tiles[band] + (int)end_tile);

    for (int tile = band_tiles[band] + (int)first_tile; tile < last_tile; tile++) {
      GLOBAL const Slot* const tile_slots = slots + (i64)tile * LANES * TAPES;
      build_profile(profile, status, tile_slots, PASS(spans), PASS(row_letters), matrix, (int)open,
                    (int)extend);
      Strip strip;
      open_strip(&strip, tile_slots + lane * TAPES, spans);
      block_barrier();

      // The first lane reads what the last lane of the tile above wrote.
      const bool reads = busy && lane == 0 && tile > band_tiles[band];
      const bool writes = busy && lane == LANES - 1 && tile + 1 < band_tiles[band + 1];
      Edge stored = {cells_of(0), cells_of(0)};
      if (reads) stored = edge[0];
      const TablePlace first_place = table_place(segment, row_stride, column_stride, ceiling);
      TablePlace places[] = {first_place, first_place};
      int last_letter = SEPARATOR, letter = SEPARATOR;
      int next_letter = lane == 0 && letter_count ? letters[0] : SEPARATOR;
      GLOBAL const u8* moving_letter = letters - LAG * lane;
      GLOBAL Edge* moving_edge = edge - LAG * lane * WOVEN;
      NO_UNROLL for (int first_step = 0; first_step < steps; first_step += UNROLLED_STEPS)
      UNROLL for (int step = first_step; step < first_step + UNROLLED_STEPS; step++) {
        // Before the segment begins, this wraps round to beyond its end. There all is separators.
        const u32 position = step - LAG * lane;
        Edge above = strip.below;
        FROM_LANE_ABOVE(exchange, above.H, above.F);
        above.H = above.H * has_lane_above + stored.H, above.F = above.F * has_lane_above + stored.F;
        const bool at_separator[] = {letter == SEPARATOR, last_letter == SEPARATOR};
        Column next = {profile_of(own_profile, next_letter, letter_bytes),
                       profile_of(own_profile, letter, letter_bytes)};
#if EARLY_QUADS
        UNROLL for (int quad = 0; quad < EARLY_QUADS; quad++) next.early[quad] = next.low[quad * LANES];
#endif
        // Loads run one step ahead of their use.
        last_letter = letter, letter = next_letter;
        next_letter = position + 1 < letter_count ? moving_letter[1] : SEPARATOR;
        if (reads) stored = moving_edge[WOVEN];
        if (WARMING && position < (u32)segment.warm_up) warm_up(&strip, position, segments[bundle * GROUPS + group].boost);
#if FOLDED
        take_folded_column(&strip, at_separator, next, above, gaps, position, status, PASS(table), places);
#else
        take_column(&strip, at_separator[0], own_profile, next, above, gaps, position, status,
                    PASS(table), places);
#endif
        if (writes) moving_edge[-FOLDED * WOVEN] = strip.below;
        moving_letter++, moving_edge += WOVEN;
      }
      block_barrier();
    }

    if (THREAD == 0) next_item = (int)BLOCKS + atomic_add_int(items_taken, 1);
    block_barrier();
    item = next_item;
    block_barrier();
  }
}
