// Jobs, the tie rule, and the four bits a cell keeps of it for the walk back.
//
// LANES threads share a job, with ROWS rows each in a pass. A block is either one job's wavefront,
// or THREADS jobs with one lane each. The tie rule is FIRST_MOVE, SECOND_MOVE and LAST_END.

#define PASS_ROWS (ROWS * LANES)
#define JOBS_PER_BLOCK (THREADS / LANES)
#define WORD_ROWS 8  // their moves fill one word

// Where a cell's score came from. A deletion uses a target letter, an insertion a query letter.
#define STOP 0
#define DIAGONAL 1
#define DELETION 2
#define INSERTION 3
#define SOURCE_BITS 3
// The gap through this cell opens here, rather than further back.
#define DELETION_OPENS 4
#define INSERTION_OPENS 8

// A job's flags. Its rows are the query's letters and its columns the target's.
#define FREE_TOP 1
#define FREE_LEFT 2
#define ENDS_IN_LAST_ROW 4
#define ENDS_IN_LAST_COLUMN 8
#define ENDS_IN_CORNER 16

// Offsets of a rectangle's letters. Only cells within `band` diagonals of its last cell are needed.
typedef struct ALIGNED(16) { i64 query, target; int rows, columns, band, flags; } Job;

// Offsets of a block's rows between passes and of its moves. Its threads' items alternate in both.
typedef struct { i64 edges, moves; } Scratch;

// The cell, 1-based, with the best score. No cell beyond `last_column` has that score.
typedef struct ALIGNED(16) { int score, row, column, last_column; } End;

FUNCTION End better_of(End a, End b) {
  if (a.score != b.score) return a.score > b.score ? a : b;
  const bool a_is_first = a.column != b.column ? a.column < b.column : a.row < b.row;
  End chosen = a_is_first != LAST_END ? a : b;
  chosen.last_column = max_int(a.last_column, b.last_column);
  return chosen;
}

FUNCTION u32 source_of(int H, int diagonal, int E, int F) {
  const int scores[] = {0, diagonal, E, F};
  const u32 last_move = DIAGONAL + DELETION + INSERTION - FIRST_MOVE - SECOND_MOVE;
  if (LOCAL && H == 0) return STOP;
  return H == scores[FIRST_MOVE] ? FIRST_MOVE : H == scores[SECOND_MOVE] ? SECOND_MOVE : last_move;
}

// Each pass covers this many columns, from `pass_start` on.
FUNCTION int pass_width(Job job) { return min_int(job.columns, PASS_ROWS + 2 * job.band); }

FUNCTION int pass_start(Job job, int pass_row) {
  const int start = pass_row + job.columns - job.rows - job.band;
  return max_int(min_int(start, job.columns - pass_width(job)), 0);
}

// Words lie in the order a block makes them, so that its stores coalesce. `step` counts from the
// pass's start, and `thread` is the one that holds the row. 0-based.
FUNCTION i64 move_word(Job job, int row, int step, int thread) {
  const i64 steps_before = (i64)(row / PASS_ROWS) * (pass_width(job) + LANES - 1) + step;
  return (steps_before * (ROWS / WORD_ROWS) + row % ROWS / WORD_ROWS) * THREADS + thread;
}

FUNCTION i64 move_words(Job job) {
  return move_word(job, (job.rows + PASS_ROWS - 1) / PASS_ROWS * PASS_ROWS, 0, 0);
}
