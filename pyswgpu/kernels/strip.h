// A strip: ROWS consecutive rows of the score matrix, held in registers and swept along a stream
// of sequences. Only scores come out. Each element of a `cells_t` belongs to another tape, and a
// tape is a run of row sequences laid end to end, each padded at its top to whole strips.
//
// Constants: ROWS, LANES (strips in a tile), LETTERS (codes in the alphabet), and the mode:
//   LOCAL              scores are floored at zero, and an alignment may end anywhere
//   FREE_ROW_ENDS      the row sequence's ends may stay unaligned at no cost
//   FREE_COLUMN_ENDS   the same for the column sequence
// and BOUND, for a cheaper local recurrence that can only overestimate.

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
// Under BOUND it is open alone, and positive.
typedef struct { cells_t first, extend; } Gaps;

// H always has `first` added, which is the form that E and F need; the profile takes it off again.
// Keeping the next column's diagonal terms, rather than H, lets every register be updated in place.
typedef struct {
  cells_t diagonal[ROWS], E[ROWS];  // for the next column
  Edge below;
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
        cells.tape[tape] = (score_t)(matrix[scores[tape] + letter] + (BOUND ? -open : open + extend));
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
  strip->below.H = strip->below.F = strip->top = strip->best = cells_of(0);
  UNROLL for (int r = 0; r < ROWS; r++) strip->diagonal[r] = strip->E[r] = cells_of(0);
}

// How a score of zero is held.
FUNCTION cells_t zero(Gaps gaps) { return BOUND ? cells_of(0) : gaps.first; }

#if BOUND
// One gap state serves both directions, so a gap may turn a corner for free. Every real path is
// still a path, at no higher cost. H is held as it is, and the diagonal terms less `open`.
// That state falls by only `extend` a row, so reading it on every fourth row finds the best score
// less at most open + 3 * extend, which the host adds back.
FUNCTION void advance(Strip* strip, SHARED const Quad* next, Edge above, Gaps gaps) {
  cells_t H = cells_select(strip->begins, zero(gaps), above.H);
  cells_t F = cells_select(strip->begins, zero(gaps), above.F);
  cells_t gap = F, sampled = F;
  UNROLL for (int quad = 0; quad < QUADS; quad++) {
    const Quad scores = next[quad * LANES];
    UNROLL for (int r = 4 * quad; r < 4 * quad + 4; r++) {
      gap = cells_max3(strip->diagonal[r], strip->E[r], F);
      const cells_t cell = cells_add_max_floored(strip->diagonal[r], gaps.first, gap);
      strip->diagonal[r] = cells_add(H, scores.row[r % 4]);
      H = cell;
      F = strip->E[r] = cells_add(gap, gaps.extend);
    }
    if (quad % 2) strip->best = cells_max3(strip->best, sampled, gap);
    sampled = gap;
  }
  strip->below.H = H, strip->below.F = F;
}
#else
// One column of the affine recurrence. `next` is this lane's part of the next letter's profile.
FUNCTION void advance(Strip* strip, SHARED const Quad* next, Edge above, Gaps gaps) {
  const cells_t top = FREE_COLUMN_ENDS ? gaps.first : strip->top;
  if (!FREE_COLUMN_ENDS) strip->top = cells_add(top, gaps.extend);
  cells_t H = cells_select(strip->begins, top, above.H);
  cells_t F = cells_select(strip->begins, top, above.F);
  UNROLL for (int quad = 0; quad < QUADS; quad++) {
    const Quad scores = next[quad * LANES];
    UNROLL for (int r = 4 * quad; r < 4 * quad + 4; r++) {
      // A best local alignment ends on a diagonal step.
      if (LOCAL && r % 2 == 0)
        strip->best = cells_max3(strip->best, strip->diagonal[r], strip->diagonal[r + 1]);
      const cells_t cell = LOCAL ? cells_max3_floored(strip->diagonal[r], strip->E[r], F)
                                 : cells_max3(strip->diagonal[r], strip->E[r], F);
      strip->diagonal[r] = cells_add(H, scores.row[r % 4]);
      H = cells_add(cell, gaps.first);
      strip->E[r] = cells_add_max(strip->E[r], gaps.extend, H);
      F = cells_add_max(F, gaps.extend, H);
    }
  }
  strip->below.H = H, strip->below.F = F;
  if (!LOCAL && FREE_COLUMN_ENDS) strip->best = cells_max(strip->best, H);
}
#endif

// At a separator: the score of the column sequence just passed, right for the tapes in `ends`.
FUNCTION cells_t final_score(Strip* strip, Edge above, Gaps gaps) {
  cells_t best = LOCAL ? strip->best : strip->below.H;
  if (!LOCAL && FREE_ROW_ENDS) {  // the diagonal terms are the last column plus the left border
    UNROLL for (int r = 0; r < ROWS; r++)
      best = cells_max(best, cells_sub(strip->diagonal[r], gaps.first));
  }
  if (FREE_ROW_ENDS) best = cells_select(strip->begins, best, cells_max(best, above.F));
  strip->below.F = best;
  if (LOCAL) return best;
  return cells_sub(FREE_COLUMN_ENDS ? cells_max(best, strip->best) : best, gaps.first);
}

// The planner keeps a table far below 2^32 scores.
FUNCTION void write_scores(const Strip* strip, cells_t scores, GLOBAL int* status,
                           ARRAY(int, table), u32 row_stride, u32 column_offset) {
  Tapes tapes;
  tapes.all = scores;
  UNROLL for (int tape = 0; tape < TAPES; tape++) {
    const u32 at = strip->ends[tape] * row_stride + column_offset;
    if (strip->ends[tape] >= 0 && HOLDS(table, at, 1)) table[at] = tapes.tape[tape];
  }
}

// At a separator: go back to the left border. `border` is this lane's part of its profile entry.
FUNCTION void restart(Strip* strip, SHARED const Quad* border, SHARED const Quad* next, Edge above,
                      Gaps gaps) {
  cells_t H = cells_select(strip->begins, zero(gaps), above.H);
  UNROLL for (int quad = 0; quad < QUADS; quad++) {
    const Quad scores = next[quad * LANES], left = border[quad * LANES];
    UNROLL for (int r = 4 * quad; r < 4 * quad + 4; r++) {
      strip->diagonal[r] = cells_add(H, scores.row[r % 4]);
      H = strip->E[r] = FREE_ROW_ENDS ? zero(gaps) : left.row[r % 4];
    }
  }
  strip->below.H = H;
  strip->top = cells_add(gaps.first, gaps.first);
  strip->best = LOCAL ? cells_of(0) : H;
}

// Where the scores of one segment go.
typedef struct { u32 row_stride, column_stride, column_offset; } TablePlace;

FUNCTION TablePlace table_place(Segment segment, i64 row_stride, i64 column_stride) {
  const TablePlace place = {(u32)row_stride, (u32)column_stride,
                            (u32)(segment.first_sequence * column_stride)};
  return place;
}

// All that happens at a separator. The one at position 0 ends no sequence.
FUNCTION void separate(Strip* strip, SHARED const Quad* border, SHARED const Quad* next, Edge above,
                       Gaps gaps, u32 position, GLOBAL int* status, ARRAY(int, table),
                       TablePlace* place) {
  const cells_t scores = final_score(strip, above, gaps);
  if (position > 0) {
    write_scores(strip, scores, status, PASS(table), place->row_stride, place->column_offset);
    place->column_offset += place->column_stride;
  }
  restart(strip, border, next, above, gaps);
}

// Both shapes of the sweep kernel take the same work. A band is a run of tiles that no sequence
// leaves, a bundle is one segment for each group of a block, and an item is a band against a
// bundle. Block b begins with item b and then takes what is left, so with no more items than
// blocks a later launch finds its `edges` again and can go on at `first_tile`.
// The two gap words are `Gaps` as the host packed them: the compiler would pack them anew each step.
#define SWEEP_PARAMETERS                                                                       \
  GLOBAL int* status, ARRAY(const u8, row_letters), ARRAY(const Span, spans),                  \
  ARRAY(const Slot, slots), ARRAY(const int, band_tiles), ARRAY(const u8, column_letters),     \
  ARRAY(const Segment, segments), ARRAY(const int, matrix), ARRAY(Edge, edges),                \
  ARRAY(int, table), ARRAY(int, items_taken), i64 row_stride, i64 column_stride, i64 open,     \
  i64 extend, i64 first_word, i64 extend_word, i64 first_band, i64 bands, i64 first_bundle,    \
  i64 bundles, i64 first_tile, i64 end_tile, i64 edge_stride
