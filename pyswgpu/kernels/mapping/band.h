// Aligns a read near one diagonal: without gaps, or in a band with its traceback. A *diagonal* is the
// position in the genome at which the read would begin. Leaving out either end of the read costs `clip`.

// One strand of a read, and the record in which it is to be aligned.
typedef struct {
  SHARED const Strand* strand;
  int length;
  Record record;
} Sides;

typedef struct {
  int score, first, last;
} Ungapped;

// Returns the best alignment on this diagonal alone, and of equals the longest.
SUBROUTINE Ungapped ungapped(const Team* team, Sides sides, i64 diagonal) {
  const Rules* const rules = &team->rules;
  const i64 before = sides.record.start - diagonal, room = sides.record.stop - diagonal;
  const int from = before > 0 ? (int)before : 0, to = room < sides.length ? (int)room : sides.length;
  Ungapped best = {NO_SCORE, 0, 0}, open = {from ? -rules->clip : 0, from, from};
  if (from >= to) return best;
  for (int at = from & ~63; at < to; at += 64) {
    const Planes own = sides.strand->words[at >> 6], text = letters_at(&team->letters, diagonal + at);
    const u64 unknown = own.ambiguous | text.ambiguous;
    for (u64 flaws = (differences(own, text) | unknown) & bits_between(from - at, to - at); flaws; flaws &= flaws - 1) {
      const int bit = lowest_bit(flaws);
      open.score += (at + bit - open.last) * rules->match, open.last = at + bit;
      if (open.score - rules->clip >= best.score) best = open, best.score -= rules->clip;
      open.score -= unknown >> bit & 1 ? rules->unknown : rules->mismatch, open.last++;
      if (open.score < -rules->clip) open.score = -rules->clip, open.first = open.last;
    }
  }
  open.score += (to - open.last) * rules->match - (to < sides.length ? rules->clip : 0), open.last = to;
  return open.score >= best.score ? open : best;
}

typedef struct {
  i64 first;
  int chunks;
} Band;
// The best alignment in a band ends after `row` letters of the read, on the band's diagonal `at`.
typedef struct {
  int score, row, at;
} End;

FUNCTION Band band_around(const Team* team, i64 diagonal, int half_width) {
  const Band band = {diagonal - half_width, min_int(2 * half_width / CHUNK + 1, team->most_chunks)};
  return band;
}

// Returns the band's best alignment if it reaches the threshold, and else a lower score. The scores of
// each row go `stride` chunks after those of the row before, so a stride of 0 keeps only the last.
SUBROUTINE End filled(const Team* team, Sides sides, Band band, int threshold, GLOBAL Chunk* rows, int stride) {
  const Rules* const rules = &team->rules;
  GLOBAL Chunk* const inserting = team->own_rows + team->most_chunks + 1;
  for (int at = 0; at < (band.chunks + 1) * CHUNK; at++) {
    const bool inside = at < band.chunks * CHUNK && band.first + at >= sides.record.start;
    ((GLOBAL Cell*)rows)[at] = inside ? 0 : -rules->clip;
    ((GLOBAL Cell*)inserting)[at] = inside ? -rules->open - rules->extend : OUTSIDE;
  }
  const bool overhangs =
      band.first < sides.record.start || band.first + band.chunks * CHUNK + sides.length > sides.record.stop;
  End end = {threshold - 1, 0, 0};
  for (int row = 0; row < sides.length; row++, rows += stride) {
    const Planes own = sides.strand->words[row >> 6];
    const Planes letter = {0 - (own.low >> (row & 63) & 1), 0 - (own.high >> (row & 63) & 1),
                           0 - (own.ambiguous >> (row & 63) & 1)};
    Carried carried = row_begun();
    u64 equal = 0, unknown = 0, outside = 0;
    for (int chunk = 0; chunk < band.chunks; chunk++, equal >>= CHUNK, unknown >>= CHUNK, outside >>= CHUNK) {
      if (chunk % (64 / CHUNK) == 0) {
        const i64 position = band.first + row + chunk * CHUNK;
        const Planes text = letters_at(&team->letters, position);
        equal = ~differences(letter, text), unknown = letter.ambiguous | text.ambiguous;
        if (overhangs) outside = ~bits_between(sides.record.start - position, sides.record.stop - position);
      }
      advance(rules, rows + chunk, rows + stride + chunk, inserting + chunk, &carried, (u32)equal & 0xFFFF,
              (u32)unknown & 0xFFFF, (u32)outside & 0xFFFF);
    }
    // A deletion must not leave the record, and go on as an insertion that ends the read.
    for (int at = band.chunks * CHUNK - 1; overhangs && at >= 0 && band.first + row + at >= sides.record.stop; at--)
      ((GLOBAL Cell*)inserting)[at] = OUTSIDE;
    const int highest = highest_of(&carried), left = sides.length - row - 1, score = highest - (left ? rules->clip : 0);
    if (score >= max_int(end.score, threshold)) {
      GLOBAL const Cell* const scores = (GLOBAL const Cell*)(rows + stride);
      if (!end.row || scores[end.at] != highest)
        for (end.at = 0; scores[end.at] != highest;) end.at++;
      end.score = score, end.row = row + 1;
    }
    if (highest + left * rules->match < max_int(end.score, threshold)) break;
  }
  return end;
}

FUNCTION int column_score(const Team* team, Sides sides, int row, i64 position) {
  const Planes own = read_at(sides.strand, row), text = letters_at(&team->letters, position);
  if (position < sides.record.start || position >= sides.record.stop) return OUTSIDE;
  if ((own.ambiguous | text.ambiguous) & 1) return -team->rules.unknown;
  return differences(own, text) & 1 ? -team->rules.mismatch : team->rules.match;
}

// The alignment begins after `row` letters of the read on diagonal `at`, and keeps between two others.
typedef struct {
  int row, at, lowest, highest, runs;
} Traced;

// Walks back through the team's matrix, which needs no other record of the way: a gap is as long as it
// must be to explain a score. Pairs are preferred, so gaps lie as far left as they can. It returns more
// than `most_runs` runs if the scores cannot be explained.
SUBROUTINE Traced traced(const Team* team, Sides sides, Band band, End end, GLOBAL Run* runs, int most_runs) {
  const Rules* const rules = &team->rules;
  const int width = band.chunks * CHUNK, stride = width + CHUNK;
  Traced path = {end.row, end.at, end.at, end.at, 0};
  while (path.row) {
    GLOBAL const Cell* const cell = (GLOBAL const Cell*)team->matrix + path.row * stride + path.at;
    int kind = PAIRS, length = 1;
    if (*cell != cell[-stride] + column_score(team, sides, path.row - 1, band.first + path.at + path.row - 1)) {
      if (*cell == -rules->clip) break;
      for (;; length++) {
        const int source = *cell + rules->open + length * rules->extend;
        const bool may_delete = length <= path.at, may_insert = length <= path.row && path.at + length < width;
        kind = may_delete && cell[-length] == source ? DELETION : INSERTION;
        if (kind == DELETION || (may_insert && cell[length - length * stride] == source)) break;
        if (!may_delete && !may_insert) return path.runs = most_runs + 1, path;
      }
    }
    path.row -= kind == DELETION ? 0 : length;
    path.at += kind == DELETION ? -length : kind == INSERTION ? length : 0;
    path.lowest = min_int(path.lowest, path.at), path.highest = max_int(path.highest, path.at);
    if (path.runs && runs[path.runs - 1] % 4 == kind) runs[path.runs - 1] += 4 * length;
    else if (path.runs++ == most_runs) break;
    else runs[path.runs - 1] = (Run)(4 * length + kind);
  }
  return path;
}
