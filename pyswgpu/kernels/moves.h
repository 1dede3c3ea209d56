// Jobs, the tie rule, and the four bits a cell keeps of it for the walk back.
//
// LANES threads share a job, with ROWS rows each in a pass. A block is either one job's wavefront,
// or THREADS jobs with one lane each. The tie rule is FIRST_MOVE, SECOND_MOVE and LAST_END.
// Without HUGE_SCORES there are spare bits for two shortcuts.

#define PASS_ROWS (ROWS * LANES)
#define JOBS_PER_BLOCK (THREADS / LANES)
#define WORD_ROWS 8  // their moves fill one word

// Where a cell's score came from. A deletion uses a target letter, an insertion a query letter.
#define DIAGONAL 1
#define DELETION 2
#define INSERTION 3
#define THIRD_MOVE (DIAGONAL + DELETION + INSERTION - FIRST_MOVE - SECOND_MOVE)

// A cell's four bits. The gaps' say that the gap through this cell opened further back.
#define NOT_FIRST_MOVE 8
#define NOT_SECOND_MOVE 4
#define DELETION_GOES_ON 2
#define INSERTION_GOES_ON 1

// A job's flags. Its rows are the query's letters and its columns the target's.
#define FREE_TOP 1
#define FREE_LEFT 2
#define ENDS_IN_LAST_ROW 4
#define ENDS_IN_LAST_COLUMN 8
#define ENDS_IN_CORNER 16
// The bits above those: only cells within so many diagonals of the last cell are needed.
#define BAND(job) ((job).flags >> 5)

// Offsets of a rectangle's letters. A walk back has `score` to account for.
typedef struct ALIGNED(16) { i64 query, target; int rows, columns, flags, score; } Job;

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

// Appends the sign of a - b: two instructions, where a comparison would take four.
FUNCTION u32 with_bit(u32 word, int a, int b) {
#if HUGE_SCORES
  return word << 1 | (a < b);
#else
  return word << 1 | ((u32)a - (u32)b) >> 31;
#endif
}

// Appends a cell's bits. A word's first row ends up in its highest four.
FUNCTION u32 with_moves(u32 word, int H, int diagonal, int E, int F, int new_E, int new_F) {
  const int scores[] = {0, diagonal, E, F};
  word = with_bit(with_bit(word, scores[FIRST_MOVE], H), scores[SECOND_MOVE], H);
  return with_bit(with_bit(word, new_E, E), new_F, F);
}

FUNCTION int source_of(int moves) {
  return !(moves & NOT_FIRST_MOVE) ? FIRST_MOVE : !(moves & NOT_SECOND_MOVE) ? SECOND_MOVE : THIRD_MOVE;
}

FUNCTION void lanes_barrier(void) {
#if LANES > 1
  block_barrier();
#endif
}

// Each pass covers this many columns, from `pass_start` on.
FUNCTION int pass_width(Job job) { return min_int(job.columns, PASS_ROWS + 2 * BAND(job)); }

FUNCTION int pass_start(Job job, int pass_row) {
  const int start = pass_row + job.columns - job.rows - BAND(job);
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
