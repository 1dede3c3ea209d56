// Finds a read's places through its *seeds*: words of it that do not overlap. An alignment pays at
// least `break_cost` for each seed that it does not match whole. So once all the copies of n seeds have
// been tried, any alignment not found loses at least n times that. docs/mapping.md has the proof.

#define UNUSABLE (1 << 29)  // as the count of a seed's hits

// Returns the longest run of known letters in an interval of the read, with its prefix as `first`.
FUNCTION Seed seed_in(const Team* team, SHARED const Strand* strand, int start, int length) {
  length = min_int(length, KEY_LETTERS);
  Seed seed = {0, UNUSABLE, (short)start, 0, 0};
  u64 ends = (read_at(strand, start).ambiguous & first_bits(length)) | (u64)1 << length;
  for (int from = 0; ends; from = lowest_bit(ends) + 1, ends &= ends - 1)
    if (lowest_bit(ends) - from > seed.length) seed.start = (short)(start + from), seed.length = (u8)(lowest_bit(ends) - from);
  seed.first = prefix_of(&team->index, read_at(strand, seed.start));
  prefetch_at(team->index.table + seed.first);
  return seed;
}

// Finds the hits of the seeds that are tried. A CPU has by now been asked for their rows of the table.
SUBROUTINE void look_up(const Team* team, SHARED const Strand* strand, int count) {
  FOR_TEAM(at, 0, count) {
    Seed seed = team->desk->tried[at];
    if (seed.length < PIECE) continue;
    const Rows rows = rows_of(&team->index, &team->letters, seed.first, read_at(strand, seed.start), seed.length);
    seed.first = rows.first, seed.count = rows.stop - rows.first < UNUSABLE ? (int)(rows.stop - rows.first) : UNUSABLE;
    if (seed.count) prefetch_at(entry_at(&team->index, rows.first));
    team->desk->tried[at] = seed;
  }
}

// Ranks the tried seeds by their hits, and returns the hits of the `needed` rarest.
SUBROUTINE i64 ranked(const Team* team, int count, int needed) {
  GLOBAL Seed* const tried = team->desk->tried;
  i64 hits = 0;
  block_barrier();
  FOR_TEAM(at, 0, count) {
    int rank = 0;
    for (int other = 0; other < count; other++) rank += tried[other].count < tried[at].count + (other < at);
    tried[at].rank = (u8)rank;
    hits += rank < needed ? tried[at].count : 0;
  }
  return team_sum(team, hits);
}

FUNCTION void keep_tried(const Team* team, int reverse, int count) {
  FOR_TEAM(at, 0, count) team->desk->seeds[reverse][team->desk->tried[at].rank] = team->desk->tried[at];
  block_barrier();
}

// Cuts one strand into seeds, lists them from the rarest on, and returns how many there are. If the
// `needed` ones are common, more and shorter seeds may leave a choice of rare ones.
SUBROUTINE int choose_seeds(const Team* team, const Read* read, int reverse, int needed) {
  const int edge = team->rules.edge, span = read->length - 2 * edge, most = max_int(span / PIECE, 0);
  int chosen = 0;
  i64 fewest = DEAD_KEY;
  for (int count = min_int(needed, most), tries = 0; count > 0; count = min_int(count + (needed + 1) / 2, most)) {
    FOR_TEAM(at, 0, count) {
      const int start = at * span / count;
      team->desk->tried[at] = seed_in(team, read->strands + reverse, edge + start, (at + 1) * span / count - start);
    }
    look_up(team, read->strands + reverse, count);
    const i64 hits = ranked(team, count, needed);
    if (hits < fewest) keep_tried(team, reverse, count), chosen = count, fewest = hits;
    const bool shorter_are_common = span < (count + (needed + 1) / 2) * (team->index.prefix_letters - 1);
    const bool is_enough = fewest <= HITS_FOR_A_SEED * count || shorter_are_common || ++tries == MOST_CUTS;
    if (count == most || (fewest < UNUSABLE && is_enough)) break;
  }
  return chosen;
}

// Lists overlapping seeds instead, which prove nothing but find a short or weak match.
SUBROUTINE int propose_seeds(const Team* team, const Read* read, int reverse) {
  const int length = min_int(team->rules.proposing_letters, read->length);
  const int gaps = (read->length - length + PROPOSING_STRIDE - 1) / PROPOSING_STRIDE;
  FOR_TEAM(at, 0, gaps + 1) {
    const int start = min_int(at * PROPOSING_STRIDE, read->length - length);
    team->desk->tried[at] = seed_in(team, read->strands + reverse, start, length);
  }
  look_up(team, read->strands + reverse, gaps + 1);
  ranked(team, gaps + 1, 0);
  keep_tried(team, reverse, gaps + 1);
  return gaps + 1;
}

// Tells whether one of the earlier seeds has led to this diagonal of this record.
FUNCTION bool was_tried(const Team* team, SHARED const Strand* strand, GLOBAL const Seed* seeds, int earlier, i64 diagonal,
                        Record record) {
  for (int at = 0; at < earlier; at++) {
    const i64 position = diagonal + seeds[at].start;
    const Planes text = letters_at(&team->letters, position);
    const u64 flaws = (differences(text, read_at(strand, seeds[at].start)) | text.ambiguous) & first_bits(seeds[at].length);
    if (!flaws && position >= record.start && position < record.stop) return true;
  }
  return false;
}

// Adds the keys of a seed's hits that may reach the threshold, and are not among the first `listed`
// places. If fewer are `taken` than it has, they are spread evenly over its hits.
SUBROUTINE void add_hits(const Team* team, const Read* read, int reverse, int rank, int taken, int listed, Effort effort) {
  GLOBAL const Seed* const seeds = team->desk->seeds[reverse];
  SHARED const Strand* const strand = read->strands + reverse;
  const Seed seed = seeds[rank];
  const Planes word = read_at(strand, seed.start);
  const int step = taken < seed.count ? seed.count / taken : 1;
  const i64 first = seed.first + (step > 1 ? read->hash % step : 0);
  FOR_TEAM(at, 0, taken) {
    if (VECTORS && at + HITS_AHEAD < taken) {
      const i64 ahead = *entry_at(&team->index, first + (i64)(at + HITS_AHEAD) * step) - seed.start;
      prefetch_at(word_at(&team->letters, ahead)), prefetch_at(word_at(&team->letters, ahead) + 3);
    }
    const i64 position = position_in(&team->index, first + (i64)at * step), diagonal = position - seed.start;
    const Planes text = letters_at(&team->letters, position);
    if (differences(text, word) & ~text.ambiguous & first_bits(seed.length)) continue;
    if (half_width_at(team, strand, read->length, diagonal, read->perfect - effort.threshold, effort, 1) < 0) continue;
    const int number = record_at(&team->letters, position);
    const Record record = record_numbered(&team->letters, number);
    const i64 key = key_of(reverse, number, diagonal - record.start);
    if (!was_tried(team, strand, seeds, rank, diagonal, record) && !is_listed(read->places, listed, key)) add(team, read, key);
  }
}

// Has a CPU fetch the letters at the seeds' first hits all at once, and not wait for each in turn.
FUNCTION void prefetch_hits(const Team* team, int reverse, int count) {
  for (int rank = 0; VECTORS && rank < count; rank++) {
    const Seed seed = team->desk->seeds[reverse][rank];
    for (int at = 0; seed.count < UNUSABLE && at < min_int(seed.count, HITS_AHEAD); at++)
      prefetch_at(word_at(&team->letters, *entry_at(&team->index, seed.first + at)));
  }
}

// Tries the seeds of both strands from the rarest on, until every alignment is listed that loses at most
// `loss` and is within the margin of the best, or until the `budget` of hits is used up.
SUBROUTINE void try_seeds(const Team* team, Read* read, int loss, bool proposing, int* budget) {
  const Rules* const rules = &team->rules;
  const int listed = read->count, needed = proposing ? MOST_SEEDS : loss / rules->break_cost + 1;
  int count = needed, used = 0;
  NO_UNROLL for (int reverse = 0; reverse < 2; reverse++)
    if (rules->strands >> reverse & 1)
      count = min_int(count, proposing ? propose_seeds(team, read, reverse) : choose_seeds(team, read, reverse, needed));
  for (int reverse = 0; reverse < 2; reverse++)
    if (rules->strands >> reverse & 1) prefetch_hits(team, reverse, count);

  Effort effort = {max_int(read->perfect - loss, read->best - rules->margin), 0, proposing ? PROPOSING_WIDTH : BIAS};
  for (; used < count && (proposing ? *budget > 1 : read->perfect - used * rules->break_cost >= effort.threshold); used++) {
    int hits[2];
    for (int reverse = 0; reverse < 2; reverse++) {
      hits[reverse] = rules->strands >> reverse & 1 ? team->desk->seeds[reverse][used].count : 0;
      if (proposing && hits[reverse] < UNUSABLE) hits[reverse] = min_int(hits[reverse], *budget / 2);
    }
    if (hits[0] + hits[1] > *budget) break;
    *budget -= hits[0] + hits[1];
    begin_adding(team, read);
    NO_UNROLL for (int reverse = 0; reverse < 2; reverse++)
      if (reverse ? hits[1] : hits[0]) add_hits(team, read, reverse, used, reverse ? hits[1] : hits[0], listed, effort);
    if (!settle(team, read, effort, PROVING_PLACES + proposing * PROPOSING_HITS)) break;
    effort.threshold = max_int(effort.threshold, read->best - rules->margin);
  }
  tidy(team, read);
  if (proposing) return;
  const int untried = read->perfect - used * rules->break_cost;
  read->bound = min_int(read->bound, max_int(untried, effort.threshold - 1));
  read->exhausted = untried >= effort.threshold;
}

// Lists a read's places down to the margin below the best, with ever shorter seeds until that is proven
// or the floor is reached. If it `may_propose`, a last try looks below the floor, or beyond the budget.
FUNCTION void search(const Team* team, Read* read, bool may_propose) {
  const Rules* const rules = &team->rules;
  const int floor = max_int(read->perfect - read->length * rules->floor_loss / 1000, rules->least);
  const int step = max_int(rules->margin + rules->break_cost, read->perfect / 10);
  int budget = HIT_BUDGET, loss = max_int((read->length / KEY_LETTERS - 1) * rules->break_cost, rules->margin);
  for (bool proposing = false; !proposing; loss += step) {
    const int wanted = max_int(read->best - rules->margin, rules->least);
    proposing = read->exhausted || read->bound < floor;
    if (read->bound < wanted || (proposing && !may_propose)) break;
    loss = min_int((loss / rules->break_cost + 1) * rules->break_cost - 1, read->perfect - max_int(wanted, floor));
    if (proposing) loss = read->perfect - wanted, budget = PROPOSING_HITS;
    try_seeds(team, read, loss, proposing, &budget);
  }
}
