// Cuts the rows of an alignment into seeds, and finds which of them another alignment could match.

FUNCTION int loss_of(const Costs* costs, int operation, int length) {
  if (operation == IDENTICAL) return 0;
  if (operation == MISMATCH) return length * (costs->match + max_int(costs->mismatch, costs->unknown));
  return gap_cost(costs, length) + (operation == INSERTION) * length * costs->match;
}

FUNCTION int slot_count(int rows, int letters) { return (rows + letters - 1) / letters; }

// Notes how the alignment stands before every so many `letters` of its first `rows`, and after the last of them.
// Its runs begin at a `row` and a `diagonal`, which may lie before those. An N counts as a mismatch.
SUBROUTINE void survey(const Costs* costs, GLOBAL const int* runs, int run_count, int row, int diagonal, int rows,
                       int letters, GLOBAL Slot* slots) {
  const int count = slot_count(rows, letters);
  block_barrier();
  if (THREAD == 0) {
    int slot = 0, loss = run_count && row < 0 ? -loss_of(costs, runs[0] & 3, -row) : 0;
    if (row == 0) slots[0].loss = 0, slots[0].diagonal = diagonal, slot++;
    for (int at = 0; at < run_count; at++) {
      const int operation = runs[at] & 3, length = runs[at] >> 2, down = operation == DELETION ? 0 : length;
      for (int next; slot <= count && (next = min_int(slot * letters, rows)) <= row + down; slot++) {
        slots[slot].loss = loss + loss_of(costs, operation, next - row);
        slots[slot].diagonal = diagonal - (operation == INSERTION) * (next - row);
      }
      loss += loss_of(costs, operation, length), row += down;
      diagonal += operation == DELETION ? length : operation == INSERTION ? -length : 0;
    }
    if (row == rows) slots[count].loss = loss, slots[count].diagonal = diagonal;
  }
  block_barrier();
}

// Some positions of the genome at which a seed might begin, but for the one at which the alignment itself matches it.
typedef struct {
  i64 first, last, own;
} Elsewhere;

FUNCTION Elsewhere elsewhere_in(Band band, i64 on_first_diagonal, GLOBAL const Slot* slot) {
  const Elsewhere range = {on_first_diagonal + band.first, on_first_diagonal + band.last,
                           slot[1].loss == slot[0].loss ? on_first_diagonal + slot->diagonal : -((i64)1 << 40)};
  return range;
}

FUNCTION bool is_among(Elsewhere range, i64 position) {
  return position >= range.first && position <= range.last && position != range.own;
}

// Tries up to 64 positions at once, a bit for each. An ambiguous letter matches, but three of them cost a whole break.
FUNCTION bool is_seen_in(const Team* team, Elsewhere range, Planes seed, int letters) {
  const int step = 65 - letters;
  for (i64 first = range.first; first <= range.last; first += step) {
    const Planes text = letters_at(&team->letters, first);
    const u64 known = ~text.ambiguous;
    u64 hits = first_bits(range.last + 1 - first) & first_bits(step) & (known | known >> 1 | known >> 2);
    if ((u64)(range.own - first) < 64) hits &= ~((u64)1 << (range.own - first));
    for (int at = 0; at < letters && (at < SURELY_COMPARED || hits); at++)
      hits &= ~((((text.low ^ (0 - (seed.low >> at & 1))) | (text.high ^ (0 - (seed.high >> at & 1)))) & known) >> at);
    if (hits) return true;
  }
  return false;
}

FUNCTION Range hits_of(const Team* team, Planes seed, int letters) {
  return rows_of(&team->index, &team->letters, prefix_of(&team->index, seed), seed, letters);
}

// Tells whether this row of a seed's `hits` is really one. Only the outermost can be others.
FUNCTION bool is_hit(const Team* team, Range hits, i64 row, Planes seed, int letters) {
  const bool is_inside = row >= hits.first + FEW_ROWS && row < hits.stop - FEW_ROWS;
  return letters <= team->index.prefix_letters || is_inside ||
         !compared(&team->index, &team->letters, row, seed, letters);
}

// Tells whether the seed may lie at one of these positions. It reads the genome or the index, whichever has less
// to look at, and says yes if that is too much.
SUBROUTINE bool may_lie_in(const Team* team, Elsewhere range, Planes seed, int letters) {
  const i64 work = (range.last - range.first) / POSITIONS_FOR_A_ROW;
  if (work > LOOK_UP_ROWS + (team->index.length >> min_int(2 * letters, 63))) {
    const Range hits = hits_of(team, seed, letters);
    if (hits.stop - hits.first <= work && hits.stop - hits.first <= MOST_ROWS) {
      for (i64 row = hits.first; row < hits.stop; row++)
        if (is_among(range, position_in(&team->index, row)) && is_hit(team, hits, row, seed, letters)) return true;
      return false;
    }
  }
  return work > MOST_ROWS || is_seen_in(team, range, seed, letters);
}
