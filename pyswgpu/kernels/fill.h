// The 32-bit recurrence for one given pair. With TRACE it records every cell's moves, and without
// it finds where the best alignment ends. A block is one wavefront of LANES threads. With BLOCKING,
// which is for local alignment, the letters of some cells may not be aligned with each other.
#include "moves.h"

#define PADDING 0  // the row letter below a query's end; none of its scores is positive

// A border cell: H, and the score of the gap that crosses the border there.
typedef struct ALIGNED(8) { int H, gap; } Border;

// Rows [first_row, end_row) and columns [first_column, end_column) of a job's rectangle.
typedef struct { int first_row, end_row, first_column, end_column; } Tile;

// No gap crosses the matrix's own border. Giving it the score at which extending ties with
// opening says so without a minus infinity that could wrap.
FUNCTION Border outer_border(bool is_free, int distance, int open, int extend) {
  const int H = is_free || distance == 0 ? 0 : -open - distance * extend;
  const Border border = {H, H - open};
  return border;
}

FUNCTION End no_end(void) {
  const End end = {-2147483647 - 1, 0, 0, 0};
  return end;
}

// Offers the cells of one lane's column at which the job's alignment may end.
FUNCTION End better_end(End best, const int* H, Job job, int rows_above, int column) {
  const bool last_column = column == job.columns;
  const bool any_row = LOCAL || (last_column && job.flags & ENDS_IN_LAST_COLUMN);
  const bool last_row = job.flags & ENDS_IN_LAST_ROW || (last_column && job.flags & ENDS_IN_CORNER);
  if (LOCAL) {
    int highest = H[0];
    UNROLL for (int r = 1; r < PAIR_ROWS; r++) highest = max_int(highest, H[r]);
    if (highest < max_int(best.score, 1)) return best;
  } else if (!any_row && !(last_row && rows_above + PAIR_ROWS >= job.rows)) {
    return best;
  }
  UNROLL for (int r = 0; r < PAIR_ROWS; r++) {
    const End end = {H[r], rows_above + r + 1, column, column};
    if (any_row ? end.row > job.rows : end.row != job.rows) continue;
    // Cells come in the tie rule's order, so the first of equals stays.
    if (end.score + LAST_END > best.score) best = end;
    if (end.score == best.score) best.last_column = column;
  }
  return best;
}

// A blocked cell's key is this, times 8, plus its row within the lane. A job's keys are sorted.
FUNCTION i64 blocked_place(int rows_above, int column) {
  return ((i64)(rows_above / PAIR_ROWS) << 31) + column;
}

FUNCTION i64 first_blocked_from(Job job, GLOBAL const i64* blocked, i64 place) {
  i64 low = job.first_blocked, high = job.end_blocked;
  while (low < high) {
    const i64 middle = (low + high) / 2;
    if (blocked[middle] >> 3 < place) low = middle + 1;
    else high = middle;
  }
  return low;
}

// `top` is the row above, replaced by the row below. `left` and `corners` (H above each lane's
// rows) are replaced likewise. Where they are null, the tile starts at the matrix's own borders.
FUNCTION End fill_tile(Job job, Tile tile, GLOBAL const u8* query, GLOBAL const u8* target,
                       SHARED const int* matrix, int open, int extend, GLOBAL Border* top,
                       GLOBAL Border* left, GLOBAL int* corners, GLOBAL u32* moves,
                       GLOBAL const i64* blocked, SHARED int* exchange) {
  const int lane = THREAD, first_gap = open + extend;
  const int columns = tile.end_column - tile.first_column;
  End best = no_end();
  for (int pass_row = tile.first_row; pass_row < tile.end_row; pass_row += PASS_ROWS) {
    const int rows_above = pass_row + lane * PAIR_ROWS;
    const bool has_rows = rows_above < job.rows;
    int H[PAIR_ROWS], E[PAIR_ROWS], scores[PAIR_ROWS], F = 0;
    UNROLL for (int r = 0; r < PAIR_ROWS; r++) {
      const int row = min_int(rows_above + r, job.rows - 1);
      const Border border = left ? left[row] : outer_border(job.flags & FREE_LEFT, row + 1, open, extend);
      H[r] = border.H, E[r] = border.gap;
      scores[r] = (rows_above + r < job.rows ? query[row] : PADDING) * LETTERS;
    }
    int corner = 0;
    if (has_rows)
      corner = left ? corners[rows_above / PAIR_ROWS]
                    : outer_border(job.flags & FREE_LEFT, rows_above, open, extend).H;
    const bool reads_top = lane == 0 && (left || pass_row > 0);
    const bool writes_top = lane == LANES - 1 && (left || pass_row + PASS_ROWS < job.rows);
    block_barrier();  // padding rows read the last row's border, which another lane replaces

    End found = no_end();
    Border stored = {0, 0};
    if (reads_top) stored = top[tile.first_column];
    int letter = target[tile.first_column];
    i64 next_blocked =
        BLOCKING ? first_blocked_from(job, blocked, blocked_place(rows_above, tile.first_column)) : 0;
    NO_UNROLL for (int step = 0; step < columns + LANES - 1; step++) {
      const int column = tile.first_column + step - lane;
      Border above = {H[PAIR_ROWS - 1], F};
      FROM_LANE_ABOVE(exchange, above.H, above.gap);
      if (has_rows && column >= tile.first_column && column < tile.end_column) {
        if (lane == 0)
          above = reads_top ? stored : outer_border(job.flags & FREE_TOP, column + 1, open, extend);
        SHARED const int* const against_letter = matrix + letter;
        if (column + 1 < tile.end_column) {  // loads run one step ahead of their use
          letter = target[column + 1];
          if (reads_top) stored = top[column + 1];
        }
        int blocked_rows = 0;
        while (BLOCKING && next_blocked < job.end_blocked &&
               blocked[next_blocked] >> 3 == blocked_place(rows_above, column))
          blocked_rows |= 1 << (int)(blocked[next_blocked++] & 7);
        int up = above.H, before = corner;
        u32 word = 0;
        corner = up, F = above.gap;
        UNROLL for (int r = 0; r < PAIR_ROWS; r++) {
          const int diagonal = blocked_rows >> r & 1 ? 0 : before + against_letter[scores[r]];
          const int new_deletion = H[r] - first_gap, new_insertion = up - first_gap;
          E[r] = max_int(E[r] - extend, new_deletion);
          F = max_int(F - extend, new_insertion);
          before = H[r];
          up = H[r] = max_int(max_int(LOCAL ? max_int(diagonal, 0) : diagonal, E[r]), F);
          if (TRACE)
            word |= (source_of(up, diagonal, E[r], F) | (E[r] == new_deletion ? DELETION_OPENS : 0) |
                     (F == new_insertion ? INSERTION_OPENS : 0)) << 4 * r;
        }
        if (TRACE) moves[move_word(rows_above, column, job.columns)] = word;
        else found = better_end(found, H, job, rows_above, column + 1);
        if (writes_top) {
          const Border below = {up, F};
          top[column] = below;
        }
      }
    }
    best = better_of(best, found);

    if (left && has_rows) {
      corners[rows_above / PAIR_ROWS] = corner;
      UNROLL for (int r = 0; r < PAIR_ROWS; r++) {
        const Border border = {H[r], E[r]};
        if (rows_above + r < job.rows) left[rows_above + r] = border;
      }
    }
    block_barrier();
  }
  return best;
}

// Fills one tile for each block. With `tile_rows` 0, block b takes the whole of job b. Otherwise
// there is one job, with borders given, and the blocks take the tiles of one anti-diagonal, from
// tile row `first_tile_row` down. `ends` keeps the best end of each job or tile row.
KERNEL(LANES, 1) fill(GLOBAL int* status, ARRAY(const Job, jobs), ARRAY(const u8, queries),
                      ARRAY(const u8, targets), ARRAY(const int, matrix), ARRAY(Border, top),
                      ARRAY(Border, left), ARRAY(int, corners), ARRAY(u32, moves), ARRAY(End, ends),
                      ARRAY(const i64, blocked), i64 open, i64 extend, i64 tile_rows,
                      i64 tile_columns, i64 diagonal, i64 first_tile_row) {
  SHARED_VARIABLE int shared_matrix[LETTERS * LETTERS];
  SHARED_VARIABLE End lane_ends[LANES];
  LANE_EXCHANGE(int, exchange);
  for (int at = THREAD; at < LETTERS * LETTERS; at += LANES) shared_matrix[at] = matrix[at];

  const bool tiled = tile_rows > 0;
  const i64 slot = first_tile_row + BLOCK;
  const Job job = jobs[tiled ? 0 : BLOCK];
  Tile tile = {0, job.rows, 0, job.columns};
  if (tiled) {
    tile.first_row = (int)(slot * tile_rows);
    tile.end_row = min_int(tile.first_row + (int)tile_rows, job.rows);
    tile.first_column = (int)((diagonal - slot) * tile_columns);
    tile.end_column = min_int(tile.first_column + (int)tile_columns, job.columns);
  }
  const bool fits =
      HOLDS(queries, job.query, job.rows) && HOLDS(targets, job.target, job.columns) &&
      HOLDS(top, job.edges, tiled || job.rows > PASS_ROWS ? job.columns : 0) &&
      HOLDS(blocked, job.first_blocked, job.end_blocked - job.first_blocked) &&
      HOLDS(left, 0, tiled ? job.rows : 0) &&
      HOLDS(corners, 0, tiled ? (job.rows + PAIR_ROWS - 1) / PAIR_ROWS : 0) &&
      (TRACE ? HOLDS(moves, job.moves, move_words(job.rows, job.columns)) : HOLDS(ends, slot, 1));
  if (!fits || job.columns == 0) tile.end_row = 0;
  block_barrier();

  lane_ends[THREAD] = fill_tile(job, tile, queries + job.query, targets + job.target, shared_matrix,
                                (int)open, (int)extend, top + job.edges, tiled ? left : 0, corners,
                                moves + job.moves, blocked, exchange);
  block_barrier();
  if (!TRACE && fits && THREAD == 0) {
    End best = tile.first_column > 0 ? ends[slot] : no_end();
    for (int lane = 0; lane < LANES; lane++) best = better_of(best, lane_ends[lane]);
    ends[slot] = best;
  }
}
