// Scores every row sequence against every column sequence, in the shape that suits a CPU. One
// work-item sweeps one strip at a time, with a tape in each element of a vector. All of them face
// the same letter, so a row's scores are one plain load.
#include "dialect.clh"
#include "cells.clh"
#include "strip.h"

KERNEL(1, 1) sweep(SWEEP_PARAMETERS) {
  local Quad profile[PROFILE_QUADS];
  const Gaps gaps = {cells_of((int)(-open - extend)), cells_of((int)-extend)};
  global Edge* const edge = edges + BLOCK * edge_stride;

  for (i64 item = BLOCK; item < bands * bundles; item = BLOCKS + atomic_inc(items_taken)) {
    const i64 band = first_band + item / bundles;
    const Segment segment = segments[first_bundle + item % bundles];
    if (!HOLDS(column_letters, segment.start, segment.end - 1) ||
        !HOLDS(edges, BLOCK * edge_stride, segment.end + 1))
      return;
    global const u8* const letters = column_letters + segment.start - 1;
    const int last_tile = min_int(band_tiles[band + 1], band_tiles[band] + (int)end_tile);

    for (int tile = band_tiles[band] + (int)first_tile; tile < last_tile; tile++) {
      global const Slot* const tile_slots = slots + (i64)tile * TAPES;
      build_profile(profile, status, tile_slots, PASS(spans), PASS(row_letters), matrix, (int)open,
                    (int)extend);
      Strip strip;
      open_strip(&strip, tile_slots, spans);
      int position = 0;
      for (i64 sequence = segment.first_sequence; position < segment.end; sequence++) {
        restart(&strip, profile, edge[position], gaps);
        edge[position] = lower_edge(&strip);
        while (++position < segment.end && letters[position] != SEPARATOR) {
          advance(&strip, profile + letters[position] * QUADS, edge[position], gaps);
          edge[position] = lower_edge(&strip);
        }
        write_scores(&strip, final_score(&strip, edge[position], gaps), status, PASS(table),
                     row_stride, sequence * column_stride);
      }
      edge[position] = lower_edge(&strip);
    }
  }
}
