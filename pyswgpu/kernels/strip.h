// A strip: ROWS consecutive rows of the score matrix, held in registers and swept along a stream
// of sequences. Only scores come out. Each element of a `cells_t` belongs to another tape, and a
// tape is a run of row sequences laid end to end, each padded at its top to whole strips.
//
// Constants: ROWS, LANES (strips in a tile), LETTERS (codes in the alphabet), and the mode:
//   LOCAL              scores are floored at zero, and an alignment may end anywhere
//   FREE_ROW_START     the row sequence's start may stay unaligned at no cost; likewise FREE_ROW_END,
//                      FREE_COLUMN_START and FREE_COLUMN_END
//   BOUND              the cheaper recurrence of bound.h, which can only overestimate
//   IN_FLOATS          the cells are those of floats.h
//   OPEN, EXTEND       the gap costs, where that or much work is worth a compilation for them
// and more for local alignment:
//   FOLDED             for a lone sequence: a register's two halves are neighbouring strips of one
//                      tape, the lower one a column behind
//   POSITIONAL         see positions.h. Such a row sequence is cut into parts of PART_ROWS, counted
//                      from its end, and each gets the best score of the alignments that end in it
//   WARMING            whether any segment has a `warm_up`
//   LOOKING_UP         on a CPU: the column sequences are the POSITIONAL ones. See lookup_cpu.clh
#include "positions.h"

#if LOOKING_UP
typedef u8 RowLetter;
typedef Position ColumnLetter;
#else
typedef Position RowLetter;
typedef u8 ColumnLetter;
#endif

// Ends each sequence of the stream. As a row letter it pads: its scores repeat the top border.
#define SEPARATOR 0
#define QUADS (ROWS / 4)
#define PROFILE_QUADS (LETTERS * QUADS * LANES)
// A wavefront loads so many before it branches on a separator. The compiler then mixes adds in among
// the maxima from the start, which keeps both pipes busy. The other loops have no registers for that.
#define EARLY_QUADS (SHARED_ROWS > 1 && SCORE_BITS == 16 && !FOLDED && LANES > 1 ? 4 : 0)
#if TAPES > 2  // unrolling would only slow the compiler
#define FOR_EACH_TAPE(tape) NO_UNROLL for (int tape = 0; tape < TAPES; tape++)
#else
#define FOR_EACH_TAPE(tape) UNROLL for (int tape = 0; tape < TAPES; tape++)
#endif

#if IN_FLOATS
#define cells_mask(all) ((all) ? ~0u : 0u)
#else
#define cells_mask(all) cells_of(-(all))
// These convert between a score and the form that a cell holds it in.
#define held(score) ((score_t)(score))
#define score_of(cell) (cell)
#endif

// `last_part` is the row of the table for the sequence's end.
typedef struct { i64 start; int length, last_part; } Span;
// `row` counts the sequence's letters above the strip; `sequence` is -1 where a tape is empty.
typedef struct { int sequence, row; } Slot;
// Whole column sequences with separators between them. Position 0 and position `end` act as
// separators too, and position p between them is the letter at `start + p - 1`.
// With a `warm_up`, the first sequence is a window of which nothing before is known: see separators.h.
typedef struct { i64 start; int end, first_sequence, warm_up, boost; } Segment;

typedef union { cells_t all; score_t tape[TAPES]; } Tapes;
typedef struct ALIGNED(4 * CELLS_BYTES) { cells_t row[4]; } Quad;
// What a strip hands to the one below. At a separator F carries the best score so far instead.
typedef struct ALIGNED(2 * CELLS_BYTES) { cells_t H, F; } Edge;

// Both are negative. `first` is the price of a gap's first letter: open and extend together.
typedef struct { cells_t first, extend; } Gaps;

// The words are as the host packed them: the compiler would pack them anew each step.
FUNCTION Gaps gaps_of(i64 first_word, i64 extend_word) {
#ifdef OPEN
  const Gaps gaps = {cells_of(-OPEN - EXTEND), cells_of(-EXTEND)};
#else
  const Gaps gaps = {cells_of_word((u32)first_word), cells_of_word((u32)extend_word)};
#endif
  return gaps;
}

// Keeping the next column's diagonal terms, rather than H, lets every register be updated in place.
typedef struct {
  cells_t diagonal[ROWS], E[ROWS / SHARED_ROWS];  // for the next column
  Edge below;
  cells_t top;     // H of the top border in this column
  cells_t best;
  cells_t begins;  // mask of the tapes whose sequence begins in this strip
  int ends[TAPES];  // the sequence or part that ends in this strip, or -1
  bool ends_any;
} Strip;

// This lane's part of the profile for each half's letter. They differ only if FOLDED.
typedef struct {
  SHARED const Quad *low, *high;
#if EARLY_QUADS
  Quad early[EARLY_QUADS];
#endif
} Column;

// The profile is [letter][quad][lane], so that neighbouring lanes load neighbouring quads. If FOLDED,
// quads take turns to hold eight rows of each half.
FUNCTION void set_scores(SHARED Quad* profile, int letter, int lane, int r, Tapes cells) {
  SHARED Quad* const quads = profile + letter * QUADS * LANES + lane;
#if FOLDED
  UNROLL for (int tape = 0; tape < TAPES; tape++)
    ((SHARED score_t*)quads[(r / 8 * 2 + tape) * LANES].row)[r % 8] = cells.tape[tape];
#else
  quads[r / 4 * LANES].row[r % 4] = cells.all;
#endif
}

FUNCTION Quad scores_of(Column column, int quad) {
  // The compiler would load a whole column ahead, and spill. Only local lanes all come here together.
  if (LOCAL && !EARLY_QUADS && quad > 0 && quad % 3 == 0) warp_barrier();
#if EARLY_QUADS
  return quad < EARLY_QUADS ? column.early[quad] : column.low[quad * LANES];
#elif FOLDED
  const Quad low = column.low[(quad & ~1) * LANES], high = column.high[(quad | 1) * LANES];
  Quad scores;
  UNROLL for (int r = 0; r < 4; r++)
    scores.row[r] = cells_of_halves(low.row[quad % 2 * 2 + r / 2], r % 2, high.row[quad % 2 * 2 + r / 2], r % 2);
  return scores;
#else
  return column.low[quad * LANES];
#endif
}

// The edge from the strip above, or the top border where a sequence begins.
FUNCTION Edge entering(Strip* strip, Edge above, Gaps gaps) {
  const cells_t top = BOUND && LOCAL ? cells_of(ZERO) : FREE_COLUMN_START ? gaps.first : strip->top;
  if (!FREE_COLUMN_START) strip->top = cells_add(top, gaps.extend);
  const Edge edge = {cells_select(strip->begins, top, above.H), cells_select(strip->begins, top, above.F)};
  return edge;
}

// The left border, or if LOCAL a score that nothing survives.
FUNCTION int separator_entry(int border, int open, int extend) {
  const int lowest = SCORE_BITS == 32 || IN_FLOATS ? -2147483647 - 1 : -32768;
  return LOCAL ? lowest + (open + extend) : border - open - extend;
}

#if BOUND
#include "bound.h"
#else
#include "exact.h"
#endif

// A row's scores against the codes from 1 on. `position` is null for padding, which has the matrix's
// first row; if POSITIONAL that is zeros.
#if POSITIONAL
typedef GLOBAL const short* RowScores;
FUNCTION RowScores row_scores(GLOBAL const Position* position, GLOBAL const int* matrix) {
  return position ? position->scores : (RowScores)matrix;
}
#else
typedef GLOBAL const int* RowScores;
FUNCTION RowScores row_scores(GLOBAL const Position* position, GLOBAL const int* matrix) {
  return matrix + (position ? *position : SEPARATOR) * LETTERS + 1;
}
#endif

FUNCTION void build_profile(SHARED Quad* profile, GLOBAL int* status, GLOBAL const Slot* slots,
                            ARRAY(const Span, spans), ARRAY(const Position, letters),
                            GLOBAL const int* matrix, int open, int extend) {
  for (int at = THREAD; at < ROWS * LANES; at += THREADS) {
    const int lane = at / 4 % LANES, r = at / (4 * LANES) * 4 + at % 4;
    RowScores scores[TAPES];
    Tapes cells;
    UNROLL for (int tape = 0; tape < TAPES; tape++) {
      const Slot slot = slots[lane * TAPES + tape];
      const int row = slot.row + r;
      const bool real = slot.sequence >= 0 && row >= 0 && HOLDS(spans, slot.sequence, 1) &&
                        HOLDS(letters, spans[slot.sequence].start + row, 1);
      scores[tape] = row_scores(real ? letters + spans[slot.sequence].start + row : 0, matrix);
      const int border = real && !FREE_ROW_START ? -open - (row + 1) * extend : 0;
      cells.tape[tape] = held(separator_entry(border, open, extend));
    }
    set_scores(profile, SEPARATOR, lane, r, cells);
    for (int letter = 1; letter < LETTERS; letter++) {
      UNROLL for (int tape = 0; tape < TAPES; tape++)
        cells.tape[tape] = held(profile_entry(scores[tape][letter - 1], r, open, extend));
      set_scores(profile, letter, lane, r, cells);
    }
  }
}

FUNCTION void open_strip(Strip* strip, GLOBAL const Slot* slots, GLOBAL const Span* spans) {
  Tapes begins;
  strip->ends_any = false;
  FOR_EACH_TAPE(tape) {
    const Slot slot = slots[tape];
    begins.tape[tape] = slot.row <= 0 ? -1 : 0;
    const Span span = spans[max_int(slot.sequence, 0)];
    const int left = span.length - slot.row - ROWS;
    strip->ends[tape] = slot.sequence >= 0 && left % PART_ROWS == 0 ? span.last_part - left / PART_ROWS : -1;
    strip->ends_any |= strip->ends[tape] >= 0;
  }
  strip->begins = begins.all;
  strip->below.H = strip->below.F = strip->top = strip->best = cells_of(0);
  UNROLL for (int r = 0; r < ROWS; r++) strip->diagonal[r] = strip->E[r / SHARED_ROWS] = cells_of(0);
}

#include "separators.h"

// Both shapes of the sweep kernel take the same work. A band is a run of tiles that no sequence
// leaves, a bundle is one segment for each group of a block, and an item is a band against a
// bundle. Block b begins with item b and then takes what is left, so with no more items than
// blocks a later launch finds its `edges` again and can go on at `first_tile`.
#define SWEEP_PARAMETERS                                                                       \
  GLOBAL int* status, ARRAY(const RowLetter, row_letters), ARRAY(const Span, spans),           \
  ARRAY(const Slot, slots), ARRAY(const int, band_tiles),                                      \
  ARRAY(const ColumnLetter, column_letters),                                                   \
  ARRAY(const Segment, segments), ARRAY(const int, matrix), ARRAY(Edge, edges),                \
  ARRAY(int, table), ARRAY(int, items_taken), i64 row_stride, i64 column_stride, i64 open,     \
  i64 extend, i64 first_word, i64 extend_word, i64 ceiling, i64 first_band, i64 bands,         \
  i64 first_bundle, i64 bundles, i64 first_tile, i64 end_tile, i64 edge_stride
