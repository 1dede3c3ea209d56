// The affine recurrence in a strip. H always has `first` added, which is the form that E and F
// need; the profile takes it off again.

FUNCTION int profile_entry(int score, int r, int open, int extend) { return score + open + extend; }

// The left border, or if LOCAL a score that nothing survives.
FUNCTION int separator_entry(int border, int open, int extend) {
  const int lowest = SCORE_BITS == 16 ? -32768 : -2147483647 - 1;
  return LOCAL ? lowest + (open + extend) : border - open - extend;
}

FUNCTION cells_t diagonal_term(const Strip* strip, int r, int score) { return cells_of(score); }

FUNCTION void advance(Strip* strip, Column next, Edge above, Gaps gaps) {
  const cells_t top = FREE_COLUMN_START ? gaps.first : strip->top;
  if (!FREE_COLUMN_START) strip->top = cells_add(top, gaps.extend);
  cells_t H = cells_select(strip->begins, top, above.H);
  cells_t F = cells_select(strip->begins, top, above.F);
  UNROLL for (int quad = 0; quad < QUADS; quad++) {
    const Quad scores = scores_of(next, quad);
    UNROLL for (int r = 4 * quad; r < 4 * quad + 4; r++) {
      // A best local alignment ends on a diagonal step.
      if (LOCAL && r % 2 == 0)
        strip->best = cells_max3(strip->best, strip->diagonal[r], strip->diagonal[r + 1]);
      const cells_t cell = LOCAL ? cells_max3_floored(strip->diagonal[r], strip->E[r], F)
                                 : cells_max3(strip->diagonal[r], strip->E[r], F);
      strip->diagonal[r] = cells_add(H, scores.row[r % 4]);
      H = cells_add(cell, gaps.first);
      strip->E[r] = cells_add_max(strip->E[r], gaps.extend, H);
      F = cells_add_max(F, gaps.extend, H);
    }
  }
  strip->below.H = H, strip->below.F = F;
  if (!LOCAL && FREE_COLUMN_END) strip->best = cells_max(strip->best, H);
}

// At a separator, if LOCAL. The profile has already sunk the diagonal terms.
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
