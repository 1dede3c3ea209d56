// Fills a matrix a stripe of rows at a time. Each stripe's band holds every cell that matters in its rows, and in the
// row above them.

#define STRIPE 32
#define OUTSIDE (-200)  // the score of a pair beyond the last column

// A cell's byte of moves says where its score came from, if not from the pair of letters. Each of the other bits
// is there twice, first for the short kind of gap and then for the long one.
#define NOT_PAIRED 1
#define BY_SHORT_INSERTION 2
#define BY_DELETION 4
#define DELETION_OPENS 16  // the best deletion through this cell begins here
#define INSERTION_OPENS 64

// One row's `scores`, and after them those of both kinds of insertion that leave each cell. The `profile` has the
// scores of A, C, G, T and N against the stripe's columns. All these arrays lie `pitch` apart.
typedef struct {
  GLOBAL int *scores, *spare, *profile;
  int pitch;
  Band band;
} Row;

FUNCTION int pitch_for(int width) { return (width + 2 * STRIPE + 31) / 32 * 32; }
#define ROW_BYTES(width) (11 * 4 * (i64)pitch_for(width))

FUNCTION Band widened(Band band, int multiple) {
  const int more = (multiple - width_of(band) % multiple) % multiple;
  const Band wider = {band.first - more / 2, band.last + (more + 1) / 2};
  return wider;
}

FUNCTION Cells higher(Cells a, Cells b) { return a > b ? a : b; }
FUNCTION Cells bit_if_equal(Cells a, Cells b, int bit) { return a == b ? all_of(bit) : all_of(0); }

// Returns the matrix's top row, which begins at its corner. `memory` has ROW_BYTES for the `widest` band.
FUNCTION Row top_row(const Team* team, GLOBAL u8* memory, int widest, Band band) {
  const int pitch = pitch_for(widest);
  GLOBAL int* const scores = (GLOBAL int*)memory;
  block_barrier();
  FOR_TEAM (at, 0, width_of(band)) {
    scores[at] = band.first + at < 0 ? NO_SCORE : -gap_cost(&team->costs, band.first + at);
    UNROLL for (int kind = 0; kind < 2; kind++)
      scores[(1 + kind) * pitch + at] = scores[at] - team->costs.open[kind] - team->costs.extend[kind];
  }
  block_barrier();
  const Row row = {scores, scores + 3 * pitch, scores + 6 * pitch, pitch, band};
  return row;
}

// Lays the row out for another band, with an empty cell after its last.
FUNCTION void move_row(Row* row, Band band) {
  const int shift = band.first - row->band.first, kept = min_int(band.last, row->band.last) - row->band.first;
  GLOBAL int* const moved = row->spare;
  FOR_TEAM (at, 0, width_of(band) + 1) {
    const bool is_kept = at + shift >= 0 && at + shift <= kept;
    UNROLL for (int part = 0; part < 3; part++)
      moved[part * row->pitch + at] = is_kept ? row->scores[part * row->pitch + at + shift] : NO_SCORE;
  }
  row->spare = row->scores, row->scores = moved, row->band = band;
}

FUNCTION void make_profile(const Team* team, const Sides* sides, const Row* row, int above) {
  const Cells match = all_of(team->costs.match), mismatch = all_of(-team->costs.mismatch);
  for (int first = 0; first < width_of(row->band) + STRIPE; first += 32) {
    const int column = above + row->band.first + first;
    const Planes text = columns_at(team, sides, column);
    const u32 outside = ~(u32)first_bits((i64)sides->columns - column), odd = (u32)text.ambiguous | outside;
    for (int at = 0; at < 32; at += CELLS) {
      const Cells unknown = marked(outside >> at, all_of(OUTSIDE), all_of(-team->costs.unknown));
      UNROLL for (int letter = 0; letter < 4; letter++) {
        const u32 equal = (u32)(letter & 1 ? text.low : ~text.low) & (u32)(letter & 2 ? text.high : ~text.high);
        set_cells(row->profile + letter * row->pitch + first + at,
                  marked(odd >> at, unknown, marked(equal >> at, match, mismatch)));
      }
      set_cells(row->profile + 4 * row->pitch + first + at, unknown);
    }
  }
}

// The best cell that each place in the vector has seen. Of equals it is the last.
typedef struct {
  Cells score, row, diagonal;
} Best;

// Fills the stripe below the row `above`, in a band of whole vectors. It keeps the moves if it is `tracing`, and
// otherwise the best cells.
FUNCTION void fill_stripe(const Team* team, const Sides* sides, Row* row, int above, Band band, const bool tracing,
                          GLOBAL u8* moves, Best* best) {
  move_row(row, band);
  make_profile(team, sides, row, above);
  const int rows = min_int(sides->rows - above, STRIPE), width = width_of(band), pitch = row->pitch;
  const Planes letters = rows_at(sides, above, rows);
  GLOBAL int* const scores = row->scores;
  Cells open[2], extend[2], slope[2];
  UNROLL for (int kind = 0; kind < 2; kind++) {
    open[kind] = all_of(team->costs.open[kind]), extend[kind] = all_of(team->costs.extend[kind]);
    slope[kind] = cell_numbers() * extend[kind];
  }
  NO_UNROLL for (int down = 0; down < rows; down++) {
    const int letter =
        letters.ambiguous >> down & 1 ? 4 : (int)(2 * (letters.high >> down & 1) + (letters.low >> down & 1));
    GLOBAL const int* const pairs = row->profile + letter * pitch + down;
    Cells carried[2] = {all_of(NO_SCORE), all_of(NO_SCORE)};
    block_barrier();
    NO_UNROLL for (int at = 0; at < width; at += CELLS) {
      const Cells paired = cells_at(scores + at) + cells_at(pairs + at);
      const Cells inserted[2] = {cells_after(scores + pitch + at), cells_after(scores + 2 * pitch + at)};
      const Cells undeleted = higher(paired, higher(inserted[0], inserted[1]));
      Cells deleted[2], bits = all_of(0);
      UNROLL for (int kind = 0; kind < 2; kind++) {
        // With each cell's distance added, the best deletion into it is a running maximum.
        const Cells own = undeleted + slope[kind], here = running_maxima(team, own);
        const Cells running = higher(here, carried[kind]);
        carried[kind] = higher(last_cell(team, here), carried[kind]) - extend[kind] * CELLS;
        deleted[kind] = running - slope[kind] - open[kind];
        bits |= bit_if_equal(own, running, DELETION_OPENS << kind);
      }
      const Cells score = higher(undeleted, higher(deleted[0], deleted[1]));
      set_cells(scores + at, score);
      UNROLL for (int kind = 0; kind < 2; kind++) {
        const Cells opened = score - open[kind], leaving = higher(opened, inserted[kind]);
        set_cells(scores + (1 + kind) * pitch + at, leaving - extend[kind]);
        bits |= bit_if_equal(opened, leaving, INSERTION_OPENS << kind) |
                bit_if_equal(deleted[kind], score, BY_DELETION << kind);
      }
      if (tracing) {
        bits |=
            bit_if_equal(inserted[0], score, BY_SHORT_INSERTION) | (score > paired ? all_of(NOT_PAIRED) : all_of(0));
        set_bytes(moves + (i64)down * width + at, bits);
      } else {
        best->row = score >= best->score ? all_of(above + down + 1) : best->row;
        best->diagonal = score >= best->score ? cell_numbers() + (band.first + at) : best->diagonal;
        best->score = higher(score, best->score);
      }
    }
  }
  block_barrier();
}
