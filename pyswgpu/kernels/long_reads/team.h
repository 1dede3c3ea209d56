// A *team* is the threads that take one task: a warp of a GPU, or one core of a CPU. All its threads take the
// same branches, and no result depends on how many they are.

#include "mapping/bits.h"
#include "mapping/genome.h"
#include "mapping/indexed.h"
#include "long_reads/records.h"

#define FOR_TEAM(at, first, stop) for (int at = (first) + THREAD; at < (stop); at += THREADS)
#define NO_SCORE (-(1 << 30))

typedef struct {
  Costs costs;
  Letters letters;
  Index index;
  SHARED int* exchange;
  GLOBAL u8* scratch;
  i64 scratch_bytes;
} Team;

// Returns the number that another thread of the team has. All its threads must ask.
FUNCTION int from_thread(const Team* team, int own, int thread) {
#if THREADS == 1
#elif !defined(__OPENCL_VERSION__)
  own = __shfl_sync(~0u, own, thread);
#elif INLINE_PTX
  asm volatile("shfl.sync.idx.b32 %0, %0, %1, 31, -1;" : "+r"(own) : "r"(thread));
#else
  team->exchange[THREAD] = own;
  block_barrier();
  own = team->exchange[thread];
  block_barrier();
#endif
  return own;
}

FUNCTION int team_max(const Team* team, int own) {
  UNROLL for (int step = 1; step < THREADS; step *= 2) own = max_int(own, from_thread(team, own, THREAD ^ step));
  return own;
}

FUNCTION int team_min(const Team* team, int own) { return -team_max(team, -own); }

FUNCTION int team_sum(const Team* team, int own) {
  UNROLL for (int step = 1; step < THREADS; step *= 2) own += from_thread(team, own, THREAD ^ step);
  return own;
}

// Adds to a counter once for the whole team, and returns what it was.
FUNCTION int drawn(const Team* team, GLOBAL int* counter, int count) {
  return from_thread(team, THREAD == 0 ? atomic_add_int(counter, count) : 0, 0);
}

// These two change what only the team shares, so one thread alone needs no atomic operation.
FUNCTION void raise_to(GLOBAL int* number, int least) {
  if (THREADS > 1) atomic_max_int(number, least);
  else *number = max_int(*number, least);
}

FUNCTION void add_to(GLOBAL int* number, int more) {
  if (THREADS > 1) atomic_add_int(number, more);
  else *number += more;
}

FUNCTION int gap_cost(const Costs* costs, int length) {
  return length ? min_int(costs->open[0] + length * costs->extend[0], costs->open[1] + length * costs->extend[1]) : 0;
}

// The arguments that each of these kernels begins with. The first of the `counters` hands out the tasks.
#define TEAM_ARGUMENTS \
  INDEX_ARGUMENTS, ARRAY(const Costs, costs), ARRAY(u8, scratches), ARRAY(int, counters), ARRAY(const u8, text)

#define FORM_TEAM(team, least_scratch)                                 \
  SHARED_VARIABLE int exchange[THREADS];                               \
  Team team;                                                           \
  OPEN_INDEX(team.letters, team.index);                                \
  team.scratch_bytes = scratches_bytes / BLOCKS / 64 * 64;             \
  if (!HOLDS(costs, 0, 1) || !HOLDS(counters, 0, 3) ||                 \
      !within(status, __LINE__, 0, least_scratch, team.scratch_bytes)) \
    return;                                                            \
  team.costs = *costs, team.exchange = exchange, team.scratch = scratches + BLOCK * team.scratch_bytes

// Letters are loaded eight at a time.
#define HOLDS_LETTERS(box) HOLDS(text, (box).letters, (box).rows + 7)
