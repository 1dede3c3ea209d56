// The tie rule, and the four bits a cell keeps of it for the walk back.

#define PAIR_ROWS 8  // a lane's rows: their moves fill one word
#define PASS_ROWS (PAIR_ROWS * LANES)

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

// Offsets of a rectangle's letters, of its row between passes, of its moves and of its blocked
// cells. `gap` is the gap that the walk back is in when it enters, or STOP.
typedef struct {
  i64 query, target, edges, moves, first_blocked, end_blocked;
  int rows, columns, flags, gap;
} Job;

// The first cell, 1-based, with the best score. No cell beyond `last_column` has that score.
typedef struct { int score, row, column, last_column; } End;

FUNCTION End better_of(End a, End b) {
  if (a.score != b.score) return a.score > b.score ? a : b;
  End first = (a.column != b.column ? a.column < b.column : a.row < b.row) != LAST_END ? a : b;
  first.last_column = max_int(a.last_column, b.last_column);
  return first;
}

FUNCTION u32 source_of(int H, int diagonal, int E, int F) {
  if (LOCAL && H == 0) return STOP;
  const int scores[] = {0, diagonal, E, F};
  return H == scores[FIRST_MOVE] ? FIRST_MOVE : H == scores[SECOND_MOVE] ? SECOND_MOVE : 6 - FIRST_MOVE - SECOND_MOVE;
}

// Words lie in the order the wavefront makes them, so that its stores coalesce. 0-based.
FUNCTION i64 move_word(int row, int column, int columns) {
  const int lane = row / PAIR_ROWS % LANES;
  return ((i64)(row / PASS_ROWS) * (columns + LANES - 1) + column + lane) * LANES + lane;
}

FUNCTION i64 move_words(int rows, int columns) {
  return (i64)((rows + PASS_ROWS - 1) / PASS_ROWS) * (columns + LANES - 1) * LANES;
}
