// What a strip does between two sequences of its stream: hand in the score, and start afresh.

// Where the scores of one segment go. The planner keeps a table far below 2^32 scores.
typedef struct { u32 row_stride, column_stride, column_offset; } TablePlace;

FUNCTION TablePlace table_place(Segment segment, i64 row_stride, i64 column_stride) {
  const TablePlace place = {(u32)row_stride, (u32)column_stride,
                            (u32)((segment.first_sequence - 1) * column_stride)};
  return place;
}

// For those of these tapes whose row sequence ends here. The separator at position 0 ends nothing.
// Returns the scores to hand down, which a next part begins without.
FUNCTION cells_t write_scores(const Strip* strip, cells_t scores, cells_t tapes, u32 position,
                              GLOBAL int* status, ARRAY(int, table), TablePlace* place) {
  Tapes values, chosen;
  values.all = scores, chosen.all = tapes;
  UNROLL for (int tape = 0; tape < TAPES; tape++) {
    const u32 at = strip->ends[tape] * place->row_stride + place->column_offset;
    const bool ends = position > 0 && chosen.tape[tape] && strip->ends[tape] >= 0;
    if (ends && HOLDS(table, at, 1)) table[at] = values.tape[tape];
    if (POSITIONAL && ends) values.tape[tape] = 0;
  }
  place->column_offset += place->column_stride;
  return values.all;
}

// Before each column of a window's warm-up. No alignment has reached `boost` when it enters, or an
// earlier window would show that, so every row begins with that score. What is left of it after the
// warm-up counts. Two columns are raised, since the halves of a FOLDED strip lie one apart.
FUNCTION void warm_up(Strip* strip, u32 position, int boost) {
  if (position - 2 < 2) {
    UNROLL for (int r = 0; r < ROWS; r++) strip->diagonal[r] = diagonal_term(strip, r, boost);
  }
  strip->best = BOUND ? strip->top : cells_of(0);
}

// One column of a strip whose tapes all face the same letter. `clear` returns the best scores so far
// and leaves the strip such that `advance` finds only zeros in it. F then takes those scores down.
FUNCTION void take_column(Strip* strip, bool at_separator, SHARED const Quad* border, Column next,
                          Edge above, Gaps gaps, u32 position, GLOBAL int* status, ARRAY(int, table),
                          TablePlace* place) {
  const cells_t all = cells_of(-1);
  cells_t scores = all;
  if (at_separator) {
#if LOCAL
    scores = clear(strip, all, &above);
#else
    scores = restart(strip, border, next, above, gaps);
#endif
    scores = write_scores(strip, scores, all, position, status, PASS(table), place);
  }
  if (LOCAL || !at_separator) advance(strip, next, above, gaps);
  if (LOCAL && at_separator) strip->below.F = scores;
}

#if FOLDED
// The same with a position, a separator and a place for each half.
FUNCTION void take_folded_column(Strip* strip, const bool* at_separator, Column next, Edge above,
                                 Gaps gaps, u32 position, GLOBAL int* status, ARRAY(int, table),
                                 TablePlace* places) {
  cells_t cleared = cells_of(0), scores = cleared;
  above.H = cells_of_halves(above.H, 1, strip->below.H, 0);
  above.F = cells_of_halves(above.F, 1, strip->below.F, 0);
  UNROLL for (int tape = 0; tape < TAPES; tape++) {
    if (!at_separator[tape]) continue;
    const cells_t own = cells_of_halves(cells_of(tape - 1), 0, cells_of(-tape), 0);
    scores |= own & clear(strip, own, &above), cleared |= own;
    scores = write_scores(strip, scores, own, position - tape, status, PASS(table), places + tape);
  }
  advance(strip, next, above, gaps);
  strip->below.F = (strip->below.F & ~cleared) | scores;
}
#endif
