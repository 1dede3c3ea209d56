// Fills a stripe on a GPU. Each lane holds its rows in registers, and runs one column behind the
// lane above it. H is held as `opened`, less the price of a gap's first letter, which is the form
// that E and F need.

// A local score times ROWS, plus its row's rank in the tie rule, so that one maximum finds both.
#if HUGE_SCORES
typedef i64 Key;
#else
typedef int Key;
#endif

// What a column needs from global memory. It is posted on the board, a round at a time.
typedef struct { Border above; int letter; } Feed;

FUNCTION Feed feed_at(Pair pair, Scheme scheme, Stripe stripe, int offset) {
  const int column = stripe.start + min_int(offset + 1, stripe.stop - stripe.start);
  const Feed feed = {line_at(stripe.above, scheme, column), pair.target[column - 1]};
  return feed;
}

// Only H is changed, so the border must be made whole again before its gaps are read.
FUNCTION void post(SHARED Board* board, int offset, Feed feed, int first_gap) {
  const Border opened = {feed.above.H - first_gap, feed.above.gap};
  board->borders[posted(offset, ROUND)] = opened;
  board->letters[posted(offset, LETTER_RING)] = board->target_codes[feed.letter];
}

// A lane offers its cells column by column.
FUNCTION End offered(End best, int score, int row, int column) {
  if (score > best.score || (LAST_END && score == best.score))
    best.score = score, best.row = row, best.column = column;
  return best;
}

// `rows` is ROWS. As a constant it would become a shift, which competes with the maxima.
FUNCTION End with_local_ends(End best, const int* opened, int first_gap, int rows, int rows_above, int column) {
  Key highest = (Key)opened[0] * rows + (LAST_END ? 0 : ROWS - 1);
  UNROLL for (int r = 1; r < ROWS; r++) {
    const Key key = (Key)opened[r] * rows + (LAST_END ? r : ROWS - 1 - r);
    highest = key > highest ? key : highest;
  }
  if (highest < (Key)(best.score - first_gap) * rows) return best;
  const int rank = (int)(highest & (ROWS - 1)), score = (int)((highest - rank) / ROWS) + first_gap;
  return offered(best, score, rows_above + (LAST_END ? rank + 1 : ROWS - rank), column);
}

FUNCTION int score_in_row(const int* opened, int first_gap, int wanted) {
  int found = opened[0];
  UNROLL for (int r = 1; r < ROWS; r++) found = r == wanted ? opened[r] : found;
  return found + first_gap;
}

// Appends the sign of a - b: two instructions, where a comparison would take three.
FUNCTION u32 with_bit(u32 word, int a, int b) { return word << 1 | (HUGE_SCORES ? a < b : ((u32)a - (u32)b) >> 31); }

FUNCTION u32 with_source(u32 word, int H, int diagonal, int deletion, int insertion) {
  const int scores[] = {0, diagonal, deletion, insertion};
  return with_bit(with_bit(word, scores[FIRST_MOVE], H), scores[SECOND_MOVE], H);
}

FUNCTION u32 with_going_on(u32 word, int E, int F, int opened_E, int opened_F) {
  return with_bit(with_bit(word, opened_E, E), opened_F, F);
}

// A lane's row `r` is an offset in bytes from a letter's column, so that a score takes one addition
// and one load.
#if POSITIONAL
FUNCTION int row_offset(Pair pair, Scheme scheme, int row, int r) {
  // Unrolled whole for proteins, this would take a third of the time to compile the kernel.
  _Pragma("unroll 9") for (int letter = 1; letter < LETTERS; letter++)
    scheme.board->staged[letter][r / 2][THREAD][r % 2] = (short)query_score(pair, scheme, row, letter);
  return r / 2 * THREADS * 4 + r % 2 * 2;
}
FUNCTION SHARED const u8* column_of(SHARED Board* board, int letter) { return (SHARED const u8*)board->staged[letter][0][THREAD]; }
FUNCTION int score_at(SHARED const u8* column, int row) { return *(SHARED const short*)(column + row); }
#else
FUNCTION int row_offset(Pair pair, Scheme scheme, int row, int r) { return opaque(query_code(pair, row) * LETTERS * 4); }
FUNCTION SHARED const u8* column_of(SHARED Board* board, int letter) { return (SHARED const u8*)(board->matrix + letter); }
FUNCTION int score_at(SHARED const u8* column, int row) { return *(SHARED const int*)(column + row); }
#endif

FUNCTION End best_of_lanes(Scheme scheme, End best, End own) {
#if LANES > 1
  scheme.board->ends[LANE] = own;
  block_barrier();
  for (int lane = 0; lane < LANES; lane++) best = better_of(best, scheme.board->ends[lane]);
  block_barrier();
  return best;
#else
  return better_of(best, own);
#endif
}

// With `trace` it keeps the moves. Without, it returns the better of `best` and its own best end.
FUNCTION End fill_stripe(Pair pair, Scheme scheme, Stripe stripe, End best, const bool trace) {
  SHARED Board* const board = scheme.board;
  const int lane = LANE, extend = scheme.extend, first_gap = scheme.open + extend;
  const int long_extend = scheme.long_extend, surcharge = surcharge_of(scheme);
  const int rows_left = pair.rows - stripe.row, own_rows = rows_left - lane * ROWS;
  const int rows_above = stripe.row + min_int(lane * ROWS, rows_left);
  const int width = stripe.stop - stripe.start, steps = width + min_int((rows_left - 1) / ROWS, LANES - 1);
  const u32 own_steps = opaque(own_rows > 0 ? width : 0);
  const u32 written_steps = opaque(!trace && lane == LANES - 1 && stripe.below ? width : 0);
  const int key_rows = opaque(ROWS), first_kept = stripe.first_kept - stripe.start;
  const bool ends_in_row = !LOCAL && !trace && pair.flags & ENDS_IN_LAST_ROW && own_rows <= ROWS;

  int opened[ROWS], E[ROWS], long_E[ROWS], scores[ROWS], F = 0, long_F = 0;
  UNROLL for (int r = 0; r < ROWS; r++) {
    const Border left = left_at(pair, scheme, stripe.left, stripe.start, rows_above + min_int(r + 1, pair.rows - rows_above));
    opened[r] = left.H - first_gap, E[r] = gap_of(scheme, left), long_E[r] = long_gap_of(scheme, left);
    scores[r] = row_offset(pair, scheme, rows_above + min_int(r, pair.rows - rows_above), r);
  }
  int corner = (lane ? left_at(pair, scheme, stripe.left, stripe.start, rows_above).H : stripe.corner) - first_gap;
  i64 next_blocked = first_blocked_from(pair, rows_above, stripe.start + 1);
  End found = end_at(score_below(best), 0, 0);

  Feed ahead = feed_at(pair, scheme, stripe, lane);
  for (int round = 0; round < steps; round += ROUND) {
    lanes_barrier();
    if (LANES > 1) {
      post(board, round + lane, ahead, first_gap);
      if (round + ROUND + lane < width) ahead = feed_at(pair, scheme, stripe, round + ROUND + lane);
    } else {  // it has no registers to load ahead, so it waits for memory once in a round
      Feed feeds[ROUND];
      UNROLL for (int at = 0; at < ROUND; at++) feeds[at] = feed_at(pair, scheme, stripe, round + at);
      UNROLL for (int at = 0; at < ROUND; at++) post(board, round + at, feeds[at], first_gap);
    }
    lanes_barrier();

    const int round_stop = min_int(round + ROUND, steps);
    NO_UNROLL for (int step = round; step < round_stop; step++) {
      const int offset = step - lane, column = stripe.start + 1 + offset;
      SHARED const u8* const of_letter = column_of(board, board->letters[posted(offset, LETTER_RING)]);
      int up = opened[ROWS - 1], up_F = F, up_long_F = long_F;
      FROM_LANE_ABOVE(scheme.exchange, up, up_F);
#if LONG_GAPS && LANES > 1
      int unused = 0;
      FROM_LANE_ABOVE(scheme.exchange, up_long_F, unused);
#endif
      if (lane == 0) {
        const Border posting = board->borders[posted(step, ROUND)], above = {posting.H + first_gap, posting.gap};
        up = posting.H, up_F = gap_of(scheme, above), up_long_F = long_gap_of(scheme, above);
      }
      if (LANES == 1 || (u32)offset < own_steps) {
        const u32 blocked = (u32)blocked_rows(pair, rows_above, column, &next_blocked);
        int next_diagonal = max_int(corner + score_at(of_letter, scores[0]), scheme.floor);
        u32 word = 0, long_word = 0;
        corner = up, F = up_F, long_F = up_long_F;
        UNROLL for (int r = 0; r < ROWS; r++) {
          const int diagonal = blocked >> r & 1 ? scheme.floor : next_diagonal, before = opened[r];
          if (r + 1 < ROWS) next_diagonal = max_int(before + score_at(of_letter, scores[(r + 1) % ROWS]), scheme.floor);
          E[r] = max_int(E[r] - extend, before);
          F = max_int(F - extend, up);
          int deletion = E[r], insertion = F;
          if (LONG_GAPS) {
            long_E[r] = max_int(long_E[r] - long_extend, before), deletion = max_int(long_E[r] - surcharge, deletion);
            long_F = max_int(long_F - long_extend, up), insertion = max_int(long_F - surcharge, insertion);
            long_word = with_going_on(with_bit(with_bit(long_word, E[r], deletion), F, insertion), long_E[r], long_F, before, up);
          }
          const int H = max_int(max_int(diagonal, deletion), insertion);
          word = with_going_on(with_source(word, H, diagonal, deletion, insertion), E[r], F, before, up);
          if (trace && r % WORD_ROWS == WORD_ROWS - 1 && offset >= first_kept) {
            *move_word(stripe.moves, lane, r, offset - first_kept) = word;
            if (LONG_GAPS) *long_move_word(stripe.moves, lane, r, offset - first_kept) = long_word;
          }
          up = opened[r] = H - first_gap;
        }
        if (LOCAL && !trace) found = with_local_ends(found, opened, first_gap, key_rows, rows_above, column);
        if (ends_in_row) found = offered(found, score_in_row(opened, first_gap, own_rows - 1), pair.rows, column);
        if ((u32)offset < written_steps) {
          const Border below = border_of(scheme, up + first_gap, F, long_F);
          stripe.below[(i64)offset * PAIRS_PER_BLOCK] = below;
        }
      }
    }
  }
  lanes_barrier();
  if (trace) return best;

  const bool at_the_end = !LOCAL && stripe.stop == pair.columns;
  UNROLL for (int r = 0; r < ROWS; r++) {
    const Border right = border_of(scheme, opened[r] + first_gap, E[r], long_E[r]);
    const int ending = ENDS_IN_LAST_COLUMN | (r == own_rows - 1 ? ENDS_IN_CORNER : 0);
    if (r < own_rows && stripe.right) stripe.right[rows_above + r + 1] = right;
    if (r < own_rows && at_the_end && pair.flags & ending)
      found = better_of(found, end_at(right.H, rows_above + r + 1, stripe.stop));
  }
  return best_of_lanes(scheme, best, found);
}
