// Finds a read's places through seeds that do not overlap. An alignment pays at
// least `break_cost` for each seed that it does not match whole. So once all the copies of n seeds have
// been tried, any alignment not found loses at least n times that. docs/mapping.md has the proof.

// Tells whether one of the earlier seeds has led to this diagonal of this record.
FUNCTION bool was_tried(const Team* team, SHARED const Strand* strand, GLOBAL const Seed* seeds, int earlier,
                        i64 diagonal, Record record) {
  for (int at = 0; at < earlier; at++) {
    const i64 position = diagonal + seeds[at].start;
    const Planes text = letters_at(&team->letters, position);
    const u64 flaws =
        (differences(text, read_at(strand, seeds[at].start)) | text.ambiguous) & first_bits(seeds[at].length);
    if (!flaws && position >= record.start && position < record.stop) return true;
  }
  return false;
}

// One try at a read. It cuts these `letters` of the forward strand into seeds, and seeks the alignments
// that lose at most `loss` there. With `overlapping` seeds it proves nothing. `listed` places are known.
typedef struct {
  Interval letters;
  int loss, overlapping, listed;
  Effort effort;
} Try;

// Adds the keys of a seed's hits that may be worth aligning. If fewer are `taken` than it has, they are
// spread evenly over its hits.
SUBROUTINE void add_hits(const Team* team, const Read* read, int reverse, int rank, int taken, Try attempt) {
  const Interval letters = on_strand(read, attempt.letters, reverse);
  GLOBAL const Seed* const seeds = team->scratch->seeds[reverse];
  SHARED const Strand* const strand = read->strands + reverse;
  const Seed seed = seeds[rank];
  const Planes word = read_at(strand, seed.start);
  const int step = taken < seed.count ? seed.count / taken : 1;
  const i64 first = seed.first + (step > 1 ? read->hash % step : 0);
#ifdef HAS_SIEVE
  Sieve sieve;
  const int widest = widest_for(&team->rules, attempt.loss, attempt.effort);
  const bool sifts = taken > FEW_ROWS && set_up(&sieve, strand, letters, widest, attempt.loss / team->rules.break_cost);
#endif
  FOR_TEAM (at, 0, taken) {
    if (VECTORS && at + HITS_AHEAD < taken) {
      const i64 ahead = *entry_at(&team->index, first + (i64)(at + HITS_AHEAD) * step) - seed.start;
      GLOBAL const Planes* const around = word_at(&team->letters, ahead - 64);  // pieces are sought on both sides
      prefetch_at(around), prefetch_at(around + 2), prefetch_at(&around[4].ambiguous);
    }
    const i64 position = position_in(&team->index, first + (i64)at * step), diagonal = position - seed.start;
    const Planes text = letters_at(&team->letters, position);
    if (differences(text, word) & ~text.ambiguous & first_bits(seed.length)) continue;
#ifdef HAS_SIEVE
    if (sifts && drops(&sieve, &team->letters, diagonal)) continue;
#endif
    if (half_width_at(team, strand, letters, diagonal, attempt.loss, attempt.effort, 1) < 0) continue;
    const int number = record_at(&team->letters, position);
    const Record record = record_numbered(&team->letters, number);
    // A common seed that proves nothing, such as one of poly-G, must show more than itself to be worth a band.
    if (attempt.overlapping && seed.count > FEW_ROWS) {
      const Sides sides = {strand, read->length, record};
      if (4 * (ungapped(team, sides, diagonal).score + 2 * team->rules.clip) < 3 * attempt.effort.threshold) continue;
    }
    const i64 key = key_of(reverse, number, diagonal - record.start);
    if (!was_tried(team, strand, seeds, rank, diagonal, record) && !is_listed(read->places, attempt.listed, key))
      add(team, read, key);
  }
}

// Has a CPU fetch the letters at the seeds' first hits all at once, and not wait for each in turn.
FUNCTION void prefetch_hits(const Team* team, int reverse, int count) {
  for (int rank = 0; VECTORS && rank < count; rank++) {
    const Seed seed = team->scratch->seeds[reverse][rank];
    for (int at = 0; seed.count < UNUSABLE && at < min_int(seed.count, HITS_AHEAD); at++)
      prefetch_at(word_at(&team->letters, *entry_at(&team->index, seed.first + at)));
  }
}

// How many seeds of each strand a try has `used`, and whether a budget has `cut_short` its work.
typedef struct {
  int used, cut_short;
} Tried;

// Takes the seeds of both strands from the rarest on, until enough are used or the `budget` of hits is.
SUBROUTINE Tried try_seeds(const Team* team, Read* read, Try attempt, int* budget) {
  const Rules* const rules = &team->rules;
  const int needed = attempt.overlapping ? MOST_SEEDS : attempt.loss / rules->break_cost + 1;
  const int room = PROVING_PLACES + (attempt.effort.most_width == ANY_WIDTH ? 0 : PROPOSING_HITS);
  int count = needed;
  NO_UNROLL for (int reverse = 0; reverse < 2; reverse++) {
    if (!(rules->strands >> reverse & 1)) continue;
    const Interval letters = on_strand(read, attempt.letters, reverse);
    count = min_int(count, attempt.overlapping ? propose_seeds(team, read, reverse)
                                               : choose_seeds(team, read, reverse, letters, needed));
  }
  for (int reverse = 0; reverse < 2; reverse++)
    if (rules->strands >> reverse & 1) prefetch_hits(team, reverse, count);

  Tried tried = {0, false};
  for (; tried.used < count && (attempt.overlapping || tried.used * rules->break_cost <= attempt.loss); tried.used++) {
    int hits[2];
    for (int reverse = 0; reverse < 2; reverse++) {
      hits[reverse] = rules->strands >> reverse & 1 ? team->scratch->seeds[reverse][tried.used].count : 0;
      if (attempt.overlapping && hits[reverse] > *budget / 2 && hits[reverse] < UNUSABLE)
        hits[reverse] = *budget / 2, tried.cut_short = true;
    }
    const bool affordable = hits[0] + hits[1] <= *budget && *budget > 1;
    if (affordable) {
      *budget -= hits[0] + hits[1];
      begin_adding(team, read);
      NO_UNROLL for (int reverse = 0; reverse < 2; reverse++) {
        const int taken = reverse ? hits[1] : hits[0];
        if (taken) add_hits(team, read, reverse, tried.used, taken, attempt);
      }
    }
    if (!affordable || !settle(team, read, attempt.effort, room)) {
      tried.cut_short = true;
      break;
    }
    // A better find raises the threshold, and then fewer seeds suffice.
    const int rise = max_int(read->best - rules->margin - attempt.effort.threshold, 0);
    attempt.effort.threshold += rise, attempt.loss -= rise;
  }
  tidy(team, read);
  return tried;
}

// Narrows a try to the letters that the read's best place matches, if that is much clipped and has hardly any
// gap. A rival matches about the same letters, so seeds within them can find it.
FUNCTION bool aim_at_best_part(const Team* team, const Read* read, Try* attempt) {
  const Rules* const rules = &team->rules;
  int at = 0;
  while (read->places[at].score != read->best) at++;
  const i64 key = read->places[at].key;
  const Sides sides = sides_at(team, read, key);
  const Ungapped part = ungapped(team, sides, sides.record.start + offset_in(key));
  const Interval letters = {part.first, part.last};
  const int length = part.last - part.first, clips = (part.first > 0) + (part.last < read->length);
  attempt->letters = on_strand(read, letters, key >= REVERSE_KEY), attempt->overlapping = false;
  attempt->loss = length * rules->match - (part.score + clips * rules->clip) + rules->margin;
  return part.score >= read->best - rules->margin && 4 * length <= 3 * read->length;
}

// The stages of a search. The first is repeated with ever shorter seeds, until the places are proven down to
// the margin below the best, or to the floor. The second looks below the floor, or beyond the budget. If it
// had to sample a repeat, the third seeks the rivals of what it found.
#define PROVING 0
#define PROPOSING 1
#define SEEKING_RIVALS 2

// Lists a read's places, going no further than the `last_stage`.
FUNCTION void search(const Team* team, Read* read, int last_stage) {
  const Rules* const rules = &team->rules;
  const int floor = max_int(read->perfect - read->length * rules->floor_loss / 1000, read->least);
  const int step = max_int(rules->margin + rules->break_cost, read->perfect / 10);
  int budget = HIT_BUDGET, loss = max_int((read->length / KEY_LETTERS - 1) * rules->break_cost, rules->margin);
  for (int stage = PROVING; stage <= last_stage;) {
    const int wanted = max_int(read->best - rules->margin, read->least);
    if (read->bound < wanted) break;
    Try attempt = {within_edges(team, read), read->perfect - wanted, true, read->count, {wanted, 0, PROPOSING_WIDTH}};
    if (stage == PROVING) {
      // The loss is rounded up to the most that the same number of seeds can prove.
      loss = min_int((loss / rules->break_cost + 1) * rules->break_cost - 1, read->perfect - max_int(wanted, floor));
      attempt.loss = loss, attempt.overlapping = false;
      attempt.effort.threshold = read->perfect - loss, attempt.effort.most_width = ANY_WIDTH;
    } else if (stage == SEEKING_RIVALS) {
      if (!aim_at_best_part(team, read, &attempt)) break;
    }
    const int best_before = read->best;
    const Tried tried = try_seeds(team, read, attempt, &budget);
    const int proven_loss = tried.used * rules->break_cost;
    read->sampled = stage == PROPOSING && tried.cut_short;
    if (stage == PROVING) {
      const int threshold = max_int(attempt.effort.threshold, read->best - rules->margin);
      read->bound = min_int(read->bound, max_int(read->perfect - proven_loss, threshold - 1));
      read->exhausted = read->perfect - proven_loss >= threshold, loss += step;
      if (read->exhausted) read->hidden = read->bound;
      if (read->exhausted || read->bound < floor) stage = PROPOSING, budget = PROPOSING_HITS;
    } else if (read->sampled && read->count && !read->exhausted) {
      stage = SEEKING_RIVALS, budget = HIT_BUDGET;
    } else {
      if (stage == SEEKING_RIVALS && tried.cut_short)
        read->hidden = best_before + attempt.loss - rules->margin - proven_loss;
      break;
    }
  }
}
