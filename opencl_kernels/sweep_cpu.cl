// Scores every row sequence against every column sequence, in the shape that suits a CPU. One
// work-item sweeps one strip at a time, with a tape in each element of a vector. All of them face
// the same letter, so a row's scores are one plain load.
#include "dialect.clh"
#include "cells.clh"
#include "strip.h"
#include "columns_cpu.clh"
#if LOOKING_UP
#include "lookup_cpu.clh"
FUNCTION int code_of(global const ColumnLetter* letter) { return letter->code; }
#else
#include "profile_cpu.clh"
FUNCTION int code_of(global const ColumnLetter* letter) { return *letter; }
#endif

// Whether COLUMNS columns from this position lie within one sequence.
FUNCTION bool unbroken(global const ColumnLetter* letters, int position, int end) {
  if (position == 0 || position + COLUMNS >= end) return false;
  bool real = true;
  UNROLL for (int c = 0; c < COLUMNS; c++) real &= code_of(letters + position + c - 1) != SEPARATOR;
  return real;
}

VECTOR_KERNEL sweep(SWEEP_PARAMETERS) {
#if LOOKING_UP
  local Quad profile[(1 + COLUMNS) * QUADS];
  Places places;
// The letter under which the profile has that column's scores, as the `c`th at once.
#define LETTER(column, c) \
  (code_of(column) == SEPARATOR ? SEPARATOR : (look_up((local cells_t*)profile + (1 + c) * ROWS, &places, column, (int)open, (int)extend), 1 + c))
#else
  local Quad profile[PROFILE_QUADS];
  local MatrixRow matrix_rows[LETTERS];
  load_matrix(matrix_rows, matrix);
#define LETTER(column, c) code_of(column)
#endif
  const Gaps gaps = gaps_of(first_word, extend_word);
  global Edge* const edge = edges + BLOCK * edge_stride;

  for (i64 item = BLOCK; item < bands * bundles; item = BLOCKS + atomic_inc(items_taken)) {
    const i64 band = first_band + item / bundles;
    const Segment segment = segments[first_bundle + item % bundles];
    if (!HOLDS(column_letters, segment.start, segment.end - 1) ||
        !HOLDS(edges, BLOCK * edge_stride, segment.end + 1))
      return;
    global const ColumnLetter* const letters = column_letters + segment.start;
    const int last_tile = min_int(band_tiles[band + 1], band_tiles[band] + (int)end_tile);

    for (int tile = band_tiles[band] + (int)first_tile; tile < last_tile; tile++) {
      global const Slot* const tile_slots = slots + (i64)tile * TAPES;
#if LOOKING_UP
      find_places(&places, (local cells_t*)profile, status, tile_slots, PASS(spans), PASS(row_letters), (int)open, (int)extend);
#else
      transpose_profile((local cells_t*)profile, status, tile_slots, PASS(spans), PASS(row_letters),
                        matrix_rows, matrix, (int)open, (int)extend);
#endif
      Strip strip;
      open_strip(&strip, tile_slots, spans);
      TablePlace place = table_place(segment, row_stride, column_stride, ceiling);
      for (int position = 0; position <= segment.end; position++) {
        for (; unbroken(letters, position, segment.end); position += COLUMNS) {
          if (WARMING && position < segment.warm_up) warm_up(&strip, position == 1 ? 2 : 0, segment.boost);
          int following[COLUMNS];
          UNROLL for (int c = 0; c < COLUMNS; c++) following[c] = LETTER(letters + position + c, c);
          advance_columns(&strip, profile, following, edge + position, gaps);
        }
        const bool at_separator =
            position == 0 || position == segment.end || code_of(letters + position - 1) == SEPARATOR;
        const int letter = position + 1 < segment.end ? LETTER(letters + position, 0) : SEPARATOR;
        const Column next = {profile + letter * QUADS, 0};
        take_column(&strip, at_separator, profile, next, edge[position], gaps, position, status,
                    PASS(table), &place);
        edge[position] = strip.below;
      }
    }
  }
}
