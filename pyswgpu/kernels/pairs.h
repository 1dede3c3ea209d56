// What the kernels for given pairs share. Cell (row, column) comes after so many letters of the
// query and of the target. The matrix is filled in stripes of STRIPE_ROWS rows, from left to right.
//
// LANES threads share a pair, with ROWS rows each. A block is either one pair's lanes, or THREADS
// pairs with one lane each, whose items of scratch memory then alternate.
//
// Cells that are left out count as `floor`, which no true score is below. So every score is a lower
// bound, and exact if a best path to its cell was filled. Without HUGE_SCORES, there are spare bits
// for two shortcuts.
//
// With LONG_GAPS a gap may also be priced by a second pair of costs, which is dearer to open and
// cheaper to extend. Then each direction has two gap scores: of a short gap, and of a long one.
#include "positions.h"

#define STRIPE_ROWS (ROWS * LANES)
#define LANE (THREAD % LANES)
#define PAIRS_PER_BLOCK (THREADS / LANES)
#define ROUND (LANES > 1 ? LANES : 16)  // steps
#define LETTER_RING (LANES > 1 ? 2 * ROUND : ROUND)  // the last lane is nearly a round behind
#define PADDING 0  // the row letter below a query's end
#define NO_SCORE (-2147483647 - 1)
#define FAR ((i64)1 << 60)

// A pair's flags.
#define FREE_TOP 1
#define FREE_LEFT 2
#define ENDS_IN_LAST_ROW 4
#define ENDS_IN_LAST_COLUMN 8
#define ENDS_IN_CORNER 16
#define FORWARD 32
#define REVERSE 64

// Where a cell's score came from. A deletion uses a target letter, an insertion a query letter.
// The tie rule is FIRST_MOVE, SECOND_MOVE and LAST_END.
#define DIAGONAL 1
#define DELETION 2
#define INSERTION 3
#define THIRD_MOVE (DIAGONAL + DELETION + INSERTION - FIRST_MOVE - SECOND_MOVE)

// The four bits that a cell keeps for the walk back. The gaps' say that the gap through this cell
// opened further back. Eight rows fill a word, the first in its highest bits.
#define NOT_FIRST_MOVE 8
#define NOT_SECOND_MOVE 4
#define DELETION_GOES_ON 2
#define INSERTION_GOES_ON 1
#define WORD_ROWS 8
#define STEP_WORDS (STRIPE_ROWS / WORD_ROWS * (1 + LONG_GAPS))

// Long gaps have a second word, with the same two bits for going on, and two that say that the long
// gap beats the short one. Where both give the best score, the short one has no more letters.
#define LONG_DELETION_WINS 8
#define LONG_INSERTION_WINS 4

// H, and the score of the gap that crosses a border at this cell. See `border_of` for LONG_GAPS.
typedef struct ALIGNED(8) { int H, gap; } Border;

// The cell with the best score.
typedef struct { int score, row, column; } End;

// As the host gives it. A query letter scores at most its `value`, which is never below
// `least_value`. `codes` are of each byte, of its complement, and of what is a code already.
// Equal codes below `definite_letters` are identical; if that is -1, any that cost nothing are.
typedef struct ALIGNED(16) {
  int open, extend, floor, definite_letters, least_value, most_value;
#if LONG_GAPS
  int long_open, long_extend, open_bits;
#endif
  u8 codes[3][256];
  int values[LETTERS], matrix[LETTERS * LETTERS];
} Scoring;

// A block's shared memory. `matrix` has the price of a gap's first letter added, and so have the
// rows of its stripe that each thread has `staged`.
typedef struct {
  i64 numbers[LANES];
  Border borders[ROUND * PAIRS_PER_BLOCK];
  End ends[LANES];
  int letters[LETTER_RING * PAIRS_PER_BLOCK], matrix[LETTERS * LETTERS];
  u8 target_codes[256];
#if POSITIONAL && !VECTORS
  short staged[LETTERS][ROWS / 2][THREADS][2];
#endif
} Board;

// Without LONG_GAPS the second pair of costs is the first again. So no letter of a gap ever costs
// less than `long_extend`, which is what pruning counts on.
typedef struct {
  int open, extend, long_open, long_extend, open_bits, floor;
  GLOBAL const Scoring* scoring;
  SHARED Board* board;
  SHARED int* exchange;
} Scheme;

// Cells at which two letters may not be aligned. BLOCKING is 0 for none, or says which fields hold
// them: sorted keys (see `blocked_place`), or a band of diagonals, each a column less a row. With
// BY_BITS, `keys` points to a bit for every key there could be.
#define BY_KEYS 1
#define BY_BAND 2
#define BY_BITS 3
#if ROWS > 8
typedef i64 RowBits;
#else
typedef u8 RowBits;
#endif
typedef struct { GLOBAL const i64* keys; i64 count, first_diagonal, last_diagonal; } Blocked;

// One strand. The query's letters lie `direction` apart, from the strand's first.
typedef struct {
  GLOBAL const Position* query;
  GLOBAL const u8 *query_codes, *target;
  int direction, rows, columns, flags;
  Blocked blocked;
} Pair;

// A row of the matrix, of which `first` to `last` are stored. The other cells hold
// `base - slope * column`, where a slope is that of one gap from the corner. None is above `highest`.
typedef struct { GLOBAL const Border* cells; int first, last, base, slope, highest; } Line;

// The columns after `start` up to `stop`, in the rows after `row`. `corner` is H at (row, start).
// `left` and `right` are indexed by row, and `below` begins after `start`. Each may be null, and
// each output may replace its input. Moves are kept for the columns after `first_kept`.
typedef struct {
  int row, start, stop, corner, first_kept;
  Line above;
  GLOBAL const Border* left;
  GLOBAL Border *right, *below, *moves;
} Stripe;

FUNCTION i64 max_long(i64 a, i64 b) { return a > b ? a : b; }
FUNCTION i64 min_long(i64 a, i64 b) { return a < b ? a : b; }

// The place of a step's item in one of the board's rings.
FUNCTION int posted(int step, int ring) { return (step & (ring - 1)) * PAIRS_PER_BLOCK + (LANES > 1 ? 0 : THREAD); }

FUNCTION void lanes_barrier(void) {
#if LANES > 1
  block_barrier();
#endif
}

// Every lane gets the largest of their numbers, or their sum.
FUNCTION i64 across_lanes(Scheme scheme, i64 number, bool sum) {
#if LANES > 1
  scheme.board->numbers[LANE] = number;
  block_barrier();
  number = scheme.board->numbers[0];
  for (int lane = 1; lane < LANES; lane++)
    number = sum ? number + scheme.board->numbers[lane] : max_long(number, scheme.board->numbers[lane]);
  block_barrier();
#endif
  return number;
}

FUNCTION i64 lanes_max(Scheme scheme, i64 number) { return across_lanes(scheme, number, false); }

// Its board is not yet filled. A CPU's THREAD is 0, but keeps the board's address from being a
// constant, which PoCL 5 with LLVM 16 would put in a vector and then crash on.
FUNCTION Scheme bare_scheme(GLOBAL const Scoring* scoring, SHARED Board* board, SHARED int* exchange) {
  const Scheme scheme = {scoring->open, scoring->extend,
#if LONG_GAPS
                         scoring->long_open, scoring->long_extend, scoring->open_bits,
#else
                         scoring->open, scoring->extend, 0,
#endif
                         LOCAL ? 0 : scoring->floor, scoring, board + (VECTORS ? THREAD : 0), exchange};
  return scheme;
}

FUNCTION Scheme opened_scheme(GLOBAL const Scoring* scoring, bool targets_coded, SHARED Board* board,
                              SHARED int* exchange) {
  const Scheme scheme = bare_scheme(scoring, board, exchange);
  // A local alignment must lose by running on into padding rows.
  for (int at = THREAD; at < LETTERS * LETTERS; at += THREADS)
    board->matrix[at] = (at / LETTERS == PADDING ? -LOCAL : scoring->matrix[at]) + scheme.open + scheme.extend;
  for (int at = THREAD; at < 256; at += THREADS) board->target_codes[at] = scoring->codes[2 * targets_coded][at];
  block_barrier();
  return scheme;
}

FUNCTION Pair pair_of(Scheme scheme, GLOBAL const Position* query, GLOBAL const u8* target, int rows, int columns,
                      int flags, bool reverse, bool query_coded, Blocked blocked) {
  GLOBAL const u8* const codes = scheme.scoring->codes[query_coded ? 2 : reverse];
  const Pair pair = {reverse ? query + rows - 1 : query, codes, target, reverse ? -1 : 1, rows, columns, flags, blocked};
  return pair;
}

// Of the letter after so many. Its scores have the price of a gap's first letter added.
#if POSITIONAL
FUNCTION int query_code(Pair pair, int row) { return pair.query[row].code; }
FUNCTION int query_value(Pair pair, Scheme scheme, int row) { return max_int((int)pair.query[row].best, scheme.scoring->least_value); }
FUNCTION int query_score(Pair pair, Scheme scheme, int row, int letter) {
  return (row < pair.rows ? pair.query[row].scores[letter - 1] : -1) + scheme.open + scheme.extend;
}
#else
FUNCTION int query_code(Pair pair, int row) {
  return row < pair.rows ? pair.query_codes[pair.query[row * pair.direction]] : PADDING;
}
FUNCTION int query_value(Pair pair, Scheme scheme, int row) { return scheme.scoring->values[query_code(pair, row)]; }
FUNCTION int query_score(Pair pair, Scheme scheme, int row, int letter) {
  return scheme.board->matrix[query_code(pair, row) * LETTERS + letter];
}
#endif

// The most that the query's letters from `row` up to `stop` can score.
FUNCTION i64 value_of_rows(Pair pair, Scheme scheme, int row, int stop) {
  GLOBAL const Scoring* const scoring = scheme.scoring;
  const bool uniform = scoring->least_value == scoring->most_value;
  i64 sum = uniform && LANE == 0 ? (i64)(stop - row) * scoring->most_value : 0;
  for (row += LANE; !uniform && row < stop; row += LANES) sum += query_value(pair, scheme, row);
  return across_lanes(scheme, sum, true);
}

// How much more a long gap's first letter costs than a short one's. A fill holds a long gap's score
// with this added, so that both kinds open from the same number.
FUNCTION int surcharge_of(Scheme scheme) { return scheme.long_open + scheme.long_extend - scheme.open - scheme.extend; }

// A gap that lags behind H by its opening cost is no better than a new one. So with LONG_GAPS a border
// holds both lags, cut off there, in one word: the short gap's in the lowest `open_bits`.
FUNCTION Border with_lags(Scheme scheme, int H, int lag, int long_lag) {
  const Border border = {H, LONG_GAPS ? (int)((u32)long_lag << scheme.open_bits) | lag : H - lag};
  return border;
}

FUNCTION Border border_of(Scheme scheme, int H, int gap, int long_gap) {
  const Border plain = {H, gap};
  if (!LONG_GAPS) return plain;
  return with_lags(scheme, H, H - max_int(gap, H - scheme.open), H - max_int(long_gap - surcharge_of(scheme), H - scheme.long_open));
}

FUNCTION int gap_of(Scheme scheme, Border border) {
  return LONG_GAPS ? border.H - (border.gap & ((1 << scheme.open_bits) - 1)) : border.gap;
}

FUNCTION int long_gap_of(Scheme scheme, Border border) {
  return LONG_GAPS ? border.H - (int)((u32)border.gap >> scheme.open_bits) + surcharge_of(scheme) : 0;
}

// No gap crosses the matrix's own border. Giving it the score at which extending ties with
// opening says so without a minus infinity that could wrap.
FUNCTION Border closed_border(Scheme scheme, int H) { return with_lags(scheme, H, scheme.open, scheme.long_open); }

FUNCTION i64 gap_score(Scheme scheme, int length) {
  const i64 as_short = -scheme.open - (i64)length * scheme.extend;
  return LONG_GAPS ? max_long(as_short, -scheme.long_open - (i64)length * scheme.long_extend) : as_short;
}

FUNCTION int outer_score(Scheme scheme, bool is_free, int distance) {
  if (LOCAL || is_free || distance == 0) return 0;
  return LONG_GAPS ? (int)gap_score(scheme, distance) : -scheme.open - distance * scheme.extend;
}

FUNCTION Line outer_line(Pair pair, Scheme scheme) {
  const bool is_free = LOCAL || pair.flags & FREE_TOP;
  const Line line = {0, 1, 0, is_free ? 0 : -scheme.open, is_free ? 0 : scheme.extend, 0};
  return line;
}

FUNCTION Line stored_line(Scheme scheme, GLOBAL const Border* cells, int first, int last, int highest) {
  const Line line = {cells, first, last, scheme.floor, 0, highest};
  return line;
}

// From column 1 on.
FUNCTION Border line_at(Line line, Scheme scheme, int column) {
  if (column >= line.first && column <= line.last) return line.cells[(i64)(column - line.first) * PAIRS_PER_BLOCK];
  return closed_border(scheme, LONG_GAPS && line.slope ? (int)gap_score(scheme, column) : line.base - line.slope * column);
}

// At (row, start). `left` is null where that border is the matrix's own, or was left out.
FUNCTION Border left_at(Pair pair, Scheme scheme, GLOBAL const Border* left, int start, int row) {
  if (left) return left[row];
  return closed_border(scheme, start == 0 ? outer_score(scheme, pair.flags & FREE_LEFT, row) : scheme.floor);
}

// Scratch memory as words, two in each of a pair's own items.
FUNCTION GLOBAL u32* word_at(GLOBAL Border* items, i64 word) {
  return (GLOBAL u32*)items + (PAIRS_PER_BLOCK == 1 ? word : (word >> 1) * (2 * PAIRS_PER_BLOCK) + (word & 1));
}

// Words lie in the order that the lanes make them, so that their stores coalesce. `r` counts the
// lane's rows from 0, and `column` the kept columns.
FUNCTION GLOBAL u32* move_word(GLOBAL Border* moves, int lane, int r, int column) {
  return word_at(moves, (i64)(column + lane) * STEP_WORDS + (r / WORD_ROWS * LANES + lane));
}

FUNCTION GLOBAL u32* long_move_word(GLOBAL Border* moves, int lane, int r, int column) {
  return move_word(moves, lane, ROWS + r, column);
}

// A blocked cell's key is this times ROWS, plus its row within the lane.
FUNCTION i64 blocked_place(Pair pair, int rows_above, int column) {
  return (i64)(rows_above / ROWS) * pair.columns + column - 1;
}

FUNCTION i64 first_blocked_from(Pair pair, int rows_above, int column) {
  i64 low = 0, high = BLOCKING == BY_KEYS ? pair.blocked.count : 0;
  while (low < high) {
    const i64 middle = (low + high) / 2;
    if (pair.blocked.keys[middle] < blocked_place(pair, rows_above, column) * ROWS) low = middle + 1;
    else high = middle;
  }
  return low;
}

// All 64 bits but the lowest `count`, which is below 64.
FUNCTION i64 low_bits_cleared(int count) { return ~(9223372036854775807L >> (63 - count)); }

// A bit for each of the lane's rows. `next` moves on past this column's keys.
FUNCTION i64 blocked_rows(Pair pair, int rows_above, int column, i64* next) {
  if (BLOCKING == BY_BITS) return ((GLOBAL const RowBits*)pair.blocked.keys)[blocked_place(pair, rows_above, column)];
  if (BLOCKING == BY_BAND) {
    const i64 top = column - 1 - rows_above;  // the diagonal of the lane's first row
    const i64 first = top - pair.blocked.last_diagonal, last = top - pair.blocked.first_diagonal;
    if (last < 0 || first >= ROWS) return 0;
    return (last < 63 ? ~low_bits_cleared((int)last + 1) : -1) & low_bits_cleared((int)max_long(first, 0));
  }
  i64 rows = 0;
  while (BLOCKING && *next < pair.blocked.count &&
         pair.blocked.keys[*next] < (blocked_place(pair, rows_above, column) + 1) * ROWS)
    rows |= (i64)1 << (int)(pair.blocked.keys[(*next)++] & (ROWS - 1));
  return rows;
}

FUNCTION End end_at(int score, int row, int column) {
  const End end = {score, row, column};
  return end;
}

FUNCTION End better_of(End a, End b) {
  if (a.score != b.score) return a.score > b.score ? a : b;
  const bool a_is_first = a.column != b.column ? a.column < b.column : a.row < b.row;
  return a_is_first != LAST_END ? a : b;
}

// Where a lane's search for ends begins, if `best` is known already.
FUNCTION int score_below(End best) { return LOCAL ? max_int(best.score, 1) - 1 : NO_SCORE; }
