// Takes a series of further hits out of one strand of each job: it aligns the pair, blocks the cells
// of that hit, and aligns it again. The blocked cells are bits at the head of the scratch memory.
#include "whole_pair.h"
#include "blockwise.h"

// The keys are sorted, so the lane that meets a word's first key can write the whole word.
FUNCTION void block_keys(GLOBAL RowBits* bits, i64 words, GLOBAL const i64* keys, i64 count) {
  for (i64 word = LANE; word < words; word += LANES) bits[word] = 0;
  lanes_barrier();
  for (i64 first = LANE; first < count; first += LANES) {
    const i64 word = keys[first] / ROWS;
    if (first && keys[first - 1] / ROWS == word) continue;
    i64 rows = 0;
    for (i64 at = first; at < count && keys[at] / ROWS == word; at++) rows |= (i64)1 << (int)(keys[at] % ROWS);
    bits[word] = (RowBits)rows;
  }
  lanes_barrier();
}

// Copies the runs of a finished walk to `path`, first to last, and blocks the cells that they pair.
// Each of those has a column of its own, so no two lanes write the same word.
FUNCTION void block_path(GLOBAL RowBits* bits, Pair pair, Walk walk, GLOBAL Border* runs, GLOBAL int* path) {
  int row = walk.row, column = walk.column;
  lanes_barrier();
  for (int number = 0; number < walk.runs; number++) {
    const int run = *word_at(runs, walk.runs - 1 - number), length = run >> 2, operation = run & 3;
    if (LANE == 0) path[number] = run;
    for (int at = LANE; operation <= DIAGONAL && at < length; at += LANES)
      bits[blocked_place(pair, row + at, column + at + 1)] |= (RowBits)((i64)1 << (row + at) % ROWS);
    row += operation == DELETION ? 0 : length, column += operation == INSERTION ? 0 : length;
  }
  lanes_barrier();
}

// A job's results are the number of its hits, the columns of `write_path` with room for `most_hits`,
// and then the runs. It ends with the first hit below `least`, or when room or `steps` run out.
PAIR_KERNEL series(GLOBAL int* status, ARRAY(const u8, packet), ARRAY(const Position, queries), ARRAY(const u8, targets),
                   ARRAY(Border, scratch), ARRAY(const i64, blocked), ARRAY(int, results), i64 jobs, i64 queries_coded,
                   i64 targets_coded, i64 most_hits, i64 steps) {
  SHARED_VARIABLE Board board;
  LANE_EXCHANGE(int, exchange);
  const Share share = own_share(status, PASS(packet), PASS(queries), PASS(targets), PASS(scratch), PASS(blocked), PASS(results), jobs, queries_coded != 0);
  const Job job = share.given.job;
  const i64 bit_words = (i64)((job.rows + ROWS - 1) / ROWS) * job.columns;
  const i64 bit_items = (bit_words * (i64)sizeof(RowBits) + 7) / 8, run_items = (most_runs(job.rows, job.columns) + 1) / 2;
  const i64 room = share.items - bit_items - run_items - LEAST_MOVES;
  i64 used_words = 1 + FOUND_COLUMNS * most_hits;
  if (!share.usable || !within(status, __LINE__, 0, 0, room) || !within(status, __LINE__, 0, used_words, share.words)) return;

  const Scheme scheme = opened_scheme((GLOBAL const Scoring*)packet, targets_coded != 0, &board, exchange);
  const int reverse = job.flags & REVERSE ? 1 : 0;
  GLOBAL RowBits* const bits = (GLOBAL RowBits*)share.scratch;
  GLOBAL Border* const runs = share.scratch + bit_items;
  GLOBAL const i64* const entry = share.given.entry + reverse;
  block_keys(bits, bit_words, blocked + entry[0], entry[1] - entry[0]);
  Given given = share.given;
  given.keys = (GLOBAL const i64*)bits;
  const Pair pair = strand_of(given, scheme, reverse);

  int hits = 0, guess = job.least;
  for (i64 steps_left = FAR; hits < most_hits && FAR - steps_left < steps; hits++) {
    const Log log = {runs + run_items, room, 0, true};
    Best best;
    do {
      given.job.least = guess;
      best = best_end(given, scheme, log, &steps_left);
      guess = job.least;
    } while (best.outcome < NO_ROOM && best.end.score < given.job.least && guess < given.job.least);
    if (best.outcome >= NO_ROOM || best.end.score < job.least) break;
    const Walk walk = whole_path(pair, scheme, best, runs);
    if (used_words + walk.runs > share.words) break;
    block_path(bits, pair, walk, runs, share.results + used_words);
    GLOBAL int* const found = share.results + 1 + hits;
    if (LANE == 0) {
      write_path(found, most_hits, walk, best, job.rows, (int)used_words);
      found[SCORE * most_hits] = best.end.score;
      found[OUTCOME * most_hits] = best.outcome | (is_ordinary(pair, scheme, walk.row, best.end.row) ? ORDINARY : 0) | (walk.score ? WRONG_PATH : 0);
    }
    used_words += walk.runs;
    // In a repeat the next hit is nearly as good, and such a guess prunes if the hits fill the matrix.
    if (4 * (i64)best.end.score > (i64)min_int(job.rows, job.columns) * scheme.scoring->most_value)
      guess = max_int(best.end.score - best.end.score / 16, job.least);
  }
  if (LANE == 0) share.results[0] = hits;
}
