// Follows a job's moves back from its last cell, one thread for each job, and writes the path as
// runs: length * 4 + operation. The path is rescored from the letters on the way.
#include "moves.h"

#define IDENTICAL 0  // the operations are this, DIAGONAL (a mismatch), DELETION and INSERTION
// A wavefront's jobs are few and long, so nothing else hides the wait for each move.
#define MOVES_AHEAD (LANES > 1 ? 8 : 1)

// The walk ended with `row` and `column` letters left; unless `stopped`, at a border, in `gap`.
typedef struct ALIGNED(16) { i64 score; int row, column, gap, stopped, first_run, runs; } Path;

// The moves of this cell, 0-based, and then of the cells up its diagonal. STOP where there is none.
FUNCTION u32 moves_from(Job job, GLOBAL const u32* moves, int row, int column) {
  u32 found = 0;
  UNROLL for (int ahead = 0; ahead < MOVES_AHEAD; ahead++, row--, column--) {
    const int lane = row / ROWS % LANES, step = column - pass_start(job, row - row % PASS_ROWS);
    if (row >= 0 && step >= 0 && step < pass_width(job))
      found |= (moves[move_word(job, row, step + lane, lane)] >> 4 * (row % WORD_ROWS) & 15) << 4 * ahead;
  }
  return found;
}

// Counts the runs, and if `end_of_runs` is not null writes them backwards from there.
FUNCTION Path follow(Job job, int gap, GLOBAL const u8* query, GLOBAL const u8* target,
                     GLOBAL const u32* moves, GLOBAL const int* matrix, int definite_letters,
                     int open, int extend, GLOBAL int* end_of_runs) {
  Path path = {0, job.rows, job.columns, gap, 0, 0, 0};
  int run = 0, known = 0;
  for (u32 move = 0;; move >>= 4, known--) {
    int operation, length = 1;
    if (path.row > 0 && path.column > 0) {
      if (known <= 0) move = moves_from(job, moves, path.row - 1, path.column - 1), known = MOVES_AHEAD;
      operation = path.gap != STOP ? path.gap : (int)(move & SOURCE_BITS);
      if (operation == STOP) {
        path.stopped = 1;
        break;
      }
      if (operation == DIAGONAL) {
        const int a = query[path.row - 1], b = target[path.column - 1];
        path.score += matrix[a * LETTERS + b];
        if (a == b && a < definite_letters) operation = IDENTICAL;
      } else {
        const bool opens = move & (operation == DELETION ? DELETION_OPENS : INSERTION_OPENS);
        path.score -= opens ? open + extend : extend;
        path.gap = opens ? STOP : operation, known = 0;
      }
    } else {
      // Along a border that is not free, the rest is one gap.
      operation = path.row > 0 ? INSERTION : DELETION;
      length = path.row + path.column;
      if (length == 0 || job.flags & (path.row > 0 ? FREE_LEFT : FREE_TOP)) break;
      path.score -= open + (i64)length * extend;
    }
    if (operation != DELETION) path.row -= length;
    if (operation != INSERTION) path.column -= length;
    if (run == 0 || run % 4 != operation) {
      if (run && end_of_runs) end_of_runs[-path.runs] = run;
      run = operation, path.runs++;
    }
    run += 4 * length;
  }
  if (run && end_of_runs) end_of_runs[-path.runs] = run;
  return path;
}

// Each walk begins in `gap`, which is STOP unless it comes from another region of a large pair.
KERNEL(THREADS, 1) walk(GLOBAL int* status, ARRAY(const Job, jobs), ARRAY(const Scratch, scratch),
                        ARRAY(const u8, queries), ARRAY(const u8, targets), ARRAY(const int, matrix),
                        ARRAY(const u32, moves), ARRAY(Path, paths), ARRAY(int, runs),
                        ARRAY(int, runs_taken), i64 job_count, i64 gap, i64 definite_letters, i64 open,
                        i64 extend) {
  const i64 at = BLOCK * THREADS + THREAD;
  if (at >= job_count || !HOLDS(jobs, at, 1) || !HOLDS(paths, at, 1)) return;
  const Job job = jobs[at];
  const i64 first_move = scratch[at / JOBS_PER_BLOCK].moves;
  if (!HOLDS(queries, job.query, job.rows) || !HOLDS(targets, job.target, job.columns) ||
      !HOLDS(moves, first_move, move_words(job)))
    return;
  // Walking twice packs the runs, so that only what is used crosses the bus.
  GLOBAL int* end_of_runs = 0;
  int first_run = 0;
  NO_UNROLL for (;;) {
    Path path = follow(job, (int)gap, queries + job.query, targets + job.target,
                       moves + first_move + at % JOBS_PER_BLOCK, matrix, (int)definite_letters,
                       (int)open, (int)extend, end_of_runs);
    if (end_of_runs) {
      path.first_run = first_run;
      paths[at] = path;
      return;
    }
    first_run = atomic_add_int(runs_taken, path.runs);
    if (!HOLDS(runs, first_run, path.runs)) return;
    end_of_runs = runs + first_run + path.runs;
  }
}
