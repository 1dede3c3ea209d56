// Walks back from a cell, and writes the path as runs: length * 4 + operation.
//
// The fill leaves a log: the line above each stripe. Those scores show where the path can have
// entered the stripe, so only that window is filled again, now with its moves. Leaving cells out
// only lowers the paths that lose, so the moves are those of the whole matrix. The path is rescored
// from the letters on the way, and a local one stops when that adds up.

#define NO_GAP 0
#define IDENTICAL 0  // the operations are this, DIAGONAL (a mismatch), DELETION and INSERTION
#define SAME_LETTERS 16
#define NOT_KEPT 32
#define LONG_MOVES_AT 8  // the bit from which a fetched cell has those of its second word
#define LONG_GAP 4  // added to the direction of a gap that the second pair of costs prices
#define FETCHED (PAIRS_PER_BLOCK > 1 ? ROUND : 1)  // cells at once, by each lane

// `row` and `column` letters are left, and `score` to account for; the walk is in `gap`. Its runs
// are written backwards, by the first lane, and the `last` one is still growing. The worst interval of
// the path so far loses `drop`, and the interval that begins at the walk's cell loses `falling`.
typedef struct { i64 score; int row, column, gap, stopped, matches, length, runs, last, falling, drop; } Walk;

// A log begins with two items for each line: its offset and highest score, then its first and last
// column. An offset of 0 stands for the matrix's own border.
FUNCTION void note_line(GLOBAL Border* log, int row, int offset, Line line) {
  const Border place = {offset, line.highest}, columns = {line.first, line.last};
  GLOBAL Border* const entry = log + (i64)(row / STRIPE_ROWS) * 2 * PAIRS_PER_BLOCK;
  if (LANE == 0) entry[0] = place, entry[PAIRS_PER_BLOCK] = columns;
}

FUNCTION Line noted_line(Pair pair, Scheme scheme, GLOBAL const Border* log, int row) {
  GLOBAL const Border* const entry = log + (i64)(row / STRIPE_ROWS) * 2 * PAIRS_PER_BLOCK;
  const Border place = entry[0], columns = entry[PAIRS_PER_BLOCK];
  if (place.H == 0) return outer_line(pair, scheme);
  return stored_line(scheme, log + (i64)place.H * PAIRS_PER_BLOCK, columns.H, columns.gap, place.gap);
}

// The column before the first from which a path could reach the walk's cell with its score.
FUNCTION int window_start(Pair pair, Scheme scheme, Walk walk, Line line, GLOBAL const Border* left, int row) {
  const i64 needed = walk.score - value_of_rows(pair, scheme, row, walk.row);
  const i64 diagonal = walk.column - (walk.row - row), extend = scheme.long_extend;
  i64 first = max_long(min_long(diagonal - affordable(line.highest - needed, extend), walk.column), 1);
  if (!LOCAL && line.cells) first = max_long(first, line.first);

  i64 entry = walk.column;
  for (i64 column = first + LANE; column < entry; column += LANES)
    if (line_at(line, scheme, (int)column).H - max_long(diagonal - column, 0) * extend >= needed) entry = column;
  for (int at = row + LANE; at <= walk.row; at += LANES)
    if (left_at(pair, scheme, left, 0, at).H - max_long(diagonal, 0) * extend >= needed) entry = 0;
  return (int)max_long(-lanes_max(scheme, -entry) - 1, 0);
}

// The cell's moves with the two flags above, and the score of aligning its letters.
FUNCTION Border cell_at(Pair pair, Scheme scheme, Stripe stripe, int row, int column) {
  const bool kept = row > stripe.row && column > stripe.first_kept;
  const int within = max_int(row - 1 - stripe.row, 0), before = max_int(column - 1, stripe.first_kept);
  const int a = query_code(pair, stripe.row + within);
  const int b = scheme.board->target_codes[pair.target[before]];
  const u32 word = *move_word(stripe.moves, within / ROWS, within % ROWS, before - stripe.first_kept);
  const u32 long_word = LONG_GAPS ? *long_move_word(stripe.moves, within / ROWS, within % ROWS, before - stripe.first_kept) : 0;
  const int shift = 4 * (WORD_ROWS - 1 - within % WORD_ROWS), moves = (word >> shift & 15) | (long_word >> shift & 15) << LONG_MOVES_AT;
  const int score = query_score(pair, scheme, stripe.row + within, b) - scheme.open - scheme.extend, definite = scheme.scoring->definite_letters;
  const bool same = definite < 0 ? score >= 0 : a == b && a < definite;
  const Border cell = {moves | (kept ? 0 : NOT_KEPT) | (same ? SAME_LETTERS : 0), score};
  return cell;
}

FUNCTION void close_run(Walk* walk, GLOBAL Border* runs) {
  if (walk->last && LANE == 0) *word_at(runs, walk->runs - 1) = walk->last;
  if ((walk->last & 3) == IDENTICAL) walk->matches += walk->last >> 2;
  walk->length += walk->last >> 2;
}

FUNCTION void take(Walk* walk, GLOBAL Border* runs, int operation, int length) {
  if (operation != DELETION) walk->row -= length;
  if (operation != INSERTION) walk->column -= length;
  if (walk->last == 0 || (walk->last & 3) != operation) {
    close_run(walk, runs);
    walk->last = operation, walk->runs++;
  }
  walk->last += 4 * length;
}

FUNCTION void account_for(Walk* walk, i64 score) {
  walk->score -= score;
  walk->falling = (int)min_long(max_long(walk->falling - score, 0), 2147483647);
  walk->drop = max_int(walk->drop, walk->falling);
}

// Of the gap that the walk is in, or else the one given.
FUNCTION int direction_of(const Walk* walk, int otherwise) {
  return walk->gap == NO_GAP ? otherwise : LONG_GAPS ? walk->gap & ~LONG_GAP : walk->gap;
}

// Takes the step from this cell, and says whether it went in the direction `ahead`.
FUNCTION bool step_back(Walk* walk, GLOBAL Border* runs, Scheme scheme, int moves, int score, int ahead) {
  const int best = !(moves & NOT_FIRST_MOVE) ? FIRST_MOVE : !(moves & NOT_SECOND_MOVE) ? SECOND_MOVE : THIRD_MOVE;
  const int source = direction_of(walk, best);
  if (source != DIAGONAL) {
    const int long_moves = moves >> LONG_MOVES_AT, long_wins = source == DELETION ? LONG_DELETION_WINS : LONG_INSERTION_WINS;
    const bool is_long = LONG_GAPS && (walk->gap != NO_GAP ? walk->gap & LONG_GAP : long_moves & long_wins);
    const bool goes_on = (is_long ? long_moves : moves) & (source == DELETION ? DELETION_GOES_ON : INSERTION_GOES_ON);
    const int open = is_long ? scheme.long_open : scheme.open, extend = is_long ? scheme.long_extend : scheme.extend;
    score = goes_on ? -extend : -open - extend;
    walk->gap = goes_on ? source + is_long * LONG_GAP : NO_GAP;
  }
  account_for(walk, score);
  take(walk, runs, source == DIAGONAL && moves & SAME_LETTERS ? IDENTICAL : source, 1);
  walk->stopped = LOCAL && walk->gap == NO_GAP && walk->score == 0;
  return source == ahead && !walk->stopped;
}

// So as not to wait for memory at every step, the lanes fetch several cells straight ahead, and then
// all take the same steps, until the path turns.
FUNCTION void follow_moves(Walk* walk, GLOBAL Border* runs, Pair pair, Scheme scheme, Stripe stripe) {
  while (walk->row > stripe.row && walk->column > stripe.first_kept && !walk->stopped) {
    const int ahead = direction_of(walk, DIAGONAL);
    Border own[FETCHED];
    UNROLL for (int at = 0; at < FETCHED; at++)
      own[at] = cell_at(pair, scheme, stripe, walk->row - (ahead != DELETION) * (LANE + at),
                        walk->column - (ahead != INSERTION) * (LANE + at));
    UNROLL for (int at = 0; at < FETCHED; at++) scheme.board->borders[posted(LANE + at, ROUND)] = own[at];
    lanes_barrier();
    bool straight_on = true;
    NO_UNROLL for (int next = 0; next < FETCHED * LANES && straight_on; next++) {
      const Border cell = scheme.board->borders[posted(next, ROUND)];
      straight_on = !(cell.H & NOT_KEPT) && step_back(walk, runs, scheme, cell.H, cell.gap, ahead);
    }
    lanes_barrier();
  }
}

// As far as a border. `left` is null if that is the matrix's own, and `moves` has `room` items.
FUNCTION void walk_back(Walk* walk, GLOBAL Border* runs, Pair pair, Scheme scheme, GLOBAL const Border* log,
                        GLOBAL const Border* left, GLOBAL Border* moves, i64 room) {
  const int kept_columns = (int)min_long(2 * room / STEP_WORDS - LANES, pair.columns);
  while (walk->row > 0 && walk->column > 0 && !walk->stopped) {
    const int row = (walk->row - 1) / STRIPE_ROWS * STRIPE_ROWS;
    const Line line = noted_line(pair, scheme, log, row);
    const int start = window_start(pair, scheme, *walk, line, left, row);
    const int corner = start ? line_at(line, scheme, start).H : left_at(pair, scheme, left, 0, row).H;
    const Stripe stripe = {row, start, walk->column, corner, max_int(start, walk->column - kept_columns),
                           line, start ? 0 : left, 0, 0, moves};
    fill_stripe(pair, scheme, stripe, end_at(0, 0, 0), true);
    follow_moves(walk, runs, pair, scheme, stripe);
  }
}

// Gaps of both kinds can touch, but no two runs along the longer side can.
FUNCTION i64 most_runs(int rows, int columns) { return min_long((i64)rows + columns, 2 * (i64)min_int(rows, columns) + 1); }

// The least room for moves, in items.
#define LEAST_MOVES ((STRIPE_ROWS + 2 * LANES) * STEP_WORDS / 2)
