// Which cells can matter. A cell is alive if its score, and the most that could follow, reach the
// goal's `least`. What equals it is kept, so every path that is as good is filled whole.
//
// The letters left of the query add at most their `value`. A cell to the right of the diagonal that
// leads to the last cell leaves query letters without a partner, and one to its left target letters.

#define SCANNED (VECTORS ? 1 : LANES > 1 ? 4 : 16)  // cells whose loads a lane waits for together

typedef struct {
  i64 least, value;
  i64 diagonal;  // the column at which that diagonal crosses the current row
  i64 right_cost, left_cost;  // for each column away from it
} Goal;

FUNCTION i64 most_to_follow(Goal goal, i64 column) {
  const i64 right = column - goal.diagonal;
  return goal.value - (right > 0 ? right * goal.right_cost : -right * goal.left_cost);
}

FUNCTION i64 affordable(i64 slack, i64 cost) { return cost > 0 ? slack / cost : FAR; }

// The last column of the row at which `intercept - slope * column` is alive, if it is at any.
FUNCTION i64 last_alive(Goal goal, i64 intercept, i64 slope) {
  const i64 slack = intercept - slope * goal.diagonal + goal.value - goal.least;
  if (slack >= 0) return goal.diagonal + affordable(slack, slope + goal.right_cost);
  return goal.diagonal - affordable(-slack, slope - goal.left_cost);
}

// The columns after `start` up to `stop` hold every live cell of a stripe. `prospect` is the best
// that any cell above it could lead to, and `highest` is as in a Line.
typedef struct { int start, stop, highest; i64 prospect; } Reach;

// A path gets further right than its diagonal only by a gap. So the cell from which a gap reaches
// furthest bounds the stripe.
FUNCTION Reach reach_below(Pair pair, Scheme scheme, Goal goal, Line line, int row) {
  const bool starts_anywhere = LOCAL || (row == 0 && pair.flags & FREE_TOP);
  i64 first = FAR, last = -FAR, intercept = -FAR, prospect = -FAR, highest = NO_SCORE;
  if (starts_anywhere && goal.value >= goal.least)
    first = 0, last = goal.diagonal + affordable(goal.value - goal.least, goal.right_cost);
  const bool whole = last >= pair.columns - STRIPE_ROWS;

  for (int begin = line.first + LANE; !whole && begin <= line.last; begin += SCANNED * LANES) {
    int scores[SCANNED], top = NO_SCORE;
    UNROLL for (int at = 0; at < SCANNED; at++) {
      scores[at] = line.cells[(i64)(min_int(begin + at * LANES, line.last) - line.first) * PAIRS_PER_BLOCK].H;
      top = max_int(top, scores[at]);
    }
    highest = max_long(highest, top);
    if (top + goal.value < min_long(goal.least, prospect)) continue;
    UNROLL for (int at = 0; at < SCANNED; at++) {
      const i64 column = min_int(begin + at * LANES, line.last), most = scores[at] + most_to_follow(goal, column);
      prospect = max_long(prospect, most);
      if (most >= goal.least) first = min_long(first, column), intercept = max_long(intercept, scores[at] + scheme.long_extend * column);
    }
  }
  first = -lanes_max(scheme, -first), intercept = lanes_max(scheme, intercept);
  highest = lanes_max(scheme, highest), prospect = lanes_max(scheme, prospect);

  // A free left border is alive if any diagonal that enters the stripe through it is.
  const bool free_left = pair.flags & FREE_LEFT;
  const i64 H = outer_score(scheme, free_left, row);
  const i64 from_left = H + most_to_follow(goal, free_left ? max_long(min_long(goal.diagonal, 0), -STRIPE_ROWS) : 0);
  if (from_left >= goal.least) first = 0, last = max_long(last, 0), intercept = max_long(intercept, H);
  if (intercept > -FAR) last = max_long(last, last_alive(goal, intercept, scheme.long_extend));

  const Reach reach = {(int)min_long(max_long(first - 1, 0), pair.columns),
                       (int)min_long(max_long(last + STRIPE_ROWS, 0), pair.columns),
                       whole || row == 0 ? line.highest : (int)highest, max_long(prospect, from_left)};
  return reach;
}
