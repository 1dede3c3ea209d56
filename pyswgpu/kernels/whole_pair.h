// Finds and traces the best alignment of one pair, in the scratch memory of one thread or block.
//
// The score is guessed, and only the cells that can reach the guess are filled. If the guess is
// reached the result is exact. If not, the place where the last cell died gives a better guess.
#include "jobs.h"
#include "pruning.h"
#include "walk.h"
#include "ordinary.h"

#define GUESSING 256  // a flag beside those of pairs.h

// What is found has a column of ints for each of these, and then the runs of all paths. Without
// paths there are only the first three.
enum { OUTCOME, SCORE, TARGET_END, TARGET_START, QUERY_START, QUERY_END, MATCHES, LENGTH, DROP, FIRST_RUN, RUNS, FOUND_COLUMNS };

// The bits of an outcome.
#define ON_REVERSE 1
#define ORDINARY 2
#define NO_ROOM 4
#define TOO_LONG 8
#define WRONG_PATH 16

// A pair's part of the scratch memory. If it is `kept`, every line stays, for the walk back.
typedef struct { GLOBAL Border* items; i64 room, used; bool kept; } Log;

// `deficit` is by how much the score will fall short of `top`, if things go on as they began.
typedef struct { End end; int failure; float deficit; } Filled;

// A free start counts like a free end, so that the live cells of a border begin at its corner.
FUNCTION Goal goal_of(Pair pair, Scheme scheme, i64 least) {
  const i64 right_cost = (i64)scheme.scoring->least_value + (pair.flags & (FREE_LEFT | ENDS_IN_LAST_COLUMN) ? 0 : scheme.long_extend);
  const Goal goal = {least, value_of_rows(pair, scheme, 0, pair.rows), (i64)pair.columns - pair.rows, right_cost,
                     pair.flags & (FREE_TOP | ENDS_IN_LAST_ROW) ? 0 : scheme.long_extend};
  return goal;
}

// No stripe sees the ends on the matrix's own borders.
FUNCTION End best_outer_end(Pair pair, Scheme scheme) {
  End best = end_at(LOCAL ? 0 : NO_SCORE, 0, 0);
  if (!LOCAL && (pair.flags & ENDS_IN_LAST_ROW || pair.columns == 0))
    best = end_at(outer_score(scheme, pair.flags & FREE_LEFT, pair.rows), pair.rows, 0);
  if (!LOCAL && (pair.flags & ENDS_IN_LAST_COLUMN || pair.rows == 0))
    best = better_of(best, end_at(outer_score(scheme, pair.flags & FREE_TOP, pair.columns), 0, pair.columns));
  return best;
}

// With a margin for chance, which shrinks as more of the pair has been seen.
FUNCTION float extrapolated(float lost, float share_seen, float per_error) {
  const float rest = lost / (share_seen > 1e-6f ? share_seen : 1e-6f) - lost;
  return lost + rest * (1.05f + 1.5f * sqrt(per_error / lost)) + 2 * sqrt(per_error * rest) + 2 * per_error;
}

// Unless `probing`, it gives up as soon as it foresees too many steps.
FUNCTION Filled fill_pair(Pair pair, Scheme scheme, Goal goal, Log* log, i64* steps_left, bool probing) {
  const int stripes = (pair.rows + STRIPE_ROWS - 1) / STRIPE_ROWS;
  const i64 top = most_to_follow(goal, 0), whole_value = goal.value;
  Filled filled = {best_outer_end(pair, scheme), 0, 0};
  Line line = outer_line(pair, scheme);
  i64 offset = 0, lost = max_long(top - goal.least, 1);
  int row = 0, widest = 0;
  log->used = log->kept ? 2 * (i64)stripes : 0;
  for (; row < pair.rows; row += STRIPE_ROWS) {
    goal.least = max_long(goal.least, filled.end.score);
    const Reach reach = reach_below(pair, scheme, goal, line, row);
    const int width = reach.stop - reach.start, rows_left = pair.rows - row;
    if (width <= 0) {
      lost = max_long(lost, top - reach.prospect);
      break;
    }
    const i64 next_offset = log->kept ? log->used : reach.start;
    log->used = next_offset + (rows_left > STRIPE_ROWS ? width : 0);
    *steps_left -= width + LANES;
    // Under a guess the live cells narrow evenly towards the end. Otherwise they may soon be few.
    const i64 unnarrowed = probing ? 0 : (i64)width * (rows_left / STRIPE_ROWS);
    const i64 foreseen = pair.flags & GUESSING ? unnarrowed * 9 / 16 : unnarrowed / 3;
    filled.failure = *steps_left < foreseen ? TOO_LONG : log->used > log->room ? NO_ROOM : 0;
    if (filled.failure) break;

    line.highest = reach.highest;
    if (log->kept) note_line(log->items, row, (int)offset, line);
    GLOBAL Border* const below = log->items + next_offset * PAIRS_PER_BLOCK;
    const int corner = reach.start ? line_at(line, scheme, reach.start).H : left_at(pair, scheme, 0, 0, row).H;
    const Stripe stripe = {row, reach.start, reach.stop, corner, 0, line, 0, 0, rows_left > STRIPE_ROWS ? below : 0, 0};
    filled.end = fill_stripe(pair, scheme, stripe, filled.end, false);

    goal.value -= value_of_rows(pair, scheme, row, row + min_int(rows_left, STRIPE_ROWS));
    goal.diagonal += STRIPE_ROWS, offset = next_offset, widest = max_int(widest, reach.stop);
    line = stored_line(scheme, below, reach.start + 1, reach.stop, (int)min_long(whole_value - goal.value, 2147483647));
  }
  const float down = (float)min_int(row, pair.rows) / (pair.rows + 1), across = (float)widest / (pair.columns + 1);
  filled.deficit = extrapolated((float)lost, down < across ? down : across, (float)scheme.open + scheme.extend + 1);
  return filled;
}

typedef struct { End end; int outcome; Log log; } Best;

// The forward strand wins a tie.
FUNCTION Best best_end(Given given, Scheme scheme, Log log, i64* steps_left) {
  const Job job = given.job;
  const i64 per_column = (i64)scheme.scoring->least_value + scheme.extend;
  const i64 top = most_to_follow(goal_of(strand_of(given, scheme, !(job.flags & FORWARD)), scheme, 0), 0);
  const i64 scale = per_column * min_int(job.rows, job.columns) / 2;
  const bool may_be_empty = LOCAL || (job.flags & FREE_LEFT && job.flags & ENDS_IN_LAST_ROW) ||
                            (job.flags & FREE_TOP && job.flags & ENDS_IN_LAST_COLUMN);
  bool probing = job.flags & GUESSING && job.rows > 2 * STRIPE_ROWS && (i64)job.rows * job.columns >= LEAST_GUESSED_CELLS;
  i64 deficit = probing ? per_column * max_int(24, 3 * STRIPE_ROWS / 8) + scheme.open + 1 : FAR;
  i64 least = LOCAL ? max_int(job.least, 1) : job.least;
  Best best = {end_at(NO_SCORE, 0, 0), 0, log};
  for (int misses = 0;; misses += !probing) {
    const i64 guess = max_long(top - deficit, least);
    float expected = (float)FAR;
    best.end.score = NO_SCORE;
    const int last_strand = job.flags & REVERSE ? 1 : 0;
    for (int reverse = !(job.flags & FORWARD); reverse <= last_strand && best.outcome < NO_ROOM; reverse++) {
      const Pair pair = strand_of(given, scheme, reverse);
      const i64 in_use = best.end.score >= guess && log.kept ? best.log.used : 0;
      Log own = {log.items + in_use * PAIRS_PER_BLOCK, log.room - in_use, 0, log.kept};
      const Goal goal = goal_of(pair, scheme, max_long(guess, best.end.score));
      const Filled filled = fill_pair(pair, scheme, goal, &own, steps_left, probing || in_use);
      expected = filled.deficit < expected ? filled.deficit : expected;
      if (filled.failure) best.outcome = filled.failure;
      else if (filled.end.score > best.end.score) best.end = filled.end, best.outcome = reverse, best.log = own;
    }
    if (best.outcome >= NO_ROOM || best.end.score >= guess || guess == least) break;
    least = max_long(least, best.end.score);
    // A wider probe, while that is cheap and the guess would rest on little.
    probing = 32 * deficit < (i64)expected && 64 * deficit <= scale;
    deficit = probing ? 8 * deficit : max_long((i64)expected, deficit + (deficit << 2 * min_int(misses, 2)) / 4);
    if (misses > 8 || (may_be_empty && 5 * deficit > 3 * top)) deficit = FAR;
  }
  if (LOCAL && best.end.score == 0) best.end = end_at(0, 0, 0);
  return best;
}

FUNCTION Walk whole_path(Pair pair, Scheme scheme, Best best, GLOBAL Border* runs) {
  Walk walk = {best.end.score, best.end.row, best.end.column, NO_GAP, 0, 0, 0, 0, 0, 0, 0};
  const Log log = best.log;
  lanes_barrier();
  walk_back(&walk, runs, pair, scheme, log.items, 0, log.items + log.used * PAIRS_PER_BLOCK, log.room - log.used + LEAST_MOVES);
  const int rest = walk.row + walk.column;
  if (!walk.stopped && rest && !(pair.flags & (walk.row > 0 ? FREE_LEFT : FREE_TOP))) {
    account_for(&walk, gap_score(scheme, rest));  // along a border that is not free, the rest is one gap
    take(&walk, runs, walk.row > 0 ? INSERTION : DELETION, rest);
  }
  close_run(&walk, runs);
  return walk;
}

// Coordinates are on the query as given, and all 0 if there is no path.
FUNCTION void write_path(GLOBAL int* found, i64 jobs, Walk walk, Best best, int rows, int first_run) {
  const bool reverse = best.outcome & ON_REVERSE;
  const int any = walk.runs > 0;
  found[TARGET_START * jobs] = any * walk.column, found[TARGET_END * jobs] = any * best.end.column;
  found[QUERY_START * jobs] = any * (reverse ? rows - best.end.row : walk.row);
  found[QUERY_END * jobs] = any * (reverse ? rows - walk.row : best.end.row);
  found[MATCHES * jobs] = walk.matches, found[LENGTH * jobs] = walk.length, found[DROP * jobs] = walk.drop;
  found[FIRST_RUN * jobs] = first_run, found[RUNS * jobs] = walk.runs;
}
