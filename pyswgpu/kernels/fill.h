// The 32-bit recurrence for given pairs. With TRACE it records every cell's moves, and without it
// finds where the best alignment ends. With BLOCKING, which is for local alignment, the letters of
// some cells may not be aligned with each other.
#include "moves.h"
#include "ends.h"

#define PADDING 0  // the row letter below a query's end

// A border cell: H, and the score of the gap that crosses the border there.
typedef struct ALIGNED(8) { int H, gap; } Border;

// Rows [first_row, end_row) and columns [first_column, end_column) of a job's rectangle.
typedef struct { int first_row, end_row, first_column, end_column; } Tile;

// A job's blocked cells, as sorted keys: `blocked_place` times 32, plus the row within the lane.
typedef struct { GLOBAL const i64* keys; i64 count; } Blocked;

// No gap crosses the matrix's own border. Giving it the score at which extending ties with
// opening says so without a minus infinity that could wrap.
FUNCTION Border outer_border(bool is_free, int distance, int open, int extend) {
  const int H = LOCAL || is_free || distance == 0 ? 0 : -open - distance * extend;
  const Border border = {H, H - open};
  return border;
}

FUNCTION i64 blocked_place(int rows_above, int column) {
  return ((i64)(rows_above / ROWS) << 31) + column;
}

FUNCTION i64 first_blocked_from(Blocked blocked, i64 place) {
  i64 low = 0, high = blocked.count;
  while (low < high) {
    const i64 middle = (low + high) / 2;
    if (blocked.keys[middle] >> 5 < place) low = middle + 1;
    else high = middle;
  }
  return low;
}

// `top` is the row above, replaced by the row below. `left` and `corners` (H above each lane's
// rows) are replaced likewise. Where they are null, the tile starts at the matrix's own borders,
// and the edges of a band count as such. `matrix` has the price of a gap's first letter added.
FUNCTION End fill_tile(Job job, Tile tile, GLOBAL const u8* query, GLOBAL const u8* target,
                       SHARED const int* matrix, int open, int extend, GLOBAL Border* top,
                       GLOBAL Border* left, GLOBAL int* corners, GLOBAL u32* moves, Blocked blocked,
                       SHARED int* exchange) {
  const int lane = THREAD % LANES, first_gap = open + extend;
  const int width = min_int(tile.end_column - tile.first_column, pass_width(job));
  End best = no_end();
  for (int pass_row = tile.first_row; pass_row < tile.end_row; pass_row += PASS_ROWS) {
    const int rows_above = pass_row + lane * ROWS;
    const bool has_rows = rows_above < job.rows;
    const int start = tile.first_column + pass_start(job, pass_row), stop = start + width;
    // The columns of `top` that this lane reads: those of the pass before.
    const int top_start = tile.first_column + pass_start(job, pass_row - PASS_ROWS);
    const int top_stop = lane == 0 && (left || pass_row > 0) ? top_start + width : 0;
    const bool writes_top = lane == LANES - 1 && (left || pass_row + PASS_ROWS < job.rows);

    // H is held as `opened`, less `first_gap`, which is the form that E and F need.
    int opened[ROWS], E[ROWS], F = 0, corner = 0;
    SHARED const int* scores[ROWS];
    UNROLL for (int r = 0; r < ROWS; r++) {
      const int row = min_int(rows_above + r, job.rows - 1);
      const Border border = left ? left[row] : outer_border(job.flags & FREE_LEFT, row + 1, open, extend);
      opened[r] = border.H - first_gap, E[r] = border.gap;
      scores[r] = matrix + (rows_above + r < job.rows ? query[row] : PADDING) * LETTERS;
    }
    if (has_rows && left) corner = corners[rows_above / ROWS];
    else if (top_stop && start > top_start) corner = top[(i64)(start - 1) * JOBS_PER_BLOCK].H;
    else if (has_rows) corner = outer_border(job.flags & FREE_LEFT, rows_above, open, extend).H;
    lanes_barrier();  // padding rows read the last row's border, which another lane replaces

    End found = no_end();
    Border stored = {0, 0};
    if (start < top_stop) stored = top[(i64)start * JOBS_PER_BLOCK];
    int next_letter = target[start];
    i64 next_blocked = BLOCKING ? first_blocked_from(blocked, blocked_place(rows_above, start)) : 0;
    NO_UNROLL for (int step = 0; step < width + LANES - 1; step++) {
      const int column = start + step - lane;
      Border above = {opened[ROWS - 1] + first_gap, F};
      FROM_LANE_ABOVE(exchange, above.H, above.gap);
      if (LANES == 1 || (has_rows && column >= start && column < stop)) {
        if (lane == 0)
          above = column < top_stop ? stored : outer_border(job.flags & FREE_TOP, column + 1, open, extend);
        const int letter = next_letter;
        if (column + 1 < stop) {  // loads run one step ahead of their use
          next_letter = target[column + 1];
          if (column + 1 < top_stop) stored = top[(i64)(column + 1) * JOBS_PER_BLOCK];
        }
        u32 blocked_rows = 0, word = 0;
        while (BLOCKING && next_blocked < blocked.count &&
               blocked.keys[next_blocked] >> 5 == blocked_place(rows_above, column))
          blocked_rows |= 1u << (int)(blocked.keys[next_blocked++] & 31);
        int up = above.H - first_gap, next_diagonal = corner - first_gap + scores[0][letter];
        Key highest = 0;
        corner = above.H, F = above.gap;
        UNROLL for (int r = 0; r < ROWS; r++) {
          const int diagonal = blocked_rows >> r & 1 ? 0 : next_diagonal, before = opened[r];
          if (r + 1 < ROWS) next_diagonal = before + scores[(r + 1) % ROWS][letter];
          E[r] = max_int(E[r] - extend, before);
          F = max_int(F - extend, up);
          const int H = LOCAL ? max_int(max_int(max_int(diagonal, E[r]), F), 0)
                              : max_int(max_int(diagonal, E[r]), F);
          word = with_moves(word, H, diagonal, E[r], F, before, up);
          if (TRACE && r % WORD_ROWS == WORD_ROWS - 1)
            moves[move_word(job, pass_row + r, tile.first_column + step, THREAD)] = word;
          // A best local alignment ends on a diagonal step.
          if (LOCAL && !TRACE) highest = higher_key(highest, diagonal, r);
          up = opened[r] = H - first_gap;
        }
        if (!TRACE)
          found = LOCAL ? better_local_end(found, highest, rows_above, column + 1)
                        : better_border_end(found, opened, first_gap, job, rows_above, column + 1);
        if (writes_top) {
          const Border below = {up + first_gap, F};
          top[(i64)column * JOBS_PER_BLOCK] = below;
        }
      }
    }
    best = better_of(best, found);

    if (left && has_rows) {
      corners[rows_above / ROWS] = corner;
      UNROLL for (int r = 0; r < ROWS; r++) {
        const Border border = {opened[r] + first_gap, E[r]};
        if (rows_above + r < job.rows) left[rows_above + r] = border;
      }
    }
    lanes_barrier();
  }
  return best;
}

// If a tile ends on a multiple of `spacing` short of `size`, copies its part of that border to the
// grid's lines, each of which is `length` long.
FUNCTION void save_line(GLOBAL int* status, ARRAY(Border, lines), GLOBAL const Border* border, int end,
                        int size, int spacing, int length, int first, int last) {
  if (spacing == 0 || end % spacing || end == size) return;
  const i64 line = (i64)(end / spacing - 1) * length;
  if (!HOLDS(lines, line, length)) return;
  for (int at = first + THREAD; at < last; at += THREADS) lines[line + at] = border[at];
}

// With `tile_rows` 0, the blocks take whole jobs, in `order`. Otherwise there is one job, with borders
// given and no band, and the blocks take the tiles of one anti-diagonal, from tile row
// `first_tile_row` down. `ends` keeps the best end of each job or tile row. The grid is the
// borders at every `spacing` rows and columns, unless that is 0.
KERNEL(THREADS, RESIDENT_BLOCKS) fill(
    GLOBAL int* status, ARRAY(const Job, jobs), ARRAY(const int, order), ARRAY(const Scratch, scratch),
    ARRAY(const u8, queries), ARRAY(const u8, targets), ARRAY(const int, matrix), ARRAY(Border, top),
    ARRAY(Border, left), ARRAY(int, corners), ARRAY(u32, moves), ARRAY(End, ends),
    ARRAY(const i64, blocked), ARRAY(const i64, first_blocked), ARRAY(Border, grid_rows),
    ARRAY(Border, grid_columns), i64 job_count, i64 open, i64 extend, i64 spacing, i64 tile_rows,
    i64 tile_columns, i64 diagonal, i64 first_tile_row) {
  SHARED_VARIABLE int shared_matrix[LETTERS * LETTERS];
  SHARED_VARIABLE End lane_ends[LANES];
  LANE_EXCHANGE(int, exchange);
  // A local alignment must lose by running on into padding rows.
  for (int at = THREAD; at < LETTERS * LETTERS; at += THREADS)
    shared_matrix[at] = (at / LETTERS == PADDING ? -LOCAL : matrix[at]) + (int)(open + extend);

  const bool tiled = JOBS_PER_BLOCK == 1 && tile_rows > 0;
  const i64 slot = first_tile_row + BLOCK * JOBS_PER_BLOCK + THREAD / LANES;
  const i64 number = tiled || slot >= job_count ? 0 : order[slot], result = tiled ? slot : number;
  const Job job = jobs[number];
  const Scratch own = scratch[tiled ? 0 : BLOCK];
  const i64 first_key = BLOCKING ? first_blocked[number] : 0;
  const Blocked own_blocked = {blocked + first_key, BLOCKING ? first_blocked[number + 1] - first_key : 0};
  Tile tile = {0, job.rows, 0, job.columns};
  if (tiled) {
    tile.first_row = (int)(slot * tile_rows);
    tile.end_row = min_int(tile.first_row + (int)tile_rows, job.rows);
    tile.first_column = (int)((diagonal - slot) * tile_columns);
    tile.end_column = min_int(tile.first_column + (int)tile_columns, job.columns);
  }
  const bool fits =
      (tiled || slot < job_count) && HOLDS(queries, job.query, job.rows) &&
      HOLDS(targets, job.target, job.columns) && HOLDS(blocked, first_key, own_blocked.count) &&
      HOLDS(top, own.edges, tiled || job.rows > PASS_ROWS ? (i64)job.columns * JOBS_PER_BLOCK : 0) &&
      HOLDS(left, 0, tiled ? job.rows : 0) &&
      HOLDS(corners, 0, tiled ? (job.rows + ROWS - 1) / ROWS : 0) &&
      (TRACE ? HOLDS(moves, own.moves, move_words(job)) : HOLDS(ends, result, 1));
  if (!fits || job.columns == 0) tile.end_row = 0;
  block_barrier();

  End best = fill_tile(job, tile, queries + job.query, targets + job.target, shared_matrix, (int)open,
                       (int)extend, top + own.edges + THREAD / LANES, tiled ? left : 0, corners,
                       moves + own.moves, own_blocked, exchange);
  if (LANES > 1) lane_ends[THREAD] = best;
  lanes_barrier();
  if (!TRACE && fits && tiled) {
    save_line(status, PASS(grid_rows), top, tile.end_row, job.rows, (int)spacing, job.columns,
              tile.first_column, tile.end_column);
    save_line(status, PASS(grid_columns), left, tile.end_column, job.columns, (int)spacing, job.rows,
              tile.first_row, tile.end_row);
  }
  if (!TRACE && fits && THREAD % LANES == 0) {
    for (int lane = 1; lane < LANES; lane++) best = better_of(best, lane_ends[lane]);
    ends[result] = tile.first_column > 0 ? better_of(ends[result], best) : best;
  }
}
