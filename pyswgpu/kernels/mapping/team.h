// A *team* is the threads that map one read or pair: a warp of a GPU, or one core of a CPU. All its
// threads take the same branches, and share out the loops over seeds, hits and places. No result
// depends on how many they are.

#include "mapping/indexed.h"

#define FOR_TEAM(at, first, stop) for (int at = (first) + THREAD; at < (stop); at += THREADS)
#define NO_SCORE (-16384)  // below any score, also with another added

typedef struct {
  Planes words[LONGEST_READ / 64 + 2];
} Strand;

// A seed's `count` hits lie in the index from row `first` on. `rank` orders seeds by that count.
typedef struct {
  i64 first;
  int count;
  short start;
  u8 length, rank;
} Seed;

// A *place* is the best alignment near one diagonal, the `key`. It ends `shift` diagonals from there,
// and was sought within `half_width` of it; a width of 0 means that it has no gap.
typedef struct {
  i64 key;
  short score, shift, half_width, is_variant;
} Place;

typedef struct {
  Strand strands[2][2];
  i64 exchange[THREADS];
  Placed placed[2];
  int count, lowest_diagonal[2], highest_diagonal[2];
} Shared;

// What a team keeps in the device's memory. After it come the rows of band.h.
typedef struct {
  Place places[2][MOST_PLACES];
  Seed seeds[2][MOST_SEEDS], tried[MOST_SEEDS];
} Scratch;

typedef struct {
  Rules rules;
  Letters letters;
  Index index;
  SHARED Shared* shared;
  GLOBAL Scratch* scratch;
  GLOBAL Chunk *own_rows, *matrix;
  int most_chunks;
} Team;

// Every alignment that scores above `bound` is among the `count` places, or a variant of one. If the
// read is `exhausted`, a budget ran out before the bound was as low as wanted. A rival that a budget
// has hidden scores at most `hidden`. If it is `sampled`, its places come from only some of a repeat's copies.
// A score of `least` maps the read.
typedef struct {
  SHARED const Strand* strands;
  GLOBAL Place* places;
  int length, perfect, least, count, best, bound, exhausted, hidden, sampled;
  u32 hash;
} Read;

// Some consecutive letters of one strand of a read.
typedef struct {
  int start, stop;
} Interval;

FUNCTION Interval within_edges(const Team* team, const Read* read) {
  const Interval letters = {team->rules.edge, read->length - team->rules.edge};
  return letters;
}

FUNCTION Interval on_strand(const Read* read, Interval letters, int reverse) {
  const Interval mirrored = {read->length - letters.stop, read->length - letters.start};
  return reverse ? mirrored : letters;
}

FUNCTION i64 team_max(const Team* team, i64 own) {
  if (THREADS == 1) return own;
  block_barrier();
  team->shared->exchange[THREAD] = own;
  block_barrier();
  NO_UNROLL for (int at = 0; at < THREADS; at++) {
    if (team->shared->exchange[at] > own) own = team->shared->exchange[at];
  }
  return own;
}

FUNCTION i64 team_sum(const Team* team, i64 own) {
  if (THREADS == 1) return own;
  block_barrier();
  team->shared->exchange[THREAD] = own;
  block_barrier();
  i64 sum = 0;
  NO_UNROLL for (int at = 0; at < THREADS; at++) sum += team->shared->exchange[at];
  return sum;
}

// Returns the number of the next read or pair that no team has taken.
FUNCTION int next_task(const Team* team, GLOBAL int* taken) {
  return (int)team_max(team, THREAD == 0 ? atomic_add_int(taken, 1) : -1);
}

FUNCTION u32 mixed(u32 hash, i64 number) {
  const u64 product = (hash ^ (u64)number) * 0x9E3779B97F4A7C15;
  return (u32)((product ^ product >> 32) * 0x9E3779B97F4A7C15 >> 32);
}

FUNCTION Planes read_at(SHARED const Strand* strand, int at) {
  return shifted(strand->words[at >> 6], strand->words[(at >> 6) + 1], at & 63);
}

// Packs both strands of a read into planes, for the first or the second `mate`.
SUBROUTINE Read loaded(const Team* team, int mate, GLOBAL const u8* letters, int length) {
  SHARED Strand* const strands = team->shared->strands[mate];
  const int words = length / 64 + 2;
  block_barrier();
  FOR_TEAM (word, 0, 2 * words) strands[word % 2].words[word / 2] = strand_at(letters, length, word % 2, word / 2 * 64);
  block_barrier();
  const int perfect = length * team->rules.match;
  const int least = min_int(max_int(perfect / 2, team->rules.least), team->rules.enough);
  GLOBAL Place* const places = team->scratch->places[mate];
  const Read read = {strands, places, length, perfect, least, 0, NO_SCORE, perfect, false, NO_SCORE, false, 0};
  return read;
}

// The arguments that every kernel with teams begins with, and the team that they make.
#define TEAM_ARGUMENTS                                                                                             \
  INDEX_ARGUMENTS, ARRAY(const Sizes, sizes), ARRAY(const Rules, rules), ARRAY(u8, scratches), ARRAY(int, taken), \
      ARRAY(const u8, text), ARRAY(const Span, spans)

typedef struct {
  i64 scratch_bytes, longest_read, most_chunks, most_runs;
} Sizes;

#define FORM_TEAM(team)                                                        \
  SHARED_VARIABLE Shared shared;                                               \
  if (!HOLDS(sizes, 0, 1) || !HOLDS(rules, 0, 1) || !HOLDS(taken, 0, 1) ||     \
      !HOLDS(scratches, BLOCK * sizes->scratch_bytes, sizes->scratch_bytes) || \
      !within(status, __LINE__, 0, scratch_bytes(sizes), sizes->scratch_bytes)) \
    return;                                                                    \
  Team team = formed(sizes, rules, scratches, &shared);                        \
  OPEN_INDEX(team.letters, team.index)

// Each thread has two rows of a band, and the team one whole matrix. A row has a chunk to spare.
FUNCTION i64 scratch_bytes(GLOBAL const Sizes* sizes) {
  return sizeof(Scratch) + sizeof(Chunk) * (sizes->most_chunks + 1) * (2 * THREADS + sizes->longest_read + 1);
}

FUNCTION Team formed(GLOBAL const Sizes* sizes, GLOBAL const Rules* rules, GLOBAL u8* scratches, SHARED Shared* shared) {
  Team team;
  team.rules = *rules;
  team.shared = shared, team.most_chunks = (int)sizes->most_chunks;
  team.scratch = (GLOBAL Scratch*)(scratches + BLOCK * sizes->scratch_bytes);
  team.own_rows = (GLOBAL Chunk*)(team.scratch + 1) + 2 * THREAD * (team.most_chunks + 1);
  team.matrix = (GLOBAL Chunk*)(team.scratch + 1) + 2 * THREADS * (team.most_chunks + 1);
  return team;
}

#define HOLDS_READ(span) \
  (HOLDS(text, (span).letters, (span).length + 7) && within(status, __LINE__, 0, (span).length, sizes->longest_read))
