// Counts the seeds that other alignments of a piece's rows must break, one *stretch* of those rows in each task.
// engine/long_reads/proving.py adds the stretches up, and explains the proof.

// The box has the stretch's rows, `before` and `after` which it may have some that the piece clips, and all the
// record's columns. Its runs begin `run_row` rows from the stretch's first, at most 0, and on `run_diagonal`.
// Diagonals count from the stretch's first row and the record's first column, and those that are `near` matter
// most. Its seeds have so many `letters`. No alignment that matters spans more diagonals than `bin_bits` can count.
typedef struct {
  Box box;
  Band near;
  int before, after, run_row, run_diagonal, letters, bin_bits;
  int ends;  // has the bit 1 if the piece begins here, and 2 if it ends here
} Stretch;

// An alignment that shares no pair with the piece breaks at least so many seeds on the piece's own strand, or on the
// other. One that is near can gain so much on the piece: across the whole stretch, from its start up to any row, and
// from any row to its end. It is known that the piece's `ends_hold` against all that join it within this stretch.
typedef struct {
  int broken[2], gain, gain_at_end[2], ends_hold;
} Count;

typedef struct {
  Slot slots[STRETCH_SEEDS + 1];
  int bins[2][BINS];
} Tally;

FUNCTION Elsewhere near_seed(const Stretch* stretch, GLOBAL const Slot* slots, int at) {
  return elsewhere_in(stretch->near, stretch->box.record_start + at * stretch->letters, slots + at);
}

// Adds a seed's hits that are not `near` to the bins of their diagonals, on which the seed is in this `row`.
// Returns 1 if no alignment can match the seed uncounted, and otherwise 0.
SUBROUTINE int binned(const Team* team, Planes seed, int letters, Range hits, Elsewhere near, int row, int bin_bits,
                      int bin_mask, GLOBAL int* bins) {
  if (hits.stop - hits.first > MOST_COUNTED) return 0;
  int is_counted = 1;
  for (i64 at = hits.first; at < hits.stop; at++) {
    const i64 position = position_in(&team->index, at);
    if (position == near.own || !is_hit(team, hits, at, seed, letters)) continue;
    if (is_among(near, position)) is_counted = 0;
    else add_to(bins + ((position - row) >> bin_bits & bin_mask), 1);
  }
  return is_counted;
}

// Marks the slots that no near alignment can match, and sets how many seeds any other must break on each strand.
SUBROUTINE void count_seeds(const Team* team, const Stretch* stretch, const Sides* sides, int rows, GLOBAL Tally* tally,
                            int* broken) {
  const int letters = stretch->letters;
  const int bin_mask = min_int((2 << highest_bit((team->index.length >> stretch->bin_bits) + 2)) - 1, BINS - 1);
  FOR_TEAM (at, 0, bin_mask + 1) tally->bins[0][at] = tally->bins[1][at] = 0;
  block_barrier();
  broken[0] = broken[1] = 0;
  FOR_TEAM (at, 0, slot_count(rows, letters)) {
    const int row = at * letters;
    tally->slots[at].price = 0;
    if (row + letters > rows) continue;
    const Planes seed = rows_at(sides, stretch->before + row, letters);
    if (seed.ambiguous) continue;
    const Planes turned = other_strand(seed), other = {turned.low >> (64 - letters), turned.high >> (64 - letters), 0};
    const Range hits = hits_of(team, seed, letters), other_hits = hits_of(team, other, letters);
    const Elsewhere near = near_seed(stretch, tally->slots, at), nowhere = {0, -1, -1};
    const int counted = binned(team, seed, letters, hits, near, row, stretch->bin_bits, bin_mask, tally->bins[0]);
    broken[0] += counted;
    broken[1] += binned(team, other, letters, other_hits, nowhere, -row, stretch->bin_bits, bin_mask, tally->bins[1]);
    tally->slots[at].price = hits.stop - hits.first > MOST_COUNTED ? !may_lie_in(team, near, seed, letters) : counted;
  }
  block_barrier();
  for (int strand = 0; strand < 2; strand++) {
    int matched = 0;
    FOR_TEAM (at, 0, bin_mask + 1)
      matched = max_int(matched, tally->bins[strand][at] + tally->bins[strand][(at + 1) & bin_mask]);
    broken[strand] = max_int(team_sum(team, broken[strand]) - team_max(team, matched), 0);
  }
}

// Goes through the slots from the stretch's start, or `from_end`. Sets the most that a near alignment can gain on
// the way, and returns how many slots it takes until none that has had this `head_start` is ahead.
SUBROUTINE int settled_after(GLOBAL const Slot* slots, int count, bool from_end, int break_cost, int head_start,
                             Count* found) {
  int gain = 0, most = 0, settled = 0;
  for (int done = 0; done < count; done++) {
    GLOBAL const Slot* const slot = slots + (from_end ? count - 1 - done : done);
    const int loss = slot[1].loss - slot[0].loss;
    most = max_int(most, gain += loss);
    // It takes a slot without losses, so that the slots end at a pair of letters.
    if (gain + head_start > 0 || (loss && settled == done + 1)) settled = done + 1 + (loss > 0);
    gain -= slot->price * break_cost;
  }
  found->gain = gain, found->gain_at_end[from_end] = most;
  return min_int(settled, count);
}

// Tells whether the piece's way from a slot to its start, or to its end, is the best way to any cell in that direction.
SUBROUTINE bool is_best_way(const Team* team, const Stretch* stretch, const Sides* sides, GLOBAL const Slot* slots,
                            int rows, int slot, bool to_end) {
  const int row = min_int(slot * stretch->letters, rows), way_rows = to_end ? rows - row : row;
  if (way_rows > MOST_CHECKED_ROWS) return false;
  const Slot from = slots[slot], end = slots[to_end ? slot_count(rows, stretch->letters) : 0];
  const int direction = to_end ? 1 : -1, score = team->costs.match * way_rows - direction * (end.loss - from.loss);
  const Sides beyond = from_cell(*sides, stretch->before + row, row + from.diagonal, !to_end);
  const Extension best = extended(team, team->scratch + sizeof(Tally), beyond, score, -NO_SCORE);
  const bool is_own =
      best.end.row == way_rows && best.end.column == way_rows + direction * (end.diagonal - from.diagonal);
  return best.sure && (best.end.score <= score || is_own);
}

FUNCTION int own_rows(const Stretch* stretch) { return stretch->box.rows - stretch->before - stretch->after; }

#define HOLDS_STRETCH(stretch)                                                              \
  (HOLDS_LETTERS((stretch).box) && HOLDS(runs, (stretch).box.first, (stretch).box.count) && \
   within(status, __LINE__, 0, slot_count(own_rows(&(stretch)), (stretch).letters), STRETCH_SEEDS))

FUNCTION void survey_stretch(const Team* team, const Stretch* stretch, GLOBAL const int* runs, GLOBAL Slot* slots) {
  survey(&team->costs, runs + stretch->box.first, stretch->box.count, stretch->run_row, stretch->run_diagonal,
         own_rows(stretch), stretch->letters, slots);
}

PAIR_KERNEL count(TEAM_ARGUMENTS, ARRAY(const Stretch, stretches), ARRAY(const int, runs), ARRAY(Count, counts),
                  i64 tasks) {
  FORM_TEAM(team, sizeof(Tally) + EXTENSION_BYTES);
  if (!HOLDS(stretches, 0, tasks) || !HOLDS(counts, 0, tasks)) return;
  GLOBAL Tally* const tally = (GLOBAL Tally*)team.scratch;
  for (int number; (number = drawn(&team, counters, 1)) < tasks;) {
    const Stretch stretch = stretches[number];
    const Sides sides = sides_of(stretch.box, text);
    const int rows = own_rows(&stretch), own = slot_count(rows, stretch.letters);
    if (!HOLDS_STRETCH(stretch)) return;
    survey_stretch(&team, &stretch, runs, tally->slots);
    Count found = {{0, 0}, 0, {0, 0}, true};
    count_seeds(&team, &stretch, &sides, rows, tally, found.broken);
    NO_UNROLL for (int end = 0; end < 2; end++) {
      // Clipping can break one seed for as little as a match.
      const int head_start = team.costs.match * ((end ? stretch.after : stretch.before) - 1) + team.costs.break_cost;
      const int settled = settled_after(tally->slots, own, end, team.costs.break_cost, head_start, &found);
      if (stretch.ends >> end & 1 && found.ends_hold)
        found.ends_hold = is_best_way(&team, &stretch, &sides, tally->slots, rows, end ? own - settled : settled, end);
    }
    if (THREAD == 0) counts[number] = found;
  }
}

// Lists each stretch's slots, and marks those that no near alignment can match. The second counter hands out the
// place of its first one.
PAIR_KERNEL list_slots(TEAM_ARGUMENTS, ARRAY(const Stretch, stretches), ARRAY(const int, runs), ARRAY(int, first_slots),
                       ARRAY(Slot, slots), i64 tasks) {
  FORM_TEAM(team, 0);
  if (!HOLDS(stretches, 0, tasks) || !HOLDS(first_slots, 0, tasks)) return;
  for (int number; (number = drawn(&team, counters, 1)) < tasks;) {
    const Stretch stretch = stretches[number];
    const Sides sides = sides_of(stretch.box, text);
    const int letters = stretch.letters, own = slot_count(sides.rows, letters),
              first = drawn(&team, counters + 1, own + 1);
    if (!HOLDS_STRETCH(stretch) || !HOLDS(slots, first, own + 1)) return;
    survey_stretch(&team, &stretch, runs, slots + first);
    FOR_TEAM (at, 0, own) {
      const Planes seed = rows_at(&sides, at * letters, min_int(letters, sides.rows - at * letters));
      const bool is_whole = (at + 1) * letters <= sides.rows && !seed.ambiguous;
      slots[first + at].price = is_whole && !may_lie_in(&team, near_seed(&stretch, slots + first, at), seed, letters);
    }
    if (THREAD == 0) first_slots[number] = first;
  }
}
