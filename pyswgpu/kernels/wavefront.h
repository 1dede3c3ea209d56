// The GPU-shaped sweep. A group of LANES threads holds one tile, a strip each. Every lane runs one
// column behind the lane above it, so the group moves along its segment as a wavefront. The groups
// of a block share the tile's profile and sweep different segments.
#include "strip.h"

#define GROUPS (THREADS / LANES)

KERNEL(THREADS, RESIDENT_BLOCKS) sweep(SWEEP_PARAMETERS) {
  LARGE_SHARED_ARRAY(Quad, profile, PROFILE_QUADS);
  SHARED_VARIABLE int next_item;
  LANE_EXCHANGE(cells_t, exchange);
  const int lane = THREAD % LANES, group = THREAD / LANES;
  const Gaps gaps = {cells_of((int)(-open - extend)), cells_of((int)-extend)};
  const i64 edge_offset = (BLOCK * GROUPS + group) * edge_stride;
  GLOBAL Edge* const edge = edges + edge_offset;

  for (int item = (int)BLOCK; item < bands * bundles;) {
    const int band = (int)first_band + item / (int)bundles;
    const i64 bundle = first_bundle + item % (int)bundles;
    Segment segment = segments[bundle * GROUPS + group];
    if (!HOLDS(column_letters, segment.start, segment.end - 1) ||
        !HOLDS(edges, edge_offset, segment.end + 2))
      segment.end = -1;
    const int steps = segments[bundle * GROUPS].end + LANES;  // a bundle's first is its longest
    GLOBAL const u8* const letters = column_letters + segment.start;
    const u32 letter_count = (u32)max(segment.end - 1, 0), positions = (u32)(segment.end + 1);
    const int last_tile = min(band_tiles[band + 1], band_tiles[band] + (int)end_tile);

    for (int tile = band_tiles[band] + (int)first_tile; tile < last_tile; tile++) {
      GLOBAL const Slot* const tile_slots = slots + (i64)tile * LANES * TAPES;
      build_profile(profile, status, tile_slots, PASS(spans), PASS(row_letters), matrix, (int)open,
                    (int)extend);
      Strip strip;
      open_strip(&strip, tile_slots + lane * TAPES, spans);
      block_barrier();

      // The first lane reads what the last lane of the tile above wrote.
      const u32 reads = lane == 0 && tile > band_tiles[band] ? positions : 0;
      const u32 writes = lane == LANES - 1 && tile + 1 < band_tiles[band + 1] ? positions : 0;
      Edge stored = lower_edge(&strip);
      if (reads) stored = edge[0];
      int letter = SEPARATOR, sequence = segment.first_sequence;
      NO_UNROLL for (int position = -lane; position < steps - lane; position++) {
        Edge above = lower_edge(&strip);
        FROM_LANE_ABOVE(exchange, above.H, above.F);
        if (lane == 0) above = stored;
        // Loads run one step ahead of their use.
        const int current = letter;
        letter = (u32)position < letter_count ? letters[position] : SEPARATOR;
        if ((u32)position < reads) stored = edge[position + 1];

        if (current != SEPARATOR) {
          advance(&strip, profile + current * (QUADS * LANES) + lane, above, gaps);
        } else if ((u32)position < positions) {
          const cells_t scores = final_score(&strip, above, gaps);
          if (position > 0)
            write_scores(&strip, scores, status, PASS(table), row_stride, sequence++ * column_stride);
          restart(&strip, profile + lane, above, gaps);
        }
        if ((u32)position < writes) edge[position] = lower_edge(&strip);
      }
      block_barrier();
    }

    if (THREAD == 0) next_item = (int)BLOCKS + atomic_add_int(items_taken, 1);
    block_barrier();
    item = next_item;
    block_barrier();
  }
}
