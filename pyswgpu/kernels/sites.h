// Each thread finds one pattern's sites in a piece of text by the rule itself: for 0, 1, 2... edits
// it goes from left to right, and blocks each site's pairs of letters before it looks again.
//
// A column of the matrix has, for each number of edits, a bit for each row that so many reach (Wu
// and Manber 1992). Rows and columns count from 1. A terminator's column is the next record's 0.

#define CODES 32
#define UNSURVEYED (-1)  // a piece's level at first
#define UNFILLED (-1)
enum { IDENTICAL, MISMATCH, DELETION, INSERTION };

// Of 32 rows: those that match each code, and those that allow each edit.
typedef struct { u32 equal[CODES], mismatch, insertion, deletion; } Masks;

// Its sites with e edits are those that end in (after - e * span, until - e * span]. The next launch
// goes on at the `end` that is being tried at this `level`, with the matrix `filled` so far.
typedef struct { int pattern, rows, most_edits, start, columns, after, until, level, end, filled; } Piece;

// `ring` keeps the latest `span` columns, which is more than any site covers.
typedef struct {
  GLOBAL const Masks* masks;
  GLOBAL const u8* text;
  GLOBAL u32 *blocked, *ring;
  int words, levels, span;
} Matrix;

FUNCTION GLOBAL u32* cells_of(Matrix matrix, int column) {
  return matrix.ring + (u32)column % (u32)matrix.span * (matrix.words * matrix.levels);
}

FUNCTION int code_at(Matrix matrix, int column) { return column ? matrix.text[column - 1] % CODES : 0; }

FUNCTION bool reaches(Matrix matrix, int row, int column, int edits) {
  return edits >= 0 && (!row || cells_of(matrix, column)[(row - 1) / 32 * matrix.levels + edits] >> (row - 1) % 32 & 1);
}

// A survey notes the `fewest` edits that can end in each column, so that the levels skip most columns.
// This one is Myers' recurrence, as in probes.h, and borrows the ring.
FUNCTION void survey_with_gaps(Matrix matrix, int rows, int columns, GLOBAL u8* fewest) {
  GLOBAL u32 *const rises = matrix.ring, *const falls = matrix.ring + matrix.words;
  for (int column = 0, edits = rows; column <= columns; column++) {
    const int code = code_at(matrix, column);
    u32 grows = 0, shrinks = 0;
    for (int word = 0; word < matrix.words; word++) {
      const u32 grows_above = grows >> 31, shrinks_above = shrinks >> 31, rose = rises[word];
      const u32 equal = matrix.masks[word].equal[code], down = equal | falls[word];
      const u32 across = ((((equal | shrinks_above) & rose) + rose) ^ rose) | equal | shrinks_above;
      grows = falls[word] | ~(across | rose), shrinks = rose & across;
      rises[word] = code ? shrinks << 1 | shrinks_above | ~(down | grows << 1 | grows_above) : ~0u;
      falls[word] = code ? (grows << 1 | grows_above) & down : 0;
    }
    edits = code ? edits + (int)(grows >> (rows - 1) % 32 & 1) - (int)(shrinks >> (rows - 1) % 32 & 1) : rows;
    if (column) fewest[column - 1] = min_int(edits, matrix.levels);
  }
}

FUNCTION void survey_without_gaps(Matrix matrix, int rows, int columns, GLOBAL u8* fewest) {
  for (int end = 1; end <= columns; end++) {
    int edits = end < rows ? matrix.levels : 0;
    for (int above = 0; above < rows && edits < matrix.levels; above++)
      edits += ~matrix.masks[above / 32].equal[code_at(matrix, end - rows + above + 1)] >> above % 32 & 1;
    fewest[end - 1] = edits;
  }
}

// With code 0 nothing comes from the left.
FUNCTION void fill(Matrix matrix, int column, int code, int most_edits) {
  GLOBAL const u32* before = cells_of(matrix, column + matrix.span - 1);
  GLOBAL u32* here = cells_of(matrix, column);
  for (int word = 0; word < matrix.words; word++, before += matrix.levels, here += matrix.levels) {
    GLOBAL const Masks* const masks = matrix.masks + word;
    const u32 open = code ? ~matrix.blocked[(column - 1) * matrix.words + word] : 0;
    const u32 equal = masks->equal[code] & open, mismatch = masks->mismatch & open;
    const u32 insertion = masks->insertion, deletion = code ? masks->deletion : 0;
    u32 by_an_edit = 0;
    for (int edits = 0; edits <= most_edits; edits++) {
      const u32 left = before[edits], diagonal = left << 1 | (word ? before[edits - matrix.levels] >> 31 : 1);
      const u32 rows = (diagonal & equal) | by_an_edit, above = rows << 1 | (word ? here[edits - matrix.levels] >> 31 : 1);
      here[edits] = rows;
      by_an_edit = (diagonal & mismatch) | (left & deletion) | (above & insertion);
    }
  }
}

FUNCTION int step_into(Matrix matrix, int row, int column, int edits) {
  const int code = code_at(matrix, column), word = (row - 1) / 32;
  if (!code) return INSERTION;
  GLOBAL const Masks* const masks = matrix.masks + word;
  const u32 bit = 1u << (row - 1) % 32, open = bit & ~matrix.blocked[(column - 1) * matrix.words + word];
  if (masks->equal[code] & open && reaches(matrix, row - 1, column - 1, edits)) return IDENTICAL;
  if (masks->mismatch & open && reaches(matrix, row - 1, column - 1, edits - 1)) return MISMATCH;
  return masks->deletion & bit && reaches(matrix, row, column - 1, edits - 1) ? DELETION : INSERTION;
}

// Walks back, and blocks the site's pairs. Its runs end at `last_run`. Returns the column before it.
FUNCTION int take_site(Matrix matrix, int row, int column, int edits, GLOBAL int* last_run, GLOBAL int* run_count) {
  int runs = 0, run = 0;
  while (row && edits >= 0) {
    const int step = step_into(matrix, row, column, edits);
    if (step <= MISMATCH) matrix.blocked[(column - 1) * matrix.words + (row - 1) / 32] |= 1u << (row - 1) % 32;
    if (run && (run & 3) != step) last_run[-runs++] = run, run = 0;
    run = (run | step) + 4;
    row -= step != DELETION, column -= step != INSERTION, edits -= step != IDENTICAL;
  }
  last_run[-runs] = run, *run_count = runs + 1;
  return column;
}

FUNCTION void begin_next_level(Piece* piece, int span) {
  piece->level++, piece->filled = UNFILLED;
  piece->end = max_int(piece->after - piece->level * span, 0) + 1;
}

// A site in `found` is its piece, end, edits and number of runs, and room for 2 * `levels` runs.
// `counts` gets the sites asked for, which may exceed the `room`, and the pieces that are unfinished.
KERNEL(THREADS, 1) sites(GLOBAL int* status, ARRAY(Piece, pieces), ARRAY(const Masks, masks), ARRAY(const u8, text),
                         ARRAY(u8, fewest), ARRAY(u32, blocked), ARRAY(u32, rings), ARRAY(int, found), ARRAY(int, counts),
                         i64 piece_count, i64 words, i64 levels, i64 span, i64 no_gaps, i64 room, i64 most_steps) {
  const i64 number = BLOCK * THREADS + THREAD, ring_size = span * words * levels, site_size = 4 + 2 * levels;
  if (number >= piece_count || !HOLDS(pieces, number, 1) || !HOLDS(rings, number * ring_size, ring_size) ||
      !HOLDS(found, 0, room * site_size) || !HOLDS(counts, 0, 2))
    return;
  Piece piece = pieces[number];
  if (!HOLDS(masks, piece.pattern * words, words) || !HOLDS(text, piece.start, piece.columns) ||
      !HOLDS(fewest, piece.start, piece.columns) || !HOLDS(blocked, piece.start * words, piece.columns * words) ||
      !within(status, __LINE__, 0, piece.rows, 32 * words) || !within(status, __LINE__, piece.most_edits, 1, levels))
    return;
  const Matrix matrix = {masks + piece.pattern * words, text + piece.start, blocked + piece.start * words,
                         rings + number * ring_size, (int)words, (int)levels, (int)span};
  GLOBAL u8* const fewest_edits = fewest + piece.start;
  if (piece.level == UNSURVEYED) {
    if (no_gaps) survey_without_gaps(matrix, piece.rows, piece.columns, fewest_edits);
    else survey_with_gaps(matrix, piece.rows, piece.columns, fewest_edits);
    begin_next_level(&piece, matrix.span);
  }

  for (int steps = 0; piece.level <= piece.most_edits && steps < (int)most_steps; steps++) {
    const int edits = piece.level, last_end = min_int(piece.until - edits * matrix.span, piece.columns);
    while (piece.end <= last_end && fewest_edits[piece.end - 1] > edits) piece.end++, steps++;
    const int earliest = max_int(piece.end - piece.rows - edits, 0);
    if (piece.end > last_end) {
      begin_next_level(&piece, matrix.span);
    } else if (piece.filled < piece.end) {
      const bool afresh = piece.filled < earliest;
      piece.filled = afresh ? earliest : piece.filled + 1;
      fill(matrix, piece.filled, afresh ? 0 : code_at(matrix, piece.filled), edits);
      steps += matrix.words * (edits + 4);
    } else if (reaches(matrix, piece.rows, piece.end, edits)) {
      const int slot = atomic_add_int(counts, 1);
      if (slot >= room) break;
      GLOBAL int* const site = found + slot * site_size;
      site[0] = (int)number, site[1] = piece.end, site[2] = edits;
      piece.filled = take_site(matrix, piece.rows, piece.end, edits, site + site_size - 1, site + 3);
      steps += 4 * piece.rows;
    } else {
      piece.end++;
    }
  }
  pieces[number] = piece;
  if (piece.level <= piece.most_edits) atomic_add_int(counts + 1, 1);
}
