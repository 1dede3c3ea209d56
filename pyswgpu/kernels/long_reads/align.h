// Aligns a box from corner to corner. A narrow band along its anchors gives a draft, which shows where any optimal
// alignment must lie. If that is not within the draft's own band, it is filled too.

// If the team's scratch memory was too small, it `needs` so many kilobytes, and its `score` is at most the optimum.
typedef struct {
  int score, first_run, runs, needs;
} Aligned;

// Widens the bands for the way from one point of the draft to the next, with a margin for what errors may lie between.
FUNCTION void cover_way(GLOBAL Band* bands, int stripes, End from, End to) {
  const int unanchored = to.score ? 0 : min_int(to.row - from.row, to.column - from.column);
  const int margin = min_int(DRAFT_MARGIN + unanchored / ROWS_FOR_A_DIAGONAL, WIDEST_MARGIN);
  const Band ends = {min_int(from.column - from.row, to.column - to.row) - margin,
                     max_int(from.column - from.row, to.column - to.row) + margin};
  for (int stripe = max_int(from.row - 1, 0) / STRIPE; stripe <= min_int(to.row / STRIPE, stripes - 1); stripe++) {
    const Band own = between_columns(ends, stripe, from.column - margin, to.column + margin);
    raise_to(&bands[stripe].first, -own.first), raise_to(&bands[stripe].last, own.last);
  }
}

// Returns the cell of the box that is nearest to an anchor's start, or to its end. An end's score is 1.
FUNCTION End point_at(Box box, GLOBAL const Anchor* anchors, int number) {
  End point = {0, number < 0 ? 0 : box.rows, number < 0 ? 0 : box.columns};
  if (number < 0 || number >= 2 * box.count) return point;
  const Anchor anchor = anchors[number / 2];
  point.score = number % 2;
  point.row = min_int(max_int(anchor.row + point.score * anchor.length - box.row, 0), box.rows);
  point.column = min_int(max_int(anchor.column + point.score * anchor.length - box.column, 0), box.columns);
  return point;
}

// The anchors rise in both their rows and their columns.
SUBROUTINE void set_draft_bands(const Team* team, Box box, GLOBAL const Anchor* anchors, GLOBAL Band* bands) {
  const int stripes = slot_count(box.rows, STRIPE);
  FOR_TEAM (stripe, 0, stripes) bands[stripe].first = bands[stripe].last = NO_SCORE;
  block_barrier();
  FOR_TEAM (at, 0, 2 * box.count + 1)
    cover_way(bands, stripes, point_at(box, anchors, at - 1), point_at(box, anchors, at));
  block_barrier();
  FOR_TEAM (stripe, 0, stripes) bands[stripe].first = -bands[stripe].first;
}

// Widens the bands to whole vectors. Returns the widest, and sets the kilobytes of all their moves.
FUNCTION int measured(const Team* team, GLOBAL Band* bands, int stripes, int* kilobytes) {
  i64 cells = 0;
  int widest = 0;
  FOR_TEAM (stripe, 0, stripes) {
    const Band band = bands[stripe] = widened(bands[stripe], CELLS);
    cells += (i64)STRIPE * width_of(band), widest = max_int(widest, width_of(band));
  }
  block_barrier();
  *kilobytes = team_sum(team, cells >> 10 < 1 << 24 ? (int)(cells >> 10) + 1 : 1 << 24);
  return team_max(team, widest);
}

FUNCTION bool lie_within(const Team* team, GLOBAL const Band* bands, GLOBAL const Band* wider, int stripes) {
  int outside = 0;
  FOR_TEAM (at, 0, stripes) outside |= bands[at].first < wider[at].first || bands[at].last > wider[at].last;
  return !team_max(team, outside);
}

// Returns the score in the last corner, and moves `moves` on past those that it has written.
SUBROUTINE int filled(const Team* team, const Sides* sides, GLOBAL const Band* bands, int widest, GLOBAL u8* memory,
                      GLOBAL u8** moves) {
  Row row = top_row(team, memory, widest, bands[0]);
  for (int above = 0; above < sides->rows; above += STRIPE) {
    fill_stripe(team, sides, &row, above, bands[above / STRIPE], true, *moves, 0);
    *moves += (i64)STRIPE * width_of(row.band);
  }
  const int last = sides->columns - sides->rows - row.band.first;
  return last >= 0 && last < width_of(row.band) ? row.scores[last] : NO_SCORE;
}

// The scratch memory holds the runs, the slots and two sets of bands, and then a row and the moves. Each box's runs
// go to a place in `runs` that the second counter hands out.
PAIR_KERNEL align(TEAM_ARGUMENTS, ARRAY(const Box, boxes), ARRAY(const Anchor, anchors), ARRAY(Aligned, results),
                  ARRAY(int, runs), i64 count) {
  FORM_TEAM(team, 0);
  if (!HOLDS(boxes, 0, count) || !HOLDS(results, 0, count)) return;
  for (int number; (number = drawn(&team, counters, 1)) < count;) {
    const Box box = boxes[number];
    const Sides sides = sides_of(box, text);
    const int stripes = slot_count(box.rows, STRIPE);
    GLOBAL int* const runs_end = (GLOBAL int*)team.scratch + 2 * box.rows + 2;
    GLOBAL Slot* const slots = (GLOBAL Slot*)runs_end;
    GLOBAL Band* const drafted = (GLOBAL Band*)(slots + slot_count(box.rows, SHORTEST_NARROWING) + 1);
    const i64 taken = ((GLOBAL u8*)(drafted + 2 * stripes) - team.scratch + 63) / 64 * 64;
    if (!HOLDS_LETTERS(box) || !HOLDS(anchors, box.first, box.count) || !within(status, __LINE__, 0, 1, box.rows))
      return;
    Aligned found = {NO_SCORE, 0, 0, 0};
    if (taken > team.scratch_bytes) {
      found.needs = (int)(taken >> 8) + 1;  // four times as much, for a narrow band
      if (THREAD == 0) results[number] = found;
      continue;
    }
    block_barrier();
    set_draft_bands(&team, box, anchors + box.first, drafted);
    for (GLOBAL Band* bands = drafted;; bands += stripes) {
      int kilobytes;
      const int widest = measured(&team, bands, stripes, &kilobytes);
      const i64 needed = taken + ROW_BYTES(widest) + ((i64)kilobytes << 10);
      if (needed > team.scratch_bytes) {
        found.needs = (int)(needed >> 10) + 1, found.runs = 0;
        break;
      }
      GLOBAL u8* moves = team.scratch + taken + ROW_BYTES(widest);
      const int score = filled(&team, &sides, bands, widest, team.scratch + taken, &moves);
      GLOBAL const int* const first =
          score > NO_SCORE / 2 && score >= found.score ? walked(&team, &sides, bands, moves, runs_end) : 0;
      if (!within(status, __LINE__, 0, !first, 0)) return;
      found.score = score, found.runs = (int)(runs_end - first);
      if (bands != drafted) break;
      set_proven_bands(&team, &sides, first, found.runs, score, slots, bands + stripes, team.scratch + taken,
                       team.scratch_bytes - taken);
      if (lie_within(&team, bands + stripes, drafted, stripes)) break;
    }
    found.first_run = drawn(&team, counters + 1, found.runs);
    if (!HOLDS(runs, found.first_run, found.runs)) return;
    FOR_TEAM (at, 0, found.runs) runs[found.first_run + at] = runs_end[at - found.runs];
    if (THREAD == 0) results[number] = found;
  }
}
