// An upper bound on the score, in fewer instructions than the affine recurrence takes.
//
// One gap state serves both directions, so a gap may turn a corner for free. Every real path is
// still a path, at no higher cost. The state has not yet paid OPEN, so it is also the highest cell
// nearby, and the best local score is read from it, once in four rows.
//
// With SHARED_ROWS of 4, so many rows also share the state that goes on to the next column. A gap
// down them pays only EXTEND, and two times TILT, for which they are held with an offset.
//
// Local scores are held with ZERO added, and may overflow. By then one has reached the host's
// `ceiling`, which separators.h looks for.

#define SLACK (SHARED_ROWS == 1 ? 3 * EXTEND : 2 * TILT)  // by which `best` may fall short

// The offsets of four rows are -2, -1, -1 and 0 times TILT.
FUNCTION int profile_entry(int score, int r, int open, int extend) {
  return score + (r % 4 == 0 ? -2 : r % 2) * TILT;
}

// What a column hands from some rows to the next, and the gap state of those rows.
typedef struct { cells_t H, down, gap; } Carried;

FUNCTION void advance_shared_rows(cells_t* diagonal, const cells_t* scores, cells_t* across, Carried* carried,
                                  bool floored) {
#if SHARED_ROWS == 1
  const cells_t early = carried->gap = cells_max3(diagonal[0], *across, carried->down);
  *across = carried->down = cells_add(early, cells_of(-EXTEND));
#else
  const cells_t decay = cells_of(-EXTEND - 2 * TILT);
  const cells_t early = cells_add_max(carried->down, decay, cells_max3(diagonal[0], diagonal[1], *across));
  carried->down = carried->gap = cells_max3(diagonal[2], diagonal[3], early);
  *across = cells_add(carried->gap, cells_of(-EXTEND));
#endif
  UNROLL for (int r = 0; r < SHARED_ROWS; r++) {
    const cells_t gap = r < 3 ? early : carried->gap;
    const cells_t cell = floored ? cells_add_max_floored(gap, cells_of(-OPEN), diagonal[r])
                                 : cells_add_max(gap, cells_of(-OPEN), diagonal[r]);
    diagonal[r] = cells_add(carried->H, scores[r]);
    carried->H = cell;
  }
}

FUNCTION void advance(Strip* strip, Column next, Edge above, Gaps gaps) {
  above = entering(strip, above, gaps);
  Carried carried = {above.H, above.F, above.F};
  UNROLL for (int quad = 0; quad < QUADS; quad++) {
    const Quad scores = scores_of(next, quad);
    const cells_t earlier = carried.gap;
    UNROLL for (int r = 4 * quad; r < 4 * quad + 4; r += SHARED_ROWS)
      advance_shared_rows(strip->diagonal + r, scores.row + r % 4, strip->E + r / SHARED_ROWS, &carried, LOCAL);
    if (LOCAL && quad % 2) strip->best = cells_max3(strip->best, earlier, carried.gap);
  }
  strip->below.H = carried.H, strip->below.F = carried.down;
  if (!LOCAL && FREE_COLUMN_END) strip->best = cells_max(strip->best, carried.H);
}
