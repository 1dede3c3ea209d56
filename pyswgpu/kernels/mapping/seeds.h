// Cuts a read into *seeds*, which are words of it, and looks up their *hits*, which are copies in the genome.

#define UNUSABLE (1 << 29)  // as the count of a seed's hits

// Returns the longest run of known letters in an interval of the read, with its prefix as `first`.
FUNCTION Seed seed_in(const Team* team, SHARED const Strand* strand, int start, int length) {
  length = min_int(length, KEY_LETTERS);
  Seed seed = {0, UNUSABLE, (short)start, 0, 0};
  u64 ends = (read_at(strand, start).ambiguous & first_bits(length)) | (u64)1 << length;
  for (int from = 0; ends; from = lowest_bit(ends) + 1, ends &= ends - 1)
    if (lowest_bit(ends) - from > seed.length)
      seed.start = (short)(start + from), seed.length = (u8)(lowest_bit(ends) - from);
  seed.first = prefix_of(&team->index, read_at(strand, seed.start));
  prefetch_at(team->index.table + seed.first);
  return seed;
}

// Finds the hits of the seeds that are tried. A CPU has by now been asked for their rows of the table.
SUBROUTINE void look_up(const Team* team, SHARED const Strand* strand, int count) {
  FOR_TEAM (at, 0, count) {
    Seed seed = team->scratch->tried[at];
    if (seed.length < PIECE) continue;
    const Range rows = rows_of(&team->index, &team->letters, seed.first, read_at(strand, seed.start), seed.length);
    seed.first = rows.first, seed.count = rows.stop - rows.first < UNUSABLE ? (int)(rows.stop - rows.first) : UNUSABLE;
    if (seed.count) prefetch_at(entry_at(&team->index, rows.first));
    team->scratch->tried[at] = seed;
  }
}

// Ranks the tried seeds by their hits, and returns the hits of the `needed` rarest.
SUBROUTINE i64 ranked(const Team* team, int count, int needed) {
  GLOBAL Seed* const tried = team->scratch->tried;
  i64 hits = 0;
  block_barrier();
  FOR_TEAM (at, 0, count) {
    int rank = 0;
    for (int other = 0; other < count; other++) rank += tried[other].count < tried[at].count + (other < at);
    tried[at].rank = (u8)rank;
    hits += rank < needed ? tried[at].count : 0;
  }
  return team_sum(team, hits);
}

FUNCTION void keep_tried(const Team* team, int reverse, int count) {
  FOR_TEAM (at, 0, count) team->scratch->seeds[reverse][team->scratch->tried[at].rank] = team->scratch->tried[at];
  block_barrier();
}

// Cuts these letters of one strand into seeds, lists them from the rarest on, and returns how many there are. If the
// `needed` ones are common, more and shorter seeds may leave a choice of rare ones.
SUBROUTINE int choose_seeds(const Team* team, const Read* read, int reverse, Interval letters, int needed) {
  const int span = letters.stop - letters.start, most = max_int(span / PIECE, 0);
  int chosen = 0;
  i64 fewest = DEAD_KEY;
  for (int count = min_int(needed, most), tries = 0; count > 0; count = min_int(count + (needed + 1) / 2, most)) {
    FOR_TEAM (at, 0, count) {
      const int start = at * span / count;
      team->scratch->tried[at] =
          seed_in(team, read->strands + reverse, letters.start + start, (at + 1) * span / count - start);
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
  FOR_TEAM (at, 0, gaps + 1) {
    const int start = min_int(at * PROPOSING_STRIDE, read->length - length);
    team->scratch->tried[at] = seed_in(team, read->strands + reverse, start, length);
  }
  look_up(team, read->strands + reverse, gaps + 1);
  ranked(team, gaps + 1, 0);
  keep_tried(team, reverse, gaps + 1);
  return gaps + 1;
}
