// The affine recurrence in a strip. H always has `first` added, which is the form that E and F
// need; the profile takes it off again.

#define SLACK 0

FUNCTION int profile_entry(int score, int r, int open, int extend) { return score + open + extend; }

FUNCTION void advance(Strip* strip, Column next, Edge above, Gaps gaps) {
  above = entering(strip, above, gaps);
  cells_t H = above.H, F = above.F;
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
