// Looks up seeds along both strands of a *segment* of a read, and lists the exact matches around their hits.

#define SEGMENT_SEEDS (SEGMENT_LETTERS / LEAST_STRIDE)
#define MASKED_ROWS 32
#define CLASSES 32

// A seed's hits lie in the index from row `first` on. If its `rows` are few, the `mask` marks those that are really
// hits. Its matches go to the list from `place` on.
typedef struct {
  i64 first;
  u32 mask;
  short rows, hits, place;
  u8 letters, is_common;
} Seed;

// An exact match, from the row `start` to `stop` of the segment's strand. chaining.h explains the rest.
typedef struct {
  i64 diagonal;
  short start, stop, score, peak, parent, child, before, kept;
} Match;

// A strand's letters begin after a word of padding.
typedef struct {
  Planes strands[2][SEGMENT_LETTERS / 64 + 4];
  Seed seeds[2 * SEGMENT_SEEDS];
  Match matches[MOST_MATCHES];
  int hits_by_class[CLASSES], strand_ends[3];
} Anchoring;

FUNCTION Planes strand_from(GLOBAL const Planes* strand, int row) {
  return shifted(strand[(row + 64) >> 6], strand[((row + 64) >> 6) + 1], row & 63);
}

FUNCTION void pack_strands(GLOBAL Anchoring* own, GLOBAL const u8* letters, int length) {
  FOR_TEAM (at, 0, 2 * (length / 64 + 4)) {
    const int row = 64 * (at / 2 - 1);
    Planes word = {0, 0, 0};
    if (row >= 0 && row < length) word = strand_at(letters, length, at % 2, row);
    word.ambiguous |= ~bits_between(-row, length - row);
    own->strands[at % 2][at / 2] = word;
  }
  block_barrier();
}

// The seeds of both strands alternate.
FUNCTION Planes word_of(const Team* team, GLOBAL const Anchoring* own, int seed) {
  return strand_from(own->strands[seed % 2], seed / 2 * team->costs.stride);
}

// Every second seed along a strand ranks above the others, every fourth higher still, and so on. A seed is used if its
// hits are few for its rank. So common seeds are thinned out, and no repeat is left without any.
FUNCTION int class_of(int seed, i64 hits) { return max_int(highest_bit(2 * hits) - lowest_bit(seed / 2 + 1), 0); }

// Finds the seeds' rows in the index's table. These loads do not wait for each other.
FUNCTION void find_prefixes(const Team* team, GLOBAL Anchoring* own, int seeds) {
  FOR_TEAM (at, 0, seeds) {
    own->seeds[at].first = prefix_of(&team->index, word_of(team, own, at));
    prefetch_at(team->index.table + own->seeds[at].first);
  }
}

// Has a CPU fetch what it will need for the seeds ahead: first their rows of the index, and then the letters there.
FUNCTION void prefetch_seeds(const Team* team, GLOBAL const Anchoring* own, int at, int seeds) {
  if (!VECTORS || at + 2 * SEEDS_AHEAD >= seeds) return;
  const i64 far = team->index.table[own->seeds[at + 2 * SEEDS_AHEAD].first];
  GLOBAL const Entry* const near = team->index.table + own->seeds[at + SEEDS_AHEAD].first;
  if (far >= team->index.entry_count || near[0] + 1 >= team->index.entry_count) return;
  prefetch_at(entry_at(&team->index, far));
  prefetch_at(word_at(&team->letters, *entry_at(&team->index, near[0])));
  prefetch_at(word_at(&team->letters, *entry_at(&team->index, near[0] + (near[1] > near[0] + 1))));
}

// A seed whose first letters are common is taken longer, and is not sought at all if its rank is too low.
SUBROUTINE void look_up(const Team* team, GLOBAL Anchoring* own, int seeds) {
  const i64 common = COMMON_ROWS + 4 * (team->index.length >> 2 * team->index.prefix_letters);
  FOR_TEAM (at, 0, seeds) {
    prefetch_seeds(team, own, at, seeds);
    const Planes word = word_of(team, own, at);
    const i64 prefix = own->seeds[at].first,
              with_prefix = (i64)team->index.table[prefix + 1] - (i64)team->index.table[prefix];
    Seed seed = {0, 0, 0, 0, 0, (u8)team->costs.seed_letters, with_prefix > common};
    if (seed.is_common) seed.letters = (u8)min_int(seed.letters + LENGTHENING, KEY_LETTERS);
    const bool is_sought = !seed.is_common || class_of(at, with_prefix / common) <= SOUGHT_CLASS;
    if (is_sought && team->costs.strands >> at % 2 & 1 && !(word.ambiguous & first_bits(seed.letters))) {
      const Range rows = rows_of(&team->index, &team->letters, prefix, word, seed.letters);
      seed.first = rows.first, seed.rows = rows.stop - rows.first > MOST_HITS ? 0 : (short)(rows.stop - rows.first);
      for (int row = 0; row < seed.rows && seed.rows <= MASKED_ROWS; row++) {
        const bool is_hit = !(flaws_of(word, letters_at(&team->letters, *entry_at(&team->index, rows.first + row))) &
                              first_bits(seed.letters));
        seed.mask |= (u32)is_hit << row, seed.hits += is_hit;
      }
      if (seed.rows > MASKED_ROWS) seed.hits = seed.rows;
      if (seed.hits) add_to(own->hits_by_class + class_of(at, seed.hits), seed.hits);
    }
    own->seeds[at] = seed;
  }
  block_barrier();
}

// Gives the used seeds their places in the list of matches, which has `room` for so many.
FUNCTION void place_seeds(GLOBAL Anchoring* own, int seeds, int room) {
  int classes = 1, place = 0;
  for (int hits = own->hits_by_class[0]; classes <= USED_CLASS && (hits += own->hits_by_class[classes]) <= room;)
    classes++;
  for (int strand = 0; strand < 2; strand++) {
    own->strand_ends[strand] = place;
    for (int at = strand; at < seeds; at += 2) {
      const int hits = own->seeds[at].hits;
      if (hits && (class_of(at, hits) >= classes || place + hits > room))
        own->seeds[at].hits = 0, own->seeds[at].is_common = true;
      else own->seeds[at].place = (short)place, place += hits;
    }
  }
  own->strand_ends[2] = place;
}

// Follows each hit for up to 64 letters each way. A row that is no hit gives an empty match.
SUBROUTINE void list_matches(const Team* team, GLOBAL Anchoring* own, int seeds) {
  FOR_TEAM (at, 0, seeds) {
    const Seed seed = own->seeds[at];
    if (!seed.hits) continue;
    const int start = at / 2 * team->costs.stride;
    const Planes after = word_of(team, own, at), before = strand_from(own->strands[at % 2], start - 64);
    GLOBAL Match* match = own->matches + seed.place;
    for (int row = 0; row < seed.rows; row++) {
      if (seed.rows <= MASKED_ROWS && !(seed.mask >> row & 1)) continue;
      if (row + SEEDS_AHEAD < seed.rows)
        prefetch_at(word_at(&team->letters, *entry_at(&team->index, seed.first + row + SEEDS_AHEAD)));
      const i64 position = *entry_at(&team->index, seed.first + row);
      const int right = lowest_bit(flaws_of(after, letters_at(&team->letters, position)) | (u64)1 << 63);
      const int left = 63 - highest_bit(flaws_of(before, letters_at(&team->letters, position - 64)) | 1);
      match->diagonal = position - start, match->start = (short)(start - left);
      match->stop = (short)(right < seed.letters || position >= team->index.length ? start - left : start + right),
      match++;
    }
  }
  block_barrier();
}

// Lists the matches of each strand in the order of their seeds, and returns the seeds on both strands.
FUNCTION int find_matches(const Team* team, GLOBAL Anchoring* own, GLOBAL const u8* letters, int length) {
  const int seeds = 2 * max_int((length - team->costs.seed_letters + team->costs.stride) / team->costs.stride, 0);
  FOR_TEAM (at, 0, CLASSES) own->hits_by_class[at] = 0;
  pack_strands(own, letters, length);
  find_prefixes(team, own, seeds);
  look_up(team, own, seeds);
  if (THREAD == 0) place_seeds(own, seeds, max_int(length * MOST_MATCHES / SEGMENT_LETTERS, FEWEST_MATCHES));
  block_barrier();
  list_matches(team, own, seeds);
  return seeds;
}
