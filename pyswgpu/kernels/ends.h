// Where a job's best alignment ends. A lane offers its cells column by column.

// A local score times ROWS, plus its row's rank in the tie rule, so that one maximum finds both.
#if HUGE_SCORES
typedef i64 Key;
#else
typedef int Key;
#endif

FUNCTION Key higher_key(Key highest, int H, int r) {
  const Key key = (Key)H * ROWS + (LAST_END ? r : ROWS - 1 - r);
  return key > highest ? key : highest;
}

FUNCTION End no_end(void) {
  const End end = {-2147483647 - 1, 0, 0, 0};
  return end;
}

FUNCTION End offered(End best, int score, int row, int column) {
  if (score > best.score || (LAST_END && score == best.score))
    best.score = score, best.row = row, best.column = column;
  if (score == best.score) best.last_column = column;
  return best;
}

FUNCTION End better_local_end(End best, Key highest, int rows_above, int column) {
  const int rank = (int)(highest & (ROWS - 1));
  return offered(best, (int)((highest - rank) / ROWS), rows_above + (LAST_END ? rank + 1 : ROWS - rank), column);
}

// For the other modes. `opened` is H less `first_gap`.
FUNCTION End better_border_end(End best, const int* opened, int first_gap, Job job, int rows_above,
                               int column) {
  const bool last_column = column == job.columns;
  const bool any_row = last_column && job.flags & ENDS_IN_LAST_COLUMN;
  const bool last_row = job.flags & ENDS_IN_LAST_ROW || (last_column && job.flags & ENDS_IN_CORNER);
  if (!any_row && !(last_row && rows_above + ROWS >= job.rows)) return best;
  UNROLL for (int r = 0; r < ROWS; r++) {
    const int row = rows_above + r + 1;
    if (any_row ? row <= job.rows : row == job.rows)
      best = offered(best, opened[r] + first_gap, row, column);
  }
  return best;
}
