// What a strip does between two sequences of its stream: hand in the score, and start afresh.

// Where the scores of one segment go. The planner keeps a table far below 2^32 scores.
typedef struct { u32 row_stride, column_stride, column_offset; } TablePlace;

FUNCTION TablePlace table_place(Segment segment, i64 row_stride, i64 column_stride) {
  const TablePlace place = {(u32)row_stride, (u32)column_stride,
                            (u32)(segment.first_sequence * column_stride)};
  return place;
}

// For those of these tapes whose row sequence ends here. The separator at position 0 ends nothing.
FUNCTION void write_scores(const Strip* strip, cells_t scores, cells_t tapes, u32 position,
                           GLOBAL int* status, ARRAY(int, table), TablePlace* place) {
  if (position == 0) return;
  Tapes values, chosen;
  values.all = scores, chosen.all = tapes;
  UNROLL for (int tape = 0; tape < TAPES; tape++) {
    const u32 at = strip->ends[tape] * place->row_stride + place->column_offset;
    if (chosen.tape[tape] && strip->ends[tape] >= 0 && HOLDS(table, at, 1)) table[at] = values.tape[tape];
  }
  place->column_offset += place->column_stride;
}

// If LOCAL: returns the best scores so far, and leaves these tapes such that `advance`, which
// follows as in any column, finds only zeros in them. The caller then puts those scores in F.
FUNCTION cells_t clear(Strip* strip, cells_t tapes, Edge* above) {
  const cells_t best = cells_select(strip->begins, strip->best, cells_max(strip->best, above->F));
  strip->best &= ~tapes, above->F &= ~tapes;
  UNROLL for (int r = 0; r < ROWS; r++) strip->E[r] &= ~tapes;
  return best;
}

// The other modes do this instead of `advance`. `border` is this lane's part of the separator's
// profile. Returns the scores of the column sequence just passed.
FUNCTION cells_t restart(Strip* strip, SHARED const Quad* border, Column next, Edge above, Gaps gaps) {
  cells_t best = strip->below.H;
  if (FREE_ROW_ENDS) {  // the diagonal terms are the last column plus the left border
    UNROLL for (int r = 0; r < ROWS; r++)
      best = cells_max(best, cells_sub(strip->diagonal[r], gaps.first));
    best = cells_select(strip->begins, best, cells_max(best, above.F));
  }
  const cells_t scores = cells_sub(FREE_COLUMN_ENDS ? cells_max(best, strip->best) : best, gaps.first);

  cells_t H = cells_select(strip->begins, zero(gaps), above.H);
  UNROLL for (int quad = 0; quad < QUADS; quad++) {
    const Quad against_next = scores_of(next, quad), left = border[quad * LANES];
    UNROLL for (int r = 4 * quad; r < 4 * quad + 4; r++) {
      strip->diagonal[r] = cells_add(H, against_next.row[r % 4]);
      H = strip->E[r] = FREE_ROW_ENDS ? zero(gaps) : left.row[r % 4];
    }
  }
  strip->below.H = strip->best = H, strip->below.F = best;
  strip->top = cells_add(gaps.first, gaps.first);
  return scores;
}

// One column of a strip whose tapes all face the same letter.
FUNCTION void take_column(Strip* strip, bool at_separator, SHARED const Quad* border, Column next,
                          Edge above, Gaps gaps, u32 position, GLOBAL int* status, ARRAY(int, table),
                          TablePlace* place) {
  const cells_t all = cells_of(-1);
  cells_t scores = all;
  if (at_separator) {
    scores = LOCAL ? clear(strip, all, &above) : restart(strip, border, next, above, gaps);
    write_scores(strip, scores, all, position, status, PASS(table), place);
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
    write_scores(strip, scores, own, position - tape, status, PASS(table), places + tape);
  }
  advance(strip, next, above, gaps);
  strip->below.F = (strip->below.F & ~cleared) | scores;
}
#endif
