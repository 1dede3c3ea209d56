// Proves which cells an optimal alignment of a box can pass, from any good alignment of it, the *draft*.
//
// Wherever an optimal alignment leaves the draft, it loses no more than the draft does until they meet again. On such
// a *detour* it breaks every seed that has no hit but the draft's own, and it pays to extend gaps for each diagonal
// that it moves. So it can stray only as far as the draft's losses, less those seeds' costs, pay for.

// Returns a stripe's band without the diagonals that lie outside these columns in all its rows.
FUNCTION Band between_columns(Band band, int stripe, int first, int last) {
  const Band cut = {max_int(band.first, first - (stripe + 1) * STRIPE), min_int(band.last, last - stripe * STRIPE)};
  return cut;
}

// Returns the diagonals that any alignment can reach, if it loses no more than this.
FUNCTION Band affordable(const Costs* costs, const Sides* sides, int loss) {
  const int end = sides->columns - sides->rows, extend = costs->extend[1];
  const int spare = loss - extend * max_int(end, -end) - costs->match * max_int(-end, 0) - 2 * costs->open[0];
  const int stray = max_int(spare, 0) / (2 * extend + costs->match);
  const Band band = {min_int(end, 0) - stray, max_int(end, 0) + stray};
  return band;
}

// Gives each slot but the first the diagonals, from `left` to `right`, that a detour can reach in the seed before it.
// The best place for a detour to begin is sought on the way down, and the best place to end on the way up.
SUBROUTINE void bound_detours(const Costs* costs, GLOBAL Slot* slots, int count, int slack) {
  const int extend = costs->extend[1];
  int broken = 0, right = NO_SCORE, left = NO_SCORE, loss = 0, diagonal = 0;
  for (int at = 0; at <= count; at++) {
    const Slot slot = slots[at];
    slots[at].right = right = max_int(right, broken - loss + extend * diagonal);
    slots[at].left = left = max_int(left, broken - loss - extend * diagonal);
    loss = slot.loss, diagonal = slot.diagonal, broken += at < count ? slot.price : 0;
  }
  right = left = NO_SCORE;
  for (int at = count; at > 0; at--) {
    const Slot slot = slots[at];
    broken -= slots[at - 1].price;
    right = max_int(right, slot.loss + extend * slot.diagonal - broken);
    left = max_int(left, slot.loss - extend * slot.diagonal - broken);
    slots[at].right = slot.right + right + slack, slots[at].left = slot.left + left + slack;
  }
}

// Prices each slot as one broken seed, unless that seed may lie elsewhere in the band.
FUNCTION void price_seeds(const Team* team, const Sides* sides, int letters, GLOBAL Slot* slots,
                          GLOBAL const Band* bands) {
  const int price = min_int(team->costs.bare_break_cost, letters * team->costs.match);
  FOR_TEAM (at, 0, slot_count(sides->rows, letters)) {
    const int row = at * letters;
    const Planes seed = rows_at(sides, row, min_int(letters, sides->rows - row));
    const Elsewhere range = elsewhere_in(bands[row / STRIPE], sides->position + row, slots + at);
    slots[at].price =
        row + letters <= sides->rows && !seed.ambiguous && !may_lie_in(team, range, seed, letters) ? price : 0;
  }
  block_barrier();
}

// Narrows the bands by priced slots of so many `letters`. Returns their mean width.
SUBROUTINE int narrowed(const Team* team, const Sides* sides, int letters, int slack, GLOBAL Slot* slots,
                        GLOBAL Band* bands) {
  const int count = slot_count(sides->rows, letters), stripes = slot_count(sides->rows, STRIPE);
  if (THREAD == 0) bound_detours(&team->costs, slots, count, slack);
  block_barrier();
  i64 widths = 0;
  FOR_TEAM (stripe, 0, stripes) {
    int right = NO_SCORE, left = NO_SCORE;
    for (int at = stripe * STRIPE / letters; at < count && at * letters <= (stripe + 1) * STRIPE; at++)
      right = max_int(right, slots[at + 1].right), left = max_int(left, slots[at + 1].left);
    const int there_and_back = 2 * team->costs.extend[1];
    const Band band = {max_int(bands[stripe].first, -(left / there_and_back)),
                       min_int(bands[stripe].last, right / there_and_back)};
    bands[stripe] = band, widths += width_of(band);
  }
  block_barrier();
  return team_sum(team, (int)((widths + stripes - 1) / stripes));
}

#if VECTORS
// Narrows bands of this mean `width` by straying_cpu.clh, if that takes less time than it spares, and has `room`.
FUNCTION void narrow_by_straying(const Team* team, const Sides* sides, GLOBAL const int* runs, int run_count, int width,
                                 GLOBAL Slot* slots, GLOBAL Band* bands, GLOBAL u8* memory, i64 room) {
  Band hull = bands[0];
  for (int at = 1; at < slot_count(sides->rows, STRIPE); at++)
    hull.first = min_int(hull.first, bands[at].first), hull.last = max_int(hull.last, bands[at].last);
  const i64 spared = width - 2 * slack_of(&team->costs);
  if (spared * STRAYS_FOR_A_CELL < BYTES * steps_for(hull) || straying_bytes(hull, sides->rows) > room) return;
  survey(&team->costs, runs, run_count, 0, 0, sides->rows, SHORTEST_NARROWING, slots);
  price_slots(team, sides, runs, hull, SHORTEST_NARROWING, slots, memory);
  narrowed(team, sides, SHORTEST_NARROWING, slack_of(&team->costs), slots, bands);
}
#endif

// Sets bands that hold every optimal alignment. The narrower they are, the shorter seeds are rare in them, and the
// more those cost. So it narrows them again while that helps. A CPU may use `room` bytes of `memory`.
SUBROUTINE void set_proven_bands(const Team* team, const Sides* sides, GLOBAL const int* runs, int run_count, int score,
                                 GLOBAL Slot* slots, GLOBAL Band* bands, GLOBAL u8* memory, i64 room) {
  const int loss = team->costs.match * sides->rows - score, stripes = slot_count(sides->rows, STRIPE);
  const Band whole = affordable(&team->costs, sides, loss);
  FOR_TEAM (stripe, 0, stripes) bands[stripe] = between_columns(whole, stripe, 0, sides->columns);
  block_barrier();
  const int outweighing = sides->rows * team->costs.bare_break_cost / (loss + 1);  // the longest seeds that might
  int width = width_of(whole);
  // Where errors are few, longer seeds do as well and are fewer.
  for (int least = min_int(outweighing / 3, LONGEST_NARROWING), before = 2 * width;
       width > NARROW_BAND && 4 * (i64)width < 3 * (i64)before; least = 0) {
    const int letters = max_int(least, max_int((highest_bit((u64)width * RARITY) + 2) / 2, SHORTEST_NARROWING));
    if (letters > outweighing + 1) break;
    survey(&team->costs, runs, run_count, 0, 0, sides->rows, letters, slots);
    price_seeds(team, sides, letters, slots, bands);
    before = width, width = narrowed(team, sides, letters, 0, slots, bands);
  }
#if VECTORS
  narrow_by_straying(team, sides, runs, run_count, width, slots, bands, memory, room);
#endif
}
