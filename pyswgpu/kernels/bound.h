// An upper bound on the local score, in three instructions for each cell instead of five and a half.
//
// One gap state serves both directions, so a gap may turn a corner for free. Every real path is
// still a path, at no higher cost. Scores are unsigned, and are held with an offset that grows by
// EXTEND with each row of the strip and each column of the sequence, so extending a gap takes no
// instruction. The offset begins at BIAS, which keeps every term above zero.
//
// A gap falls by only EXTEND a row, so two things are done once in four rows. The gap state is
// raised to a floor that is still zero three rows down. And it is read for the best score, which
// it misses by at most OPEN + 3 * EXTEND; the host adds that back.
//
// In a Strip, E is the gap state and the diagonal terms are less OPEN. `top` is how zero is held in
// the last row, whose offset `best` and the edges have too.

FUNCTION cells_t in_rows(int rows) { return cells_of(rows * EXTEND); }

FUNCTION int profile_entry(int score, int r, int open, int extend) {
  return score - OPEN + (r == 0 ? 2 - ROWS : 2) * EXTEND;
}

FUNCTION int separator_entry(int border, int open, int extend) { return 0; }

FUNCTION cells_t diagonal_term(const Strip* strip, int r, int score) {
  return cells_add(strip->top, cells_of(score - OPEN + (r + 2 - ROWS) * EXTEND));
}

FUNCTION void advance(Strip* strip, Column next, Edge above, Gaps gaps) {
  const cells_t zero = strip->top = cells_add(strip->top, in_rows(1));
  cells_t H = cells_select(strip->begins, zero, above.H);
  cells_t gap = cells_add(cells_select(strip->begins, zero, above.F), in_rows(-ROWS));
  UNROLL for (int quad = 0; quad < QUADS; quad++) {
    const Quad scores = scores_of(next, quad);
    gap = cells_add_max(zero, in_rows(4 * quad + 4 - ROWS), gap);
    UNROLL for (int r = 4 * quad; r < 4 * quad + 4; r++) {
      gap = strip->E[r] = cells_max3(strip->diagonal[r], strip->E[r], gap);
      const cells_t cell = cells_add_max(strip->diagonal[r], cells_of(OPEN), gap);
      strip->diagonal[r] = cells_add(H, scores.row[r % 4]);
      H = cell;
    }
    strip->best = cells_add_max(strip->best, in_rows(quad ? 4 : 5 - ROWS), gap);
  }
  strip->below.H = H, strip->below.F = gap;
}

// At a separator, where the offset starts again.
FUNCTION cells_t clear(Strip* strip, cells_t tapes, Edge* above) {
  const cells_t own = cells_sub(strip->best, strip->top);
  const cells_t best = cells_select(strip->begins, own, cells_max(own, above->F));
  const cells_t zero = cells_add(cells_of(BIAS), in_rows(ROWS));
  strip->top = cells_select(tapes, zero, strip->top);
  strip->best = cells_select(tapes, zero, strip->best);
  above->F = cells_select(tapes, zero, above->F);
  UNROLL for (int r = 0; r < ROWS; r++) strip->diagonal[r] &= ~tapes, strip->E[r] &= ~tapes;
  return best;
}
