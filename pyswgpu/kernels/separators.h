// What a strip does between two sequences of its stream: hand in the score, and start afresh.

#define OVERFLOWED (1 << 30)

// Where the scores of one segment go. The planner keeps a table far below 2^32 scores. Positions
// up to `end` are the segment's.
typedef struct { u32 row_stride, column_stride, column_offset, end; int ceiling; } TablePlace;

FUNCTION TablePlace table_place(Segment segment, i64 row_stride, i64 column_stride, i64 ceiling) {
  const TablePlace place = {(u32)row_stride, (u32)column_stride, (u32)((segment.first_sequence - 1) * column_stride),
                            (u32)segment.end, (int)ceiling};
  return place;
}

// For those of these tapes whose row sequence ends here. The separator at position 0 ends nothing.
// Returns the scores to hand down, which a next part begins without.
FUNCTION cells_t write_scores(const Strip* strip, cells_t scores, cells_t tapes, u32 position,
                              GLOBAL int* status, ARRAY(int, table), TablePlace* place) {
  if (!strip->ends_any || position > place->end) return scores;
  Tapes values, chosen;
  values.all = scores, chosen.all = tapes;
  FOR_EACH_TAPE(tape) {
    const u32 at = strip->ends[tape] * place->row_stride + place->column_offset;
    if (position == 0 || !chosen.tape[tape] || strip->ends[tape] < 0 || !HOLDS(table, at, 1)) continue;
    const int score = score_of(values.tape[tape]);
    if (BOUND && LOCAL) table[at] = score >= place->ceiling + ZERO - SLACK ? OVERFLOWED : score - ZERO + SLACK;
    else table[at] = score;
    if (POSITIONAL) values.tape[tape] = ZERO;
  }
  place->column_offset += place->column_stride;
  return values.all;
}

// If LOCAL. Returns the best scores so far, and leaves the strip such that `advance` finds only
// zeros in it. The profile has already sunk the diagonal terms, where the cells have room for that.
FUNCTION cells_t clear(Strip* strip, cells_t tapes, Edge* above) {
  const cells_t zero = cells_of(ZERO);
  const cells_t best = cells_select(strip->begins, strip->best, cells_max(strip->best, above->F));
  strip->best = cells_select(tapes, zero, strip->best), above->F = cells_select(tapes, zero, above->F);
  UNROLL for (int r = 0; r < ROWS / SHARED_ROWS; r++) strip->E[r] = cells_select(tapes, zero, strip->E[r]);
#if SCORE_BITS == 8
  UNROLL for (int r = 0; r < ROWS; r++) strip->diagonal[r] = zero;
#endif
  return best;
}

#if !LOCAL
// The other modes do this instead of `advance`. `border` is this lane's part of the separator's
// profile. Returns the scores of the column sequence just passed.
FUNCTION cells_t restart(Strip* strip, SHARED const Quad* border, Column next, Edge above, Gaps gaps) {
  cells_t best = strip->below.H;
  if (FREE_ROW_END) {  // the diagonal terms are the last column plus the left border
    UNROLL for (int r = 0; r < ROWS; r++)
      best = cells_max(best, cells_sub(strip->diagonal[r], FREE_ROW_START ? gaps.first : border[r / 4 * LANES].row[r % 4]));
    best = cells_select(strip->begins, best, cells_max(best, above.F));
  }
  const cells_t scores = cells_sub(FREE_COLUMN_END ? cells_max(best, strip->best) : best, gaps.first);

  cells_t H = cells_select(strip->begins, gaps.first, above.H);
  UNROLL for (int quad = 0; quad < QUADS; quad++) {
    const Quad against_next = scores_of(next, quad), left = border[quad * LANES];
    UNROLL for (int r = 4 * quad; r < 4 * quad + 4; r++) {
      strip->diagonal[r] = cells_add(H, against_next.row[r % 4]);
      H = strip->E[r] = FREE_ROW_START ? gaps.first : left.row[r % 4];
    }
  }
  strip->below.H = strip->best = H, strip->below.F = best;
  strip->top = cells_add(gaps.first, gaps.first);
  return scores;
}
#endif

// Before each column of a window's warm-up. No alignment has reached `boost` when it enters, or an
// earlier window would show that, so every row begins with that score. What is left of it after the
// warm-up counts. Two columns are raised, since the halves of a FOLDED strip lie one apart.
FUNCTION void warm_up(Strip* strip, u32 position, int boost) {
  if (position - 2 < 2) {
    UNROLL for (int r = 0; r < ROWS; r++) strip->diagonal[r] = cells_of(ZERO + boost);
  }
  strip->best = cells_of(ZERO);
}

// One column of a strip whose tapes all face the same letter. At a separator, F takes the best
// scores so far down.
FUNCTION void take_column(Strip* strip, bool at_separator, SHARED const Quad* border, Column next,
                          Edge above, Gaps gaps, u32 position, GLOBAL int* status, ARRAY(int, table),
                          TablePlace* place) {
  const cells_t all = cells_mask(true);
  cells_t scores = cells_of((int)(~0u << (SCORE_BITS - 1)));  // the lowest there is
  if (at_separator) {
#if LOCAL
    scores = clear(strip, all, &above);
#else
    scores = restart(strip, border, next, above, gaps);
#endif
    scores = write_scores(strip, scores, all, position, status, PASS(table), place);
  }
  if (LOCAL || !at_separator) advance(strip, next, above, gaps);
  if (LOCAL) strip->below.F = cells_max(strip->below.F, scores);  // cleared, F is no higher than any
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
    const cells_t own = cells_of_halves(cells_mask(tape == 0), 0, cells_mask(tape == 1), 0);
    scores |= own & clear(strip, own, &above), cleared |= own;
    scores = write_scores(strip, scores, own, position - tape, status, PASS(table), places + tape);
  }
  advance(strip, next, above, gaps);
  strip->below.F = (strip->below.F & ~cleared) | scores;
}
#endif
