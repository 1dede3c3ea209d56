// Regions of large pairs, each spread over the device. A launch fills one anti-diagonal of tiles in
// every region, and leaves out the tiles in which no cell can be alive.
#include "pruning.h"
#include "walk.h"

// A region's own flag. The other regions lead to a known cell, so no end may raise their goal.
#define SEEKS_END 128

// Its letters and blocked cells, and then offsets in the arena:
//   stamps   for each column of tiles and then each row, the diagonal that its latest border is for
//   ends     the best in each row of tiles, in two items
//   log      the index of walk.h, then every `row_spacing`th row from the top border on, each with
//            an unused item for column 0
//   sides    every `column_spacing`th column, from the left border on
//   top, left, corners   the latest borders, and H above each stripe's left border
//   runs, moves   for the walk
// The goal is as for the region's first row, and every letter has the same value.
typedef struct ALIGNED(16) {
  i64 query, target, first_key, keys, first_diagonal, last_diagonal;
  i64 stamps, ends, log, sides, top, left, corners, runs, moves, stop;
  i64 goal_rows, goal_diagonal, right_cost, left_cost;
  int rows, columns, flags, tile_rows, tile_columns, row_spacing, column_spacing;
  int least, first_tile_row, walks;  // no tile above that row is alive any more
  Walk walk;
} Region;

#define REGION_PARAMETERS \
  GLOBAL int* status, ARRAY(u8, packet), ARRAY(const u8, letters), ARRAY(Border, arena), ARRAY(const i64, blocked)

// The packet holds the scoring, and then the regions.
FUNCTION GLOBAL Region* region_in(GLOBAL u8* packet, i64 number) {
  return (GLOBAL Region*)((GLOBAL Scoring*)packet + 1) + number;
}

#define HOLDS_REGION(region)                                                                        \
  (HOLDS(letters, region->query, region->rows * (i64)sizeof(Position)) &&                            \
   HOLDS(letters, region->target, region->columns) &&                                                \
   HOLDS(blocked, region->first_key, region->keys) && HOLDS(arena, region->stamps, region->stop - region->stamps))

FUNCTION Pair pair_in(GLOBAL const Region* region, Scheme scheme, GLOBAL const u8* letters, GLOBAL const i64* keys) {
  const Blocked blocked = {keys + region->first_key, region->keys, region->first_diagonal, region->last_diagonal};
  return pair_of(scheme, (GLOBAL const Position*)(letters + region->query), letters + region->target, region->rows,
                 region->columns, region->flags, region->flags & REVERSE, false, blocked);
}

FUNCTION Goal goal_in_row(GLOBAL const Region* region, int value, int least, int row) {
  const Goal goal = {least, (region->goal_rows - row) * value, region->goal_diagonal + row, region->right_cost, region->left_cost};
  return goal;
}

FUNCTION GLOBAL Border* kept_row(GLOBAL const Region* region, GLOBAL Border* arena, int row) {
  const i64 index = 2 * (i64)(region->rows / region->row_spacing + 1);
  return arena + region->log + index + (i64)(row / region->row_spacing) * (region->columns + 1);
}

// Rows and columns after the first, up to the last. `top` and `left` are null where no tile was filled.
typedef struct { int first_row, last_row, first_column, last_column; GLOBAL const Border *top, *left; } Tile;

// The best that this lane's part of the borders, or a fresh start, can lead to.
FUNCTION i64 prospect_of(GLOBAL const Region* region, Tile tile, int corner, int value) {
  const Goal goal = goal_in_row(region, value, 0, tile.first_row);
  i64 best = tile.left ? corner + most_to_follow(goal, tile.first_column) : -FAR;
  if (LOCAL) {
    const i64 nearest = max_long(min_long(goal.diagonal, tile.last_column), tile.first_column - (tile.last_row - tile.first_row));
    best = max_long(best, most_to_follow(goal, nearest));
  }
  for (int column = tile.first_column + 1 + LANE; tile.top && column <= tile.last_column; column += LANES)
    best = max_long(best, tile.top[column].H + most_to_follow(goal, column));
  for (int row = tile.first_row + 1 + LANE; tile.left && row <= tile.last_row; row += LANES)
    best = max_long(best, tile.left[row].H + most_to_follow(goal_in_row(region, value, 0, row), tile.first_column));
  return best;
}

// Copies a border after `first` up to `last`, or the floor if it is null. Returns this lane's highest.
FUNCTION int keep(GLOBAL Border* kept, GLOBAL const Border* border, Border floor, int first, int last) {
  int highest = NO_SCORE;
  for (int at = first + 1 + LANE; at <= last; at += LANES) {
    const Border cell = border ? border[at] : floor;
    kept[at] = cell, highest = max_int(highest, cell.H);
  }
  return highest;
}

FUNCTION void keep_side(GLOBAL const Region* region, GLOBAL Border* arena, Tile tile, GLOBAL const Border* side, Border floor) {
  if (tile.last_column % region->column_spacing) return;
  const i64 offset = (i64)(tile.last_column / region->column_spacing) * (region->rows + 1);
  keep(arena + region->sides + offset, side, floor, tile.first_row, tile.last_row);
}

FUNCTION void fill_tile(GLOBAL Region* region, GLOBAL Border* arena, Tile tile, int tile_row, Pair pair, Scheme scheme) {
  GLOBAL Border *const top = arena + region->top, *const left = arena + region->left, *const corners = arena + region->corners;
  GLOBAL End* const end = (GLOBAL End*)(arena + region->ends + 2 * tile_row);
  const Border floor = closed_border(scheme, scheme.floor);
  End best = *end;
  for (int row = tile.first_row; row < tile.last_row; row += STRIPE_ROWS) {
    GLOBAL const Border* const above = row > tile.first_row ? top : tile.top;
    const Line line = stored_line(scheme, above ? above + 1 : 0, 1, above ? pair.columns : 0, 0);
    const int corner = !tile.left ? scheme.floor : tile.first_column ? corners[row / STRIPE_ROWS].H : tile.left[row].H;
    const Border next_corner = line_at(line, scheme, tile.last_column);
    const Stripe stripe = {row, tile.first_column, tile.last_column, corner, 0, line, tile.left, left, top + tile.first_column + 1, 0};
    best = fill_stripe(pair, scheme, stripe, best, false);

    const int next_row = row + STRIPE_ROWS;
    const bool kept = next_row % region->row_spacing == 0 && next_row <= pair.rows;
    const int own = kept ? keep(kept_row(region, arena, next_row), top, floor, tile.first_column, tile.last_column) : NO_SCORE;
    const int highest = (int)lanes_max(scheme, own);
    if (LANE == 0) {
      corners[row / STRIPE_ROWS] = next_corner;
      GLOBAL Border* const entry = arena + region->log + 2 * (i64)(next_row / region->row_spacing);
      if (kept) entry->gap = max_int(entry->gap, highest);
    }
  }
  keep_side(region, arena, tile, left, floor);
  if (LANE == 0) {
    *end = best;
    if (region->flags & SEEKS_END) atomic_max_int(&region->least, best.score);
  }
}

// Blocks take turns among the regions, from each one's first tile on this diagonal.
PAIR_KERNEL fill_tiles(REGION_PARAMETERS, i64 regions, i64 diagonal) {
  SHARED_VARIABLE Board board;
  LANE_EXCHANGE(int, exchange);
  GLOBAL const Scoring* const scoring = (GLOBAL const Scoring*)packet;
  GLOBAL Region* const region = region_in(packet, (int)BLOCK % (int)regions);
  const int across = (region->columns - 1) / region->tile_columns + 1;
  const int tile_row = max_int((int)diagonal - across + 1, region->first_tile_row) + (int)BLOCK / (int)regions;
  const int tile_column = (int)diagonal - tile_row;
  if (tile_column < 0 || (i64)tile_row * region->tile_rows >= region->rows || !HOLDS_REGION(region)) return;

  GLOBAL int* const stamps = (GLOBAL int*)(arena + region->stamps);
  Tile tile = {tile_row * region->tile_rows, 0, tile_column * region->tile_columns, 0, 0, 0};
  tile.last_row = min_int(tile.first_row + region->tile_rows, region->rows);
  tile.last_column = min_int(tile.first_column + region->tile_columns, region->columns);
  tile.top = tile_row == 0 ? kept_row(region, arena, 0) : stamps[tile_column] == diagonal ? arena + region->top : 0;
  tile.left = tile_column == 0 ? arena + region->sides : stamps[across + tile_row] == diagonal ? arena + region->left : 0;
  const int corner = !tile.left ? 0 : tile_column ? arena[region->corners + tile.first_row / STRIPE_ROWS].H : tile.left[tile.first_row].H;
  // Other blocks raise `least` meanwhile, so the lanes must agree on the outcome.
  const Scheme bare = bare_scheme(scoring, &board, exchange);
  const bool alive = lanes_max(bare, prospect_of(region, tile, corner, scoring->most_value) >= region->least);

  if (alive) {
    const Scheme scheme = opened_scheme(scoring, false, &board, exchange);
    fill_tile(region, arena, tile, tile_row, pair_in(region, scheme, letters, blocked), scheme);
    if (LANE == 0) stamps[tile_column] = stamps[across + tile_row] = (int)diagonal + 1;
  } else {
    const Border floor = closed_border(bare, bare.floor);
    const int spacing = region->row_spacing;
    for (int row = tile.first_row / spacing * spacing + spacing; row <= tile.last_row; row += spacing)
      keep(kept_row(region, arena, row), 0, floor, tile.first_column, tile.last_column);
    keep_side(region, arena, tile, 0, floor);
  }
}

// A block for each region. Those that `walk` have kept the line above every stripe.
PAIR_KERNEL walk_regions(REGION_PARAMETERS) {
  SHARED_VARIABLE Board board;
  LANE_EXCHANGE(int, exchange);
  GLOBAL Region* const region = region_in(packet, BLOCK);
  const Scheme scheme = opened_scheme((GLOBAL const Scoring*)packet, false, &board, exchange);
  Walk walk = region->walk;
  walk.stopped = !region->walks || !HOLDS_REGION(region);
  walk_back(&walk, arena + region->runs, pair_in(region, scheme, letters, blocked), scheme, arena + region->log,
            arena + region->sides, arena + region->moves, region->stop - region->moves);
  close_run(&walk, arena + region->runs);
  lanes_barrier();
  if (LANE == 0) region->walk = walk;
}
