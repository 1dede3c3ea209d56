// A strip: ROWS consecutive rows of the score matrix, held in registers and swept along a stream
// of sequences. Only scores come out. Each element of a `cells_t` belongs to another tape, and a
// tape is a run of row sequences laid end to end, each padded at its top to whole strips.
//
// Constants: ROWS, LANES (strips in a tile), LETTERS (codes in the alphabet), and the mode:
//   LOCAL              scores are floored at zero, and an alignment may end anywhere
//   FREE_ROW_ENDS      the row sequence's ends may stay unaligned at no cost
//   FREE_COLUMN_ENDS   the same for the column sequence

// Ends each sequence of the stream. As a row letter it pads: its scores repeat the top border.
#define SEPARATOR 0
#define QUADS (ROWS / 4)
#define PROFILE_QUADS (LETTERS * QUADS * LANES)

typedef struct { i64 start, length; } Span;
// `row` counts the sequence's letters above the strip; `sequence` is -1 where a tape is empty.
typedef struct { int sequence, row; } Slot;
// Whole column sequences with separators between them. Position 0 and position `end` act as
// separators too, and position p between them is the letter at `start + p - 1`.
typedef struct { i64 start; int end, first_sequence; } Segment;

typedef union { cells_t all; score_t tape[TAPES]; } Tapes;
typedef struct ALIGNED(4 * CELLS_BYTES) { cells_t row[4]; } Quad;
// What a strip hands to the one below. At a separator F carries the best score so far instead.
typedef struct ALIGNED(2 * CELLS_BYTES) { cells_t H, F; } Edge;

// Both are negative. `first` is the price of a gap's first letter: open and extend together.
typedef struct { cells_t first, extend; } Gaps;

// H is stored with `first` already added, which is the form that E and F need; the profile takes
// it off again. E and F are those of the next column and the next row.
typedef struct {
  cells_t H[ROWS], E[ROWS], F;
  cells_t corner;  // H of the row above, one column back
  cells_t top;     // H of the top border in this column
  cells_t best;
  cells_t begins;  // mask of the tapes whose sequence begins in this strip
  int ends[TAPES];  // the sequence that ends in this strip, or -1
} Strip;

// The profile is [letter][quad][lane], so that neighbouring lanes load neighbouring quads.
// The separator's entry holds the left border.
FUNCTION void build_profile(SHARED Quad* profile, GLOBAL int* status, GLOBAL const Slot* slots,
                            ARRAY(const Span, spans), ARRAY(const u8, letters),
                            GLOBAL const int* matrix, int open, int extend) {
  for (int at = THREAD; at < ROWS * LANES; at += THREADS) {
    const int lane = at / 4 % LANES, r = at / (4 * LANES) * 4 + at % 4;
    int scores[TAPES];
    Tapes cells;
    UNROLL for (int tape = 0; tape < TAPES; tape++) {
      const Slot slot = slots[lane * TAPES + tape];
      const int row = slot.row + r;
      const bool real = slot.sequence >= 0 && row >= 0 && HOLDS(spans, slot.sequence, 1) &&
                        HOLDS(letters, spans[slot.sequence].start + row, 1);
      scores[tape] = (real ? letters[spans[slot.sequence].start + row] : SEPARATOR) * LETTERS;
      const int border = real && !FREE_ROW_ENDS ? -open - (row + 1) * extend : 0;
      cells.tape[tape] = (score_t)(border - open - extend);
    }
    profile[at / 4].row[at % 4] = cells.all;
    for (int letter = 1; letter < LETTERS; letter++) {
      UNROLL for (int tape = 0; tape < TAPES; tape++)
        cells.tape[tape] = (score_t)(matrix[scores[tape] + letter] + open + extend);
      profile[letter * QUADS * LANES + at / 4].row[at % 4] = cells.all;
    }
  }
}

FUNCTION void open_strip(Strip* strip, GLOBAL const Slot* slots, GLOBAL const Span* spans) {
  Tapes begins;
  UNROLL for (int tape = 0; tape < TAPES; tape++) {
    const Slot slot = slots[tape];
    begins.tape[tape] = slot.row <= 0 ? -1 : 0;
    const bool ends = slot.sequence >= 0 && slot.row + ROWS == spans[slot.sequence].length;
    strip->ends[tape] = ends ? slot.sequence : -1;
  }
  strip->begins = begins.all;
  strip->F = strip->corner = strip->top = strip->best = cells_of(0);
  UNROLL for (int r = 0; r < ROWS; r++) strip->H[r] = strip->E[r] = cells_of(0);
}

FUNCTION Edge lower_edge(const Strip* strip) {
  const Edge edge = {strip->H[ROWS - 1], strip->F};
  return edge;
}

// One column of the affine recurrence. `column` is this lane's part of the letter's profile.
FUNCTION void advance(Strip* strip, SHARED const Quad* column, Edge above, Gaps gaps) {
  const cells_t top = FREE_COLUMN_ENDS ? gaps.first : strip->top;
  if (!FREE_COLUMN_ENDS) strip->top = cells_add(top, gaps.extend);
  cells_t F = cells_select(strip->begins, top, above.F);
  Quad scores = column[0];
  cells_t diagonal[ROWS];
  diagonal[0] = cells_add(strip->corner, scores.row[0]);
  strip->corner = cells_select(strip->begins, top, above.H);
  UNROLL for (int r = 0; r < ROWS; r++) {
    if (r + 1 < ROWS) {  // before H[r] is overwritten
      if ((r + 1) % 4 == 0) scores = column[(r + 1) / 4 * LANES];
      diagonal[r + 1] = cells_add(strip->H[r], scores.row[(r + 1) % 4]);
    }
    const cells_t H = LOCAL ? cells_max3_floored(diagonal[r], strip->E[r], F)
                            : cells_max3(diagonal[r], strip->E[r], F);
    strip->H[r] = cells_add(H, gaps.first);
    strip->E[r] = cells_add_max(strip->E[r], gaps.extend, strip->H[r]);
    F = cells_add_max(F, gaps.extend, strip->H[r]);
    // A best local alignment ends on a diagonal step. Reading that term rather than H also keeps
    // its addition from being fused into the integer pipe, which is the busy one.
    if (LOCAL && r % 2) strip->best = cells_max3(strip->best, diagonal[r - 1], diagonal[r]);
  }
  strip->F = F;
  if (!LOCAL && FREE_COLUMN_ENDS) strip->best = cells_max(strip->best, strip->H[ROWS - 1]);
}

// At a separator: the score of the column sequence just passed, right for the tapes in `ends`.
FUNCTION cells_t final_score(Strip* strip, Edge above, Gaps gaps) {
  cells_t best = LOCAL ? strip->best : strip->H[ROWS - 1];
  if (!LOCAL && FREE_ROW_ENDS) {
    UNROLL for (int r = 0; r < ROWS - 1; r++) best = cells_max(best, strip->H[r]);
    best = cells_max(best, strip->corner);
  }
  if (FREE_ROW_ENDS) best = cells_select(strip->begins, best, cells_max(best, above.F));
  strip->F = best;
  if (LOCAL) return best;
  return cells_sub(FREE_COLUMN_ENDS ? cells_max(best, strip->best) : best, gaps.first);
}

FUNCTION void write_scores(const Strip* strip, cells_t scores, GLOBAL int* status,
                           ARRAY(int, table), i64 row_stride, i64 column_offset) {
  Tapes tapes;
  tapes.all = scores;
  UNROLL for (int tape = 0; tape < TAPES; tape++) {
    if (strip->ends[tape] < 0) continue;
    const i64 at = strip->ends[tape] * row_stride + column_offset;
    if (HOLDS(table, at, 1)) table[at] = tapes.tape[tape];
  }
}

// At a separator: go back to the left border. `border` is this lane's part of its profile entry.
FUNCTION void restart(Strip* strip, SHARED const Quad* border, Edge above, Gaps gaps) {
  UNROLL for (int r = 0; r < ROWS; r++)
    strip->H[r] = strip->E[r] = FREE_ROW_ENDS ? gaps.first : border[r / 4 * LANES].row[r % 4];
  strip->corner = cells_select(strip->begins, gaps.first, above.H);
  strip->top = cells_add(gaps.first, gaps.first);
  strip->best = LOCAL ? cells_of(0) : strip->H[ROWS - 1];
}

// Both shapes of the sweep kernel take the same work. A band is a run of tiles that no sequence
// leaves, a bundle is one segment for each group of a block, and an item is a band against a
// bundle. Block b begins with item b and then takes what is left, so with no more items than
// blocks a later launch finds its `edges` again and can go on at `first_tile`.
#define SWEEP_PARAMETERS                                                                       \
  GLOBAL int* status, ARRAY(const u8, row_letters), ARRAY(const Span, spans),                  \
  ARRAY(const Slot, slots), ARRAY(const int, band_tiles), ARRAY(const u8, column_letters),     \
  ARRAY(const Segment, segments), ARRAY(const int, matrix), ARRAY(Edge, edges),                \
  ARRAY(int, table), ARRAY(int, items_taken), i64 row_stride, i64 column_stride, i64 open,     \
  i64 extend, i64 first_band, i64 bands, i64 first_bundle, i64 bundles, i64 first_tile,        \
  i64 end_tile, i64 edge_stride
