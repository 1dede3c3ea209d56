// Aligns whole pairs, from letters to runs, in one launch. Each block has scratch memory of its own,
// and takes pairs until none is left.
#include "whole_pair.h"

// The head of the packet, whose first word is the status. The scoring follows, and the other parts
// lie at the offsets given here, in bytes. A block stops after `launch_steps`, and a later launch goes
// on from `first_turn`.
typedef struct ALIGNED(16) {
  int status, slots_taken, turns_taken, runs_taken;
  int jobs, slots, first_turn, with_paths, queries_coded, targets_coded, launch_steps;
  i64 job_steps, jobs_at, slots_at, found_at;
} Orders;

// The host expects no pair back that one fill can do within `job_steps`, however many it needs.
FUNCTION i64 allowed_steps(GLOBAL const Orders* orders, Job job) {
  const i64 whole = (job.rows / STRIPE_ROWS + 1) * ((i64)job.columns + LANES);
  return whole <= orders->job_steps ? 2 * (i64)orders->launch_steps : orders->job_steps;
}

// The first thread's draw, for the whole block.
FUNCTION int drawn(SHARED int* ticket, GLOBAL int* counter, bool wanted) {
  if (THREAD == 0) *ticket = wanted ? atomic_add_int(counter, 1) : 1 << 30;
  block_barrier();
  const int number = *ticket;
  block_barrier();
  return number;
}

// A turn is a pair for each of a block's threads or lanes. Slot s has the scratch memory between the
// offsets s and s + 1, and takes turn s first. `blocked` begins with an entry for each job: the
// offsets of each strand's keys, or its band's first and last diagonal.
PAIR_KERNEL align(GLOBAL int* status, ARRAY(u8, packet), ARRAY(const Position, queries),
                  ARRAY(const u8, targets), ARRAY(Border, scratch), ARRAY(const i64, blocked)) {
  SHARED_VARIABLE Board board;
  SHARED_VARIABLE int ticket;
  LANE_EXCHANGE(int, exchange);
  RETURN_IF_REHEARSING;
  GLOBAL Orders* const orders = (GLOBAL Orders*)packet;
  const Scheme scheme = opened_scheme((GLOBAL const Scoring*)(orders + 1), orders->targets_coded, &board, exchange);
  const i64 jobs = orders->jobs, runs_at = orders->found_at + 4 * FOUND_COLUMNS * jobs;
  const bool with_paths = orders->with_paths;
  const int slot = drawn(&ticket, &orders->slots_taken, true);
  GLOBAL const i64* const bounds = (GLOBAL const i64*)(packet + orders->slots_at) + min_int(slot, orders->slots - 1);
  const bool usable = slot < orders->slots && HOLDS(packet, 0, runs_at) && HOLDS(scratch, bounds[0], bounds[1] - bounds[0]);
  GLOBAL Border* const own = scratch + bounds[0] + THREAD / LANES;

  i64 steps = 0;
  for (i64 turn = usable ? orders->first_turn + slot : jobs; turn * PAIRS_PER_BLOCK < jobs;
       turn = (i64)orders->first_turn + orders->slots + drawn(&ticket, &orders->turns_taken, steps < orders->launch_steps)) {
    const i64 number = turn * PAIRS_PER_BLOCK + THREAD / LANES;
    Given given = {((GLOBAL const Job*)(packet + orders->jobs_at))[min_long(number, jobs - 1)], queries, targets, blocked,
                   blocked + 2 * min_long(number, jobs - 1), orders->queries_coded != 0};
    const i64 run_items = with_paths ? (most_runs(given.job.rows, given.job.columns) + 1) / 2 : 0;
    const i64 room = (bounds[1] - bounds[0]) / PAIRS_PER_BLOCK - (with_paths ? run_items + LEAST_MOVES : 0);
    const bool real = number < jobs && within(status, __LINE__, 0, 0, room) && HOLDS(queries, given.job.query, given.job.rows) &&
                      HOLDS(targets, given.job.target, given.job.columns) &&
                      HOLDS(blocked, 0, BLOCKING == BY_KEYS ? given.entry[2] : BLOCKING ? 2 * jobs : 0);
    if (!real) given.job.rows = given.job.columns = 0;

    const Log log = {own + run_items * PAIRS_PER_BLOCK, room, 0, with_paths};
    const i64 allowed = allowed_steps(orders, given.job);
    i64 steps_left = allowed;
    Best best = best_end(given, scheme, log, &steps_left);
    steps += allowed - steps_left + given.job.rows + STRIPE_ROWS;
    GLOBAL int* const found = (GLOBAL int*)(packet + orders->found_at) + number;
    const bool writes = real && LANE == 0;
    if (writes) found[SCORE * jobs] = best.end.score, found[TARGET_END * jobs] = best.end.column;

    if (!with_paths || best.outcome >= NO_ROOM || best.end.score < given.job.least) best.end = end_at(0, 0, 0);
    const Pair strand = strand_of(given, scheme, best.outcome & ON_REVERSE);
    const Walk walk = whole_path(strand, scheme, best, own);
    const int first_run = (int)lanes_max(scheme, writes && walk.runs ? atomic_add_int(&orders->runs_taken, walk.runs) : 0);
    GLOBAL int* const packed = (GLOBAL int*)(packet + runs_at) + first_run;
    if (HOLDS(packet, runs_at, 4 * ((i64)first_run + walk.runs)))
      for (int run = LANE; run < walk.runs; run += LANES) packed[run] = *word_at(own, walk.runs - 1 - run);
    if (writes && with_paths) write_path(found, jobs, walk, best, given.job.rows, first_run);
    if (writes && with_paths && is_ordinary(strand, scheme, walk.row, best.end.row)) best.outcome |= ORDINARY;
    if (writes) found[OUTCOME * jobs] = best.outcome | (walk.score ? WRONG_PATH : 0);
  }
}
