// Finds where an alignment that begins at a matrix's corner had best end.

#define EXTENSION_BYTES ROW_BYTES(EXTENSION_WIDTH + 32)

// The end is `sure` unless the band had to be cut short.
typedef struct {
  End end;
  bool sure;
} Extension;

// A cell is left out if it cannot reach `least` or the best score so far, or if it lies more than `drop` below that.
// Bands are whole multiples of 32 on every device, so that they leave out the same cells.
SUBROUTINE Extension extended(const Team* team, GLOBAL u8* memory, Sides sides, int least, int drop) {
  const int match = team->costs.match, extend = team->costs.extend[1];
  Band alive = {0, max_int(min_int(match * sides.rows - least, drop), 0) / extend};
  Best best = {all_of(0), all_of(0), all_of(0)};
  const Band top = {0, min_int(alive.last, EXTENSION_WIDTH / 2)};
  Row row = top_row(team, memory, EXTENSION_WIDTH + 32, top);
  bool sure = true;
  for (int above = 0, peak = 0; above < sides.rows && alive.first <= alive.last; above += STRIPE) {
    const Band band = {max_int(alive.first - STRIPE, peak - EXTENSION_WIDTH / 2),
                       min_int(alive.last, peak + EXTENSION_WIDTH / 2)};
    sure &= band.first == alive.first - STRIPE && band.last == alive.last;
    fill_stripe(team, &sides, &row, above, widened(band, 32), false, 0, &best);

    least = max_int(least, highest_cell(team, best.score));
    const int threshold = least - min_int(match * (sides.rows - above - STRIPE), drop);
    int first = -NO_SCORE, reach = NO_SCORE, highest = NO_SCORE;
    FOR_TEAM (at, 0, width_of(row.band)) {
      const int spare = row.scores[at] - threshold;
      if (spare < 0) continue;
      first = min_int(first, at), reach = max_int(reach, at * extend + spare);
      highest = max_int(highest, min_int(spare, 1 << 16) * (2 * EXTENSION_WIDTH) + at);
    }
    alive.first = row.band.first + team_min(team, first), alive.last = row.band.first + team_max(team, reach) / extend;
    peak = row.band.first + team_max(team, highest) % (2 * EXTENSION_WIDTH);
  }
  Extension found = {{highest_cell(team, best.score), 0, 0}, sure};
  const Cells rows = best.score == all_of(found.end.score) ? best.row : all_of(-1);
  found.end.row = highest_cell(team, rows);
  found.end.column =
      found.end.row + highest_cell(team, rows == all_of(found.end.row) ? best.diagonal : all_of(NO_SCORE));
  return found;
}

// A box is extended from its first corner, or from its last one if its `count` is 1.
PAIR_KERNEL extend(TEAM_ARGUMENTS, ARRAY(const Box, boxes), ARRAY(End, ends), i64 count) {
  FORM_TEAM(team, EXTENSION_BYTES);
  if (!HOLDS(boxes, 0, count) || !HOLDS(ends, 0, count)) return;
  for (int number; (number = drawn(&team, counters, 1)) < count;) {
    const Box box = boxes[number];
    if (!HOLDS_LETTERS(box)) return;
    const Sides sides = from_cell(sides_of(box, text), box.count * box.rows, box.count * box.columns, box.count);
    const Extension found = extended(&team, team.scratch, sides, 0, team.costs.drop);
    if (THREAD == 0) ends[number] = found.end;
  }
}
