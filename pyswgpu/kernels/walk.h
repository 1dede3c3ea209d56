// Follows a job's moves back from its last cell, and writes the path as runs: length * 4 + operation.
// The path is rescored from the letters on the way, and a local one stops when that adds up.
//
// A lone thread would wait for memory at every step. So the lanes each fetch one of the cells
// straight ahead, and then all take the same steps, until the path turns.
#include "moves.h"

#define NO_GAP 0
#define IDENTICAL 0  // the operations are this, DIAGONAL (a mismatch), DELETION and INSERTION
#define SAME_LETTERS 16
#define NOT_FILLED 32

// The walk ended with `row` and `column` letters left; unless `stopped`, at a border, in `gap`.
typedef struct ALIGNED(16) { i64 score; int row, column, gap, stopped, first_run, runs; } Path;

// `moves` also has the two flags above. `score` is that of aligning the cell's letters.
typedef struct ALIGNED(8) { int moves, score; } Cell;

// The runs so far are written backwards from `end`, by the first lane. `last` is still growing.
typedef struct { GLOBAL int* end; int count, last; } Runs;

FUNCTION Cell cell_at(Job job, int row, int column, GLOBAL const u8* query, GLOBAL const u8* target,
                      GLOBAL const u32* moves, GLOBAL const int* matrix, int definite_letters) {
  const int lane = row / ROWS % LANES, step = column - pass_start(job, row - row % PASS_ROWS);
  Cell cell = {NOT_FILLED, 0};
  if (row >= 0 && step >= 0 && step < pass_width(job)) {
    const int a = query[row], b = target[column], shift = 4 * (WORD_ROWS - 1 - row % WORD_ROWS);
    cell.moves = moves[move_word(job, row, step + lane, lane)] >> shift & 15;
    cell.moves |= a == b && a < definite_letters ? SAME_LETTERS : 0;
    cell.score = matrix[a * LETTERS + b];
  }
  return cell;
}

FUNCTION void take(Path* path, Runs* runs, int operation, int length) {
  if (operation != DELETION) path->row -= length;
  if (operation != INSERTION) path->column -= length;
  if (runs->last == 0 || (runs->last & 3) != operation) {
    if (runs->last && THREAD % LANES == 0) runs->end[-runs->count] = runs->last;
    runs->last = operation, runs->count++;
  }
  runs->last += 4 * length;
}

// Takes the step from this cell, and says whether it went in the direction `ahead`.
FUNCTION bool step_back(Path* path, Runs* runs, Job job, Cell cell, int ahead, int open, int extend) {
  const int source = path->gap != NO_GAP ? path->gap : source_of(cell.moves);
  if (source == DIAGONAL) {
    path->score += cell.score;
  } else {
    const bool goes_on = cell.moves & (source == DELETION ? DELETION_GOES_ON : INSERTION_GOES_ON);
    path->score -= goes_on ? extend : open + extend;
    path->gap = goes_on ? source : NO_GAP;
  }
  take(path, runs, source == DIAGONAL && cell.moves & SAME_LETTERS ? IDENTICAL : source, 1);
  path->stopped = LOCAL && path->gap == NO_GAP && path->score == job.score;
  return source == ahead && !path->stopped;
}

// Each walk begins in `gap`, which is NO_GAP unless it comes from another region of a large pair.
// Runs go to a stretch of `loose_runs` as long as any path, and then are packed, so that only what
// is used crosses the bus. `taken` counts what has been given out of each.
KERNEL(THREADS, 1) walk(
    GLOBAL int* status, ARRAY(const Job, jobs), ARRAY(const int, order), ARRAY(const Scratch, scratch),
    ARRAY(const u8, queries), ARRAY(const u8, targets), ARRAY(const int, matrix), ARRAY(const u32, moves),
    ARRAY(Path, paths), ARRAY(int, loose_runs), ARRAY(int, packed_runs), ARRAY(int, taken), i64 job_count,
    i64 gap, i64 definite_letters, i64 open, i64 extend) {
  SHARED_VARIABLE Cell fetched[LANES];
  const int lane = THREAD % LANES;
  const i64 at = BLOCK * JOBS_PER_BLOCK + THREAD / LANES, first_move = scratch[BLOCK].moves;
  const int number = at < job_count ? order[at] : 0;
  const Job job = jobs[number];
  const int most_runs = min_int(job.rows + job.columns, 2 * min_int(job.rows, job.columns) + 1);
  const int wanted = at < job_count && lane == 0 ? atomic_add_int(taken + 1, most_runs) : 0;
  const int loose = HOLDS(loose_runs, wanted, at < job_count ? most_runs : 0) ? wanted : 0;
  const bool fits = at < job_count && HOLDS(queries, job.query, job.rows) &&
                    HOLDS(targets, job.target, job.columns) && HOLDS(moves, first_move, move_words(job)) &&
                    HOLDS(loose_runs, 0, most_runs);

  Path path = {0, job.rows, job.columns, (int)gap, !fits, 0, 0};
  Runs runs = {loose_runs + loose + most_runs, 0, 0};
  while (path.row > 0 && path.column > 0 && !path.stopped) {
    const int ahead = path.gap != NO_GAP ? path.gap : DIAGONAL;
    const Cell own = cell_at(job, path.row - 1 - (ahead != DELETION) * lane,
                             path.column - 1 - (ahead != INSERTION) * lane, queries + job.query,
                             targets + job.target, moves + first_move + THREAD / LANES, matrix,
                             (int)definite_letters);
    if (LANES > 1) fetched[lane] = own;
    lanes_barrier();
    for (int next = 0; next < LANES; next++) {
      const Cell cell = LANES > 1 ? fetched[next] : own;
      if (cell.moves & NOT_FILLED) path.stopped = next == 0;  // only wrong moves lead there
      if (cell.moves & NOT_FILLED || !step_back(&path, &runs, job, cell, ahead, (int)open, (int)extend)) break;
    }
    lanes_barrier();
  }

  if (!fits || lane > 0) return;
  const int rest = path.row + path.column;
  if (!path.stopped && rest && !(job.flags & (path.row > 0 ? FREE_LEFT : FREE_TOP))) {
    path.score -= open + (i64)rest * extend;  // along a border that is not free, the rest is one gap
    take(&path, &runs, path.row > 0 ? INSERTION : DELETION, rest);
  }
  if (runs.last) runs.end[-runs.count] = runs.last;
  path.runs = runs.count, path.first_run = atomic_add_int(taken, runs.count);
  if (!HOLDS(packed_runs, path.first_run, path.runs) || !HOLDS(paths, number, 1)) return;
  for (int run = 0; run < path.runs; run++) packed_runs[path.first_run + run] = runs.end[run - path.runs];
  paths[number] = path;
}
