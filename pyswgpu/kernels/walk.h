// Follows a job's moves back from its last cell, one thread for each job, and writes the path as
// runs: length * 4 + operation. The path is rescored from the letters on the way.
#include "moves.h"

#define IDENTICAL 0  // the operations are this, DIAGONAL (a mismatch), DELETION and INSERTION

// The walk ended with `row` and `column` letters left; unless `stopped`, at a border, in `gap`.
typedef struct { i64 score; int row, column, gap, stopped, first_run, runs; } Path;

// Counts the runs, and if `end_of_runs` is not null writes them backwards from there.
FUNCTION Path follow(Job job, GLOBAL const u8* query, GLOBAL const u8* target,
                     GLOBAL const u32* moves, GLOBAL const int* matrix, int definite_letters,
                     int open, int extend, GLOBAL i64* end_of_runs) {
  Path path = {0, job.rows, job.columns, job.gap, 0, 0, 0};
  i64 run = 0;
  for (;;) {
    int operation, length = 1;
    if (path.row > 0 && path.column > 0) {
      const u32 move = moves[move_word(path.row - 1, path.column - 1, job.columns)] >>
                       4 * ((path.row - 1) % PAIR_ROWS);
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
        path.gap = opens ? STOP : operation;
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
    run += 4 * (i64)length;
  }
  if (run && end_of_runs) end_of_runs[-path.runs] = run;
  return path;
}

KERNEL(THREADS, 1) walk(GLOBAL int* status, ARRAY(const Job, jobs), ARRAY(const u8, queries),
                        ARRAY(const u8, targets), ARRAY(const int, matrix), ARRAY(const u32, moves),
                        ARRAY(Path, paths), ARRAY(i64, runs), ARRAY(int, runs_taken), i64 job_count,
                        i64 definite_letters, i64 open, i64 extend) {
  const i64 at = BLOCK * THREADS + THREAD;
  if (at >= job_count || !HOLDS(jobs, at, 1) || !HOLDS(paths, at, 1)) return;
  const Job job = jobs[at];
  if (!HOLDS(queries, job.query, job.rows) || !HOLDS(targets, job.target, job.columns) ||
      !HOLDS(moves, job.moves, move_words(job.rows, job.columns)))
    return;
  // Walking twice packs the runs, so that only what is used crosses the bus.
  GLOBAL i64* end_of_runs = 0;
  int first_run = 0;
  NO_UNROLL for (;;) {
    Path path = follow(job, queries + job.query, targets + job.target, moves + job.moves, matrix,
                       (int)definite_letters, (int)open, (int)extend, end_of_runs);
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
