// Finds the tiles in which a local alignment may end with at least a job's threshold, `least`. A job
// is a patch of a larger matrix, and each block fills one.
//
// An alignment ends at its peak, so it loses nothing between any of its cells and its end. If it
// enters a tile with the threshold in place of a higher score, it still ends with at least that.
// So scores are capped at the tiles' borders, and a strong alignment marks only the tiles along it.
// Likewise a border that is not FREE, since the matrix goes on beyond it, holds the threshold.
#include "jobs.h"
#include "blockwise.h"

FUNCTION void set_all(GLOBAL Border* cells, int count, Border border) {
  for (int at = LANE; at < count; at += LANES) cells[at] = border;
}

FUNCTION void cap(GLOBAL Border* cells, int count, Border highest) {
  for (int at = LANE; at < count; at += LANES)
    if (cells[at].H > highest.H) cells[at] = highest;
}

// Returns the best score of the tile after (`first_row`, `start`), or less than `least` if it is lower.
// `top` and `left` hold its borders, and then those of its neighbours. `corners` has H above the
// left border of each of its stripes.
FUNCTION int fill_capped(Pair pair, Scheme scheme, int first_row, int start, int side, int least,
                         GLOBAL Border* top, GLOBAL Border* left, GLOBAL Border* corners) {
  const int last_row = min_int(first_row + side, pair.rows), stop = min_int(start + side, pair.columns);
  const Line line = stored_line(scheme, top + 1, 1, pair.columns, 0);
  End best = end_at(least - 1, 0, 0);
  for (int row = first_row; row < last_row; row += STRIPE_ROWS) {
    GLOBAL Border* const corner = corners + row / STRIPE_ROWS;
    const Stripe stripe = {row, start, stop, min_int(corner->H, least), 0, line, left, left, top + start + 1, 0};
    const Border next_corner = top[stop];
    best = fill_stripe(pair, scheme, stripe, best, false);
    if (LANE == 0) *corner = next_corner;
    lanes_barrier();
  }
  if (best.score > least) {
    cap(top + start + 1, stop - start, closed_border(scheme, least));
    cap(left + first_row + 1, last_row - first_row, closed_border(scheme, least));
    lanes_barrier();
  }
  return best.score;
}

// A job's results are its tiles' best scores, row by row. `side` is a multiple of STRIPE_ROWS.
PAIR_KERNEL survey(GLOBAL int* status, ARRAY(const u8, packet), ARRAY(const Position, queries), ARRAY(const u8, targets),
                   ARRAY(Border, scratch), ARRAY(const i64, blocked), ARRAY(int, results), i64 jobs, i64 queries_coded,
                   i64 targets_coded, i64 side) {
  SHARED_VARIABLE Board board;
  LANE_EXCHANGE(int, exchange);
  const Share share = own_share(status, PASS(packet), PASS(queries), PASS(targets), PASS(scratch), PASS(blocked), PASS(results), jobs, queries_coded != 0);
  const Job job = share.given.job;
  const int down = (job.rows - 1) / (int)side + 1, across = (job.columns - 1) / (int)side + 1;
  const int stripes = (job.rows - 1) / STRIPE_ROWS + 1;
  if (!share.usable || !within(status, __LINE__, 0, job.columns + job.rows + 2 + stripes, share.items) ||
      !within(status, __LINE__, 0, down * across, share.words))
    return;

  const Scheme scheme = opened_scheme((GLOBAL const Scoring*)packet, targets_coded != 0, &board, exchange);
  const Pair pair = strand_of(share.given, scheme, job.flags & REVERSE ? 1 : 0);
  GLOBAL Border *const top = share.scratch, *const left = top + job.columns + 1, *const corners = left + job.rows + 1;
  set_all(top, job.columns + 1, closed_border(scheme, job.flags & FREE_TOP ? 0 : job.least));
  set_all(left, job.rows + 1 + stripes, closed_border(scheme, job.flags & FREE_LEFT ? 0 : job.least));
  lanes_barrier();
  for (int tile = 0; tile < down * across; tile++) {
    const int peak = fill_capped(pair, scheme, tile / across * (int)side, tile % across * (int)side, (int)side, job.least, top, left, corners);
    if (LANE == 0) share.results[tile] = peak;
  }
}
